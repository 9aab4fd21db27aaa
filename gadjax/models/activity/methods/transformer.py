"""The Grouping Transformer. It sees each frame alone: T is only a batch axis here."""

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx
from jax.typing import DTypeLike
from jaxtyping import Array, Bool, Float

from gadjax.config.activity import ActivityModelSettings
from gadjax.models.activity.methods.attention import Attention
from gadjax.models.activity.methods.layers import layer_norm, xavier_linear
from gadjax.ops.tiles import row_by_row

Memory = tuple[Float[Array, "T S D"], Float[Array, "T S D"]]
"""The keys and the values of the frame's S positions."""
Biases = tuple[Float[Array, "N N"], Float[Array, "K N"]]
"""Added to the logits of actors that attend to actors, and of tokens that do."""


def position_code(height: int, width: int, channels: int) -> Float[np.ndarray, "S D"]:
    """DETR's code: half of the channels for y and half for x, with sines and cosines interleaved."""
    wavelengths = 10_000 ** (np.arange(0, channels // 2, 2) / (channels // 2))
    places = np.stack(np.meshgrid(np.arange(height), np.arange(width), indexing="ij"), axis=-1) + 1
    angles = (2 * np.pi * places / (np.array([height, width]) + 1e-6))[..., None] / wavelengths
    return np.stack([np.sin(angles), np.cos(angles)], axis=-1).reshape(-1, channels).astype(np.float32)


class GroupingLayer(nnx.Module):
    def __init__(self, settings: ActivityModelSettings, dtype: DTypeLike, rngs: nnx.Rngs) -> None:
        width, has_memory = settings.width, settings.cross_attention and settings.backbone != "none"
        self.actor_attention, self.group_attention, self.grouping_attention, self.memory_attention = (
            Attention(width, settings.heads, dtype, rngs) if wanted else None
            for wanted in (settings.self_attention, settings.self_attention, settings.grouping_attention, has_memory)
        )
        self.linear1 = xavier_linear(width, settings.feed_forward, dtype, rngs)
        self.linear2 = xavier_linear(settings.feed_forward, width, dtype, rngs)
        self.norm1, self.norm2, self.norm4 = (layer_norm(width, rngs) for _ in range(3))
        self.norm3 = layer_norm(width, rngs) if has_memory else None

    def __call__(
        self,
        state: Float[Array, "T N+K D"],
        code: Float[Array, "T N+K D"],
        present: Bool[Array, "T N"],
        near: Bool[Array, "T N N"],
        memory: Memory | None,
        dropout: nnx.Dropout,
        biases: Biases | None,
    ) -> Float[Array, "T N+K D"]:
        def sides(both: Array) -> list[Array]:
            return jnp.split(both, [present.shape[1]], axis=1)

        actor_bias, group_bias = biases or (0.0, 0.0)
        if self.actor_attention is not None and self.group_attention is not None:
            (actors, groups), (coded_actors, coded_groups) = sides(state), sides(state + code)
            among_actors = self.actor_attention(coded_actors, coded_actors, actors, dropout, near, actor_bias)
            among_groups = self.group_attention(coded_groups, coded_groups, groups, dropout)
            state += dropout(jnp.concatenate([among_actors, among_groups], axis=1))
        actors, groups = sides(self.norm1(state))

        if self.grouping_attention is not None:
            groups += dropout(self.grouping_attention(groups, actors, actors, dropout, present[:, None], group_bias))
        state = self.norm2(jnp.concatenate([actors, groups], axis=1))

        if self.memory_attention is not None and self.norm3 is not None and memory is not None:
            state = self.norm3(state + dropout(self.memory_attention(state + code, *memory, dropout)))
        hidden = dropout(jax.nn.relu(row_by_row(self.linear1, state)))
        return self.norm4(state + dropout(row_by_row(self.linear2, hidden)))


class GroupingTransformer(nnx.Module):
    def __init__(self, settings: ActivityModelSettings, dtype: DTypeLike, rngs: nnx.Rngs) -> None:
        self.layers = nnx.List(GroupingLayer(settings, dtype, rngs) for _ in range(settings.layers))
        self.norm = layer_norm(settings.width, rngs)

    def __call__(
        self,
        actors: Float[Array, "T N D"],
        tokens: Float[Array, "T K D"],
        present: Bool[Array, "T N"],
        near: Bool[Array, "T N N"],
        memory: Memory | None,
        dropout: nnx.Dropout,
        biases: Biases | None = None,
    ) -> tuple[Float[Array, "T N D"], Float[Array, "T K D"]]:
        code = jnp.concatenate([actors, tokens], axis=1)
        # The paper's state starts at zero and fills from the memory. With no memory, all tokens would stay alike.
        state = code if memory is None or biases else jnp.zeros_like(code)
        for layer in self.layers:
            state = layer(state, code, present, near, memory, dropout, biases)
        actor_state, group_state = jnp.split(self.norm(state), [actors.shape[1]], axis=1)
        return actors + actor_state, group_state
