"""The frames in which a prediction misplaces the most people."""

import heapq
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Int

from data_pipelines.datasets.frame_labels import UNLABELLED, instant_groups, row_groups, true_row_groups
from data_pipelines.grouping import Grouping
from data_pipelines.scene import Scene, truth_of

_STRETCHES_FOR_A_CASE = 4


class WorstFrame(NamedTuple):
    clip: int
    time: int
    """It is a place in the clip's frames."""
    misplaced: int
    people: int


def worst_frames(
    clips: Sequence[Scene], predictions: Sequence[Grouping], at_instants: bool, count: int
) -> list[WorstFrame]:
    """Neighbouring frames are nearly the same, so a clip offers one, or where groups change one for each stretch."""
    stretches = math.ceil(_STRETCHES_FOR_A_CASE * count / max(len(clips), 1)) if at_instants else 1

    def candidates() -> Iterator[WorstFrame]:
        for place, (clip, prediction) in enumerate(zip(clips, predictions, strict=True)):
            misplaced, people = misplaced_by_frame(clip, prediction, at_instants)
            for times in np.array_split(np.flatnonzero(people), stretches):
                if misplaced[times].any():
                    time = int(times[misplaced[times].argmax()])
                    yield WorstFrame(place, time, int(misplaced[time]), int(people[time]))

    return heapq.nlargest(count, candidates(), key=lambda worst: (worst.misplaced, -worst.people))


def misplaced_by_frame(
    clip: Scene, prediction: Grouping, at_instants: bool
) -> tuple[Int[np.ndarray, " T"], Int[np.ndarray, " T"]]:
    """This counts the people whose companions in view are not exactly the true ones, and all labelled people."""
    true_numbers = true_row_groups(clip) if at_instants else row_groups(clip, truth_of(clip))
    is_labelled = true_numbers != UNLABELLED
    time = clip.row_time[is_labelled]
    true, predicted = (instant_groups(time, side[is_labelled]) for side in (true_numbers, row_groups(clip, prediction)))
    shared = instant_groups(true, predicted)
    true_size, predicted_size, shared_size = (np.bincount(group)[group] for group in (true, predicted, shared))
    is_misplaced = (shared_size < true_size) | (shared_size < predicted_size)
    return np.bincount(time[is_misplaced], minlength=len(clip.frames)), np.bincount(time, minlength=len(clip.frames))
