"""The camera's motion is measured on synthetic pictures, whose true motion is known."""

import dataclasses

import cv2
import numpy as np
import pytest

from benchmarks.shaking import panned, shaken, views, zoomed
from data_pipelines.camera.estimation import CameraEstimator
from data_pipelines.camera.path import CameraPath
from data_pipelines.camera.similarity import composed, identity, inverted, moved_boxes, moved_points
from data_pipelines.camera.steadying import Steadier
from data_pipelines.errors import InputError
from data_pipelines.formats.camera_csv import read_camera_path, write_camera_path
from data_pipelines.scene import Scene
from tests.builders import texture

SIZE = WIDTH, HEIGHT = 480, 270
NOBODY = np.zeros((0, 4))
PROBES = np.array([[100, 60], [380, 60], [100, 210], [380, 210.0]])
STREET, OTHER = texture(SIZE), texture(SIZE, seed=1)
SECONDS = np.arange(40) / 5


def noisy(picture, number, strength=6):
    return (picture + np.random.default_rng(number).normal(0, strength, picture.shape)).clip(0, 255).astype(np.uint8)


def with_clock(picture, number):
    cv2.putText(picture, f"GATE 4   2026-03-01 12:00:{number:02}", (8, 24), cv2.FONT_HERSHEY_SIMPLEX, 0.8, 255, 2)
    return picture


