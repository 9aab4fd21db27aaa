"""Frames wait here, still compressed, between the thread that receives them and the one that uses them.

Each is due when a player would show it: on arrival, or in a burst after the one before it. Those that are overdue are
passed over. That is needless for a recording, which is known by coming faster than real time, or by having ended.
"""

import threading
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass

_MOST_BYTES, _BYTES_OF_AN_ENTRY = 128 << 20, 2048
_CATCHING_UP = 1.25
"""A burst is played this much faster than real time, so that the delay from a hiccup wears off."""
_RECORDING_PACE = 1.5
_LONGEST_STEP_SECONDS = 1.0
_SLACK_SECONDS = 0.2
"""A frame may be this late, so that a user who keeps up on average loses none."""


@dataclass(frozen=True)
class _Entry[Content]:
    content: Content
    size: int
    due: float


class Backlog[Content]:
    def __init__(
        self, can_wait: bool, most_bytes: int = _MOST_BYTES, now: Callable[[], float] = time.monotonic
    ) -> None:
        self._can_wait, self._most_bytes, self._wall_clock = can_wait, most_bytes, now
        self._changed = threading.Condition()
        self._entries: deque[_Entry[Content]] = deque()
        self._bytes = 0
        self._held_seconds = 0.0
        self._held_since: float | None = None
        self._last_due = self._connected_at = self._now()
        self._last_seconds: float | None = None
        self._received_seconds = 0.0
        self.is_closed = False

    def _now(self) -> float:
        """This clock stands while the sender is held back, since what it couldn't send isn't late."""
        return (self._wall_clock() if self._held_since is None else self._held_since) - self._held_seconds

    def connecting(self) -> None:
        with self._changed:
            self._connected_at, self._last_seconds, self._received_seconds = self._now(), None, 0.0

    @property
    def lead_seconds(self) -> float:
        """This is above 0 while the sender is clearly faster than real time."""
        with self._changed:
            return self._received_seconds - _RECORDING_PACE * (self._now() - self._connected_at)

    @property
    def silent_seconds(self) -> float:
        """So long ago, the last frame was due."""
        with self._changed:
            return self._now() - self._last_due

    def put(self, content: Content, size: int, seconds: float) -> None:
        """When it is full, a recording's sender is held back, and a live one's oldest frames are lost."""
        with self._changed:
            step = 0 if self._last_seconds is None else min(seconds - self._last_seconds, _LONGEST_STEP_SECONDS)
            self._last_seconds, self._received_seconds = seconds, self._received_seconds + step
            self._last_due = max(self._now(), self._last_due + step / _CATCHING_UP)
            self._entries.append(_Entry(content, size + _BYTES_OF_AN_ENTRY, self._last_due))
            self._bytes += self._entries[-1].size
            self._changed.notify_all()
            while self._bytes > self._most_bytes and len(self._entries) > 1 and not self.is_closed:
                if self._can_wait and not self._is_overdue(self._entries[0]):
                    self._hold_sender()
                else:
                    self._pop()

    def _hold_sender(self) -> None:
        self._held_since = since = self._wall_clock()
        self._changed.wait()
        self._held_seconds += self._wall_clock() - since
        self._held_since = None

    def take(self, timeout: float) -> list[Content]:
        """The last of these is the frame to use now, and those before it are overdue. After `timeout` there is none."""
        with self._changed:
            self._changed.wait_for(lambda: self._entries or self.is_closed, timeout)
            taken = []
            while len(self._entries) > 1 and self._is_overdue(self._entries[0]):
                taken.append(self._pop())
            taken += [self._pop()] if self._entries else []
            self._changed.notify_all()
            return taken

    def _is_overdue(self, entry: _Entry[Content]) -> bool:
        is_a_recording = self.is_closed or (self._can_wait and self.lead_seconds > 0)
        return not is_a_recording and entry.due < self._now() - _SLACK_SECONDS

    def _pop(self) -> Content:
        entry = self._entries.popleft()
        self._bytes -= entry.size
        return entry.content

    def close(self) -> None:
        """Nothing more will come."""
        with self._changed:
            self.is_closed = True
            self._changed.notify_all()
