"""S3R2 reads 8 frames at a time, with everyone who is in any of them."""

from typing import NamedTuple

import jax
import numpy as np
from jaxtyping import Bool, Float, Int

from data_pipelines.errors import InputError
from data_pipelines.scene import Scene
from data_pipelines.scene.fields import JOINTS
from gadjax.config.crowd_baselines import WindowSettings
from gadjax.ops.arrays import Tensor
from gadjax.ops.padding import fine_bucket, padded

FRAMES = 8
CODE_WIDTH = 32
_LONGEST_WAVE = 1000
_MOST_SHIFT, _MOST_OFFSET = 2, 0.1
_PEOPLE_FOR_A_SWAP = 10


class Window(NamedTuple):
    """An absent person is all zeros, and the networks read those as they are. Padding is masked everywhere."""

    feet: Float[Tensor, "*B N T 2"]
    code: Float[Tensor, "*B N T 32"]
    """The feet's position code."""
    skeleton: Float[Tensor, "*B N T 32"] | None
    present: Bool[Tensor, "*B N T"]
    period: Float[Tensor, "*B N"]
    """The x at which a panorama begins again, and 0 for any other scene. It is the same for everyone."""
    real: Bool[Tensor, "*B N"]
    """False for padding."""


def foot_code(feet: Float[np.ndarray, "*R 2"], width: int = CODE_WIDTH) -> Float[np.ndarray, "*R width"]:
    """For x and then y, these are the sine and the cosine of ever slower waves."""
    waves = width // 4
    angles = feet[..., None] / _LONGEST_WAVE ** (np.arange(waves) / waves)
    return np.stack([np.sin(angles), np.cos(angles)], axis=-1).reshape(*feet.shape[:-1], width)


def window_starts(scene: Scene) -> Int[np.ndarray, " W"]:
    """These are the places in the scene's frames at which a window holds two people at once. A short scene has one."""
    has_two = np.bincount(scene.row_time, minlength=max(len(scene.frames), FRAMES)) > 1
    return np.flatnonzero(np.lib.stride_tricks.sliding_window_view(has_two, FRAMES).any(1))


def window_at(scene: Scene, start: int, config: WindowSettings) -> tuple[Int[np.ndarray, " N"], Window]:
    """The window comes with its people's places in the scene's ids, which rise."""
    part = scene.only(scene.rows_between(start, start + FRAMES))
    people, person = np.unique(part.row_person, return_inverse=True)

    def by_person(rows: np.ndarray) -> Float[np.ndarray, "N T ..."]:
        cells = np.zeros((len(people), FRAMES, *rows.shape[1:]), np.float32)
        cells[person, part.row_time - start] = rows
        return cells

    left, _, right, bottom = (part.row_box / np.tile(scene.size_of_image(), 2)).clip(0, 1).T
    feet = np.column_stack([(left + right) / 2 * config.model.x_scale, bottom])
    return people, Window(
        feet=by_person(feet),
        code=by_person(foot_code(feet)),
        skeleton=by_person(_skeletons(part)) if config.needs_skeletons else None,
        present=by_person(np.ones(len(feet))) > 0,
        period=np.full(len(people), scene.panorama * config.model.x_scale, np.float32),
        real=np.ones(len(people), bool),
    )


def check_skeletons(scene: Scene, config: WindowSettings) -> None:
    if not config.needs_skeletons or not len(scene.row_box):
        return
    if scene.row_joints is None:
        raise InputError(
            f"{scene.name} has no skeletons, and this S3R2 reads them. Add the columns {JOINTS[0]}_x to {JOINTS[-1]}_y "
            "to its tracks, or train with --config.model.skeletons=false."
        )
    from_centre = np.abs(scene.row_joints - 0.5).max(2)
    if (from_centre > 1).sum() > (from_centre <= 1).sum():
        raise InputError(
            f"Most joints of {scene.name} lie far outside their boxes. Give them as points in the image, in the same "
            "unit as the boxes."
        )


def _skeletons(scene: Scene) -> Float[np.ndarray, "R 32"]:
    """Every x comes before every y, as shares of the smallest square around the box. An unknown joint is zeros."""
    assert scene.row_joints is not None
    size = scene.row_box[:, None, 2:] - scene.row_box[:, None, :2]
    in_square = 0.5 + (scene.row_joints - 0.5) * size / np.maximum(size.max(2, keepdims=True), 1e-6)
    return np.nan_to_num(in_square).swapaxes(1, 2).reshape(len(size), 2 * len(JOINTS))


def corrupted(window: Window, rng: np.random.Generator) -> Window:
    """Stage 1 has to undo this. Some people trade positions, and each of them is moved in time and in A."""
    feet, code, skeleton, present, *_ = changed = jax.tree.map(np.copy, window)
    for _ in range(rng.integers(max(len(feet) // _PEOPLE_FOR_A_SWAP, 1)) + 1):
        two = rng.choice(len(feet), 2, replace=False)
        for positions in (feet, code, present):
            positions[two] = positions[two[::-1]]
        for person in two:
            shift = int(rng.integers(-_MOST_SHIFT, _MOST_SHIFT + 1))
            for inputs in (feet, code, present, *([] if skeleton is None else [skeleton])):
                inputs[person] = _delayed(inputs[person], shift)
            feet[person, present[person]] += rng.uniform(-_MOST_OFFSET, _MOST_OFFSET)
    return changed


def _delayed(frames: np.ndarray, shift: int) -> np.ndarray:
    """Zeros fill the frames that are left empty."""
    moved, source = np.zeros_like(frames), np.arange(FRAMES) - shift
    is_inside = (source >= 0) & (source < FRAMES)
    moved[is_inside] = frames[source[is_inside]]
    return moved


def room_for(people: int) -> int:
    return fine_bucket(people, 16, 64)


def padded_window(window: Window, room: int) -> Window:
    return jax.tree.map(lambda array: padded(array, room), window)
