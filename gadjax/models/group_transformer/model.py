"""A trained GroupTransformer, as `gadjax.load` returns it."""

import contextlib
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from jaxtyping import Float
from scipy.special import expit

from data_pipelines.errors import InputError
from data_pipelines.feeding.crop_features import CropFeatures
from data_pipelines.grouping import Grouping, TrackId
from data_pipelines.scene import Scene
from gadjax.config.group_transformer import GroupTransformerSettings
from gadjax.grouping.pair_scores import Clustering, LabelPropagation, PairScores, SpectralClustering
from gadjax.models.base import PairScorer
from gadjax.models.group_transformer.appearance import open_features
from gadjax.models.group_transformer.inference import edge_logits, encode_appearance, row_features
from gadjax.models.group_transformer.network import CrowdNetwork
from gadjax.models.group_transformer.rows import near_edges
from gadjax.models.options import Options, as_ids
from gadjax.models.pair_model import TrainedPairModel, whole_groups


class GroupTransformerModel(TrainedPairModel[GroupTransformerSettings, CrowdNetwork, CropFeatures]):
    def predict(
        self,
        scene: Scene,
        records: str | Path | None = None,
        *,
        whole_recording: bool = True,
        threshold: float | None = None,
        min_seconds: float | None = None,
        ignore: Iterable[TrackId] = (),
    ) -> Grouping:
        """As published, it always judges the whole recording. The crops' features are kept in the folder `records`."""
        options = Options(whole_recording, threshold, min_seconds, as_ids(ignore))
        options.check_against(scene)
        return self.find(scene, options, records)

    def find(self, scene: Scene, options: Options, records: str | Path | None = None) -> Grouping:
        with self._features(records) as features:
            return self.find_with(features, scene, options)

    def find_with(self, store: CropFeatures | None, scene: Scene, options: Options) -> Grouping:
        scorer, clustering = self.scorer(store), self._clustering(options.threshold)
        return whole_groups(scene, lambda one: clustering(scorer.pair_scores(one)), options)

    def occlusion_weights(self, scene: Scene, records: str | Path | None = None) -> Float[np.ndarray, " R"]:
        """For each of the scene's rows, from 0 to 1: low where the person doesn't look as they usually do."""
        with self._features(records) as features:
            if features is None:
                raise InputError("This model reads positions alone, so it has no occlusion weights.")
            return encode_appearance(self.network, scene, features.of(scene))[0] if len(scene.row_box) else np.zeros(0)

    def scorer(self, store: CropFeatures | None) -> PairScorer:
        return EdgeScorer(self.config, self.network, store)

    def _clustering(self, threshold: float | None) -> Clustering:
        chosen = self.config.clustering
        if chosen.method == "spectral":
            return SpectralClustering(threshold or chosen.threshold)
        return LabelPropagation(threshold or chosen.threshold, chosen.max_size, chosen.step)

    @contextlib.contextmanager
    def _features(self, records: str | Path | None) -> Iterator[CropFeatures | None]:
        if not self.config.needs_pixels:
            yield None
            return
        with tempfile.TemporaryDirectory() as scratch:
            yield open_features(Path(records or scratch).expanduser(), self.config)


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
