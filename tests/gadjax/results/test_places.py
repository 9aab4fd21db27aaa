"""Zones and ground points: how they are read, and what they change."""

import dataclasses
import json
from pathlib import Path

import cv2
import jax
import numpy as np
import pandas as pd
import pytest

import gadjax
from data_pipelines.camera.path import CameraPath
from data_pipelines.camera.similarity import composed, identity, moved_points, similarities
from data_pipelines.datasets.placing import with_ground
from data_pipelines.datasets.scene_folder import read_scene_folder
from data_pipelines.formats.ground_points import read_ground_points
from data_pipelines.formats.zone_files import read_zones
from data_pipelines.geometry.ground_plane import GroundPlane
from data_pipelines.geometry.zones import NO_ZONE, Outline, Zones
from data_pipelines.grouping import Grouping
from data_pipelines.scene import Scene
from gadjax.models.relative.objective import RelativeObjective
from tests.builders import failure, grouping, members, settings_for
from tests.gadjax.results.hall import TRUTH, rerun, run, written

SQUARE = [[0, 0], [4, 0], [4, 4], [0, 4]]
POLYGON = {"type": "Polygon", "coordinates": [[*SQUARE, SQUARE[0]]]}


def saved(content, name="given"):
    path = Path(f"{name}.csv" if isinstance(content, str) else f"{name}.json")
    path.write_text(content if isinstance(content, str) else json.dumps(content))
    return path


@pytest.mark.parametrize(
    "content",
    [
        "zone,x,y\n01,0,0\n01,4,0\n01,4,4\n01,0,4\n",
        "01,0,0\n01,4,0\n01,4,4\n01,0,4\n01,0,0\n",
        "Corner;Y (px);X (px);Name\n1;0;0;01\n2;0;4,0;\n3;4;4;\n4;4;0;\n",
        {"01": SQUARE},
        {"unit": "pixels", "zones": [{"name": "01", "points": [{"x": x, "y": y} for x, y in SQUARE]}]},
        {"type": "FeatureCollection", "features": [{"properties": {"Name": "01"}, "id": 7, "geometry": POLYGON}]},
        {"shapes": [{"label": "01", "points": SQUARE, "shape_type": "polygon"}]},
        {"shapes": [{"label": "01", "points": [[4, 0], [0, 4]], "shape_type": "rectangle"}], "imageWidth": None},
    ],
)
def test_zones_as_people_save_them(content):
    (outline,) = read_zones(saved(content)).outlines
    assert (outline.zone, outline.corners.tolist()) == ("01", SQUARE)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("zone,x,y\na,0,0\na,4,0\n", "three or more corners"),
        ("zone,x,y\na,0,0\na,4,0\na,0,4\na,4,4\n", "edges of a cross"),
        ("zone,x,y\na,0,0\na,4,\na,0,4\n", "line 3"),
        ("", "a row of zone,x,y"),
        ("zone,x,y\n", "a row of zone,x,y"),
        ({"a": [[0, 0], [1, 1], [2, 2]]}, "enclose an area"),
        ({"a": [0, 0, 4, 4]}, "corners are like"),
        ({"a": [[0, 0], [4, None], [4, 4]]}, "three or more corners"),
        ([SQUARE], "expected named zones"),
        ({"unit": "feet", "a": SQUARE}, "pixels or metres"),
        ({"type": "Feature", "geometry": POLYGON}, "needs a name"),
        ({"shapes": [{"label": "a", "points": SQUARE[:2], "shape_type": "line"}]}, "a is a line"),
        ({}, "holds no zone"),
    ],
)
def test_zones_that_are_refused(content, message):
    with pytest.raises(gadjax.InputError, match=message):
        read_zones(saved(content))


def test_a_polygon_holds_the_points_that_opencv_finds_in_it_edges_included():
    rng = np.random.default_rng(0)
    points = np.indices((21, 21)).reshape(2, -1).T.astype(float)
    for corners in rng.integers(0, 21, (20, 7, 2)):
        expected = [cv2.pointPolygonTest(corners.astype(np.int32), point, False) >= 0 for point in points.tolist()]
        assert Outline("a", corners.astype(float)).contains(points).tolist() == expected


def test_the_smallest_zone_wins_an_overlap_and_a_hole_is_outside():
    square = np.array(SQUARE, float)
    zones = Zones((Outline("room", 9 * square, (square + 20,)), Outline("a", square), Outline("b", square + 2)))
    assert zones.at(np.array([[9, 9], [1, 1], [3, 3], [5, 5], [22, 22], [np.nan, 1]])).tolist() == [
        0,
        1,
        1,
        2,
        NO_ZONE,
        NO_ZONE,
    ]


