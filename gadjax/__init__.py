"""gadjax finds who is together in a video, and what each group is doing."""

from typing import TYPE_CHECKING

from data_pipelines.errors import InputError
from data_pipelines.grouping import Group, Grouping
from gadjax.api import evaluate_model, load, load_config, save_model, train_and_evaluate, watch

if TYPE_CHECKING:
    from data_pipelines.scene import Scene
    from gadjax.detection.choice import FlaxFirstDetector as Detector
    from gadjax.detection.choice import read_scene
    from gadjax.models.base import Model
    from gadjax.predicting.rendering import render_prediction
    from gadjax.report.prediction import save_prediction
    from gadjax.results.data_frames import episode_table, people_table
    from gadjax.results.groups_json import load_prediction

__all__ = [
    "Detector",
    "Group",
    "Grouping",
    "InputError",
    "Model",
    "Scene",
    "episode_table",
    "evaluate_model",
    "load",
    "load_config",
    "load_prediction",
    "people_table",
    "read_scene",
    "render_prediction",
    "save_model",
    "save_prediction",
    "train_and_evaluate",
    "watch",
]


def __getattr__(name: str) -> object:
    """These need NumPy and more, so they are imported on first use, and `--help` doesn't wait for them."""
    match name:
        case "Detector":
            from gadjax.detection.choice import FlaxFirstDetector

            return FlaxFirstDetector
        case "Model":
            from gadjax.models.base import Model

            return Model
        case "Scene":
            from data_pipelines.scene import Scene

            return Scene
        case "episode_table" | "people_table":
            from gadjax.results.data_frames import episode_table, people_table

            return episode_table if name == "episode_table" else people_table
        case "render_prediction":
            from gadjax.predicting.rendering import render_prediction

            return render_prediction
        case "load_prediction":
            from gadjax.results.groups_json import load_prediction

            return load_prediction
        case "read_scene":
            from gadjax.detection.choice import read_scene

            return read_scene
        case "save_prediction":
            from gadjax.report.prediction import save_prediction

            return save_prediction
    raise AttributeError(f"module 'gadjax' has no attribute {name!r}")
