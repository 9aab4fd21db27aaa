"""Convolution and max-pooling with PyTorch's symmetric padding, and a tuned path for CPUs."""

from gadjax.ops.convolution.chunks import map_frames
from gadjax.ops.convolution.dispatch import convolve, prepared_for_cpu
from gadjax.ops.convolution.plain import Kernel, Maps
from gadjax.ops.convolution.pooling import max_pool

__all__ = ["Kernel", "Maps", "convolve", "map_frames", "max_pool", "prepared_for_cpu"]
