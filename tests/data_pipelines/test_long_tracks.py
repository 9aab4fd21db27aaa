"""A long file is read in chunks and into 32 bits. Here both begin at a few rows."""

import dataclasses
import os

import numpy as np
import pandas as pd
import pytest

from data_pipelines import limits
from data_pipelines.datasets.scene_folder import read_scene
from data_pipelines.errors import InputError
from data_pipelines.formats import table_samples, tables, track_arrays, tracks
from data_pipelines.geometry import chunks
from data_pipelines.grouping import Group
from data_pipelines.scene import Scene
from data_pipelines.tracking.reused_ids import split_at_gaps
from tests.builders import ROOT

CASES = ROOT / "tests" / "cases" / "tracks"
ROWS = pd.read_csv(CASES / "clean.txt", names=["frame", "id", "x", "y", "w", "h"])
POINTS = ROWS[["frame", "id"]].assign(x=ROWS.x / 100, y=ROWS.y / 100)
IS_LATE = ROWS.frame > 50
WALKER = pd.DataFrame({"frame": range(60), "id": 1, "x": np.arange(-50, 10) / 4, "y": 0})


@pytest.fixture
def shrink(monkeypatch):
    def shrink():
        monkeypatch.setattr(chunks, "CHUNK_ROWS", 13)
        monkeypatch.setattr(table_samples, "FIRST_ROWS", 40)
        monkeypatch.setattr(table_samples, "_MOST_VALUES", 5)
        monkeypatch.setattr(tables, "_BLOCK_CHARACTERS", 50)
        monkeypatch.setattr(tracks, "_HELD_BYTES", 0)

    return shrink


def outcome(source):
    try:
        scene = read_scene(source, fps=10)
    except InputError as error:
        return str(error)
    arrays = (scene.frames, scene.row_time, scene.row_person, scene.row_box, scene.row_angle)
    return scene.ids, scene.notes, scene.reading, [array is None or array.tobytes() for array in arrays]


def changed(rows, line, **cells):
    rows = rows.astype(object)
    rows.loc[line - 2, list(cells)] = list(cells.values())
    return rows


@pytest.mark.parametrize(
    "name", ["numbered_header.csv", "boxmot_with_a_bag.txt", "cvat", "seconds.csv", "ultralytics_to_df.csv"]
)
def test_the_cases_read_the_same_in_chunks(name, shrink):
    whole = outcome(CASES / name)
    shrink()
    assert outcome(CASES / name) == whole


@pytest.mark.parametrize(
    ("rows", "said"),
    [
        (ROWS.sample(frac=1, random_state=0), "dropped none"),
        (pd.concat([ROWS, ROWS.head(30)]), "30 rows with the same content"),
        (ROWS.assign(label=np.where(IS_LATE, "car", "person")), "40 rows of other classes (car)"),
        (ROWS.assign(label=np.where(IS_LATE, "person", "car")), "200 rows of other classes (car)"),
        (ROWS.assign(class_id=np.where(IS_LATE, 2, 5)), "several classes (2, 5)"),
        (ROWS.assign(id=ROWS.id.where(IS_LATE, -1)), "200 rows without an id"),
        (ROWS.assign(facing_deg=ROWS.x.where(IS_LATE)), "facing_deg; dropped none"),
        (ROWS.assign(x=ROWS.x.where(IS_LATE)), "200 rows of absent"),
        (ROWS.assign(seconds=ROWS.frame / 10), "seconds; dropped none"),
        (changed(ROWS.assign(seconds=ROWS.frame / 10), 150, seconds=None), "ignored seconds"),
        (changed(POINTS, 202, x=0, y=0), "1 row of absent"),
        (WALKER, "dropped none"),
        (changed(ROWS, 200, y="zero"), "line 200: y is 'zero'"),
        (changed(ROWS, 200, w=-3), "line 200: the box has a negative"),
        (changed(ROWS, 200, frame=2), "line 200: id is '103': this id appears twice"),
        (changed(ROWS, 200, x="1,234"), "line 200: x is '1,234': this comma may mark thousands"),
    ],
)
def test_what_comes_late_counts_as_in_a_whole_read(tmp_path, shrink, rows, said):
    rows.to_csv(path := tmp_path / "rows.csv", index=False)
    whole = outcome(path), outcome(rows)
    shrink()
    assert (outcome(path), outcome(rows)) == whole
    assert said in (whole[0] if isinstance(whole[0], str) else whole[0][2].summary)


