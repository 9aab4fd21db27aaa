"""A tracker may give an id that has long been out of use to someone else."""

import dataclasses
import itertools
import math
from collections.abc import Callable

import numpy as np

from data_pipelines.geometry.chunks import row_chunks
from data_pipelines.grouping import Group, Grouping, TrackId
from data_pipelines.scene import Scene

_LONG_GAP_SECONDS = 30
"""Trackers give up on a lost person after a few seconds."""
_LONG_GAP_STEPS = 10
"""Tracks that are sparse throughout have no gaps."""
_SAMPLED_STEPS = 1 << 20


def split_at_gaps(scene: Scene) -> tuple[Scene, dict[TrackId, TrackId]]:
    """Each appearance of an id becomes a person of its own. The mapping gives their ids in `scene`."""
    seconds, seen = scene.seconds, scene.times_by_person()
    stride = len(scene.row_time) // _SAMPLED_STEPS + 1
    steps = np.concatenate([[], *(seconds[times[1::stride]] - seconds[times[:-1:stride]] for times in seen.values())])
    long_gap = max(_LONG_GAP_SECONDS, _LONG_GAP_STEPS * np.median(steps) if len(steps) else 0)
    arrivals = {
        person: times[np.diff(seconds[times], prepend=-np.inf) > long_gap] for person, times in enumerate(seen.values())
    }
    del seen  # it is as large as the new column
    if all(len(times) <= 1 for times in arrivals.values()):
        return scene, {track: track for track in scene.ids}
    person = np.repeat(list(arrivals), [len(times) for times in arrivals.values()])
    # One number for a person and a time lets one binary search find a row's appearance.
    keys = person * len(scene.frames) + np.concatenate(list(arrivals.values()))
    row_person = np.empty_like(scene.row_person)
    for rows in row_chunks(len(row_person)):
        row_keys = scene.row_person[rows].astype(np.int64) * len(scene.frames) + scene.row_time[rows]
        row_person[rows] = keys.searchsorted(row_keys, "right") - 1
    owners: dict[TrackId, TrackId] = {number: scene.ids[place] for number, place in enumerate(person)}
    return dataclasses.replace(scene, ids=tuple(owners), row_person=row_person, truth=None), owners


def predict_by_appearance(predict: Callable[[Scene], Grouping], scene: Scene) -> Grouping:
    """No group follows an id across a long gap, and the result still has the scene's own ids.

    The ids of a scene that has labels are vouched for, so they stay whole.
    """
    if scene.fps is None or scene.truth is not None:
        return predict(scene)
    split, owners = split_at_gaps(scene)
    if split is scene:
        return predict(scene)
    found, tenures = predict(split), _tenures(split, owners)
    groups = []
    for group, number, span in zip(found.groups, found.numbers, split.spans(found.groups), strict=True):
        stretches = _stretches(group, span, owners, tenures) if span else []
        name = str(number) if group.name or len(stretches) > 1 else ""
        groups += [dataclasses.replace(stretch, name=name) for stretch in stretches]
    return dataclasses.replace(found, groups=tuple(groups), outliers=Grouping.among(scene.ids, groups).outliers)


def _tenures(split: Scene, owners: dict[TrackId, TrackId]) -> dict[TrackId, tuple[float, float]]:
    """Each appearance holds its id from one frame to another, until the next appearance takes it over."""
    seen = split.times_by_person()
    tenures: dict[TrackId, tuple[float, float]] = {}
    for _, of_one_id in itertools.groupby(owners, key=owners.__getitem__):
        appearances = list(of_one_id)
        takeovers = [int(split.frames[seen[later][0]]) for later in appearances[1:]]
        bounds = itertools.pairwise([-math.inf, *takeovers, math.inf])
        tenures |= {one: (first, stop - 1) for one, (first, stop) in zip(appearances, bounds, strict=True)}
    return tenures


def _stretches(
    group: Group, span: tuple[int, int], owners: dict[TrackId, TrackId], tenures: dict[TrackId, tuple[float, float]]
) -> list[Group]:
    """A group loses a member when someone else gets their id, or that id would be in two places at once."""
    first, last = span
    changes = {edge for member in group.members for edge in (tenures[member][0], tenures[member][1] + 1)}
    starts = [first, *sorted(int(frame) for frame in changes if first < frame <= last)]

    def members_at(frame: int) -> tuple[TrackId, ...]:
        return tuple(owners[member] for member in group.members if tenures[member][0] <= frame <= tenures[member][1])

    stretches = []
    pieces = itertools.pairwise([*starts, last + 1])
    for members, alike in itertools.groupby(pieces, key=lambda piece: members_at(piece[0])):
        edges = [edge for piece in alike for edge in piece]
        if len(members) >= min(len(group.members), 2):
            stretches.append(dataclasses.replace(group, members=members, frames=(edges[0], edges[-1] - 1)))
    return stretches
