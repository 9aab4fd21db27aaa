"""A trained activity model, as `gadjax.load` returns it."""

import dataclasses
import functools
import math
import operator
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, cast

import jax
import numpy as np
from jaxtyping import Array, Float, PyTree, UInt8

from data_pipelines.errors import InputError
from data_pipelines.feeding.sampling import evaluation_sample
from data_pipelines.footage.frame_array import FrameArray
from data_pipelines.grouping import Group, Grouping, TrackId
from data_pipelines.scene import Scene
from data_pipelines.terminal import track
from gadjax.backbones.inference import ReadyNetwork
from gadjax.config.activity import ActivitySettings
from gadjax.grouping.episodes import across_windows, without
from gadjax.models.activity.attention_maps import TO_ACTORS, TO_FRAME, AttentionMaps, attention_maps, has_attention
from gadjax.models.activity.batches import ClipLabels, Clips, clip_inputs, usual_room
from gadjax.models.activity.decoding import ClipScores, decode, decode_multi_label
from gadjax.models.activity.frame_threads import are_quicker_apart, maps_frame_by_frame
from gadjax.models.activity.frames import FrameSource, Sampler, footage_frames, no_frames, stored_frames
from gadjax.models.activity.methods.base import SomeMethod
from gadjax.models.activity.proposer import Proposer, proposer_of
from gadjax.models.base import TrainedModel
from gadjax.models.clips import check_people
from gadjax.models.options import Options
from gadjax.ops.dealing import AXIS, on_devices, part_of
from gadjax.ops.flat_network import FlatNetwork
from gadjax.ops.outlines import dealt_outline

if TYPE_CHECKING:
    from data_pipelines.feeding.records import Records


class ActivityModel(TrainedModel[ActivitySettings, SomeMethod, "Records"]):
    @property
    def min_group_size(self) -> int:
        return self.config.model.min_group_size

    def score_clip(self, frames: UInt8[np.ndarray, "T H W 3"], boxes: Float[np.ndarray, "T N 4"]) -> ClipScores:
        """Score RGB frames, with pixel corners that are NaN where a person is absent.

        Frames are used at the size given, so resize them to `config.data.image_size` for the trained behaviour. Of
        more frames than the model takes, the middle one of each equal segment is used.
        """
        clip, source = self._given_clip(frames, boxes)
        (scores,) = self._scores([clip], source, batch_size=1)
        return scores

    def attention_maps(self, frames: UInt8[np.ndarray, "T H W 3"], boxes: Float[np.ndarray, "T N 4"]) -> AttentionMaps:
        """They show where the group tokens and the actors look in the clip, which is given as to `score_clip`."""
        return self._attention_maps(*self._given_clip(frames, boxes))

    def attention_in(self, clip: Scene) -> AttentionMaps:
        """They are the maps of a scene that is taken as one clip. Its frames are resized as in training."""
        return self._attention_maps(clip, self._frames_of(clip))

    @property
    def attends_to_frames(self) -> bool:
        return has_attention(self.network, TO_FRAME)

    def _attention_maps(self, clip: Scene, frames: FrameSource) -> AttentionMaps:
        if not (self.attends_to_frames or has_attention(self.network, TO_ACTORS)):
            raise InputError(
                "Attention maps need a Grouping Transformer or ProGraD that attends to frames or to actors."
            )
        sample = evaluation_sample([clip], 1, self.config.model.frames, 0)
        (pixels,) = frames(lambda step: sample, range(1))
        inputs = clip_inputs(sample, pixels, self._proposer, usual_room([clip]))
        return attention_maps(self._ready.current(), sample, inputs)

    def _given_clip(
        self, frames: UInt8[np.ndarray, "T H W 3"], boxes: Float[np.ndarray, "T N 4"]
    ) -> tuple[Scene, FrameSource]:
        frames, boxes = FrameArray(np.asarray(frames)).frames, np.asarray(boxes, np.float32)
        count, height, width, _ = frames.shape
        if boxes.ndim != 3 or (boxes.shape[0], boxes.shape[2]) != (count, 4):
            raise InputError(f"boxes must be [{count}, N, 4], to go with the frames, not {list(boxes.shape)}.")
        fps = count / self.config.data.clip_seconds
        clip = Scene.from_boxes("The clip", boxes, image_size=(width, height), fps=fps)

        def given_frames(sample: Sampler, steps: range) -> Iterator[UInt8[np.ndarray, "1 T H W 3"]]:
            return (frames[sample(step).times] for step in steps)

        return clip, given_frames if self.config.needs_pixels else no_frames

    def _frames_of(self, scene: Scene) -> FrameSource:
        if not self.config.needs_pixels:
            return no_frames
        if scene.footage is None:
            raise InputError(f"{scene.name} has no video, and this model needs pixels.")
        return functools.partial(footage_frames, scene.footage, self.config.data.image_size)

    def find(self, scene: Scene, options: Options) -> Grouping:
        """It groups each window of `config.data.clip_seconds`, and follows the groups from one to the next."""
        frames, seconds = self._frames_of(scene), self.config.data.clip_seconds
        windows = [clip for clip in without(scene, options.ignore).clips(seconds) if len(clip.row_box)]
        check_people(windows)
        found = self._groupings(windows, frames, batch_size=max(min(len(windows), jax.local_device_count()), 1))
        sure = (
            [group for group in one.at_least(self.min_group_size).groups if group.score >= (options.threshold or 0)]
            for one in found
        )
        groups = across_windows(scene, list(zip(windows, sure, strict=True)), seconds, options.min_seconds)
        if options.whole_recording:
            groups = _main_groups(scene, groups)
        whole = Grouping.among(scene.ids, groups, _usual_actions(found))
        return dataclasses.replace(whole, notes=self._notes(windows, found))

    def predict_clips(self, clips: Sequence[Scene], store: "Records | None", whole_recording: bool) -> list[Grouping]:
        batch_size = max(self.config.train.examples_at_once, jax.local_device_count())
        return self._groupings(clips, stored_frames(self.config, self.network, clips, store, flips=False), batch_size)

    def _groupings(self, clips: Sequence[Scene], frames: FrameSource, batch_size: int) -> list[Grouping]:
        """Groups of one are kept. The fragments of one person's track, which never meet, are no group."""
        groupings, settings = [], self.config.model
        for scores, clip in zip(self._scores(clips, frames, batch_size), track(clips, "Grouping"), strict=True):
            if settings.multi_label:
                found = decode_multi_label(scores, clip.ids, self.activities, settings)
            else:
                found = decode(scores, clip.ids, self.activities, settings.membership_threshold)
            sized = zip(found.groups, clip.sizes(found.groups), strict=True)
            kept = (group for group, at_once in sized if at_once >= min(self.min_group_size, len(group.members)))
            groupings.append(Grouping.among(clip.ids, kept, found.actions))
        return groupings

    def _scores(self, clips: Sequence[Scene], frames: FrameSource, batch_size: int) -> Iterator[ClipScores]:
        """Each clip's, without padding. Every batch is dealt among this process's devices."""
        sample = functools.partial(evaluation_sample, clips, batch_size, self.config.model.frames)
        steps, room = range(math.ceil(len(clips) / batch_size)), usual_room(clips)
        devices, network = tuple(jax.local_devices()[:batch_size]), self._ready.current()
        each = math.ceil(batch_size / len(devices))
        for step, step_frames in zip(steps, frames(sample, steps), strict=True):
            chosen = sample(step)
            inputs = clip_inputs(chosen, step_frames, self._proposer, room)
            if step_frames is not None and are_quicker_apart(step_frames, devices, self.config.model.backbone):
                inputs = inputs._replace(frames=maps_frame_by_frame(network, step_frames))
            parts = [part_of(inputs, slice(number * each, (number + 1) * each)) for number in range(len(devices))]
            scored = jax.device_get(_score_step(devices)(network, on_devices(parts, each, devices)))
            for place, clip in zip(np.ndindex(len(devices), each), chosen.clips, strict=False):
                own = jax.tree.map(operator.itemgetter(place), scored)
                yield self.network.clip_scores(own, self._clusters(clip)).of_first(len(clip.ids))

    @functools.cached_property
    def _ready(self) -> ReadyNetwork[SomeMethod]:
        return ReadyNetwork(self.network)

    @functools.cached_property
    def _proposer(self) -> Proposer | None:
        return proposer_of(self.network)

    def _clusters(self, clip: Scene) -> int | None:
        """How many a method that clusters should make."""
        wanted = self.config.clustering.clusters
        if wanted != "true":
            return None if wanted == "auto" else int(wanted)
        if clip.truth is None:
            raise InputError("This model was set to take the true number of clusters, so it needs labels.")
        return len(clip.truth.without_outliers().groups)

    def _notes(self, windows: Sequence[Scene], found: Sequence[Grouping]) -> tuple[str, ...]:
        tokens = self.network.most_groups
        full = [window for window, one in zip(windows, found, strict=True) if len(one.groups) == tokens]
        if not full:
            return ()
        return (
            f"In {len(full)} of {len(windows)} windows, first at frame {full[0].frames[0]}, groups fill all {tokens} "
            "of the model's tokens, so some may be missing or merged. The bundled model has no such limit.",
        )


