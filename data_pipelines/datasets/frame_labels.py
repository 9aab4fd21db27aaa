"""Groups and activities as a number for each of a scene's rows, which is how labels with time are compared."""

from collections.abc import Iterable, Iterator, Mapping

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
    return row_motions(scene, truth_of(scene)) if scene.row_motion is None else scene.row_motion


def labelled_times(scene: Scene) -> Int[np.ndarray, " S"]:
    """These are the places in the scene's frames of those that have labels."""
    if scene.row_group is None:
        return np.arange(len(scene.frames))
    return np.unique(scene.row_time[scene.row_group != UNLABELLED])


def instant_groups(row_time: Int[np.ndarray, " R"], row_group: Int[np.ndarray, " R"]) -> Int[np.ndarray, " R"]:
    """Each group at each instant gets a number of its own, counted from 0 in order of time."""
    return np.unique(row_time * (row_group.max(initial=0) + 1) + row_group, return_inverse=True)[1]


def motion_numbers(activities: Iterable[str], synonyms: Mapping[str, str] | None = None) -> Int[np.ndarray, " C"]:
    """Each activity gets its place in `MOTION_LABELS`, under its own name or its synonym. Any other counts as none."""
    names = ((synonyms or {}).get(activity, activity.casefold()) for activity in activities)
    return np.array([MOTION_LABELS.index(name if name in MOTION_LABELS else "") for name in names], int)


def row_motions(scene: Scene, grouping: Grouping, synonyms: Mapping[str, str] | None = None) -> Int[np.ndarray, " R"]:
    """A row gets the `motion_numbers` of its group's activity."""
    motions = np.zeros(len(scene.row_box), int)
    of_groups = motion_numbers((group.activity for group in grouping.groups), synonyms)
    for motion, rows in zip(of_groups, _rows_of_groups(scene, grouping), strict=True):
        motions[rows] = motion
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
