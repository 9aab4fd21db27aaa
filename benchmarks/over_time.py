"""What the benchmarks measure of groups over time: a stream's results, and whether scores are probabilities."""

import dataclasses
from collections.abc import Iterator

import harness  # noqa: F401  It puts the checkout on the path.
import numpy as np
from jaxtyping import Int

from data_pipelines.datasets.frame_labels import UNLABELLED, instant_groups, labelled_times, row_groups, true_row_groups
from data_pipelines.grouping import Grouping
from data_pipelines.scene import Scene
from gadjax.grouping.episodes import judged, pace_of, sighting_of_rows
from gadjax.grouping.intervals import steadied
from gadjax.models.base import Model
from gadjax.models.pair_model import OverTime

SHARES = ("right among pairs scored 0.75 to 0.85", "right among episodes of two scored 0.75 to 0.85")
_LIKELY = (0.75, 0.85)


def live_groups(model: Model, scene: Scene) -> Iterator[Grouping]:
    """The stream gets one frame at a time."""
    live = model.stream(scene.frame_rate(), panorama_width=scene.period)
    boxes = scene.feet if scene.on_ground else scene.row_box
    for frame, rows in zip(scene.frames, scene.rows_by_frame(), strict=True):
        facing = None if scene.row_angle is None else scene.row_angle[rows]
        yield live.update(frame, [scene.ids[person] for person in scene.row_person[rows]], boxes[rows], facing)


def streamed(model: Model, scene: Scene) -> Grouping:
    """These are the stream's groups at the labelled frames."""
    labelled = set(scene.frames[labelled_times(scene)].tolist())
    groups = [
        dataclasses.replace(group, frames=(frame, frame))
        for frame, now in zip(scene.frames.tolist(), live_groups(model, scene), strict=True)
        for group in now.groups
        if frame in labelled
    ]
    return Grouping.among(scene.ids, groups)


def likely_pairs(model: OverTime, scene: Scene) -> Int[np.ndarray, "2 2"]:
    """For each of `SHARES`, this counts at the labelled instants those who are truly together, and all."""
    true, threshold = true_row_groups(scene), model.usual_threshold()
    rows = np.flatnonzero(true != UNLABELLED)
    scores = steadied(judged(scene, model.scorer_for(threshold)), threshold, pace_of(scene))
    # An interval is judged once, so its last labelled frame stands for it.
    sighting = sighting_of_rows(scene, scores)[rows]
    group, time = np.zeros((2, len(scores.person)), int)
    group[sighting], time[sighting] = true[rows], scene.row_time[rows] + 1
    edges = scores.edges[(_LIKELY[0] <= scores.affinity) & (scores.affinity <= _LIKELY[1])]
    edges = edges[(time[edges[:, 0]] == time[edges[:, 1]]) & (time[edges[:, 0]] > 0)]

    likely = [one for one in model.predict(scene).groups if _LIKELY[0] <= one.score <= _LIKELY[1]]
    number = row_groups(scene, Grouping(tuple(likely)))[rows]
    rows, found = rows[number <= len(likely)], instant_groups(scene.row_time[rows], number)[number <= len(likely)]
    in_twos = np.bincount(found)[found] == 2
    twos = true[rows[in_twos][found[in_twos].argsort()]].reshape(-1, 2)
    return np.array([((pairs[:, 0] == pairs[:, 1]).sum(), len(pairs)) for pairs in (group[edges], twos)])
