"""Attention among thousands of tokens, without ever holding the matrix of all their pairs.

A GPU has cuDNN's fused kernel. Elsewhere the queries pass in blocks, whose weights the gradient computes again.
"""

import functools
import math

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from gadjax.ops.precision import is_for_absent_device, true_float32

Queries = Float[Array, "F Q heads d"]
Sources = Float[Array, "F S heads d"]

_CPU_BLOCK_LOGITS = 1 << 20  # they stay in the cache
_TILED_BLOCK_LOGITS = 1 << 25
_ACCELERATOR_BLOCK_LOGITS = 1 << 26
_AMPERE = 8.0
_WIDEST_FUSED_HEAD = 128


@true_float32
def attend(queries: Queries, keys: Sources, values: Sources) -> Queries:
    """It is softmax(q·k / √d) v for each head, with no mask. The products' factors keep the type that they have."""
    on_gpu = _fused if _has_fused_kernel(queries) else _in_large_blocks
    on_cpu = _in_xlas_tiles if queries.dtype == jnp.float32 else _in_small_blocks
    return jax.lax.platform_dependent(queries, keys, values, cpu=on_cpu, cuda=on_gpu, default=_in_large_blocks)


def _has_fused_kernel(queries: Queries) -> bool:
    """cuDNN builds its kernel on the card, so a plan for an absent one has none."""
    head_width = queries.shape[-1]
    suits = queries.dtype == jnp.bfloat16 and head_width % 8 == 0 and head_width <= _WIDEST_FUSED_HEAD
    return suits and not is_for_absent_device() and _attached_compute_capability() >= _AMPERE


def _attached_compute_capability() -> float:
    device = jax.local_devices()[0]
    return float(device.compute_capability) if "cuda" in device.client.platform_version else 0.0


def _fused(queries: Queries, keys: Sources, values: Sources) -> Queries:
    """JAX refuses the gradient of an odd number of queries or keys, so those get one more. That key is masked."""
    (frames, count, _, _), sources = queries.shape, keys.shape[1]
    even = (jnp.pad(tokens, [(0, 0), (0, tokens.shape[1] % 2), (0, 0), (0, 0)]) for tokens in (queries, keys, values))
    lengths = jnp.full(frames, sources, jnp.int32) if sources % 2 else None
    return jax.nn.dot_product_attention(*even, key_value_seq_lengths=lengths, implementation="cudnn")[:, :count]


def _in_large_blocks(queries: Queries, keys: Sources, values: Sources) -> Queries:
    return _in_blocks(queries, keys, values, _ACCELERATOR_BLOCK_LOGITS)


def _in_small_blocks(queries: Queries, keys: Sources, values: Sources) -> Queries:
    return _in_blocks(queries, keys, values, _CPU_BLOCK_LOGITS)


@jax.custom_jvp
def _in_xlas_tiles(queries: Queries, keys: Sources, values: Sources) -> Queries:
    """On a CPU, XLA makes one kernel of a float32 block, which passes a few rows at a time through the cache."""
    return _in_blocks(queries, keys, values, _TILED_BLOCK_LOGITS)


@_in_xlas_tiles.defjvp
@true_float32
def _tangent_in_small_blocks(inputs: tuple[Array, ...], tangents: tuple[Array, ...]) -> tuple[Queries, Queries]:
    """XLA has no such kernel for the gradient."""
    return _in_xlas_tiles(*inputs), jax.jvp(_in_small_blocks, inputs, tangents)[1]


@functools.partial(jax.jit, static_argnums=3)  # so that all layers share one trace
def _in_blocks(queries: Queries, keys: Sources, values: Sources, most_logits: int) -> Queries:
    """A block is several whole heads if their logits fit, and otherwise some of one head's queries."""
    frames, count, heads, head_width = queries.shape
    logits_of_head = count * keys.shape[1]
    blocks = math.ceil(logits_of_head / most_logits)
    rows = math.ceil(count / blocks)
    fitting_heads = max(most_logits // logits_of_head, 1)
    at_once = max(number for number in range(1, frames * heads + 1)[:fitting_heads] if frames * heads % number == 0)

    def by_head(tokens: Float[Array, "F N heads d"]) -> Float[Array, "steps at_once N d"]:
        return tokens.swapaxes(1, 2).reshape(-1, at_once, tokens.shape[1], head_width)

    def some_heads(own: tuple[Array, Array, Array]) -> Float[Array, "at_once blocks rows d"]:
        own_queries, own_keys, own_values = own
        in_blocks = own_queries.reshape(at_once, blocks, rows, head_width).swapaxes(0, 1)
        return jax.lax.map(lambda block: _one_block(block, own_keys, own_values), in_blocks).swapaxes(0, 1)

    padded = jnp.pad(queries / math.sqrt(head_width), [(0, 0), (0, blocks * rows - count), (0, 0), (0, 0)])
    mixed = jax.lax.map(some_heads, (by_head(padded), by_head(keys), by_head(values)))
    return mixed.reshape(frames, heads, -1, head_width)[:, :, :count].swapaxes(1, 2)


@jax.checkpoint
def _one_block(
    queries: Float[Array, "heads Q d"], keys: Float[Array, "heads S d"], values: Float[Array, "heads S d"]
) -> Float[Array, "heads Q d"]:
    """The gradient computes the weights again. Dividing by their sum comes last, where there is least to divide."""
    logits = jnp.einsum("hqd,hsd->hqs", queries, keys, preferred_element_type=jnp.float32)
    weights = jnp.exp(logits - jax.lax.stop_gradient(logits.max(-1, keepdims=True)))
    mixed = jnp.matmul(weights.astype(values.dtype), values, preferred_element_type=jnp.float32)
    return (mixed / weights.sum(-1, keepdims=True)).astype(values.dtype)
