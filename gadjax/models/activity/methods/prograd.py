"""ProGraD (arXiv 2508.07996): a light decoder straight on the feature maps of a frozen, prompted DINOv2."""

import math

import jax
import jax.numpy as jnp
from flax import nnx
from jax.typing import DTypeLike
from jaxtyping import Array, Bool, Float

from data_pipelines.errors import InputError
from gadjax.config.activity import ActivityModelSettings
from gadjax.models.activity.batches import Clips
from gadjax.models.activity.losses import Outputs
from gadjax.models.activity.methods.attention import Attention
from gadjax.models.activity.methods.base import Blueprint
from gadjax.models.activity.methods.group_tokens import TokenMethod
from gadjax.models.activity.methods.layers import layer_norm, xavier_linear
from gadjax.ops.roi_align import roi_average
from gadjax.ops.tiles import row_by_row


class ProGraD(TokenMethod):
    """It is as wide as its backbone, whatever `model.width` says. The prompts are the backbone's own."""

    def __init__(self, blueprint: Blueprint, rngs: nnx.Rngs) -> None:
        super().__init__(blueprint, rngs)
        assert blueprint.backbone is not None
        settings, width = blueprint.settings, blueprint.backbone.channels
        if width % settings.heads:
            raise InputError(f"ProGraD is as wide as its backbone, so model.heads must divide {width}.")
        self.add_tokens(width, rngs)
        self.transformer = ProGraDDecoder(settings, width, self.dtype, rngs)
        self.add_heads(width, blueprint.activities, rngs)

    def add_feature_layers(self, rngs: nnx.Rngs) -> None:
        """It projects nothing, and embeds no box."""

    def actor_features(self, clip: Clips, dropout: nnx.Dropout) -> Float[Array, "T N D"]:
        return jax.vmap(roi_average)(jnp.asarray(clip.frames), jnp.asarray(clip.boxes))

    def read_clip(self, clip: Clips, dropout: nnx.Dropout) -> Outputs:
        patches = jax.lax.collapse(jnp.asarray(clip.frames), 1, 3)
        actors, groups = self.transformer(
            self.actor_features(clip, dropout), self.tokens_by_frame(), jnp.asarray(clip.present), patches, dropout
        )
        return self.apply_heads(actors, groups, clip)


class ProGraDDecoder(nnx.Module):
    """Tokens gather the actors, and then both look at the frame. Each frame is seen alone: T is only a batch axis."""

    def __init__(self, settings: ActivityModelSettings, width: int, dtype: DTypeLike, rngs: nnx.Rngs) -> None:
        self.actor_norm, self.token_norm = layer_norm(width, rngs), layer_norm(width, rngs)
        self.grouping_attention = Attention(width, settings.heads, dtype, rngs)
        self.grouping_feed_forward = ResidualFeedForward(width, settings.feed_forward, dtype, rngs)
        self.query_norm, self.memory_norm = layer_norm(width, rngs), layer_norm(width, rngs)
        self.memory_attention = Attention(width, settings.heads, dtype, rngs)
        self.context_norm = layer_norm(width, rngs)
        self.context_feed_forward = ResidualFeedForward(width, settings.feed_forward, dtype, rngs)

    def __call__(
        self,
        actors: Float[Array, "T N D"],
        tokens: Float[Array, "T K D"],
        present: Bool[Array, "T N"],
        patches: Float[Array, "T S D"],
        dropout: nnx.Dropout,
    ) -> tuple[Float[Array, "T N D"], Float[Array, "T K D"]]:
        actors, groups = self.actor_norm(actors), self.token_norm(tokens)
        # The released program has no mask here, so its tokens attend to padding.
        groups += dropout(self.grouping_attention(groups, actors, actors, dropout, present[:, None]))
        groups = self.grouping_feed_forward(groups, dropout)

        state, memory = self.query_norm(jnp.concatenate([actors, groups], axis=1)), self.memory_norm(patches)
        state = self.context_norm(state + dropout(self.memory_attention(state, memory, memory, dropout)))
        actors, groups = jnp.split(self.context_feed_forward(state, dropout), [actors.shape[1]], axis=1)
        return actors, groups


class ResidualFeedForward(nnx.Module):
    def __init__(self, width: int, hidden: int, dtype: DTypeLike, rngs: nnx.Rngs) -> None:
        self.norm = layer_norm(width, rngs)
        self.expand = _with_uniform_bias(xavier_linear(width, hidden, dtype, rngs), rngs)
        self.contract = _with_uniform_bias(xavier_linear(hidden, width, dtype, rngs), rngs)

    def __call__(self, state: Float[Array, "T R D"], dropout: nnx.Dropout) -> Float[Array, "T R D"]:
        hidden = dropout(jax.nn.relu(row_by_row(self.expand, self.norm(state))))
        return state + row_by_row(self.contract, hidden)


def _with_uniform_bias(layer: nnx.Linear, rngs: nnx.Rngs) -> nnx.Linear:
    """That is how PyTorch starts a linear layer's bias."""
    bound = 1 / math.sqrt(layer.in_features)
    layer.bias = nnx.Param(jax.random.uniform(rngs.params(), (layer.out_features,), minval=-bound, maxval=bound))
    return layer
