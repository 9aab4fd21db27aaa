import json
from collections import Counter

import numpy as np
import pytest

import gadjax
from data_pipelines.formats.tracks import write_tracks
from data_pipelines.synthetic.crowd import generate_crowd
from gadjax import export, predict, train
from tests.builders import failure, members, random_clip, tiny_model, write_scene_folder


def test_predict_correct_fine_tune_and_predict_again(tmp_path):
    def groups(*options):
        predict.main([*map(str, options)])
        return {frozenset(one["members"]) for one in json.loads((options[-1] / "groups.json").read_text())["groups"]}

    write_tracks(tmp_path / "tracks.txt", generate_crowd(16, 30, presence=1))
    scene = tmp_path / "scene"
    before = groups("--tracks", tmp_path / "tracks.txt", "--fps", 2, "--whole-recording", "--out", scene)
    kept = [line.split(",") for line in (scene / "groups.csv").read_text().splitlines()]
    large = {label for label, size in Counter(row[1] for row in kept).items() if size > 2}
    (scene / "groups.csv").write_text("\n".join(";".join(row) for row in kept if row[1] in ("group", *large)))
    fine_tuning = ["--config", "custom", "--init", "bundled", "--config.train.epochs=30"]
    train.main([*fine_tuning, f"--config.data.root={scene}", "--workdir", f"{tmp_path}/run"])
    export.main(["--model", f"{tmp_path}/run", "--out", f"{tmp_path}/model"])
    assert (
        groups("--scene", scene, "--model", tmp_path / "model", "--out", tmp_path / "again")
        == {one for one in before if len(one) > 2}
        != before
    )
    assert str(tmp_path) not in (tmp_path / "model" / "model.json").read_text()


def test_activities_keep_their_weights_by_name_and_the_rest_is_listed(capsys, tmp_path):
    gadjax.save_model(tmp_path, old := tiny_model(["Eating", "Queueing"], seed=1))
    new = tiny_model(["queueing", "Dancing"], model__tokens=4)
    network = tiny_model(new.activities, model__tokens=4, train__init=tmp_path).network
    kernel, before = network.activity_head.kernel[...], old.network.activity_head.kernel[...]
    np.testing.assert_array_equal(kernel[:, ::2], before[:, 1:])
    np.testing.assert_array_equal(kernel[:, 1], new.network.activity_head.kernel[...][:, 1])
    np.testing.assert_array_equal(network.crop_embedding.kernel[...], old.network.crop_embedding.kernel[...])
    printed = capsys.readouterr().out
    assert "Started anew: tokens\n" in printed and "Dancing" in printed


def test_an_activity_model_is_fine_tuned_at_its_own_size_without_activities(tmp_path, capsys):
    gadjax.save_model(tmp_path / "start", tiny_model(["Eating"], model__backbone="none"))
    folder = write_scene_folder(tmp_path / "scene", groups="track,group\n1,a\n2,a\n", pixels=False)
    options = [f"--config.data.root={folder}", "--init", f"{tmp_path}/start", "--workdir", f"{tmp_path}/run"]
    assert "--config custom" in failure(capsys, train.main, ["--config", "crowd", *options])[1]
    train.main(["--config", "custom", "--config.train.steps=1", *options])
    model = gadjax.load(tmp_path / "run")
    assert (model.activities, model.config.model.width) == (("",), 16)


@pytest.mark.parametrize(("groups", "is_full"), [(2, False), (3, True)])
def test_an_activity_model_says_when_every_token_is_taken(monkeypatch, groups, is_full):
    model, clip = tiny_model(["Eating"], model__backbone="none"), random_clip(0, 6, groups)
    monkeypatch.setattr("gadjax.models.activity.model.decode", lambda *_: clip.truth)
    found = model.predict(gadjax.read_scene(clip.boxes(), fps=1, image_size=(100, 100)))
    assert members(found) == members(clip.truth) and ("fill all 3" in str(found)) == is_full
