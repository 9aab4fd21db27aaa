"""The activity model and its baselines as the trainer sees them."""

import functools
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import jax
import numpy as np
from jaxtyping import Array, Bool, Float, Key

from data_pipelines.feeding.sampling import ClipSample, evaluation_sample, training_sample
from data_pipelines.grouping import Grouping
from data_pipelines.scene import Scene, truth_of
from gadjax.config.activity import ActivitySettings
from gadjax.models.activity.batches import ClipLabels, Clips, clip_inputs, clip_labels, usual_room
from gadjax.models.activity.frames import FrameSource, feature_map_shape, no_frames
from gadjax.models.activity.losses import Criterion
from gadjax.models.activity.methods.base import SomeMethod
from gadjax.models.activity.proposer import Proposer
from gadjax.ops.dealing import Lanes, Peers, micro_batches

LabelledClips = tuple[Clips, ClipLabels]


@dataclass(frozen=True)
class ActivityObjective:
    config: ActivitySettings
    activities: tuple[str, ...]
    clips: Sequence[Scene] = ()
    frames: FrameSource = no_frames
    proposer: Proposer | None = None

    @property
    def epoch_size(self) -> int:
        return len(self.clips)

    @functools.cached_property
    def criterion(self) -> Criterion:
        """Rare activities may weigh more. On average a group weighs 1, so the other losses keep their share."""
        model, counts = self.config.model, Counter[str]()
        for group in (group for clip in self.clips for group in truth_of(clip).at_least(model.min_group_size).groups):
            counts.update(group.activities if model.multi_label else [group.activity])
        groups = np.array([counts[name] for name in self.activities])
        weights = np.maximum(groups, 1.0) ** -self.config.loss.rarity_power
        if groups.any():
            weights *= groups.sum() / (groups @ weights)
        return Criterion(self.config.loss, tuple(weights.tolist()))

    def batches(self, steps: range) -> Iterator[list[LabelledClips]]:
        """Frames are read only for the clips that this process trains on."""
        train, devices = self.config.train, jax.devices()
        own = Lanes.of(train.batch_size, train.micro_batch_size, devices).own_examples(devices)
        frames = self.frames(lambda step: self._sample(step).only(own), steps)
        room = usual_room(self.clips)
        return (self._batch(step, own, part, room) for step, part in zip(steps, frames, strict=True))

    def _sample(self, step: int) -> ClipSample:
        config = self.config
        return training_sample(
            self.clips,
            config.train.batch_size,
            config.model.frames,
            config.seed,
            step,
            flips=config.data.flip,
            fixed_frames=config.needs_pixels and config.model.stores_maps,
        )

    def _batch(
        self, step: int, own: Bool[np.ndarray, " B"], own_frames: np.ndarray | None, room: int
    ) -> list[LabelledClips]:
        sample, frames = self._sample(step), own_frames
        if own_frames is not None and not own.all():
            frames = np.zeros((len(own), *own_frames.shape[1:]), own_frames.dtype)
            frames[own] = own_frames
        inputs = clip_inputs(sample, frames, self.proposer, room)
        return micro_batches((inputs, self._labels(sample, room)), self.config.train.micro_batch_size)

    def _labels(self, sample: ClipSample, room: int) -> ClipLabels:
        model = self.config.model
        return clip_labels(sample, self.activities, model.min_group_size, room, model.multi_label, model.action_names)

    def batch_shapes(self) -> list[LabelledClips]:
        config, (width, height) = self.config, self.config.data.image_size
        size, frames, people = config.train.examples_at_once, config.model.frames, usual_room(self.clips)
        nobody = Scene.from_boxes("", np.zeros((frames, 0, 4)), image_size=(width, height), truth=Grouping())
        sample, pixels = evaluation_sample([nobody] * size, size, frames, 0), None
        if config.needs_pixels:
            pixels = np.zeros((size, frames, height, width, 3), np.uint8)
            if config.model.stores_maps:
                pixels = np.zeros((size, frames, *feature_map_shape(config)), np.float16)
        inputs = clip_inputs(sample, pixels, self.proposer, people)
        return [(inputs, self._labels(sample, people))]

    def losses(
        self, network: SomeMethod, batch: LabelledClips, keys: Key[Array, " B"], peers: Peers | None
    ) -> dict[str, Float[Array, " B"]]:
        clips, labels = batch
        return network.losses(network(clips, keys, peers), clips, labels, self.criterion)
