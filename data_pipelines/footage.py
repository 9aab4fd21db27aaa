"""A scene's pixels: what every source of them offers, and those that are not a video file."""

import contextlib
import hashlib
import os
import re
import shutil
import threading
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

import numpy as np
from jaxtyping import UInt8
from PIL import Image, ImageOps

from data_pipelines import limits
from data_pipelines.errors import InputError
from data_pipelines.storage import digest

if TYPE_CHECKING:
    import av

Size = tuple[int, int]
"""Width and height."""

IMAGE_SUFFIXES = (".jpg", ".jpeg", ".png", ".bmp", ".webp", ".tif", ".tiff")
FRAME_FOLDER = "img1"
VIDEO_SUFFIXES = (".mp4", ".avi", ".mov", ".mkv", ".webm", ".m4v", ".mpg", ".mpeg", ".wmv")
_READ_AHEAD_FRAMES, _READ_AHEAD_PIXELS = 32, 1 << 26
_OPENING = threading.Lock()


class Footage(Protocol):
    @property
    def path(self) -> Path: ...

    @property
    def numbers(self) -> Sequence[int]:
        """Of all its frames, rising."""

    def version(self, frames: Sequence[int]) -> str:
        """Changes whenever one of these frames does."""

    def copy_to(self, folder: Path) -> str:
        """Returns the name that it has there. A link would change when its source is overwritten."""

    def play(self) -> "Iterator[tuple[int, av.VideoFrame]]":
        """Every frame with its number. A frame's `rotation` is still to be applied."""

    def read(self, frames: Sequence[int], size: Size | None = None) -> Iterator[Image.Image]:
        """These frames in RGB, resized if a size is given. Their numbers must rise."""


def version_of_files(frames: Sequence[int], files: Sequence[Path]) -> str:
    return digest([frames, [(file.name, (stat := file.stat()).st_size, stat.st_mtime_ns) for file in files]])


def _played(footage: Footage) -> "Iterator[tuple[int, av.VideoFrame]]":
    import av

    return zip(footage.numbers, map(av.VideoFrame.from_image, footage.read(footage.numbers)), strict=True)


def resized(image: Image.Image, size: Size | None) -> Image.Image:
    """It copies no more than it must, since a frame can be gigabytes."""
    image = image if image.mode == "RGB" else image.convert("RGB")
    # Pillow's bilinear filter antialiases, as the released program's does.
    return image.resize(size, Image.Resampling.BILINEAR) if size else image


def _open(file: Path) -> Image.Image:
    """Under our limit in place of Pillow's, which is too low for PANDA and can only be lifted for the whole process."""
    with _OPENING:
        pillows, Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS, None
        try:
            image = Image.open(file)
        finally:
            Image.MAX_IMAGE_PIXELS = pillows
    if image.width * image.height > limits.PIXELS:
        image.close()
        raise InputError(f"{file} is {image.width}×{image.height}, and a frame may have {limits.PIXELS:,} pixels.")
    return image


@dataclass(frozen=True)
class FrameFolder:
    path: Path
    names: Mapping[int, str] = field(compare=False)
    """Each frame number's file name."""

    @classmethod
    def numbered(cls, path: Path, first_frame: int = 1) -> "FrameFolder":
        """A folder whose file names end in numbers. If they count from 0, that file is `first_frame`."""
        names: dict[int, str] = {}
        for file in sorted(path.iterdir()):
            digits = re.search(r"(\d+)\D*$", file.stem)
            if not digits or file.suffix.lower() not in IMAGE_SUFFIXES or file.name.startswith("."):
                continue
            if (other := names.setdefault(int(digits[1]), file.name)) != file.name:
                raise InputError(f"{path}: {other} and {file.name} have the same frame number. Remove one.")
        if not names:
            raise InputError(f"{path} holds no numbered images, such as 000001.jpg.")
        shift = first_frame if 0 in names else 0
        return cls(path, {number + shift: name for number, name in names.items()})

    def check(self, frames: Sequence[int]) -> None:
        """Raise for frames whose files are missing or empty. Other damage shows only in decoding."""
        held = set()
        if self.path.is_dir():
            # Unlike a Path, an entry knows its kind from the listing, which spares a system call for every frame.
            with os.scandir(self.path) as entries:
                held = {entry.name for entry in entries if entry.is_file() and entry.stat().st_size}
        missing = [self.names.get(frame, f"frame {frame}") for frame in frames if self.names.get(frame) not in held]
        if missing:
            more = f" and {len(missing) - 20:,} more" if len(missing) > 20 else ""
            raise InputError(f"{self.path}: missing {', '.join(missing[:20])}{more}")

    @property
    def numbers(self) -> list[int]:
        return sorted(self.names)

    def version(self, frames: Sequence[int]) -> str:
        return version_of_files(frames, self.files(frames))

    def copy_to(self, folder: Path) -> str:
        (folder / FRAME_FOLDER).mkdir()
        for name in self.names.values():
            shutil.copyfile(self.path / name, folder / FRAME_FOLDER / name)
        return FRAME_FOLDER

    def play(self) -> "Iterator[tuple[int, av.VideoFrame]]":
        return _played(self)

    def files(self, frames: Sequence[int]) -> list[Path]:
        return [self.path / self.names[frame] for frame in frames]

    def read(self, frames: Sequence[int], size: Size | None = None) -> Iterator[Image.Image]:
        def decode(file: Path) -> Image.Image | None:
            try:
                with _open(file) as image:
                    ImageOps.exif_transpose(image, in_place=True)
                    image.load()
                    return resized(image, size)
            except OSError:
                damaged.append(file.name)
                return None

        damaged: list[str] = []
        files, ahead = self.files(frames), 1
        with contextlib.suppress(OSError, IndexError), _open(files[0]) as first:
            ahead = min(max(_READ_AHEAD_PIXELS // (first.width * first.height), 1), _READ_AHEAD_FRAMES)
        with ThreadPoolExecutor() as pool:
            for start in range(0, len(files), ahead):
                for image in pool.map(decode, files[start : start + ahead]):
                    if image is not None and not damaged:
                        yield image
        if damaged:
            raise InputError(f"{self.path}: can't decode {', '.join(sorted(damaged))}")


@dataclass(frozen=True, eq=False)
class FrameArray:
    frames: UInt8[np.ndarray, "T H W 3"]
    first_frame: int = 1
    path: Path = Path("frames")

    def __post_init__(self) -> None:
        frames = self.frames
        if frames.dtype != np.uint8 or frames.ndim != 4 or frames.shape[-1] != 3 or not frames.size:
            raise InputError(f"frames must be uint8 [T, H, W, 3], not {frames.dtype} {list(frames.shape)}.")

    @property
    def numbers(self) -> range:
        return range(self.first_frame, self.first_frame + len(self.frames))

    def version(self, frames: Sequence[int]) -> str:
        return digest([frames, [hashlib.sha256(image.tobytes()).digest() for image in self.read(frames)]])

    def copy_to(self, folder: Path) -> str:
        (folder / FRAME_FOLDER).mkdir()
        for number, image in zip(self.numbers, self.read(self.numbers), strict=True):
            image.save(folder / FRAME_FOLDER / f"{number:06}.jpg", quality=95)
        return FRAME_FOLDER

    def play(self) -> "Iterator[tuple[int, av.VideoFrame]]":
        return _played(self)

    def read(self, frames: Sequence[int], size: Size | None = None) -> Iterator[Image.Image]:
        return (resized(Image.fromarray(self.frames[frame - self.first_frame]), size) for frame in frames)
