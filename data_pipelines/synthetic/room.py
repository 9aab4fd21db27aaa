"""A synthetic room has people who sit at tables or stand about, as a detector sees them from a camera on the wall.

The real labelled sets are filmed from low down or far away, and their boxes include what is hidden. A detector's
boxes end where a table or a neighbour covers a person.

Lengths are in metres. A place on the floor is a complex number, whose imaginary part points away from the camera.
A seed must keep giving the same room, so the order of the random draws is fixed.
"""

import math

import numpy as np
from jaxtyping import Bool, Complex, Float, Int

from data_pipelines.grouping import Grouping
from data_pipelines.scene import BODY_METRES, MOTION_LABELS, Scene

_SIZE_PROBABILITIES = (0.42, 0.22, 0.14, 0.13, 0.05, 0.04)  # of groups of 1, 2, ...
_FEWEST_GROUPS, _MOST_GROUPS = 3, 8
_SEATED_PROBABILITY = 0.75
_FRAME_RATES = (1, 2, 3, 5)
_SHORTEST_SECONDS, _DURATION_RATIO = 3, 7

_SEATED_HEIGHT, _TABLE_HEIGHT = 1.28, 0.72
_BEYOND_TABLE = 0.25  # behind the group's centre
_SWAY_STD, _PLACE_STD = 0.02, 0.07
_RELATIVE_HEIGHT_STD, _RELATIVE_BOX_STD = 0.05, 0.02
_PLACES_TRIED = 30

# Each of these is the range of a uniform draw.
_SEAT_SPACING, _ACROSS_TABLE, _RING_SCALE = (0.55, 0.75), (0.9, 1.4), (0.8, 1.2)
_GANGWAY = (1.0, 1.8)
_HIDDEN_BEYOND_TABLE, _HIDDEN_WHEN_SEATED = (0.55, _TABLE_HEIGHT + 0.1), (0, 0.5)
_CAMERA_HEIGHT, _CAMERA_TO_NEAREST = (1.3, 3.5), (1.5, 5)

_RING_RADIUS, _RING_RADIUS_PER_PERSON = 0.22, 0.09
_NARROWEST, _WIDEST_SEATED, _WIDEST_STANDING = 0.45, 0.85, 0.65
_MOST_SWAY_SEATED, _MOST_SWAY_STANDING = 2, 6
_AIM_HEIGHT, _FOCAL_PIXELS = 0.8, 1000
# These are shares of a box's width or height.
_COVERED_WIDTH, _SHOULDER_LINE, _LEAST_VISIBLE = 0.7, 0.25, 0.45


def generate_room(rng: np.random.Generator) -> Scene:
    groups = rng.integers(_FEWEST_GROUPS, _MOST_GROUPS + 1)
    sizes = 1 + rng.choice(len(_SIZE_PROBABILITIES), groups, p=_SIZE_PROBABILITIES)
    group_sits = rng.random(groups) < _SEATED_PROBABILITY
    group = np.arange(groups).repeat(sizes)
    # Tables stand square to the walls, and the room is turned at random.
    turn = np.exp(2j * np.pi * rng.random()) * 1j ** rng.integers(4, size=groups)
    formations = [formation(size, sits, rng) for size, sits in zip(sizes, group_sits, strict=True)]
    offset = turn[group] * np.concatenate(formations)
    place = _spread_out(group, offset, rng)
    seated, alone, people = group_sits[group], sizes[group] == 1, len(group)

    fps = rng.choice(_FRAME_RATES)
    frames = round(fps * _SHORTEST_SECONDS * _DURATION_RATIO ** rng.random())
    path = place - place.mean() + _sway(frames, seated, rng)
    top = np.where(seated, _SEATED_HEIGHT, BODY_METRES) * rng.normal(1, _RELATIVE_HEIGHT_STD, people)
    bottom = _hidden_height(offset, seated, alone, rng)
    width = rng.uniform(_NARROWEST, np.where(seated, _WIDEST_SEATED, _WIDEST_STANDING))

    boxes = _visible(_filmed(path, bottom, top, width, rng), depth=path.imag.mean(0))
    box_heights = boxes[..., 3:] - boxes[..., 1:2]
    boxes += rng.normal(0, _RELATIVE_BOX_STD, boxes.shape) * box_heights
    truth = Grouping.by_votes(range(people), enumerate(group.tolist()))
    motion = np.where(seated, MOTION_LABELS.index("sitting"), MOTION_LABELS.index("standing"))
    return Scene.from_boxes("room", boxes, fps=float(fps), truth=truth, row_motion=np.tile(motion, frames))


def as_complex(points: Float[np.ndarray, "*S 2"]) -> Complex[np.ndarray, "*S"]:
    return points @ [1, 1j]


