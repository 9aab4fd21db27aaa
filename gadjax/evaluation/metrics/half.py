"""The half metric: two groups match when they share more than half of the larger one."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from jaxtyping import Float, Int

from gadjax.evaluation.metrics.ranking import Weights
from gadjax.evaluation.metrics.scores import Metrics, Pair


def _counts(pairs: Sequence[Pair], min_size: int) -> Int[np.ndarray, "clips 3"]:
    """Hits, true groups and predicted groups. Nobody may be in two groups of one grouping."""
    counts = []
    for truth, prediction in pairs:
        true, predicted = (
            [group.members for group in side.groups if len(group.members) >= min_size] for side in (truth, prediction)
        )
        true_group, hits = {member: number for number, members in enumerate(true) for member in members}, 0
        for members in predicted:
            shared = Counter(true_group[member] for member in members if member in true_group)
            hits += any(2 * count > max(len(members), len(true[number])) for number, count in shared.items())
        counts.append((hits, len(true), len(predicted)))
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
