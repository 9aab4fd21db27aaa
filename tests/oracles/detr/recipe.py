"""A tiny DETR with seeded weights, saved as `transformers` saves one, and images for it."""

import json
import shutil
import zlib
from pathlib import Path

import numpy as np
from safetensors.numpy import save_file

HERE = Path(__file__).parent


def write_model(folder: Path, seed: int = 3) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    for name in ("config.json", "preprocessor_config.json"):
        shutil.copyfile(HERE / name, folder / name)
    shapes = json.loads((HERE / "shapes.json").read_text())
    tensors = {key: _tensor(key, shape, seed) for key, shape in shapes.items()}
    save_file(tensors, folder / "model.safetensors", {"format": "pt"})
    return folder


def _tensor(key: str, shape: list[int], seed: int) -> np.ndarray:
    rng = np.random.RandomState(zlib.crc32(f"{seed}/{key}".encode()))
    if key.endswith("running_var") or (len(shape) == 1 and key.endswith("weight")):
        values = rng.uniform(0.8, 1.2, shape)
    elif len(shape) == 1:
        values = rng.normal(0, 0.05, shape)
    elif "query_position" in key:
        values = rng.normal(0, 3.0, shape)
    else:
        # Sharp attention and classes make the queries differ from each other.
        gain = 3.0 if "q_proj" in key or "classifier" in key else 1.0
        values = rng.uniform(-1, 1, shape) * gain * np.sqrt(3 / np.prod(shape[1:]))
    return values.astype(np.float32)


def images() -> np.ndarray:
    """Neither side is a multiple of the backbone's stride."""
    rng = np.random.RandomState(0)
    blocks = rng.randint(0, 216, (2, 5, 7, 3)).repeat(15, 1).repeat(22, 2)
    return (blocks + rng.randint(0, 40, blocks.shape)).astype(np.uint8)
