"""The Grouping Transformer. It sees each frame alone: T is only a batch axis here."""

import math
from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx
from jax.typing import DTypeLike
from jaxtyping import Array, Bool, Float

Dropout = Callable[[Array], Array]
Memory = tuple[Float[Array, "T S D"], Float[Array, "T S D"]]
"""The keys and the values of the frame's S positions."""


def position_code(height: int, width: int, channels: int) -> Float[np.ndarray, "S D"]:
    """DETR's code: half of the channels for y and half for x, with sines and cosines interleaved."""
    wavelengths = 10_000 ** (np.arange(0, channels // 2, 2) / (channels // 2))
    places = np.stack(np.meshgrid(np.arange(height), np.arange(width), indexing="ij"), axis=-1) + 1
    angles = (2 * np.pi * places / (np.array([height, width]) + 1e-6))[..., None] / wavelengths
    return np.stack([np.sin(angles), np.cos(angles)], axis=-1).reshape(-1, channels).astype(np.float32)


def _linear(inputs: int, outputs: int, dtype: DTypeLike, rngs: nnx.Rngs) -> nnx.Linear:
    return nnx.Linear(inputs, outputs, kernel_init=nnx.initializers.xavier_uniform(), dtype=dtype, rngs=rngs)


class Attention(nnx.Module):
    """Unlike Flax's, it gives a query with nothing to attend to zero weights, so padding never leaks in."""

    def __init__(self, width: int, heads: int, dtype: DTypeLike, rngs: nnx.Rngs) -> None:
        self.kernel = nnx.Param(nnx.initializers.xavier_uniform()(rngs.params(), (width, 3 * width)))
        self.bias = nnx.Param(jnp.zeros(3 * width))
        self.output = _linear(width, width, dtype, rngs)
        self.heads, self.dtype = heads, dtype

    def __call__(
        self,
        queries: Float[Array, "T Q D"],
        keys: Float[Array, "T S D"],
        values: Float[Array, "T S D"],
        dropout: Dropout,
        visible: Bool[Array, "T #Q S"] | None = None,
    ) -> Float[Array, "T Q D"]:
        kernels, biases = (jnp.split(array[...].astype(self.dtype), 3, -1) for array in (self.kernel, self.bias))
        query, key, value = (
            (inputs.astype(self.dtype) @ kernel + bias).reshape(*inputs.shape[:2], self.heads, -1)
            for inputs, kernel, bias in zip((queries, keys, values), kernels, biases, strict=True)
        )
        logits = jnp.einsum("tqhd,tshd->thqs", query, key).astype(jnp.float32) / math.sqrt(query.shape[-1])
        if visible is None:
            weights = jax.nn.softmax(logits)
        else:
            weights = visible[:, None] * jax.nn.softmax(jnp.where(visible[:, None], logits, -1e30))
        mixed = jnp.einsum("thqs,tshd->tqhd", dropout(weights).astype(self.dtype), value)
        return self.output(mixed.reshape(queries.shape))


class GroupingLayer(nnx.Module):
    def __init__(
        self, width: int, heads: int, feed_forward: int, has_memory: bool, dtype: DTypeLike, rngs: nnx.Rngs
    ) -> None:
        self.actor_attention = Attention(width, heads, dtype, rngs)
        self.group_attention = Attention(width, heads, dtype, rngs)
        self.grouping_attention = Attention(width, heads, dtype, rngs)
        self.memory_attention = Attention(width, heads, dtype, rngs) if has_memory else None
        self.linear1 = _linear(width, feed_forward, dtype, rngs)
        self.linear2 = _linear(feed_forward, width, dtype, rngs)
        self.norm1, self.norm2, self.norm4 = (_layer_norm(width, rngs) for _ in range(3))
        self.norm3 = _layer_norm(width, rngs) if has_memory else None

    def __call__(
        self,
        state: Float[Array, "T N+K D"],
        code: Float[Array, "T N+K D"],
        present: Bool[Array, "T N"],
        near: Bool[Array, "T N N"],
        memory: Memory | None,
        dropout: Dropout,
    ) -> Float[Array, "T N+K D"]:
        def sides(both: Array) -> list[Array]:
            return jnp.split(both, [present.shape[1]], axis=1)

        (actors, groups), (coded_actors, coded_groups) = sides(state), sides(state + code)
        among_actors = self.actor_attention(coded_actors, coded_actors, actors, dropout, near)
        among_groups = self.group_attention(coded_groups, coded_groups, groups, dropout)
        actors, groups = sides(self.norm1(state + dropout(jnp.concatenate([among_actors, among_groups], axis=1))))

        groups += dropout(self.grouping_attention(groups, actors, actors, dropout, present[:, None]))
        state = self.norm2(jnp.concatenate([actors, groups], axis=1))

        if self.memory_attention is not None and self.norm3 is not None and memory is not None:
            state = self.norm3(state + dropout(self.memory_attention(state + code, *memory, dropout)))
        return self.norm4(state + dropout(self.linear2(dropout(jax.nn.relu(self.linear1(state))))))


def _layer_norm(width: int, rngs: nnx.Rngs) -> nnx.LayerNorm:
    return nnx.LayerNorm(width, epsilon=1e-5, rngs=rngs)


class GroupingTransformer(nnx.Module):
    def __init__(
        self, layers: int, width: int, heads: int, feed_forward: int, has_memory: bool, dtype: DTypeLike, rngs: nnx.Rngs
    ) -> None:
        self.layers = nnx.List(
            GroupingLayer(width, heads, feed_forward, has_memory, dtype, rngs) for _ in range(layers)
        )
        self.norm = _layer_norm(width, rngs)

    def __call__(
        self,
        actors: Float[Array, "T N D"],
        tokens: Float[Array, "T K D"],
        present: Bool[Array, "T N"],
        near: Bool[Array, "T N N"],
        memory: Memory | None,
        dropout: Dropout,
    ) -> tuple[Float[Array, "T N D"], Float[Array, "T K D"]]:
        code = jnp.concatenate([actors, tokens], axis=1)
        # The paper's state starts at zero and fills from the memory. With no memory, all tokens would stay alike.
        state = code if memory is None else jnp.zeros_like(code)
        for layer in self.layers:
            state = layer(state, code, present, near, memory, dropout)
        actor_state, group_state = jnp.split(self.norm(state), [actors.shape[1]], axis=1)
        return actors + actor_state, group_state
