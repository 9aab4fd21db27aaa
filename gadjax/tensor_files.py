"""Tensors from `.safetensors` and `torch.save` files, without PyTorch and without running code from them."""

import math
import zipfile
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.numpy import load_file

from data_pipelines import pickles
from data_pipelines.errors import InputError

_STORAGE_TYPES = {"Double": "<f8", "Float": "<f4", "Half": "<f2", "Long": "<i8", "Int": "<i4", "Byte": "u1"}


def read_tensors(path: Path) -> dict[str, np.ndarray]:
    """A model's tensors by name. Of a training checkpoint, only the `state_dict` is taken."""
    try:
        saved: Any = _read_torch(path) if zipfile.is_zipfile(path) else load_file(path)
        return {key: value for key, value in saved.get("state_dict", saved).items() if isinstance(value, np.ndarray)}
    except Exception as error:  # a damaged file can raise nearly anything
        raise InputError(
            f"{path} can't be read as safetensors, or as a file of PyTorch 1.6 or later: {error}"
        ) from None


def _read_torch(path: Path) -> Any:
    with zipfile.ZipFile(path) as archive:
        folder = archive.namelist()[0].split("/")[0]

        def storage(key: tuple) -> np.ndarray:
            _, dtype, name, *_ = key
            return np.frombuffer(archive.read(f"{folder}/data/{name}"), dtype if isinstance(dtype, str) else "u1")

        builders: dict[str, Any] = {f"torch.{name}Storage": dtype for name, dtype in _STORAGE_TYPES.items()}
        builders["torch._utils._rebuild_tensor_v2"] = _tensor
        builders["torch._utils._rebuild_parameter"] = lambda tensor, *flags: tensor
        with archive.open(f"{folder}/data.pkl") as file:
            return pickles.load_data(file, builders, storage)


def _tensor(storage: np.ndarray, offset: int, shape: tuple, strides: tuple, *flags: Any) -> np.ndarray:
    if not math.prod(shape):
        return np.zeros(shape, storage.dtype)
    size = storage.itemsize
    # This constructor, unlike as_strided, checks that the view stays inside the storage.
    return np.ndarray(shape, storage.dtype, storage.data, offset * size, [stride * size for stride in strides])
