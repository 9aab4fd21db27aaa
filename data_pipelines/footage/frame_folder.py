"""A folder of image files, one for each frame."""

import contextlib
import contextvars
import os
import re
import threading
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from PIL import Image, ImageOps

from data_pipelines import limits
from data_pipelines.errors import InputError
from data_pipelines.footage.base import FRAME_FOLDER, Size, played, resized, version_of_files
from data_pipelines.footage.hard_links import link_or_copy

if TYPE_CHECKING:
    import av

IMAGE_SUFFIXES = (".jpg", ".jpeg", ".png", ".bmp", ".webp", ".tif", ".tiff")
_READ_AHEAD_FRAMES, _READ_AHEAD_PIXELS = 32, 1 << 26
_MOST_NAMES_IN_A_MESSAGE = 20
_CHECKED_ELSEWHERE = contextvars.ContextVar("frames are checked elsewhere", default=False)
_OPENING = threading.Lock()


@contextlib.contextmanager
def frames_checked_elsewhere() -> Iterator[None]:
    """Of several processes, one looks at every frame's file, which would be slow for all to do on a shared disk."""
    token = _CHECKED_ELSEWHERE.set(True)
    try:
        yield
    finally:
        _CHECKED_ELSEWHERE.reset(token)


def _open(file: Path) -> Image.Image:
    """Our limit on pixels applies in place of Pillow's, which is too low for PANDA."""
    # Pillow takes no limit for one call, so its global one is lifted while the header is read, and then put back.
    with _OPENING:
        pillows_limit, Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS, None
        try:
            image = Image.open(file)
        finally:
            Image.MAX_IMAGE_PIXELS = pillows_limit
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
        """The folder's file names must end in numbers. If they count from 0, that file is `first_frame`."""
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
        """This raises for frames whose files are missing or empty. Other damage shows only in decoding."""
        if _CHECKED_ELSEWHERE.get():
            return
        held = set()
        if self.path.is_dir():
            # Unlike a Path, an entry knows its kind from the listing, which spares a system call for every frame.
            with os.scandir(self.path) as entries:
                held = {entry.name for entry in entries if entry.is_file() and entry.stat().st_size}
        missing = [self.names.get(frame, f"frame {frame}") for frame in frames if self.names.get(frame) not in held]
        if missing:
            unnamed = len(missing) - _MOST_NAMES_IN_A_MESSAGE
            more = f" and {unnamed:,} more" if unnamed > 0 else ""
            raise InputError(f"{self.path}: missing {', '.join(missing[:_MOST_NAMES_IN_A_MESSAGE])}{more}")

    @property
    def numbers(self) -> list[int]:
        return sorted(self.names)

    def version(self, frames: Sequence[int]) -> str:
        return version_of_files(frames, self.files(frames))

    def copy_to(self, folder: Path) -> str:
        (folder / FRAME_FOLDER).mkdir()
        for name in self.names.values():
            link_or_copy(self.path / name, folder / FRAME_FOLDER / name)
        return FRAME_FOLDER

    def play(self) -> "Iterator[tuple[int, av.VideoFrame]]":
        return played(self)

    def files(self, frames: Sequence[int]) -> list[Path]:
        return [self.path / self.names[frame] for frame in frames]

    def read(self, frames: Sequence[int], size: Size | None = None) -> Iterator[Image.Image]:
        damaged: list[str] = []

        def decode(file: Path) -> Image.Image | None:
            try:
                with _open(file) as image:
                    ImageOps.exif_transpose(image, in_place=True)
                    image.load()
                    return resized(image, size)
            except Image.DecompressionBombError:  # Pillow checks a TIFF file again as it decodes
                raise InputError(f"{file} has too many pixels for its format. Save it as JPEG or PNG.") from None
            except OSError:
                damaged.append(file.name)
                return None

        files = self.files(frames)
        ahead = _frames_to_read_ahead(files)
        with ThreadPoolExecutor() as pool:
            for start in range(0, len(files), ahead):
                for image in pool.map(decode, files[start : start + ahead]):
                    # After a damaged file, decoding goes on only so that the message can list them all.
                    if image is not None and not damaged:
                        yield image
        if damaged:
            raise InputError(f"{self.path}: can't decode {', '.join(sorted(damaged))}")


def _frames_to_read_ahead(files: Sequence[Path]) -> int:
    """Small frames are decoded many at a time, and huge ones singly."""
    if files:
        with contextlib.suppress(OSError), _open(files[0]) as first:
            return min(max(_READ_AHEAD_PIXELS // (first.width * first.height), 1), _READ_AHEAD_FRAMES)
    return 1
