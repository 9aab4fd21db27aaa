"""A trained G2L, as `gadjax.load` returns it. A scene goes through it in pieces, which bounds the memory."""

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Float16, Int
from scipy.special import expit

from data_pipelines.feeding.crop_features import CropFeatures
from data_pipelines.geometry.neighbours import Pairs
from data_pipelines.scene import Scene
from gadjax.config.crowd_baselines import G2LSettings
from gadjax.grouping.pair_scores import PairScores
from gadjax.models.base import PairScorer
from gadjax.models.g2l.network import EMBEDDING_WIDTH, MARGIN, CropJudge, G2LNetwork, TrackEncoder
from gadjax.models.g2l.objective import TrackBatch
from gadjax.models.g2l.tracks import PaddedTracks, length_for, tracks_of
from gadjax.models.group_transformer.appearance import encoding_program
from gadjax.models.group_transformer.crop_model import CropModel
from gadjax.models.group_transformer.inference import mean_over_shared_frames
from gadjax.models.group_transformer.rows import near_edges, trajectory
from gadjax.ops.flat_network import FlatNetwork
from gadjax.ops.outlines import outline_on
from gadjax.ops.padding import padded

_STEPS_AT_ONCE, _CROPS_AT_ONCE, _EDGES_AT_ONCE = 512, 512, 4096


@functools.partial(jax.jit, static_argnums=3)
def _embeddings(
    encoder: FlatNetwork[TrackEncoder], tracks: PaddedTracks, person: Int[Array, " N"], passes: int
) -> Float[Array, "N passes 512"]:
    """A person's dropout depends only on their place in the scene's ids, so a prediction can be repeated."""
    keys = jax.vmap(lambda one: jax.random.split(jax.random.fold_in(jax.random.key(0), one), passes))(person)
    return jax.vmap(encoder.merged().__call__, (None, 1), 1)(tracks, keys)


@jax.jit
def _looks(judge: FlatNetwork[CropJudge], stored: Float16[Array, "R D"]) -> Float[Array, "R 128"]:
    return judge.merged().looks(stored)


@jax.jit
def _frame_logits(judge: FlatNetwork[CropJudge], pair_looks: Float[Array, "S 2 128"]) -> Float[Array, " S"]:
    rows = jnp.arange(2 * len(pair_looks)).reshape(-1, 2)
    return judge.merged().frame_logits(jax.lax.collapse(pair_looks, 0, 2), rows)


@dataclass(frozen=True)
class G2LScorer:
    config: G2LSettings
    network: G2LNetwork
    features: CropFeatures | None

    def pair_scores(self, scene: Scene) -> PairScores:
        edges = near_edges(scene, self.config.model.x_scale, self.config.edges.distance, self.config.edges.overlap)
        if not len(edges):
            return PairScores.empty()
        distances = self.distances(scene, edges)
        affinity = 1 - distances.mean(1, dtype=float)
        if self.features is not None and (count := math.ceil(self.config.model.examined_share * len(edges))):
            doubtful = np.argsort(-distances.var(1), kind="stable")[:count]
            # Crops that are sure either way are worth half of the margin, and crops that say nothing change nothing.
            affinity[doubtful] += MARGIN * (self._by_crops(scene, self.features.of(scene), edges[doubtful]) - 0.5)
        return PairScores(scene.ids, edges, affinity.clip(0, 1))

    def distances(self, scene: Scene, edges: Pairs) -> Float[np.ndarray, "E passes"]:
        embeddings = self._embedded(scene, np.unique(edges))
        pieces = np.array_split(edges, math.ceil(len(edges) / _EDGES_AT_ONCE))
        gaps = (embeddings[piece[:, 0]] - embeddings[piece[:, 1]] for piece in pieces)
        return np.concatenate([np.linalg.norm(gap, axis=-1) for gap in gaps])

    def _embedded(self, scene: Scene, people: Int[np.ndarray, " P"]) -> Float[np.ndarray, "N passes 512"]:
        """Tracks of about one length go through together."""
        model, encoder = self.config.model, FlatNetwork.of(self.network.encoder)
        steps, rows_of = trajectory(scene, model.x_scale), list(scene.rows_by_person().values())
        lengths = np.array([length_for(len(rows_of[person])) for person in people])
        embeddings = np.zeros((len(scene.ids), model.passes, EMBEDDING_WIDTH), np.float32)
        for length in np.unique(lengths).tolist():
            alike, at_once = people[lengths == length], max(_STEPS_AT_ONCE // length, 1)
            for piece in np.array_split(alike, math.ceil(len(alike) / at_once)):
                tracks = tracks_of(steps, [rows_of[person] for person in piece], at_once, length)
                found = _embeddings(encoder, tracks, padded(piece.astype(np.int32), at_once), model.passes)
                embeddings[piece] = np.asarray(found)[: len(piece)]
        return embeddings

    def _by_crops(self, scene: Scene, stored: Float16[np.ndarray, "R D"], edges: Pairs) -> Float[np.ndarray, " E"]:
        """This is the local stage's probability that each pair is together."""
        assert self.network.judge is not None
        judge, starts = FlatNetwork.of(self.network.judge), range(0, len(stored), _CROPS_AT_ONCE)
        pieces = (padded(stored[start : start + _CROPS_AT_ONCE], _CROPS_AT_ONCE) for start in starts)
        looks = np.concatenate([_looks(judge, piece) for piece in pieces])
        return expit(mean_over_shared_frames(scene, edges, lambda pairs: _frame_logits(judge, looks[pairs])))


class G2LModel(CropModel[G2LSettings, G2LNetwork]):
    def scorer(self, store: CropFeatures | None) -> PairScorer:
        return G2LScorer(self.config, self.network, store)


def scoring_programs(
    config: G2LSettings, network: G2LNetwork, batch: TrackBatch, devices: Sequence[jax.Device]
) -> dict[str, jax.stages.Lowered]:
    tracks = jax.tree.map(lambda array: array[0], batch.tracks)
    arguments = FlatNetwork.of(network.encoder), tracks, np.zeros(len(tracks.real), np.int32)
    programs = {"embeddings": _embeddings.lower(*outline_on(devices[0], arguments), config.model.passes)}
    if network.judge is not None:
        stored = np.zeros((_CROPS_AT_ONCE, network.judge.look.in_features), np.float16)
        programs["encode"] = encoding_program(config, devices[0])
        programs["looks"] = _looks.lower(*outline_on(devices[0], (FlatNetwork.of(network.judge), stored)))
    return programs
