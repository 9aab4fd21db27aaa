"""A model's groupings and scores on a split, over all devices."""

import importlib.metadata
import itertools
from collections.abc import Sequence
from typing import Any

import jax
from flax import nnx
from ml_collections import ConfigDict

from data_pipelines.errors import InputError, check_choice
from data_pipelines.grouping import Grouping
from data_pipelines.scene import DataSet, Scene
from data_pipelines.terminal import track
from gadjax.benchmarks import BENCHMARKS, score
from gadjax.scoring import Evaluation, evaluate, pairs_of
from gadjax.training.step import make_score_step
from gadjax.training.task import Task


def default_split(data: DataSet) -> str:
    return next((split for split in ("test", "validation") if data.splits[split]), "train")


class Evaluator:
    def __init__(self, config: ConfigDict, task: Task, data: DataSet, records: Any) -> None:
        self._config, self._task, self._data, self._records = config, task, data, records
        self._benchmark = BENCHMARKS[data.benchmark]
        self._batch_size = max(min(config.train.micro_batch_size, config.train.batch_size), jax.local_device_count())
        self._score_step = make_score_step(task, self._batch_size, jax.local_devices())

    def decode(self, variables: Any, clips: Sequence[Scene]) -> list[Grouping]:
        """One grouping for each clip, with its groups of one."""
        batches = self._task.evaluation_batches(clips, self._records, self._batch_size)
        scores = itertools.chain.from_iterable(self._score_step(variables, batch) for batch in batches)
        return [self._task.decode(one, clip) for one, clip in zip(scores, track(clips, "Scoring"), strict=True)]

    def validate(self, variables: Any) -> dict[str, float | None]:
        clips = self._data.splits["validation"]
        predictions = [found.at_least(self._task.min_group_size) for found in self.decode(variables, clips)]
        scores = score(self._benchmark, pairs_of(clips, predictions), self._data.activities)
        return {key: scores[key] for key in (*self._benchmark.headline, "f1")}

    def evaluate(self, network: nnx.Module, split: str, facts: dict[str, Any]) -> Evaluation:
        check_choice("--split", split, self._data.splits)
        if not (clips := self._data.splits[split]):
            raise InputError(f"The {split} split of {self._data.name} has no clips.")
        decoded = self.decode(nnx.state(network), clips)
        predictions = [found.at_least(self._task.min_group_size) for found in decoded]
        scorer = self._benchmark.official
        official = scorer(pairs_of(clips, decoded), self._data.activities) if scorer else None
        train = self._config.train
        facts = facts | {
            "parameters": sum(leaf.size for leaf in jax.tree.leaves(nnx.state(network, nnx.Param))),
            "backbone": self._config.model.backbone,
            "seed": self._config.seed,
            "batch_size": train.batch_size,
            "micro_batch_size": min(train.micro_batch_size, train.batch_size),
            "devices": f"{jax.local_device_count()} × {jax.local_devices()[0].device_kind}",
            "versions": {name: importlib.metadata.version(name) for name in ("jax", "flax", "optax")},
        }
        return evaluate(self._data, split, predictions, official, facts)
