"""Augmentation gives the same recording as another camera or tracker might have.

A seed must keep giving the same scene, so the order of the random draws is fixed.
"""

import dataclasses

import numpy as np
from jaxtyping import Float, Int

from data_pipelines.geometry.neighbours import Presence
from data_pipelines.grouping import Grouping
from data_pipelines.scene import Scene
from gadjax.models.relative.filming import filmed, filmed_by_a_robot

# The probability of each change.
_REVERSE = 0.5
_FOLD = 0.3
_FILM, _FILM_WITH_TIME = 0.5, 0.35
_ROBOT = 0.45  # of the filmed scenes whose groups change
_LOWER_RATE = 0.3
_EXCERPT = 0.2
_BREAK = 0.3
_FORGET_PANORAMA = 0.3
_FORGET_FACING = 0.5

_MOST_SPEED_UP, _MOST_GROUND_SCALE, _MOST_STRETCH = 1.25, 1.3, 1.15
_MOST_NOISE = 0.04  # body heights
_MOST_LOST_SHARE = 0.2
_BROKEN_SHARES = (0.1, 0.6)
_FOLD_SHIFT_METRES = 1.5
_EXCERPT_SECONDS, _EXCERPT_EVERY_SECONDS = (1, 12), 30
_CLOCK_FPS = 1000
_MOST_FACING_BIAS, _MOST_FACING_NOISE = 0.3, 0.5  # radians
_MOST_UNKNOWN_FACING_SHARE = 0.4
_SPARSEST_SECONDS = 6
_PLACE_STD, _SHIFT_IN_Y = 0.04, 0.3  # body heights, and the share of that which an image shows in y
_LOG_SIZE_STDS = (0.1, 0.03)  # of a box's width and height
_MOST_LEFT_OUT_SHARE = 0.3


def augmented(scene: Scene, rng: np.random.Generator) -> tuple[Scene, Int[np.ndarray, " N"] | None]:
    """The result is the changed scene, and its tracks' group labels where it has a truth. It must have a row."""
    labels, groups_last = np.array((scene.truth or Grouping()).labels(scene.ids)), scene.truth is not None
    if scene.clock is not None:
        # The changes below work on frame numbers, so a varying frame rate becomes a fine, even one.
        frames = np.rint(_CLOCK_FPS * scene.clock).astype(int)
        scene = dataclasses.replace(scene, frames=frames, fps=_CLOCK_FPS, clock=None)
    scene = dataclasses.replace(scene, fps=scene.frame_rate() * _factor(rng, _MOST_SPEED_UP), truth=None)
    if scene.row_angle is not None:
        scene = dataclasses.replace(scene, row_angle=_worse_angles(scene, scene.row_angle, rng))
    # People face those whom they walk up to, and not those whom they leave.
    if rng.random() < _REVERSE and scene.row_angle is None:
        scene = _reversed(scene)
    if scene.on_ground and groups_last and rng.random() < _FOLD:
        scene = _folded(scene, labels, rng)
    if scene.on_ground:
        scene = dataclasses.replace(scene, row_box=scene.row_box * _MOST_GROUND_SCALE ** rng.uniform(-0.5, 1))
    if scene.on_ground and rng.random() < (_FILM if groups_last else _FILM_WITH_TIME):
        scene = filmed(scene, rng) if groups_last or rng.random() > _ROBOT else filmed_by_a_robot(scene, rng)
    if rng.random() < _LOWER_RATE:
        scene = _at_lower_rate(scene, 3 if groups_last else _frames_in(scene, _SPARSEST_SECONDS), rng)
    if rng.random() < _EXCERPT:
        scene = _excerpt(scene, rng)
    if rng.random() < _BREAK:
        scene, origins = _broken(scene, rng)
        labels = labels[origins]
    if scene.panorama and rng.random() < _FORGET_PANORAMA:
        scene = dataclasses.replace(scene, panorama=False)
    return _jittered(scene, rng), labels if groups_last else None


def _factor(rng: np.random.Generator, most: float) -> float:
    """The factor is log-uniform between 1 / most and most."""
    return most ** rng.uniform(-1, 1)


def _frames_in(scene: Scene, seconds: float) -> int:
    return max(round(seconds * len(scene.frames) / max(scene.seconds[-1], seconds)), 2)


def with_other_people(scene: Scene, rng: np.random.Generator) -> Scene:
    """Each person gets another build and place, and some are left out, so that no still scene is learned by heart."""
    people, heights = len(scene.ids), scene.heights[:, None]
    shift = rng.normal(0, _PLACE_STD, (people, 2))[scene.row_person] * heights
    if scene.on_ground:
        boxes = scene.row_box + np.tile(shift, 2)
    else:
        sizes = np.column_stack([scene.row_box[:, 2:3] - scene.row_box[:, :1], heights])
        width, height = (sizes * np.exp(rng.normal(0, _LOG_SIZE_STDS, (people, 2)))[scene.row_person]).T
        x, y = (scene.feet + shift * [1, _SHIFT_IN_Y]).T
        boxes = np.column_stack([x - width / 2, y - height, x + width / 2, y])
    stays = rng.random(people) > _MOST_LEFT_OUT_SHARE * rng.random() ** 2
    stays[scene.row_person[0]] = True  # the scene must keep a row
    return dataclasses.replace(scene, row_box=boxes).only(stays[scene.row_person])