def _usual_actions(found: Sequence[Grouping]) -> dict[TrackId, tuple[str, ...]]:
    """A person gets the actions that they have in at least half of their windows, and always their commonest."""
    by_person: dict[TrackId, list[tuple[str, ...]]] = {}
    for person, actions in (entry for window in found for entry in window.actions.items()):
        by_person.setdefault(person, []).append(actions)
    usual = {}
    for person, windows in by_person.items():
        counts = Counter(name for actions in windows for name in actions)
        needed = min(len(windows) / 2, max(counts.values()))
        usual[person] = tuple(name for name, count in counts.most_common() if count >= needed)
    return usual


def _main_groups(scene: Scene, episodes: Sequence[Group]) -> list[Group]:
    """Each person is in the group where they spend most time. Its score is the mean over its members' episodes."""
    scores: dict[TrackId, list[float]] = {}
    for episode in episodes:
        for member in episode.members:
            scores.setdefault(member, []).append(episode.score)
    return [
        dataclasses.replace(group, score=float(np.mean([score for one in group.members for score in scores[one]])))
        for group in scene.timed(scene.main_groups(Grouping(tuple(episodes)))).groups
    ]


@functools.cache
def _score_step(devices: tuple[jax.Device, ...]) -> Callable[[FlatNetwork[SomeMethod], Clips], PyTree[Array]]:
    """It is made once, so that each validation reuses the compiled program."""

    def scores(flat: FlatNetwork[SomeMethod], clips: Clips) -> PyTree[Array]:
        network = flat.merged()
        return network.scores(network(clips), clips)

    return jax.pmap(scores, AXIS, in_axes=(None, 0), devices=devices)


def scoring_programs(
    config: ActivitySettings, network: SomeMethod, batch: tuple[Clips, ClipLabels], devices: Sequence[jax.Device]
) -> dict[str, jax.stages.Lowered]:
    """It is the one that `predict_clips` runs."""
    each = math.ceil(config.train.examples_at_once / len(devices))
    step = cast(jax.stages.Wrapped, _score_step(tuple(devices)))
    return {"scores": step.lower(FlatNetwork.of(network), dealt_outline(batch[0], len(devices), each))}
