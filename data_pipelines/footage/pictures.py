"""Frames that are decoded but not yet converted, so that each user pays only for the size that it needs."""

import contextlib
import functools
import threading
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

import numpy as np
from jaxtyping import UInt8
from PIL import Image

from data_pipelines.footage.base import Footage, Size, resized
from data_pipelines.footage.video import Video

if TYPE_CHECKING:
    import av

Grey = UInt8[np.ndarray, "h w"]
Rgb = UInt8[np.ndarray, "H W 3"]

_AHEAD_FRAMES, _AHEAD_PIXELS = 32, 1 << 26
_QUARTER_TURN = 90


class Picture(Protocol):
    """It is upright: any rotation tag is applied."""

    @property
    def size(self) -> Size: ...

    def rgb(self, size: Size) -> Rgb: ...

    def grey(self, size: Size) -> Grey: ...


@dataclass(frozen=True)
class _StillPicture:
    image: Image.Image

    @property
    def size(self) -> Size:
        return self.image.size

    def rgb(self, size: Size) -> Rgb:
        return np.asarray(resized(self.image, size))

    def grey(self, size: Size) -> Grey:
        return np.asarray(self.image.resize(size, Image.Resampling.BILINEAR, reducing_gap=1).convert("L"))


@dataclass(frozen=True)
class _VideoPicture:
    frame: "av.VideoFrame"
    quarter_turns: int

    @property
    def size(self) -> Size:
        return self._turned((self.frame.width, self.frame.height))

    def rgb(self, size: Size) -> Rgb:
        return self._converted(size, "rgb24")

    def grey(self, size: Size) -> Grey:
        return self._converted(size, "gray")

    def _turned(self, size: Size) -> Size:
        return size[::-1] if self.quarter_turns % 2 else size

    def _converted(self, size: Size, layout: str) -> UInt8[np.ndarray, "H W *C"]:
        scaler = _scaler(threading.get_ident(), layout)
        pixels = scaler.reformat(self.frame, *self._turned(size), layout, interpolation="AREA").to_ndarray()
        return np.ascontiguousarray(np.rot90(pixels, self.quarter_turns))


@functools.lru_cache(maxsize=16)
def _scaler(thread: int, layout: str) -> "av.video.reformatter.VideoReformatter":
    """A scaler is slow to set up and can't be shared, so each thread keeps one for each layout."""
    import av

    return av.video.reformatter.VideoReformatter()


def picture_of(frame: "av.VideoFrame") -> Picture:
    quarter_turns, rest = divmod(frame.rotation, _QUARTER_TURN)
    if rest:
        return _StillPicture(frame.to_image().rotate(frame.rotation, expand=True))
    return _VideoPicture(frame, quarter_turns)


def pictures(footage: Footage, frames: Sequence[int], grey_size: Size) -> Iterator[tuple[Picture, Grey]]:
    """This yields these frames, each with a grey copy. Another thread decodes them, and its errors come in turn."""
    source = map(picture_of, footage.decoded(frames)) if isinstance(footage, Video) else _stills(footage, frames)
    pairs = ((picture, picture.grey(grey_size)) for picture in source)
    worker = ThreadPoolExecutor(1, "decoding")
    coming = deque([worker.submit(next, pairs, None)])
    # The worker has stopped by the time that the generator, and with it the file, is closed.
    with contextlib.closing(pairs):
        try:
            while pair := coming.popleft().result():
                width, height = pair[0].size
                ahead = min(_AHEAD_PIXELS // (width * height), _AHEAD_FRAMES)
                coming.extend(worker.submit(next, pairs, None) for _ in range(ahead - len(coming)))
                yield pair
                if not coming:  # a huge frame is freed before the next is decoded
                    del pair
                    coming.append(worker.submit(next, pairs, None))
        finally:
            worker.shutdown(cancel_futures=True)


def _stills(footage: Footage, frames: Sequence[int]) -> Iterator[Picture]:
    return map(_StillPicture, footage.read(frames))
