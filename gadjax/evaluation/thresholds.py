"""A clustering's threshold is tuned on the training scenes, where the config leaves it unset."""

from collections.abc import Sequence

import numpy as np

from data_pipelines.dataset import DataSet
from data_pipelines.grouping import Grouping
from data_pipelines.scene import truth_of
from data_pipelines.terminal import track
from gadjax.evaluation.metrics.half import half_scores
from gadjax.grouping.pair_scores import PairScores
from gadjax.models.base import SomeModel
from gadjax.models.clips import training_recordings
from gadjax.models.whole_recordings import WholeRecordingModel

_EDGES_FOR_A_PERSON = np.geomspace(1 / 16, 16, 25)


def tuned(model: SomeModel, data: DataSet, store: object) -> SomeModel:
    """The model gets the threshold with the best half-metric F1. A tie goes to the lowest."""
    if not isinstance(model, WholeRecordingModel) or model.config.clustering.threshold is not None:
        return model
    scorer, scenes = model.on_one_device().scorer(store), training_recordings(data.training_clips)
    scores = [scorer.pair_scores(scene) for scene in track(scenes, "Tuning the threshold")]

    def f1_at(threshold: float) -> float:
        found = map(model.clustering(threshold), scores)
        pairs = [(truth_of(one), Grouping.among(one.ids, groups)) for one, groups in zip(scenes, found, strict=True)]
        return half_scores(pairs)["f1"]

    return model.with_tuned_threshold(max(_candidates(scores), key=f1_at))


def _candidates(scores: Sequence[PairScores]) -> list[float]:
    """Each model's affinities have a scale of their own, so the thresholds are chosen by how many edges they keep."""
    falling = np.sort(np.concatenate([[0.0], *(one.affinity for one in scores)]))[::-1]
    kept = (_EDGES_FOR_A_PERSON * sum(len(one.people) for one in scores)).astype(int)
    return np.unique(np.minimum(falling.take(kept, mode="clip"), np.nextafter(1, 0))).tolist()
