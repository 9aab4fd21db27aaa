"""What `predict` makes of tracks that are easy to misread."""

import json
import os
import shutil

import numpy as np
import pytest

import gadjax
from data_pipelines.datasets.scene_folder import read_scene_folder
from gadjax import predict
from tests.builders import ROOT, grouping, members, tiny_model, write_video

CASES = ROOT / "tests" / "cases" / "tracks"
OPTIONS = {"corners_without_header.txt": ["--fps", "10", "--columns", "frame,id,x1,y1,x2,y2"], "seconds.csv": []}


@pytest.mark.parametrize("name", sorted(path.name for path in CASES.iterdir()))
def test_every_case_gives_the_one_pair(name, tmp_path, capsys):
    predict.main(["--tracks", str(CASES / name), "--out", str(tmp_path), *OPTIONS.get(name, ["--fps", "10"])])
    written = json.loads((tmp_path / "groups.json").read_text())
    assert ([group["members"] for group in written["groups"]], written["notes"]) == ([[101, 102]], [])
    assert capsys.readouterr().out.startswith("Read 24")
    assert gadjax.read_scene(tmp_path).fps == 10


def test_file_names_in_latin_1(tmp_path):
    tracks, video, out = (tmp_path / os.fsdecode(b"caf\xe9" + end) for end in (b".txt", b".mp4", b""))
    shutil.copy(CASES / "clean.txt", tracks)
    write_video(tmp_path / "a.mp4", np.zeros((60, 432, 1200, 3), np.uint8)).rename(video)
    predict.main(["--tracks", str(tracks), "--video", str(video), "--out", str(out), "--no-overlay"])
    assert "caf\\xe9" in (out / "report.html").read_text()
    assert gadjax.read_scene(out).ids == (101, 102, 103, 104)


@pytest.mark.parametrize("model", ["bundled", "distance"])
@pytest.mark.parametrize("whole_recording", [False, True])
def test_no_group_follows_a_reused_id(model, whole_recording, tmp_path):
    rows = np.loadtxt(CASES / "clean.txt", delimiter=",")
    later = rows + np.array([6000, 100, 0, 0, 0, 0])
    later[later[:, 1] == 202, 1] = 102
    scene = gadjax.read_scene(np.vstack([rows, later]), fps=10)
    found = gadjax.load(model).predict(scene, whole_recording=whole_recording)
    assert members(found) == {frozenset([101, 102]), frozenset([201, 102])}
    assert sorted(group.frames for group in found.groups) == [(1, 60), (6001, 6060)]
    gadjax.save_prediction(tmp_path, scene, found)
    labelled = read_scene_folder(tmp_path)
    assert {(one.members, one.frames) for one in labelled.truth.groups} == {
        ((101, 102), (1, 60)),
        ((102, 201), (6001, 6060)),
    }
    assert sum(102 in group.members for group in gadjax.load(model).predict(labelled, whole_recording=True).groups) <= 1


def test_a_group_that_goes_on_loses_the_id_that_someone_else_has_taken(tmp_path):
    early = [[frame, 1, frame, 0.0] for frame in range(1, 11)]
    stayers = [[frame, person, frame, 0.3 * (person - 1)] for frame in range(1, 101) for person in (2, 3)]
    late = [[frame, person, frame, 50 + 0.1 * person] for frame in range(81, 101) for person in (1, 4)]
    scene = gadjax.read_scene(np.array(early + stayers + late), fps=1)
    gadjax.save_prediction(tmp_path, scene, gadjax.load("distance").predict(scene))
    stretches = {(one.members, one.frames) for one in read_scene_folder(tmp_path).truth.groups}
    assert stretches == {((1, 2, 3), (1, 80)), ((2, 3), (81, 100)), ((1, 4), (81, 100))}


def test_an_activity_models_groups_do_not_follow_a_reused_id(monkeypatch):
    def all_together(model, windows, *arguments, **options):
        return [grouping((window.ids, "Eating")) for window in windows]

    model = tiny_model(["Eating"], model__backbone="none")
    monkeypatch.setattr(type(model), "_groupings", all_together)
    rows = [[frame, person, 20 * person, 5, 9, 30] for frame in (1, 2, 3, 901, 902, 903) for person in (1, 2)]
    found = model.predict(gadjax.read_scene(np.array(rows), fps=1, image_size=(99, 99)))
    assert (found.numbers, [one.frames for one in found.groups]) == ([1, 2], [(1, 3), (901, 903)])
