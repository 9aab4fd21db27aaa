"""Convolution on a CPU, where XLA's own gradients are several times slower than a matrix product allows.

What doesn't suit Winograd has its gradients as matrix products and forward convolutions.
"""

import functools
import itertools

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from gadjax.ops.convolution.chunks import map_chunks, sum_chunks
from gadjax.ops.convolution.phases import interleave
from gadjax.ops.convolution.plain import Kernel, Maps, xla_convolve
from gadjax.ops.convolution.winograd import suits_winograd, winograd_convolve, winograd_kernel_gradient
from gadjax.ops.precision import true_float32


@functools.partial(jax.custom_vjp, nondiff_argnums=(2,))
def cpu_convolve(maps: Maps, kernel: Kernel, stride: int) -> Maps:
    if suits_winograd(maps, kernel, stride):
        return winograd_convolve(maps, kernel)
    return map_chunks(lambda chunk: xla_convolve(chunk, kernel, stride), maps)


@true_float32
def _cpu_convolve_backward(stride: int, inputs: tuple[Maps, Kernel], cotangent: Maps) -> tuple[Maps, Kernel]:
    maps, kernel = inputs
    mirrored = kernel[::-1, ::-1].swapaxes(2, 3)
    if suits_winograd(maps, kernel, stride):
        return winograd_convolve(cotangent, mirrored), winograd_kernel_gradient(maps, cotangent)
    return (
        map_chunks(lambda chunk: _transposed_convolve(chunk, mirrored, stride, maps.shape[1:3]), cotangent),
        sum_chunks(functools.partial(_patch_kernel_gradient, len(kernel), stride), kernel.shape, maps, cotangent),
    )


cpu_convolve.defvjp(
    lambda maps, kernel, stride: (cpu_convolve(maps, kernel, stride), (maps, kernel)), _cpu_convolve_backward
)


def _patch_kernel_gradient(size: int, stride: int, maps: Maps, cotangent: Maps) -> Kernel:
    """Patches times the cotangent. They are cut along rows first, where each piece is one run of memory."""
    frames, height, width, channels = maps.shape
    padded = jnp.pad(maps, [(0, 0), (size // 2,) * 2, (size // 2,) * 2, (0, 0)])
    lines = lax.optimization_barrier(padded.reshape(frames, height + size - 1, -1))
    starts = np.arange(0, width, stride, dtype=np.uint32) * channels
    runs = jax.vmap(lambda start: lax.dynamic_slice_in_dim(lines, start, size * channels, 2), out_axes=2)(starts)
    runs = lax.optimization_barrier(runs)
    patches = jnp.stack([lax.slice_in_dim(runs, i, i + height, stride, 1) for i in range(size)], axis=3)
    product = patches.reshape(-1, size * size * channels).T @ lax.collapse(cotangent, 0, 3)
    return product.reshape(size, size, channels, -1)


def _transposed_convolve(cotangent: Maps, mirrored: Kernel, stride: int, size: tuple[int, ...]) -> Maps:
    """The input's gradient. Each phase of it is a dense convolution with some of the taps, so no zero is multiplied."""
    half, phases = len(mirrored) // 2, []
    for phase in itertools.product(range(stride), repeat=2):
        first = [(half - offset) % stride for offset in phase]
        taps = mirrored[first[0] :: stride, first[1] :: stride]
        if taps.size:
            before = [(half - offset) // stride for offset in phase]
            padding = [(before[axis], taps.shape[axis] - 1 - before[axis]) for axis in range(2)]
            phases.append(xla_convolve(cotangent, taps, 1, padding))
        else:
            phases.append(jnp.zeros((*cotangent.shape[:3], mirrored.shape[-1]), cotangent.dtype))
    return interleave(phases, stride, size)