def test_text_is_checked_in_every_block(tmp_path, shrink):
    shrink()
    parts = [part.assign(x=part.x + 0.5).to_csv(index=False, sep=";", decimal=",") for _, part in ROWS.groupby("frame")]
    (path := tmp_path / "rows.csv").write_bytes("".join([*parts, "61;Zoë;1;1;9;9\n"]).encode("cp1252"))
    assert read_scene(path).ids == (101, 102, 103, 104, "Zoë")
    path.write_text("".join([*parts, "61;1;1.000;1;9;9\n"]))
    assert "line 301: the point in 1.000" in outcome(path)


def test_a_pipe_is_read():
    reading, writing = os.pipe()
    os.write(writing, b"1,7,0,0,5,9\n")
    os.close(writing)
    assert read_scene(f"/dev/fd/{reading}").ids == (7,)
    os.close(reading)


def test_too_many_rows_are_refused(monkeypatch):
    monkeypatch.setattr(limits, "ROWS", 239)
    assert "240 rows or more" in outcome(ROWS)


@pytest.mark.parametrize(
    ("rows", "bits"),
    [
        (ROWS + np.array([0, 0, 0.123, 0.45, 0.01, 0.007]), np.float32),
        (ROWS * [1, 1, 100, 100, 100, 100], np.float32),
        (POINTS + np.array([0, 0, 512_345.678, 4_012_345.001]), np.float32),
        (ROWS.assign(x=ROWS.x + np.where(IS_LATE, 30_000.123, 0)), np.float64),
    ],
)
def test_32_bits_lose_no_digit(tmp_path, monkeypatch, shrink, rows, bits):
    tracks.write_tracks(tmp_path / "wide.txt", wide := read_scene(rows.round(3), fps=10))
    shrink()
    monkeypatch.setattr(track_arrays, "LONG_ROWS", 100)
    tracks.write_tracks(tmp_path / "narrow.txt", narrow := read_scene(rows.round(3), fps=10))
    assert (narrow.row_time.dtype, narrow.row_person.dtype, narrow.row_box.dtype) == (np.int32, np.int32, bits)
    assert (tmp_path / "narrow.txt").read_text() == (tmp_path / "wide.txt").read_text()
    piece = narrow.cut(10, 20)
    assert (piece.row_time.dtype, piece.row_person.dtype, piece.row_box.dtype) == (np.int64, np.int64, np.float64)
    np.testing.assert_allclose(piece.row_box, wide.cut(10, 20).row_box, atol=1e-3, rtol=0)


def test_a_scale_applies_to_the_origin_too(monkeypatch):
    rows = POINTS.assign(x=POINTS.x * 1e-5 + 13.4, y=POINTS.y * 1e-5 + 52.5)
    wide = read_scene(rows, metres_per_unit=1e5)
    monkeypatch.setattr(track_arrays, "LONG_ROWS", 100)
    np.testing.assert_allclose(read_scene(rows, metres_per_unit=1e5).cut(0, 60).row_box, wide.row_box, 0, 1e-3)


def present(*spans):
    boxes = np.full((100, len(spans), 4), np.nan)
    for person, frames in enumerate(spans):
        boxes[frames, person] = 1
    return Scene.from_boxes("", boxes, fps=1)


def test_a_size_counts_those_in_view_at_once_within_the_episode(shrink):
    shrink()
    scene = present(np.s_[:], np.r_[:30, 70:100], np.s_[35:75])
    groups = [Group((0, 1, 2), frames=frames) for frames in (None, (0, 69), (30, 34), (72, 99))]
    assert scene.sizes(groups) == [3, 2, 1, 3]
    assert scene.together(groups[:2]) == [(0, 99), (0, 69)]
    assert present(np.s_[::3], np.s_[1::3], np.s_[2::3]).sizes(groups[:1]) == [3]
    assert scene.rows_by_person()[2].tolist() == np.flatnonzero(scene.row_person == 2).tolist()


def test_appearances_are_told_apart_past_the_range_of_32_bits(shrink):
    shrink()
    scene = present(np.s_[:], np.r_[:30, 70:100])
    scene = dataclasses.replace(
        scene,
        ids=tuple(range(5002)),
        frames=np.arange(500_000),
        row_time=scene.row_time.astype(np.int32),
        row_person=scene.row_person.astype(np.int32) + 5000,
    )
    split, owners = split_at_gaps(scene)
    assert owners == {0: 5000, 1: 5001, 2: 5001}
    assert np.bincount(split.row_person).tolist() == [100, 30, 30]
