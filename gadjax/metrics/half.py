"""The half metric: two groups match when they share more than half of the larger one."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from gadjax.metrics.cafe import Pair


def half_scores(pairs: Sequence[Pair], min_size: int = 2) -> dict[str, Any]:
    """Precision, recall and F1 from 0 to 1, pooled over recordings. Nobody may be in two groups of one grouping."""
    hits = true_count = predicted_count = 0
    for truth, prediction in pairs:
        true, predicted = (
            [group.members for group in side.groups if len(group.members) >= min_size] for side in (truth, prediction)
        )
        true_group = {member: number for number, members in enumerate(true) for member in members}
        for members in predicted:
            shared = Counter(true_group[member] for member in members if member in true_group)
            hits += any(2 * count > max(len(members), len(true[number])) for number, count in shared.items())
        true_count, predicted_count = true_count + len(true), predicted_count + len(predicted)
    return {
        "precision": hits / max(predicted_count, 1),
        "recall": hits / max(true_count, 1),
        "f1": 2 * hits / max(true_count + predicted_count, 1),
        "hits": hits,
        "true_groups": true_count,
        "predicted_groups": predicted_count,
    }


def official_half_scores(pairs: Sequence[Pair]) -> dict[str, Any]:
    """As GroupTransformer's released scripts count: a person alone is a group too."""
    return half_scores([(truth.without_outliers(), guess.without_outliers()) for truth, guess in pairs], min_size=1)
