"""Small pieces that the methods are built from."""

import jax
import jax.numpy as jnp
from flax import nnx
from jax.typing import DTypeLike
from jaxtyping import Array, Bool, Float

from gadjax.ops.arrays import Tensor


def mean_over_frames(values: Float[Array, "T N D"], counted: Bool[Tensor, "T #N"]) -> Float[Array, "N D"]:
    return values.sum(0, where=counted[..., None]) / jnp.maximum(counted.sum(0), 1)[..., None]


def unit(vectors: Float[Array, "... D"]) -> Float[Array, "... D"]:
    return vectors * jax.lax.rsqrt(jnp.maximum(jnp.square(vectors).sum(-1, keepdims=True), 1e-12))


def linear(inputs: int, outputs: int, rngs: nnx.Rngs, dtype: str = "float32") -> nnx.Linear:
    kaiming = nnx.initializers.variance_scaling(2, "fan_in", "normal")
    return nnx.Linear(inputs, outputs, kernel_init=kaiming, dtype=dtype, rngs=rngs)


def xavier_linear(inputs: int, outputs: int, dtype: DTypeLike, rngs: nnx.Rngs) -> nnx.Linear:
    return nnx.Linear(inputs, outputs, kernel_init=nnx.initializers.xavier_uniform(), dtype=dtype, rngs=rngs)


def layer_norm(width: int, rngs: nnx.Rngs) -> nnx.LayerNorm:
    """It has PyTorch's epsilon."""
    return nnx.LayerNorm(width, epsilon=1e-5, rngs=rngs)


def centres_of(boxes: Float[Tensor, "... 4"]) -> Float[Array, "... 2"]:
    return jnp.add(boxes[..., :2], boxes[..., 2:]) / 2


def offsets(points: Float[Array, "*S N 2"], wraps: Bool[Tensor, ""] | None) -> Float[Array, "*S N N 2"]:
    """In a panorama, the short way round."""
    x, y = jnp.unstack(points[..., :, None, :] - points[..., None, :, :], axis=-1)
    return jnp.stack([x if wraps is None else x - wraps * jnp.rint(x), y], axis=-1)
