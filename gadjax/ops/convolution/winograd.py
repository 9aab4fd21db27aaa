"""3×3 convolutions of stride 1 as Winograd F(4×4, 3×3), with a quarter of the multiplications.

On each 6×6 tile, y = Aᵀ[(G w Gᵀ) ⊙ (Bᵀ x B)]A. The transforms are float32, and the factors have the kernel's type.
"""

import functools
import math
import operator
import os
from collections.abc import Sequence

import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.typing import DTypeLike
from jaxtyping import Array, Float

from gadjax.ops.convolution.chunks import scan_strips
from gadjax.ops.convolution.plain import Kernel, Maps
from gadjax.ops.convolution.products import product, transposed

Filters = Float[Array, "36 C_in C_out"]
"""A kernel's transform."""
Blocks = Float[Array, "F rows 4 columns 4 C"]
Spectrum = Float[Array, "36 tiles C"]

# The usual 0, ±1 and ±2 amplify the factors' rounding errors 10.8 times, too much for bfloat16. These do 4.8 times.
_POINTS = np.array([0, 5 / 8, -5 / 8, 3 / 2, -3 / 2])
# With fewer channels, the transforms cost more than the products save.
_FEWEST_CHANNELS = 64
# A strip's temporaries should fit the cache, and its products should keep every core busy.
_STRIP_VALUES = (os.cpu_count() or 1) << 18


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
    strips, rows = _strips(maps)

    def of_strip(_: None, blocks: Blocks) -> tuple[None, Blocks]:
        return None, _output_of(product(_spectrum_of(blocks, filters.dtype), filters), blocks)

    # Each chunk reads all the filters, so where those outgrow the cache too, fewer and larger chunks are quicker.
    bordered = _blocks(maps, strips * rows, border=1)
    _, output = scan_strips(of_strip, None, bordered, strips=strips, rows=rows, most=2 * filters.size)
    return _as_maps(output, like=maps)


def winograd_gradients(maps: Maps, kernel: Kernel, cotangent: Maps) -> tuple[Maps, Kernel]:
    """The maps' gradient is a convolution of the cotangent, and the kernel's reuses its spectrum."""
    mirrored, (strips, rows) = winograd_filters(transposed(kernel, (0, 1, 3, 2))[::-1, ::-1]), _strips(maps)

    def of_strip(total: Filters, blocks: Blocks, cotangent_blocks: Blocks) -> tuple[Filters, Blocks]:
        spectrum = _spectrum_of(cotangent_blocks, kernel.dtype)
        return total + _correlate(blocks, spectrum), _output_of(product(spectrum, mirrored), cotangent_blocks)

    zero = jnp.zeros((36, *kernel.shape[2:]))
    both = _blocks(maps, strips * rows, border=0), _blocks(cotangent, strips * rows, border=1)
    of_filters, of_blocks = scan_strips(of_strip, zero, *both, strips=strips, rows=rows, most=2 * zero.size)
    # The rows are reversed, since this is the mirrored kernel's gradient.
    of_kernel = _mix_leading_axes(_FILTER.T[::-1], of_filters.reshape(6, 6, *kernel.shape[2:]))
    return _as_maps(of_blocks, like=maps), of_kernel.astype(kernel.dtype)


def _strips(maps: Maps) -> tuple[int, int]:
    """How many strips a frame passes in, and the rows of blocks in each. They waste as few rows as they can."""
    _, height, width, channels = maps.shape
    rows, columns = math.ceil(height / 4), math.ceil(width / 4)
    fewest = math.ceil(max(_STRIP_VALUES // (16 * channels), channels) / columns)
    if rows < 2 * fewest:
        return 1, rows
    each = min(range(fewest, fewest + fewest // 2 + 1), key=lambda each: -rows % each)
    return math.ceil(rows / each), each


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


def _blocks(maps: Maps, rows: int, border: int) -> Blocks:
    """With a border of zeros at the top and left, there is one more row of blocks, and one more column."""
    frames, height, width, channels = maps.shape
    padding = [(0, 0), (border, 4 * rows - height + 3 * border), (border, -width % 4 + 3 * border), (0, 0)]
    return lax.optimization_barrier(jnp.pad(maps, padding).reshape(frames, rows + border, 4, -1, 4, channels))


def _as_maps(blocks: Blocks, like: Maps) -> Maps:
    frames, rows, _, columns, _, channels = blocks.shape
    _, height, width, _ = like.shape
    return blocks.reshape(frames, 4 * rows, 4 * columns, channels)[:, :height, :width].astype(like.dtype)


def _spectrum_of(blocks: Blocks, dtype: DTypeLike) -> Spectrum:
    rows, columns = blocks.shape[1] - 1, blocks.shape[3] - 1
    half = lax.optimization_barrier(_mix(_INPUT, [blocks[:, i // 4 : i // 4 + rows, i % 4] for i in range(6)]))
    full = _mix(_INPUT, [half[..., i // 4 : i // 4 + columns, i % 4, :] for i in range(6)], axis=1)
    return full.astype(dtype).reshape(36, -1, blocks.shape[-1])


def _correlate(blocks: Blocks, spectrum: Spectrum) -> Filters:
    """In the kernel's gradient the maps stand where the output does, so their blocks don't overlap."""
    channels = blocks.shape[-1]
    if spectrum.dtype == jnp.float32:
        half = lax.optimization_barrier(_mix(_OUTPUT.T, jnp.unstack(blocks, axis=2)))
        by_tile = _mix(_OUTPUT.T, jnp.unstack(half, axis=4), axis=1).reshape(36, -1, channels)
        return product(by_tile.mT, spectrum)
    # bfloat16 needs a row-major factor, and the blocks are quicker to transpose than their spectrum.
    tiles_last = transposed(blocks, (2, 4, 5, 0, 1, 3)).reshape(4, 4, channels, -1)
    by_channel = _mix_leading_axes(_OUTPUT.T, tiles_last).astype(spectrum.dtype).reshape(36, channels, -1)
    return product(by_channel, spectrum)


def _output_of(spectrum: Spectrum, bordered_input: Blocks) -> Blocks:
    frames, rows, _, columns, _, _ = bordered_input.shape
    tiles = spectrum.reshape(6, 6, frames, rows - 1, columns - 1, -1)
    half = lax.optimization_barrier(_mix(_OUTPUT, jnp.unstack(tiles, axis=1), axis=4))
    return _mix(_OUTPUT, jnp.unstack(half), axis=2)
