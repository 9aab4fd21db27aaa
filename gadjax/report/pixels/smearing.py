"""A region is blurred by keeping only the mean colours of a few cells, so no filter can bring its detail back."""

import math

import cv2
import numpy as np
from jaxtyping import Float, UInt8
from PIL import Image

_CELLS = 4
"""A region keeps so many along its longer side, however large it is."""


def smear(pixels: UInt8[np.ndarray, "H W *C"], regions: Float[np.ndarray, "N 4"]) -> None:
    """This changes the pixels in place. The regions are corners, and may leave the image."""
    for left, top, right, bottom in regions.tolist():
        area = pixels[_within(top, bottom), _within(left, right)]
        if area.size:
            height, width = area.shape[:2]
            cell = max(right - left, bottom - top, 1) / _CELLS
            cells = max(round(width / cell), 1), max(round(height / cell), 1)
            means = cv2.resize(area, cells, interpolation=cv2.INTER_AREA)
            area[:] = cv2.resize(means, (width, height), interpolation=cv2.INTER_LINEAR)


def smeared(image: Image.Image, regions: Float[np.ndarray, "N 4"]) -> Image.Image:
    smear(pixels := np.array(image.convert("RGB")), regions)
    return Image.fromarray(pixels)


def _within(start: float, stop: float) -> slice:
    return slice(max(math.floor(start), 0), max(math.ceil(stop), 0))
