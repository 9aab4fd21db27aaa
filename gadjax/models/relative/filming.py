"""Simulated cameras turn ground positions into boxes. The order of the random draws is fixed, as in augmentation."""

import dataclasses

import numpy as np
from jaxtyping import Bool, Complex, Float

from data_pipelines.scene import BODY_METRES, MOTION_LABELS, Scene

# The simulated camera, and the people whom it films.
_TILT_DEGREES = (4, 60)
_CLOSEST_CAMERA_METRES, _CAMERA_DISTANCE_RATIO = 12, 8
_LEAST_DEPTH_METRES, _NEAREST_IN_VIEW_METRES = 0.5, 4
_FOCAL_PIXELS = 1000
_STATURE_STD_METRES, _STATURE_SCALES = 0.09, (0.7, 1.1)
_SEATED_STATURE, _SEATED_WIDENING = 0.75, 1.5
_HALF_WIDTHS, _LOG_WIDTH_STD = (0.15, 0.25), 0.1  # in the box's height

# The robot, which is much like JRDB's.
_PANORAMA_SIZE, _HORIZON_PIXELS, _VERTICAL_FOCAL_PIXELS = (3760, 480), 200, 485
_ROBOT_METRES = (0.9, 1.15)
_ROBOT_DISTANCE_METRES, _NEAREST_TO_ROBOT_METRES = (2, 14), 0.7
_STANDS_STILL, _ONE_FRAME_A_SECOND = 0.35, 0.7  # probabilities
_FASTEST_ROBOT = 1.0  # metres a second
_TURN_STD, _SECONDS_OF_A_MANOEUVRE = 0.12, 6  # radians a second
_ASPECT_RATIOS = {"walking": 0.43, "sitting": 0.65}
_STANDING_ASPECT_RATIO, _LOG_ASPECT_RATIO_STD = 0.39, 0.18


def _does(scene: Scene, motion: str) -> Bool[np.ndarray, " R"]:
    return np.equal(0 if scene.row_motion is None else scene.row_motion, MOTION_LABELS.index(motion))


def filmed(scene: Scene, rng: np.random.Generator) -> Scene:
    """Ground positions become the boxes of a pinhole camera, which looks from eye level or from steeply above."""
    people = len(scene.ids)
    # As complex numbers, positions turn by a multiplication.
    centred = (scene.feet - np.median(scene.feet, axis=0)) @ [1, 1j]
    turn = 2 * np.pi * rng.random()
    turned = centred * np.exp(1j * turn)
    sideways, ahead = turned.real, turned.imag
    tilt = np.radians(rng.uniform(*_TILT_DEGREES))
    camera_distance = _CLOSEST_CAMERA_METRES * _CAMERA_DISTANCE_RATIO ** rng.random()
    stature = rng.normal(BODY_METRES, _STATURE_STD_METRES, people)[scene.row_person] * rng.uniform(*_STATURE_SCALES)
    sits = _does(scene, "sitting")
    stature = stature * np.where(sits, _SEATED_STATURE, 1)

    def depth_and_y(up: Float[np.ndarray, " R"] | float) -> tuple[Float[np.ndarray, " R"], Float[np.ndarray, " R"]]:
        depth = np.maximum(camera_distance + ahead * np.cos(tilt) - up * np.sin(tilt), _LEAST_DEPTH_METRES)
        return depth, -(ahead * np.sin(tilt) + up * np.cos(tilt)) / depth

    depth, feet = depth_and_y(0)
    _, head = depth_and_y(stature)
    x, height = sideways / depth, feet - head
    build = rng.uniform(*_HALF_WIDTHS) * np.exp(rng.normal(0, _LOG_WIDTH_STD, people))
    half_width = build[scene.row_person] * height * np.where(sits, _SEATED_WIDENING, 1)
    boxes = np.column_stack([x - half_width, head, x + half_width, feet])
    angle = scene.row_angle
    if angle is not None:
        # Some tools give the direction as it looks in the image, and others as it is on the floor.
        foreshortening = np.sin(tilt) ** rng.integers(2)
        angle = np.arctan2(-foreshortening * np.sin(angle + turn), np.cos(angle + turn))
    boxed = dataclasses.replace(scene, row_box=_FOCAL_PIXELS * boxes, row_angle=angle, on_ground=False)
    # Someone right below the camera would get a box of next to no height.
    looks_upright = height > 0.5 * stature * np.cos(tilt) / depth
    in_view = (depth > _NEAREST_IN_VIEW_METRES) & looks_upright
    return boxed.only(in_view) if in_view.any() else scene


def filmed_by_a_robot(scene: Scene, rng: np.random.Generator) -> Scene:
    """Ground positions become boxes in the panorama of a robot, which stands beside the people or drives past."""
    people, (width, height) = len(scene.ids), _PANORAMA_SIZE
    place, heading = _drive(scene.seconds, rng)
    seen = ((scene.feet - np.median(scene.feet, axis=0)) @ [1, 1j] - place[scene.row_time]) / heading[scene.row_time]
    pixels_a_metre = _VERTICAL_FOCAL_PIXELS / np.maximum(np.abs(seen), _NEAREST_TO_ROBOT_METRES)
    stature = rng.normal(BODY_METRES, _STATURE_STD_METRES, people)[scene.row_person]
    box_height = stature * np.where(_does(scene, "sitting"), _SEATED_STATURE, 1) * pixels_a_metre
    aspect_ratio = np.select(
        [_does(scene, motion) for motion in _ASPECT_RATIOS], [*_ASPECT_RATIOS.values()], _STANDING_ASPECT_RATIO
    )
    half_width = box_height * aspect_ratio * np.exp(rng.normal(0, _LOG_ASPECT_RATIO_STD, people))[scene.row_person] / 2
    x, feet = np.angle(seen) / (2 * np.pi) % 1 * width, _HORIZON_PIXELS + rng.uniform(*_ROBOT_METRES) * pixels_a_metre
    boxes = np.column_stack([x - half_width, (feet - box_height).clip(0), x + half_width, feet.clip(0, height)])
    fields = {"on_ground": False, "panorama": True, "image_size": _PANORAMA_SIZE, "row_angle": None}
    every = max(round(scene.frame_rate() / scene.frame_step), 1) if rng.random() < _ONE_FRAME_A_SECOND else 1
    in_view = (np.abs(seen) > _NEAREST_TO_ROBOT_METRES) & (scene.row_time % every == 0)
    return scene.only(in_view, row_box=boxes[in_view], **fields) if in_view.any() else scene


def _drive(
    seconds: Float[np.ndarray, " T"], rng: np.random.Generator
) -> tuple[Complex[np.ndarray, " T"], Complex[np.ndarray, " T"]]:
    """The robot's place and heading. It changes its speed and its rate of turning every few seconds."""
    manoeuvre = (seconds // _SECONDS_OF_A_MANOEUVRE).astype(int)
    count, elapsed = manoeuvre[-1] + 1, np.diff(seconds, prepend=0) * (rng.random() > _STANDS_STILL)
    speed = rng.uniform(-0.3, _FASTEST_ROBOT, count).clip(0)[manoeuvre]
    turning = (_TURN_STD * rng.laplace(size=count) * rng.integers(2, size=count))[manoeuvre]
    heading = np.exp(1j * (2 * np.pi * rng.random() + (turning * elapsed).cumsum()))
    path = (speed * elapsed * heading).cumsum()
    halfway = rng.uniform(*_ROBOT_DISTANCE_METRES) * np.exp(2j * np.pi * rng.random())
    return path - path[len(path) // 2] + halfway, heading
