"""A lesson is what one scene teaches in one epoch: about its whole length, and about some of its instants."""

import math
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int
from scipy import sparse
from scipy.sparse.csgraph import reverse_cuthill_mckee

from data_pipelines.datasets.frame_labels import UNLABELLED, labelled_times
from data_pipelines.geometry.neighbours import Pairs
from data_pipelines.scene import MOTION_LABELS, Scene
from gadjax.config.relative import RelativeSettings
from gadjax.grouping.sightings import sightings_of
from gadjax.models.relative.activities import Poses, poses_of
from gadjax.models.relative.graph import Graph, whole_graph
from gadjax.models.relative.instants import Instants, graph_at, instants_of
from gadjax.models.relative.motion import motion_of
from gadjax.models.relative.states import States, states_of
from gadjax.ops.arrays import Tensor

_LIVE, _SHORT_CONTEXT = 0.3, 0.12
"""These are the probabilities that a scene is shown without its future, and with little time on either side."""
_LIVE_SHARE_OF_CONTEXT = 0.5
_SECONDS_BETWEEN_INSTANTS = 1


class EdgeLabels(NamedTuple):
    together: Bool[Tensor, " E"]
    weight: Float[Tensor, " E"]


class PoseLabels(NamedTuple):
    motion: Int[Tensor, " S"]
    """It is a place in `MOTION_LABELS`, so padding has none."""


class LabelledGraph(NamedTuple):
    graph: Graph
    labels: EdgeLabels
    blocks: list[Int[np.ndarray, " E"]]
    """Each block lists edges that pass messages to each other, in the order in which they go into examples."""


class Lesson(NamedTuple):
    states: Float[np.ndarray, "R STATE_FEATURES"]
    graphs: list[LabelledGraph]
    poses: tuple[Poses, PoseLabels] | None


def lesson_of(
    scene: Scene, group: Int[np.ndarray, " N"] | None, config: RelativeSettings, rng: np.random.Generator
) -> Lesson:
    """`group` is each track's label, where groups last. A model with time needs the scene's rows to be labelled."""
    shares = _shares_of_context(rng) if config.model.has_time else (1, 1)
    states = states_of(motion_of(scene, is_live=not shares[1]))
    graphs = [] if group is None else [_whole_recording(states, group, config.model.has_time)]
    if not config.model.has_time:
        return Lesson(states.table, graphs, None)

    assert scene.row_group is not None and scene.row_motion is not None
    times = _some_times(scene, config.data.instants, rng)
    sightings = sightings_of(scene, times, times, times)
    instants = instants_of(states, sightings, config.model.context_seconds, shares)
    rows = sightings.first_row[instants.sighting]
    graphs.append(_at_instants(instants, scene.row_group[rows]))
    motion = scene.row_motion[rows]
    if scene.on_ground:
        motion = np.where(motion == MOTION_LABELS.index("sitting"), MOTION_LABELS.index("standing"), motion)
    labelled = np.flatnonzero(motion) if config.model.activities else np.zeros(0, int)
    return Lesson(states.table, graphs, (poses_of(instants, labelled), PoseLabels(motion[labelled].astype(np.int32))))


def _some_times(scene: Scene, gain: float, rng: np.random.Generator) -> Int[np.ndarray, " I"]:
    """A scene's share of an epoch grows as the square root of its labels, so that no single one takes over."""
    times = labelled_times(scene)
    times = times[np.isin(times, scene.row_time)]
    distinct = len(np.unique(scene.seconds[times] // _SECONDS_BETWEEN_INSTANTS))
    people_in_view = len(scene.row_time) / len(np.unique(scene.row_time))
    count = min(math.ceil(gain * math.sqrt(distinct / people_in_view)), distinct)
    return np.sort(rng.choice(times, count, replace=False))


def _shares_of_context(rng: np.random.Generator) -> tuple[float, float]:
    draw = rng.random()
    if draw < _LIVE:
        return _LIVE_SHARE_OF_CONTEXT, 0
    if draw < _LIVE + _SHORT_CONTEXT:
        return rng.random() ** 3, rng.random() ** 3
    return 1, 1


def _whole_recording(states: States, group: Int[np.ndarray, " N"], has_time: bool) -> LabelledGraph:
    graph, people = whole_graph(states, has_time), states.motion.people
    return LabelledGraph(graph, _labels(graph.edges, group[people]), [_neighbourly_order(graph.edges, len(people))])


def _at_instants(instants: Instants, group: Int[np.ndarray, " S"]) -> LabelledGraph:
    graph = graph_at(instants)
    one, two = group[graph.edges].T
    # All pairs weigh the same, so that the network's output is a probability.
    labels = EdgeLabels(one == two, ((one != UNLABELLED) & (two != UNLABELLED)).astype(np.float32))
    order = _neighbourly_order(graph.edges, len(group))
    interval = instants.interval[graph.edges[order, 0]]
    order = order[interval.argsort(kind="stable")]
    return LabelledGraph(graph, labels, np.split(order, np.bincount(interval).cumsum()[:-1]))


def _neighbourly_order(edges: Pairs, people: int) -> Int[np.ndarray, " E"]:
    """The order keeps a person's edges close together, so that a cut parts few of them."""
    if not len(edges):
        return np.zeros(0, int)
    adjacency = sparse.csr_array((np.ones(len(edges)), tuple(edges.T)), shape=(people, people))
    ranks = reverse_cuthill_mckee(adjacency).argsort()[edges]
    return np.lexsort((ranks.max(1), ranks.min(1)))


def _labels(edges: Pairs, group: Int[np.ndarray, " N"]) -> EdgeLabels:
    """The metric counts groups and not pairs, so each of a large group's many pairs weighs less."""
    together = group[edges[:, 0]] == group[edges[:, 1]]
    companions = np.bincount(edges[together].ravel(), minlength=len(group))[edges].mean(1)
    weight = np.where(together, np.maximum(companions, 1) ** -0.5, 1)
    return EdgeLabels(together, weight.astype(np.float32))
