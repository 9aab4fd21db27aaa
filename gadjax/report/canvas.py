"""A canvas draws in the encoder's own YUV planes, since a trip through RGB would cost more than the encoding."""

import functools
import math
from fractions import Fraction

import av
import numpy as np
from jaxtyping import Float, UInt8
from PIL import Image, ImageColor, ImageDraw, ImageFont

from data_pipelines.footage.base import Size
from gadjax.report.pixels.smearing import smear

Planes = list[UInt8[np.ndarray, "h w"]]
"""The planes are Y, U and V. The last two have half the resolution, so all places and sizes are even."""
Box = tuple[float, float, float, float]

# H.264 players go up to about this.
_MOST_PIXELS, _LONGEST_SIDE = 4096 * 2304, 8192
_SUBSAMPLING = (1, 2, 2)
_COLOUR_TAGS = ("colorspace", "color_primaries", "color_trc")
_LUMA_WEIGHTS, _BRIGHTEST_FOR_WHITE_INK = (0.3, 0.59, 0.11), 140
_FONT_SHARE = 0.85  # of a label's height
_LONGEST_LABEL = 40  # characters


def drawn_size(frame: av.VideoFrame) -> Size:
    """The size is upright, and has even sides, as the encoder needs."""
    width, height = _turned((frame.width, frame.height), _quarter_turns(frame))
    scale = min(1, math.sqrt(_MOST_PIXELS / (width * height)), _LONGEST_SIDE / max(width, height))
    return _even_above(width * scale), _even_above(height * scale)


def copy_colour_tags(source: av.VideoFrame, target: object) -> None:
    for tag in _COLOUR_TAGS:
        setattr(target, tag, getattr(source, tag))


def _quarter_turns(frame: av.VideoFrame) -> int:
    return round(frame.rotation / 90)


def _turned(size: Size, quarter_turns: int) -> Size:
    width, height = size
    return (height, width) if quarter_turns % 2 else (width, height)


def _even_above(pixels: float) -> int:
    return 2 * math.ceil(pixels / 2)


def _nearest_even(pixels: float) -> int:
    return 2 * round(pixels / 2)


def _planes(frame: av.VideoFrame) -> Planes:
    """The arrays are views of the frame's memory, without the padding at the end of each line."""
    planes = []
    for plane in frame.planes:
        lines = np.frombuffer(plane, np.uint8).reshape(-1, plane.line_size)
        planes.append(lines[: plane.height, : plane.width])
    return planes


def _as_yuv(frame: av.VideoFrame, size: Size) -> av.VideoFrame:
    space = "ITU601" if frame.format.is_rgb else None
    return frame.reformat(*size, "yuv420p", dst_colorspace=space, dst_color_range="MPEG")


@functools.lru_cache(4096)
def _label_planes(text: str, colour: str, height: int) -> Planes:
    """A label is black or white text on a coloured ground."""
    font, rgb = _font(height), ImageColor.getrgb(colour)
    width = _even_above(font.getlength(text) + height / 3)
    image = Image.new("RGB", (width, height), rgb)
    ink = "black" if np.dot(rgb, _LUMA_WEIGHTS) > _BRIGHTEST_FOR_WHITE_INK else "white"
    ImageDraw.Draw(image).text((width / 2, height / 2), text, ink, font, anchor="mm")
    return _planes(_as_yuv(av.VideoFrame.from_image(image), (width, height)))


@functools.lru_cache(4096)
def _yuv(colour: str) -> tuple[int, ...]:
    """The colour is read off an empty label, so that outlines match their labels exactly."""
    return tuple(int(plane[0, 0]) for plane in _label_planes("", colour, 2))


@functools.cache
def _font(height: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(_FONT_SHARE * height)


def _span(start: int, stop: int, subsampling: int) -> slice:
    return slice(max(start // subsampling, 0), max(stop // subsampling, 0))


class Canvas:
    """A canvas is an upright copy of a frame, at the given size."""

    def __init__(self, source: av.VideoFrame, size: Size, pixel_aspect: Fraction = Fraction(1)) -> None:
        turns = _quarter_turns(source)
        unturned = _as_yuv(source, _turned(size, turns))
        # The decoder still needs its own frame, to predict the next ones from.
        self.frame = av.VideoFrame(*size, "yuv420p")
        copy_colour_tags(unturned, self.frame)
        self._planes, self.size, self.pixel_aspect = _planes(self.frame), size, pixel_aspect
        for plane, content in zip(self._planes, _planes(unturned), strict=True):
            plane[:] = np.rot90(content, turns)

    def blur(self, regions: Float[np.ndarray, "N 4"]) -> None:
        for plane, step in zip(self._planes, _SUBSAMPLING, strict=True):
            smear(plane, regions / step)

    def outline(self, box: Box, colour: str, thickness: int) -> None:
        """The thickness must be even. What lies outside the frame is left out."""
        left, top, right, bottom = map(_nearest_even, box)
        for plane, value, step in zip(self._planes, _yuv(colour), _SUBSAMPLING, strict=True):
            across, down = _span(left, right, step), _span(top, bottom, step)
            plane[_span(top, top + thickness, step), across] = value
            plane[_span(bottom - thickness, bottom, step), across] = value
            plane[down, _span(left, left + thickness, step)] = value
            plane[down, _span(right - thickness, right, step)] = value

    def label(self, text: str, left: float, top: float, colour: str, height: int) -> None:
        """The label is moved inside the frame if need be. The height must be even."""
        label = _label_planes(" ".join(text.split())[:_LONGEST_LABEL], colour, height)
        (frame_width, frame_height), width = self.size, label[0].shape[1]
        x = max(min(_nearest_even(left), frame_width - width), 0)
        y = max(min(_nearest_even(top), frame_height - height), 0)
        for plane, paint, step in zip(self._planes, label, _SUBSAMPLING, strict=True):
            area = plane[_span(y, y + height, step), _span(x, x + width, step)]
            # A label may be larger than the whole frame.
            rows, columns = area.shape
            area[:] = paint[:rows, :columns]
