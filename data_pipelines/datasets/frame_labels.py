"""Groups and activities as a number for each of a scene's rows, which is how labels with time are compared."""

from collections.abc import Iterator

import numpy as np
from jaxtyping import Int

from data_pipelines.grouping import Grouping
from data_pipelines.scene import MOTION_LABELS, Scene, truth_of

UNLABELLED = 0


def true_row_groups(scene: Scene) -> Int[np.ndarray, " R"]:
    """The rows of one frame that share a number are together, unless that number is `UNLABELLED`."""
    return row_groups(scene, truth_of(scene)) if scene.row_group is None else scene.row_group


def true_row_motions(scene: Scene) -> Int[np.ndarray, " R"]:
    """Each row gets its place in `MOTION_LABELS`. Any other activity counts as none."""
    if scene.row_motion is not None:
        return scene.row_motion
    truth, motions = truth_of(scene), np.zeros(len(scene.row_box), int)
    for group, rows in zip(truth.groups, _rows_of_groups(scene, truth), strict=True):
        if (name := group.activity.casefold()) in MOTION_LABELS:
            motions[rows] = MOTION_LABELS.index(name)
    return motions


def row_groups(scene: Scene, grouping: Grouping) -> Int[np.ndarray, " R"]:
    """A row gets its group's place, counted from 1. Someone who is alone gets a higher number of their own."""
    numbers = scene.row_person + (len(grouping.groups) + 1)
    for number, rows in enumerate(_rows_of_groups(scene, grouping), 1):
        numbers[rows] = number
    return numbers


def _rows_of_groups(scene: Scene, grouping: Grouping) -> Iterator[Int[np.ndarray, " S"]]:
    rows_of = scene.rows_by_person()
    frames_of = {track: scene.frames[scene.row_time[rows]] for track, rows in rows_of.items()}
    for group in grouping.groups:
        first, last = group.frames or (-np.inf, np.inf)
        parts = [np.zeros(0, int)]
        for member in filter(rows_of.__contains__, group.members):
            frames = frames_of[member]
            parts.append(rows_of[member][frames.searchsorted(first) : frames.searchsorted(last, "right")])
        yield np.concatenate(parts)
