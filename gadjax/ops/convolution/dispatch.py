"""The convolution that suits the device."""

import functools

import jax
from jax import lax
from jax.typing import DTypeLike

from gadjax.ops.convolution.accelerated import accelerated_convolve
from gadjax.ops.convolution.cpu import cpu_convolve
from gadjax.ops.convolution.plain import Kernel, Maps
from gadjax.ops.convolution.winograd import Filters, is_transformed, suits_winograd, winograd_convolve, winograd_filters


def convolve(maps: Maps, kernel: Kernel | Filters, stride: int = 1) -> Maps:
    """Cross-correlation with a square kernel of odd size, zero-padded by half of it on every side.

    The result has the maps' type. A CPU multiplies in the kernel's type, where that is quicker.
    """
    if is_transformed(kernel):
        return winograd_convolve(maps, kernel)
    return lax.platform_dependent(
        maps,
        kernel,
        cpu=lambda maps, kernel: cpu_convolve(maps, kernel, stride),
        default=lambda maps, kernel: accelerated_convolve(maps, kernel.astype(maps.dtype), stride),
    )


@functools.partial(jax.jit, static_argnums=(1, 2))
def prepared_for_cpu(kernel: Kernel, stride: int, dtype: DTypeLike) -> Kernel | Filters:
    """This is the work on the kernel alone, which `convolve` then skips."""
    rounded = kernel.astype(dtype)
    return winograd_filters(rounded) if suits_winograd(kernel, stride) else rounded
