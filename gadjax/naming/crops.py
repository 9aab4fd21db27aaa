"""The parts of the frames that show an episode."""

import itertools
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Float
from PIL import Image, ImageChops

from data_pipelines.errors import InputError
from data_pipelines.grouping import Group
from data_pipelines.scene import Scene

MARGIN = 0.1
"""A crop reaches beyond the people on each side by this share of their extent."""
_MOMENTS = (0.5, 0.1, 0.9, 0.3, 0.7)  # as shares of an episode


class Crop(NamedTuple):
    """Its corners are in the tracks' pixels. In a panorama it may go on past the right edge."""

    frame: int
    left: int
    top: int
    right: int
    bottom: int


def check_can_crop(scene: Scene) -> None:
    if scene.on_ground:
        raise InputError(f"{scene.name} holds ground positions, and naming activities needs boxes in a video.")
    if scene.footage is None:
        raise InputError(f"{scene.name} has no video or frames, and activities are named from pixels. Give --video.")


def telling_frames(scene: Scene, groups: Sequence[Group]) -> list[list[int]]:
    """Each group gets a few frames that show most of it. However many of the first are taken, they lie apart."""
    assert scene.footage is not None
    has_pixels, chosen = np.isin(scene.frames, scene.footage.numbers), []
    for frames, in_view in scene.attendance(groups):
        in_view = in_view * has_pixels[scene.frames.searchsorted(frames)]
        frames = frames[2 * in_view > in_view.max(initial=0)]
        chosen.append([*dict.fromkeys(int(frames[int(share * len(frames))]) for share in _MOMENTS if len(frames))])
    return chosen


def member_boxes(scene: Scene, group: Group, frame: int) -> Float[np.ndarray, "N 4"]:
    time = int(scene.frames.searchsorted(frame))
    rows = scene.rows_between(time, time + 1)
    return scene.corners(rows)[[scene.ids[person] in group.members for person in scene.row_person[rows]]]


def crop_around(scene: Scene, frame: int, boxes: Float[np.ndarray, "N 4"], margin: float = MARGIN) -> Crop:
    """It is square, so that people keep their shape, unless the image is too small for that."""
    size = np.array(scene.size_of_image())
    if scene.panorama:
        boxes = boxes - np.round((boxes[:, :1] - boxes[0, 0]) / scene.period) * [scene.period, 0, scene.period, 0]
    low, high = boxes[:, :2].min(0), boxes[:, 2:].max(0)
    sides = np.clip(round((high - low).max() * (1 + 2 * margin)), 1, size)
    corner = np.rint((low + high - sides) / 2).astype(int)
    left, top = corner.clip(0, size - sides).tolist()
    left = int(corner[0] % scene.period) if scene.panorama else left
    return Crop(frame, left, top, left + int(sides[0]), top + int(sides[1]))


def group_crops(scene: Scene, group: Group, frames: Sequence[int], margin: float = MARGIN) -> list[Crop]:
    return [crop_around(scene, frame, member_boxes(scene, group, frame), margin) for frame in frames]


def cut_out(scene: Scene, crops: Collection[Crop]) -> Iterator[tuple[Crop, Image.Image]]:
    """They come in the order of their frames, each of which is decoded once."""
    assert scene.footage is not None
    by_frame = {frame: list(own) for frame, own in itertools.groupby(sorted(crops), lambda crop: crop.frame)}
    for image, own in zip(scene.footage.read(list(by_frame)), by_frame.values(), strict=True):
        scale = np.array(image.size) / scene.size_of_image()
        for crop in own:
            left, top = np.floor(scale * (crop.left, crop.top)).astype(int).tolist()
            right, bottom = np.ceil(scale * (crop.right, crop.bottom)).astype(int).tolist()
            if scene.panorama and right > image.width:
                yield crop, ImageChops.offset(image, -left, 0).crop((0, top, right - left, bottom))
            else:
                yield crop, image.crop((left, top, right, bottom))
