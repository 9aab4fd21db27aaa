"""One row of a table, really trained on generated data, and scored a second time in another way."""

import csv
import json

import pytest

from data_pipelines.synthetic import stand_ins
from gadjax import InputError, reproduce
from gadjax.data.opening import read_data
from gadjax.reproducing.runs import training
from gadjax.reproducing.staleness import check_same_data
from gadjax.storage.workdir import Workdir
from tests.builders import failure, settings_for, write_scene_folder


def test_a_row_is_trained_once_and_refused_when_its_labels_change(tmp_path, capsys):
    words = ["group_transformer/table3", "--small", "--positions", "--rows=joint", f"--workdir={tmp_path}"]
    reproduce.main([*words, "--config.train.steps=1"])
    folder = tmp_path / "group_transformer/table3-small-positions"
    with (folder / "table.csv").open(encoding="utf-8") as file:
        joint, rule, *_ = csv.DictReader(file)
    with (folder / "runs.csv").open(encoding="utf-8") as file:
        reports = [tmp_path / run["report"] / "metrics.json" for run in csv.DictReader(file)]
    recordings, key_frames = (json.loads(report.read_text()) for report in reports)
    assert (recordings["clips"], key_frames["clips"]) == (1, 10)
    assert joint["data"].endswith("(synthetic data)")
    assert float(joint["seconds_per_clip"]) == recordings["seconds_per_clip"] > 0
    assert float(rule["key_frames/f1"]) == key_frames["distance_rule"]["f1"] > 0

    reproduce.main([*words, "--config.train.steps=1"])
    assert capsys.readouterr().out.count("The first step compiles") == 1

    labels = tmp_path / "generated/jrdb/labels/labels_2d_stitched/generated-a.json"
    labels.write_text(labels.read_text().replace('"cluster_ID": 1}', '"cluster_ID": 2}'))
    status, message = failure(capsys, reproduce.main, [*words, "--config.train.steps=1"])
    assert status == 2
    assert "training labels changed in 28" in message  # the toolkit's number for that sequence


def test_a_finished_run_is_refused_when_only_its_test_labels_change(tmp_path):
    for name in "ab":
        write_scene_folder(tmp_path / "scenes" / name, pixels=False)
    settings = settings_for("crowd", {"data.root": tmp_path / "scenes", "data.test": "b"})
    run = training(tmp_path, settings)
    with Workdir(run.folder).claim(settings, read_data(settings)):
        run.report.mkdir()
        (run.report / "metrics.json").write_text("{}")
    check_same_data([run])
    (tmp_path / "scenes" / "b" / "groups.csv").write_text("track,group\n1,a\n3,a\n")
    with pytest.raises(InputError, match="scored labels changed in b"):
        check_same_data([run])


@pytest.mark.parametrize(
    ("write", "config", "overrides"),
    [
        (stand_ins.write_panda, "panda", {}),
        (stand_ins.write_social_cad, "social_cad", {"model.backbone": "tiny"}),
    ],
)
def test_a_stand_in_reads_as_synthetic_and_has_groups_to_train_and_test_on(tmp_path, write, config, overrides):
    write(tmp_path / "data")
    data = read_data(settings_for(config, {"data.root": tmp_path / "data", **overrides}))
    assert data.synthetic
    for split in ("train", "test"):
        assert any(len(group.members) > 1 for clip in data.splits[split] for group in clip.truth.groups)
