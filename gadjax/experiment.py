"""The main job: train, then score the chosen checkpoint once and write its report.

JAX is imported as late as it can be, so that a mistake in the data or the workdir is reported at once.
"""

import contextlib
import dataclasses
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from data_pipelines.dataset import DataSet
from data_pipelines.errors import InputError, check_choice
from data_pipelines.terminal import console
from gadjax.config.activity import ActivitySettings
from gadjax.config.files import check_paths
from gadjax.config.parsing import changed
from gadjax.config.settings import LAST, Settings
from gadjax.config.upgrades import as_resumed
from gadjax.data.opening import read_data
from gadjax.evaluation.benchmarks import benchmark_named
from gadjax.evaluation.metrics.scores import Metrics
from gadjax.evaluation.of_predictions import Evaluation, activities_not_in_training
from gadjax.evaluation.summary import untrained_activities_note
from gadjax.models.base import Pretraining, SomeModel
from gadjax.models.clips import check_can_learn_labels, check_has_groups, fits_labels
from gadjax.models.kinds import kind_of, outline_of
from gadjax.models.loading import load_trained, model_before_fine_tuning, reconfigured
from gadjax.report.attention import attention_examples
from gadjax.report.folder import report_folder, write_report
from gadjax.storage.exports import ExportFolder
from gadjax.storage.sources import model_source
from gadjax.storage.workdir import Workdir
from gadjax.training.hooks import Hooks
from gadjax.training.log import LogEntry, read_log

if TYPE_CHECKING:
    from flax import nnx

_TUNED_THRESHOLD = "clustering.tuned_threshold"


def run_experiment(
    settings: Settings,
    workdir: Workdir,
    hooks: Hooks,
    export: ExportFolder | None = None,
    is_lead: bool = True,
    blur: bool = False,
    timed: bool = False,
) -> Metrics:
    """Returns what `report/metrics.json` holds. Of several processes, only the lead writes anything but checkpoints.

    If it is `timed`, the scored clips are grouped a second time, to measure how long that takes.
    """
    if isinstance(settings, ActivitySettings) and settings.data.across_windows:
        raise InputError("data.across_windows is for gadjax evaluate. Training always takes one window at a time.")
    if workdir.has_checkpoints():
        settings = as_resumed(settings, workdir.read().settings())
    data = read_data(settings)
    if not data.splits["train"]:
        raise InputError(f"{data.name} has no training clips in {settings.data.root}. {' '.join(data.notes)}")
    check_has_groups(settings, data)
    check_can_learn_labels(settings, data)
    benchmark = benchmark_named(data.benchmark, settings)
    check_choice("train.select_by", settings.train.select_by, [*benchmark.selectable, LAST])
    if settings.train.init and not workdir.has_checkpoints():
        model_source(settings.train.init)
    if is_lead:
        report_folder(workdir.report, benchmark).check()
        if export is not None:
            export.check()
        if isinstance(settings, ActivitySettings) and (untrained := activities_not_in_training(data)):
            console.print(untrained_activities_note(untrained))

    with workdir.claim(settings, data) if is_lead else contextlib.nullcontext():
        from gadjax.ops.processes import wait_for_all

        wait_for_all("workdir claimed")
        store = kind_of(settings).store(settings, data)
        model = _trained(settings, data, store, workdir, hooks)
        # The export may replace the starting model, so that is opened first.
        start = model_before_fine_tuning(model)
        wait_for_all("starting model opened")
        if export is not None and is_lead:
            export.write(model.config, model.activities, model.network, model.origin)
        evaluation = _scored(model, start, data, store, data.reported_split, timed)
        if is_lead:
            _report(workdir.report, model, evaluation, read_log(workdir.log), blur)
        wait_for_all("report written")
    return evaluation.metrics


