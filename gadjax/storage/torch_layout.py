"""Filling a Flax module from tensors in PyTorch's names and axis order."""

from collections.abc import Callable, Mapping
from typing import cast

import jax.numpy as jnp
import numpy as np
from flax import nnx

from data_pipelines.errors import InputError

VariablePath = tuple[str | int, ...]
LEAF_NAMES = {"kernel": "weight", "scale": "weight", "bias": "bias", "mean": "running_mean", "var": "running_var"}
# For each rank of kernel, PyTorch's axes in Flax's order.
_KERNEL_AXES = {2: (1, 0), 3: (2, 1, 0), 4: (2, 3, 1, 0)}


def fill_from_torch(
    module: nnx.Module, tensors: Mapping[str, np.ndarray], key_of: Callable[[VariablePath], str], source: object
) -> None:
    """Set every variable. Any key that is missing, left over, of another shape or not numbers is an error."""
    left = {key: tensor for key, tensor in tensors.items() if not key.endswith("num_batches_tracked")}
    faults, values = [], []
    for path, variable in nnx.to_flat_state(nnx.state(module)):
        key, shape, dtype = key_of(cast(VariablePath, path)), variable.get_value().shape, variable.get_value().dtype
        axes = _KERNEL_AXES[len(shape)] if path[-1] == "kernel" else tuple(range(len(shape)))
        expected = tuple(shape[axis] for axis in np.argsort(axes))
        if (tensor := left.pop(key, None)) is None:
            faults.append(f"missing: {key}")
        elif tensor.shape not in (expected, (*expected, 1, 1)):  # a 1×1 convolution is a linear layer
            faults.append(f"wrong shape: {key} is {list(tensor.shape)}, not {list(expected)}")
        elif tensor.dtype.kind in "iub":
            faults.append(f"wrong type: {key} must be float16, float32 or float64")
        else:
            values.append((path, jnp.asarray(tensor.reshape(expected).transpose(axes).astype(dtype))))
    faults += [f"unexpected: {key}" for key in left]
    if faults:
        raise InputError("\n  ".join([f"{source} doesn't fit the model:", *faults]))
    nnx.update(module, nnx.from_flat_state(values))
