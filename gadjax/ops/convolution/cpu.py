"""Convolution on a CPU, as matrix products wherever those are quicker than XLA's own convolution and its gradients."""

import functools
import itertools
from collections.abc import Sequence

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Float

from gadjax.ops.convolution.chunks import map_chunks, sum_chunks
from gadjax.ops.convolution.phases import interleave
from gadjax.ops.convolution.plain import Kernel, Maps, xla_convolve
from gadjax.ops.convolution.products import product, transposed
from gadjax.ops.convolution.winograd import suits_winograd, winograd_convolve, winograd_filters, winograd_gradients
from gadjax.ops.precision import true_float32

Padding = Sequence[tuple[int, int]]
# With fewer channels, cutting out the patches costs more than the quicker product saves.
_FEWEST_CHANNELS = 64


@functools.partial(jax.custom_vjp, nondiff_argnums=(2,))
def cpu_convolve(maps: Maps, kernel: Kernel, stride: int) -> Maps:
    if suits_winograd(kernel, stride):
        return winograd_convolve(maps, winograd_filters(kernel))
    directly = functools.partial(_directly, kernel=kernel, stride=stride, padding=_half_padding(kernel))
    # A 1×1 convolution has no temporaries to keep in the cache.
    return directly(maps) if len(kernel) == 1 else map_chunks(directly, maps)


@true_float32
def _cpu_convolve_backward(stride: int, inputs: tuple[Maps, Kernel], cotangent: Maps) -> tuple[Maps, Kernel]:
    maps, kernel = inputs
    if suits_winograd(kernel, stride):
        return winograd_gradients(maps, kernel, cotangent)
    mirrored = transposed(kernel, (0, 1, 3, 2))[::-1, ::-1]
    of_maps = map_chunks(lambda chunk: _transposed_convolve(chunk, mirrored, stride, maps.shape[1:3]), cotangent)
    of_kernel = sum_chunks(functools.partial(_kernel_gradient, kernel, stride), kernel.shape, maps, cotangent)
    return of_maps, of_kernel.astype(kernel.dtype)


cpu_convolve.defvjp(
    lambda maps, kernel, stride: (cpu_convolve(maps, kernel, stride), (maps, kernel)), _cpu_convolve_backward
)


def _half_padding(kernel: Kernel) -> Padding:
    return [(len(kernel) // 2,) * 2] * 2


def _is_narrow(kernel: Kernel) -> bool:
    return kernel.shape[2] < _FEWEST_CHANNELS


def _directly(maps: Maps, kernel: Kernel, stride: int, padding: Padding) -> Maps:
    if kernel.shape[:2] != (1, 1) and _is_narrow(kernel):
        return xla_convolve(maps, kernel.astype(maps.dtype), stride, padding)
    patches = _patches(maps, kernel, stride, padding)
    result = product(lax.collapse(patches, 0, 3), lax.collapse(kernel, 0, 3))
    return result.reshape(*patches.shape[:3], -1).astype(maps.dtype)


def _patches(maps: Maps, kernel: Kernel, stride: int, padding: Padding) -> Float[Array, "F H W taps*C"]:
    """What the kernel sees at each output. They are cut along rows first, where each piece is one run of memory."""
    tall, wide, channels, _ = kernel.shape
    if (tall, wide) == (1, 1):
        return maps[:, ::stride, ::stride].astype(kernel.dtype)
    padded = jnp.pad(maps, [(0, 0), *padding, (0, 0)])
    frames, height, width, _ = padded.shape
    lines = lax.optimization_barrier(padded.reshape(frames, height, -1))
    starts = np.arange(0, width - wide + 1, stride, dtype=np.uint32) * channels
    runs = jax.vmap(lambda start: lax.dynamic_slice_in_dim(lines, start, wide * channels, 2), out_axes=2)(starts)
    runs = lax.optimization_barrier(runs)
    patches = jnp.stack([lax.slice_in_dim(runs, i, i + height - tall + 1, stride, 1) for i in range(tall)], axis=3)
    return lax.collapse(patches.astype(kernel.dtype), 3)


def _kernel_gradient(kernel: Kernel, stride: int, maps: Maps, cotangent: Maps) -> Kernel:
    if _is_narrow(kernel):
        kernel = kernel.astype(maps.dtype)
    patches = lax.collapse(_patches(maps, kernel, stride, _half_padding(kernel)), 0, 3)
    by_pixel = lax.collapse(cotangent, 0, 3).astype(kernel.dtype)
    if kernel.dtype == jnp.float32:
        return product(patches.T, by_pixel).reshape(kernel.shape)
    # bfloat16 needs row-major factors, and the cotangent is the smaller one to transpose.
    return transposed(product(transposed(by_pixel), patches)).reshape(kernel.shape)


def _transposed_convolve(cotangent: Maps, mirrored: Kernel, stride: int, size: tuple[int, ...]) -> Maps:
    """The input's gradient. Each phase of it is a dense convolution with some of the taps, so no zero is multiplied."""
    half, phases = len(mirrored) // 2, []
    for phase in itertools.product(range(stride), repeat=2):
        first = [(half - offset) % stride for offset in phase]
        taps = mirrored[first[0] :: stride, first[1] :: stride]
        if taps.size:
            before = [(half - offset) // stride for offset in phase]
            padding = [(before[axis], taps.shape[axis] - 1 - before[axis]) for axis in range(2)]
            phases.append(_directly(cotangent, taps, 1, padding))
        else:
            phases.append(jnp.zeros((*cotangent.shape[:3], mirrored.shape[-1]), cotangent.dtype))
    return interleave(phases, stride, size)
