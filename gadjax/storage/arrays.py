"""Arrays under plain names, so that files don't depend on how Flax and Optax nest their classes."""

from collections.abc import Mapping

import jax
from flax import nnx
from jaxtyping import PyTree

from gadjax.ops.arrays import Tensor


def named_arrays(tree: PyTree[Tensor]) -> dict[str, Tensor]:
    leaves = jax.tree.leaves_with_path(tree)
    return {jax.tree_util.keystr(path, simple=True, separator=".").removesuffix(".value"): x for path, x in leaves}


def with_arrays(tree: PyTree[Tensor], arrays: Mapping[str, Tensor]) -> PyTree[Tensor]:
    """The same tree, with each leaf replaced by the array of its name."""
    return jax.tree.unflatten(jax.tree.structure(tree), [arrays[name] for name in named_arrays(tree)])


def shapes_of(network: nnx.Module) -> dict[str, tuple[int, ...]]:
    return {name: array.shape for name, array in named_arrays(nnx.state(network)).items()}


def has_weights(network: nnx.Module) -> bool:
    """A rule such as Dis.Mat+ has none, and so neither training nor checkpoints."""
    return bool(shapes_of(network))


def fill_by_name(network: nnx.Module, arrays: Mapping[str, Tensor]) -> None:
    nnx.update(network, jax.device_put(with_arrays(nnx.state(network), arrays)))
