"""The baseline beside every score: people who stay close together are a group."""

import dataclasses
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from jaxtyping import Float

from data_pipelines.dataset import groups_in, recordings
from data_pipelines.geometry.neighbours import Pairs, Presence, ever_within, wrapped
from data_pipelines.grouping import Grouping
from data_pipelines.scene import Scene
from gadjax.grouping.episodes import episodes_at, judged
from gadjax.grouping.linkage import Link
from gadjax.grouping.pair_scores import PairScores, linkage_groups
from gadjax.grouping.sightings import Sightings, SightingScores
from gadjax.models.options import Options
from gadjax.models.pair_model import OverTime

DEFAULT_THRESHOLD = 0.7
# Up to this many people, looking at every pair is quicker than searching for the near ones.
_FEW_PEOPLE = 48
_LINKAGE_REACH = 3
"""In an interval, pairs up to this many thresholds apart count against a merge."""


class Affinities:
    """exp(−distance), where distance is between the feet, in body heights, and averaged over shared frames."""

    def __init__(self, scene: Scene) -> None:
        self._presence = Presence(scene.row_person, scene.row_time, len(scene.ids))
        (self._x, self._y), self._heights, self._period = scene.feet.T, scene.heights, scene.period

    def __call__(self, pairs: Pairs) -> Float[np.ndarray, " E"]:
        parts = []
        for shared in self._presence.shared(pairs):
            one, two = shared.first, shared.second
            gaps = np.hypot(wrapped(self._x[one] - self._x[two], self._period), self._y[one] - self._y[two])
            total = shared.reduce(np.add, 2 * gaps / (self._heights[one] + self._heights[two]))
            parts.append(np.exp(-total / np.maximum(shared.counts, 1)) * (shared.counts > 0))
        return np.concatenate(parts)

    def between(self, some: list[int], others: list[int]) -> Link:
        pairs = np.stack([np.repeat(some, len(others)), np.tile(others, len(some))], axis=1)
        return float(self(pairs).sum()), len(pairs)


@dataclass(frozen=True)
class DistanceScorer:
    reach: float
    """The scores include every pair that is this many body heights apart or less."""
    activities: tuple[str, ...] = ()
    context_seconds: float = 0

    def pair_scores(self, scene: Scene) -> PairScores:
        affinities, people = Affinities(scene), np.arange(len(scene.ids))
        if len(people) <= _FEW_PEOPLE:
            pairs = np.argwhere(people[:, None] > people)
            return PairScores(scene.ids, pairs, affinities(pairs), affinities.between)
        pairs = ever_within(scene.feet, self.reach * scene.heights, scene.row_person, scene.row_time, scene.period)
        values = affinities(pairs)
        is_near = values >= np.exp(-self.reach)
        return PairScores(scene.ids, pairs[is_near], values[is_near], affinities.between)

    def sighting_scores(self, scene: Scene, sightings: Sightings, is_live: bool) -> SightingScores:
        """Each sighting counts as a person of its own, who is seen in a few of its frames."""
        first_and_last = scene.row_time[np.concatenate([sightings.first_row, sightings.last_row])]
        frames = np.unique(np.append(first_and_last, scene.seconds.searchsorted(sightings.seconds)))
        rows = np.flatnonzero(np.isin(scene.row_time, frames))
        starts = sightings.person * len(scene.row_box) + sightings.first_row
        order = starts.argsort()
        sighting = order[starts[order].searchsorted(scene.row_person[rows] * len(scene.row_box) + rows, "right") - 1]
        split = scene.only(rows, ids=tuple(range(len(starts))), row_person=sighting, truth=None)
        reach = _LINKAGE_REACH * self.reach * split.heights
        pairs = ever_within(split.feet, reach, split.row_person, split.row_time, split.period)
        affinity = Affinities(split)(pairs)
        near = affinity >= math.exp(-_LINKAGE_REACH * self.reach)
        return SightingScores(pairs[near], affinity[near], np.zeros((len(starts), 0), np.float32))


@dataclass(frozen=True)
class DistanceModel(OverTime):
    """The rule in a model's place. It needs no weights."""

    threshold: float = DEFAULT_THRESHOLD
    """In body heights. Average linkage merges clusters down to an affinity of exp(−threshold)."""
    activities: tuple[str, ...] = ()

    def scorer_for(self, threshold: float) -> DistanceScorer:
        return DistanceScorer(-math.log(threshold))

    def usual_threshold(self) -> float:
        return math.exp(-self.threshold)

    def find(self, scene: Scene, options: Options) -> Grouping:
        if scene.on_ground:
            scene.frame_rate()  # only their speed shows that points are not in metres
        if scene.fps is not None or options.whole_recording:
            return super().find(scene, options)
        found = super().find(scene, dataclasses.replace(options, whole_recording=True))
        note = "The frame rate is unknown, so each person has one group for the whole recording. --fps gives episodes."
        return dataclasses.replace(found, notes=(note,))


def distance_groupings(scene: Scene, thresholds: Sequence[float], whole_recording: bool = True) -> list[Grouping]:
    """The rule's groups at each threshold, from one pass."""
    scene = scene.as_grouped()
    scorer, lowest = DistanceScorer(max(thresholds)), [math.exp(-threshold) for threshold in thresholds]
    if whole_recording:
        return [Grouping.among(scene.ids, groups) for groups in linkage_groups(scorer.pair_scores(scene), lowest)]
    scores, groupings = judged(scene, scorer), []
    for affinity in lowest:
        near = scores.affinity >= affinity**_LINKAGE_REACH
        groupings.append(
            episodes_at(scene, scores._replace(edges=scores.edges[near], affinity=scores.affinity[near]), affinity)
        )
    return groupings


def distance_rule(clips: Sequence[Scene], thresholds: Sequence[float], whole_recording: bool) -> list[list[Grouping]]:
    """For each threshold, every clip's groups. A clip of a single frame gets its part of its recording's."""
    found = {recording: distance_groupings(recording, thresholds, whole_recording) for recording in recordings(clips)}
    return [
        groups_in(clips, {recording: groupings[place] for recording, groupings in found.items()})
        for place in range(len(thresholds))
    ]
