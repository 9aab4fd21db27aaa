import itertools

import numpy as np
import pytest

from gadjax.grouping.intervals import _clusters
from gadjax.grouping.pair_scores import AverageLinkage, PairScores
from gadjax.grouping.spells import spell_means


def means(probabilities, cost, seconds=None, series=None):
    count = len(probabilities)
    states = np.column_stack([np.full(count, 0.5), probabilities])
    seconds = np.arange(count) if seconds is None else np.array(seconds)
    return spell_means(np.array(series or [0] * count), seconds, states, 1, 10, cost)[:, 1]


def test_a_moments_doubt_is_averaged_away_and_a_lasting_change_is_kept():
    assert means([0.9, 0.9, 0.3, 0.9], cost=0.5) == pytest.approx([0.75] * 4)
    assert means([0.9, 0.9, 0.1, 0.3], cost=0.5) == pytest.approx([0.9, 0.9, 0.2, 0.2])


def test_series_and_the_sides_of_a_long_gap_are_apart():
    assert means([0.9, 0.4, 0.7, 0.2], 5, [0, 0, 1, 1], [7, 3, 7, 3]) == pytest.approx([0.8, 0.3, 0.8, 0.3])
    assert means([0.9, 0.7, 0.4], 5, [0, 10, 21]) == pytest.approx([0.8, 0.8, 0.4])


@pytest.mark.parametrize("seed", range(10))
def test_the_spells_are_the_best_of_all_paths(seed):
    probabilities = np.random.default_rng(seed).random(9)
    paths = np.array([*itertools.product([0, 1], repeat=9)])
    best = paths[(paths @ (probabilities - 0.5) - 0.3 * np.abs(np.diff(paths)).sum(1)).argmax()]
    spells = np.split(probabilities, np.flatnonzero(np.diff(best)) + 1)
    assert means(probabilities, 0.3) == pytest.approx([spell.mean() for spell in spells for _ in spell])


@pytest.mark.parametrize("seed", range(10))
def test_clustering_only_the_doubtful_components_is_average_linkage(seed):
    rng = np.random.default_rng(seed)
    edges = np.argwhere(np.triu(rng.random((40, 40)) < 0.1, 1))
    affinity = rng.random(len(edges))
    cluster = _clusters(40, edges, affinity, 0.6)
    found = {tuple(np.flatnonzero(cluster == one)) for one in np.flatnonzero(np.bincount(cluster) > 1)}
    assert found == {group.members for group in AverageLinkage(0.6)(PairScores(range(40), edges, affinity))}
