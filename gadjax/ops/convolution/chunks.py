"""On a CPU, frames pass a few at a time, which keeps the temporaries in the cache.

`PerFrame` is an array, or a tree of them, whose first axis is the frames.
"""

from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, UInt32

_CHUNK_VALUES = 1 << 20


def map_frames[PerFrame](function: Callable[[Array], PerFrame], frames: Array) -> PerFrame:
    """Apply a function that treats each frame alone. A CPU stores nothing from inside it, and recomputes instead."""
    return lax.platform_dependent(frames, cpu=lambda x: map_chunks(jax.checkpoint(function), x), default=function)


def _chunk_size(*arrays: Array, most: int) -> int:
    """The most frames that suit the cache and divide the batch evenly."""
    frames, values = len(arrays[0]), max(array[0].size for array in arrays)
    return max(n for n in range(1, frames + 1) if frames % n == 0 and (n == 1 or n * values <= most))


def scan_chunks[Carry, PerFrame](
    function: Callable[..., tuple[Carry, PerFrame]], carry: Carry, *arrays: Array, most: int
) -> tuple[Carry, PerFrame]:
    # Slicing, where scan would have the arrays reshaped, keeps XLA from storing each activation in both shapes.
    size = _chunk_size(*arrays, most=max(most, _CHUNK_VALUES))
    if size == len(arrays[0]):
        return function(carry, *arrays)
    carry, results = lax.scan(
        lambda carry, start: function(carry, *(lax.dynamic_slice_in_dim(array, start, size) for array in arrays)),
        carry,
        np.arange(0, len(arrays[0]), size, dtype=np.uint32),
    )
    return carry, jax.tree.map(lambda result: lax.collapse(result, 0, 2), results)


def map_chunks[PerFrame](function: Callable[..., PerFrame], *arrays: Array, most: int = 0) -> PerFrame:
    return scan_chunks(lambda _, *chunks: (None, function(*chunks)), None, *arrays, most=most)[1]


def sum_chunks(function: Callable[..., Array], shape: tuple[int, ...], *arrays: Array) -> Array:
    zero = jnp.zeros(shape, jnp.float32)
    return scan_chunks(lambda total, *chunks: (total + function(*chunks), None), zero, *arrays, most=2 * zero.size)[0]


def scan_strips[Carry](
    function: Callable[..., tuple[Carry, Array]], carry: Carry, *arrays: Array, strips: int, rows: int, most: int
) -> tuple[Carry, Array]:
    """Frames that are too large for the cache pass in strips of `rows` rows.

    Where an array has more rows than the strips cover, each of its strips reaches that much into the next.
    """
    if strips == 1:
        return scan_chunks(function, carry, *arrays, most=most)

    def strip_of(array: Array, start: UInt32[Array, " 2"]) -> Array:
        starts = [start[0], start[1], *[jnp.uint32(0)] * (array.ndim - 2)]
        return lax.dynamic_slice(array, starts, (1, array.shape[1] - (strips - 1) * rows, *array.shape[2:]))

    frames_and_rows = [(frame, strip * rows) for frame in range(len(arrays[0])) for strip in range(strips)]
    carry, results = lax.scan(
        lambda carry, start: function(carry, *(strip_of(array, start) for array in arrays)),
        carry,
        jnp.array(frames_and_rows, jnp.uint32),
    )
    return carry, results.reshape(len(arrays[0]), strips * rows, *results.shape[3:])
