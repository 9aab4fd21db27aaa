import dataclasses

import numpy as np
import pytest
from scipy.cluster.hierarchy import fcluster, linkage

from data_pipelines.scene import Scene
from data_pipelines.synthetic.crowd import generate_crowd
from gadjax.grouping import edge_labels
from gadjax.grouping.edge_labels import label_propagation, spectral_clustering
from gadjax.grouping.linkage import average_linkage, clusters_at
from gadjax.grouping.pair_scores import LabelPropagation, PairScores
from gadjax.models import distance
from gadjax.models.distance import DistanceModel
from tests.builders import members


def of_labels(labels):
    return sorted(np.flatnonzero(labels == one).tolist() for one in np.flatnonzero(np.bincount(labels) > 1))


def by_linkage(people, edges, affinity, threshold=0.5):
    merges = average_linkage(edges, affinity, threshold, lambda *clusters: (0, 0))
    return sorted(sorted(cluster) for cluster, _ in clusters_at(merges, threshold))


def all_pairs(people):
    return np.stack(np.triu_indices(people, 1), axis=1)


METHODS = {
    "linkage": by_linkage,
    "propagation": lambda *graph: of_labels(label_propagation(*graph, 0.5, 6, 1e-4)),
    "spectral": lambda *graph: of_labels(spectral_clustering(*graph, 0.5)),
}


@pytest.mark.parametrize("method", METHODS.values(), ids=METHODS)
class TestEveryMethod:
    @pytest.mark.parametrize("people", [0, 1, 5])
    def test_no_edges(self, method, people):
        assert method(people, np.zeros((0, 2), int), np.zeros(0)) == []

    @pytest.mark.parametrize(("score", "expected"), [(0.0, []), (1.0, [list(range(30))])])
    def test_saturated_scores(self, method, score, expected):
        assert method(30, all_pairs(30), np.full(435, score)) == expected

    def test_two_groups_with_a_weak_bridge(self, method):
        edges = all_pairs(9)
        affinity = np.where(np.ptp(edges // 4, axis=1) == 0, 0.9, 0.1)
        affinity[(edges == [3, 4]).all(1)] = 0.6
        assert method(9, edges, affinity) == [[0, 1, 2, 3], [4, 5, 6, 7]]


def test_scores_one_step_below_1_still_end():
    assert of_labels(label_propagation(9, all_pairs(9), np.full(36, np.nextafter(1, 0)), 0.6, 6, 1e-4)) == []


@pytest.mark.parametrize("seed", range(5))
def test_propagation_on_a_spanning_forest_finds_the_same_groups(seed, monkeypatch):
    graph = 40, all_pairs(40), np.random.default_rng(seed).random(780) ** 8, 0, 5, 0.1
    expected = of_labels(label_propagation(*graph))
    monkeypatch.setattr(edge_labels, "_MANY_EDGES", 0)
    assert of_labels(label_propagation(*graph)) == expected != []


@pytest.mark.parametrize(("on_logits", "expected"), [(False, [(0, 1), (3, 4)]), (True, [(0, 1, 2), (3, 4)])])
def test_on_logits_the_bar_stops_at_a_logit_of_1(on_logits, expected):
    scores = PairScores(tuple(range(5)), np.array([[0, 1], [1, 2], [2, 3], [3, 4]]), np.array([0.9, 0.8, 0.1, 0.3]))
    assert sorted(group.members for group in LabelPropagation(0, 2, 0.1, on_logits)(scores)) == expected


@pytest.mark.parametrize("seed", range(5))
def test_average_linkage_agrees_with_scipys(seed):
    affinity = np.random.default_rng(seed).random(190) ** 2
    assert by_linkage(20, all_pairs(20), affinity) == of_labels(
        fcluster(linkage(1 - affinity, "average"), 0.5, "distance")
    )


def test_the_distance_rules_search_changes_nothing(monkeypatch):
    scene = generate_crowd(150, 20, square_metres_each=3)
    searched = DistanceModel().predict(scene)
    monkeypatch.setattr(distance, "_FEW_PEOPLE", 150)
    assert members(DistanceModel().predict(scene)) == members(searched) != set()


def test_the_distance_rule_sees_across_a_panoramas_seam():
    scene = Scene.from_boxes("", np.array([[[0, 0, 30, 100], [970, 0, 1000, 100]]]), image_size=(1000, 100))
    assert not DistanceModel().predict(scene).groups
    assert members(DistanceModel().predict(dataclasses.replace(scene, panorama=True))) == {frozenset([0, 1])}
