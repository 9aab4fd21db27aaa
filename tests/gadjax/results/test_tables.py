"""The tables, on a generated scene with known answers."""

import dataclasses
import datetime
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import gadjax
from data_pipelines.geometry import chunks
from data_pipelines.grouping import Group, Grouping
from data_pipelines.scene import Scene
from gadjax.report import overlay
from tests.builders import failure
from tests.gadjax.results.hall import TRUTH, ZONES, edit, rows_of, run, write_chequered_video, written


@pytest.fixture
def scene():
    return gadjax.read_scene("tracks.txt", fps=10, image_size=(320, 180))


def test_people_csv_has_the_plain_columns_and_the_numbers_of_the_tracks(scene):
    gadjax.save_prediction("out", scene, TRUTH)
    lines = Path("out/people.csv").read_text().splitlines()
    assert lines[:2] == ["frame,seconds,id,x,y,w,h,group,activity", "1,0,1,20,30,20,50,1,standing"]
    assert "51,5,3,280,30,20,50,," in lines
    listed = [",".join(row[name] for name in ("frame", "id", *"xywh")) for row in rows_of("out/people.csv")]
    assert listed == Path("tracks.txt").read_text().split()


def test_dwell_times_counts_and_zones_are_exact(scene, monkeypatch):
    monkeypatch.setattr(chunks, "CHUNK_ROWS", 77)
    monkeypatch.setattr("gadjax.results.people._PIECE_ROWS", 77)
    gadjax.save_prediction("out", scene, TRUTH, zones="zones.json")
    episodes, people = pd.read_csv("out/episodes.csv"), pd.read_csv("out/people.csv")
    assert episodes[["group", "members", "size", "start_seconds", "duration_seconds", "zone"]].values.tolist() == [
        [1, "1 2 3", 3, 0, 5, "bar"],
        [1, "1 2", 2, 5, 15, "bar"],
        [2, "4 5", 2, 10, 10, "table"],
    ]
    assert [entry["zone"] for entry in written()["groups"]] == ["bar", "bar", "table"]
    seconds = people.fillna({"zone": "none"}).groupby("zone").size() / 10
    assert seconds.to_dict() == {"bar": 45, "door": 15, "table": 20, "none": 4}
    assert (people[people["group"].isna()].groupby("id").size() / 10).to_dict() == {3: 15, 6: 4}
    counts = people.groupby("frame").agg(people=("id", "size"), groups=("group", "nunique"))
    assert counts.loc[[40, 41, 100, 101]].values.tolist() == [[4, 1], [3, 1], [3, 1], [5, 2]]


def test_a_duration_counts_whole_steps_where_few_frames_are_tracked():
    scene = Scene.from_boxes("a", np.ones((200, 2, 4)), frames=np.arange(200) * 3 + 3, fps=30)
    found = Grouping((Group((0, 1), frames=(3, 300)),))
    assert gadjax.episode_table(scene, found)["duration_seconds"].tolist() == [10]


def test_the_overlay_shows_each_row_with_the_tables_box_and_group(monkeypatch):
    drawn, draw = [], overlay._draw

    def noted(canvas, people, boxes, groups, found, numbers, letters):
        numbered = [numbers[group] if group >= 0 else 0 for group in groups]
        drawn.append(sorted(zip(map(int, people), *boxes[:, :2].T.tolist(), numbered, strict=True)))
        return draw(canvas, people, boxes, groups, found, numbers, letters)

    monkeypatch.setattr(overlay, "_draw", noted)
    gadjax.save_prediction("out", gadjax.read_scene("tracks.txt", write_chequered_video()), TRUTH)
    people = pd.read_csv("out/people.csv").fillna({"group": 0})
    assert drawn == [[*map(tuple, rows[["id", "x", "y", "group"]].values)] for _, rows in people.groupby("frame")]
    for entry in written()["groups"]:
        rows = people[
            people["frame"].between(entry["first_frame"], entry["last_frame"]) & (people["group"] == entry["id"])
        ]
        assert (sorted(set(rows["id"])), set(rows["activity"])) == (entry["members"], {entry["activity"]})
        assert (rows["seconds"].min(), rows["seconds"].max()) == (entry["start_seconds"], entry["end_seconds"])