def test_zones_of_another_size_are_scaled_and_empty_ones_are_noted():
    scene = gadjax.read_scene("tracks.txt", fps=10, image_size=(320, 180))
    shape = {"label": "bar", "points": [[20, 120], [200, 200]], "shape_type": "rectangle"}
    shares = {"bar": [[0, 0.3], [0.3, 0.3], [0.3, 0.5], [0, 0.5]]}
    for zones in (saved({"shapes": [shape], "imageWidth": 640, "imageHeight": 360}), shares):
        assert gadjax.people_table(scene, TRUTH, zones=zones)["zone"].count() == 450
    gadjax.save_prediction("out", scene, TRUTH, zones={"a": SQUARE})
    assert "Nobody's feet are in a zone" in written()["notes"][0]
    with pytest.raises(gadjax.InputError, match="--ground-points"):
        gadjax.people_table(scene, TRUTH, zones={"unit": "m", "a": SQUARE})


def pixels_of(metres):
    """A camera 3 m up looks level along y. Its horizon is at y = 100."""
    x, depth = np.transpose(metres)
    return np.stack([500 + 600 * x / depth, 100 + 1800 / depth], axis=-1)


METRES = np.array([[-2, 4], [2, 4], [3, 12], [-3, 12], [0, 6.0]])
POINTS = np.hstack([pixels_of(METRES), METRES])
PLACES = np.array([[0, 10], [0.2, 14], [-2.5, 5], [-1.9, 5]])
"""The first two are 4 m apart, one behind the other. The others stand together."""


def points_file(rows=POINTS, header="image_x,image_y,ground_x,ground_y"):
    return saved("\n".join([header, *(",".join(map(str, row)) for row in np.asarray(rows).tolist())]), "points")


def square_scene(feet=None):
    feet = np.broadcast_to(pixels_of(PLACES), (30, 4, 2)) if feet is None else feet
    height = 600 * 1.7 / PLACES[:, 1:]
    boxes = np.concatenate([feet - height * [0.15, 1], feet + height * [0.15, 0]], axis=-1)
    return Scene.from_boxes("square", boxes, ids=(1, 2, 3, 4), fps=10, image_size=(1000, 600))


@pytest.mark.parametrize(
    "content",
    [
        ("", POINTS),
        ("x,y,X,Y", POINTS),
        ("X (m),Y (m),u,v", POINTS[:, [2, 3, 0, 1]]),
        ("point,x,world_x,y,world_y", np.c_[range(5), POINTS[:, [0, 2, 1, 3]]]),
        ("x,y,px,py", POINTS[:, [2, 3, 0, 1]]),
        POINTS.tolist(),
        {"image_points": POINTS[:, :2].tolist(), "world_points": METRES.tolist()},
        {"points": [{"pixel": row[:2], "metres": row[2:]} for row in POINTS.tolist()]},
        [dict(zip(("x_px", "y_px", "x_m", "y_m"), row, strict=True)) for row in POINTS.tolist()],
    ],
)
def test_ground_points_as_people_save_them(content):
    path = points_file(content[1], content[0]) if isinstance(content, tuple) else saved(content)
    assert read_ground_points(path).to_metres(pixels_of(PLACES)) == pytest.approx(PLACES, abs=1e-3)


def test_a_maps_large_numbers_keep_their_millimetres():
    ground = GroundPlane(POINTS[:, :2], METRES + np.array([500_000, 5_400_000]))
    assert ground.to_metres(pixels_of(PLACES)) - [500_000, 5_400_000] == pytest.approx(PLACES, abs=1e-3)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (POINTS[[0, 1, 2, 2]], "4 different points"),
        (np.r_[POINTS[:3], [[500, 550.5, 0, 4]]], "lie on a line"),
        (np.c_[POINTS[:4, :2], METRES[[0, 1, 3, 2]]], "swapped"),
        (np.r_[POINTS[:4], [[500, 400, 1.5, 6]]], "contradict each other"),
        (POINTS * [1, 1, 100, 100], "m wide"),
        (POINTS * [3, 3, 1, 1], "far outside"),
    ],
)
def test_ground_points_that_are_refused(rows, message):
    with pytest.raises(gadjax.InputError, match=message):
        with_ground(square_scene(), read_ground_points(points_file(rows)))


