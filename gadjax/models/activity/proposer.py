"""The groups that `model.proposals` starts the tokens from. The network's frozen crowd model finds them on the host."""

import weakref
from typing import NamedTuple

import jax
import numpy as np
from jaxtyping import Float, Int

from data_pipelines.geometry.neighbours import Pairs
from data_pipelines.grouping import Grouping
from data_pipelines.scene import Scene
from gadjax.config.activity import ActivityModelSettings
from gadjax.config.relative import LinkageSettings
from gadjax.grouping.pair_scores import AverageLinkage
from gadjax.models.activity.batches import Proposal
from gadjax.models.activity.methods.base import SomeMethod
from gadjax.models.activity.methods.grouping_transformer import ActivityNetwork
from gadjax.models.relative.motion import motion_of
from gadjax.models.relative.network import Ensemble
from gadjax.models.relative.scorer import RelativeScorer
from gadjax.ops.padding import padded

_CLUSTERING = AverageLinkage(LinkageSettings().threshold)


class _Recording(NamedTuple):
    """What the crowd model makes of a whole recording. People are numbered by their places in its ids."""

    edges: Pairs
    probability: Float[np.ndarray, " E"]
    group: Int[np.ndarray, " N"]
    speeds: Float[np.ndarray, "N 3"]


class Proposer:
    """It reads the longest tracks that are known of a clip's people, and remembers each recording's result."""

    def __init__(self, crowd: Ensemble, settings: ActivityModelSettings) -> None:
        # A training step uses up the network's arrays, so these are copies.
        self._scorer = RelativeScorer(jax.tree.map(lambda array: jax.device_put(np.array(array)), crowd))
        self._settings = settings
        self._known: weakref.WeakKeyDictionary[Scene, _Recording] = weakref.WeakKeyDictionary()

    def __call__(self, clip: Scene, room: int) -> Proposal:
        if (recording := clip.recording or clip) not in self._known:
            self._known[recording] = self._of_recording(recording)
        whole, tokens = self._known[recording], self._settings.tokens
        place = {track: person for person, track in enumerate(recording.ids)}
        people = np.array([place[track] for track in clip.ids], int)

        place_in_clip = np.full(len(place), -1)
        place_in_clip[people] = np.arange(len(people))
        edges = place_in_clip[whole.edges]
        inside = (edges >= 0).all(1)
        probability = np.zeros((room, room), np.float32)
        probability[*edges[inside].T] = whole.probability[inside]

        groups = np.unique(whole.group[people])[:, None] == whole.group[people]
        largest = groups[np.argsort(-groups.sum(1), kind="stable")[:tokens]]
        seeds = padded(largest[largest.sum(1) >= self._settings.min_group_size], tokens, room)
        return Proposal(probability + probability.T, seeds, padded(whole.speeds[people].astype(np.float32), room))

    def _of_recording(self, scene: Scene) -> _Recording:
        count = len(scene.ids)
        if not len(scene.row_box):
            return _Recording(np.zeros((0, 2), int), np.zeros(0), np.arange(count), np.zeros((count, 3)))
        scores = self._scorer.of_motion(scene, motion := motion_of(scene))
        group = Grouping.among(scene.ids, _CLUSTERING(scores)).labels(scene.ids)
        row_person, long_velocity = motion.people[motion.person], motion.velocity[:, 1]
        totals = np.column_stack([np.bincount(row_person, axis, count) for axis in np.abs(long_velocity).T])
        speeds = totals / np.maximum(np.bincount(row_person, minlength=count), 1)[:, None]
        return _Recording(motion.people[scores.edges], scores.affinity, np.array(group), speeds)


def proposer_of(network: SomeMethod) -> Proposer | None:
    if isinstance(network, ActivityNetwork) and network.proposals is not None:
        return Proposer(network.proposals.crowd, network.settings)
    return None
