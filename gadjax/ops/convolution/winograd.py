"""3×3 convolutions of stride 1 as Winograd F(4×4, 3×3), with a quarter of the multiplications.

On each 6×6 tile, y = Aᵀ[(G w Gᵀ) ⊙ (Bᵀ x B)]A. The transforms are float32, and the factors have the kernel's type.
"""

import functools
import operator
from collections.abc import Sequence

import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.typing import DTypeLike
from jaxtyping import Array, Float

from gadjax.ops.convolution.chunks import map_chunks, scan_chunks
from gadjax.ops.convolution.plain import Kernel, Maps
from gadjax.ops.convolution.products import product, transposed

Filters = Float[Array, "36 C_in C_out"]
"""A kernel's transform."""
Spectrum = Float[Array, "36 tiles C"]

# The usual 0, ±1 and ±2 amplify the factors' rounding errors 10.8 times, too much for bfloat16. These do 4.8 times.
_POINTS = np.array([0, 5 / 8, -5 / 8, 3 / 2, -3 / 2])
# With fewer channels, the transforms cost more than the products save.
_FEWEST_CHANNELS = 64


def _evaluation(terms: int) -> Float[np.ndarray, "6 terms"]:
    """It takes a polynomial's coefficients to its values at the points, and at infinity."""
    return np.vstack([np.vander(_POINTS, terms, increasing=True), np.eye(terms)[-1]])


_INPUT, _FILTER, _OUTPUT = np.linalg.inv(_evaluation(6)).T.round(12), _evaluation(3), _evaluation(4).T


def suits_winograd(kernel: Kernel, stride: int) -> bool:
    return stride == 1 and len(kernel) == 3 and kernel.shape[2] >= _FEWEST_CHANNELS


def is_transformed(kernel: Kernel | Filters) -> bool:
    return kernel.ndim == 3


def winograd_filters(kernel: Kernel) -> Filters:
    return _mix_leading_axes(_FILTER, kernel).astype(kernel.dtype).reshape(36, *kernel.shape[2:])


def winograd_convolve(maps: Maps, filters: Filters) -> Maps:
    def convolve_chunk(chunk: Maps) -> Maps:
        return _maps_of(product(_spectrum_of(chunk, filters.dtype), filters), like=chunk)

    # Each chunk reads all the filters, so where those outgrow the cache too, fewer and larger chunks are quicker.
    return map_chunks(convolve_chunk, maps, most=filters.size)


def winograd_gradients(maps: Maps, kernel: Kernel, cotangent: Maps) -> tuple[Maps, Kernel]:
    """The maps' gradient is a convolution of the cotangent, and the kernel's reuses its spectrum."""
    mirrored = winograd_filters(transposed(kernel, (0, 1, 3, 2))[::-1, ::-1])

    def of_chunk(total: Filters, chunk: Maps, chunk_cotangent: Maps) -> tuple[Filters, Maps]:
        spectrum = _spectrum_of(chunk_cotangent, kernel.dtype)
        return total + _correlate(chunk, spectrum), _maps_of(product(spectrum, mirrored), like=chunk)

    zero = jnp.zeros((36, *kernel.shape[2:]))
    of_filters, of_maps = scan_chunks(of_chunk, zero, maps, cotangent, most=2 * zero.size)
    # The rows are reversed, since this is the mirrored kernel's gradient.
    of_kernel = _mix_leading_axes(_FILTER.T[::-1], of_filters.reshape(6, 6, *kernel.shape[2:]))
    return of_maps, of_kernel.astype(kernel.dtype)


def _mix(matrix: np.ndarray, parts: Sequence[Array], axis: int = 0) -> Array:
    """`matrix @ parts` as sums of slices, which XLA fuses into one pass."""
    parts = [part.astype(jnp.float32) for part in parts]
    rows = [
        functools.reduce(operator.add, (float(c) * part for c, part in zip(row, parts, strict=True) if c))
        for row in matrix
    ]
    return jnp.stack(rows, axis)


def _mix_leading_axes(matrix: np.ndarray, array: Array) -> Array:
    # Without a barrier XLA would fuse the two passes, and compute the first one several times over.
    half = lax.optimization_barrier(_mix(matrix, jnp.unstack(array, axis=1)))
    return _mix(matrix, jnp.unstack(half, axis=1))


def _blocks(maps: Maps, border: int) -> Float[Array, "F rows 4 columns 4 C"]:
    """4×4 blocks of the maps, after `border` zeros at the top and left and enough of them at the other sides."""
    frames, height, width, channels = maps.shape
    padding = [(0, 0), (border, -height % 4 + 3 * border), (border, -width % 4 + 3 * border), (0, 0)]
    padded = jnp.pad(maps, padding)
    return padded.reshape(frames, padded.shape[1] // 4, 4, -1, 4, channels)


def _spectrum_of(maps: Maps, dtype: DTypeLike) -> Spectrum:
    blocks = lax.optimization_barrier(_blocks(maps, border=1))
    rows, columns = blocks.shape[1] - 1, blocks.shape[3] - 1
    half = lax.optimization_barrier(_mix(_INPUT, [blocks[:, i // 4 : i // 4 + rows, i % 4] for i in range(6)]))
    full = _mix(_INPUT, [half[..., i // 4 : i // 4 + columns, i % 4, :] for i in range(6)], axis=1)
    return full.astype(dtype).reshape(36, -1, maps.shape[-1])


def _correlate(maps: Maps, spectrum: Spectrum) -> Filters:
    """In the kernel's gradient the maps stand where the output does, so their blocks don't overlap."""
    blocks, channels = _blocks(maps, border=0), maps.shape[-1]
    if spectrum.dtype == jnp.float32:
        half = lax.optimization_barrier(_mix(_OUTPUT.T, jnp.unstack(blocks, axis=2)))
        by_tile = _mix(_OUTPUT.T, jnp.unstack(half, axis=4), axis=1).reshape(36, -1, channels)
        return product(by_tile.mT, spectrum)
    # bfloat16 needs a row-major factor, and the blocks are quicker to transpose than their spectrum.
    tiles_last = transposed(blocks, (2, 4, 5, 0, 1, 3)).reshape(4, 4, channels, -1)
    by_channel = _mix_leading_axes(_OUTPUT.T, tiles_last).astype(spectrum.dtype).reshape(36, channels, -1)
    return product(by_channel, spectrum)


def _maps_of(spectrum: Spectrum, like: Maps) -> Maps:
    frames, height, width, _ = like.shape
    rows, columns = -(-height // 4), -(-width // 4)
    tiles = spectrum.reshape(6, 6, frames, rows, columns, -1)
    half = lax.optimization_barrier(_mix(_OUTPUT, jnp.unstack(tiles, axis=1), axis=4))
    blocks = _mix(_OUTPUT, jnp.unstack(half), axis=2)
    return blocks.reshape(frames, 4 * rows, 4 * columns, -1)[:, :height, :width].astype(like.dtype)
