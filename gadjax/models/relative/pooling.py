"""Attention pools the moments around an instant."""

import functools
from collections.abc import Callable

import jax
import jax.numpy as jnp
from flax import nnx
from jaxtyping import Array, Float

from gadjax.ops.arrays import Tensor

_PREFERENCES_FOR_CLOSE_MOMENTS = (10.0, 3.0)


class Focus(nnx.Module):
    """One head starts out looking at the instant itself, and the other at the seconds around it."""

    def __init__(self, width: int, rngs: nnx.Rngs) -> None:
        heads = len(_PREFERENCES_FOR_CLOSE_MOMENTS)
        self.attention = nnx.Linear(width, heads, use_bias=False, kernel_init=nnx.initializers.zeros, rngs=rngs)

    def __call__(
        self, hidden: Float[Array, "MOMENTS E D"], closeness: Float[Tensor, "E MOMENTS"]
    ) -> Float[Array, "E 2*D"]:
        preference = jnp.array(_PREFERENCES_FOR_CLOSE_MOMENTS)[:, None, None] * jnp.asarray(closeness).T
        weights = jax.nn.softmax(jnp.moveaxis(self.attention(hidden), -1, 0) + preference, axis=1)
        return jnp.concatenate([over_moments(jnp.add, head[..., None] * hidden) for head in weights], axis=1)


def over_moments(combine: Callable[[Array, Array], Array], values: Float[Array, "MOMENTS E D"]) -> Float[Array, "E D"]:
    """Written out, so short a reduction fuses with its neighbours on a CPU."""
    return functools.reduce(combine, jnp.unstack(values))
