"""What every source of pixels offers."""

import hashlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

import numpy as np
from PIL import Image

if TYPE_CHECKING:
    import av

Size = tuple[int, int]
"""Width and height."""

FRAME_FOLDER = "img1"
VIDEO_SUFFIXES = (
    *(".mp4", ".avi", ".mov", ".mkv", ".webm", ".m4v", ".mpg", ".mpeg", ".wmv", ".ts", ".mts", ".m2ts"),
    *(".flv", ".ogv", ".3gp", ".mxf", ".asf", ".vob", ".dav", ".h264", ".h265", ".mjpeg", ".y4m"),
)
_WHITE_IN_8_BITS, _WHITE_IN_16_BITS = 255, 65_535


class Footage(Protocol):
    @property
    def path(self) -> Path: ...

    @property
    def numbers(self) -> Sequence[int]:
        """These are the numbers of all its frames, rising."""

    def version(self, frames: Sequence[int]) -> str:
        """The version changes whenever one of these frames does."""

    def copy_to(self, folder: Path) -> str:
        """This returns the name of the copy, which is a hard link where it can be."""

    def play(self) -> "Iterator[tuple[int, av.VideoFrame]]":
        """This yields every frame with its number. A frame's `rotation` is still to be applied."""

    def read(self, frames: Sequence[int], size: Size | None = None) -> Iterator[Image.Image]:
        """This yields these frames in RGB, resized if a size is given. Their numbers must rise."""


def version_of_files(frames: Sequence[int], files: Sequence[Path]) -> str:
    marks = []
    for file in files:
        status = file.stat()
        marks.append((file.name, status.st_size, status.st_mtime_ns))
    return digest([frames, marks])


def played(footage: Footage) -> "Iterator[tuple[int, av.VideoFrame]]":
    import av

    return zip(footage.numbers, map(av.VideoFrame.from_image, footage.read(footage.numbers)), strict=True)


def resized(image: Image.Image, size: Size | None) -> Image.Image:
    """It copies no more than it must, since a frame can be gigabytes."""
    image = image if image.mode == "RGB" else _in_8_bits(image).convert("RGB")
    # Pillow's bilinear filter antialiases, as the released program's does.
    return image.resize(size, Image.Resampling.BILINEAR) if size else image


def _in_8_bits(image: Image.Image) -> Image.Image:
    """Pillow reduces deep colour as it decodes, but it would clip deep grey to white."""
    if not image.mode.startswith(("I", "F")):
        return image
    grey = np.nan_to_num(np.asarray(image, np.float32))
    if image.mode.startswith("I;16"):
        white = float(_WHITE_IN_16_BITS)
    else:  # floats and 32-bit integers state no range, so they get the narrowest usual one that holds them
        brightest = float(grey.max())
        white = next((usual for usual in (1, _WHITE_IN_8_BITS, _WHITE_IN_16_BITS) if brightest <= usual), brightest)
    return Image.fromarray(np.rint(grey.clip(0) * (_WHITE_IN_8_BITS / white)).astype(np.uint8))


def digest(values: Sequence[object]) -> str:
    return hashlib.sha256(repr(values).encode()).hexdigest()[:12]