def formation(size: int, seated: bool, rng: np.random.Generator) -> Complex[np.ndarray, " N"]:
    """People sit on the two sides of a table, or stand in a ring. Their places are from the group's centre."""
    if size == 1:
        return np.zeros(1, complex)
    if seated:
        # A pair may sit at a table for two or for four.
        seats_a_side = max(math.ceil(size / 2), int(rng.integers(1, 3)))
        side, seat = np.divmod(rng.permutation(2 * seats_a_side)[:size], seats_a_side)
        along = (seat - (seats_a_side - 1) / 2) * rng.uniform(*_SEAT_SPACING)
        across = (side - 0.5) * rng.uniform(*_ACROSS_TABLE)
        places = along + 1j * across
    else:
        radius = rng.uniform(*_RING_SCALE) * (_RING_RADIUS + _RING_RADIUS_PER_PERSON * size)
        places = radius * np.exp(2j * np.pi * np.arange(size) / size)
    return places + as_complex(rng.normal(0, _PLACE_STD, (size, 2)))


def _spread_out(
    group: Int[np.ndarray, " N"], offset: Complex[np.ndarray, " N"], rng: np.random.Generator
) -> Complex[np.ndarray, " N"]:
    """Each group goes to the first of some random places that leaves a gangway around it, or else to the freest."""
    groups, place = group[-1] + 1, offset.copy()
    gangway, half_side = rng.uniform(*_GANGWAY), 1.5 * np.sqrt(groups)
    for number in range(1, groups):
        members, settled = group == number, group < number
        centres = as_complex(rng.uniform(-half_side, half_side, (_PLACES_TRIED, 2)))
        clearance = np.abs(centres[:, None, None] + offset[members, None] - place[settled]).min((1, 2))
        place[members] += centres[np.minimum(clearance, gangway).argmax()]
    return place


def _sway(frames: int, seated: Bool[np.ndarray, " N"], rng: np.random.Generator) -> Complex[np.ndarray, "T N"]:
    """Each person follows a random walk, which is scaled so that it doesn't spread with time."""
    walk = as_complex(rng.normal(0, _SWAY_STD, (frames, len(seated), 2)).cumsum(0))
    restlessness = rng.uniform(1, np.where(seated, _MOST_SWAY_SEATED, _MOST_SWAY_STANDING))
    return walk / np.sqrt(np.arange(1, frames + 1))[:, None] * restlessness


def _hidden_height(
    offset: Complex[np.ndarray, " N"],
    seated: Bool[np.ndarray, " N"],
    alone: Bool[np.ndarray, " N"],
    rng: np.random.Generator,
) -> Float[np.ndarray, " N"]:
    """Furniture hides each person up to this height. Someone who sits beyond their table shows only above it."""
    people = len(offset)
    is_beyond = seated & ((offset.imag > _BEYOND_TABLE) | (alone & (rng.random(people) < 0.5)))
    by_table = rng.uniform(*_HIDDEN_BEYOND_TABLE, people)
    by_chair = seated * rng.uniform(*_HIDDEN_WHEN_SEATED, people)
    return np.where(is_beyond, by_table, by_chair)


def _filmed(
    path: Complex[np.ndarray, "T N"],
    bottom: Float[np.ndarray, " N"],
    top: Float[np.ndarray, " N"],
    width: Float[np.ndarray, " N"],
    rng: np.random.Generator,
) -> Float[np.ndarray, "T N 4"]:
    """A pinhole camera that aims at the middle of the room boxes each person from `bottom` to `top`."""
    camera_height = rng.uniform(*_CAMERA_HEIGHT)
    ahead = path.imag - path.imag.min() + rng.uniform(*_CAMERA_TO_NEAREST)
    tilt = np.arctan2(camera_height - _AIM_HEIGHT, ahead.mean())

    def depth_and_y(up: Float[np.ndarray, " N"]) -> tuple[Float[np.ndarray, "T N"], Float[np.ndarray, "T N"]]:
        below_camera = camera_height - up
        depth = ahead * np.cos(tilt) + below_camera * np.sin(tilt)
        return depth, (below_camera * np.cos(tilt) - ahead * np.sin(tilt)) / depth

    depth, top_y = depth_and_y(top)
    _, bottom_y = depth_and_y(bottom)
    left, right = (path.real - width / 2) / depth, (path.real + width / 2) / depth
    return _FOCAL_PIXELS * np.stack([left, top_y, right, bottom_y], axis=-1)


def _visible(boxes: Float[np.ndarray, "T N 4"], depth: Float[np.ndarray, " N"]) -> Float[np.ndarray, "T N 4"]:
    """Each box ends at the shoulders of whoever covers most of its width, but keeps its head."""
    left, top, right, bottom = boxes.mean(0).T
    width, height = right - left, bottom - top
    shared_width = np.minimum.outer(right, right) - np.maximum.outer(left, left)
    is_behind = (shared_width > _COVERED_WIDTH * width[:, None]) & (depth[:, None] > depth)
    covered_from = np.where(is_behind, top + _SHOULDER_LINE * height, np.inf).min(1)
    visible_bottom = covered_from.clip(top + _LEAST_VISIBLE * height, bottom)
    boxes[..., 3] += visible_bottom - bottom
    return boxes
