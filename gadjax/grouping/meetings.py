"""Over a whole recording, linkage would chain people who never meet through someone who stays. This parts them."""

import dataclasses
import itertools
from collections.abc import Sequence

import numpy as np
from jaxtyping import Bool, Int

from data_pipelines.geometry.neighbours import Pairs, Presence, wrapped
from data_pipelines.grouping import Group, Grouping, TrackId, id_order
from data_pipelines.scene import Scene
from gadjax.grouping.pair_scores import AverageLinkage, PairScores
from gadjax.grouping.sightings import seen_between, seen_in

_NEAR = 2  # body heights
_LEAST_SHARE = 0.2
"""Two members meet if both are with the group for this share of the time that the briefer of them is."""
_SECONDS_FOR_A_VELOCITY = 2
_ASSUMED_FPS = 25


def groups_that_meet(scene: Scene, scores: PairScores, threshold: float) -> list[Group]:
    """This is average linkage, in which two people who don't meet keep their clusters apart."""
    from scipy import sparse

    groups = AverageLinkage(threshold)(scores)
    if all(len(group.members) < 3 for group in groups):
        return groups
    scene = scene if scene.fps else dataclasses.replace(scene, fps=_ASSUMED_FPS)
    person_of = {track: person for person, track in enumerate(scene.ids)}
    edges = np.array([person_of[track] for track in scores.people])[scores.edges]
    group_of = np.array(Grouping(tuple(groups)).labels(scene.ids))
    inside = group_of[edges[:, 0]] == group_of[edges[:, 1]]
    rows = _rows_with_company(scene, edges[inside & (scores.affinity >= threshold)])
    shape = len(scene.ids), len(scene.frames)
    with_group = sparse.csr_array((np.ones(rows.sum()), (scene.row_person[rows], scene.row_time[rows])), shape)

    rows_of, place_of, apart = scene.rows_by_person(), {one: n for n, one in enumerate(scores.people)}, []
    for group in (group for group in groups if len(group.members) > 2):
        times = with_group[[person_of[member] for member in group.members]]
        if _meet((times @ times.T).toarray()).all():
            continue
        same_person = _same_person(scene, [rows_of[member] for member in group.members])
        times = sparse.csr_array(same_person) @ times
        strangers = np.argwhere(np.triu(~_meet((times @ times.T).toarray())))
        apart.append(np.array([place_of[member] for member in group.members])[strangers])
    if not sum(map(len, apart)):
        return groups
    forbidden = np.concatenate(apart)
    affinity = np.append(scores.affinity, np.full(len(forbidden), -np.inf))
    parted = dataclasses.replace(scores, edges=np.concatenate([scores.edges, forbidden]), affinity=affinity)
    # Once some are kept apart, others may merge who were not checked.
    return _within(groups, AverageLinkage(threshold)(parted))


def _rows_with_company(scene: Scene, pairs: Pairs) -> Bool[np.ndarray, " R"]:
    (x, y), heights, has_company = scene.feet.T, scene.heights, np.zeros(len(scene.row_box), bool)
    for _, _, one, two in Presence(scene.row_person, scene.row_time, len(scene.ids)).shared(pairs):
        gap = np.hypot(wrapped(x[one] - x[two], scene.period), y[one] - y[two])
        near = gap < _NEAR * (heights[one] + heights[two]) / 2
        has_company[one[near]] = has_company[two[near]] = True
    return has_company


def _meet(shared_frames: Int[np.ndarray, "N N"]) -> Bool[np.ndarray, "N N"]:
    own_frames = np.diag(shared_frames)
    return shared_frames >= _LEAST_SHARE * np.minimum.outer(own_frames, own_frames)


def _same_person(scene: Scene, tracks: Sequence[Int[np.ndarray, " F"]]) -> Int[np.ndarray, "N N"]:
    """It is 1 for the pieces of one broken track."""
    seconds = [scene.seconds[scene.row_time[rows]] for rows in tracks]
    last_stretch = [own.searchsorted(own[-1] - _SECONDS_FOR_A_VELOCITY) for own in seconds]
    first, late, last = np.array([rows[[0, start, -1]] for rows, start in zip(tracks, last_stretch, strict=True)]).T
    starts, ends = seen_in(seen_between(scene, first, first)), seen_in(seen_between(scene, late, last))
    places = range(len(tracks))
    breaks = [(one, two) for one, two in itertools.permutations(places, 2) if ends[one].goes_on_as(starts[two])]
    person = np.array(Grouping.joined(places, breaks).labels(places))
    return (person[:, None] == person).astype(int)


def _within(coarse: Sequence[Group], fine: Sequence[Group]) -> list[Group]:
    """Each fine group is cut along the coarse ones."""
    number_of = {member: number for number, group in enumerate(coarse) for member in group.members}
    groups = []
    for group in fine:
        parts: dict[int, list[TrackId]] = {}
        for member in filter(number_of.__contains__, group.members):
            parts.setdefault(number_of[member], []).append(member)
        groups += [dataclasses.replace(group, members=tuple(part)) for part in parts.values() if len(part) > 1]
    return sorted(groups, key=lambda group: id_order(group.members[0]))
