"""GroupTransformer through the commands, with a small random backbone."""

import json

import jax
import numpy as np
import optax
import pytest
from flax import nnx

import gadjax
from data_pipelines.grouping import Grouping
from data_pipelines.scene import Scene
from data_pipelines.synthetic.crowd import draw_frames, generate_crowd
from gadjax import evaluate, train
from gadjax.models.group_transformer.inference import encode_appearance
from gadjax.storage.arrays import named_arrays
from gadjax.training.log import read_log
from gadjax.training.step import TrainState
from tests.builders import objective_of, stepper, untrained, write_crowd_folder


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    root = tmp_path_factory.mktemp("crowd")
    for seed, name in enumerate("ab"):
        scene = generate_crowd(10, 12, seed, presence=0.8, square_metres_each=30)
        scene, hidden = draw_frames(scene, write_crowd_folder(root / "scenes" / name, scene) / "img1", 0.2)
    settings = {"data.format": "scenes", "data.root": root / "scenes", "data.records": root / "records"}
    settings |= {"data.test": "b", "model.backbone": "tiny", "model.weights": "random"}
    settings |= {"train.steps": 4, "train.batch_size": 2, "train.log_every": 1}
    options = [f"--config.{key}={value}" for key, value in settings.items()]
    train.main(["--config", "panda", "--workdir", str(root / "run"), "--export", str(root / "export"), *options])
    return root, scene, hidden


def test_it_learns_and_reports_beside_the_baselines(run):
    root, scene, _ = run
    losses = [entry["loss"] for entry in read_log(root / "run" / "metrics.jsonl")]
    metrics = json.loads((root / "run" / "report" / "metrics.json").read_text())
    assert len(losses) == 4 and np.isfinite(losses).all()
    assert (metrics["split"], metrics["true_groups"]) == ("test", len(scene.truth.groups))
    assert metrics["distance_rule"]["f1"] > metrics["everyone_alone"]["f1"] == 0


def test_hidden_frames_get_lower_weights_and_an_export_gives_the_same(run):
    root, scene, hidden = run
    weights, again = (gadjax.load(root / name).occlusion_weights(scene, root / "records") for name in ("run", "export"))
    np.testing.assert_array_equal(weights, again)
    assert (weights[hidden][:, None] < weights[~hidden]).mean() > 0.9


@pytest.mark.parametrize("people", [0, 1, 2])
def test_nobody_one_person_and_no_edge_give_an_answer(run, people):
    boxes = np.array([[[0, 0, 5, 10], [90, 80, 95, 90]]])[:, :people]
    scene = Scene.from_boxes("", boxes, image_size=(100, 100))
    assert gadjax.load(run[0] / "export").predict(scene) == Grouping((), scene.ids)


def test_the_robustness_test_and_the_clustering_are_switches(run, tmp_path):
    switches = ["--config.data.box_noise=0.1", "--config.data.dropped_share=0.2", "--config.clustering.method=spectral"]
    evaluate.main(["--model", str(run[0] / "run"), "--out", str(tmp_path), *switches])
    assert "20% are dropped" in json.loads((tmp_path / "metrics.json").read_text())["notes"][-1]


def test_the_ablations():
    switches = {"model.backbone": "tiny", "model.occlusion_encoder": "false", "model.spatial_transformer": "false"}
    network, scene = untrained("panda", switches).network, generate_crowd(3, 9)
    stored = np.random.default_rng(0).random((9, network.occlusion.g.in_features), np.float32)
    np.testing.assert_allclose(encode_appearance(network, scene, stored)[0], np.ones(9), rtol=1e-6)
    assert not any("query" in path for path, _ in nnx.iter_graph(network))


def test_steps_on_one_batch_move_every_layer_and_lower_its_loss():
    model, optimiser = untrained("panda", {"model.backbone": "none", "train.batch_size": 1}), optax.sgd(0.02)
    objective = objective_of(model, [generate_crowd(12, 8, presence=1)])
    step = stepper(model, optimiser, objective=objective)
    (batch,), state, losses = objective.batches(range(1)), TrainState.start(model.network, optimiser), []
    before = jax.tree.map(np.array, named_arrays(state.params))
    for _ in range(15):
        state, parts = step(state, batch)
        losses.append(float(parts["loss"]))
    kernels = {name: array for name, array in named_arrays(state.params).items() if name.endswith("kernel")}
    assert losses[-1] < 0.7 * losses[0] and all((array != before[name]).any() for name, array in kernels.items())


def test_it_takes_the_options_that_name_activities():
    with pytest.raises(gadjax.InputError, match="pixels"):
        untrained("panda", {"model.backbone": "none"}).predict(generate_crowd(3, 9), activities="eating")
