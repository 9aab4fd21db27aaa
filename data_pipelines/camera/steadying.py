"""Boxes are moved to where a camera that stood still would have seen them."""

import cmath
import math

import numpy as np
from jaxtyping import Float

from data_pipelines.camera.similarity import Similarity, identity, moved_boxes, similarities

# Within these limits the camera's motion is taken out whole. A sideways pan has no limit, since it harms no model.
_MOST_ZOOM = math.log(1.5)
_MOST_ROLL = math.radians(3)
_MOST_TILT = 0.25  # of the picture's height
_FOLLOWING_SECONDS = 2.0
"""What exceeds a limit fades with this time constant, so jolts are still taken out beyond it."""
_MOST_EXCESS = 3  # times the limit


class Steadier:
    """It works from the past alone, in constant memory.

    The steady view is that of the first frame. It follows the real one where they grow far apart, or a camera that
    goes forward would shrink people to nothing, and the errors of a long pan would tip the horizon.
    """

    def __init__(self, image_size: tuple[int, int]) -> None:
        self.correction = identity()
        """It takes the latest frame's pixels to the steady view."""
        self._centre = complex(*image_size) / 2
        self._most_tilt = _MOST_TILT * image_size[1]
        # With points as complex numbers, the correction of z is `_linear * (z - _centre) + _centre + _shift`.
        self._linear, self._shift = 1 + 0j, 0j
        self._seconds: float | None = None

    def update(self, step: Similarity, seconds: float) -> Similarity:
        """`step` takes the background from the last frame to this one, in the pixels of `image_size`."""
        step_linear, step_offset = complex(*step[:, 0]), complex(*step[:, 2])
        centre_before = (self._centre - step_offset) / step_linear
        shift = self._shift + self._linear * (centre_before - self._centre)
        zoom_and_roll = cmath.log(self._linear / step_linear)

        elapsed = 0 if self._seconds is None else max(seconds - self._seconds, 0)
        kept = math.exp(-elapsed / _FOLLOWING_SECONDS)
        zoom, roll = _eased(zoom_and_roll.real, _MOST_ZOOM, kept), _eased(zoom_and_roll.imag, _MOST_ROLL, kept)
        self._linear = linear = cmath.exp(complex(zoom, roll))
        self._shift, self._seconds = complex(shift.real, _eased(shift.imag, self._most_tilt, kept)), seconds

        offset = self._shift + (1 - linear) * self._centre
        self.correction = similarities(np.array([linear]), np.array([offset]))[0]
        return self.correction

    def steadied(self, boxes: Float[np.ndarray, "N 4"]) -> Float[np.ndarray, "N 4"]:
        """The boxes are those of the latest frame."""
        return moved_boxes(np.reshape(boxes, (-1, 4)), self.correction)


def _eased(value: float, limit: float, kept: float) -> float:
    excess = min(abs(value) - limit, _MOST_EXCESS * limit)
    return math.copysign(limit + kept * excess, value) if excess > 0 else value
