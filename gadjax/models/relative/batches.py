"""An epoch's augmented scenes form one long list of edges, which is cut into training examples of equal size."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import jax
import numpy as np
from jaxtyping import Float, Int

from data_pipelines.geometry.neighbours import Pairs
from data_pipelines.scene import Scene
from gadjax.config.relative import RelativeSettings
from gadjax.models.relative.activities import Poses
from gadjax.models.relative.augment import augmented, with_other_people
from gadjax.models.relative.graph import Graph
from gadjax.models.relative.labelling import EdgeLabels, Lesson, PoseLabels, lesson_of
from gadjax.models.relative.neighbourhood import triangles
from gadjax.models.relative.network import Evidence, Links
from gadjax.ops.padding import padded

_EDGES_FOR_A_POSE = 8
_GENERATED_POSES_FOR_ONE_KEPT = 3  # so that the real labels have most to say about activities


class Piece(NamedTuple):
    """A piece is one training example: some edges, and some sightings where the model names activities."""

    evidence: Evidence
    links: Links
    labels: EdgeLabels
    poses: tuple[Poses, PoseLabels] | None


def evidence_of(graph: Graph, states: Float[np.ndarray, "R STATE_FEATURES"]) -> Evidence:
    return Evidence(states.take(graph.moments, axis=0), graph.period, graph.closeness, graph.summary)


def links_of(edges: Pairs, length: Float[np.ndarray, " E"]) -> Links:
    ends = np.unique(edges, return_inverse=True)[1].reshape(-1, 2)
    sides, real_triangles = triangles(ends, length)
    return Links(ends.astype(np.int32), np.ones(len(ends), bool), sides, real_triangles)


def rows_of[Tree](tree: Tree, chosen: Int[np.ndarray, " E"] | slice) -> Tree:
    """Every array in the tree keeps these places of its first axis."""
    return jax.tree.map(lambda array: array[chosen], tree)


def padded_rows[Tree](tree: Tree, size: int) -> Tree:
    """Every array in the tree is padded with zeros to this length."""
    return jax.tree.map(lambda array: padded(array, size), tree)


def _joined[Tree](trees: Sequence[Tree]) -> Tree:
    return jax.tree.map(lambda *arrays: np.concatenate(arrays), *trees)


class Epoch:
    """An epoch shows every scene once, each with an augmentation of its own."""

    def __init__(
        self, real: Sequence[Scene], generated: Sequence[Scene], config: RelativeSettings, rng: np.random.Generator
    ) -> None:
        scenes = [*(with_other_people(one, rng) if config.model.has_time else one for one in real), *generated]
        numbers = rng.permutation(len(scenes))
        lessons = [lesson_of(*augmented(scenes[number], rng), config, rng) for number in numbers]
        self._size = config.data.example_edges
        self._states = np.concatenate([lesson.states for lesson in lessons])
        self._graph, self._labels, blocks = _as_one(lessons)
        if config.model.has_time:
            # The instants of one scene are alike, so an example gets those of several.
            blocks = [blocks[number] for number in rng.permutation(len(blocks))]
        self._order = np.concatenate([np.zeros(0, int), *blocks])
        self.pieces = rng.permutation(max(math.ceil(len(self._order) / self._size), 1))

        self._poses = None
        if config.model.activities:
            steps = np.where(numbers < len(real), 1, _GENERATED_POSES_FOR_ONE_KEPT)
            kept = (rows_of(one.poses, slice(None, None, step)) for one, step in zip(lessons, steps, strict=True))
            poses, labels = _joined([one for one in kept if one is not None])
            self._poses = rows_of((poses, labels), rng.permutation(len(labels.motion)))

    @property
    def edges(self) -> int:
        return len(self._order)

    def example(self, number: int) -> Piece:
        """Past the last piece they start again, since augmentation changes how many there are."""
        piece = self.pieces[number % len(self.pieces)]
        graph, labels = rows_of((self._graph, self._labels), self._order[piece * self._size :][: self._size])
        edges = evidence_of(graph, self._states), links_of(graph.edges, graph.length), labels
        poses, count = None, math.ceil(self._size / _EDGES_FOR_A_POSE)
        if self._poses is not None:
            poses = padded_rows(
                rows_of(rows_of(self._poses, slice(piece, None, len(self.pieces))), slice(count)), count
            )
        return Piece(*padded_rows(edges, self._size), poses)


def _as_one(lessons: Sequence[Lesson]) -> tuple[Graph, EdgeLabels, list[Int[np.ndarray, " E"]]]:
    """Rows and people are renumbered, so that no message passes between graphs. The blocks list places of edges."""
    parts, blocks = [], []
    rows_before = people_before = edges_before = 0
    for lesson in lessons:
        for graph, labels, own_blocks in lesson.graphs:
            parts.append(
                (graph._replace(edges=graph.edges + people_before, moments=graph.moments + rows_before), labels)
            )
            blocks += [block + edges_before for block in own_blocks]
            people_before += graph.edges.max(initial=0) + 1
            edges_before += len(graph.edges)
        rows_before += len(lesson.states)
    return *_joined(parts), blocks
