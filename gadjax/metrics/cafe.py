"""Café's Group mAP and Outlier mIoU, in percent. docs/metrics.md has the definitions."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from jaxtyping import Bool, Float, Int

from data_pipelines.grouping import Group, Grouping, id_order

Pair = tuple[Grouping, Grouping]
"""A clip's truth and prediction."""
Curve = tuple[Float[np.ndarray, " P"], Float[np.ndarray, " P"]]
"""Recall, and the best precision at that recall or beyond."""

THRESHOLDS = (1.0, 0.5)
_SHUFFLES = 20


def group_iou(first: Collection, second: Collection) -> float:
    shared = len(set(first).intersection(second))
    return shared / (len(first) + len(second) - shared)


def _real_groups(grouping: Grouping) -> list[Group]:
    return [group for group in grouping.groups if len(group.members) >= 2]


@dataclass(frozen=True)
class Detections:
    """The predicted groups of one activity, in the order given, each with its closest true group."""

    clip: Int[np.ndarray, " P"]
    score: Float[np.ndarray, " P"]
    target: Int[np.ndarray, " P"]
    iou: Float[np.ndarray, " P"]
    true_groups: int

    def _hits(self, order: Int[np.ndarray, " P"], threshold: float) -> Bool[np.ndarray, " P"]:
        close = np.flatnonzero(self.iou[order] >= threshold)
        hits = np.zeros(len(order), bool)
        hits[close[np.unique(self.target[order][close], return_index=True)[1]]] = True
        return hits

    def curve(self, threshold: float, order: Int[np.ndarray, " P"] | None = None) -> Curve:
        """In the given order, or else by falling score with tied scores as one step."""
        ends = np.arange(len(self.score))
        if order is None:
            order = np.argsort(-self.score)
            ends = np.flatnonzero(np.diff(self.score[order], append=-np.inf))
        found = np.cumsum(self._hits(order, threshold))[ends]
        return found / max(self.true_groups, 1), np.maximum.accumulate((found / (ends + 1))[::-1])[::-1]

    def average_precision(self, threshold: float, order: Int[np.ndarray, " P"] | None = None) -> float:
        recall, precision = self.curve(threshold, order)
        return 100 * float(np.diff(recall, prepend=0) @ precision)


def detections(pairs: Sequence[Pair], activities: Sequence[str]) -> list[Detections]:
    rows: dict[str, list[tuple]] = {activity: [] for activity in activities}
    totals = dict.fromkeys(activities, 0)
    for clip, (truth, prediction) in enumerate(pairs):
        targets = _real_groups(truth)
        for group in _real_groups(prediction):
            ious = [group_iou(group.members, true.members) for true in targets if true.activity == group.activity]
            best = max(ious, default=0)
            rows[group.activity].append((clip, group.score, totals[group.activity] + [*ious, 0].index(best), best))
        for true in targets:
            totals[true.activity] += 1
    columns = (np.array(rows[activity]).reshape(-1, 4).T for activity in activities)
    return [
        Detections(clip.astype(int), score, target.astype(int), iou, total)
        for (clip, score, target, iou), total in zip(columns, totals.values(), strict=True)
    ]


def _outlier_miou(pairs: Sequence[Pair]) -> float | None:
    ious = [group_iou(truth.outliers, guess.outliers) for truth, guess in pairs if truth.outliers or guess.outliers]
    return 100 * float(np.mean(ious)) if ious else None


def _scores(
    pairs: Sequence[Pair], activities: Sequence[str], clip_ranks: Sequence[np.ndarray] | None
) -> dict[str, Any]:
    """Ranked by score, or else the mean over the given orders of the clips."""
    scores: dict[str, Any] = {}
    found = detections(pairs, activities)
    for threshold in THRESHOLDS:
        per_class = []
        for one in found:
            orders = [None] if clip_ranks is None else [np.argsort(r[one.clip], kind="stable") for r in clip_ranks]
            precisions = [one.average_precision(threshold, order) for order in orders]
            per_class.append(float(np.mean(precisions)) if one.true_groups else None)
        counted = [value for value in per_class if value is not None]
        scores[f"group_map_{threshold}"] = float(np.mean(counted)) if counted else None
        scores[f"group_ap_{threshold}"] = per_class
    scores["outlier_miou"] = _outlier_miou(pairs)
    scores["activities_without_truth"] = [
        name for name, one in zip(activities, found, strict=True) if not one.true_groups
    ]
    return scores


def ranked_scores(pairs: Sequence[Pair], activities: Sequence[str]) -> dict[str, Any]:
    return _scores(pairs, activities, None)


def official_file_scores(pairs: Sequence[Pair], activities: Sequence[str]) -> dict[str, Any]:
    """What the released evaluator gives: it takes groups in the file's order, whatever their scores."""
    return _scores(pairs, activities, [np.arange(len(pairs))])


def official_model_scores(pairs: Sequence[Pair], activities: Sequence[str]) -> dict[str, Any]:
    """What the released program would give, on average over the orders of its shuffled test loader."""

    def by_first_member(grouping: Grouping) -> Grouping:
        groups = sorted(grouping.groups, key=lambda group: min(map(id_order, group.members)))
        return Grouping(tuple(groups), grouping.outliers)

    pairs = [(truth, by_first_member(prediction)) for truth, prediction in pairs if truth.groups]
    return _scores(
        pairs, activities, [np.random.default_rng(seed).permutation(len(pairs)) for seed in range(_SHUFFLES)]
    )


def confusion_matrix(pairs: Sequence[Pair], activities: Sequence[str]) -> Int[np.ndarray, "C+1 C+1"]:
    """True activities by predicted ones, for groups of IoU 0.5 or more. The last row and column count the unpaired."""
    index = {activity: place for place, activity in enumerate(activities)}
    counts = np.zeros((len(activities) + 1,) * 2, int)
    for truth, prediction in pairs:
        free = _real_groups(truth)
        for group in sorted(_real_groups(prediction), key=lambda group: -group.score):
            ious = [group_iou(group.members, true.members) for true in free]
            row = index[free.pop(ious.index(max(ious))).activity] if max(ious, default=0) >= 0.5 else -1
            counts[row, index[group.activity]] += 1
        for missed in free:
            counts[index[missed.activity], -1] += 1
    return counts
