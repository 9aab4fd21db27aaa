"""Checkpoints in the keys of the authors' programs: the Café paper's, and ProGraD's."""

from pathlib import Path

from gadjax.models.activity.released.cafe import CafeCheckpoint
from gadjax.models.activity.released.checkpoint import ReleasedCheckpoint
from gadjax.models.activity.released.prograd import ProGraDCheckpoint, is_prograd
from gadjax.storage.tensor_files import read_tensors


def read_released(path: Path) -> ReleasedCheckpoint:
    """It is a `.pth`, or a `.safetensors` with the same keys. They show which model it holds."""
    tensors = {f"module.{key.removeprefix('module.')}": tensor for key, tensor in read_tensors(path).items()}
    return ProGraDCheckpoint(path, tensors) if is_prograd(tensors) else CafeCheckpoint(path, tensors)
