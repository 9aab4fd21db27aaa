"""A frame with corners on its background, which later frames are registered to."""

from typing import NamedTuple

import cv2
import numpy as np
from jaxtyping import Bool, Float, UInt8

from data_pipelines.camera.similarity import Similarity, identity, moved_points

Grey = UInt8[np.ndarray, "h w"]

_MOST_CORNERS = 120
_CORNER_SPACING = 1 / 20  # of the picture's longer side
_CORNER_QUALITY = 0.002  # of the best corner's, which may be a burnt-in clock's and far above all others
_WINDOW = 13  # pixels around a corner that are followed
_PYRAMID_LEVELS = 3
_LIGHTING_WINDOW = 41  # pixels: what changes more slowly across the picture counts as lighting
_FLAT_RANGE = 8  # grey levels
_LEAST_CONTRAST = 2  # grey levels: a codec makes fainter corners of its own, and moves them about
_MOST_MISMATCH = 0.7
"""A followed window differs by at most this share of its own contrast. One of pure noise differs by over 1."""
_STILL_PIXELS = 0.5
_FIT_PIXELS = 1.5
_GRID = 6
"""Corners vote by the cell they lie in, of this many a side, so that a clock or a logo has few votes."""
_LEAST_CELLS = 6
_LEAST_SUPPORT = 0.2
"""Of many corners of noise, a few agree on some motion by chance."""
_STARTING_CELLS, _STARTING_SPAN = 10, 0.4
"""A camera starts to move only if these cells and this share of the width and height do. Less may be a van."""
_STILL_SHARE = 0.5
"""The camera is still if unmoved corners fill this share of the cells that the best motion's fill."""
_SEARCH_SHRINK = 4


class Registration(NamedTuple):
    motion: Similarity
    """It takes the background from the key frame to the other one."""
    support: float
    """This share of the key frame's corners agree with it."""


def detail_of(grey: Grey) -> Grey:
    """The result is the picture without its lighting, so that flicker and exposure don't look like motion."""
    return cv2.addWeighted(grey, 1, cv2.blur(grey, (_LIGHTING_WINDOW, _LIGHTING_WINDOW)), -1, 128)


class KeyFrame:
    def __init__(self, grey: Grey, people: Float[np.ndarray, "N 4"]) -> None:
        self._detail = detail_of(grey)
        self._size = np.array(grey.shape[::-1])
        spacing = _CORNER_SPACING * self._size.max()
        smooth = cv2.blur(self._detail, (3, 3))
        found = cv2.goodFeaturesToTrack(smooth, _MOST_CORNERS, _CORNER_QUALITY, spacing, mask=_background(grey, people))
        corners = np.zeros((0, 2), np.float32) if found is None else found.reshape(-1, 2)
        window = (_WINDOW, _WINDOW)
        contrast = cv2.blur(cv2.absdiff(self._detail, cv2.blur(self._detail, window)), window)
        columns, rows = corners.astype(int).T
        is_clear = contrast[rows, columns] >= _LEAST_CONTRAST
        self._corners, self._contrast = corners[is_clear], contrast[rows, columns][is_clear]
        self._cells = (self._corners * _GRID // self._size).astype(int) @ [1, _GRID]

    def register(self, detail: Grey, guess: Similarity, is_moving: bool) -> Registration | None:
        """There is none if too little of the background is found near where `guess` puts it."""
        if len(self._corners) < _LEAST_CELLS:
            return None
        found, is_found = self._followed(detail, guess)
        is_unmoved = is_found & (np.linalg.norm(found - self._corners, axis=1) < _STILL_PIXELS)
        motion, agrees = self._fitted(found, is_found)
        if self._votes(is_unmoved) >= max(_LEAST_CELLS, _STILL_SHARE * self._votes(agrees)):
            return Registration(identity(), float(is_unmoved.mean()))
        if self._votes(agrees) < (_LEAST_CELLS if is_moving else _STARTING_CELLS) or agrees.mean() < _LEAST_SUPPORT:
            return None
        if not is_moving and (np.ptp(self._corners[agrees], axis=0) < _STARTING_SPAN * self._size).any():
            return None
        return Registration(motion, float(agrees.mean()))

    def searched_shift(self, detail: Grey) -> Similarity:
        """Phase correlation gives a rough guess, however far the picture has jumped."""
        size = tuple(np.maximum(self._size // _SEARCH_SHRINK, 2).tolist())
        before, after = (
            cv2.resize(one, size, interpolation=cv2.INTER_AREA).astype(np.float32) - 128
            for one in (self._detail, detail)
        )
        shift, _ = cv2.phaseCorrelate(before, after, cv2.createHanningWindow(size, cv2.CV_32F))
        return np.column_stack([np.eye(2), _SEARCH_SHRINK * np.nan_to_num(shift)])

    def _followed(self, detail: Grey, guess: Similarity) -> tuple[Float[np.ndarray, "C 2"], Bool[np.ndarray, " C"]]:
        found, status, mismatch = cv2.calcOpticalFlowPyrLK(
            self._detail,
            detail,
            self._corners,
            moved_points(self._corners, guess).astype(np.float32),
            winSize=(_WINDOW, _WINDOW),
            maxLevel=_PYRAMID_LEVELS,
            criteria=(cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 10, 0.03),
            flags=cv2.OPTFLOW_USE_INITIAL_FLOW,
        )
        is_found = status.ravel() == 1  # OpenCV leaves the others' mismatch unset
        is_found[is_found] = mismatch.ravel()[is_found] < _MOST_MISMATCH * self._contrast[is_found]
        return found.reshape(-1, 2), is_found

    def _fitted(
        self, found: Float[np.ndarray, "C 2"], is_found: Bool[np.ndarray, " C"]
    ) -> tuple[Similarity, Bool[np.ndarray, " C"]]:
        """The result is the motion that most corners share, and those corners."""
        agrees = np.zeros_like(is_found)
        if is_found.sum() < _LEAST_CELLS:
            return identity(), agrees
        motion, inliers = cv2.estimateAffinePartial2D(
            self._corners[is_found], found[is_found], ransacReprojThreshold=_FIT_PIXELS, maxIters=200
        )
        if motion is None:
            return identity(), agrees
        agrees[is_found] = inliers.ravel()
        return motion, agrees

    def _votes(self, corners: Bool[np.ndarray, " C"]) -> int:
        return len(np.unique(self._cells[corners]))


def _background(grey: Grey, people: Float[np.ndarray, "N 4"]) -> Grey:
    """The mask is 0 on and beside people, and the bars of a letterbox, whose edges never move."""
    mask = np.ones_like(grey)
    mask[np.ptp(grey, axis=1) < _FLAT_RANGE] = 0
    mask[:, np.ptp(grey, axis=0) < _FLAT_RANGE] = 0
    for left, top, right, bottom in np.reshape(people, (-1, 4)).clip(0, max(grey.shape)).astype(int):
        mask[top:bottom, left:right] = 0
    return cv2.erode(mask, np.ones((_WINDOW, _WINDOW), np.uint8), borderValue=0)
