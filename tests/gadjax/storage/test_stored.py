"""What users stored with a release keeps opening. tests/stored has synthetic samples of each format version."""

import hashlib
import json
import shutil

import pytest

import gadjax
from data_pipelines.datasets.cafe import ACTIVITIES, read_cafe
from data_pipelines.datasets.scene_folder import read_scene_folder
from data_pipelines.synthetic.crowd import generate_crowd
from gadjax import compare, predict, train
from gadjax.config.parsing import flatten, parse
from gadjax.config.upgrades import as_resumed, upgraded
from gadjax.grouping.episodes import judged
from gadjax.models.kinds import kind_of, outline_of
from gadjax.models.relative.scorer import RelativeScorer
from gadjax.storage.arrays import shapes_of
from gadjax.storage.workdir import Workdir
from gadjax.training.log import read_log
from tests.builders import ROOT, members, options_of, settings_for, write_crowd_folder

STORED = ROOT / "tests" / "stored"
CROWD = generate_crowd(12, 12, presence=1)


def samples(pattern):
    found = sorted(STORED.glob(f"format_*/{pattern}"))
    assert found
    return pytest.mark.parametrize("sample", found, ids=lambda path: path.relative_to(STORED).as_posix())


def assert_same_groups(found, stored):
    described = [[(one.members, one.activity, one.frames) for one in side.groups] for side in (found, stored)]
    assert described[0] == described[1] and found.outliers == stored.outliers and stored.groups
    assert [one.score for one in found.groups] == pytest.approx([one.score for one in stored.groups], abs=1e-3)


def as_then(path, scene):
    """A crowd model gave one group to each person."""
    model = gadjax.load(path)
    return model.predict(scene, whole_recording=model.config.model.kind != "activity")


@pytest.fixture
def data(cafe, monkeypatch):
    """What the samples were trained on, under the relative paths that they store."""
    monkeypatch.chdir(cafe.parent)
    for seed, name in enumerate("ab"):
        write_crowd_folder(cafe.parent / "scenes" / name, generate_crowd(24, 12, seed, presence=0.8))


@pytest.mark.parametrize("name", ["workdir", "exported"])
def test_the_smallest_samples_give_their_stored_results(name):
    folder = STORED / "format_1"
    assert_same_groups(as_then(folder / name, CROWD), gadjax.load_prediction(folder / f"{name}.json"))


@samples("*/groups.json")
def test_a_stored_model_gives_its_stored_result_and_so_does_a_new_export(sample, cafe, tmp_path):
    if sample.parent.name == "predicted":
        assert members(as_then("bundled", gadjax.read_scene(sample.parent))) == members(gadjax.load_prediction(sample))
        return
    scene = read_cafe(cafe, "place").splits["train"][0] if sample.parent.name == "activity" else CROWD
    folders = sorted(sample.parent.glob("*/"))
    gadjax.save_model(tmp_path / "again", gadjax.load(folders[-1]))
    for folder in (*folders, tmp_path / "again"):
        assert_same_groups(as_then(folder, scene), gadjax.load_prediction(sample))


@samples("*/resumed.json")
def test_a_stored_workdir_scores_the_same_and_resumes_to_the_same_losses(sample, data, tmp_path):
    workdir, then = shutil.copytree(sample.parent / "workdir", tmp_path / "run"), json.loads(sample.read_text())
    reported, metrics = json.loads((workdir / "report" / "metrics.json").read_text()), gadjax.evaluate_model(workdir)
    for key, value in flatten(reported).items():
        if not key.startswith(("devices", "versions", "settings", "model")):
            assert flatten(metrics)[key] == pytest.approx(value, abs=1e-3), key

    last = {"train.steps": max(map(int, then["losses"])), "train.log_every": 1}
    train.main(["--config", then["config"], "--workdir", str(workdir), *options_of(then["overrides"] | last)])
    losses = {str(entry["step"]): entry["loss"] for entry in read_log(workdir / "metrics.jsonl")[-3:]}
    assert losses == pytest.approx(then["losses"], rel=1e-3)
    compare.main([str(workdir), str(sample.parent / "workdir"), "--out", "comparison"])


