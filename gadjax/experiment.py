"""The main job: train, then score the chosen checkpoint once and write its report."""

import contextlib
import dataclasses
import functools
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ml_collections import ConfigDict

from data_pipelines.errors import InputError, check_choice
from gadjax.benchmarks import BENCHMARKS
from gadjax.config import override
from gadjax.data import open_records, read_data
from gadjax.kinds import make_model, make_task
from gadjax.loading import load
from gadjax.report.folder import write_report
from gadjax.stored import ModelFolder, check_model
from gadjax.training.log import read_log
from gadjax.training.workdir import Workdir

_LAST = "last"
_FREE_IN_EVALUATION = ("data.", "clustering.", "edges.distance", "edges.overlap", "model.precision")


def train_and_evaluate(
    config: ConfigDict, workdir: str | Path, export_to: Path | None = None, is_lead: bool = True
) -> dict[str, Any]:
    """Returns what `report/metrics.json` holds. Of several processes, only the lead writes anything but checkpoints."""
    folder, data = Workdir(Path(workdir)), read_data(config)
    if not data.splits["train"]:
        raise InputError(f"{data.name} has no training clips in {config.data.root}. {' '.join(data.notes)}")
    check_choice("train.select_by", config.train.select_by, [*BENCHMARKS[data.benchmark].headline, "f1", _LAST])
    if config.train.init and not folder.latest.exists():
        check_model(config.train.init)
    if export_to is not None and is_lead:
        ModelFolder(export_to).claim()

    with folder.claim(config, data) if is_lead else contextlib.nullcontext():
        # JAX comes in only now, so that a mistake in the data or the workdir is reported at once.
        from gadjax.exported import save_model
        from gadjax.inference import Evaluator, default_split
        from gadjax.training.checkpoints import restore_network
        from gadjax.training.hosts import wait_for_all
        from gadjax.training.loop import train

        wait_for_all("workdir claimed")
        task = make_task(config, data.activities)
        records = open_records(config, data)
        evaluator = Evaluator(config, task, data, records)
        validate = evaluator.validate if data.splits["validation"] and config.train.select_by != _LAST else None
        start = functools.partial(_first_network, config, task)
        train(task, start, data.training_clips, records, validate, config.train, config.seed, folder)

        network = task.outline()
        step = restore_network(folder, network)
        if export_to is not None and is_lead:
            save_model(export_to, make_model(config, task, network, step))
        evaluation = evaluator.evaluate(network, default_split(data), {"step": step})
        if is_lead:
            write_report(folder.report, evaluation, read_log(folder.log))
        wait_for_all("report written")
    return evaluation.metrics


def _first_network(config: ConfigDict, task: Any) -> Any:
    if not config.train.init:
        return task.build(config.seed)
    start = load(config.train.init)
    if (kind := start.config.model.kind) != config.model.kind:
        raise InputError(f"{config.train.init} is a model of the kind {kind}. Fine-tune it with --config custom.")
    return task.build_from(start, config.seed)


def evaluate_model(
    source: str, split: str | None, out: Path | None, overrides: Mapping[str, str]
) -> tuple[dict[str, Any], Path]:
    """Score anything with weights that `gadjax.load` opens. Returns the metrics and the folder of the report."""
    path = Path(source).expanduser()
    if fixed := [key for key in overrides if not key.startswith(_FREE_IN_EVALUATION)]:
        raise InputError(
            f"{fixed[0]} is part of the trained model. Only {', '.join(_FREE_IN_EVALUATION)} can change here."
        )
    if source == "distance":
        raise InputError("The distance rule's scores are in every report, so evaluate any model on that data.")

    from gadjax.inference import Evaluator, default_split

    model = load(source, overrides.get("model.precision"))
    if out is None and (overrides or not Workdir(path).description.exists()):
        raise InputError("Pass --out DIR for the report: only a workdir on its own data has a default.")
    config = override(model.config, overrides)
    data = read_data(config)
    if model.activities:
        if unknown := set(data.activities) - set(model.activities):
            raise InputError(f"The model knows {list(model.activities)}, but the data has {sorted(unknown)}.")
        data = dataclasses.replace(data, activities=model.activities)
    split, folder = split or default_split(data), Workdir(path)
    out = out or (folder.report if split == default_split(data) else path / f"report-{split}")
    evaluator = Evaluator(config, model.task, data, open_records(config, data))
    evaluation = evaluator.evaluate(model.network, split, {} if model.step is None else {"step": model.step})
    write_report(out, evaluation, read_log(folder.log))
    return evaluation.metrics, out
