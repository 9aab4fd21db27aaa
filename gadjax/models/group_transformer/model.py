"""A trained GroupTransformer, as `gadjax.load` returns it."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from jaxtyping import Float
from scipy.special import expit

from data_pipelines.errors import InputError
from data_pipelines.feeding.crop_features import CropFeatures
from data_pipelines.scene import Scene
from gadjax.config.group_transformer import GroupTransformerSettings
from gadjax.grouping.pair_scores import PairScores
from gadjax.models.base import PairScorer
from gadjax.models.group_transformer.crop_model import CropModel
from gadjax.models.group_transformer.inference import edge_logits, encode_appearance, row_features
from gadjax.models.group_transformer.network import CrowdNetwork
from gadjax.models.group_transformer.rows import near_edges


class GroupTransformerModel(CropModel[GroupTransformerSettings, CrowdNetwork]):
    def occlusion_weights(self, scene: Scene, records: str | Path | None = None) -> Float[np.ndarray, " R"]:
        """For each of the scene's rows, from 0 to 1: low where the person doesn't look as they usually do."""
        with self._features(records) as features:
            if features is None:
                raise InputError("This model reads positions alone, so it has no occlusion weights.")
            return encode_appearance(self.network, scene, features.of(scene))[0] if len(scene.row_box) else np.zeros(0)

    def scorer(self, store: CropFeatures | None) -> PairScorer:
        return EdgeScorer(self.config, self.network, store)


@dataclass(frozen=True)
class EdgeScorer:
    config: GroupTransformerSettings
    network: CrowdNetwork
    features: CropFeatures | None

    def pair_scores(self, scene: Scene) -> PairScores:
        x_scale, limits = self.config.model.x_scale, self.config.edges
        edges = near_edges(scene, x_scale, limits.distance, limits.overlap)
        if not len(edges):
            return PairScores.empty()
        stored = None if self.features is None else self.features.of(scene)
        logits = edge_logits(self.network, scene, row_features(self.network, scene, x_scale, stored), edges)
        return PairScores(scene.ids, edges, expit(logits))
