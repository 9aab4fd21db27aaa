"""3×3 convolutions of stride 1 as Winograd F(4×4, 3×3), with a quarter of the multiplications."""

import functools
import operator
from collections.abc import Sequence

import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Float

from gadjax.ops.convolution.chunks import map_chunks, sum_chunks
from gadjax.ops.convolution.plain import Kernel, Maps

Spectrum = Float[Array, "36 tiles C"]

# Lavin and Gray's Bᵀ, G and Aᵀ: y = Aᵀ[(G w Gᵀ) ⊙ (Bᵀ x B)]A on each 6×6 tile.
_INPUT = np.array(
    [
        [4, 0, -5, 0, 1, 0],
        [0, -4, -4, 1, 1, 0],
        [0, 4, -4, -1, 1, 0],
        [0, -2, -1, 2, 1, 0],
        [0, 2, -1, -2, 1, 0],
        [0, 4, 0, -5, 0, 1],
    ]
)
_FILTER = np.array([[6, 0, 0], [-4, -4, -4], [-4, 4, -4], [1, 2, 4], [1, -2, 4], [0, 0, 24]]) / 24
_OUTPUT = np.array([[1, 1, 1, 1, 1, 0], [0, 1, -1, 2, -2, 0], [0, 1, 1, 4, 4, 0], [0, 1, -1, 8, -8, 1]])

# With fewer channels, Winograd's transforms cost more than its products save.
_WINOGRAD_CHANNELS = 64


def suits_winograd(maps: Maps, kernel: Kernel, stride: int) -> bool:
    # The transforms amplify rounding errors too much for 16-bit floats.
    return stride == 1 and len(kernel) == 3 and maps.shape[-1] >= _WINOGRAD_CHANNELS and maps.dtype.itemsize >= 4


def _mix(matrix: np.ndarray, parts: Sequence[Array], axis: int = 0) -> Array:
    """`matrix @ parts` as sums of slices, which XLA fuses into one pass.

    The barrier stops it from fusing two such passes, which would compute the first one several times over.
    """
    rows = [
        functools.reduce(operator.add, (float(c) * part for c, part in zip(row, parts, strict=True) if c))
        for row in matrix
    ]
    return lax.optimization_barrier(jnp.stack(rows, axis))


def _tiles(maps: Maps, border: int) -> Float[Array, "F rows 4 columns 4 C"]:
    """4×4 blocks of the maps, after `border` zeros at the top and left and enough of them at the other sides."""
    frames, height, width, channels = maps.shape
    padding = [(0, 0), (border, -height % 4 + 3 * border), (border, -width % 4 + 3 * border), (0, 0)]
    padded = jnp.pad(maps, padding)
    return lax.optimization_barrier(padded.reshape(frames, padded.shape[1] // 4, 4, -1, 4, channels))


def _input_spectrum(maps: Maps) -> Spectrum:
    blocks = _tiles(maps, border=1)
    rows, columns = blocks.shape[1] - 1, blocks.shape[3] - 1
    half = _mix(_INPUT, [blocks[:, i // 4 : i // 4 + rows, i % 4] for i in range(6)])
    full = _mix(_INPUT, [half[..., i // 4 : i // 4 + columns, i % 4, :] for i in range(6)])
    return full.reshape(36, -1, maps.shape[-1])


def winograd_convolve(maps: Maps, kernel: Kernel) -> Maps:
    _, height, width, _ = maps.shape
    rows, columns, channels = -(-height // 4), -(-width // 4), kernel.shape[-1]
    filters = _mix(_FILTER, jnp.unstack(_mix(_FILTER, jnp.unstack(kernel)), axis=1)).reshape(36, -1, channels)

    def convolve_chunk(chunk: Maps) -> Maps:
        spectrum = (_input_spectrum(chunk) @ filters).reshape(6, 6, -1, rows, columns, channels)
        blocks = _mix(_OUTPUT, jnp.unstack(_mix(_OUTPUT, jnp.unstack(spectrum), axis=4)), axis=2)
        return blocks.reshape(-1, 4 * rows, 4 * columns, channels)[:, :height, :width]

    # Each chunk reads all the filters, so where those outgrow the cache too, fewer and larger chunks are quicker.
    return map_chunks(convolve_chunk, maps, most=2 * filters.size)


def winograd_kernel_gradient(maps: Maps, cotangent: Maps) -> Kernel:
    channels = maps.shape[-1], cotangent.shape[-1]

    def correlate(chunk: Maps, chunk_cotangent: Maps) -> Float[Array, "36 C_in C_out"]:
        half = _mix(_OUTPUT.T, jnp.unstack(_tiles(chunk_cotangent, border=0), axis=2))
        spectrum = _mix(_OUTPUT.T, jnp.unstack(half, axis=4)).reshape(36, -1, channels[1])
        return jnp.einsum("stc,std->scd", _input_spectrum(chunk), spectrum)

    filters = sum_chunks(correlate, (36, *channels), maps, cotangent).reshape(6, 6, *channels)
    return _mix(_FILTER.T, jnp.unstack(_mix(_FILTER.T, jnp.unstack(filters)), axis=1))
