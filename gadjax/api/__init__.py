"""The public functions. Each imports what it needs when it is called, so that `import gadjax` is quick.

They change no environment variable, logger, signal handler or JAX setting. docs/python.md is their reference.
"""

import math
from collections.abc import Callable, Generator, Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from data_pipelines.errors import InputError

if TYPE_CHECKING:
    from ml_collections import ConfigDict

    from data_pipelines.grouping import TrackId
    from data_pipelines.tracking.detector import Detector
    from gadjax.config.settings import Settings
    from gadjax.evaluation.metrics.scores import Metrics
    from gadjax.models.base import Model, SomeModel
    from gadjax.results.episode_lines import EpisodeEvent
    from gadjax.training.log import LogEntry


def load_config(name: str | Path, overrides: Mapping[str, object] | None = None) -> "ConfigDict":
    """The config in a Python file, or the shipped one of that name.

    `overrides` maps dotted keys to Python values, or to text as on the command line.
    """
    from gadjax.config import files
    from gadjax.config.naming import NAMING

    overrides, start = overrides or {}, None
    if overrides.get("model.kind") == NAMING:
        overrides = {"train.init": "bundled", **overrides}  # it learns no grouping, so it has to start with one
    if (init := overrides.get("train.init")) and files.serves_every_kind(name):
        from gadjax.models.loading import stored_settings

        of_the_model = {key: value for key, value in overrides.items() if key.startswith("model.")}
        start = stored_settings(str(init), of_the_model)
    return files.load_config(name, overrides, start)


def train_and_evaluate(
    config: "ConfigDict | Settings", workdir: str | Path, on_log: "Callable[[LogEntry], object] | None" = None
) -> "Metrics":
    """Train or resume, score the chosen checkpoint, write `workdir/report`, and return what its `metrics.json` holds.

    `on_log` is called with each line of `metrics.jsonl`, as a dict.
    """
    from gadjax.config.parsing import settings_of

    settings = settings_of(config)

    from gadjax.experiment import run_experiment
    from gadjax.ops.processes import is_lead
    from gadjax.storage.workdir import Workdir
    from gadjax.training.hooks import Hooks

    hooks = Hooks() if on_log is None else Hooks(on_log=on_log)
    return run_experiment(settings, Workdir(Path(workdir).expanduser()), hooks, is_lead=is_lead())


def load(
    path: str | Path | None = None, precision: str | None = None, overrides: Mapping[str, object] | None = None
) -> "Model":
    """A model whose `predict(scene)` gives a `Grouping`. With no path, the bundled crowd model.

    The path is a workdir (its best checkpoint on validation), an exported folder, or a released `.pth` or
    `.safetensors` file. The names `bundled` and `distance` stand for that model and for the distance rule.
    `precision` replaces an activity model's own: `float32`, `bfloat16`, or `auto` for bfloat16 where it is quick.
    `overrides` sets what a checkpoint can't show, such as `{"model.heads": 8}`.
    """
    from gadjax.models.choice import load_model

    return load_model(path, precision, overrides)


def watch(
    video: str | int | Path,
    model: "Model | str | Path | None" = None,
    *,
    detector: "Detector | None" = None,
    threshold: float | None = None,
    min_seconds: float | None = None,
    ignore: "Iterable[TrackId]" = (),
    fps: float | None = None,
    panorama: bool = False,
    timeout: float = 10.0,
    reconnect_seconds: float = math.inf,
    stop: Callable[[], bool] = lambda: False,
) -> "Generator[EpisodeEvent]":
    """This yields a dict when an episode starts and when it ends, in a camera, a stream's URL or `-` for a pipe.

    It connects when it is first asked for an event, and disconnects when it is closed. Once `stop` returns true, the
    open episodes end and so does the generator. The other arguments are the options of `gadjax predict`.
    """
    from data_pipelines.live.frames import LiveFrames
    from data_pipelines.live.receiving import Patience
    from data_pipelines.live.source import live_source
    from gadjax.detection.choice import FlaxFirstDetector
    from gadjax.models.options import Options, as_ids
    from gadjax.predicting.live import live_events

    if (source := live_source(video)) is None:
        raise InputError(f"{video} is no camera, stream or pipe. For a file, use gadjax.read_scene and predict.")
    options = Options(threshold=threshold, min_seconds=min_seconds, ignore=as_ids(ignore))
    frames = LiveFrames(source, Patience(timeout, reconnect_seconds), fps)

    def open_model() -> "Model":
        return load(model) if model is None or isinstance(model, str | Path) else model

    return live_events(frames, open_model, detector or FlaxFirstDetector(), options, panorama, stop)


def evaluate_model(
    model: "Model | str | Path",
    split: str | None = None,
    overrides: Mapping[str, object] | None = None,
    out: str | Path | None = None,
) -> "Metrics":
    """Score a model on a split of its data set, or of the one that `overrides` names. `out` gets the report."""
    from gadjax.experiment import evaluate_trained

    folder = None if out is None else Path(out).expanduser()
    return evaluate_trained(_with_weights(model), split, overrides or {}, folder).metrics


def save_model(folder: str | Path, model: "Model") -> None:
    """Export a model as `model.safetensors` and `model.json`. Local paths are left out, since it is for sharing."""
    from gadjax.storage.exports import ExportFolder

    trained = _with_weights(model)
    ExportFolder(Path(folder).expanduser()).write(trained.config, trained.activities, trained.network, trained.origin)


def _with_weights(model: "Model | str | Path") -> "SomeModel":
    from gadjax.models.base import TrainedModel
    from gadjax.models.loading import load_trained

    if isinstance(model, str | Path):
        return load_trained(model)
    if not isinstance(model, TrainedModel):
        raise InputError("Only a model with weights can be exported or evaluated, and the distance rule has none.")
    return model
