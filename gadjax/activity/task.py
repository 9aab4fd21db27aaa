"""The activity model as the trainer sees it."""

import dataclasses
import functools
import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

import jax
import numpy as np
from flax import nnx
from jaxtyping import Array, Float, Key
from ml_collections import ConfigDict

from data_pipelines.errors import check_choice
from data_pipelines.grouping import Grouping
from data_pipelines.sampling import Sample, evaluation_sample, training_sample
from data_pipelines.scene import Scene
from data_pipelines.terminal import console, track
from gadjax.activity.batches import clip_inputs, clip_labels
from gadjax.activity.decoding import ClipScores, decode
from gadjax.activity.losses import Labels, clip_losses
from gadjax.activity.network import ActivityNetwork, Clips, NetworkSettings
from gadjax.backbones.imagenet import load_imagenet
from gadjax.backbones.resnet import ARCHITECTURES
from gadjax.training.step import make_score_step, micro_batches
from gadjax.training.warm_start import take_weights

if TYPE_CHECKING:
    from data_pipelines.records import Records


class ActivityTask:
    def __init__(self, config: ConfigDict, activities: Sequence[str]) -> None:
        model = config.model
        check_choice("model.backbone", model.backbone, [*ARCHITECTURES, "none"])
        names = [field.name for field in dataclasses.fields(NetworkSettings) if field.name != "activities"]
        self.settings = NetworkSettings(len(activities), **{name: model[name] for name in names})
        self.activities = tuple(activities)
        self.min_group_size: int = model.min_group_size
        self._weights: str = model.weights
        self._loss_weights: dict[str, float] = config.loss.to_dict()
        self._train, self._seed = config.train, config.seed

    def outline(self) -> ActivityNetwork:
        return nnx.eval_shape(lambda: ActivityNetwork(self.settings, nnx.Rngs(0)))

    def build(self, seed: int) -> ActivityNetwork:
        network = ActivityNetwork(self.settings, nnx.Rngs(seed))
        if network.backbone is not None and self._weights != "random":
            load_imagenet(network.backbone, self.settings.backbone, self._weights)
        return network

    def build_from(self, model: Any, seed: int) -> ActivityNetwork:
        """An activity keeps its column in the heads if its name is known, wherever it stood."""
        has_backbone = model.network.settings.backbone == self.settings.backbone
        network = ActivityNetwork(self.settings, nnx.Rngs(seed)) if has_backbone else self.build(seed)
        known = {name.casefold(): place for place, name in enumerate(model.activities)}
        pairs = [
            (place, known[name.casefold()]) for place, name in enumerate(self.activities) if name.casefold() in known
        ]
        ours, theirs = np.array([*pairs, (-1, -1)]).T

        def adapt(name: str, new: Array, old: Array) -> Array:
            by_activity = name.startswith(("action_head", "activity_head")) and new.shape[:-1] == old.shape[:-1]
            return new.at[..., ours].set(old[..., theirs]) if by_activity else old

        take_weights(network, model.network, adapt)
        if unknown := [name or "(unnamed)" for name in self.activities if name.casefold() not in known]:
            console.print(f"New activities, started anew in action_head and activity_head: {', '.join(unknown)}")
        return network

    def epoch_size(self, clips: Sequence[Scene]) -> int:
        return len(clips)

    def training_batches(
        self, clips: Sequence[Scene], records: "Records | None", steps: range
    ) -> Iterator[list[tuple[Clips, Labels]]]:
        sample = functools.partial(training_sample, clips, self._train.batch_size, self.settings.frames, self._seed)
        for chosen, inputs in _inputs(sample, records, steps):
            labels = clip_labels(chosen, self.activities, self.min_group_size)
            yield micro_batches((inputs, labels), self._train.micro_batch_size)

    def group(self, variables: Any, clips: Sequence[Scene], records: "Records | None") -> list[Grouping]:
        batch_size, score_step = self._scorer
        batches = self.evaluation_batches(clips, records, batch_size)
        scores = itertools.chain.from_iterable(score_step(variables, batch) for batch in batches)
        return [self.decode(one, clip) for one, clip in zip(scores, track(clips, "Scoring"), strict=True)]

    @functools.cached_property
    def _scorer(self) -> tuple[int, Callable[[Any, Clips], Iterator[ClipScores]]]:
        batch_size = max(min(self._train.micro_batch_size, self._train.batch_size), jax.local_device_count())
        return batch_size, make_score_step(nnx.graphdef(self.outline()), self.scores, batch_size, jax.local_devices())

    def evaluation_batches(self, clips: Sequence[Scene], records: "Records | None", batch_size: int) -> Iterator[Clips]:
        sample = functools.partial(evaluation_sample, clips, batch_size, self.settings.frames)
        for _, inputs in _inputs(sample, records, range(-(-len(clips) // batch_size))):
            yield inputs

    def losses(
        self, network: ActivityNetwork, batch: tuple[Clips, Labels], keys: Key[Array, " B"], axis_name: str | None
    ) -> dict[str, Float[Array, " B"]]:
        clips, labels = batch
        parts = clip_losses(network(clips, keys, axis_name), labels, clips.present.any(1))
        return {"loss": sum(self._loss_weights[name] * part for name, part in parts.items()), **parts}  # type: ignore[dict-item]

    def scores(self, network: ActivityNetwork, batch: Clips) -> ClipScores:
        outputs = network(batch)
        arrays: tuple[Any, ...] = (
            jax.nn.softmax(outputs.membership_logits, axis=1),
            jax.nn.softmax(outputs.activity_logits),
            jax.nn.softmax(outputs.action_logits),
            batch.present.any(1),
        )
        return ClipScores(*arrays)

    def decode(self, scores: ClipScores, clip: Scene) -> Grouping:
        return decode(scores, clip.ids, self.activities)


def _inputs(sample: Callable[[int], Sample], records: "Records | None", steps: range) -> Iterator[tuple[Sample, Clips]]:
    frames: Any = [None] * len(steps)
    if records is not None:
        from data_pipelines.stream import stream_frames

        frames = stream_frames(records, sample, steps)
    for step, step_frames in zip(steps, frames, strict=True):
        chosen = sample(step)
        yield chosen, clip_inputs(chosen, step_frames)
