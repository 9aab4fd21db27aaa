"""The camera's motion from each frame to the next, measured on the background."""

from typing import TYPE_CHECKING

import numpy as np
from jaxtyping import Float, UInt8

from data_pipelines.camera.similarity import Similarity, composed, identity, inverted, moved_points

if TYPE_CHECKING:
    from data_pipelines.camera.key_frame import KeyFrame, Registration

WORKING_SIDE = 480
"""The estimator's tolerances suit frames whose longer side has about this many pixels."""
_LEAST_STEP = 0.3  # pixels: a smaller step waits until it has added up
_RENEWAL_SUPPORT = 0.6
"""A key frame is replaced once it has only this share of the support that it began with."""
_PATIENT_FRAMES = 100
"""While the camera is still, that must last this long, or a passing bus would become the background."""
_SETTLING_FRAMES = 15
"""After this many frames without a step, a camera that moved counts as still again."""
_SEARCH_ADVANTAGE = 2
"""A motion far from the expected one needs this many times the support."""


class CameraEstimator:
    """Frames are registered to a key frame for as long as it serves, so errors don't add up while a camera shakes."""

    def __init__(self) -> None:
        self.is_lost = False
        """The last frame didn't match the one before it, as after a cut or in the dark, so its step is unknown."""
        self._key: KeyFrame | None = None
        self._first_support: float | None = None
        self._weak_frames, self._frames_at_rest = 0, _SETTLING_FRAMES
        self._reported = identity()  # the product of the steps since the key frame
        self._previous: tuple[UInt8[np.ndarray, "h w"], Float[np.ndarray, "N 4"]] | None = None

    def update(self, grey: UInt8[np.ndarray, "h w"], people: Float[np.ndarray, "N 4"]) -> Similarity:
        """The step takes the background from the last frame given to this one, in `grey`'s pixels, as `people` are.

        It is exactly the identity for the first frame, for a still camera, and when `is_lost` is set.
        """
        previous, self._previous = self._previous, (np.array(grey, order="C"), np.array(people, float))
        grey = self._previous[0]
        found = None
        if previous is not None and previous[0].shape == grey.shape:
            found = self._registered(grey)
            if found is None and self._first_support is not None:  # the key frame is older than the last frame
                self._renew(*previous)
                found = self._registered(grey)
        self.is_lost = found is None and previous is not None
        if found is None:
            self._frames_at_rest += 1
            self._renew(grey, people)
            return identity()
        step = self._step_to(found.motion, grey.shape)
        self._frames_at_rest = self._frames_at_rest + 1 if np.array_equal(step, identity()) else 0
        self._first_support = self._first_support or found.support
        self._weak_frames = self._weak_frames + 1 if found.support < _RENEWAL_SUPPORT * self._first_support else 0
        has_settled = self._frames_at_rest == _SETTLING_FRAMES
        if has_settled or self._weak_frames > (0 if self._is_moving else _PATIENT_FRAMES):
            self._renew(grey, people)
        return step

    @property
    def _is_moving(self) -> bool:
        return self._frames_at_rest < _SETTLING_FRAMES

    def _renew(self, grey: UInt8[np.ndarray, "h w"], people: Float[np.ndarray, "N 4"]) -> None:
        from data_pipelines.camera.key_frame import KeyFrame  # OpenCV is slow to import

        self._key, self._first_support, self._reported = KeyFrame(grey, people), None, identity()
        self._weak_frames = 0

    def _registered(self, grey: UInt8[np.ndarray, "h w"]) -> "Registration | None":
        from data_pipelines.camera.key_frame import detail_of

        assert self._key is not None
        detail = detail_of(grey)
        near = self._key.register(detail, self._reported, self._is_moving)
        if near is not None and near.support >= _RENEWAL_SUPPORT * (self._first_support or 1):
            return near
        far = self._key.register(detail, self._key.searched_shift(detail), self._is_moving)
        if near is None or far is None:
            return near or far
        return far if far.support > _SEARCH_ADVANTAGE * near.support else near

    def _step_to(self, motion: Similarity, shape: tuple[int, ...]) -> Similarity:
        height, width = shape
        corners = np.array([[0, 0], [width, 0], [0, height], [width, height]])
        if np.abs(moved_points(corners, motion) - moved_points(corners, self._reported)).max() < _LEAST_STEP:
            return identity()
        step, self._reported = composed(inverted(self._reported), motion), motion
        return step
