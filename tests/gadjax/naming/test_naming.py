"""Names from words: the list, the crops and their budget, and the results."""

import dataclasses
import json

import numpy as np
import pandas as pd
import pytest

import gadjax
from data_pipelines.formats.tracks import write_tracks
from gadjax import Group, Grouping, InputError, predict
from gadjax.naming import budget
from gadjax.naming.crops import Crop, crop_around, cut_out, telling_frames
from gadjax.naming.namer import CAUTION, Namer
from gadjax.naming.words import as_names
from gadjax.predicting import request
from tests.builders import failure
from tests.gadjax.naming import bands


@pytest.fixture(autouse=True)
def colours(monkeypatch):
    bands.teach_colours(monkeypatch)


@pytest.mark.parametrize(
    "typed",
    [
        "eating, taking a selfie",
        " eating;taking  a\xa0selfie, ",
        "'eating'\n\"taking a selfie\",EATING,Other",
        ["eating", "taking a selfie"],
    ],
)
def test_names_as_users_type_them(typed):
    assert as_names(typed) == ("eating", "taking a selfie")


@pytest.mark.parametrize("typed", ["", " , ", "other", [1], 3])
def test_a_list_without_names_is_refused(typed):
    with pytest.raises(InputError, match="queueing, eating"):
        as_names(typed)


def test_a_crop_is_square_and_stays_in_the_image():
    scene = dataclasses.replace(bands.scene(), image_size=(600, 400), footage=None)
    assert crop_around(scene, 1, np.array([[100, 100, 120, 200], [140, 100, 160, 200]])) == Crop(1, 70, 90, 190, 210)
    assert crop_around(scene, 1, np.array([[580, 0, 600, 100]])) == Crop(1, 480, 0, 600, 120)


def test_a_crop_crosses_a_panoramas_seam():
    scene = dataclasses.replace(bands.scene(), panorama=True)
    crop = crop_around(scene, int(scene.frames[0]), np.array([[585, 15, 595, 45], [5, 15, 15, 45]]))
    ((_, image),) = cut_out(scene, [crop])
    assert (image.size, image.getpixel((0, 0)), image.getpixel((35, 0))) == ((36, 36), bands.GREEN, bands.RED)


def test_the_frames_show_most_of_the_group():
    boxes = bands.boxes(1)
    boxes[:8, 0] = np.nan
    scene = gadjax.read_scene(boxes, bands.frames(), fps=bands.FPS)
    (frames,) = telling_frames(scene, [Group(scene.ids)])
    assert sorted(frames) == scene.frames[8:].tolist()


def test_the_budget_serves_groups_then_episodes_then_further_frames():
    spans = {"a": [(1, 8), (9, 12)], "b": [(1, 2)]}
    groups = [Group((0, 1), frames=span, name=name) for name, own in spans.items() for span in own]

    def counts(crops):
        return [len(own) for own in budget.shared_frames(bands.scene(), groups, [[1, 2, 3, 4, 5]] * 3, crops)]

    assert [counts(crops) for crops in (1, 2, 3, 4, 99)] == [[1, 0, 0], [1, 0, 1], [1, 1, 1], [2, 1, 1], [3, 3, 3]]


def test_episodes_beyond_the_budget_borrow_a_name_or_get_none(tiny_siglip, monkeypatch):
    monkeypatch.setattr(budget, "FIRST_CROPS", 1)
    scene = bands.scene()
    a, b = scene.ids[:2], scene.ids[2:4]
    found = Grouping(
        (Group(a, frames=(1, 8), name="1"), Group(a, frames=(9, 11), name="1"), Group(b, frames=(1, 4), name="2"))
    )
    named = Namer.from_words(tiny_siglip, ("eating", "queueing"), 0.1).named(scene, found)
    assert bands.names(named) == ["eating", "eating", ""]
    assert "2 of the 3 episodes" in named.notes[-1] and "--crops-per-second" in named.notes[-1]
    named = Namer.from_words(tiny_siglip, ("eating", "queueing"), 1).named(scene, found)
    assert (bands.names(named), named.notes) == (["eating", "eating", "queueing"], (CAUTION,))


@pytest.mark.parametrize("whole_recording", [False, True])
def test_only_the_names_change(tiny_siglip, whole_recording):
    scene, model = bands.scene(), gadjax.load("distance")
    plain = model.predict(scene, whole_recording=whole_recording)
    named = model.predict(
        scene, whole_recording=whole_recording, activities="queueing, Eating", naming_model=tiny_siglip
    )
    assert bands.names(named) == ["Eating", "queueing", "other"]
    assert [dataclasses.replace(group, activity="") for group in named.groups] == list(plain.groups)


def test_the_names_reach_every_result_and_outlast_render(tiny_siglip, tmp_path):
    for name, colours in {"a": (bands.RED, bands.GREEN), "b": (bands.BLUE,)}.items():
        gadjax.save_prediction(tmp_path / name, bands.scene(colours), Grouping(), overlay=False)
    scenes = [str(tmp_path / name) for name in "ab"]
    naming = ["--activities", "eating", "--activities", "queueing,dancing", "--naming-model", tiny_siglip]
    predict.main(["--video", *scenes, "--model", "distance", "--no-overlay", "--out", str(tmp_path / "out"), *naming])
    assert bands.names(gadjax.load_prediction(tmp_path / "out" / "b")) == ["queueing"]

    folder = tmp_path / "out" / "a"
    (folder / "groups.csv").write_text((folder / "groups.csv").read_text().replace("other", "resting"))
    gadjax.render_prediction(folder)
    found = gadjax.load_prediction(folder)
    assert [(group.activity, group.corrected) for group in found.groups] == [("eating", False), ("resting", True)]
    assert found.activities == ("eating", "queueing", "dancing", "other") and CAUTION in found.notes
    for table in ("people.csv", "episodes.csv"):
        assert set(pd.read_csv(folder / table)["activity"]) == {"eating", "resting"}
    assert "eating" in (folder / "report.html").read_text()
    assert json.dumps(found.activities, separators=(",", ":")) in (folder / "review.html").read_text().replace(
        ", ", ","
    )


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--tracks TRACKS --fps 4 --activities eating", "tracks alone have none"),
        ("--video - --activities eating", "--activities is not for a live video"),
        ("--video TRACKS --tracks TRACKS --activities 排队 --naming-model SIGLIP", "can't read the activity '排队'"),
        ("--video TRACKS --tracks TRACKS --activities ?! --naming-model SIGLIP", "can't read the activity '?!'"),
        ("--video TRACKS --tracks TRACKS --activities eating --naming-model /no/where", "it is no folder"),
        ("--video TRACKS --tracks TRACKS --activities eating --crops-per-second 0", "above 0"),
        ("--video TRACKS --tracks TRACKS --crops-per-second 2", "Give --activities"),
    ],
)
def test_what_cannot_be_named_is_refused_before_any_work(tiny_siglip, tmp_path, capsys, monkeypatch, words, message):
    monkeypatch.delattr(request, "read_scene")
    write_tracks(tracks := tmp_path / "tracks.txt", bands.scene())
    words = [{"TRACKS": str(tracks), "SIGLIP": tiny_siglip}.get(word, word) for word in words.split()]
    code, error = failure(capsys, predict.main, [*words, "--out", str(tmp_path / "out")])
    assert code and message in error and not (tmp_path / "out").exists()


def test_a_scene_without_pixels_is_refused(tiny_siglip):
    with pytest.raises(InputError, match="no video or frames"):
        gadjax.load("distance").predict(
            gadjax.read_scene(bands.boxes(), fps=4), activities="a", naming_model=tiny_siglip
        )