def _trained(settings: Settings, data: DataSet, store: object, workdir: Workdir, hooks: Hooks) -> SomeModel:
    """The checkpoint that validation chooses, after the training that is still to do."""
    from gadjax.evaluation.of_models import validation_scores
    from gadjax.evaluation.thresholds import tuned
    from gadjax.ops.processes import is_lead
    from gadjax.storage.arrays import has_weights
    from gadjax.storage.checkpoints import restore_network
    from gadjax.training.loop import Trainee, train

    kind, run = kind_of(settings), workdir.read()
    # A resumed run keeps its activities, whatever a test scene has gained or lost, and its way to choose a checkpoint.
    data = dataclasses.replace(data, activities=run.activities, splits=data.splits | {"test": []})
    settings = dataclasses.replace(
        settings, train=dataclasses.replace(settings.train, select_by=run.settings().train.select_by)
    )
    activities = data.activities if kind.names_activities else ()

    def validate(network: "nnx.Module") -> dict[str, float | None]:
        return validation_scores(tuned(kind.model(settings, network, activities, None), data, store), data, store)

    def first_network() -> "nnx.Module":
        network = kind.first_network(settings, activities, load_trained)
        if (stage := kind.pretraining(settings, data)) is not None:
            _pretrain(network, stage, workdir.pretraining, hooks)
        return network

    trainee = Trainee(
        outline_of(settings, activities),
        first_network,
        objective=lambda network: kind.objective(settings, network, data, store),
        validate=validate if data.splits["validation"] and settings.train.select_by != LAST else None,
    )
    if has_weights(trainee.outline):
        train(trainee, settings, workdir, hooks)
    network = outline_of(settings, activities)
    model = tuned(kind.model(settings, network, activities, restore_network(workdir, network)), data, store)
    if (threshold := model.config.by_key().get(_TUNED_THRESHOLD)) is not None and is_lead():
        workdir.note_setting(_TUNED_THRESHOLD, threshold)
    return dataclasses.replace(model, origin=run.origin())


def _pretrain(network: "nnx.Module", stage: Pretraining, workdir: Workdir, hooks: Hooks) -> None:
    """The stage is finished from its own checkpoints, and the network takes what it has learned."""
    from flax import nnx

    from gadjax.models.warm_start import take_weights
    from gadjax.storage.checkpoints import restore_network
    from gadjax.training.loop import Trainee, train

    console.print("Stage 1 of 2: pretraining without labels")
    workdir.path.mkdir(exist_ok=True)
    outline = nnx.eval_shape(stage.network)
    train(Trainee(outline, stage.network, lambda _: stage.objective, validate=None), stage.settings, workdir, hooks)
    restore_network(workdir, outline)
    take_weights(network, outline, quietly=True)
    console.print("Stage 2 of 2")


def _scored(
    model: SomeModel, start: SomeModel | None, data: DataSet, store: object, split: str, timed: bool
) -> Evaluation:
    from gadjax.evaluation.of_models import score_model, with_inference_time, with_starting_model

    evaluation = score_model(model, data, store, split)
    if timed:
        evaluation = with_inference_time(evaluation, model, store)
    if start is None:
        return evaluation
    return with_starting_model(evaluation, start, kind_of(start.config).store(start.config, evaluation.data))


def _report(folder: Path, model: SomeModel, evaluation: Evaluation, log: Sequence[LogEntry], blur: bool) -> None:
    from gadjax.models.activity.model import ActivityModel

    attention = []
    if isinstance(model, ActivityModel) and model.attends_to_frames:
        attention = attention_examples(evaluation.clips, evaluation.predictions, model.attention_in, blur)
    write_report(folder, evaluation, log, blur=blur, attention=attention)


class Scored(NamedTuple):
    metrics: Metrics
    folder: Path | None
    """That of the report, if one was written."""


def evaluate_trained(
    model: SomeModel,
    split: str | None,
    overrides: Mapping[str, object],
    out: Path | None,
    workdir: Workdir | None = None,
    blur: bool = False,
    timed: bool = False,
) -> Scored:
    """This scores the model on the data set of its own config, or on the one that the overrides name.

    The report goes to `out`, or else into the model's `workdir`, or else nowhere.
    """
    settings = _settings_to_evaluate(model, overrides)
    data = read_data(settings)
    check_choice("--split", split := split or data.reported_split, data.splits)
    unknown = set(data.activities) - set(model.activities)
    if fits_labels(settings, data) and overrides and unknown:
        raise InputError(f"The model knows {list(model.activities)}, but the data has {sorted(unknown)}.")
    if out is None and workdir is not None:
        out = workdir.report if split == data.reported_split else workdir.path / f"report-{split}"
    if out is not None:
        report_folder(out, benchmark_named(data.benchmark, settings)).check()

    model = reconfigured(model, settings)
    store = kind_of(settings).store(settings, data)
    evaluation = _scored(model, model_before_fine_tuning(model), data, store, split, timed)
    if out is not None:
        _report(out, model, evaluation, read_log(workdir.log) if workdir else (), blur)
    return Scored(evaluation.metrics, out)


def _settings_to_evaluate(model: SomeModel, overrides: Mapping[str, object]) -> Settings:
    settings = changed(model.config, overrides)
    check_paths(settings, overrides)
    free = {entry.key for entry in settings.entries() if entry.rules.in_evaluation}
    if fixed := [key for key in overrides if key not in free and not key.startswith(("reader.", "benchmark."))]:
        others = sorted(key for key in free if not key.startswith("data."))
        raise InputError(
            f"{fixed[0]} is part of the trained model. Only data.KEY, {', '.join(others)} can change in an evaluation."
        )
    return settings