def with_bus(picture, number):
    """It drives through the lower three quarters of the picture, and is as long as that is wide."""
    bus = cv2.warpAffine(OTHER, np.array([[1, 0, 24.0 * number - WIDTH], [0, 1, HEIGHT // 4]]), SIZE)
    return np.where(bus > 0, bus, picture)


def steps_of(path):
    return np.array([identity(), *map(composed, map(inverted, path[:-1]), path[1:], strict=True)])


def worst_drift(pictures, path):
    estimator, total, errors = CameraEstimator(), identity(), []
    for picture, view in zip(pictures, path, strict=True):
        total = composed(total, estimator.update(picture, NOBODY))
        errors.append(moved_points(PROBES, total) - moved_points(PROBES, composed(inverted(path[0]), view)))
    return np.abs(errors).max()


@pytest.mark.parametrize(
    "picture",
    [
        lambda number: noisy(STREET, number, 12),
        lambda number: (STREET * (0.6 + 0.4 * (number % 2)) + 20 * (number % 3)).clip(0, 255).astype(np.uint8),
        lambda number: with_bus(STREET, number),
        lambda number: with_clock(noisy(np.full_like(STREET, 120), number), number),
        lambda number: noisy(np.full_like(STREET, 120), number),
        lambda number: np.zeros_like(STREET),
    ],
    ids=["noise", "flicker", "bus", "clock", "blank wall", "dark"],
)
def test_a_still_camera_gives_exactly_no_motion(picture):
    estimator = CameraEstimator()
    assert all(np.array_equal(estimator.update(picture(number), NOBODY), identity()) for number in range(40))


def test_a_camera_that_was_bumped_is_as_still_afterwards_as_any_other():
    estimator, bumped = CameraEstimator(), np.roll(STREET, 7, axis=1)
    pictures = [STREET, *[bumped] * 20, *(noisy(with_bus(bumped, number), number) for number in range(40))]
    moved = [n for n, picture in enumerate(pictures) if (estimator.update(picture, NOBODY) != identity()).any()]
    assert moved == [1]


def test_a_van_before_a_blank_wall_is_not_the_background():
    estimator = CameraEstimator()
    for left in range(0, 100, 10):
        picture = noisy(np.full_like(STREET, 120), left, 2)
        picture[60:, left : left + 170] = OTHER[60:, :170]
        assert np.array_equal(estimator.update(picture, NOBODY), identity())


def test_a_crowd_that_moves_as_one_is_not_the_background():
    def moves(is_known):
        estimator, steps = CameraEstimator(), []
        for number in range(5):
            picture = np.vstack([STREET[:50], np.roll(OTHER[50:], 3 * number, axis=1)])
            steps.append(estimator.update(picture, np.array([[0, 50, WIDTH, HEIGHT]]) if is_known else NOBODY))
        return CameraPath.from_steps(range(5), steps).moves

    assert moves(is_known=False) and not moves(is_known=True)


@pytest.mark.parametrize(
    ("path", "most_pixels"),
    [
        (shaken(SECONDS, SIZE), 0.5),
        (views(SIZE, 0.12 * (np.arange(10) % 2), 2.0 * (np.arange(10) % 2)), 0.5),
        (panned(SECONDS, SIZE), 1),
        (zoomed(SECONDS, SIZE), 2),
        (views(SIZE, np.arange(40) * 0.1 / WIDTH), 0.7),
    ],
    ids=["shaken", "jolted", "panned", "zoomed", "creeping"],
)
def test_a_moving_camera_is_followed_without_drift_behind_a_burnt_in_clock(path, most_pixels):
    pictures = (with_clock(noisy(cv2.warpAffine(STREET, view, SIZE), n, 3), n) for n, view in enumerate(path))
    assert worst_drift(pictures, path) < most_pixels


def test_a_cut_and_a_new_size_are_told_and_measuring_goes_on():
    estimator, lost, shifts = CameraEstimator(), [], []
    for picture in (STREET, STREET, OTHER, np.roll(OTHER, 5, axis=1), OTHER[:200], OTHER[:1, :1], OTHER[:1, :1]):
        shifts.append(estimator.update(picture, NOBODY)[0, 2])
        lost.append(estimator.is_lost)
    assert lost == [False, False, True, False, True, True, True]
    assert shifts == pytest.approx([0, 0, 0, 5, 0, 0, 0], abs=0.1)


@pytest.mark.parametrize("motion", [shaken, panned, zoomed])
def test_steadying_undoes_the_cameras_motion_alike_in_a_recording_and_live(motion):
    path, box = motion(SECONDS, SIZE), np.array([[300, 100, 320, 160.0]])
    filmed = moved_boxes(box.repeat(len(path), axis=0), path)
    camera = CameraPath.from_steps(range(len(path)), steps_of(path))
    scene = Scene.from_boxes("", filmed[:, None], fps=5, image_size=SIZE, camera=camera)
    steadier, live = Steadier(SIZE), []
    for step, second, seen in zip(camera.steps, SECONDS, filmed, strict=True):
        steadier.update(step, second)
        live.append(steadier.steadied(seen)[0])
    assert np.ptp(filmed, axis=0).max() > 10
    assert np.allclose(scene.steadied().row_box, filmed[0]) and np.allclose(live, filmed[0])
    assert np.allclose(scene.cut(20, 30).steadied().row_box, filmed[0]) and scene.steadied().camera is None


def test_an_hour_of_going_forward_rolling_and_tilting_keeps_sizes_and_the_horizon():
    (step,), steadier = views(SIZE, np.array([0.002j]), 0.1, 1.02), Steadier(SIZE)
    for second in range(3600):
        steadier.update(step, second)
    left_foot, right_foot = steadier.steadied(np.array([[0, 100, 20, 160], [460, 100, 480, 160]]))
    assert 30 < left_foot[3] - left_foot[1] < 60
    assert abs(left_foot[3] - right_foot[3]) < 0.06 * 460 and abs(left_foot[3] - 160) < 0.35 * HEIGHT


def test_frames_between_measured_ones_are_interpolated():
    camera = CameraPath.from_steps([0, 4], [identity(), [[1, 0, 8], [0, 1, 0]]])
    scene = Scene.from_boxes("", np.full((6, 1, 4), 50.0), fps=5, image_size=SIZE)
    assert dataclasses.replace(scene, camera=camera).steadied().row_box[:, 0].tolist() == [50, 48, 46, 44, 42, 42]
    assert scene.steadied() is scene


def test_a_stored_path_is_read_back(tmp_path):
    path = CameraPath.from_steps(range(1, 80, 2), steps_of(shaken(SECONDS, SIZE)))
    write_camera_path(tmp_path / "path.csv", path)
    read = read_camera_path(tmp_path / "path.csv")
    assert np.array_equal(read.frames, path.frames) and np.allclose(read.steps, path.steps, atol=1e-4, rtol=0)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("1,0,0,1,0\n", "needs the header"),
        ("frame,shift_x,shift_y,zoom\n1,0,0,1\n", "no degrees column"),
        ("frame,shift_x,shift_y,zoom,degrees\n1,0,0,1,0\n1,2,0,1,0\n", "line 3: frame is '1': it is listed twice"),
        ("frame,shift_x,shift_y,zoom,degrees\n1,0,0,1,0\n2,0,0,0,0\n", "line 3: zoom is '0'"),
    ],
)
def test_a_faulty_stored_path_is_explained(tmp_path, text, cause):
    (tmp_path / "path.csv").write_text(text)
    with pytest.raises(InputError, match=cause):
        read_camera_path(tmp_path / "path.csv")
