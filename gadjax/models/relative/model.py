"""A trained relative model, as `gadjax.load` returns it."""

import dataclasses
import functools

import numpy as np
from jaxtyping import Float

from data_pipelines.grouping import Grouping
from data_pipelines.scene import Scene
from gadjax.config.relative import RelativeSettings
from gadjax.grouping.episodes import row_activities
from gadjax.models.options import Options
from gadjax.models.pair_model import OverTime, TrainedPairModel
from gadjax.models.relative.network import Ensemble
from gadjax.models.relative.scorer import RelativeScorer


class RelativeModel(OverTime, TrainedPairModel[RelativeSettings, Ensemble, None]):
    @functools.cached_property
    def _scorer(self) -> RelativeScorer:
        return RelativeScorer(self.network, self.config.model.context_seconds)

    def scorer_for(self, threshold: float) -> RelativeScorer:
        return self._scorer

    def usual_threshold(self) -> float:
        return self.config.clustering.threshold

    def find(self, scene: Scene, options: Options) -> Grouping:
        return dataclasses.replace(super().find(scene, options), terms=self.config.model.terms)

    def find_with(self, store: None, scene: Scene, options: Options) -> Grouping:
        return self.find(scene, options)

    def activity_probabilities(self, scene: Scene) -> Float[np.ndarray, "R C"]:
        """Each of the scene's rows gets the probability of each of the model's activities."""
        return row_activities(scene.steadied(), self._scorer)
