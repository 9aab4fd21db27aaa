"""A stream's own clock may stand, restart or be made up. This one always rises."""

import math

_USUAL_STEP_SECONDS, _LEAST_STEP_SECONDS = 0.04, 0.001
_JITTER_SECONDS = 0.5
"""A stamp may lie this far before the latest one without being a restart, since some senders stamp out of order."""
_LONGEST_LEAP_SECONDS = 10.0


class StreamClock:
    """It counts from the first frame, and goes on through outages."""

    def __init__(self, fps: float | None = None) -> None:
        """With `fps`, frames are counted and their stamps are ignored."""
        self._fps, self._step = fps, 1 / fps if fps else _USUAL_STEP_SECONDS
        self._seconds = 0.0
        self._stamp: float | None = None
        self._arrival: float | None = None
        self._is_resuming = False
        self._least_delay = math.inf
        """It is the least of this connection's arrivals less their seconds."""

    def interrupt(self) -> None:
        """The next stamp is another connection's, so only its arrival says how much time has passed."""
        self._stamp, self._is_resuming = None, True

    def seconds_at(self, stamp: float | None, arrival: float, duration: float = 0) -> float:
        """A bare H.264 stream has no stamps, but its frames have a `duration`."""
        if stamp is None and duration and not self._fps:
            self._step = duration
        if self._arrival is not None and self._is_resuming:
            # The last frames before an outage may be handed over late, so it counts from when they were due.
            self._seconds = max(arrival - self._least_delay, self._seconds + self._step)
            self._least_delay = math.inf
        elif self._arrival is not None:
            self._seconds += max(self._step_to(stamp, waited=arrival - self._arrival), _LEAST_STEP_SECONDS)
        self._least_delay = min(self._least_delay, arrival - self._seconds)
        if stamp is None or self._stamp is None or not 0 < self._stamp - stamp < _JITTER_SECONDS:
            self._stamp = stamp
        self._arrival, self._is_resuming = arrival, False
        return self._seconds

    def _step_to(self, stamp: float | None, waited: float) -> float:
        if self._fps or stamp is None or self._stamp is None or stamp == self._stamp:
            return self._step
        step = stamp - self._stamp
        if not -_JITTER_SECONDS < step < waited + _LONGEST_LEAP_SECONDS:
            return max(waited, self._step)
        if _LEAST_STEP_SECONDS < step < _JITTER_SECONDS:
            self._step = step
        return step
