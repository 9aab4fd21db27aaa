"""Footage is written as H.264, frame for frame and with each frame's own time."""

import contextlib
import itertools
from collections.abc import Callable, Generator, Iterator
from fractions import Fraction
from pathlib import Path

import av
import numpy as np

from data_pipelines.footage.base import Footage, Size
from data_pipelines.footage.video import Video
from data_pipelines.terminal import track
from gadjax.report.canvas import Canvas, copy_colour_tags, drawn_size

ENCODER_OPTIONS = {"preset": "veryfast", "crf": "23"}
PLAYING_RATE = 25.0
"""For frames whose rate is unknown, which only the distance rule accepts."""
_TIME_BASE = Fraction(1, 90_000)


def recorded(path: Path, footage: Footage, fps: float | None) -> Generator[tuple[int, Canvas]]:
    """This yields each frame's number and canvas, and encodes the canvas once the caller has drawn on it."""
    rate = (footage.fps if isinstance(footage, Video) else None) or fps or PLAYING_RATE
    frames = track(footage.play(), "Drawing", len(footage.numbers))
    first_number, first_frame = next(frames)
    frames = itertools.chain([(first_number, first_frame)], frames)
    size, pixel_aspect = drawn_size(first_frame), _upright_pixel_aspect(footage, first_frame)
    with _encoder(path, size, pixel_aspect, rate) as encode:
        for (number, frame), timestamp in zip(frames, _timestamps(footage, rate), strict=False):
            canvas = Canvas(frame, size, pixel_aspect)
            yield number, canvas
            canvas.frame.pts, canvas.frame.time_base = timestamp, _TIME_BASE
            encode(canvas.frame)


def _upright_pixel_aspect(footage: Footage, frame: av.VideoFrame) -> Fraction:
    """The frames are turned upright, and their pixels turn with them."""
    stored = footage.pixel_aspect if isinstance(footage, Video) else Fraction(1)
    is_sideways = round(frame.rotation / 90) % 2 == 1
    return 1 / stored if is_sideways else stored


def _timestamps(footage: Footage, rate: float) -> Iterator[int]:
    """They say when each frame is shown, and never end, since a video may hold a few more frames than its index."""
    numbers = np.array(footage.numbers)
    clock = footage.clock if isinstance(footage, Video) else None
    indexed = (numbers - numbers[0]) / rate if clock is None else clock
    further = itertools.count(indexed[-1] + 1 / rate, 1 / rate)
    return (round(seconds / _TIME_BASE) for seconds in itertools.chain(indexed, further))


@contextlib.contextmanager
def _encoder(path: Path, size: Size, pixel_aspect: Fraction, rate: float) -> Iterator[Callable[[av.VideoFrame], None]]:
    with av.open(path.absolute(), "w", options={"movflags": "+faststart"}) as container:
        stream = container.add_stream("libx264", Fraction(rate).limit_denominator(1001), ENCODER_OPTIONS)
        codec = stream.codec_context
        codec.width, codec.height = size
        codec.sample_aspect_ratio = pixel_aspect
        codec.pix_fmt, codec.thread_type = "yuv420p", "AUTO"
        stream.time_base = codec.time_base = _TIME_BASE

        def encode(frame: av.VideoFrame) -> None:
            if not codec.is_open:
                copy_colour_tags(frame, codec)
            container.mux(stream.encode(frame))

        try:
            yield encode
        finally:
            container.mux(stream.encode())
