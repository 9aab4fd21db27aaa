"""Training samples: a few whole groups of one scene, with the edges that are worth learning from."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import jax
import numpy as np
from jaxtyping import Bool, Float16, Int

from data_pipelines.feeding.crop_features import CropFeatures
from data_pipelines.feeding.sampling import clip_at
from data_pipelines.geometry.neighbours import Pairs, Presence
from data_pipelines.grouping import Grouping
from data_pipelines.scene import Scene, truth_of
from gadjax.config.whole_recordings import TrackEdgeSettings
from gadjax.models.group_transformer.losses import Edges
from gadjax.models.group_transformer.rows import Layout, Rows, Sizes, near_edges
from gadjax.ops.arrays import Tensor
from gadjax.ops.dealing import stack
from gadjax.ops.padding import bucket, padded

_DROPPED_FRAMES = 0.5


class GroupSample(NamedTuple):
    layout: Layout
    appearance: Float16[np.ndarray, "R D"] | None
    edges: Edges


def choose_rows(scene: Scene, groups: int, rng: np.random.Generator) -> Bool[np.ndarray, " R"]:
    """Draw a person, add their whole group, and repeat. A person alone is a group."""
    labels = np.array(truth_of(scene).labels(scene.ids))
    drawn = list(dict.fromkeys(labels[rng.permutation(np.unique(scene.row_person))].tolist()))[:groups]
    return np.isin(labels, drawn)[scene.row_person]


def training_edges(scene: Scene, x_scale: float, distance: float) -> Pairs:
    """The near pairs, and all the true ones."""
    labels, people = np.array(truth_of(scene).labels(scene.ids)), np.unique(scene.row_person)
    true = people[np.argwhere(np.tril(labels[people, None] == labels[people], -1))]
    return np.unique(np.concatenate([near_edges(scene, x_scale, distance, 0), true]), axis=0)


def labelled_edges(scene: Scene, edges: Pairs, dropped_share: float, rng: np.random.Generator) -> Edges:
    labels = np.array(truth_of(scene).labels(scene.ids))[edges]
    parts = list(Presence(scene.row_person, scene.row_time, len(scene.ids)).shared(edges))
    pairs: Int[np.ndarray, "S 2"] = np.concatenate([np.stack([part.first, part.second], axis=1) for part in parts])
    edge = np.arange(len(edges)).repeat(np.concatenate([part.counts for part in parts]))
    kept = rng.random(len(edge)) >= dropped_share
    return Edges(
        together=labels[:, 0] == labels[:, 1],
        real=np.ones(len(edges), bool),
        pairs=pairs[kept],
        edge=edge[kept],
        real_pairs=np.ones(kept.sum(), bool),
    )


def padded_edges(edges: Edges, count: int, shared_frames: int) -> Edges:
    lengths = count, count, shared_frames, shared_frames, shared_frames
    return Edges._make(padded(np.asarray(array), length) for array, length in zip(edges, lengths, strict=True))


class DrawnGroups(NamedTuple):
    scene: Scene
    """It has only the drawn people's rows."""
    appearance: Float16[np.ndarray, "R D"] | None
    pairs: Pairs
    edges: Edges
    """These are the same pairs, with their labels and some of their shared frames."""


def drawn_groups(
    config: TrackEdgeSettings, scenes: Sequence[Scene], features: CropFeatures | None, position: int
) -> DrawnGroups:
    """This is the sample at that place among all of a run's."""
    scene, rng = clip_at(scenes, config.seed, position), np.random.default_rng([config.seed, 1, position])
    chosen = choose_rows(scene, config.model.groups_in_sample, rng)
    part, appearance = scene.only(chosen), None if features is None else features.of(scene)[chosen]
    pairs = training_edges(part, config.model.x_scale, config.edges.training_distance)
    return DrawnGroups(part, appearance, pairs, labelled_edges(part, pairs, _DROPPED_FRAMES, rng))


class SampleBatch(NamedTuple):
    rows: Rows
    appearance: Float16[Tensor, "B R D"] | None
    edges: Edges


class _Room(NamedTuple):
    """What a sample's arrays are padded to."""

    rows: Sizes
    edges: int
    pairs: int

    @classmethod
    def at(cls, level: int, most_frames: int) -> "_Room":
        """All sizes grow together, level by level, so that a run compiles only a few shapes."""
        present, seats = 256 << level, 16 << level // 2
        rows = Sizes(present, absent=max(present // 2, 256), frames=min(present, bucket(most_frames, 16)), seats=seats)
        return cls(rows, edges=2 * seats**2, pairs=present * seats // 8)

    def holds(self, sample: GroupSample) -> bool:
        needed = (*sample.layout.sizes, len(sample.edges.real), len(sample.edges.edge))
        return all(count <= most for count, most in zip(needed, (*self.rows, self.edges, self.pairs), strict=True))

    def filled(self, sample: GroupSample) -> SampleBatch:
        return SampleBatch(
            sample.layout.rows(self.rows),
            None if sample.appearance is None else padded(sample.appearance, self.rows.present),
            padded_edges(sample.edges, self.edges, self.pairs),
        )


def stacked(samples: Sequence[GroupSample], most_frames: int) -> SampleBatch:
    """In the smallest room that holds each of them."""
    rooms = (_Room.at(level, most_frames) for level in itertools.count())
    room = next(room for room in rooms if all(map(room.holds, samples)))
    return stack([room.filled(sample) for sample in samples])


def empty_batch(size: int, level: int, most_frames: int, appearance_width: int) -> SampleBatch:
    """Nothing but padding, in the shapes of this level."""
    scene = Scene.from_boxes("", np.ones((1, 2, 4)), image_size=(1, 1), truth=Grouping())
    appearance = np.zeros((2, appearance_width), np.float16) if appearance_width else None
    edges = labelled_edges(scene, np.array([[1, 0]]), 0, np.random.default_rng(0))
    example = _Room.at(level, most_frames).filled(GroupSample(Layout(scene, 1), appearance, edges))
    return stack([jax.tree.map(np.zeros_like, example)] * size)
