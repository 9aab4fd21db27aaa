"""S3R2 and its two baselines, as `gadjax.load` returns them. A pair's score is its mean over the windows."""

from collections.abc import Sequence
from dataclasses import dataclass

import jax
import numpy as np
from jaxtyping import Array, Bool, Float
from scipy import sparse
from scipy.special import expit

from data_pipelines.geometry.neighbours import Pairs
from data_pipelines.scene import Scene
from gadjax.config.crowd_baselines import WindowSettings
from gadjax.grouping.pair_scores import PairScores
from gadjax.models.base import PairScorer
from gadjax.models.s3r2.adjacency import scored_pairs
from gadjax.models.s3r2.network import DistanceMatrix, WindowNetwork
from gadjax.models.s3r2.objective import WindowBatch
from gadjax.models.s3r2.windows import Window, check_skeletons, padded_window, room_for, window_at, window_starts
from gadjax.models.whole_recordings import WholeRecordingModel
from gadjax.ops.flat_network import FlatNetwork
from gadjax.ops.outlines import outline_on


@jax.jit
def _scores(network: FlatNetwork[WindowNetwork], window: Window) -> tuple[Float[Array, "N N"], Bool[Array, "N N"]]:
    return network.merged()(jax.tree.map(lambda array: array[None], window))[0], scored_pairs(window)


def mean_scores(config: WindowSettings, network: WindowNetwork, scene: Scene) -> tuple[Pairs, Float[np.ndarray, " E"]]:
    """These are the pairs that any window scores. Only one window's are ever held in a dense matrix."""
    flat, shape = FlatNetwork.of(network), (len(scene.ids), len(scene.ids))
    # The imaginary parts count the windows, which also keeps a sum of exactly 0 in the sparse matrix.
    totals = sparse.csr_array(shape, dtype=complex)
    for start in window_starts(scene):
        people, window = window_at(scene, start, config)
        scores, is_scored = jax.device_get(_scores(flat, padded_window(window, room_for(len(people)))))
        one, other = np.nonzero(np.tril(is_scored, -1))
        totals += sparse.csr_array((scores[one, other] + 1j, (people[one], people[other])), shape=shape)
    listed = totals.tocoo()
    return np.column_stack([listed.row, listed.col]), listed.data.real / listed.data.imag


@dataclass(frozen=True)
class WindowScorer:
    config: WindowSettings
    network: WindowNetwork

    def pair_scores(self, scene: Scene) -> PairScores:
        scene.size_of_image()
        check_skeletons(scene, self.config)
        edges, scores = mean_scores(self.config, self.network, scene)
        is_distance = isinstance(self.network, DistanceMatrix)
        return PairScores(scene.ids, edges, np.minimum(scores, 1) if is_distance else expit(scores))


class WindowModel(WholeRecordingModel[WindowSettings, WindowNetwork, None]):
    def scorer(self, store: None) -> PairScorer:
        return WindowScorer(self.config, self.network)


class LogitModel(WindowModel):
    propagates_logits = True


def scoring_programs(
    config: WindowSettings, network: WindowNetwork, batch: WindowBatch, devices: Sequence[jax.Device]
) -> dict[str, jax.stages.Lowered]:
    window = jax.tree.map(lambda array: array[0], batch.windows)
    return {"scores": _scores.lower(*outline_on(devices[0], (FlatNetwork.of(network), window)))}
