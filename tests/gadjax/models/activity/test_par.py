"""PAR, and the multi-label heads that it shares with the other methods."""

import dataclasses
import json

import jax
import numpy as np
import pytest
from flax import nnx
from scipy.special import expit, logit

import gadjax
from data_pipelines.datasets.jrdb_par import ACTIONS, ACTIVITIES, read_jrdb_par
from data_pipelines.errors import InputError
from data_pipelines.feeding.sampling import evaluation_sample
from gadjax.config.activity import ActivityModelSettings
from gadjax.evaluation.of_files import score_files
from gadjax.experiment import evaluate_trained
from gadjax.grouping.eigengap import eigengap_labels
from gadjax.models.activity.batches import clip_inputs
from gadjax.models.activity.decoding import ClipScores, decode_multi_label
from gadjax.models.activity.losses import class_loss
from gadjax.models.activity.methods.par_geometry import foot_geometry
from gadjax.models.kinds import kind_of, outline_of
from gadjax.models.loading import load_trained
from tests.builders import settings_for, write_jrdb_par

SMALL = {"model.width": 32, "model.heads": 2, "train.batch_size": 1, "train.epochs": 60, "train.learning_rate": 0.005}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    root = write_jrdb_par(tmp_path_factory.mktemp("jrdb"))
    settings = SMALL | {"data.root": root, "model.dropout": 0, "train.weight_decay": 0}
    return root, gadjax.train_and_evaluate(gadjax.load_config("par_positions", settings), root / "run")


def test_it_learns_groups_activities_and_actions_and_its_files_score_alike(run):
    root, metrics = run
    assert (metrics["f1"], metrics["activity_f1"], metrics["action_f1"]) == (1, 100, 100)
    assert (metrics["official"]["activity_f1"], metrics["true_groups_commonest_labels"]["activity_f1"]) == (100, 50)
    rescored = score_files("jrdb_par", root, root / "run" / "report" / "predictions").metrics
    assert (rescored["activity_f1"], rescored["action_f1"]) == (100, 100)


def test_a_result_folder_keeps_the_labels_through_render(run, tmp_path):
    root, _ = run
    scene = dataclasses.replace(read_jrdb_par(root).clips[-1], fps=15, truth=None)
    found = gadjax.load(root / "run").predict(scene, min_seconds=0)
    assert {group.activities for group in found.groups} == {("standing closely", "chatting"), ("walking together",)}
    gadjax.save_prediction(tmp_path / "out", scene, found)
    gadjax.render_prediction(tmp_path / "out")
    assert "standing closely + chatting,standing + talking to someone\n" in (tmp_path / "out/people.csv").read_text()
    assert gadjax.people_table(tmp_path / "out")["actions"].equals(gadjax.people_table(scene, found)["actions"])
    assert {"id": 5, "actions": ["sitting"]} in json.loads((tmp_path / "out" / "groups.json").read_text())["people"]
    assert gadjax.load_prediction(tmp_path / "out").actions[1] == ("standing", "talking to someone")


def test_it_is_scored_on_jrdb_act_by_its_groups_alone(run):
    metrics = evaluate_trained(load_trained(run[0] / "run"), None, {"data.format": "jrdb_act"}, None).metrics
    assert (metrics["benchmark"], metrics["activities"], metrics["recall"]) == ("jrdb", [""], 1)


@pytest.mark.parametrize(
    ("changes", "advice"),
    [
        ({"model.multi_label": False}, "multi_label=true"),
        ({"data.format": "jrdb_act"}, "multi_label=false"),
        ({"model.actions": "walking,siting"}, "sitting"),
    ],
)
def test_training_refuses_heads_that_dont_fit_the_labels(tmp_path, changes, advice):
    config = gadjax.load_config("par_positions", {"data.root": write_jrdb_par(tmp_path), **changes})
    with pytest.raises(InputError, match=advice):
        gadjax.train_and_evaluate(config, tmp_path / "run")


