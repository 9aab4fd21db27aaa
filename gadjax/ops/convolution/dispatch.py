"""The convolution that suits the device."""

import functools

from jax import lax

from gadjax.ops.convolution.accelerated import accelerated_convolve
from gadjax.ops.convolution.cpu import cpu_convolve
from gadjax.ops.convolution.plain import Kernel, Maps


def convolve(maps: Maps, kernel: Kernel, stride: int = 1) -> Maps:
    """Cross-correlation with a square kernel of odd size, zero-padded by half of it on every side."""
    on_cpu, elsewhere = (functools.partial(path, stride=stride) for path in (cpu_convolve, accelerated_convolve))
    return lax.platform_dependent(maps, kernel, cpu=on_cpu, default=elsewhere)
