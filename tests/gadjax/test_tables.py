"""Tables in a synthetic café: how they are found, who is at them, what that changes, and how they are kept."""

import dataclasses
import json
from pathlib import Path

import numpy as np
import pytest

import gadjax
from data_pipelines.formats.table_boxes_csv import read_table_boxes
from data_pipelines.scene import Scene
from data_pipelines.scene.table_boxes import TableBoxes
from data_pipelines.tracking.furniture import lasting_tables, stretch_edges
from data_pipelines.tracking.seam import FURNITURE, Found
from gadjax import predict
from gadjax.detection.choice import FlaxFirstDetector
from gadjax.grouping.seating import NO_TABLE, ON_FOOT, table_of_rows, weighed_by_tables
from tests.builders import failure, members, texture, write_video

FPS, FRAMES, SIZE = 5, 20, (480, 270)
TABLE, CHAIR = FURNITURE.index("dining table"), FURNITURE.index("chair")
LEFT, RIGHT = [70, 130, 170, 190], [270, 130, 370, 190]
SEATED = np.array([[left, 100, left + 50, 190] for left in (20, 168, 222, 370)], float)
"""Two face each other across each table, and the middle two sit back to back."""
BY_TABLE, BACK_TO_BACK = {frozenset([0, 1]), frozenset([2, 3])}, {frozenset([1, 2])}


def cafe(boxes=SEATED, tables=(LEFT, RIGHT), frames=(0, FRAMES)):
    boxes = np.broadcast_to(boxes, (FRAMES, *np.shape(boxes)[-2:]))
    found = TableBoxes(np.array(tables, float).reshape(-1, 4), np.tile(frames, (len(tables), 1)))
    return Scene.from_boxes("cafe", boxes, fps=FPS, image_size=SIZE, tables=found)


def seats(scene):
    return table_of_rows(scene, scene.tables).reshape(FRAMES, -1)


def lasting(*sightings, edges=(0, 10)):
    """A sighting is some of ten frames, a box, a confidence and a kind."""
    rows = [[frame, *box, confidence, kind] for frames, box, confidence, kind in sightings for frame in frames]
    return lasting_tables(np.array(rows, float), np.arange(10), np.array(edges))


def test_a_table_that_flickers_stays_and_a_glimpse_or_a_chair_is_none():
    steady = (range(0, 10, 2), LEFT, 0.8, TABLE)
    thrice_in_one_frame = ([3, 3, 3], RIGHT, 0.9, TABLE)
    assert lasting(steady, thrice_in_one_frame, (range(10), RIGHT, 1, CHAIR)).box.tolist() == [LEFT]
    assert lasting(thrice_in_one_frame) is None


def test_a_box_around_two_tables_is_none_and_a_tables_top_is_no_second_table():
    both, top = (range(10), [60, 120, 380, 200], 0.99, TABLE), (range(10), [70, 130, 170, 150], 0.5, TABLE)
    left, right = (range(10), LEFT, 0.8, TABLE), (range(10), RIGHT, 0.7, TABLE)
    assert lasting(both, top, left, right).box.tolist() == [LEFT, RIGHT]


def test_a_table_holds_only_in_its_stretch_and_no_stretch_crosses_a_cut():
    moved = lasting((range(5), LEFT, 0.9, TABLE), (range(5, 10), RIGHT, 0.9, TABLE), edges=(0, 5, 10))
    assert (moved.box.tolist(), moved.frames.tolist()) == ([LEFT, RIGHT], [[0, 4], [5, 9]])
    assert stretch_edges(np.array([1, 11, 411]), fps=10).tolist() == [1, 11, 211, 411]
    assert seats(cafe(frames=(5, 9)))[:, 0].tolist() == [NO_TABLE] * 5 + [0] * 5 + [NO_TABLE] * 10