@samples("array_names.json")
def test_every_network_keeps_the_names_and_shapes_of_its_arrays(sample):
    for name, stored in json.loads(sample.read_text()).items():
        values = settings_for(stored["config"], stored["overrides"]).by_key()
        if values["model.kind"] == "relative":
            values |= {"model.members": 4, "model.width": 32, "model.rounds": 2, "model.activities": False}  # as stored
        shapes = shapes_of(outline_of(parse(upgraded(values, 2)), ACTIVITIES))
        listed = "\n".join(sorted(f"{array} {list(shape)}" for array, shape in shapes.items()))
        assert (name, hashlib.sha256(listed.encode()).hexdigest()[:16]) == (name, stored["sha256"])


@samples("predicted")
def test_a_stored_result_is_a_scene_folder_and_can_be_predicted_again(sample, tmp_path):
    folder, stored = shutil.copytree(sample, tmp_path / "result"), gadjax.load_prediction(sample)
    assert {group.members for group in read_scene_folder(folder).truth.groups} == {one.members for one in stored.groups}
    predict.main(["--scene", str(folder), "--out", str(folder)])
    assert members(gadjax.load_prediction(folder)) == members(stored)


def test_a_stored_relative_model_finds_episodes_and_grows_time_layers_that_change_nothing():
    path = STORED / "format_1" / "relative" / "workdir"
    old, grown = gadjax.load(path), settings_for("custom", {"train.init": str(path)})
    assert members(old.predict(CROWD)) == members(as_then(path, CROWD)) and grown.model.has_time
    network = kind_of(grown).first_network(grown, (), gadjax.load)
    assert shapes_of(network).keys() > shapes_of(old.network).keys()
    then, now = (judged(CROWD, RelativeScorer(one)).affinity for one in (old.network, network))
    assert now == pytest.approx(then, abs=1e-5)


def test_a_stored_config_gets_the_default_of_a_setting_that_it_lacks():
    config = gadjax.load(STORED / "format_1" / "activity" / "exported").config
    assert (config.loss.temperature, config.model.crop_size, config.model.tokens) == (0.2, 5, 3)


@pytest.mark.parametrize(
    ("config", "kind", "key", "kept"),
    [
        ("demo", "activity", "model.precision", "float32_on_cpu"),
        ("panda", "group_transformer", "model.crop_precision", "float32"),
    ],
)
def test_an_earlier_run_with_automatic_precision_stays_float32_on_a_cpu(config, kind, key, kept, tmp_path):
    description = (STORED / "format_1" / kind / "workdir" / "run.json").read_text()
    (tmp_path / "run.json").write_text(description.replace('"precision": "float32"', '"precision": "auto"'))
    stored = Workdir(tmp_path).read().settings()
    assert stored.by_key()[key] == kept
    resumed = [as_resumed(settings_for(config, {key: asked}), stored).by_key()[key] for asked in ("auto", "bfloat16")]
    assert resumed == [kept, "bfloat16"]


@pytest.mark.parametrize(
    ("file", "opened", "reader", "version"),
    [
        ("workdir/run.json", "workdir", gadjax.load, 6),
        ("exported/model.json", "exported", gadjax.load, 6),
        ("exported.json", "exported.json", gadjax.load_prediction, 2),
    ],
)
def test_each_format_refuses_the_version_after_its_own(tmp_path, file, opened, reader, version):
    (path := tmp_path / file).parent.mkdir(exist_ok=True)
    path.write_text(json.dumps(json.loads((STORED / "format_1" / file).read_text()) | {"format_version": version}))
    with pytest.raises(gadjax.InputError, match=rf"format {version}.*Upgrade gadjax"):
        reader(tmp_path / opened)
