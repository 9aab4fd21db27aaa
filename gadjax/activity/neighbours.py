"""For `model.relative`: each clip's near pairs, judged from the longest tracks that are known of its people."""

import weakref
import zlib

import numpy as np
from jaxtyping import Int

from data_pipelines.scene import Scene
from gadjax.activity.method import Neighbours
from gadjax.relative.augment import augmented
from gadjax.relative.batches import evidence_of, links_of, padded_edges
from gadjax.relative.graph import Graph, graph_of
from gadjax.relative.motion import motion_of

Variant = tuple[int, int] | None
"""What an augmentation of the tracks is drawn from, or None for the tracks as they are."""

_NOBODY = Scene.from_boxes("", np.array([[[0, 0, 1, 1]]]), fps=1)
_LATEST: weakref.WeakKeyDictionary[Scene, tuple[Variant, Graph, Int[np.ndarray, "E 2"]]] = weakref.WeakKeyDictionary()


def neighbours_of(clip: Scene, room: int, variant: Variant) -> Neighbours:
    """The `room` nearest pairs."""
    recording = clip.recording or clip
    graph, edges = _graph(recording, variant) if len(recording.row_box) else _graph(_NOBODY, None)
    place = {track: person for person, track in enumerate(clip.ids)}
    # Augmentation adds people after the last, for the second halves of the tracks that it breaks.
    people = np.array([*(place.get(track, -1) for track in recording.ids), -1], np.int32).take(edges, mode="clip")
    chosen = np.flatnonzero((people >= 0).all(1))
    chosen = chosen[graph.summary[chosen, 0].argsort(kind="stable")[:room]]
    links = links_of(people[chosen], graph.summary[chosen])
    return padded_edges(Neighbours(evidence_of(graph, chosen), links, people[chosen]), room)


def _graph(recording: Scene, variant: Variant) -> tuple[Graph, Int[np.ndarray, "E 2"]]:
    if recording not in _LATEST or _LATEST[recording][0] != variant:
        scene = recording
        if variant is not None:
            scene = augmented(recording, np.random.default_rng([*variant, zlib.crc32(recording.name.encode())]))[0]
        graph = graph_of(motion := motion_of(scene))
        _LATEST[recording] = variant, graph, motion.people[graph.edges]
    return _LATEST[recording][1:]
