"""Social-CAD's accuracies in percent, by gadjax's scorer and by ProGraD's. The two can't be compared."""

from collections.abc import Sequence

import numpy as np
from jaxtyping import Int

from data_pipelines.datasets.social_cad import ACTIVITIES
from data_pipelines.grouping import Grouping, TrackId
from gadjax.evaluation.metrics.ranking import Weights
from gadjax.evaluation.metrics.scores import Pair

_KEYS = ("membership_accuracy", "social_accuracy")
_PROGRAD_KEYS = ("prograd_membership_accuracy", "prograd_social_accuracy", "prograd_individual_accuracy")


def social_cad_scores(pairs: Sequence[Pair]) -> dict[str, float | None]:
    """Pooled over people, with the NA class kept. A predicted outlier is a group of one whose class is NA."""
    return _pooled(_KEYS, _counts(pairs))


def prograd_scores(pairs: Sequence[Pair]) -> dict[str, float | None]:
    """These follow ProGraD's released scorer, in which a group is right or wrong as a whole."""
    return _pooled(_PROGRAD_KEYS, prograd_counts(pairs))


def resampled(pairs: Sequence[Pair], weights: Weights) -> dict[str, np.ndarray]:
    samples: dict[str, np.ndarray] = {}
    for keys, counts in ((_KEYS, _counts(pairs)), (_PROGRAD_KEYS, prograd_counts(pairs))):
        *right, people = (weights @ counts).T
        samples |= {key: 100 * count / np.maximum(people, 1) for key, count in zip(keys, right, strict=True)}
    return samples


def _pooled(keys: Sequence[str], counts: Int[np.ndarray, "clips columns"]) -> dict[str, float | None]:
    *right, people = counts.sum(0).tolist()
    return {key: 100 * count / people if people else None for key, count in zip(keys, right, strict=True)}


def _counts(pairs: Sequence[Pair]) -> Int[np.ndarray, "clips 3"]:
    """The people in the right group, those whose group also has the right activity, and all."""
    from scipy.optimize import linear_sum_assignment

    counts = []
    for truth, prediction in pairs:
        true, predicted = (side.without_outliers(ACTIVITIES[0]).groups for side in (truth, prediction))
        shape = len(true), len(predicted)
        shared = np.reshape([len(set(a.members) & set(b.members)) for a in true for b in predicted], shape)
        agreed = shared * np.reshape([a.activity == b.activity for a in true for b in predicted], shape)
        # Among equally good mappings, activities decide, so that the order of the groups doesn't.
        mapping = linear_sum_assignment(shared * (len(truth.people) + 1) + agreed, maximize=True)
        counts.append((shared[mapping].sum(), agreed[mapping].sum(), len(truth.people)))
    return np.array(counts, int).reshape(-1, 3)


def prograd_counts(pairs: Sequence[Pair]) -> Int[np.ndarray, "clips 4"]:
    """These are the people whose membership, social activity and own activity are right, and all who are scored.

    A clip in which nobody is predicted is skipped.
    """
    counts = [_prograd_clip(truth, prediction) if prediction.people else (0, 0, 0, 0) for truth, prediction in pairs]
    return np.array(counts, int).reshape(-1, 4)


def _prograd_clip(truth: Grouping, prediction: Grouping) -> tuple[int, int, int, int]:
    true_activity, predicted_activity = _own_activities(truth), _own_activities(prediction)
    rightly_named = {person for person, activity in true_activity.items() if predicted_activity.get(person) == activity}
    true = truth.at_least(2)
    # Whoever is truly alone has the right membership wherever they are put, and spoils no group.
    alone = set(true.outliers)
    predicted = {frozenset(group.members) - alone for group in prediction.groups}
    membership, social = len(alone), len(alone & rightly_named)
    for members in (group.members for group in true.groups if frozenset(group.members) in predicted):
        membership += len(members)
        if {true_activity[person] for person in members} == {predicted_activity[person] for person in members}:
            social += len(members)
    return membership, social, len(rightly_named), len(true_activity)


def _own_activities(grouping: Grouping) -> dict[TrackId, str]:
    """In an annotation file a person may differ from their group."""
    groups = grouping.without_outliers(ACTIVITIES[0]).groups
    return {person: grouping.actions.get(person, (one.activity,))[0] for one in groups for person in one.members}
