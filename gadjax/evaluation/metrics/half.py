"""The half metric: two groups match when they share more than half of the larger one."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np
from jaxtyping import Float, Int

from data_pipelines.grouping import Group
from gadjax.evaluation.metrics.ranking import Weights
from gadjax.evaluation.metrics.scores import Metrics, Pair


def matched_groups(true: Sequence[Group], predicted: Sequence[Group]) -> Iterator[tuple[Group, Group]]:
    """Nobody may be in two groups of one side, and so no group has two matches."""
    true_group = {member: number for number, group in enumerate(true) for member in group.members}
    for group in predicted:
        shared = Counter(true_group[member] for member in group.members if member in true_group)
        for number, count in shared.items():
            if 2 * count > max(len(group.members), len(true[number].members)):
                yield true[number], group


def _counts(pairs: Sequence[Pair], min_size: int) -> Int[np.ndarray, "clips 3"]:
    """Hits, true groups and predicted groups."""
    counts = []
    for truth, prediction in pairs:
        true, predicted = (
            [group for group in side.groups if len(group.members) >= min_size] for side in (truth, prediction)
        )
        counts.append((len([*matched_groups(true, predicted)]), len(true), len(predicted)))
    return np.array(counts, int).reshape(-1, 3)


def ratios(
    hits: Int[np.ndarray, "*S"], true: Int[np.ndarray, "*S"], predicted: Int[np.ndarray, "*S"]
) -> dict[str, Float[np.ndarray, "*S"]]:
    shares = {"precision": (hits, predicted), "recall": (hits, true), "f1": (2 * hits, true + predicted)}
    return {name: part / np.maximum(whole, 1) for name, (part, whole) in shares.items()}


def half_scores(pairs: Sequence[Pair], min_size: int = 2) -> Metrics:
    """Precision, recall and F1 from 0 to 1, pooled over recordings."""
    hits, true, predicted = _counts(pairs, min_size).sum(0)
    scores = {name: float(value) for name, value in ratios(hits, true, predicted).items()}
    return scores | {"hits": int(hits), "true_groups": int(true), "predicted_groups": int(predicted)}


def resampled(pairs: Sequence[Pair], weights: Weights) -> dict[str, np.ndarray]:
    return ratios(*(weights @ _counts(pairs, 2)).T)


def official_half_scores(pairs: Sequence[Pair]) -> Metrics:
    """As GroupTransformer's released scripts count: a person alone is a group too."""
    return half_scores([(truth.without_outliers(), guess.without_outliers()) for truth, guess in pairs], min_size=1)
