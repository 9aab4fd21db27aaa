"""From sampled clips to padded arrays."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from data_pipelines.sampling import Sample
from data_pipelines.scene import truth_of
from gadjax.activity.losses import Labels
from gadjax.activity.needs import check_people
from gadjax.activity.network import Clips
from gadjax.padding import bucket

_SMALLEST_BUCKET = 16


def _people_bucket(sample: Sample) -> int:
    check_people(sample.clips)
    return bucket(max(len(clip.ids) for clip in sample.clips), _SMALLEST_BUCKET)


def clip_inputs(sample: Sample, frames: Any = None) -> Clips:
    boxes: Any = np.full((*sample.real.shape, _people_bucket(sample), 4), np.nan, np.float32)
    for clip, times, real, clip_boxes in zip(sample.clips, sample.times, sample.real, boxes, strict=True):
        clip_boxes[real, : len(clip.ids)] = clip.boxes()[times[real]] / np.tile(clip.size_of_image(), 2)
    real_frames: Any = sample.real
    return Clips(frames, np.nan_to_num(boxes), ~np.isnan(boxes[..., 0]), real_frames)


def clip_labels(sample: Sample, activities: Sequence[str], min_group_size: int) -> Labels:
    people = _people_bucket(sample)
    members: Any = np.zeros((len(sample.clips), people, people), bool)
    activity: Any = np.zeros((len(sample.clips), people), np.int32)
    for place, clip in enumerate(sample.clips):
        for number, group in enumerate(truth_of(clip).at_least(min_group_size).groups):
            members[place, number, [clip.ids.index(member) for member in group.members]] = True
            activity[place, number] = activities.index(group.activity)
    return Labels(members, activity)
