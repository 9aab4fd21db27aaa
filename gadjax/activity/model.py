"""A trained activity model, as `gadjax.load` returns it."""

import dataclasses

import jax
import numpy as np
from flax import nnx
from jaxtyping import Float, UInt8
from ml_collections import ConfigDict

from data_pipelines.errors import InputError
from data_pipelines.grouping import Grouping
from data_pipelines.sampling import Sample, evaluation_sample
from data_pipelines.scene import Scene
from gadjax.activity.batches import clip_inputs
from gadjax.activity.decoding import ClipScores
from gadjax.activity.network import ActivityNetwork
from gadjax.activity.task import ActivityTask


class ActivityModel:
    def __init__(
        self, config: ConfigDict, task: ActivityTask, network: ActivityNetwork, step: int | None = None
    ) -> None:
        self.config, self.task, self.network, self.step = config, task, network, step
        self.activities = task.activities
        graph, self._variables = nnx.split(network)
        self._score = jax.jit(lambda variables, clips: task.scores(nnx.merge(graph, variables), clips))

    def score_clip(self, frames: UInt8[np.ndarray, "T H W 3"], boxes: Float[np.ndarray, "T N 4"]) -> ClipScores:
        """Score RGB frames, with pixel corners that are NaN where a person is absent.

        Frames are used at the size given, so resize them to `config.data.image_size` for the trained behaviour. Of
        more frames than the model takes, the middle one of each equal segment is used.
        """
        frames, boxes = np.asarray(frames), np.asarray(boxes, np.float32)
        if frames.dtype != np.uint8 or frames.ndim != 4 or frames.shape[-1] != 3 or not frames.size:
            raise InputError(f"frames must be uint8 [T, H, W, 3], not {frames.dtype} {list(frames.shape)}.")
        if boxes.ndim != 3 or boxes.shape[::2] != (len(frames), 4):
            raise InputError(f"boxes must be [{len(frames)}, N, 4], to go with the frames, not {list(boxes.shape)}.")
        sample = self._sample(Scene.from_boxes("The clip", boxes, image_size=(frames.shape[2], frames.shape[1])))
        return self._score_sample(sample, frames[sample.times] if self.network.backbone else None)

    def predict(self, scene: Scene) -> Grouping:
        """The groups of each window of `config.data.clip_seconds`. Outliers are those who are never in a group."""
        samples = [self._sample(clip) for clip in scene.clips(self.config.data.clip_seconds) if len(clip.frames)]
        images = None
        if self.network.backbone is not None:
            if scene.footage is None:
                raise InputError(f"{scene.name} has no video, and this model needs pixels.")
            wanted = [int(frame) for sample in samples for frame in sample.clips[0].frames[sample.times[sample.real]]]
            images = scene.footage.read(wanted, self.config.data.image_size)
        groups = []
        for sample in samples:
            (clip,), frames = sample.clips, None
            if images is not None:
                frames = np.zeros((*sample.real.shape, *self.config.data.image_size[::-1], 3), np.uint8)
                frames[sample.real] = [np.asarray(next(images)) for _ in range(sample.real.sum())]
            found = self.task.decode(self._score_sample(sample, frames), clip).at_least(self.task.min_group_size)
            span = int(clip.frames[0]), int(clip.frames[-1])
            groups += [dataclasses.replace(group, frames=span) for group in found.groups]
        return Grouping.among(scene.ids, groups)

    def _sample(self, clip: Scene) -> Sample:
        return evaluation_sample([clip], 1, self.task.settings.frames, 0)

    def _score_sample(self, sample: Sample, frames: UInt8[np.ndarray, "1 T H W 3"] | None) -> ClipScores:
        scores, people = (
            jax.device_get(self._score(self._variables, clip_inputs(sample, frames))),
            len(sample.clips[0].ids),
        )
        return ClipScores(
            scores.membership[0, :, :people], scores.activity[0], scores.action[0, :people], scores.seen[0, :people]
        )