def _worse_angles(
    scene: Scene, angle: Float[np.ndarray, " R"], rng: np.random.Generator
) -> Float[np.ndarray, " R"] | None:
    """Most tracks have no facing. Others have it with a bias for each person, with noise, or not for everyone."""
    if rng.random() < _FORGET_FACING:
        return None
    bias = rng.normal(0, _MOST_FACING_BIAS * rng.random() ** 2, len(scene.ids))
    bias[rng.random(len(bias)) < _MOST_UNKNOWN_FACING_SHARE * rng.random() ** 6] = np.nan
    return angle + bias[scene.row_person] + rng.normal(0, _MOST_FACING_NOISE * rng.random() ** 2, len(angle))


def _reversed(scene: Scene) -> Scene:
    """Time runs backwards. Flips in space would teach nothing, since the network's inputs don't show them."""
    backwards = slice(None, None, -1)
    row_time = len(scene.frames) - 1 - scene.row_time[backwards]
    return scene.only(backwards, frames=-scene.frames[backwards], row_time=row_time)


def _folded(scene: Scene, labels: Int[np.ndarray, " N"], rng: np.random.Generator) -> Scene:
    """Stretches of the recording are laid over each other for a denser crowd. A group goes where it begins."""
    stretches, length = rng.integers(2, 6), len(scene.frames)
    group = labels[scene.row_person]
    group_begins = np.full(labels.max() + 1, length)
    np.minimum.at(group_begins, group, scene.row_time)
    stretch = group_begins[group] * stretches // length

    first_frame = scene.frames[stretch * length // stretches]
    frames, time = np.unique(scene.frames[scene.row_time] - first_frame, return_inverse=True)
    shifts = rng.normal(0, _FOLD_SHIFT_METRES, (stretches, 2))
    boxes = scene.row_box + np.tile(shifts, 2)[stretch]
    by_time = np.argsort(time, kind="stable")
    return scene.only(by_time, frames=frames, row_time=time[by_time], row_box=boxes[by_time])


def _at_lower_rate(scene: Scene, sparsest: int, rng: np.random.Generator) -> Scene:
    """One frame in every few stays, counted from that of a random row so that one is left."""
    every = rng.integers(2, sparsest + 1)
    return scene.only(scene.row_time % every == rng.choice(scene.row_time) % every)


def _excerpt(scene: Scene, rng: np.random.Generator) -> Scene:
    """A few seconds out of every half minute stay, as short clips would show."""
    start_frame = scene.frames[rng.choice(scene.row_time)]
    seconds = (scene.frames[scene.row_time] - start_frame) / scene.frame_rate()
    return scene.only(seconds % _EXCERPT_EVERY_SECONDS <= rng.uniform(*_EXCERPT_SECONDS))


def _broken(scene: Scene, rng: np.random.Generator) -> tuple[Scene, Int[np.ndarray, " N"]]:
    """Some tracks go on under a new id, and some boxes are lost. The second result says whose each track is."""
    people = len(scene.ids)
    presence = Presence(scene.row_person, scene.row_time, people)
    # Only a share of the breaks falls before the end of their track.
    breaks = presence.first + rng.random(people) * (presence.last - presence.first) / rng.uniform(*_BROKEN_SHARES)
    person = scene.row_person + people * (scene.row_time > breaks[scene.row_person])
    kept = rng.random(len(person)) > rng.uniform(0, _MOST_LOST_SHARE)
    kept[0] = True  # the scene must keep a row
    broken = dataclasses.replace(scene, ids=tuple(range(2 * people)), row_person=person)
    return broken.only(kept), np.tile(np.arange(people), 2)


def _jittered(scene: Scene, rng: np.random.Generator) -> Scene:
    """Every box gets noise, and a stretch of the whole scene changes the spacing of people."""
    noise_std = _MOST_NOISE * rng.random() ** 2
    noise = rng.normal(0, noise_std, scene.row_box.shape) * scene.heights[:, None]
    stretch = _factor(rng, _MOST_STRETCH)
    if scene.on_ground:
        return dataclasses.replace(scene, row_box=np.tile((scene.feet + noise[:, :2]) * stretch, 2))
    size = scene.image_size and (round(scene.image_size[0] * stretch), scene.image_size[1])
    return dataclasses.replace(scene, row_box=(scene.row_box + noise) * [stretch, 1, stretch, 1], image_size=size)