def test_those_who_sit_within_reach_are_at_the_nearest_table():
    behind, standing = [95, 10, 145, 100], [100, 40, 140, 190]
    boxes = np.tile(np.array([*SEATED, behind, standing, SEATED[0]]), (FRAMES, 1, 1))
    boxes[:, -1, ::2] += 10 * np.arange(FRAMES)[:, None]
    assert (seats(cafe(boxes)) == [0, 0, 1, 1, NO_TABLE, ON_FOOT, ON_FOOT]).all()


def test_the_odds_rise_at_one_table_and_fall_across_two_or_with_someone_on_foot():
    scene = cafe([*SEATED, [95, 10, 145, 100], [100, 40, 140, 190], [400, 10, 440, 160]])
    edges = np.array([[0, 1], [1, 2], [0, 5], [0, 4], [4, 5], [5, 6]])
    weighed = weighed_by_tables(scene, scene.row_person, edges, np.full(len(edges), 0.5))
    np.testing.assert_allclose(weighed, [30 / 31, 1 / 31, 1 / 31, 0.5, 0.5, 0.5])


@pytest.mark.parametrize("whole_recording", [False, True])
def test_neighbouring_tables_are_two_groups(whole_recording):
    def groups(scene, **options):
        return members(gadjax.load("distance").predict(scene, whole_recording=whole_recording, **options))

    assert groups(cafe()) == BY_TABLE
    assert groups(dataclasses.replace(cafe(), tables=None)) == BACK_TO_BACK
    assert groups(cafe(), ignore=[0]) == {frozenset([2, 3])}
    assert groups(cafe(), ignore=[0, 1, 2, 3]) == set()


def test_the_bundled_model_weighs_tables_and_those_that_nobody_is_at_change_nothing():
    model = gadjax.load()
    assert members(model.predict(cafe())) == BY_TABLE
    bare = model.predict(dataclasses.replace(cafe(), tables=None))
    assert members(bare) != BY_TABLE
    assert model.predict(cafe(tables=[[0, 250, 40, 270]])) == model.predict(cafe(tables=[])) == bare


class SeesTheCafe:
    name = "cafe"

    def at_own_size(self, images):
        scale = np.tile(np.divide(images.shape[2:0:-1], SIZE), 2)
        people = np.column_stack([SEATED * scale, np.full(4, 0.99)])
        tables = np.column_stack([np.array([LEFT, RIGHT]) * scale, [0.9, 0.9], [TABLE, TABLE]])
        return [Found(people, tables) for _ in images]


def test_a_result_keeps_its_tables_and_a_user_can_correct_them(tmp_path, monkeypatch, capsys):
    def run(options):
        predict.main([*options.split(), "--model", "distance", "--no-overlay"])
        return json.loads(Path(options.split()[-1], "groups.json").read_text())["groups"]

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(FlaxFirstDetector, "_as_detect", lambda self: SeesTheCafe())
    write_video(Path("clip.mp4"), [np.dstack([texture(SIZE)] * 3)] * FRAMES, FPS)
    first, stored = run("--video clip.mp4 --out out"), Path("out/table_boxes.csv")
    assert len(first) == 2 and read_table_boxes(stored).box.tolist() == [LEFT, RIGHT]
    for source in ("--scene out --out again", "--tracks out/tracks.txt --out beside", "--scene out --out out"):
        assert run(source) == first
    assert Path("again/table_boxes.csv").read_text() == stored.read_text()

    stored.write_text("x,y,w,h\n")
    assert len(run("--scene out --out out")) == 1
    status, message = failure(capsys, run, "--video clip.mp4 --out out")
    assert status == 2 and "table_boxes.csv" in message and stored.read_text() == "x,y,w,h\n"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1,2,3,4\n", "needs the header"),
        ("x,y,w\n1,2,3\n", "no h column"),
        ("x,y,w,h\n1,2,0,4\n", "width must be above 0"),
        ("x,y,w,h,first_frame,last_frame\n1,2,3,4,9,8\n", "before the first frame"),
    ],
)
def test_a_faulty_file_is_refused(tmp_path, text, message):
    (file := tmp_path / "table_boxes.csv").write_text(text)
    with pytest.raises(gadjax.InputError, match=message):
        read_table_boxes(file)
