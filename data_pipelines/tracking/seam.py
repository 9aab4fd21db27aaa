"""What tracking needs of a detector."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol, runtime_checkable

import numpy as np
from jaxtyping import Float, UInt8
from PIL import Image

ScoredBoxes = Float[np.ndarray, "N 5"]
"""Each person has a row of x1, y1, x2, y2 in pixels, and a confidence."""

FURNITURE = ("dining table", "bench", "chair", "couch")
"""These are the names that COCO gives them."""
LOWEST_CONFIDENCE = 0.3


class Found(NamedTuple):
    people: ScoredBoxes
    furniture: Float[np.ndarray, "M 6"]
    """Each piece has a row of x1, y1, x2, y2 in pixels, a confidence, and its place in `FURNITURE`."""


@runtime_checkable
class Detect(Protocol):
    @property
    def name(self) -> str:
        """This is the cache's key, so it must change whenever the boxes would. Nothing is cached without one."""

    def __call__(self, images: Sequence[Image.Image]) -> list[ScoredBoxes]:
        """It returns each RGB image's boxes."""


@runtime_checkable
class SizedDetect(Protocol):
    """Such a detector leaves it to its caller to choose the images' size and the confidence that counts."""

    @property
    def name(self) -> str:
        """This is part of the cache's key, as a `Detect`'s name is."""

    def at_own_size(self, images: UInt8[np.ndarray, "F H W 3"]) -> list[Found]:
        """It resizes nothing, and returns all that it finds in each RGB image, down to `LOWEST_CONFIDENCE`."""


@runtime_checkable
class PacedDetect(SizedDetect, Protocol):
    @property
    def pace(self) -> float:
        """It may be given this many times the pixels that DETR gets on a CPU."""
