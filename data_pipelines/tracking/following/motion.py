"""What moves from one frame to the next: the camera, and the people. It is measured on small grey copies."""

import math
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from data_pipelines.camera.estimation import WORKING_SIDE, CameraEstimator
from data_pipelines.camera.similarity import Similarity, enlarged
from data_pipelines.footage.base import Size
from data_pipelines.footage.pictures import Grey
from data_pipelines.tracking.following.flow import followed_shifts, look_unrelated

SHORTEST_STEP_SECONDS = 0.075
"""Motion is measured about ten times a second: on every third frame of 30, and every second of 25."""
_GREY_SIDE = 640


class FrameMotion(NamedTuple):
    camera: Similarity
    """It takes the background from the frame before to this one, in the scene's pixels."""
    is_cut: bool
    """This frame shows another place than the one before."""
    before: Grey
    after: Grey
    scale: float
    """A grey pixel is this many of the scene's."""

    def shifts(self, boxes: Float[np.ndarray, "N 4"], guesses: Float[np.ndarray, "N 2"]) -> Float[np.ndarray, "N 2"]:
        """The boxes of the frame before have moved by so much, which is NaN where flow has lost them."""
        return self.scale * followed_shifts(self.before, self.after, boxes / self.scale, guesses / self.scale)


class MotionMeter:
    def __init__(self, scene_size: Size) -> None:
        self._scale = max(scene_size) / _GREY_SIDE
        self._camera_scale = max(scene_size) / WORKING_SIDE
        self.grey_size = _shrunk(scene_size, self._scale)
        self._camera_size = _shrunk(scene_size, self._camera_scale)
        self._camera = CameraEstimator()
        self._before: Grey | None = None

    def measure(self, grey: Grey, people: Float[np.ndarray, "N 4"]) -> FrameMotion:
        """The frame has `grey_size`. The people's boxes, in the scene's pixels, are kept out of the background."""
        import cv2

        before, self._before = grey if self._before is None else self._before, grey
        step = self._camera.update(cv2.resize(grey, self._camera_size), people / self._camera_scale)
        is_cut = self._camera.is_lost and look_unrelated(before, grey)
        return FrameMotion(enlarged(step, self._camera_scale), is_cut, before, grey, self._scale)


def spaced(seconds: Float[np.ndarray, " F"], needed: set[int]) -> list[int]:
    """These are the places of the frames whose motion is measured. They include the `needed` ones."""
    places, last = [], -math.inf
    for place, second in enumerate(seconds.tolist()):
        if place in needed or second - last >= SHORTEST_STEP_SECONDS:
            places.append(place)
            last = second
    return places


def _shrunk(size: Size, scale: float) -> Size:
    width, height = (max(round(side / scale), 2) for side in size)
    return width, height
