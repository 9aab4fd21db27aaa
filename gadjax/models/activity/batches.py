"""The arrays that the activity model reads, and how sampled clips are padded into them."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int, UInt8

from data_pipelines.feeding.sampling import ClipSample
from data_pipelines.scene import Scene, truth_of
from gadjax.models.clips import check_people
from gadjax.ops.arrays import Tensor
from gadjax.ops.dealing import stack
from gadjax.ops.padding import bucket

_SMALLEST_ROOM, _LARGEST_USUAL_ROOM = 16, 96


class Proposal(NamedTuple):
    probability: Float[Tensor, "B N N"]
    """That two people are together, and 0 for those who are never near."""
    seeds: Bool[Tensor, "B K N"]
    speeds: Float[Tensor, "B N 3"]
    """Each person's mean along x, along y and in height."""


class Clips(NamedTuple):
    frames: UInt8[Tensor, "B T H W 3"] | Float[Tensor, "B T h w C"] | None
    """Pixels, or a frozen backbone's stored feature maps of them."""
    boxes: Float[Tensor, "B T N 4"]
    """Normalised corners."""
    present: Bool[Tensor, "B T N"]
    real_frames: Bool[Tensor, "B T"]
    wraps: Bool[Tensor, " B"] | None = None
    """Which clips are panoramas."""
    proposal: Proposal | None = None
    aspect: Float[Tensor, " B"] | None = None
    """Each image's height over its width, before any resizing."""

    @property
    def seen(self) -> Bool[Array, "B N"]:
        """Who is present in any of the frames. Nobody else counts."""
        return jnp.any(self.present, axis=-2)


class ClipLabels(NamedTuple):
    members: Bool[Tensor, "B G N"]
    """A row with no member is padding."""
    activity: Int[Tensor, "B G"] | Bool[Tensor, "B G C"]
    """A group has one class, or for a multi-label model any number."""
    actions: Bool[Tensor, "B N A"] | None = None
    """These are each person's own. Someone who has none is unlabelled."""


def usual_room(clips: Sequence[Scene]) -> int:
    """How many people every batch of these clips is padded to, so that one program serves them all, or nearly."""
    most = max((len(clip.ids) for clip in clips), default=1)
    return min(max(math.ceil(most / _SMALLEST_ROOM), 1) * _SMALLEST_ROOM, _LARGEST_USUAL_ROOM)


def _room_for(sample: ClipSample, usual: int) -> int:
    check_people(sample.clips)
    most = max(len(clip.ids) for clip in sample.clips)
    return usual if most <= usual else bucket(most, usual)


def clip_inputs(
    sample: ClipSample,
    frames: UInt8[np.ndarray, "B T H W 3"] | Float[np.ndarray, "B T h w C"] | None = None,
    proposer: Callable[[Scene, int], Proposal] | None = None,
    room: int = _SMALLEST_ROOM,
) -> Clips:
    """Pixels are flipped here. Stored feature maps must already be those of the flipped frames."""
    people, flipped = _room_for(sample, room), sample.flipped
    boxes = np.full((*sample.real.shape, people, 4), np.nan, np.float32)
    for clip, times, real, clip_boxes in zip(sample.clips, sample.times, sample.real, boxes, strict=True):
        clip_boxes[real, : len(clip.ids)] = clip.boxes()[times[real]] / np.tile(clip.size_of_image(), 2)
    left, right = boxes[flipped, ..., 0], boxes[flipped, ..., 2]
    boxes[flipped, ..., 0], boxes[flipped, ..., 2] = 1 - right, 1 - left
    if flipped.any() and frames is not None and frames.dtype == np.uint8:
        frames = np.stack([clip[:, :, ::-1] if flip else clip for clip, flip in zip(frames, flipped, strict=True)])
    return Clips(
        frames,
        np.nan_to_num(boxes),
        present=~np.isnan(boxes[..., 0]),
        real_frames=sample.real,
        wraps=np.array([clip.panorama for clip in sample.clips]),
        proposal=None if proposer is None else stack([proposer(clip, people) for clip in sample.clips]),
        aspect=np.array([height / width for width, height in map(Scene.size_of_image, sample.clips)], np.float32),
    )


def clip_labels(
    sample: ClipSample,
    activities: Sequence[str],
    min_group_size: int,
    room: int = _SMALLEST_ROOM,
    multi_label: bool = False,
    actions: Sequence[str] = (),
) -> ClipLabels:
    people = _room_for(sample, room)
    most_groups = people // min(min_group_size, 2)
    members = np.zeros((len(sample.clips), most_groups, people), bool)
    named = np.zeros((len(sample.clips), most_groups, len(activities)), bool)
    acting = np.zeros((len(sample.clips), people, len(actions)), bool)
    for place, clip in enumerate(sample.clips):
        for number, group in enumerate(truth_of(clip).at_least(min_group_size).groups):
            members[place, number, [clip.ids.index(member) for member in group.members]] = True
            names = group.activities if multi_label else [group.activity]
            named[place, number, [activities.index(name) for name in names]] = True
        for person, names in truth_of(clip).actions.items() if actions else ():
            acting[place, clip.ids.index(person)] = [action in names for action in actions]
    return ClipLabels(members, named if multi_label else named.argmax(-1).astype(np.int32), acting if actions else None)