@pytest.mark.parametrize(
    ("start", "at_five_seconds"),
    [
        ("23:59:57", "00:00:02.000"),
        ("9:30", "09:30:05.000"),
        ("23:59:57.25Z", "00:00:02.250+00:00"),
        ("2024-12-31 23:59:57", "2025-01-01T00:00:02.000"),
        ("2025-06-01T14:30-05:30", "2025-06-01T14:30:05.000-05:30"),
        (datetime.time(0, 0), "00:00:05.000"),
    ],
)
def test_clock_times(scene, start, at_five_seconds):
    gadjax.save_prediction("out", scene, TRUTH, start_time=start)
    assert {row["time"] for row in rows_of("out/people.csv") if row["frame"] == "51"} == {at_five_seconds}
    assert written()["groups"][1]["start_time"] == rows_of("out/episodes.csv")[1]["start_time"] == at_five_seconds


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--fps 10 --start-time 2025-06-01", "A start time is like"),
        ("--fps 10 --start-time 25:00", "A start time is like"),
        ("--fps 10 --start-time 1430", "A start time is like"),
        ("--start-time 14:30", "need the frame rate"),
    ],
)
def test_a_start_time_that_cannot_be_used_is_refused(capsys, options, message):
    assert message in failure(capsys, run, f"--tracks tracks.txt --out out {options}")[1]
    assert not Path("out").exists()


def test_text_stays_text_and_comes_back_as_it_was(scene):
    ids = ("+2", "=1+1", "@a", "NA", 'a,"b"', "x;=1")
    found = TRUTH.renamed(dict(zip(scene.ids, ids, strict=True)), ids)
    found = Grouping.among(ids, (dataclasses.replace(group, activity="=cmd") for group in found.groups))
    gadjax.save_prediction("out", dataclasses.replace(scene, ids=ids), found, zones={"-bar": ZONES["bar"]})
    for name in ("people.csv", "episodes.csv"):
        cells = {cell for row in rows_of(f"out/{name}") for cell in row.values()}
        assert {"'=cmd", "'-bar"} <= cells and not [cell for cell in cells if cell.startswith(tuple("=+-@"))]
    assert ',"x;=1",' in Path("out/people.csv").read_text()
    people = gadjax.people_table("out")
    assert (set(people["id"]), people["activity"][0], people["zone"][0]) == (set(ids), "=cmd", "-bar")


@pytest.mark.parametrize("found", [TRUTH, Grouping(outliers=tuple(range(1, 7)))])
@pytest.mark.parametrize(
    "options", [{}, {"start_time": "23:59:57", "zones": ZONES}, {"start_time": "2025-06-01T14:30+02:00"}]
)
def test_a_folder_gives_the_same_data_frames_as_its_scene(scene, found, options):
    gadjax.save_prediction("out", scene, found, **options)
    for table in (gadjax.people_table, gadjax.episode_table):
        pd.testing.assert_frame_equal(table("out"), table(scene, found, **options))


def test_ground_positions_without_a_frame_rate_and_a_scene_of_nobody():
    points = Scene.from_boxes("a", np.full((1, 1, 4), 2.5), on_ground=True)
    gadjax.save_prediction("out", points, Grouping(outliers=(0,)))
    assert Path("out/people.csv").read_text() == "frame,seconds,id,x,y,group,activity\n0,,0,2.5,2.5,,\n"
    gadjax.save_prediction("out", Scene.from_boxes("a", np.zeros((0, 0, 4)), fps=1), Grouping(), zones=ZONES)
    assert gadjax.people_table("out").empty and gadjax.episode_table("out").empty


def test_a_folder_that_is_behind_its_labels_says_so(scene, capsys):
    gadjax.save_prediction("out", scene, TRUTH)
    edit("out/groups.csv", "sitting", "eating")
    gadjax.episode_table("out")
    assert "gadjax render" in "".join(capsys.readouterr())
