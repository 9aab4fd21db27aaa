"""Convolution on a GPU or a TPU."""

from gadjax.ops.convolution.plain import Kernel, Maps, xla_convolve


def accelerated_convolve(maps: Maps, kernel: Kernel, stride: int) -> Maps:
    if len(kernel) == 1:
        # With the stride outside the convolution, the zeros in the input's gradient are never written.
        return xla_convolve(maps[:, ::stride, ::stride], kernel, 1)
    return xla_convolve(maps, kernel, stride)
