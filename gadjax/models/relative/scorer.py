"""The relative network scores a scene's pairs, over the whole recording or at instants of it."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import jax
import numpy as np
from flax import nnx
from jaxtyping import Array, Float

from data_pipelines.geometry.neighbours import chunks
from data_pipelines.scene import MOTIONS, Scene
from gadjax.config.relative import RelativeSettings
from gadjax.grouping.pair_scores import PairScores
from gadjax.grouping.sightings import Sightings, SightingScores
from gadjax.models.relative.activities import Poses, poses_of
from gadjax.models.relative.batches import Piece, evidence_of, links_of, padded_rows, rows_of
from gadjax.models.relative.graph import Graph, whole_graph
from gadjax.models.relative.instants import Instants, graph_at, instants_of
from gadjax.models.relative.motion import Motion, motion_of
from gadjax.models.relative.network import Ensemble, Evidence, Links
from gadjax.models.relative.states import States, states_of
from gadjax.ops.outlines import outline_on
from gadjax.ops.padding import bucket, padded
from gadjax.ops.threads import in_threads

_AT_ONCE = 248
"""The networks read this many edges or sightings in one call, which keeps their work in the processor's cache.

With a power of two, all features of one moment would compete for the same lines of it.
"""
_SIGHTINGS_IN_A_GRAPH = 1024
_LEAST_LARGE_ROOM, _FINE_ROOMS_FROM = 2048, 8192
_CONTEXT_WITHOUT_TIME = 6.0
"""A model that learned only from whole recordings judges an instant by this many seconds before and after it."""


@dataclass(frozen=True)
class RelativeScorer:
    network: Ensemble
    context: float = 0

    @property
    def context_seconds(self) -> float:
        return self.context or _CONTEXT_WITHOUT_TIME

    @property
    def activities(self) -> tuple[str, ...]:
        return () if self.network.motion is None else MOTIONS

    def pair_scores(self, scene: Scene) -> PairScores:
        if len(scene.ids) < 2 or not len(scene.row_box):
            return PairScores.empty()
        return self.of_motion(scene, motion_of(scene))

    def of_motion(self, scene: Scene, motion: Motion) -> PairScores:
        """The people are in the motion's own order, so that not even ties depend on their ids."""
        graph = whole_graph(states := states_of(motion), self.network.has_time)
        people = [scene.ids[person] for person in motion.people]
        return PairScores(people, graph.edges, self._probabilities(graph, states))

    def sighting_scores(self, scene: Scene, sightings: Sightings, is_live: bool) -> SightingScores:
        instants = instants_of(states_of(motion_of(scene, is_live)), sightings, self.context_seconds)
        counts = np.bincount(instants.interval)
        bounds = np.append(0, counts.cumsum())
        parts = [instants.part(slice(*bounds[[run.start, run.stop]])) for run in chunks(counts, _SIGHTINGS_IN_A_GRAPH)]
        edges, affinity, activities = map(np.concatenate, zip(*in_threads(self._part_scores, parts), strict=True))
        return SightingScores(edges, affinity, activities[instants.sighting.argsort()])

    def _part_scores(self, instants: Instants) -> SightingScores:
        """The activities are in the instants' order."""
        graph = graph_at(instants)
        activities = self._activities(instants) if self.activities else np.zeros((len(instants.row), 0), np.float32)
        return SightingScores(instants.sighting[graph.edges], self._probabilities(graph, instants.states), activities)

    @functools.cached_property
    def _programs(self) -> "_Programs":
        return _Programs(self.network)

    def _probabilities(self, graph: Graph, states: States) -> Float[np.ndarray, " E"]:
        if not (count := len(graph.edges)):
            return np.zeros(0)
        parts = (rows_of(graph, slice(start, start + _AT_ONCE)) for start in range(0, count, _AT_ONCE))
        described = [self._programs.describe(padded_rows(evidence_of(part, states.table), _AT_ONCE)) for part in parts]
        room = _room_for(count)
        links = padded_rows(links_of(graph.edges, graph.length), room)
        edge_states = np.concatenate(described, axis=1)[:, :count]
        return np.asarray(self._programs.judge(padded(edge_states, len(edge_states), room), links), float)[:count]

    def _activities(self, instants: Instants) -> Float[np.ndarray, "S MOTIONS"]:
        poses, count = poses_of(instants, slice(None)), len(instants.row)
        parts = (rows_of(poses, slice(start, start + _AT_ONCE)) for start in range(0, count, _AT_ONCE))
        probabilities = np.concatenate([self._programs.name(padded_rows(part, _AT_ONCE)) for part in parts])[:count]
        if instants.states.motion.on_ground:
            # A point on the ground doesn't show whether someone sits.
            probabilities[:, MOTIONS.index("standing")] += probabilities[:, MOTIONS.index("sitting")]
            probabilities[:, MOTIONS.index("sitting")] = 0
        # One time step shows no motion.
        return probabilities * (np.add(*instants.in_view(instants.row)) > 0)[:, None]


def _room_for(edges: int) -> int:
    """A live stream's few edges get a small program of their own, and a crowd's get two sizes for each doubling."""
    room = _AT_ONCE if edges <= _AT_ONCE else bucket(edges, _LEAST_LARGE_ROOM)
    return 3 * room // 4 if _FINE_ROOMS_FROM < edges <= 3 * room // 4 else room


class _Programs:
    """The network is taken apart once, since that costs as much as a call."""

    def __init__(self, network: Ensemble) -> None:
        definition, variables = nnx.split(network)
        leaves, tree = jax.tree.flatten(variables)
        self.describe, self.judge, self.name = (
            functools.partial(_compiled(function, definition, tree), leaves) for function in (_describe, _judge, _name)
        )


@functools.lru_cache(32)
def _compiled(
    function: Callable[..., Array], definition: nnx.GraphDef, tree: jax.tree_util.PyTreeDef
) -> jax.stages.Wrapped:
    return jax.jit(lambda leaves, *inputs: function(nnx.merge(definition, jax.tree.unflatten(tree, leaves)), *inputs))


def _describe(network: Ensemble, evidence: Evidence) -> Float[Array, "M E D"]:
    return network.describe(evidence)


def _judge(network: Ensemble, states: Float[Array, "M E D"], links: Links) -> Float[Array, " E"]:
    return jax.nn.sigmoid(network.judge(states, links)[:, -1]).mean(0)


def _name(network: Ensemble, poses: Poses) -> Float[Array, "S MOTIONS"]:
    assert network.motion is not None
    return jax.nn.softmax(network.motion(poses))


def scoring_programs(
    config: RelativeSettings, network: Ensemble, batch: Piece, devices: Sequence[jax.Device]
) -> dict[str, jax.stages.Lowered]:
    """They are those for the smallest scenes."""
    piece = padded_rows(jax.tree.map(lambda array: array[0, :1], batch), _AT_ONCE)
    states = jax.ShapeDtypeStruct((config.model.members, _AT_ONCE, config.model.width), np.float32)
    inputs: dict[Callable[..., Array], tuple[object, ...]] = {
        _describe: (piece.evidence,),
        _judge: (states, piece.links),
    }
    if piece.poses is not None:
        inputs[_name] = piece.poses[:1]
    definition, variables = nnx.split(network)
    leaves, tree = jax.tree.flatten(variables)
    return {
        function.__name__.lstrip("_"): _compiled(function, definition, tree).lower(
            *outline_on(devices[0], (leaves, *own))
        )
        for function, own in inputs.items()
    }
