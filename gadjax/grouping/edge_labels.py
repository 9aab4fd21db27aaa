"""The paper has two ways from affinities to groups. Both give each person a label."""

import itertools
import operator
from collections.abc import Iterable

import numpy as np
from jaxtyping import Float, Int
from scipy import sparse
from scipy.sparse.csgraph import connected_components, minimum_spanning_tree

from data_pipelines.geometry.neighbours import Pairs
from gadjax.grouping.spectral import spectral_labels

_MANY_EDGES = 100_000


def label_propagation(
    people: int, edges: Pairs, affinity: Float[np.ndarray, " E"], threshold: float, max_size: int, step: float
) -> Int[np.ndarray, " N"]:
    """Groups are connected components, with the threshold raised step by step in those of more than `max_size` people.

    People whom no threshold can part, since their affinities are 1, stay one group whatever its size.
    """
    kept = affinity > threshold
    edges, affinity = edges[kept], affinity[kept]
    thresholds = _rising_thresholds(affinity, step)
    thresholds_passed = np.searchsorted(thresholds, affinity, "right")
    if len(edges) > _MANY_EDGES:
        edges, thresholds_passed = _strongest_forest(people, edges, thresholds_passed)
    strongest_first = np.argsort(-thresholds_passed)
    ranked = zip(thresholds_passed[strongest_first].tolist(), edges[strongest_first].tolist(), strict=True)

    # Going down from the highest threshold gives the same components in one pass. The last that fit are kept.
    labels, component_of = np.arange(people), [[person] for person in range(people)]
    for passed, level in itertools.groupby(ranked, key=operator.itemgetter(0)):
        inseparable = passed == len(thresholds)
        for members in _merge(component_of, (edge for _, edge in level)):
            if len(members) <= max_size or inseparable:
                labels[members] = members[0]
    return labels


def _rising_thresholds(affinity: Float[np.ndarray, " E"], step: float) -> list[float]:
    """Each threshold closes a share `step` of the last one's gap to 1, until only affinities of 1 can pass."""
    thresholds, highest = [affinity.min(initial=1)], affinity.max(initial=0, where=affinity < 1)
    while (last := thresholds[-1]) <= highest:
        # Near 1, the step may be too small to change a float.
        thresholds.append(max(last + (1 - last) * step, np.nextafter(last, 2)))
    return thresholds


def _strongest_forest(people: int, edges: Pairs, level: Int[np.ndarray, " E"]) -> tuple[Pairs, Int[np.ndarray, " F"]]:
    """A maximum spanning forest has the graph's components at every threshold, and fewer edges than people."""
    ceiling = level.max() + 1
    forest = minimum_spanning_tree(sparse.csr_array((ceiling - level, tuple(edges.T)), shape=(people, people))).tocoo()
    return np.column_stack([forest.row, forest.col]), ceiling - forest.data.astype(int)


def _merge(component_of: list[list[int]], edges: Iterable[list[int]]) -> list[list[int]]:
    """The components that these edges join are merged in place, and those that grew are returned.

    The people of one component share one list of its members.
    """
    grown = []
    for one, two in edges:
        if component_of[one] is not component_of[two]:
            smaller, larger = sorted((component_of[one], component_of[two]), key=len)
            larger.extend(smaller)
            for person in smaller:
                component_of[person] = larger
            grown.append(one)
    by_first_member = {component_of[person][0]: component_of[person] for person in grown}
    return list(by_first_member.values())


def spectral_clustering(
    people: int, edges: Pairs, affinity: Float[np.ndarray, " E"], threshold: float
) -> Int[np.ndarray, " N"]:
    """Each connected part of the edges above the threshold is clustered. Its spectrum gives the number of groups."""
    kept = affinity > threshold
    matrix = sparse.csr_array((affinity[kept], tuple(edges[kept].T)), shape=(people, people))
    matrix = matrix + matrix.T
    _, parts = connected_components(matrix)
    labels = np.arange(people)
    for part in np.flatnonzero(np.bincount(parts) > 1):
        members = np.flatnonzero(parts == part)
        labels[members] = members[spectral_labels(matrix[members][:, members].toarray())]
    return labels
