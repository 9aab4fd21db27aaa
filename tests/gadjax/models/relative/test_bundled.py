"""What the bundled model promises. The crowds here are synthetic."""

import dataclasses

import numpy as np
import pytest

import gadjax
from data_pipelines.datasets.scene_folder import read_scene_folder
from data_pipelines.grouping import Grouping
from data_pipelines.scene import Scene
from data_pipelines.synthetic.crowd import generate_crowd
from gadjax.evaluation.metrics.half import half_scores
from gadjax.storage.sources import BUNDLED
from tests.builders import REAL_DATA, members, needs_real_data

MODEL = gadjax.load()
BOXES = generate_crowd(120, 40, square_metres_each=5)
GROUND = dataclasses.replace(BOXES, row_box=np.tile(BOXES.feet / [40, 24], 2), on_ground=True, image_size=None)
BOTH = pytest.mark.parametrize("scene", [BOXES, GROUND], ids=["boxes", "ground"])


def scored(found, rename=lambda track: track):
    return {frozenset(map(rename, group.members)): group.score for group in found.groups}


def f1(scene):
    return half_scores([(scene.truth, MODEL.predict(scene))])["f1"]


def walkers(starts, fps=2.5, seconds=12):
    """People who walk along x at 1.2 m/s."""
    time = np.arange(round(fps * seconds)) / fps
    points = np.array(starts) + np.outer(time, [1.2, 0])[:, None]
    points += np.random.default_rng(0).normal(0, 0.02, points.shape)
    return Scene.from_boxes("", np.tile(points, 2), fps=fps, on_ground=True)


def test_it_is_small_and_has_its_card():
    assert sum(file.stat().st_size for file in BUNDLED.iterdir()) < 3e6
    assert "research" in (BUNDLED / "README.md").read_text()


@BOTH
def test_it_finds_the_groups_of_an_easy_crowd(scene):
    assert f1(scene) > 0.85


@BOTH
def test_renumbering_and_reordering_change_nothing(scene):
    rng = np.random.default_rng(0)
    names, order = [f"p{n}" for n in rng.permutation(len(scene.ids))], rng.permutation(len(scene.row_box))
    frame, tracks = scene.frames[scene.row_time[order]], [names[n] for n in scene.row_person[order]]
    other = Scene.from_rows("", frame, tracks, scene.row_box[order], fps=scene.fps, on_ground=scene.on_ground)
    assert scored(MODEL.predict(other), dict(zip(names, scene.ids, strict=True)).get) == scored(MODEL.predict(scene))


@BOTH
@pytest.mark.parametrize("shift", [(-333.3, 71.7), (5e5, 4e6)])
def test_a_shift_in_space_and_time_changes_nothing(scene, shift):
    other = dataclasses.replace(scene, row_box=scene.row_box + np.tile(shift, 2), frames=scene.frames + 10**9 + 1)
    assert scored(MODEL.predict(other)) == scored(MODEL.predict(scene))


@pytest.mark.parametrize("scale", [1e-3, 0.37, 14])
def test_rescaling_boxes_changes_nothing(scale):
    other = dataclasses.replace(BOXES, row_box=BOXES.row_box * scale)
    assert scored(MODEL.predict(other)) == scored(MODEL.predict(BOXES))


def test_turning_a_panorama_changes_nothing():
    width = BOXES.image_size[0]
    scene = dataclasses.replace(BOXES, panorama=True)
    turn = (scene.feet[:, 0] + width / 2) % width - scene.feet[:, 0]
    turned = dataclasses.replace(scene, row_box=scene.row_box + np.outer(turn, [1, 0, 1, 0]))
    assert members(MODEL.predict(turned)) == members(MODEL.predict(scene))


@pytest.mark.parametrize("fps", [0.5, 2.5, 30, 120])
def test_any_frame_rate(fps):
    assert members(MODEL.predict(walkers([(0, 0), (0, 0.7), (0, 6)], fps))) == {frozenset([0, 1])}


@pytest.mark.parametrize(("rows", "columns"), [(2, 4), (5, 3), (8, 4)])
def test_groups_have_no_cap_on_their_size(rows, columns):
    block = [(0.9 * row, 0.7 * column) for row in range(rows) for column in range(columns)]
    assert members(MODEL.predict(walkers([*block, (0, 20)]))) == {frozenset(range(len(block)))}


@pytest.mark.parametrize("shape", [(0, 0), (3, 0), (0, 2), (1, 1), (9, 1)])
def test_nobody_and_one_person(shape):
    scene = Scene.from_boxes("", np.tile([0.0, 0, 10, 30], (*shape, 1)), fps=1)
    assert MODEL.predict(scene) == Grouping((), scene.ids, terms=MODEL.config.model.terms)


@pytest.mark.parametrize("frames", [1, 5])
def test_people_on_one_spot_or_without_neighbours_give_an_answer(frames):
    boxes = np.tile([0.0, 0, 10, 30], (frames, 20, 1))
    assert sorted(MODEL.predict(Scene.from_boxes("", boxes, fps=1)).people) == list(range(20))
    assert not MODEL.predict(Scene.from_boxes("", boxes + 500 * np.arange(20)[:, None], fps=1)).groups


def test_edges_that_all_but_fill_their_room():
    """They are described in parts, whose padding reaches beyond that room."""
    starts = [(20 * pair, side) for pair in range(2040) for side in (0, 0.7)]
    assert len(MODEL.predict(walkers(starts, seconds=2), whole_recording=True).groups) == 2040


def test_new_sizes_compile_at_most_once_for_each_doubling():
    describe, judge = (program.func for program in (MODEL._scorer._programs.describe, MODEL._scorer._programs.judge))
    describe.clear_cache()
    judge.clear_cache()
    for people in range(10, 800, 47):
        MODEL.predict(generate_crowd(people, 10 + people % 13))
    assert describe._cache_size() == 1 and judge._cache_size() <= 3


@needs_real_data
def test_real_boxes_from_a_steep_camera_are_grouped_better_than_by_the_rule():
    """Training saw these people, but only on the ground and through simulated cameras."""
    scene = read_scene_folder(REAL_DATA / "students03_clip", pixels=False)
    assert f1(scene) > half_scores([(scene.truth, gadjax.load("distance").predict(scene))])["f1"]
