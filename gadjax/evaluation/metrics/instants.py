"""F1 of the groups at each labelled instant, among the people who are in view and labelled then."""

from collections.abc import Sequence

import numpy as np
from jaxtyping import Float, Int

from data_pipelines.datasets.frame_labels import UNLABELLED, instant_groups, labelled_times, row_groups, true_row_groups
from data_pipelines.grouping import Grouping
from data_pipelines.scene import Scene
from gadjax.evaluation.metrics.half import ratios
from gadjax.evaluation.metrics.scores import Metrics

Counts = Int[np.ndarray, "instants 5"]
"""The true groups that are found exactly, at two thirds and by the half metric, then all true and predicted ones."""
_PREFIXES = ("exact_", "two_thirds_", "")


def instant_counts(scene: Scene, prediction: Grouping) -> Counts:
    """It has a row for each labelled instant. Only groups of two or more count."""
    true_numbers = true_row_groups(scene)
    is_labelled = true_numbers != UNLABELLED
    time, frames = scene.row_time[is_labelled], len(scene.frames)
    true, predicted = (
        instant_groups(time, side[is_labelled]) for side in (true_numbers, row_groups(scene, prediction))
    )
    true_sizes, predicted_sizes = np.bincount(true), np.bincount(predicted)

    # One row stands for each overlap of a true and a predicted group.
    _, row, shared = np.unique(true * len(predicted_sizes) + predicted, return_index=True, return_counts=True)
    size, others = true_sizes[true[row]], predicted_sizes[predicted[row]] - shared
    matches = (
        (shared == size) & (others == 0),
        (3 * shared >= 2 * size) & (3 * others <= size),
        2 * shared > np.maximum(size, shared + others),
    )
    counted = [row[is_match & (shared > 1)] for is_match in matches]
    for group, sizes in ((true, true_sizes), (predicted, predicted_sizes)):
        counted.append(np.unique(group, return_index=True)[1][sizes > 1])
    return np.stack([np.bincount(time[rows], minlength=frames) for rows in counted], axis=1)[labelled_times(scene)]


def resampled(totals: Int[np.ndarray, "*S 5"]) -> dict[str, Float[np.ndarray, "*S"]]:
    """This gives precision, recall and F1 at each tolerance, from sums of `Counts`."""
    *found, true, predicted = np.moveaxis(totals, -1, 0)
    return {
        prefix + name: values
        for prefix, hits in zip(_PREFIXES, found, strict=True)
        for name, values in ratios(hits, true, predicted).items()
    }


def instant_scores(counts: Sequence[Counts]) -> Metrics:
    """The scores run from 0 to 1, and are pooled over all instants of all recordings."""
    pooled = np.concatenate([np.zeros((0, 5), int), *counts])
    *_, hits, true, predicted = pooled.sum(0).tolist()
    scores = {name: float(value) for name, value in resampled(pooled.sum(0)).items()}
    return scores | {"hits": hits, "true_groups": true, "predicted_groups": predicted, "instants": len(pooled)}
