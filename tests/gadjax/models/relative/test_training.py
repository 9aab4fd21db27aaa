import json
import shutil

import jax
import numpy as np
import pytest

import gadjax
from data_pipelines.synthetic.crowd import generate_crowd
from gadjax import train
from gadjax.data.opening import read_data
from gadjax.models.relative.augment import augmented
from gadjax.models.relative.neighbourhood import triangles
from tests.builders import (
    REAL_DATA,
    failure,
    needs_real_data,
    objective_of,
    optimised,
    settings_for,
    untrained,
    write_crowd_folder,
)


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = tmp_path_factory.mktemp("relative")
    for seed, name in enumerate("ab"):
        write_crowd_folder(root / "scenes" / name, generate_crowd(150, 20, seed))
    settings = {"data.root": root / "scenes", "data.test": "b", "model.members": 2, "train.epochs": 60}
    options = [f"--config.{key}={value}" for key, value in settings.items()]
    with optimised():
        train.main(["--config", "crowd", "--workdir", str(root / "run"), "--export", str(root / "export"), *options])
    return root


def test_it_learns_a_synthetic_crowd(root):
    assert json.loads((root / "run" / "report" / "metrics.json").read_text())["f1"] > 0.8


def test_an_export_predicts_as_its_workdir_does_and_names_no_path(root):
    scene = generate_crowd(30, 20, seed=5)
    assert gadjax.load(root / "export").predict(scene) == gadjax.load(root / "run").predict(scene)
    assert str(root) not in (root / "export" / "model.json").read_text()


@pytest.mark.parametrize(
    ("before", "after", "message"),
    [('"members": 2', '"members": 3', "doesn't fit"), ('"format_version": 5', '"format_version": 6', "Upgrade")],
)
def test_a_changed_export_is_refused(root, tmp_path, before, after, message):
    description = shutil.copytree(root / "export", tmp_path / "copy") / "model.json"
    description.write_text(description.read_text().replace(before, after))
    with pytest.raises(gadjax.InputError, match=message):
        gadjax.load(tmp_path / "copy")


def test_another_programs_model_is_not_overwritten(root, tmp_path, capsys):
    (tmp_path / "model.safetensors").write_text("mine")
    options = ["--config", "crowd", f"--config.data.root={root / 'scenes'}", "--workdir", str(tmp_path / "run")]
    assert failure(capsys, train.main, [*options, "--export", str(tmp_path)])[0] == 2
    assert (tmp_path / "model.safetensors").read_text() == "mine"


def test_activities_without_any_such_label_are_refused(root, tmp_path, capsys):
    options = ["--config", "crowd", f"--config.data.root={root / 'scenes'}", "--config.model.activities=true"]
    assert "labelled walking" in failure(capsys, train.main, [*options, "--workdir", str(tmp_path / "run")])[1]


def test_a_batch_depends_on_its_step_alone():
    objective = objective_of(untrained("crowd"), [generate_crowd(80, 20, seed) for seed in range(3)])
    *_, in_turn = objective.batches(range(7))
    (resumed,) = objective.batches(range(6, 7))
    jax.tree.map(np.testing.assert_array_equal, in_turn, resumed)


@pytest.mark.parametrize("seed", range(20))
def test_augmentation_keeps_each_tracks_group(seed):
    scene = generate_crowd(20, 20, presence=1)
    changed, labels = augmented(scene, np.random.default_rng(seed))
    assert (
        labels[changed.row_person].tolist() == np.take(scene.truth.labels(scene.ids), changed.row_person % 20).tolist()
    )
    assert (np.diff(changed.row_time) >= 0).all() and (np.diff(changed.frames) > 0).all()


def test_triangles_by_hand():
    edges = np.array([[0, 1], [0, 2], [1, 2], [0, 3], [1, 3], [3, 4]])
    table, real = triangles(edges, np.array([1, 5, 5, 1, 1, 1]))
    assert real.sum(1).tolist() == [2, 1, 1, 1, 1, 0]
    assert np.sort(table[0, :2]).tolist() == [[3, 4], [1, 2]]


@needs_real_data
def test_the_bundled_config_trains_on_no_held_out_recording():
    def names(**overrides):
        data = read_data(settings_for("bundled", {"data.root": str(REAL_DATA)} | overrides))
        trained = {(clip.recording or clip).name for clip in data.training_clips}
        return len({clip.recording or clip for clip in data.training_clips}), trained

    assert names()[0] == names(**{"data.split": "social_cad"})[0] == 20 + 32 + 3 + 2 + 33
    count, trained = names(**{"data.split": "eth_ucy", "data.test": "zara01"})
    assert count == 89 and "zara01" not in trained
