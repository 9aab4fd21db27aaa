"""A graph holds the pairs of people that are worth judging, and what the network is told of each."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int

from data_pipelines.geometry.neighbours import Pairs, Presence, Shared
from gadjax.models.relative.features import SUMMARY_FEATURES, summary_column
from gadjax.models.relative.neighbourhood import lasting_edges
from gadjax.models.relative.states import States
from gadjax.models.relative.summary import Stays, summary_of

MOMENTS = 8
"""The network looks at this many of the time steps that a pair shares."""
_MOMENTS_WITHOUT_TIME = 12


class Graph(NamedTuple):
    edges: Pairs
    moments: Int[np.ndarray, "E MOMENTS 2"]
    """The two people's rows, at time steps that they share."""
    period: Float[np.ndarray, " E"]
    closeness: Float[np.ndarray, "E MOMENTS"]
    """It is 1 at the instant that is judged and falls with time. Where the whole recording is judged, it is 0."""
    summary: Float[np.ndarray, "E SUMMARY_FEATURES"]
    length: Float[np.ndarray, " E"]
    """It rises with the pair's distance, and ranks the triangles."""


def whole_graph(states: States, has_time: bool) -> Graph:
    """Each edge joins two of the motion's people, and is judged once for the whole recording."""
    motion, count = states.motion, MOMENTS if has_time else _MOMENTS_WITHOUT_TIME
    presence = Presence(motion.person, motion.time, len(motion.people))
    edges, share_near = lasting_edges(motion, states.neighbourhood, presence)
    moments = np.empty((len(edges), count, 2), np.int32)
    summary = np.empty((len(edges), len(SUMMARY_FEATURES)), np.float32)
    for shared in presence.shared(edges):
        pairs = edges[shared.pairs]
        arrivals, departures = motion.seconds[presence.first[pairs]], motion.seconds[presence.last[pairs]]
        there_at_start, there_at_end = arrivals.max(1) == 0, departures.min(1) == motion.seconds[-1]
        stays = Stays(presence.counts[pairs], arrivals, departures, shared.counts, there_at_start, there_at_end)
        moments[shared.pairs] = _evenly_spaced(shared, count)
        summary[shared.pairs] = summary_of(states, shared, stays, share_near[shared.pairs])
    period, closeness = np.full(len(edges), motion.period, np.float32), np.zeros((len(edges), count), np.float32)
    return Graph(edges, moments, period, closeness, summary, summary[:, summary_column("mean_distance")])


def _evenly_spaced(shared: Shared, count: int) -> Int[np.ndarray, "E MOMENTS 2"]:
    """A pair's shared time is cut into equal parts, and a moment is the middle of one."""
    middles = (2 * np.arange(count) + 1) * shared.counts[:, None] // (2 * count)
    chosen = shared.starts[:, None] + middles
    return np.stack([shared.first[chosen], shared.second[chosen]], axis=-1)