@pytest.mark.parametrize("method", ["par", "grouping_transformer", "jrdb_base"])
def test_a_method_with_pixels_has_a_loss_for_every_label(tmp_path, method):
    sizes = {"model.backbone": "tiny", "model.layers": 1, "data.image_size": "64,32", "model.frames": 2}
    settings = settings_for("par_positions", SMALL | sizes | {"model.method": method})
    network, data = outline_of(settings, ACTIVITIES), read_jrdb_par(write_jrdb_par(tmp_path))
    objective = kind_of(settings).objective(settings, network, data, object())
    ((clips, labels),) = objective.batch_shapes()
    assert (labels.activity.shape[-1], labels.actions.shape[-1]) == (32, 27)

    def traced(network):
        keys = jax.random.split(jax.random.key(0), 1)
        return objective.losses(network, (clips, labels), keys, None)

    assert {"loss", "action", "activity"} < nnx.eval_shape(traced, network).keys()
    assert network.action_head.out_features == len(ACTIONS)


def test_padding_changes_no_score(run):
    root, _ = run
    network, sample = load_trained(root / "run").network, evaluation_sample(read_jrdb_par(root).clips, 1, 1, 0)
    scores = []
    for room in (5, 16):
        people = jax.jit(lambda network, clips: network(clips))(network, clip_inputs(sample, room=room))
        scores.append(network.clip_scores(jax.tree.map(lambda array: np.asarray(array)[0], people), None))
    np.testing.assert_allclose(scores[0].activity, scores[1].activity, atol=1e-5)
    np.testing.assert_allclose(scores[0].action, scores[1].action[:5], atol=1e-5)


def test_closeness_by_hand_across_the_seam():
    # In cells, two boxes of 2 × 4 have their feet at (1, 10) and (465, 14), which are 5 apart the short way round.
    boxes = np.array([[[0, 6, 2, 10], [464, 10, 466, 14]]]) / np.tile([467, 46.7], 2)
    code, distance, closeness = jax.jit(foot_geometry)(boxes, np.float32(0.1), np.True_)
    np.testing.assert_allclose(distance[0], [[0, 5], [5, 0]], atol=1e-3)
    np.testing.assert_allclose(closeness[0], expit([[1, 4 / 5], [4 / 5, 1]]), atol=1e-4)
    np.testing.assert_allclose(code[0, 0, [0, 1, 192]], np.sin([1, 1 + np.pi / 2, 10 / 1000**0.5]), atol=1e-4)


def test_the_eigengap_finds_the_clusters_but_at_least_three_for_five_people():
    def parts(true, clusters=None):
        found = eigengap_labels(0.5 + 0.49 * np.equal.outer(true, true) + 0.01 * np.eye(len(true)), clusters)
        return {frozenset(np.flatnonzero(found == label).tolist()) for label in found}

    assert parts([0, 1, 0, 2, 3]) == {frozenset(part) for part in ([0, 2], [1], [3], [4])}
    assert len(parts([0, 0, 0, 1, 1])) == 3
    assert parts([0, 0, 0, 1, 1], 2) == {frozenset([0, 1, 2]), frozenset([3, 4])}
    assert (parts([0]), parts([])) == ({frozenset([0])}, set())


def test_multi_label_loss_and_decoding_by_hand():
    # The first token's group does a and not b. The second has no group, so only its last class counts.
    probabilities = np.array([[0.4, 0.3, 0.1], [0.9, 0.9, 0.8]])
    loss = jax.jit(class_loss)(logit(probabilities)[None], np.array([[[True], [False]]]), np.array([[[True, False]]]))
    np.testing.assert_allclose(loss[0], -np.log([0.4 * 0.7 * 0.9, 0.8]), rtol=1e-5)

    membership, action = np.array([[1, 1, 0], [0, 0, 1]]), np.array([[0.6, 0.7], [0.1, 0.2], [0.9, 0.9]])
    scores = ClipScores(membership, probabilities, action, np.ones(3, bool))
    settings = ActivityModelSettings(multi_label=True, actions=("x", "y"))
    found = decode_multi_label(scores, [7, 8, 9], "ab", settings)
    assert ([(one.members, one.activity) for one in found.groups], found.outliers) == ([((7, 8), "a")], (9,))
    assert found.actions == {7: ("x", "y"), 8: ("y",), 9: ("x", "y")}
    lenient = decode_multi_label(scores, [7, 8, 9], "ab", dataclasses.replace(settings, label_threshold=0.25))
    assert lenient.groups[0].activity == "a + b"
