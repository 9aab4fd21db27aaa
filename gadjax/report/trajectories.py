"""Everyone's path is laid out for the template, in a group's colour for as long as they are in it."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int

from data_pipelines.geometry.chunks import row_chunks, split_by_person
from data_pipelines.grouping import Grouping, TrackId
from data_pipelines.scene import Scene
from gadjax.report.charts import colour_of
from gadjax.results.episode_index import ALONE, EpisodeIndex

_WIDTH, _MOST_HEIGHT, _MARGIN = 1080, 760, 14
# Paths are thinned to about this many points in all, so that a crowd of thousands still opens in a browser.
_POINTS = 60_000
# Hours of paths would only fill the picture, so a long recording shows its start.
_MOST_FRAMES, _MOST_ROWS, _MOST_STRETCHES = 30_000, 3_000_000, 5000
_MOST_LABELS = 120
_LONGEST_GAP_STEPS = 50
"""The pen lifts where a person is out of view for more tracked frames than this."""
# Lines get thinner with the square root of the number of people.
_STROKE_SCALE, _THINNEST_STROKE, _THICKEST_STROKE = 30, 0.4, 2.5


@dataclass(frozen=True)
class Trajectories:
    size: tuple[int, int]
    stroke: float
    alone: list[tuple[str, str]]
    """The id and the SVG path of each stretch in no group."""
    grouped: list[tuple[str, str, str]]
    """The title, colour and SVG path of each member of each episode."""
    labels: list[tuple[int, str, list[float]]]
    """Each group's number, colour and place."""
    last_frame: int | None
    """Where only the start of the recording is drawn, this is the last frame of it."""
    left_out: int
    """So many stretches within the drawn frames are not drawn."""


class _PathStretch(NamedTuple):
    """A person goes along these rows while they are in one episode, or in none."""

    track: TrackId
    episode: int
    rows: Int[np.ndarray, " S"]
    after_gap: Int[np.ndarray, " S"]
    """How many long gaps come before each row."""


def trajectories(whole: Scene, found: Grouping) -> Trajectories:
    """The paths are those of the feet, as a still camera would see them. The scene must have a row."""
    last_time = min(int(whole.row_time[:_MOST_ROWS][-1]), int(whole.row_time[0]) + _MOST_FRAMES - 1)
    rows_so_far = whole.rows_between(0, last_time + 1)
    if len(arrivals := np.unique(whole.row_person[rows_so_far], return_index=True)[1]) > _MOST_STRETCHES:
        last_time = int(whole.row_time[np.sort(arrivals)[_MOST_STRETCHES - 1]])
    scene = whole.only(whole.rows_between(0, last_time + 1)).steadied()
    every_stretch = sorted(_stretches(scene, found), key=lambda stretch: stretch.rows[0])
    stretches = every_stretch[:_MOST_STRETCHES]

    rows, place = np.unique(np.concatenate([stretch.rows for stretch in stretches]), return_inverse=True)
    drawn = scene.only(rows)
    # On the ground y points up, and in SVG down.
    feet = drawn.feet[place] * [1, -1 if scene.on_ground else 1]
    extent = np.maximum(np.ptp(feet, axis=0), np.median(drawn.heights))
    scale = min((np.array([_WIDTH, _MOST_HEIGHT]) - 2 * _MARGIN) / extent)
    all_points = ((feet - feet.min(0)) * scale + _MARGIN).round(1)
    width, height = (round(side * scale) + 2 * _MARGIN for side in extent)

    longest_step = scene.period * scale / 2 if scene.panorama else np.inf
    numbers, alone, grouped, last_point = found.numbers, [], [], {}
    ends = np.cumsum([len(stretch.rows) for stretch in stretches])
    for stretch, points in zip(stretches, np.split(all_points, ends[:-1]), strict=True):
        path = svg_path(points, stretch.after_gap, longest_step)
        if stretch.episode == ALONE:
            alone.append((str(stretch.track), path))
            continue
        number, activity = numbers[stretch.episode], found.groups[stretch.episode].activity
        title = f"{stretch.track}, in group {number}" + f": {activity}" * bool(activity)
        grouped.append((title, colour_of(number - 1), path))
        last_point[number] = points[-1].tolist()

    labelled = last_point if len(last_point) <= _MOST_LABELS else {}
    stroke = np.clip(_STROKE_SCALE / len(stretches) ** 0.5, _THINNEST_STROKE, _THICKEST_STROKE)
    return Trajectories(
        size=(width, height),
        stroke=float(stroke.round(1)),
        alone=alone,
        grouped=grouped,
        labels=[(number, colour_of(number - 1), point) for number, point in labelled.items()],
        last_frame=int(scene.frames[last_time]) if last_time < whole.row_time[-1] else None,
        left_out=len(every_stretch) - len(stretches),
    )


def _stretches(scene: Scene, found: Grouping) -> Iterator[_PathStretch]:
    """Each is thinned, and ends on the next one's first row, so that a path has no holes."""
    episodes, row_episode = EpisodeIndex(scene, found.groups), np.empty(len(scene.row_time), np.int32)
    for chunk in row_chunks(len(row_episode)):
        row_episode[chunk] = episodes.at(scene.row_person[chunk], scene.frames[scene.row_time[chunk]])
    stride = len(row_episode) // _POINTS + 1
    people, row_place = np.unique(scene.row_person, return_inverse=True)
    for person, rows in zip(people, split_by_person(row_place, len(people)), strict=True):
        episode, times = row_episode[rows], scene.row_time[rows]
        after_gap = np.cumsum(np.diff(times, prepend=times[0]) > _LONGEST_GAP_STEPS)
        for start, stop in itertools.pairwise([0, *(np.flatnonzero(np.diff(episode)) + 1), len(rows)]):
            last = min(stop, len(rows) - 1)
            kept = np.append(np.arange(start, last, stride), last)
            yield _PathStretch(scene.ids[person], int(episode[start]), rows[kept], after_gap[kept])


def svg_path(points: Float[np.ndarray, "S 2"], after_gap: Int[np.ndarray, " S"], longest_step: float) -> str:
    """The pen lifts over a long gap, and over a longer step in x, which crosses a panorama's seam."""
    lifts = [True, *((np.abs(np.diff(points[:, 0])) > longest_step) | (np.diff(after_gap) > 0))]
    commands = [f"{'M' if lift else 'L'}{x:g},{y:g}" for lift, (x, y) in zip(lifts, points.tolist(), strict=True)]
    # The last, empty stroke shows a person who is seen once as a dot.
    return "".join(commands) + "h0"
