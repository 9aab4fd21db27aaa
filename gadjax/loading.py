"""Opening a model."""

from pathlib import Path
from typing import Any

from ml_collections import ConfigDict

from gadjax.config import override
from gadjax.kinds import make_model, make_task
from gadjax.metrics.distance_rule import DistanceModel
from gadjax.stored import ModelFolder, description_in, model_path
from gadjax.training.workdir import Workdir


def load(path: str | Path | None = None, precision: str | None = None) -> Any:
    """A model whose `predict(scene)` gives a `Grouping`. With no path, the bundled crowd model.

    The path is a workdir (its best checkpoint on validation), an exported folder, or a released `.pth` or
    `.safetensors` file. The names `bundled` and `distance` stand for that model and for the distance rule.
    `precision` replaces an activity model's own: `float32`, `bfloat16`, or `auto` for bfloat16 on accelerators.
    """
    if path == "distance":
        return DistanceModel()
    path = model_path(path)
    if path.is_file():
        from gadjax.activity.released import read_released

        return make_model(*read_released(path, precision or "auto"), None)

    stored, workdir = description_in(path), Workdir(path)
    config = ConfigDict(stored["config"]).lock()
    changes = {"model.precision": precision} if precision and "precision" in config.model else {}
    task = make_task(override(config, changes), stored["activities"])
    network = task.outline()
    if not workdir.description.exists():
        from gadjax.exported import fill_network

        fill_network(ModelFolder(path), network)
        return make_model(config, task, network, None)
    from gadjax.training.checkpoints import restore_network

    return make_model(config, task, network, restore_network(workdir, network))
