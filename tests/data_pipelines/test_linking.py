"""Detections made by hand, at 10 frames a second, of people 100 pixels tall."""

import numpy as np
import pytest

from data_pipelines.datasets.scene_folder import read_scene


def walk(frames, x, speed=0, y=100, height=100, confidence=0.9):
    return [[frame, -1, x + speed * frame, y, 40, height, confidence] for frame in frames]


def link(*walks, video=None):
    return read_scene(np.array([row for one in walks for row in one]), video, fps=10)


def test_a_person_boxed_twice_is_one_but_a_child_in_front_is_another():
    frames = range(1, 30)
    assert link(walk(frames, 100), walk(frames, 101, height=55, confidence=0.8)).ids == (1,)
    assert link(walk(frames, 100), walk(frames, 101, y=145, height=55)).ids == (1, 2)


def test_a_walker_is_followed_behind_an_obstacle_and_the_gap_is_filled():
    scene = link(walk([*range(1, 20), *range(45, 70)], 0, 8), walk(range(1, 70), 900, y=300))
    assert len(scene.ids) == 2
    np.testing.assert_allclose(scene.boxes()[:, 0, 0], 8 * np.arange(1, 70), atol=1e-3)


@pytest.mark.parametrize("every", [1, 3, 5])
def test_people_who_cross_keep_their_ids(every):
    frames = range(1, 61, every)
    x = link(walk(frames, 0, 8), walk(frames, 480, -8, y=104)).boxes()[..., 0]
    assert x.shape[1] == 2 and (np.sign(np.diff(x, axis=0)) == [1, -1]).all()


def test_a_flickering_person_stays_and_a_single_false_box_goes():
    assert link(walk(range(1, 60), 500), walk([f for f in range(1, 60) if f % 3], 0, 4), walk([20], 900)).ids == (1, 2)


@pytest.mark.parametrize(("second_colour", "people"), [((200, 0, 0), 1), ((0, 0, 200), 2)])
def test_colours_tell_whether_the_same_person_came_back(second_colour, people):
    video = np.zeros((100, 220, 160, 3), np.uint8)
    video[:50], video[50:] = (200, 0, 0), second_colour
    assert len(link(walk([*range(1, 30), *range(70, 100)], 100), video=video).ids) == people


def test_the_order_of_rows_changes_nothing():
    rows = np.array(walk(range(1, 40), 0, 8) + walk(range(1, 40), 300, -8))
    np.testing.assert_array_equal(link(np.random.default_rng(0).permutation(rows)).boxes(), link(rows).boxes())


def test_rows_that_a_tracker_left_without_an_id_are_left_out_and_counted():
    scene = read_scene(np.array([[1, -1, 0, 0, 4, 9], [1, -1, 9, 0, 4, 9], [2, 5, 0, 0, 4, 9]]))
    assert scene.ids == (5,) and "2 rows" in scene.notes[0]


def test_doubtful_boxes_continue_a_track_but_begin_none():
    fading = walk(range(1, 30), 100, 2) + walk(range(30, 60), 100, 2, confidence=0.3)
    scene = link(fading, walk(range(1, 60), 900), walk(range(1, 30), 500, confidence=0.3))
    assert scene.ids == (1, 2) and len(scene.row_box) == 2 * 59
