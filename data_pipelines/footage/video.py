"""A video file, read as a stream."""

import functools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from jaxtyping import Float
from PIL import Image

from data_pipelines.errors import InputError
from data_pipelines.footage.base import Size, resized, version_of_files
from data_pipelines.footage.hard_links import link_or_copy
from data_pipelines.footage.video_index import VideoIndex, decoded_frames, open_video, read_index

if TYPE_CHECKING:
    import av


class VideoBroke(InputError):
    def __init__(self, path: Path, frame: int) -> None:
        super().__init__(f"{path.name} is damaged or cut off after frame {frame}.")
        self.frame = frame
        """This is the last one that can be shown."""


@dataclass(frozen=True)
class Video:
    """Its frames are numbered as the decoder gives them, as OpenCV and so most trackers do."""

    path: Path
    first_frame: int = 1

    @functools.cached_property
    def _index(self) -> VideoIndex:
        return read_index(self.path)

    @property
    def fps(self) -> float | None:
        return self._index.fps

    @property
    def clock(self) -> Float[np.ndarray, " F"] | None:
        return self._index.clock

    @property
    def timestamps(self) -> Float[np.ndarray, " F"]:
        return self._index.timestamps

    @property
    def pixel_aspect(self) -> Fraction:
        """A stored pixel is shown this many times as wide as it is tall."""
        with open_video(self.path) as container:
            stated = container.streams.video[0].sample_aspect_ratio
        return Fraction(stated.numerator, stated.denominator) if stated else Fraction(1)

    @property
    def numbers(self) -> range:
        return range(self.first_frame, self.first_frame + self._index.length)

    @property
    def promised(self) -> range:
        return range(self.first_frame, self.first_frame + self._index.promised)

    def version(self, frames: Sequence[int]) -> str:
        return version_of_files(frames, [self.path])

    def copy_to(self, folder: Path) -> str:
        name = f"video{self.path.suffix.lower()}"
        link_or_copy(self.path, folder / name)
        return name

    def play(self) -> "Iterator[tuple[int, av.VideoFrame]]":
        import av

        number = self.first_frame - 1
        with open_video(self.path) as container:
            try:
                for frame in decoded_frames(container, skip_damage=self._index.is_damaged):
                    number += 1
                    yield number, frame
            except av.FFmpegError:
                raise VideoBroke(self.path, number) from None

    def read(self, frames: Sequence[int], size: Size | None = None) -> Iterator[Image.Image]:
        return (resized(frame.to_image().rotate(frame.rotation, expand=True), size) for frame in self.decoded(frames))

    def decoded(self, frames: Sequence[int]) -> "Iterator[av.VideoFrame]":
        """This yields these frames as `play` does. Their numbers must rise."""
        wanted, number = set(frames), self.first_frame - 1
        if not wanted:
            return
        for number, frame in self.play():
            if number in wanted:
                wanted.remove(number)
                yield frame
            if not wanted:
                return
        raise VideoBroke(self.path, number)
