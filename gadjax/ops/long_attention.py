"""Attention among thousands of tokens, without ever holding the matrix of all their pairs."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from gadjax.ops.precision import true_float32

Queries = Float[Array, "F Q heads d"]
Sources = Float[Array, "F S heads d"]

_CPU_BLOCK_VALUES = 1 << 20  # a block's logits stay in the cache
_ACCELERATOR_BLOCK_VALUES = 1 << 26
_AMPERE = 8.0
_WIDEST_FUSED_HEAD = 128


@true_float32
def attend(queries: Queries, keys: Sources, values: Sources) -> Queries:
    """It is softmax(q·k / √d) v for each head, with no mask. The products' factors keep the type that they have."""
    on_gpu = _fused if _has_fused_kernel(queries) else _in_large_blocks
    return jax.lax.platform_dependent(
        queries, keys, values, cpu=_in_small_blocks, cuda=on_gpu, default=_in_large_blocks
    )


def _has_fused_kernel(queries: Queries) -> bool:
    """cuDNN builds its kernel on the card, so a plan for an absent one has none. Any number of tokens will do."""
    head_width = queries.shape[-1]
    suits = queries.dtype == jnp.bfloat16 and head_width % 8 == 0 and head_width <= _WIDEST_FUSED_HEAD
    return suits and _attached_compute_capability() >= _AMPERE


def _attached_compute_capability() -> float:
    device = jax.local_devices()[0]
    return float(device.compute_capability) if "cuda" in device.client.platform_version else 0.0


def _fused(queries: Queries, keys: Sources, values: Sources) -> Queries:
    return jax.nn.dot_product_attention(queries, keys, values, implementation="cudnn")


def _in_small_blocks(queries: Queries, keys: Sources, values: Sources) -> Queries:
    return _in_blocks(queries, keys, values, _CPU_BLOCK_VALUES)


def _in_large_blocks(queries: Queries, keys: Sources, values: Sources) -> Queries:
    return _in_blocks(queries, keys, values, _ACCELERATOR_BLOCK_VALUES)


def _in_blocks(queries: Queries, keys: Sources, values: Sources, most_logits: int) -> Queries:
    """A block is several whole heads if their logits fit, and otherwise some of one head's queries."""
    frames, count, heads, head_width = queries.shape
    logits_of_head = count * keys.shape[1]
    blocks = -(-logits_of_head // most_logits)
    rows = -(-count // blocks)
    at_once = max(
        n
        for n in range(1, frames * heads + 1)
        if n == 1 or (frames * heads % n == 0 and n * logits_of_head <= most_logits)
    )

    def by_head(tokens: Float[Array, "F N heads d"]) -> Float[Array, "steps at_once N d"]:
        return tokens.swapaxes(1, 2).reshape(-1, at_once, tokens.shape[1], head_width)

    def some_heads(arrays: tuple[Array, Array, Array]) -> Float[Array, "blocks at_once rows d"]:
        asked, keyed, valued = arrays
        asked = asked.reshape(at_once, blocks, rows, head_width).swapaxes(0, 1)
        return jax.lax.map(lambda block: _one_block(block, keyed, valued), asked).swapaxes(0, 1)

    padded = jnp.pad(queries * head_width**-0.5, [(0, 0), (0, blocks * rows - count), (0, 0), (0, 0)])
    mixed = jax.lax.map(some_heads, (by_head(padded), by_head(keys).mT, by_head(values)))
    return mixed.reshape(frames, heads, -1, head_width)[:, :, :count].swapaxes(1, 2)


@jax.checkpoint
def _one_block(
    queries: Float[Array, "heads Q d"], keys: Float[Array, "heads d S"], values: Float[Array, "heads S d"]
) -> Float[Array, "heads Q d"]:
    """The gradient computes the weights again. Dividing by their sum comes last, where there is least to divide."""
    logits = jnp.matmul(queries, keys, preferred_element_type=jnp.float32)
    weights = jnp.exp(logits - jax.lax.stop_gradient(logits.max(-1, keepdims=True)))
    mixed = jnp.matmul(weights.astype(values.dtype), values, preferred_element_type=jnp.float32)
    return (mixed / weights.sum(-1, keepdims=True)).astype(values.dtype)
