"""The main job: train, then score the chosen checkpoint once and write its report."""

import dataclasses
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ml_collections import ConfigDict

from data_pipelines.errors import InputError, check_choice
from gadjax.benchmarks import BENCHMARKS
from gadjax.config import override
from gadjax.data import open_records, read_data
from gadjax.report.folder import write_report
from gadjax.training.log import read_log
from gadjax.training.workdir import Workdir


def train_and_evaluate(config: ConfigDict, workdir: str | Path) -> dict[str, Any]:
    """Returns what `report/metrics.json` holds."""
    folder, data = Workdir(Path(workdir)), read_data(config)
    if not data.splits["train"]:
        raise InputError(f"{data.name} has no training clips in {config.data.root}. {' '.join(data.notes)}")
    check_choice("train.select_by", config.train.select_by, [*BENCHMARKS[data.benchmark].headline, "f1"])

    with folder.claim(config, data):
        # JAX comes in only now, so that a mistake in the data or the workdir is reported at once.
        from gadjax.activity.task import ActivityTask
        from gadjax.inference import Evaluator, default_split
        from gadjax.training.checkpoints import restore_network
        from gadjax.training.loop import train

        task = ActivityTask(config, data.activities)
        records = open_records(config, data)
        evaluator = Evaluator(config, task, data, records)
        validate = evaluator.validate if data.splits["validation"] else None
        train(task, data.splits["train"], records, validate, config.train, config.seed, folder)

        network = task.outline()
        step = restore_network(folder, network)
        evaluation = evaluator.evaluate(network, default_split(data), {"step": step})
        write_report(folder.report, evaluation, read_log(folder.log))
    return evaluation.metrics


def evaluate_model(
    path: Path, split: str | None, out: Path | None, overrides: Mapping[str, str]
) -> tuple[dict[str, Any], Path]:
    """Score a workdir or a released checkpoint. Returns the metrics and the folder of the report."""
    if fixed := [key for key in overrides if not key.startswith("data.") and key != "model.precision"]:
        raise InputError(f"{fixed[0]} is part of the trained model. Only data.* and model.precision can change here.")
    if out is None and (path.is_file() or overrides):
        raise InputError("Pass --out DIR for the report: only a workdir on its own data has a default.")

    from gadjax.inference import Evaluator, default_split
    from gadjax.loading import load

    model = load(path, overrides.get("model.precision", "auto"))
    config = override(model.config, overrides)
    data = read_data(config)
    if unknown := set(data.activities) - set(model.activities):
        raise InputError(f"The model knows {list(model.activities)}, but the data has {sorted(unknown)}.")
    data = dataclasses.replace(data, activities=model.activities)
    split, folder = split or default_split(data), Workdir(path)
    out = out or (folder.report if split == default_split(data) else path / f"report-{split}")
    evaluator = Evaluator(config, model.task, data, open_records(config, data))
    evaluation = evaluator.evaluate(model.network, split, {} if model.step is None else {"step": model.step})
    write_report(out, evaluation, read_log(folder.log))
    return evaluation.metrics, out
