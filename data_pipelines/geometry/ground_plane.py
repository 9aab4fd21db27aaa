"""A few points of the image, whose places on the ground are known, give every other point's place."""

import functools
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from jaxtyping import Float

from data_pipelines.errors import InputError

_LEAST_POINTS = 4
_LEAST_BREADTH = 0.01
"""Points count as a line if they spread less than this across it, for their spread along it."""
_MOST_MISFIT_METRES, _MOST_MISFIT_SHARE = 0.25, 0.03
"""A point may miss the fit by the larger of these. The share is of the diagonal of the ground that the points span."""
_FARTHEST = 20
"""Beyond this many times the farthest point's distance from the camera, a pixel says too little of a place."""


@dataclass(frozen=True, eq=False)
class GroundPlane:
    """The ground is taken to be flat, and the lens to keep straight lines straight."""

    pixels: Float[np.ndarray, "N 2"]
    metres: Float[np.ndarray, "N 2"]
    file: Path | None = None

    def __post_init__(self) -> None:
        if (fault := self._fault()) is not None:
            raise InputError(f"{self.file or 'The ground points'}: {fault}")

    def _fault(self) -> str | None:
        for points, where in ((self.pixels, "in the image"), (self.metres, "on the ground")):
            distinct = np.unique(points, axis=0)
            if len(distinct) < _LEAST_POINTS:
                return f"{_LEAST_POINTS} different points are needed {where}, and there are {len(distinct)}."
            if any(_are_in_a_line(np.delete(distinct, point, axis=0)) for point in range(len(distinct))):
                return f"{where}, all the points or all but one lie on a line. Choose the corners of a wide area."
        if (self._nearness(self.pixels) <= 0).any():
            return "no flat ground fits these points. Check that two of them haven't swapped their places in metres."
        misfits = np.linalg.norm(self.to_metres(self.pixels) - self.metres, axis=1)
        if misfits.max() > max(_MOST_MISFIT_METRES, _MOST_MISFIT_SHARE * np.hypot(*np.ptp(self.metres, axis=0))):
            x, y = self.pixels[misfits.argmax()]
            return (
                f"the points contradict each other: the best fit misses the one at pixel {x:g}, {y:g} by "
                f"{misfits.max():.2f} m. Check them all, and that they lie on one flat floor."
            )
        return None

    @functools.cached_property
    def _homography(self) -> Float[np.ndarray, "3 3"]:
        """It runs between the points' centres, since OpenCV fits in 32 bits and a map's numbers are large."""
        import cv2

        fitted, _ = cv2.findHomography(self.pixels - self.pixels.mean(0), self.metres - self.metres.mean(0))
        return np.zeros((3, 3)) if fitted is None else fitted

    def _projected(self, pixels: Float[np.ndarray, "S 2"]) -> Float[np.ndarray, "S 3"]:
        return (pixels - self.pixels.mean(0)) @ self._homography[:, :2].T + self._homography[:, 2]

    def _nearness(self, pixels: Float[np.ndarray, "S 2"]) -> Float[np.ndarray, " S"]:
        """It is inverse to the distance from the camera: 1 at the points' centre, and 0 on the horizon."""
        return self._projected(pixels)[:, 2]

    def to_metres(self, pixels: Float[np.ndarray, "S 2"]) -> Float[np.ndarray, "S 2"]:
        """A pixel that is close to the horizon, or above it, gets NaN."""
        scaled, nearness = np.hsplit(self._projected(pixels), [2])
        is_on_ground = nearness > self._nearness(self.pixels).min() / _FARTHEST
        return scaled / np.where(is_on_ground, nearness, np.nan) + self.metres.mean(0)


def _are_in_a_line(points: Float[np.ndarray, "N 2"]) -> bool:
    along, across = np.linalg.svd(points - points.mean(0), compute_uv=False)
    return bool(across <= _LEAST_BREADTH * along)
