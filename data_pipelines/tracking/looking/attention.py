"""Where the detector is spent: on which frames, and at what size. The clock has no say, so results repeat."""

import math
from collections import deque

import numpy as np
from jaxtyping import Float

from data_pipelines.footage.base import Size
from data_pipelines.tracking.following.follower import People

_PIXELS_A_SECOND, _PIXELS_A_VIDEO = 620_000, 11_000_000
"""The detector gets the first for each second of a video, and the second once, so a short clip can afford more."""
_AREAS = (384 * 672, 512 * 896, 672 * 1184)
"""Each size is compiled, so there are few."""
_STRIDE = 32
_MOST_ENLARGEMENT = 2.0
_WANTED_HEIGHT = 56  # the pixels that the median person should have in the detector's input
_PROBE_EVERY_SECONDS, _PROBES_REMEMBERED = 20.0, 3

_HIGHEST_RATE, _RATE_AT_FULL_SIZE = 5.0, 3.0
_CALM_SHARE, _CALM_RATE = 1 / 3, 1.0
_MOVING_SPEED = 0.25  # body heights a second
_MOST_LOOKS_A_SECOND = 1000
_ROUNDING = 1e-6  # it must not put a frame that begins an interval into the one before


def interval_of(seconds: Float[np.ndarray, "*S"] | float, rate: float) -> Float[np.ndarray, "*S"]:
    """With a stated rate, time is cut into intervals of 1 / `rate` seconds, and each gives its first frame."""
    return np.floor(np.asarray(seconds) * min(rate, _MOST_LOOKS_A_SECOND) + _ROUNDING)


class Attention:
    def __init__(self, size: Size, is_sized: bool, rate: float | None, duration: float = math.inf) -> None:
        """A detector that isn't sized gets frames as they are. A stated `rate` is kept whatever it costs."""
        self._sizes = [_fitted(size, area) for area in _AREAS] if is_sized else [size]
        self._is_sized, self._rate = is_sized, rate
        self._budget = _PIXELS_A_SECOND + _PIXELS_A_VIDEO / max(duration, 1)
        self._heights: deque[Float[np.ndarray, " N"]] = deque(maxlen=_PROBES_REMEMBERED)
        self._size, self._is_calm = self._sizes[-1], False
        self._looked_at = self._probed_at = -math.inf
        self.awaits_a_probe = False
        """A probe is a look at the largest size, which shows the small people too. It sets the next looks' size."""

    def size_for(self, seconds: float) -> Size | None:
        """The frame at this time is looked at in this size, or not at all. Frames must come in order."""
        if self._rate is not None:
            if interval_of(seconds, self._rate) == interval_of(self._looked_at, self._rate):
                return None
            self._looked_at = seconds
        else:
            wait = 1 / self._affordable_rate()
            if seconds + _ROUNDING < self._looked_at + wait:
                return None
            # A look that had to wait for a frame doesn't delay the next one, and none is made up for.
            self._looked_at = self._looked_at + wait if seconds < self._looked_at + 1.5 * wait else seconds
        if len(set(self._sizes)) == 1 or seconds - self._probed_at < _PROBE_EVERY_SECONDS:
            return self._size
        self._probed_at, self.awaits_a_probe = seconds, True
        return self._sizes[-1]

    def saw(self, seconds: float, heights: Float[np.ndarray, " N"]) -> None:
        """These are the sure people's heights in a frame, as shares of its own."""
        if is_probe := seconds == self._probed_at:
            self.awaits_a_probe = False
        if is_probe or (len(heights) and not any(map(len, self._heights))):
            self._heights.append(heights)
            known = np.concatenate(self._heights)
            if not len(known):
                self._size = self._sizes[len(self._sizes) // 2]
                return
            enough = (size for size in self._sizes if np.median(known) * size[1] >= _WANTED_HEIGHT)
            self._size = next(enough, self._sizes[-1])

    def notice(self, people: People, camera_moves: bool) -> None:
        """A scene is calm while the camera and everyone in view keep their places."""
        people = people.only((people.sure_looks > 0) & (people.missed_looks == 0))
        heights = people.box[:, 3] - people.box[:, 1]
        has_velocity = people.is_held & (people.sure_looks > 1)
        stays = has_velocity & (np.hypot(*people.velocity.T) < _MOVING_SPEED * heights)
        self._is_calm = not camera_moves and bool(stays.all())

    def _affordable_rate(self) -> float:
        rate = min(self._budget / math.prod(self._size), _HIGHEST_RATE) if self._is_sized else _RATE_AT_FULL_SIZE
        return min(rate, max(_CALM_SHARE * rate, _CALM_RATE)) if self._is_calm else rate


def _fitted(size: Size, area: int) -> Size:
    """The result has about this area and the shape of `size`, in whole strides of a detector's feature map."""
    scale = min(math.sqrt(area / math.prod(size)), _MOST_ENLARGEMENT)
    width, height = (max(round(side * scale / _STRIDE), 1) * _STRIDE for side in size)
    return width, height
