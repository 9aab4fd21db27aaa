"""GroupTransformer as the trainer sees it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Key

from data_pipelines.feeding.crop_features import CropFeatures
from data_pipelines.scene import Scene
from gadjax.config.group_transformer import GroupTransformerSettings
from gadjax.models.clips import example_positions
from gadjax.models.group_transformer.appearance import feature_width
from gadjax.models.group_transformer.batches import GroupSample, SampleBatch, drawn_groups, empty_batch, stacked
from gadjax.models.group_transformer.losses import edge_loss
from gadjax.models.group_transformer.network import CrowdNetwork, occlusion_weights
from gadjax.models.group_transformer.rows import Layout
from gadjax.ops.dealing import Peers

_PANDAS_FRAMES, _USUAL_LEVELS = 234, 5


@dataclass(frozen=True)
class GroupTransformerObjective:
    config: GroupTransformerSettings
    scenes: Sequence[Scene]
    features: CropFeatures | None

    @property
    def epoch_size(self) -> int:
        """An epoch has as many updates as there are scenes."""
        return len(self.scenes) * self.config.train.batch_size

    def batches(self, steps: range) -> Iterator[list[SampleBatch]]:
        most_frames = max(len(scene.frames) for scene in self.scenes)
        for micro_batches in example_positions(self.config.train, steps):
            yield [stacked([*map(self._sample, positions)], most_frames) for positions in micro_batches]

    def batch_shapes(self) -> Iterator[SampleBatch]:
        """A sample's size depends on its people's time in the scene, so these double up to that of a long one."""
        most_frames = max((len(scene.frames) for scene in self.scenes), default=_PANDAS_FRAMES)
        for level in range(_USUAL_LEVELS):
            yield empty_batch(self.config.train.examples_at_once, level, most_frames, feature_width(self.config))

    def _sample(self, position: int) -> GroupSample:
        drawn = drawn_groups(self.config, self.scenes, self.features, position)
        return GroupSample(Layout(drawn.scene, self.config.model.x_scale), drawn.appearance, drawn.edges)

    def losses(
        self, network: CrowdNetwork, batch: SampleBatch, keys: Key[Array, " B"] | None, peers: Peers | None
    ) -> dict[str, Float[Array, " B"]]:
        rows, appearance = batch.rows, None
        if network.occlusion is not None:
            looks, values = network.occlusion(jnp.asarray(batch.appearance))
            count = rows.person.shape[1]
            present = rows.cells[:, :count]
            weights = jax.vmap(occlusion_weights, (0, 0, 0, None))(looks, rows.person, present, count)
            appearance = weights[..., None] * values
        features = network(rows, appearance, keys, peers)
        frame_logits = jax.vmap(network.frame_logits)(features, jnp.asarray(batch.edges.pairs))
        return {"loss": jax.vmap(edge_loss)(frame_logits, batch.edges)}
