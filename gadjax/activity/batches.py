"""From sampled clips to padded arrays."""

import weakref
from collections.abc import Sequence
from typing import Any

import jax
import numpy as np
from jaxtyping import Int

from data_pipelines.sampling import Sample
from data_pipelines.scene import Scene, truth_of
from gadjax.activity.method import Clips, Labels, Neighbours
from gadjax.activity.needs import check_people
from gadjax.padding import bucket
from gadjax.relative.batches import evidence_of, links_of, padded_edges
from gadjax.relative.graph import Graph, graph_of
from gadjax.relative.motion import motion_of

_SMALLEST_BUCKET = 16
_PAIRS_EACH = 4
_GRAPHS: weakref.WeakKeyDictionary[Scene, tuple[Graph, Int[np.ndarray, "E 2"]]] = weakref.WeakKeyDictionary()


def _people_bucket(sample: Sample) -> int:
    check_people(sample.clips)
    return bucket(max(len(clip.ids) for clip in sample.clips), _SMALLEST_BUCKET)


def clip_inputs(sample: Sample, frames: Any = None, relative: bool = False) -> Clips:
    """Pixels are flipped here. Stored maps must already be those of the flipped frames."""
    people, flipped = _people_bucket(sample), sample.flipped
    boxes: Any = np.full((*sample.real.shape, people, 4), np.nan, np.float32)
    for clip, times, real, clip_boxes in zip(sample.clips, sample.times, sample.real, boxes, strict=True):
        clip_boxes[real, : len(clip.ids)] = clip.boxes()[times[real]] / np.tile(clip.size_of_image(), 2)
    boxes[flipped, ..., ::2] = 1 - boxes[flipped, ..., 2::-2]
    if flipped.any() and frames is not None and frames.dtype == np.uint8:
        frames = np.stack([clip[:, :, ::-1] if flip else clip for clip, flip in zip(frames, flipped, strict=True)])
    neighbours = None
    if relative:
        each = [_neighbours(clip, _PAIRS_EACH * people) for clip in sample.clips]
        neighbours = jax.tree.map(lambda *arrays: np.stack(arrays), *each)
    masks: tuple = ~np.isnan(boxes[..., 0]), sample.real, np.array([clip.panorama for clip in sample.clips])
    return Clips(frames, np.nan_to_num(boxes), masks[0], masks[1], masks[2], neighbours)


def _neighbours(clip: Scene, room: int) -> Neighbours:
    """The nearest pairs, judged from the longest tracks that are known of them."""
    recording = clip.recording or clip
    if not len(recording.row_box):
        recording = Scene.from_boxes("", np.array([[[0, 0, 1, 1]]]), fps=1)
    if recording not in _GRAPHS:
        graph = graph_of(motion := motion_of(recording))
        _GRAPHS[recording] = graph, motion.people[graph.edges]
    graph, edges = _GRAPHS[recording]
    place = {track: person for person, track in enumerate(clip.ids)}
    people = np.array([place.get(track, -1) for track in recording.ids], np.int32)[edges]
    chosen = np.flatnonzero((people >= 0).all(1))
    chosen = chosen[graph.summary[chosen, 0].argsort(kind="stable")[:room]]
    evidence = evidence_of(graph, chosen)
    return padded_edges(Neighbours(evidence, links_of(people[chosen], graph.summary[chosen]), people[chosen]), room)


def clip_labels(sample: Sample, activities: Sequence[str], min_group_size: int) -> Labels:
    people = _people_bucket(sample)
    members: Any = np.zeros((len(sample.clips), people // min(min_group_size, 2), people), bool)
    activity: Any = np.zeros(members.shape[:2], np.int32)
    for place, clip in enumerate(sample.clips):
        for number, group in enumerate(truth_of(clip).at_least(min_group_size).groups):
            members[place, number, [clip.ids.index(member) for member in group.members]] = True
            activity[place, number] = activities.index(group.activity)
    return Labels(members, activity)
