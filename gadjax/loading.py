"""Opening a trained model."""

from pathlib import Path

from data_pipelines.errors import InputError
from gadjax.activity.model import ActivityModel
from gadjax.activity.released import read_released
from gadjax.activity.task import ActivityTask
from gadjax.config import override
from gadjax.training.workdir import Workdir


def load(path: str | Path, precision: str = "auto") -> ActivityModel:
    """The model of a workdir (its best checkpoint on validation), or of a released `.pth` or `.safetensors` file.

    `precision` is `float32`, `bfloat16`, or `auto` for bfloat16 on accelerators.
    """
    path = Path(path).expanduser()
    if path.is_file():
        return ActivityModel(*read_released(path, precision))
    if not path.is_dir():
        raise InputError(f"There is no workdir or checkpoint at {path}.")
    from gadjax.training.checkpoints import restore_network

    config, activities = Workdir(path).read()
    task = ActivityTask(override(config, {"model.precision": precision}), activities)
    network = task.outline()
    return ActivityModel(config, task, network, restore_network(Workdir(path), network))
