"""A model as one small folder: `model.safetensors` and `model.json`."""

from collections.abc import Sequence
from typing import Any

import jax
import numpy as np
from flax import nnx
from ml_collections import ConfigDict
from safetensors.numpy import save

from data_pipelines.errors import InputError
from gadjax.stored import ModelFolder, replace_file, write_description
from gadjax.tensor_files import read_tensors


def named_arrays(tree: Any) -> dict[str, Any]:
    """Arrays under plain names, so that files don't depend on how Flax and Optax nest their classes."""
    leaves = jax.tree.leaves_with_path(tree)
    return {jax.tree_util.keystr(path, simple=True, separator=".").removesuffix(".value"): x for path, x in leaves}


def export(folder: ModelFolder, config: ConfigDict, activities: Sequence[str], network: nnx.Module) -> None:
    """Where the data lay is left out, since the folder is for sharing."""
    settings = config.to_dict()
    settings["data"] |= {"root": "data", "records": "data/records", "truth_file": ""}
    arrays = {name: np.ascontiguousarray(array) for name, array in named_arrays(nnx.state(network)).items()}
    folder.path.mkdir(parents=True, exist_ok=True)
    write_description(folder.description, {"activities": activities, "config": settings})
    replace_file(folder.weights, save(arrays))


def fill_network(folder: ModelFolder, outline: nnx.Module) -> None:
    state, tensors = nnx.state(outline), read_tensors(folder.weights)
    wanted = named_arrays(state)
    if {name: x.shape for name, x in tensors.items()} != {name: x.shape for name, x in wanted.items()}:
        raise InputError(f"{folder.weights} doesn't fit the model that {folder.description.name} describes.")
    nnx.update(
        outline, jax.device_put(jax.tree.unflatten(jax.tree.structure(state), [tensors[name] for name in wanted]))
    )
