"""How well a pair model names what the true groups are doing, among the activities that tracks can show."""

from collections.abc import Sequence
from typing import Protocol, runtime_checkable

import numpy as np
from jaxtyping import Float, Int

from data_pipelines.dataset import DataSet, recordings
from data_pipelines.datasets.frame_labels import UNLABELLED, instant_groups, true_row_groups, true_row_motions
from data_pipelines.scene import MOTIONS, Scene
from gadjax.evaluation.metrics.scores import Metrics

_NOT_SCORED = -1


@runtime_checkable
class NamesMotions(Protocol):
    @property
    def activities(self) -> tuple[str, ...]: ...

    def activity_probabilities(self, scene: Scene) -> Float[np.ndarray, "R 4"]:
        """Each row gets a probability for each of `MOTIONS`."""


def motion_scores(model: object, data: DataSet, clips: Sequence[Scene]) -> Metrics:
    """There are none unless both the model and the labels name motions. Accuracies are in percent."""
    if not isinstance(model, NamesMotions) or model.activities != MOTIONS:
        return {}
    confusion = np.zeros((len(MOTIONS), len(MOTIONS)), int)
    for scene in recordings(clips):
        group, true = _true_groups(scene)
        if (is_scored := true != _NOT_SCORED).any():
            totals = np.zeros((len(true), len(MOTIONS)))
            np.add.at(totals, group, model.activity_probabilities(scene))
            np.add.at(confusion, (true[is_scored], totals[is_scored].argmax(1)), 1)
    if not confusion.any():
        return {}
    return confusion_scores(confusion, MOTIONS, _commonest([data.splits.get("train", []), data.borrowed, clips]))


def confusion_scores(confusion: Int[np.ndarray, "C C"], names: Sequence[str], commonest: int) -> Metrics:
    """Its rows are the true activities."""
    count = int(confusion.sum())
    return {
        "activity_accuracy": 100 * int(confusion.trace()) / count,
        "activity_counts": {
            name: dict(zip(names, row, strict=True)) for name, row in zip(names, confusion.tolist(), strict=True)
        },
        "commonest_activity": {
            "activity": names[commonest],
            "activity_accuracy": 100 * int(confusion[commonest].sum()) / count,
        },
    }


def _true_groups(scene: Scene) -> tuple[Int[np.ndarray, " R"], Int[np.ndarray, " G"]]:
    """This gives each row's group at its instant, and each such group's place in `MOTIONS`, or `_NOT_SCORED`."""
    numbers = true_row_groups(scene)
    group = instant_groups(scene.row_time, numbers)
    _, row, sizes = np.unique(group, return_index=True, return_counts=True)
    is_a_group = (sizes > 1) & (numbers[row] != UNLABELLED)
    return group, np.where(is_a_group, true_row_motions(scene)[row] - 1, _NOT_SCORED)


def _commonest(choices: Sequence[Sequence[Scene]]) -> int:
    """The first clips that have any motion decide."""
    for clips in choices:
        motions = np.concatenate([np.zeros(0, int), *(_true_groups(scene)[1] for scene in recordings(clips))])
        if len(motions := motions[motions != _NOT_SCORED]):
            return int(np.bincount(motions).argmax())
    return 0
