"""Where the detector is spent: on which frames, and at what size. The clock has no say, so results repeat."""

import math
from collections import deque

import numpy as np
from jaxtyping import Float

from data_pipelines.footage.base import Size
from data_pipelines.tracking.following.follower import People

# On 2 cores without bfloat16, DETR takes 1.4 s for a million pixels. A whole command must keep up with the video.
_FIRST_SECONDS, _FIRST_PIXELS = 60, 17_000_000
"""A video up to this long gets so many pixels, so a short clip can afford more for each second."""
_PIXELS_A_SECOND = 400_000  # after those, and in a stream
_PIXELS_FOR_COMPILING = 4_000_000  # each size after the first costs as much as these

_AREAS = (384 * 672, 512 * 896, 672 * 1184)
_STRIDE = 32
_MOST_ENLARGEMENT = 2.0
_WANTED_HEIGHT = 56  # the pixels that the median person should have in the detector's input
_ROOM_TO_SHRINK = 1.25  # of that height, so that the size doesn't flicker
_LOWEST_RATE = 0.7
"""No larger size is used if the budget buys fewer frames a second of it."""
_HEIGHTS_REMEMBERED, _LEAST_HEIGHTS = 200, 12
_REVIEW_SECONDS = 20.0

_HIGHEST_RATE, _RATE_AT_FULL_SIZE = 5.0, 3.0
_CALM_SHARE, _CALM_RATE = 1 / 3, 0.7
_MOVING_SPEED = 0.25  # body heights a second
_MOST_LOOKS_A_SECOND = 1000
_ROUNDING = 1e-6  # it must not put a frame that begins an interval into the one before


def interval_of(seconds: Float[np.ndarray, "*S"] | float, rate: float) -> Float[np.ndarray, "*S"]:
    """With a stated rate, time is cut into intervals of 1 / `rate` seconds, and each gives its first frame."""
    return np.floor(np.asarray(seconds) * min(rate, _MOST_LOOKS_A_SECOND) + _ROUNDING)


class LookPlan:
    def __init__(
        self, size: Size, is_sized: bool, rate: float | None, duration: float = math.inf, pace: float = 1
    ) -> None:
        """A detector that isn't sized gets frames as they are. A stated `rate` is kept whatever it costs."""
        self._is_sized, self._rate, self._duration = is_sized, rate, duration
        self._pixels_a_second = pace * _PIXELS_A_SECOND
        self._pixels_left = pace * _FIRST_PIXELS + self._pixels_a_second * max(duration - _FIRST_SECONDS, 0)
        self._sizes = self._useful([_fitted(size, area) for area in _AREAS]) if is_sized else [size]
        self._size, self._compiled = self._sizes[0], {self._sizes[0]}
        self._heights: deque[float] = deque(maxlen=_HEIGHTS_REMEMBERED)
        self._looked_at = self._reviewed_at = -math.inf
        self._empty_since: float | None = None
        self._probed_at = math.nan
        self._is_calm = False

    def size_for(self, seconds: float) -> Size | None:
        """The frame at this time is looked at in this size, or not at all. Frames must come in order."""
        if not self._is_due(seconds):
            return None
        size = self._size
        if self._empty_since is not None and seconds - self._empty_since >= min(_REVIEW_SECONDS, self._duration / 4):
            # The people may be too small for the usual size.
            size, self._probed_at, self._empty_since = self._sizes[-1], seconds, None
        self._pixels_left -= math.prod(size) + _PIXELS_FOR_COMPILING * (size not in self._compiled)
        self._compiled.add(size)
        return size

    def saw(self, seconds: float, heights: Float[np.ndarray, " N"]) -> None:
        """These are the sure people's heights in a frame, as shares of its own."""
        if not len(heights):
            self._empty_since = seconds if self._empty_since is None else self._empty_since
            return
        self._empty_since = None
        self._heights.extend(heights.tolist())
        is_review_due = len(self._heights) >= _LEAST_HEIGHTS and seconds - self._reviewed_at >= _REVIEW_SECONDS
        if is_review_due or seconds == self._probed_at:
            self._size, self._reviewed_at = self._size_for_height(float(np.median(self._heights))), seconds
            self._heights.clear()

    def notice(self, people: People, camera_moves: bool) -> None:
        """A scene is calm while the camera and everyone in view keep their places."""
        people = people.only((people.sure_looks > 0) & (people.missed_looks == 0))
        heights = people.box[:, 3] - people.box[:, 1]
        has_velocity = people.is_held & (people.sure_looks > 1)
        stays = has_velocity & (np.hypot(*people.velocity.T) < _MOVING_SPEED * heights)
        self._is_calm = not camera_moves and bool(stays.all())

    def _is_due(self, seconds: float) -> bool:
        if self._rate is not None:
            is_due = bool(interval_of(seconds, self._rate) != interval_of(self._looked_at, self._rate))
            self._looked_at = seconds
            return is_due
        rate = min(self._affordable_rate(self._size, seconds), _HIGHEST_RATE) if self._is_sized else _RATE_AT_FULL_SIZE
        wait = 1 / (min(rate, max(_CALM_SHARE * rate, _CALM_RATE)) if self._is_calm else rate)
        if seconds + _ROUNDING < self._looked_at + wait:
            return False
        # A look that had to wait for a frame doesn't delay the next one, and none is made up for.
        self._looked_at = self._looked_at + wait if seconds < self._looked_at + 1.5 * wait else seconds
        return True

    def _affordable_rate(self, size: Size, seconds: float = 0) -> float:
        """What is left is spread over the rest of the video, so what a calm stretch saves is spent later."""
        if math.isinf(self._duration):
            return self._pixels_a_second / math.prod(size)
        return max(self._pixels_left / max(self._duration - seconds, 1) / math.prod(size), _LOWEST_RATE / 2)

    def _useful(self, sizes: list[Size]) -> list[Size]:
        smallest, *larger = sizes
        return [smallest, *(size for size in larger if self._rate or self._affordable_rate(size) >= _LOWEST_RATE)]

    def _size_for_height(self, height: float) -> Size:
        for size in self._sizes:
            if height * size[1] >= _WANTED_HEIGHT * (_ROOM_TO_SHRINK if size[1] < self._size[1] else 1):
                return size
        return self._sizes[-1]


def _fitted(size: Size, area: int) -> Size:
    """The result has about this area and the shape of `size`, in whole strides of a detector's feature map."""
    scale = min(math.sqrt(area / math.prod(size)), _MOST_ENLARGEMENT)
    width, height = (max(round(side * scale / _STRIDE), 1) * _STRIDE for side in size)
    return width, height
