"""The pixels of a map that lie a stride apart form one of its phases."""

from collections.abc import Sequence

import jax.numpy as jnp

from gadjax.ops.convolution.plain import Maps


def interleave(phases: Sequence[Maps], stride: int, size: tuple[int, ...]) -> Maps:
    """Maps of `size` whose pixel (y, x) comes from phase (y % stride, x % stride)."""
    frames, rows, columns, channels = phases[0].shape
    lines = [jnp.stack(phases[i : i + stride], axis=3) for i in range(0, stride**2, stride)]
    return jnp.stack(lines, axis=2).reshape(frames, rows * stride, columns * stride, channels)[:, : size[0], : size[1]]
