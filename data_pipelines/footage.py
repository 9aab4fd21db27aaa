"""A scene's pixels: a folder of frames or a video file."""

import contextlib
import os
import re
import threading
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from PIL import Image

from data_pipelines.errors import InputError

Size = tuple[int, int]
"""Width and height."""

IMAGE_SUFFIXES = (".jpg", ".jpeg", ".png", ".bmp", ".webp")
VIDEO_SUFFIXES = (".mp4", ".avi", ".mov", ".mkv", ".webm", ".m4v", ".mpg", ".mpeg", ".wmv")
MOST_PIXELS = 1 << 29
"""A third more than a frame of PANDA. Decoded, it takes 2 GB."""
_READ_AHEAD_FRAMES, _READ_AHEAD_PIXELS = 32, 1 << 26
_OPENING = threading.Lock()


class Footage(Protocol):
    @property
    def path(self) -> Path: ...

    def files(self, frames: Sequence[int]) -> list[Path]:
        """The files that hold these frames."""

    def read(self, frames: Sequence[int], size: Size | None = None) -> Iterator[Image.Image]:
        """These frames in RGB, resized if a size is given. Their numbers must rise."""


def _resized(image: Image.Image, size: Size | None) -> Image.Image:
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
    if image.width * image.height > MOST_PIXELS:
        image.close()
        raise InputError(f"{file} is {image.width}×{image.height}, and a frame may have {MOST_PIXELS:,} pixels.")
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
            raise InputError(f"{self.path}: missing {', '.join(missing)}")

    def files(self, frames: Sequence[int]) -> list[Path]:
        return [self.path / self.names[frame] for frame in frames]

    def read(self, frames: Sequence[int], size: Size | None = None) -> Iterator[Image.Image]:
        def decode(file: Path) -> Image.Image | None:
            try:
                with _open(file) as image:
                    image.load()
                    return _resized(image, size)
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


@dataclass(frozen=True)
class Video:
    """A video file, whose first frame is frame 1."""

    path: Path

    def fps(self) -> float | None:
        import av

        try:
            with av.open(self.path.absolute()) as container:
                rate = container.streams.video[0].average_rate
        except (av.FFmpegError, IndexError) as error:
            raise InputError(f"{self.path} can't be opened as a video: {error}") from None
        return float(rate) if rate else None

    def files(self, frames: Sequence[int]) -> list[Path]:
        return [self.path]

    def read(self, frames: Sequence[int], size: Size | None = None) -> Iterator[Image.Image]:
        import av

        wanted, number = set(frames), 0
        try:
            with av.open(self.path.absolute()) as container:
                for number, frame in enumerate(container.decode(video=0), 1):
                    if number in wanted:
                        wanted.remove(number)
                        yield _resized(frame.to_image().rotate(frame.rotation, expand=True), size)
                    if not wanted:
                        return
        except av.FFmpegError as error:
            raise InputError(f"{self.path} is damaged after frame {number}: {error}") from None
        if wanted:
            raise InputError(f"{self.path} has frames 1 to {number}, but the tracks use frame {min(wanted)}.")