def test_people_are_grouped_on_the_ground_and_still_shown_as_boxes():
    gadjax.save_prediction("plain", square_scene(), Grouping(outliers=(1, 2, 3, 4)))
    run("--scene plain --out boxes")
    assert members(gadjax.load_prediction("boxes")) == {frozenset([1, 2]), frozenset([3, 4])}
    zones = saved({"front": [[-4, 4], [4, 4], [4, 8], [-4, 8]]})
    run(f"--scene plain --out out --ground-points {points_file()} --zones {zones}")
    points_file().unlink()
    run("--scene out --out again")
    rerun()
    for folder in ("out", "again"):
        people = pd.read_csv(f"{folder}/people.csv")[:4]
        assert members(gadjax.load_prediction(folder)) == {frozenset([3, 4])}
        assert people[["ground_x", "ground_y"]].values.tolist() == PLACES.tolist()
        assert people["zone"].fillna("").tolist() == ["", "", "front", "front"]
        assert Path(folder, "tracks.txt").read_text() == Path("plain/tracks.txt").read_text()
    for_training = read_scene_folder(Path("out")).as_grouped()
    assert for_training.on_ground and for_training.corners(slice(4))[:, :2] == pytest.approx(PLACES, abs=1e-3)
    assert members(for_training.truth) == {frozenset([3, 4])}


def test_training_sees_the_ground_and_passes_over_whoever_is_beyond_the_horizon():
    feet = np.tile(pixels_of(PLACES), (30, 1, 1))
    feet[:, 0, 1] = feet[:5, :, 1] = 90
    scene = dataclasses.replace(square_scene(feet), truth=grouping(([3, 4], "standing"), outliers=[1, 2]))
    generated = {"data.generated_rooms": 0, "data.generated_gatherings": 0}
    objective = RelativeObjective(
        settings_for("bundled", generated), [with_ground(scene, read_ground_points(points_file()))]
    )
    assert all(excerpt.on_ground and len(excerpt.row_box) == 75 for excerpt in objective._labelled)
    assert all(np.isfinite(array).all() for array in jax.tree.leaves(next(objective.batches(range(1)))))


@pytest.mark.parametrize("model", ["distance", "bundled"])
def test_feet_beyond_the_horizon_get_no_place_and_no_group(model):
    feet = np.tile(pixels_of(PLACES), (30, 1, 1))
    feet[:, :2, 1] = 90
    scene = with_ground(square_scene(feet), read_ground_points(points_file()))
    gadjax.save_prediction("out", scene, found := gadjax.load(model).predict(scene))
    assert {1, 2} <= set(found.outliers) and "In 60 of 120 rows" in " ".join(written()["notes"])
    assert gadjax.people_table("out")["ground_x"].isna().tolist() == [True, True, False, False] * 30


def test_facing_is_turned_to_the_ground():
    step = pixels_of(PLACES + 1e-3) - pixels_of(PLACES)
    scene = dataclasses.replace(square_scene(), row_angle=np.tile(np.arctan2(step[:, 1], step[:, 0]), 30))
    angles = with_ground(scene, read_ground_points(points_file())).as_grouped().row_angle
    assert angles == pytest.approx(np.full(120, np.pi / 4), abs=0.01)


def test_places_follow_a_moving_camera_until_it_leaves_the_view():
    def filmed(shift):
        steps = similarities(np.full(30, 1.005 * np.exp(0.002j)), np.full(30, shift - 1j))
        feet, so_far = [], identity()
        for step in steps:
            feet.append(moved_points(pixels_of(PLACES), so_far))
            so_far = composed(so_far, step)
        scene = dataclasses.replace(square_scene(np.array(feet)), camera=CameraPath.from_steps(range(30), steps))
        return gadjax.people_table(with_ground(scene, read_ground_points(points_file())), Grouping())

    assert filmed(4)[["ground_x", "ground_y"]].values == pytest.approx(np.tile(PLACES, (30, 1)), abs=2e-3)
    with pytest.raises(gadjax.InputError, match="left the view"):
        filmed(60)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--video a b --start-time 12:00", "not for many videos"),
        ("--video - --start-time 12:00", "not for a live video"),
        ("--video - --zones zones.json", "not for a live video"),
        ("--video - --ground-points zones.json", "not for a live video"),
        ("--tracks tracks.txt --image-size 900x600 --panorama --ground-points points.csv", "panorama"),
    ],
)
def test_options_that_cannot_apply(capsys, options, message):
    points_file(), Path("a").touch(), Path("b").touch()
    assert message in failure(capsys, run, f"{options} --out out")[1] and not Path("out").exists()


def test_other_zones_or_points_make_many_videos_run_again(capsys):
    for name in "ab":
        gadjax.save_prediction(name, square_scene(), Grouping(outliers=(1, 2, 3, 4)))
    points, other_points = (
        f"--ground-points {points_file().rename('first.csv')}",
        f"--ground-points {points_file(POINTS[:4])}",
    )
    for options, is_new in [
        (points, True),
        (points, False),
        (other_points, True),
        (f"{points} --zones zones.json", True),
    ]:
        capsys.readouterr()
        run(f"--video a b --out all {options}")
        assert ("Video 2 of 2" in "".join(capsys.readouterr())) == is_new
    assert {"ground_x", "zone"} <= set(gadjax.people_table("all/b"))
