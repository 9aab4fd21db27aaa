"""What every pair model gives, and the clusterings that turn it into groups."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from jaxtyping import Float, Int

from data_pipelines.geometry.neighbours import Pairs
from data_pipelines.grouping import Group, TrackId, id_order
from gadjax.grouping.edge_labels import label_propagation, spectral_clustering
from gadjax.grouping.linkage import Link, average_linkage, clusters_at


def no_evidence(some: list[int], others: list[int]) -> Link:
    """Two people who are never neighbours may be at the far ends of one group, so that doesn't count against it."""
    return 0, 0


@dataclass(frozen=True)
class PairScores:
    people: Sequence[TrackId]
    """The ids of those whom the edges number. Ties between equal scores go by this order."""
    edges: Pairs
    affinity: Float[np.ndarray, " E"]
    """From 0 to 1. For a trained model it is the probability that the two are together."""
    unlisted: Callable[[list[int], list[int]], Link] = no_evidence
    """For average linkage, the affinities between two clusters that no edge joins."""

    @classmethod
    def empty(cls) -> "PairScores":
        return cls((), np.zeros((0, 2), int), np.zeros(0))


class Clustering(Protocol):
    def __call__(self, scores: PairScores) -> list[Group]:
        """The groups of two or more, each with a score."""


@dataclass(frozen=True)
class AverageLinkage:
    threshold: float
    """The lowest mean affinity at which two clusters merge."""

    def __call__(self, scores: PairScores) -> list[Group]:
        return linkage_groups(scores, [self.threshold])[0]


def linkage_groups(scores: PairScores, thresholds: Sequence[float]) -> list[list[Group]]:
    """The groups at each threshold, from one pass. A group's score is the mean affinity of its last merge."""
    merges = average_linkage(scores.edges, scores.affinity, min(thresholds), scores.unlisted)

    def groups_at(threshold: float) -> list[Group]:
        groups = [
            Group(tuple(sorted((scores.people[member] for member in members), key=id_order)), score=affinity)
            for members, affinity in clusters_at(merges, threshold)
        ]
        return sorted(groups, key=lambda group: id_order(group.members[0]))

    return [groups_at(threshold) for threshold in thresholds]


@dataclass(frozen=True)
class LabelPropagation:
    threshold: float
    max_size: int
    step: float
    on_logits: bool = False
    """The bar rises to a logit of 1, as in S3R2, so it never parts a pair whose probability is above 0.73."""

    def __call__(self, scores: PairScores) -> list[Group]:
        from scipy.special import logit

        edges, strength, lowest = scores.edges, scores.affinity, self.threshold
        if self.on_logits:
            kept = scores.affinity > self.threshold
            edges, strength, lowest = edges[kept], np.minimum(logit(strength[kept]), 1), -np.inf
        labels = label_propagation(len(scores.people), edges, strength, lowest, self.max_size, self.step)
        return _labelled_groups(scores, labels)


@dataclass(frozen=True)
class SpectralClustering:
    threshold: float

    def __call__(self, scores: PairScores) -> list[Group]:
        graph = len(scores.people), scores.edges, scores.affinity
        return _labelled_groups(scores, spectral_clustering(*graph, self.threshold))


def _labelled_groups(scores: PairScores, labels: Int[np.ndarray, " N"]) -> list[Group]:
    """A group's score is the mean affinity of the edges inside it."""
    one, other = labels[scores.edges].T
    inside = one == other
    totals, counts = np.bincount(one[inside], scores.affinity[inside]), np.bincount(one[inside])
    return [
        Group(
            tuple(scores.people[person] for person in np.flatnonzero(labels == label).tolist()),
            score=float(totals[label] / counts[label]),
        )
        for label in np.flatnonzero(counts)
    ]
