"""A gathering's script gives its labels, both for each row and as episodes."""

import itertools

import numpy as np
from jaxtyping import Bool, Int

from data_pipelines.datasets.frame_labels import UNLABELLED
from data_pipelines.grouping import Group, Grouping
from data_pipelines.scene import MOTION_LABELS
from data_pipelines.synthetic.gathering.script import WALKING, Tracks

_TRANSITION_SECONDS = 1
_WITHIN_REACH, _NEARBY = 1.25, 2.5


def clear_groups(tracks: Tracks, fps: int) -> Int[np.ndarray, "T N"]:
    """The groups are left unlabelled where an observer couldn't tell them."""
    return np.where(_in_transition(tracks, fps) | _look_like_a_pair(tracks), UNLABELLED, tracks.group)


def _in_transition(tracks: Tracks, fps: int) -> Bool[np.ndarray, "T N"]:
    lag = _TRANSITION_SECONDS * fps
    padded = np.pad(tracks.group, ((lag, lag), (0, 0)), "edge")
    return (padded[: -2 * lag] != tracks.group) | (padded[2 * lag :] != tracks.group)


def _look_like_a_pair(tracks: Tracks) -> Bool[np.ndarray, "T N"]:
    """Two strangers who stay close with nobody else near are an accident of the script, and real people don't."""
    distances = tracks.distances()
    nearest = distances.argmin(2)
    has_one_neighbour = ((distances < _NEARBY).sum(2) == 1) & (distances < _WITHIN_REACH).any(2)
    is_candidate = has_one_neighbour & (tracks.motion != WALKING)
    is_stranger = np.take_along_axis(tracks.group, nearest, 1) != tracks.group
    return is_candidate & np.take_along_axis(is_candidate, nearest, 1) & is_stranger


def episodes(tracks: Tracks) -> Grouping:
    """An episode ends when someone in view joins or leaves, or when the activity changes."""
    frames, people = tracks.group.shape
    stays_in_view = tracks.present[1:] & tracks.present[:-1]
    changes = stays_in_view & ((np.diff(tracks.group, axis=0) != 0) | (np.diff(tracks.motion, axis=0) != 0))
    before, who = np.nonzero(changes)
    cuts = {number: {0, frames} for number in np.unique(tracks.group[tracks.present]).tolist()}
    for numbers in (tracks.group[before, who], tracks.group[before + 1, who]):
        for number, frame in zip(numbers.tolist(), (before + 1).tolist(), strict=True):
            cuts[number].add(frame)

    groups = []
    for number, edges in cuts.items():
        is_member = (tracks.group == number) & tracks.present
        shared = np.flatnonzero(is_member.sum(1) > 1)
        for start, stop in itertools.pairwise(shared.searchsorted(sorted(edges)).tolist()):
            if start < stop:
                first, last = int(shared[start]), int(shared[stop - 1])
                members = np.flatnonzero(is_member[first : last + 1].any(0)).tolist()
                activity = MOTION_LABELS[tracks.motion[first, is_member[first].argmax()]]
                groups.append(Group(tuple(members), activity, frames=(first, last), name=str(number)))
    return Grouping.among(range(people), groups)
