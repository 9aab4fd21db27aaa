"""Multi-head attention, in the order of operations that suits the device.

A CPU gets the least arithmetic. On a GPU these arrays are so small that each kernel's launch costs more than its
arithmetic, and a batch axis of heads takes a kernel to transpose each factor. So a GPU gets the fewest kernels.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx
from jax.typing import DTypeLike
from jaxtyping import Array, Bool, Float

from gadjax.models.activity.methods.layers import xavier_linear
from gadjax.ops.tiles import row_by_row, whole_tiles

Weigh = Callable[[Float[Array, "T heads Q S"]], Float[Array, "T heads Q S"]]
"""The products of queries and keys -> the attention weights."""

_FEW_KEYS = 64


def masked_softmax(logits: Float[Array, "*B S"], visible: Bool[Array, "*#B S"]) -> Float[Array, "*B S"]:
    """A row with nothing visible gets zeros, so padding never leaks in."""
    return visible * jax.nn.softmax(jnp.where(visible, logits, -1e30))


class _Projections(NamedTuple):
    """The second axis of the kernel and the first of the bias are for queries, keys and values."""

    kernel: Float[Array, "D 3 heads d"]
    bias: Float[Array, "3 heads d"]
    """The keys' bias shifts a query's logits alike, so it has no effect and is never used."""


class Attention(nnx.Module):
    def __init__(self, width: int, heads: int, dtype: DTypeLike, rngs: nnx.Rngs) -> None:
        self.kernel = nnx.Param(nnx.initializers.xavier_uniform()(rngs.params(), (width, 3 * width)))
        self.bias = nnx.Param(jnp.zeros(3 * width))
        self.output = xavier_linear(width, width, dtype, rngs)
        self.heads, self.dtype = heads, dtype

    def __call__(
        self,
        queries: Float[Array, "T Q D"],
        keys: Float[Array, "T S D"],
        values: Float[Array, "T S D"],
        dropout: nnx.Dropout,
        visible: Bool[Array, "T #Q S"] | None = None,
        bias: Float[Array, "Q S"] | float = 0.0,
    ) -> Float[Array, "T Q D"]:
        projections = self._projections()
        # Both devices' paths are traced, so the key is drawn once for both.
        dropout_key = None if dropout.rngs is None else dropout.rngs()

        def weigh(products: Float[Array, "T heads Q S"]) -> Float[Array, "T heads Q S"]:
            return dropout(self._softmax(products, visible, bias), rngs=dropout_key).astype(self.dtype)

        on_gpu = _by_sums if keys.shape[1] <= _FEW_KEYS else _by_masked_heads
        mixed = jax.lax.platform_dependent(
            cuda=lambda: on_gpu(projections, queries, keys, values, weigh),
            default=lambda: _by_head(projections, queries, keys, values, weigh),
        )
        return row_by_row(self.output, mixed.reshape(queries.shape))

    def weights(
        self,
        queries: Float[Array, "T Q D"],
        keys: Float[Array, "T S D"],
        visible: Bool[Array, "T #Q S"] | None = None,
        bias: Float[Array, "Q S"] | float = 0.0,
    ) -> Float[Array, "T heads Q S"]:
        """A call mixes the values by these, before dropout."""
        return self._softmax(_products_by_head(self._projections(), queries, keys), visible, bias)

    def _projections(self) -> _Projections:
        return _Projections(
            self.kernel[...].astype(self.dtype).reshape(self.kernel.shape[0], 3, self.heads, -1),
            self.bias[...].astype(self.dtype).reshape(3, self.heads, -1),
        )

    def _softmax(
        self,
        products: Float[Array, "T heads Q S"],
        visible: Bool[Array, "T #Q S"] | None,
        bias: Float[Array, "Q S"] | float,
    ) -> Float[Array, "T heads Q S"]:
        logits = products.astype(jnp.float32) / math.sqrt(self.kernel.shape[0] // self.heads) + bias
        return jax.nn.softmax(logits) if visible is None else masked_softmax(logits, visible[:, None])


def _products_by_head(
    projections: _Projections, queries: Float[Array, "T Q D"], keys: Float[Array, "T S D"]
) -> Float[Array, "T heads Q S"]:
    (to_query, to_key, _), (query_bias, _, _) = projections.kernel.swapaxes(0, 1), projections.bias
    query = jnp.einsum("tqc,chd->tqhd", queries.astype(to_query.dtype), to_query) + query_bias
    # With a few queries and a whole image of keys, einsum projects the queries' side, at under half the cost.
    return jnp.einsum("tqhd,chd,tsc->thqs", query, to_key, keys.astype(to_key.dtype))


def _by_head(
    projections: _Projections,
    queries: Float[Array, "T Q D"],
    keys: Float[Array, "T S D"],
    values: Float[Array, "T S D"],
    weigh: Weigh,
) -> Float[Array, "T Q heads d"]:
    (_, _, to_value), (_, _, value_bias) = projections.kernel.swapaxes(0, 1), projections.bias
    weights, values = weigh(_products_by_head(projections, queries, keys)), values.astype(to_value.dtype)
    return jnp.einsum("thqs,tsc,chd->tqhd", weights, values, to_value) + weights.sum(-1).mT[..., None] * value_bias


def _by_sums(
    projections: _Projections,
    queries: Float[Array, "T Q D"],
    keys: Float[Array, "T S D"],
    values: Float[Array, "T S D"],
    weigh: Weigh,
) -> Float[Array, "T Q heads d"]:
    """One matrix product projects every row. The two small products are sums, which XLA fuses with their neighbours."""
    kernel, (query_bias, _, value_bias) = projections
    inputs = queries, keys, values
    distinct = {id(one): one for one in inputs}  # two of the three are usually one array
    rows = whole_tiles(jnp.concatenate(list(distinct.values()), axis=1).astype(kernel.dtype), 1)
    projected = (rows @ jax.lax.collapse(kernel, 1)).reshape(*rows.shape[:2], *kernel.shape[1:])
    *parts, _ = jnp.split(projected.astype(jnp.float32), np.cumsum([one.shape[1] for one in distinct.values()]), axis=1)
    part_of = dict(zip(distinct, parts, strict=True))
    query, key, value = (part_of[id(one)][:, :, role] for role, one in enumerate(inputs))
    products = ((query + query_bias)[:, :, None] * key[:, None]).sum(-1)
    weights = jnp.moveaxis(weigh(jnp.moveaxis(products, -1, 1)), 1, -1)
    return (weights[..., None] * (value + value_bias)[:, None]).sum(2).astype(kernel.dtype)


def _by_masked_heads(
    projections: _Projections,
    queries: Float[Array, "T Q D"],
    keys: Float[Array, "T S D"],
    values: Float[Array, "T S D"],
    weigh: Weigh,
) -> Float[Array, "T Q heads d"]:
    """Each head gets its own copy of a query, with zeros in the other heads' channels. Heads are then just rows."""
    width, _, heads, _ = projections.kernel.shape
    to_query, to_key, to_value = jnp.unstack(projections.kernel.reshape(width, 3, width), axis=1)
    query_bias, _, value_bias = jnp.unstack(projections.bias.reshape(3, width))
    queries, keys, values = (rows.astype(to_query.dtype) for rows in (queries, keys, values))
    own_channels = jnp.arange(heads)[:, None, None] == jnp.arange(width) // (width // heads)
    query = jnp.where(own_channels, (queries @ to_query + query_bias)[:, None], 0)
    weights = weigh(jnp.einsum("thqc,tsc->thqs", query @ to_key.T, keys))
    mixed = jnp.einsum("thqs,tsc->thqc", weights, values) @ to_value + weights.sum(-1, keepdims=True) * value_bias
    return mixed.sum(1, where=own_channels).reshape(*queries.shape[:2], heads, -1)
