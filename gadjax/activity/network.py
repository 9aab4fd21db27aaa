"""Features, the Grouping Transformer and the heads."""

from dataclasses import dataclass
from typing import NamedTuple

import jax
import jax.numpy as jnp
from flax import nnx
from jaxtyping import Array, Bool, Float, Key, UInt8

from gadjax.activity.transformer import GroupingTransformer, position_code
from gadjax.backbones.batch_norm import Population
from gadjax.backbones.resnet import ARCHITECTURES, ResNet
from gadjax.ops.roi_align import roi_align

CROP_CELLS = 5


@dataclass(frozen=True)
class NetworkSettings:
    activities: int
    backbone: str
    frames: int
    tokens: int
    layers: int
    heads: int
    width: int
    feed_forward: int
    dropout: float
    distance_limit: float
    precision: str


class Clips(NamedTuple):
    frames: UInt8[Array, "B T H W 3"] | None
    boxes: Float[Array, "B T N 4"]
    """Normalised corners."""
    present: Bool[Array, "B T N"]
    real_frames: Bool[Array, "B T"]


class Outputs(NamedTuple):
    action_logits: Float[Array, "B N C+1"]
    activity_logits: Float[Array, "B K C+1"]
    membership_logits: Float[Array, "B K N"]
    """Their softmax over K is each actor's distribution over group tokens (eq. 6)."""
    actor_embeddings: Float[Array, "B N D"]
    """Of unit length."""


def _unit(vectors: Float[Array, "... D"]) -> Float[Array, "... D"]:
    return vectors * jax.lax.rsqrt(jnp.maximum(jnp.square(vectors).sum(-1, keepdims=True), 1e-12))


def _mean_over_frames(values: Float[Array, "T N D"], counted: Bool[Array, "T #N"]) -> Float[Array, "N D"]:
    return values.sum(0, where=counted[..., None]) / jnp.maximum(counted.sum(0), 1)[..., None]


class ActivityNetwork(nnx.Module):
    def __init__(self, settings: NetworkSettings, rngs: nnx.Rngs) -> None:
        self.settings = settings
        on_cpu = jax.default_backend() == "cpu"
        dtype = settings.precision if settings.precision != "auto" else "float32" if on_cpu else "bfloat16"
        width, has_pixels = settings.width, settings.backbone != "none"

        def linear(inputs: int, outputs: int, dtype: str = "float32") -> nnx.Linear:
            kaiming = nnx.initializers.variance_scaling(2, "fan_in", "normal")
            return nnx.Linear(inputs, outputs, kernel_init=kaiming, dtype=dtype, rngs=rngs)

        self.backbone = ResNet(ARCHITECTURES[settings.backbone], dtype, rngs) if has_pixels else None
        if self.backbone is not None:
            self.crop_embedding = linear(self.backbone.channels * CROP_CELLS**2, width, dtype)
            self.memory_projection = linear(self.backbone.channels, width, dtype)
        self.box_embedding = nnx.List([linear(4, width), linear(width, width), linear(width, width)])
        self.tokens = nnx.Param(jax.random.normal(rngs.params(), (settings.tokens * settings.frames, width)))
        self.transformer = GroupingTransformer(
            settings.layers, width, settings.heads, settings.feed_forward, has_pixels, dtype, rngs
        )
        self.action_head, self.activity_head = (linear(width, settings.activities + 1) for _ in range(2))
        self.actor_projection, self.group_projection = (linear(width, width) for _ in range(2))

    def __call__(self, clips: Clips, keys: Key[Array, " B"] | None = None, axis_name: str | None = None) -> Outputs:
        """With a dropout key for each clip, it runs in training mode."""
        features = None
        if self.backbone is not None and clips.frames is not None:
            population = None if keys is None else Population(clips.real_frames.ravel(), axis_name)
            features = self.backbone(jax.lax.collapse(clips.frames, 0, 2), population)
            features = features.reshape(*clips.real_frames.shape, *features.shape[1:])
        return jax.vmap(self._score_clip)(features, clips.boxes, clips.present, clips.real_frames, keys)

    def _score_clip(
        self,
        features: Float[Array, "T h w C"] | None,
        boxes: Float[Array, "T N 4"],
        present: Bool[Array, "T N"],
        real_frames: Bool[Array, " T"],
        key: Key[Array, ""] | None,
    ) -> Outputs:
        settings = self.settings
        rngs = None if key is None else nnx.Rngs(dropout=key)
        dropout = nnx.Dropout(settings.dropout, deterministic=key is None, rngs=rngs)

        centres = (boxes[..., :2] + boxes[..., 2:]) / 2
        actors = self.box_embedding[0](jnp.concatenate([centres, boxes[..., 2:] - boxes[..., :2]], axis=-1))
        for layer in self.box_embedding[1:]:
            actors = layer(jax.nn.relu(actors))
        memory = None
        if features is not None:
            crops = jax.vmap(roi_align, (0, 0, None))(features, boxes, CROP_CELLS)
            actors += dropout(jax.nn.relu(self.crop_embedding(jax.lax.collapse(crops, 2))))
            values = jax.lax.collapse(self.memory_projection(features), 1, 3)
            memory = values + position_code(features.shape[1], features.shape[2], settings.width), values

        distances = jnp.linalg.norm(centres[:, :, None] - centres[:, None], axis=-1)
        near = (distances <= settings.distance_limit) & present[:, None]
        tokens = self.tokens[...].reshape(settings.tokens, settings.frames, -1).swapaxes(0, 1)
        actors, groups = self.transformer(actors, tokens, present, near, memory, dropout)

        actors, groups = _mean_over_frames(actors, present), _mean_over_frames(groups, real_frames[:, None])
        affinity = self.group_projection(_unit(groups)) @ self.actor_projection(_unit(actors)).T
        return Outputs(self.action_head(actors), self.activity_head(groups), affinity, _unit(actors))
