"""A says how near two people are in a frame. No array holds it for all the pairs of a large crowd."""

import math
from collections.abc import Callable

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int

from gadjax.models.s3r2.windows import Window

CUTOFF = 0.02
_DISTANCE_SCALE = 100
_PAIRS_AT_ONCE = 1 << 16
_FEWEST_NEAR_FRAMES = 2


def adjacency_of(window: Window, person: Int[Array, ""], cutoff: float = CUTOFF) -> Float[Array, "T N"]:
    """This is one person's row of A in each frame. Absent people stand at (0, 0), and padding is near nobody."""
    across, down = jnp.transpose(window.feet - window.feet[person])
    period = window.period[person]
    across -= period * jnp.round(across / jnp.where(period > 0, period, 1))
    distance = jnp.sqrt(jnp.square(across) + jnp.square(down))
    nearness = jnp.where(distance > 0, 1 / (_DISTANCE_SCALE * distance), 1)
    return jnp.where((nearness >= cutoff) & window.real & window.real[person], nearness, 0)


def shared_frames(window: Window, person: Int[Array, ""]) -> Bool[Array, "T N"]:
    return jnp.transpose(window.present & window.present[person])


def scored_pairs(window: Window) -> Bool[Array, "N N"]:
    """Both people are present and near in two frames, or in the one frame that has anyone."""
    fewest = jnp.clip(jnp.any(window.present, 0).sum(), 1, _FEWEST_NEAR_FRAMES)

    def row(person: Int[Array, ""]) -> Bool[Array, " N"]:
        return (shared_frames(window, person) & (adjacency_of(window, person) > CUTOFF)).sum(0) >= fewest

    return for_each_person(row, len(window.real))


def for_each_person(row: Callable[[Int[Array, ""]], Array], people: int) -> Array:
    return in_blocks(jax.vmap(row), people)


def in_blocks(rows: Callable[[Int[Array, " P"]], Array], people: int) -> Array:
    """A crowd's rows are made for a few consecutive people at a time, and again for the gradient, to save memory."""
    if people**2 <= _PAIRS_AT_ONCE:
        return rows(jnp.arange(people))
    # A large power of two divides a padded crowd.
    at_once = math.gcd(people, 1 << (max(_PAIRS_AT_ONCE // people, 1).bit_length() - 1))
    return jax.lax.collapse(jax.lax.map(jax.checkpoint(rows), jnp.arange(people).reshape(-1, at_once)), 0, 2)
