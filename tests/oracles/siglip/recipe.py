"""A tiny SigLIP with seeded weights, saved as `transformers` saves one, and images and texts for it."""

import json
import shutil
import zlib
from pathlib import Path

import numpy as np
from PIL import Image
from safetensors.numpy import save_file

HERE = Path(__file__).parent
SETTINGS = ("config.json", "preprocessor_config.json", "spiece.model")
TEXTS = [
    "a photo of people eating",
    "  Taking a SELFIE, (quickly)!  ",
    "queueing in a café",
    "talking and walking and fighting and standing and sitting and waiting and working and studying",
]


def write_model(folder: Path) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    for name in SETTINGS:
        shutil.copyfile(HERE / name, folder / name)
    shapes = json.loads((HERE / "shapes.json").read_text())
    save_file({key: _weights(key, shape) for key, shape in shapes.items()}, folder / "model.safetensors")
    return folder


def _weights(key: str, shape: list[int]) -> np.ndarray:
    noise = np.random.RandomState(zlib.crc32(key.encode())).standard_normal(shape).astype(np.float32)
    if len(shape) == 1:
        return 0.1 * noise + key.endswith("weight")
    return noise * np.float32(2 / np.sqrt(np.prod(shape[1:])))


def images() -> list[Image.Image]:
    """One has to be enlarged, and one to be reduced."""
    rng = np.random.RandomState(0)
    return [Image.fromarray(rng.randint(0, 256, (*size, 3), np.uint8)) for size in ((19, 11), (50, 70))]
