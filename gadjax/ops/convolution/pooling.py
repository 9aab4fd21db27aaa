"""Max-pooling. On a GPU as on a CPU, it keeps one byte for its gradient: the place of each window's winner."""

import functools
import itertools
import operator

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Float, Int8

from gadjax.ops.convolution.chunks import map_chunks
from gadjax.ops.convolution.phases import interleave
from gadjax.ops.convolution.plain import Maps
from gadjax.ops.recompute import stored


def max_pool(maps: Maps) -> Maps:
    """The maximum over 3×3 windows, at stride 2 with padding 1."""
    return lax.platform_dependent(maps, tpu=_xla_max_pool, default=_winner_max_pool)


def _xla_max_pool(maps: Maps) -> Maps:
    return lax.reduce_window(maps, -jnp.inf, lax.max, (1, 3, 3, 1), (1, 2, 2, 1), ((0, 0), (1, 1), (1, 1), (0, 0)))


def _pool_windows(maps: Maps) -> list[Maps]:
    """For each place in the window, in row order, the value that every output sees there."""
    padded = jnp.pad(maps, [(0, 0), (1, 1), (1, 1), (0, 0)], constant_values=-np.inf)
    frames, height, width, channels = maps.shape
    return [
        lax.slice(padded, (0, i, j, 0), (frames, i + height, j + width, channels), (1, 2, 2, 1))
        for i, j in itertools.product(range(3), repeat=2)
    ]


@jax.custom_vjp
def _winner_max_pool(maps: Maps) -> Maps:
    return functools.reduce(jnp.maximum, _pool_windows(maps))


def _max_pool_forward(maps: Maps) -> tuple[Maps, tuple[Int8[Array, "F H W C"], Float[Array, "0 H W"]]]:
    pooled = _winner_max_pool(maps)
    winner = jnp.full(pooled.shape, 8, jnp.int8)
    # Backwards, so that the first of equal values wins, as in XLA and PyTorch.
    for place, values in reversed(list(enumerate(_pool_windows(maps)[:8]))):
        winner = jnp.where(values == pooled, jnp.int8(place), winner)
    pooled, winner = stored((pooled, winner))
    return pooled, (winner, jnp.zeros((0, *maps.shape[1:3])))


def _max_pool_backward(saved: tuple[Int8[Array, "F H W C"], Float[Array, "0 H W"]], cotangent: Maps) -> tuple[Maps]:
    winners, shape_of_input = saved
    # An even line is the middle of one window. An odd line ends one window and starts the next: (place, shift).
    sources = [[(1, 0)], [(2, 0), (0, 1)]]

    def route(winner: Int8[Array, "F H W C"], chunk: Maps) -> Maps:
        _, rows, columns, _ = chunk.shape
        winner, chunk = (jnp.pad(array, [(0, 0), (0, 1), (0, 1), (0, 0)]) for array in (winner, chunk))
        phases = [
            functools.reduce(
                operator.add,
                (
                    jnp.where(winner == 3 * i + j, chunk, 0)[:, down : down + rows, right : right + columns]
                    for (i, down), (j, right) in itertools.product(*phase)
                ),
            )
            for phase in itertools.product(sources, repeat=2)
        ]
        return interleave(phases, 2, shape_of_input.shape[1:])

    return (lax.platform_dependent(winners, cotangent, cpu=functools.partial(map_chunks, route), default=route),)


_winner_max_pool.defvjp(_max_pool_forward, _max_pool_backward)
