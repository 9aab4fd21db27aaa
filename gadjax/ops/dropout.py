"""Dropout from an explicit key, so that it can depend on an example's place in the batch."""

import jax
from jaxtyping import Array, Float, Key


def dropout(values: Float[Array, "*S"], rate: float, key: Key[Array, ""] | None) -> Float[Array, "*S"]:
    """With no key, nothing is dropped."""
    if key is None or not rate:
        return values
    return values * jax.random.bernoulli(key, 1 - rate, values.shape) / (1 - rate)
