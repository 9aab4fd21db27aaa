"""The scores of predictions for a split, with their intervals and the trivial baselines."""

import importlib.metadata
from collections.abc import Sequence
from dataclasses import dataclass

from data_pipelines.dataset import DataSet
from data_pipelines.grouping import Grouping
from data_pipelines.scene import Scene, truth_of
from gadjax.config.settings import Settings
from gadjax.evaluation.baselines import baseline_scores
from gadjax.evaluation.benchmarks import Benchmark, Results, benchmark_named, score
from gadjax.evaluation.intervals import intervals
from gadjax.evaluation.metrics.scores import Metrics


@dataclass(frozen=True)
class Evaluation:
    data: DataSet
    split: str
    benchmark: Benchmark
    predictions: Sequence[Grouping]
    results: Results
    metrics: Metrics
    """What `metrics.json` holds."""

    @property
    def clips(self) -> list[Scene]:
        return self.data.splits[self.split]


def score_predictions(
    data: DataSet,
    split: str,
    predictions: Sequence[Grouping],
    official: Metrics | None = None,
    settings: Settings | None = None,
) -> Evaluation:
    """`official` are the scores by the released evaluator's rules, where those differ."""
    benchmark, clips = benchmark_named(data.benchmark, settings), data.splits[split]
    results = Results.of(clips, predictions, data.activities)
    metrics = score(benchmark, results) | {"interval": intervals(benchmark, results)}
    if official is not None:
        metrics["official"] = official
    metrics |= baseline_scores(benchmark, data, clips)
    packages = ["gadjax", "numpy", "scipy", *(["jax", "flax", "optax"] if settings else [])]
    metrics |= {
        "benchmark": data.benchmark,
        "data": data.name,
        "synthetic": data.synthetic,
        "split": split,
        "whole_recording": data.whole_recording,
        "protocol": data.protocol if data.protocol.endswith(f"/{split}") else "",
        "clips": len(clips),
        "activities": list(data.activities),
        "notes": list(data.notes),
        "seed": settings.seed if settings else None,
        "versions": {name: installed_version(name) for name in packages},
    }
    return Evaluation(data, split, benchmark, predictions, results, metrics)


def activities_not_in_training(data: DataSet) -> dict[str, list[str]]:
    """Each activity that no training clip has is listed with the splits that do have it."""

    def activities_in(clips: Sequence[Scene]) -> set[str]:
        return {name for clip in clips for group in truth_of(clip).groups for name in data.activities_of(group)}

    if not data.splits.get("train"):
        return {}
    trained, untrained = activities_in(data.training_clips), dict[str, list[str]]()
    for split, clips in data.splits.items():
        for activity in sorted(activities_in(clips) - trained):
            untrained.setdefault(activity, []).append(split)
    return untrained


def installed_version(package: str) -> str:
    try:
        return importlib.metadata.version(package)
    except importlib.metadata.PackageNotFoundError:
        return "not installed"
