"""What GroupTransformer and its baselines share: each pair is scored once for a recording, and then clustered."""

import abc
import dataclasses
from typing import Self

from flax import nnx

from data_pipelines.errors import InputError
from data_pipelines.grouping import Grouping
from data_pipelines.scene import Scene
from gadjax.config.whole_recordings import WholeRecordingSettings
from gadjax.grouping.pair_scores import Clustering, LabelPropagation, SpectralClustering
from gadjax.models.base import PairScorer
from gadjax.models.options import Options
from gadjax.models.pair_model import TrainedPairModel, whole_groups


class WholeRecordingModel[Config: WholeRecordingSettings, Net: nnx.Module, Store](TrainedPairModel[Config, Net, Store]):
    propagates_logits = False
    """Label propagation raises its bar on the logits, and not on the probabilities."""

    @abc.abstractmethod
    def scorer(self, store: Store | None) -> PairScorer: ...

    def find(self, scene: Scene, options: Options) -> Grouping:
        return self.find_with(None, scene, options)

    def find_with(self, store: Store | None, scene: Scene, options: Options) -> Grouping:
        scorer, clustering = self.scorer(store), self.clustering(options.threshold or self._usual_threshold())
        return whole_groups(scene, lambda one: clustering(scorer.pair_scores(one)), options)

    def clustering(self, threshold: float) -> Clustering:
        chosen = self.config.clustering
        if chosen.method == "spectral":
            return SpectralClustering(threshold)
        return LabelPropagation(threshold, chosen.max_size, chosen.step, self.propagates_logits)

    def with_tuned_threshold(self, threshold: float) -> Self:
        clustering = dataclasses.replace(self.config.clustering, tuned_threshold=threshold)
        config = dataclasses.replace(self.config, clustering=clustering)
        return dataclasses.replace(self, config=config)  # type: ignore[arg-type]  # mypy misreads an inherited field

    def _usual_threshold(self) -> float:
        chosen = self.config.clustering
        if (threshold := chosen.tuned_threshold if chosen.threshold is None else chosen.threshold) is None:
            raise InputError(
                "This model has no threshold. Give one, or finish a training with clustering.threshold unset, which "
                "tunes it at the end."
            )
        return threshold
