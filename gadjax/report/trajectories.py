"""Everyone's path in their group's colour, laid out for the template."""

from dataclasses import dataclass

import numpy as np

from data_pipelines.grouping import Grouping
from data_pipelines.scene import Scene
from gadjax.report.charts import colour_of

_WIDTH, _MOST_HEIGHT, _MARGIN = 1080, 760, 14
# Paths are thinned to about this many points in all, so that a crowd of thousands still opens in a browser.
_POINTS = 60_000
_MOST_LABELS = 120


@dataclass(frozen=True)
class Trajectories:
    size: tuple[int, int]
    stroke: float
    alone: list[tuple[str, str]]
    """Each person's id and SVG path."""
    grouped: list[tuple[str, str, str]]
    """Each member's title, colour and SVG path."""
    labels: list[tuple[int, str, list[float]]]
    """Each group's number, colour and place."""


def trajectories(scene: Scene, found: Grouping) -> Trajectories:
    """Of the feet. The scene must have a row."""
    feet = scene.feet * [1, -1 if scene.on_ground else 1]
    extent = np.maximum(np.ptp(feet, axis=0), np.median(scene.heights))
    scale = min((np.array([_WIDTH, _MOST_HEIGHT]) - 2 * _MARGIN) / extent)
    points = ((feet - feet.min(0)) * scale + _MARGIN).round(1)

    paths, ends = {}, {}
    for track, rows in scene.rows_by_person().items():
        if len(rows):
            count = min(len(rows), max(_POINTS // len(scene.ids), 2))
            path = points[rows[np.linspace(0, len(rows) - 1, count).round().astype(int)]]
            crosses_seam = scene.panorama & (np.abs(np.diff(path[:, 0])) > scene.period * scale / 2)
            steps = zip(np.where([True, *crosses_seam], "M", "L").tolist(), path.tolist(), strict=True)
            # The last, empty stroke shows a person who is seen once as a dot.
            paths[track], ends[track] = "".join(f"{pen}{x:g},{y:g}" for pen, (x, y) in steps) + "h0", path[-1].tolist()
    numbered = list(zip(found.numbers, found.groups, strict=True))
    group_of = {member: number for number, group in numbered for member in group.members}
    last = dict(numbered)
    return Trajectories(
        (round(extent[0] * scale) + 2 * _MARGIN, round(extent[1] * scale) + 2 * _MARGIN),
        float(np.clip(30 / len(scene.ids) ** 0.5, 0.4, 2.5).round(1)),
        [(str(track), paths[track]) for track in found.outliers if track in paths],
        [(f"{one}, in group {number}", colour_of(number - 1), paths[one]) for one, number in group_of.items()],
        [(n, colour_of(n - 1), ends[group.members[0]]) for n, group in last.items() if len(last) <= _MOST_LABELS],
    )
