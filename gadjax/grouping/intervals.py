"""The scores of a run of intervals are steadied over time, and each interval's people are clustered."""

import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple, Protocol

import numpy as np
from jaxtyping import Float, Int

from data_pipelines.geometry.neighbours import Pairs, chunks
from data_pipelines.grouping import Group, TrackId
from data_pipelines.scene import Scene
from gadjax.grouping.following import Interval
from gadjax.grouping.linkage import average_linkage, clusters_at
from gadjax.grouping.pair_scores import no_evidence
from gadjax.grouping.sightings import Sightings, SightingScores, seen_in
from gadjax.grouping.spells import spell_means

_MEMORY_SECONDS, _MEMORY_STEPS = 10, 2.5
_EDGES_TO_LINK_AT_ONCE = 1 << 15


class TimedScorer(Protocol):
    """A model that finds episodes is one of these and a threshold."""

    @property
    def activities(self) -> tuple[str, ...]: ...

    @property
    def context_seconds(self) -> float:
        """It looks no farther than this before and after an instant."""

    def sighting_scores(self, scene: Scene, sightings: Sightings, is_live: bool) -> SightingScores:
        """If the scene `is_live`, it ends with the instant that is judged."""


class Pace(NamedTuple):
    step_seconds: float
    """This is the usual time from one interval to the next."""
    pair_change_cost: float = 0
    activity_change_cost: float = 0
    """These are in probability times seconds: a change must gain that much to be believed."""

    @property
    def memory_seconds(self) -> float:
        """After a longer gap, pairs and groups start anew."""
        return max(_MEMORY_SECONDS, _MEMORY_STEPS * self.step_seconds)


class Judged(NamedTuple):
    """These are sightings with their scores, in order of time."""

    seconds: Float[np.ndarray, " S"]
    """The sightings of one interval share this."""
    person: Int[np.ndarray, " S"]
    seen: Float[np.ndarray, "S 9"]
    edges: Pairs
    affinity: Float[np.ndarray, " E"]
    activities: Float[np.ndarray, "S C"]

    @classmethod
    def joined(cls, parts: Sequence["Judged"]) -> "Judged":
        starts = np.cumsum([0, *(len(part.person) for part in parts)]).tolist()
        moved = [part._replace(edges=part.edges + start) for part, start in zip(parts, starts, strict=False)]
        return cls(*map(np.concatenate, zip(*moved, strict=True)))


def steady_activities(judged: Judged, pace: Pace) -> Float[np.ndarray, "S C"]:
    if not judged.activities.shape[1]:
        return judged.activities
    timing = pace.step_seconds, pace.memory_seconds, pace.activity_change_cost
    return spell_means(judged.person, judged.seconds, judged.activities, *timing)


def steadied(judged: Judged, threshold: float, pace: Pace) -> Judged:
    """Each pair's affinity becomes the mean of its spell together or apart, and each person's activities likewise."""
    one, two = judged.person[judged.edges].T.astype(int)
    pair = np.minimum(one, two) * (judged.person.max(initial=0) + 1) + np.maximum(one, two)
    states = np.column_stack([np.full(len(pair), threshold), judged.affinity])
    timing = pace.step_seconds, pace.memory_seconds, pace.pair_change_cost
    _, affinity = spell_means(pair, judged.seconds[judged.edges[:, 0]], states, *timing).T
    return judged._replace(affinity=affinity, activities=steady_activities(judged, pace))


def intervals_of(
    judged: Judged, threshold: float, ids: Sequence[TrackId] | dict[int, TrackId], activities: Sequence[str]
) -> Iterator[Interval]:
    """A group's score is the mean affinity of its judged pairs, and its activity its members' likeliest."""
    cluster = _clusters(len(judged.person), judged.edges, judged.affinity, threshold)
    one, two = cluster[judged.edges].T
    pairs, totals = (
        np.bincount(one[one == two], weights, len(cluster)) for weights in (None, judged.affinity[one == two])
    )
    votes = np.column_stack(
        [np.zeros(len(cluster)), *(np.bincount(cluster, p, len(cluster)) for p in judged.activities.T)]
    )
    names, activity = ("", *activities), votes.argmax(1)

    bounds = [*np.flatnonzero(np.diff(judged.seconds, prepend=-np.inf)).tolist(), len(cluster)]
    for start, stop in itertools.pairwise(bounds):
        people = [ids[person] for person in judged.person[start:stop].tolist()]
        members: dict[int, list[TrackId]] = {}
        for track, number in zip(people, cluster[start:stop].tolist(), strict=True):
            members.setdefault(number, []).append(track)
        groups = [
            Group(tuple(tracks), names[activity[number]], float(totals[number] / pairs[number]))
            for number, tracks in members.items()
            if len(tracks) > 1
        ]
        seen = dict(zip(people, seen_in(judged.seen[start:stop]), strict=True))
        yield Interval(float(judged.seconds[start]), seen, groups)


def _clusters(count: int, edges: Pairs, affinity: Float[np.ndarray, " E"], threshold: float) -> Int[np.ndarray, " S"]:
    """This is average linkage, which only has to run where strong edges connect people whom a weak one parts."""
    from scipy import sparse
    from scipy.sparse.csgraph import connected_components

    strong = affinity >= threshold
    graph = sparse.csr_array((np.ones(strong.sum(), bool), tuple(edges[strong].T)), shape=(count, count))
    _, first_member, component = np.unique(
        connected_components(graph, False)[1], return_index=True, return_inverse=True
    )
    one, two = component[edges].T
    in_doubt = np.zeros(count, bool)
    in_doubt[one[(one == two) & ~strong]] = True
    cluster = np.where(in_doubt[component], np.arange(count), first_member[component])

    doubtful = np.flatnonzero((one == two) & in_doubt[one])
    doubtful, sizes = doubtful[one[doubtful].argsort(kind="stable")], np.bincount(one[doubtful])
    bounds = np.append(0, sizes.cumsum())
    for components in chunks(sizes, _EDGES_TO_LINK_AT_ONCE):
        chosen = doubtful[bounds[components.start] : bounds[components.stop]]
        for members, _ in clusters_at(
            average_linkage(edges[chosen], affinity[chosen], threshold, no_evidence), threshold
        ):
            cluster[members] = members[0]
    return cluster
