"""G2L as the trainer sees it. It learns from GroupTransformer's samples and edges."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Float16, Key

from data_pipelines.feeding.crop_features import CropFeatures
from data_pipelines.grouping import Grouping
from data_pipelines.scene import Scene
from gadjax.config.crowd_baselines import G2LSettings
from gadjax.models.clips import example_positions
from gadjax.models.g2l.network import MARGIN, G2LNetwork
from gadjax.models.g2l.tracks import PaddedTracks, length_for, tracks_of
from gadjax.models.group_transformer.appearance import feature_width
from gadjax.models.group_transformer.batches import DrawnGroups, drawn_groups, labelled_edges, padded_edges
from gadjax.models.group_transformer.losses import Edges, edge_loss
from gadjax.models.group_transformer.rows import trajectory
from gadjax.ops.arrays import Tensor
from gadjax.ops.dealing import Peers, stack
from gadjax.ops.padding import bucket, padded

_FEWEST_PEOPLE, _FEWEST_CROPS = 16, 256
_USUAL_SIZES = ((16, 32), (32, 256))


class TrackBatch(NamedTuple):
    tracks: PaddedTracks
    together: Bool[Tensor, "*B N N"]
    apart: Bool[Tensor, "*B N N"]
    """These pairs are near each other, and in different groups."""
    appearance: Float16[Tensor, "*B R D"] | None
    edges: Edges | None


def triplet_loss(
    embeddings: Float[Array, "N D"], together: Bool[Tensor, "N N"], apart: Bool[Tensor, "N N"]
) -> Float[Array, ""]:
    """It is the mean over every person, companion of theirs, and stranger near them."""
    # The tiny term gives a distance of 0 a gradient.
    distance = jnp.sqrt(jnp.square(embeddings[:, None] - embeddings).sum(-1) + 1e-12)
    triplets = together[:, :, None] & apart[:, None]
    shortfall = jax.nn.relu(distance[:, :, None] - distance[:, None] + MARGIN)
    return (triplets * shortfall).sum() / jnp.maximum(triplets.sum(), 1)


@dataclass(frozen=True)
class G2LObjective:
    config: G2LSettings
    scenes: Sequence[Scene]
    features: CropFeatures | None

    @property
    def epoch_size(self) -> int:
        """An epoch has as many updates as there are scenes."""
        return len(self.scenes) * self.config.train.batch_size

    def batches(self, steps: range) -> Iterator[list[TrackBatch]]:
        for micro_batches in example_positions(self.config.train, steps):
            yield [self._stacked([*map(self._sample, positions)]) for positions in micro_batches]

    def batch_shapes(self) -> Iterator[TrackBatch]:
        width, pair = feature_width(self.config), np.array([[1, 0]])
        for people, frames in _USUAL_SIZES:
            scene = Scene.from_boxes("", np.ones((frames, people, 4)), image_size=(1, 1), truth=Grouping())
            appearance = np.zeros((frames * people, width), np.float16) if width else None
            sample = DrawnGroups(scene, appearance, pair, labelled_edges(scene, pair, 0, np.random.default_rng(0)))
            yield jax.tree.map(np.zeros_like, self._stacked([sample] * self.config.train.examples_at_once))

    def _sample(self, position: int) -> DrawnGroups:
        return drawn_groups(self.config, self.scenes, self.features, position)

    def _stacked(self, samples: Sequence[DrawnGroups]) -> TrackBatch:
        lengths = [np.bincount(sample.scene.row_person) for sample in samples]
        people = bucket(int(max(map(np.count_nonzero, lengths))), _FEWEST_PEOPLE)
        length = length_for(max(int(own.max()) for own in lengths))
        crops = bucket(max(int(own.sum()) for own in lengths), _FEWEST_CROPS)
        return stack([self._filled(sample, people, length, crops) for sample in samples])

    def _filled(self, sample: DrawnGroups, people: int, length: int, crops: int) -> TrackBatch:
        scene, edges = sample.scene, sample.edges
        rows_by_person = [rows for rows in scene.rows_by_person().values() if len(rows)]
        tracks = tracks_of(trajectory(scene, self.config.model.x_scale), rows_by_person, people, length)
        one, other = np.unique(scene.row_person).searchsorted(sample.pairs).T
        together, apart = np.zeros((2, people, people), bool)
        together[one, other], apart[one, other] = edges.together, ~edges.together
        batch = TrackBatch(tracks, together | together.T, apart | apart.T, None, None)
        if sample.appearance is None:
            return batch
        # A crop shares its frame with fewer crops than there are people, so these sizes hold any sample.
        edges = padded_edges(edges, people**2 // 2, crops * people // 2)
        return batch._replace(appearance=padded(sample.appearance, crops), edges=edges)

    def losses(
        self, network: G2LNetwork, batch: TrackBatch, keys: Key[Array, " B"], peers: Peers | None
    ) -> dict[str, Float[Array, " B"]]:
        def embedded(tracks: PaddedTracks, key: Key[Array, ""]) -> Float[Array, "N D"]:
            return network.encoder(tracks, jax.random.split(key, len(tracks.real)))

        triplet = jax.vmap(triplet_loss)(jax.vmap(embedded)(batch.tracks, keys), batch.together, batch.apart)
        if network.judge is None or batch.edges is None:
            return {"loss": triplet}
        looks = network.judge.looks(jnp.asarray(batch.appearance))
        local = jax.vmap(edge_loss)(jax.vmap(network.judge.frame_logits)(looks, batch.edges.pairs), batch.edges)
        return {"loss": triplet + local, "triplet": triplet, "local": local}
