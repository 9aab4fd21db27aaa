"""Trees with shapes in place of arrays, to compile with."""

import math

import jax
from jax.typing import DTypeLike


def outline_on[Tree](device: jax.Device, tree: Tree) -> Tree:
    """A jitted function that is lowered with these arguments is compiled for that device."""
    sharding = jax.sharding.make_single_device_sharding(device)
    return jax.tree.map(lambda array: _outline(array.shape, array.dtype, sharding), tree)


def dealt_outline[Tree](batch: Tree, devices: int, room: int) -> Tree:
    """The batch as pmap takes it, with room for so many examples on each device."""
    return jax.tree.map(lambda array: _outline((devices, room, *array.shape[1:]), array.dtype), batch)


def _outline(
    shape: tuple[int, ...], dtype: DTypeLike, sharding: jax.sharding.Sharding | None = None
) -> jax.ShapeDtypeStruct:
    """NumPy's 64-bit types are narrowed, as real arrays are on their way to a device."""
    return jax.ShapeDtypeStruct(shape, jax.dtypes.canonicalize_dtype(dtype), sharding=sharding)


def bytes_of(tree: object) -> int:
    return sum(math.prod(array.shape) * array.dtype.itemsize for array in jax.tree.leaves(tree))
