"""The scores of a trained model on a split of a data set."""

import dataclasses
import time
from collections.abc import Sequence

import jax
from flax import nnx

from data_pipelines.dataset import DataSet
from data_pipelines.datasets.detector_errors import with_detector_errors
from data_pipelines.errors import InputError
from data_pipelines.grouping import Grouping
from data_pipelines.scene import Scene
from gadjax.config.activity import ActivitySettings
from gadjax.evaluation.baselines import with_commonest_activity
from gadjax.evaluation.benchmarks import Benchmark, Results, benchmark_named, score
from gadjax.evaluation.metrics.scores import Metrics
from gadjax.evaluation.motions import motion_scores
from gadjax.evaluation.names import name_scores
from gadjax.evaluation.of_predictions import Evaluation, activities_not_in_training, score_predictions
from gadjax.evaluation.published import SECONDS
from gadjax.evaluation.sharing import shared_out
from gadjax.models.base import SomeModel
from gadjax.models.clips import fits_labels


def validation_scores(model: SomeModel, data: DataSet, store: object) -> dict[str, float | None]:
    """The main scores alone, which is quick enough for every epoch."""
    benchmark, clips = benchmark_named(data.benchmark, model.config), data.splits["validation"]
    predictions = _as_predictions(model, benchmark, data, _found(model, data, clips, store))
    scores = score(benchmark, Results.of(clips, predictions, data.activities))
    return {key: scores[key] for key in benchmark.selectable}


def score_model(model: SomeModel, data: DataSet, store: object, split: str) -> Evaluation:
    if not data.splits[split]:
        raise InputError(f"The {split} split of {data.name} has no clips.")
    data = _as_scored(model, data, split)
    benchmark, clips = benchmark_named(data.benchmark, model.config), data.splits[split]
    found = _found(model, data, clips, store)
    predictions, official = _as_predictions(model, benchmark, data, found), None
    if benchmark.official is not None:
        as_made = found if _judged_activities(model, data) else predictions
        official = benchmark.official(Results.of(clips, as_made, data.activities))
    evaluation = score_predictions(data, split, predictions, official, model.config)
    metrics = evaluation.metrics | motion_scores(model, data, clips) | _facts(model)
    metrics |= name_scores(model, data, clips, store)
    # The released evaluators take the people of both files to be the same, which a tracker's are not.
    if benchmark.official_of_file is not None and not any(clip.annotated for clip in clips):
        metrics["official_file"] = benchmark.official_of_file(Results(clips, predictions, data.activities))
    if _judged_activities(model, data) and (untrained := activities_not_in_training(data)):
        metrics["activities_not_in_training"] = untrained
    return dataclasses.replace(evaluation, metrics=metrics)


def with_inference_time(evaluation: Evaluation, model: SomeModel, store: object) -> Evaluation:
    """Scoring has compiled every program, so a second pass takes only reading, the network and the clustering."""
    started = time.perf_counter()
    _found(model, evaluation.data, evaluation.clips, store)
    seconds = (time.perf_counter() - started) / len(evaluation.clips)
    return dataclasses.replace(evaluation, metrics=evaluation.metrics | {SECONDS: seconds})


def with_starting_model(evaluation: Evaluation, start: SomeModel, store: object) -> Evaluation:
    """The scores from before fine-tuning are added, on the same clips."""
    data, benchmark = evaluation.data, evaluation.benchmark
    found = _as_predictions(start, benchmark, data, _found(start, data, evaluation.clips, store))
    # Fine-tuning, too, matches the names of activities in any letter case.
    spellings = {name.casefold(): name for name in (*_judged_activities(start, data), *data.activities)}

    def respelled(grouping: Grouping) -> Grouping:
        groups = (
            dataclasses.replace(one, activity=spellings.get(one.activity.casefold(), one.activity))
            for one in grouping.groups
        )
        return dataclasses.replace(grouping, groups=tuple(groups))

    activities = list(dict.fromkeys([*data.activities, *spellings.values()]))
    scores = score(benchmark, Results.of(evaluation.clips, [respelled(one) for one in found], activities))
    # Names are scored on episodes and motions on frames, so the two can't share a column.
    if "from_words" in evaluation.metrics:
        scores |= name_scores(start, data, evaluation.clips, store)
    else:
        scores |= motion_scores(start, data, evaluation.clips)
    return dataclasses.replace(evaluation, metrics=evaluation.metrics | {"starting_model": scores})


def _judged_activities(model: SomeModel, data: DataSet) -> tuple[str, ...]:
    """A pair model's are motions, which are scored apart."""
    return model.activities if fits_labels(model.config, data) else ()


def _found(model: SomeModel, data: DataSet, clips: Sequence[Scene], store: object) -> list[Grouping]:
    if isinstance(model.config, ActivitySettings) and model.config.data.across_windows and data.benchmark == "groups":
        return shared_out(lambda own: [model.predict(scene, whole_recording=True) for scene in own], clips)
    return shared_out(lambda own: model.predict_clips(own, store, data.whole_recording), clips)


def _as_predictions(model: SomeModel, benchmark: Benchmark, data: DataSet, found: Sequence[Grouping]) -> list[Grouping]:
    predictions = [one.at_least(model.min_group_size) for one in found]
    if _judged_activities(model, data):
        return predictions
    return with_commonest_activity(benchmark, data, predictions)


def _as_scored(model: SomeModel, data: DataSet, split: str) -> DataSet:
    """The model's activities come first, and the boxes get a detector's errors where the config asks for them."""
    data = dataclasses.replace(
        data, activities=tuple(dict.fromkeys([*_judged_activities(model, data), *data.activities]))
    )
    noise, dropped = model.config.data.box_noise, model.config.data.dropped_share
    if noise or dropped:
        splits = data.splits | {split: with_detector_errors(data.splits[split], noise, dropped, model.config.seed)}
        note = f"The scored boxes have noise of {noise:g} times their size, and {dropped:.0%} are dropped."
        data = dataclasses.replace(data, splits=splits, notes=(*data.notes, note), protocol="")
    if not _judged_activities(model, data) and len(data.activities) > 1 and data.benchmark != "episodes":
        note = "This model can't name these activities. Like the baselines, it gives every group the commonest one."
        data = dataclasses.replace(data, notes=(*data.notes, note))
    return data


def _facts(model: SomeModel) -> Metrics:
    """A report may be shared, so these name no paths."""
    config, values = model.config, model.config.by_key()
    settings: dict[str, object] = {
        key: list(value) if isinstance(value, tuple) else value
        for key, value, _, rules in config.entries()
        if rules.path is None and key != "seed"
    }
    facts = {
        "step": model.step,
        "model": values.get("model.method", config.model.kind),
        "parameters": sum(leaf.size for leaf in jax.tree.leaves(nnx.state(model.network, nnx.Param))),
        "backbone": values.get("model.backbone"),
        "batch_size": config.train.batch_size,
        "micro_batch_size": min(config.train.micro_batch_size, config.train.batch_size),
        "devices": f"{jax.device_count()} × {jax.local_devices()[0].device_kind}",
        "origin": model.origin,
        "settings": settings | {"proposals": bool(values.get("model.proposals"))},
    }
    return {name: fact for name, fact in facts.items() if fact is not None}
