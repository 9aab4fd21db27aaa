"""Precision, recall and F1 of sets of labels, in percent: JRDB-PAR's group activities and people's actions."""

from collections.abc import Collection, Sequence

import numpy as np
from jaxtyping import Float

from gadjax.evaluation.metrics.half import matched_groups
from gadjax.evaluation.metrics.ranking import Weights
from gadjax.evaluation.metrics.scores import Metrics, Pair

_MEASURES = ("precision", "recall", "f1")
Sums = Float[np.ndarray, "*S 5"]
"""These are the summed precisions, recalls and F1s, and then the numbers of true and of predicted sets."""


def multi_label_scores(pairs: Sequence[Pair]) -> Metrics:
    """A missed group lowers the recall and F1 of activities, except in `official`, which is PAR's own metric.

    Predictions that name nobody's actions get no scores for those.
    """
    of_groups, of_people = _group_sums(pairs).sum(0), _person_sums(pairs).sum(0)
    actions = _means("action", of_people)
    names_actions = any(prediction.actions for _, prediction in pairs)
    *totals, _, predicted = of_groups.tolist()
    official = {
        f"activity_{name}": 100 * total / max(predicted, 1) for name, total in zip(_MEASURES, totals, strict=True)
    }
    return (
        {key: float(value) for key, value in _means("activity", of_groups).items()}
        | {key: float(value) if names_actions else None for key, value in actions.items()}
        | {"official": official}
    )


def resampled(pairs: Sequence[Pair], weights: Weights) -> dict[str, np.ndarray]:
    samples = _means("activity", weights @ _group_sums(pairs))
    if any(prediction.actions for _, prediction in pairs):
        samples |= _means("action", weights @ _person_sums(pairs))
    return samples


def _means(subject: str, sums: Sums) -> dict[str, Float[np.ndarray, "*S"]]:
    *totals, true, predicted = np.moveaxis(sums, -1, 0)
    counts = predicted, true, (true + predicted) / 2
    return {
        f"{subject}_{name}": 100 * total / np.where(count > 0, count, 1)
        for name, total, count in zip(_MEASURES, totals, counts, strict=True)
    }


def _group_sums(pairs: Sequence[Pair]) -> Float[np.ndarray, "clips 5"]:
    """Groups of two or more are matched by the half metric."""
    sums = np.zeros((len(pairs), 5))
    for row, pair in zip(sums, pairs, strict=True):
        true, predicted = (side.at_least(2).groups for side in pair)
        row[3:] = len(true), len(predicted)
        for true_group, group in matched_groups(true, predicted):
            row[:3] += _agreement(true_group.activities, group.activities)
    return sums


def _person_sums(pairs: Sequence[Pair]) -> Float[np.ndarray, "clips 5"]:
    """Each score is a mean over the true people."""
    sums = np.zeros((len(pairs), 5))
    for row, (truth, prediction) in zip(sums, pairs, strict=True):
        row[3:] = len(truth.actions)
        for person, actions in truth.actions.items():
            row[:3] += _agreement(actions, prediction.actions.get(person, ()))
    return sums


def _agreement(true: Collection[str], predicted: Collection[str]) -> tuple[float, float, float]:
    if not (shared := len(set(true).intersection(predicted))):
        return 0, 0, 0
    return shared / len(predicted), shared / len(true), 2 * shared / (len(true) + len(predicted))
