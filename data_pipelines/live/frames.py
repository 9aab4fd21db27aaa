"""A live source's frames, decoded as they are asked for. Whoever asks slowly gets fewer, and never old ones."""

import contextlib
import math
import threading
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import av

from data_pipelines import limits
from data_pipelines.errors import InputError
from data_pipelines.live.backlog import Backlog
from data_pipelines.live.receiving import Patience, Received, Receiver
from data_pipelines.live.source import LiveSource

_POLL_SECONDS, _LEAVING_SECONDS = 0.1, 1.0
_LEAST_SKIPPED_SECONDS = 1.0
"""A shorter backlog is decoded whole, since the frames after a key frame may refer to those before it."""
_LAST_FRAMES_STEP_SECONDS = 0.04


class LiveFrame(NamedTuple):
    picture: av.VideoFrame
    seconds: float
    """They count from the source's first frame, always rise, and include outages."""


class LiveFrames:
    """Receiving begins with the `with` block, so that the sender doesn't wait while models are loaded."""

    def __init__(self, source: LiveSource, patience: Patience | None = None, fps: float | None = None) -> None:
        if fps is not None and not 0 < fps < math.inf:
            raise InputError(f"The frame rate must be a positive number, not {fps!r}.")
        self.source, self._patience = source, patience or Patience()
        self._backlog = Backlog[Received](source.can_wait)
        self._receiver = Receiver(source, self._backlog, self._patience, fps)
        # Nothing can interrupt a read from a silent pipe, so the thread must not keep the program alive.
        self._thread = threading.Thread(target=self._receiver.run, name="receiving", daemon=True)
        self._last: Received | None = None
        self._needs_key_frame = False
        self.used = self.dropped = 0

    def __enter__(self) -> "LiveFrames":
        self._thread.start()
        return self

    def __exit__(self, *error: object) -> None:
        self._receiver.stopping.set()
        self._backlog.close()
        self._thread.join(_LEAVING_SECONDS)

    def read(self, stop: Callable[[], bool] = lambda: False) -> Iterator[LiveFrame | None]:
        """None marks an outage, once it has lasted for the timeout."""
        is_out = True
        while not stop():
            has_ended = self._backlog.is_closed
            if packets := self._backlog.take(_POLL_SECONDS):
                is_out = False
                yield from self._counted(self._newest(packets))
            elif has_ended:
                yield from self._counted(self._held_by_decoder())
                self._check_ending()
                return
            elif not is_out and self._backlog.silent_seconds > self._patience.timeout:
                is_out = True
                yield None

    def _counted(self, frames: Sequence[LiveFrame]) -> Iterator[LiveFrame]:
        for frame in frames:
            self.used += 1
            yield frame

    def _check_ending(self) -> None:
        if self._receiver.error:
            raise self._receiver.error
        if not self.used:
            raise InputError(f"No frame of {self.source.name} could be decoded.")

    def _newest(self, packets: Sequence[Received]) -> list[LiveFrame]:
        """Overdue frames are decoded too, where the newest builds on them."""
        self.dropped += packets[-1].number - (self._last.number if self._last else 0) - 1
        start = max((place for place, one in enumerate(packets) if one.packet.is_keyframe), default=0)
        if packets[start].seconds - packets[0].seconds < _LEAST_SKIPPED_SECONDS:
            start = 0
        newest = []
        for received in packets[start:]:
            if pictures := self._decoded(received):
                # A decoder that reorders is a frame or two behind, and so is this time.
                newest = [LiveFrame(pictures[-1], received.seconds)]
        return newest

    def _decoded(self, received: Received) -> list[av.VideoFrame]:
        last, self._last = self._last, received
        if last is None or last.decoder is not received.decoder:
            received.decoder.options = {"max_pixels": str(limits.PIXELS)}
            self._needs_key_frame = False
        elif received.number > last.number + 1 and last.decoder.is_open:
            received.decoder.flush_buffers()
            self._needs_key_frame = True
        self._needs_key_frame &= not received.packet.is_keyframe
        if not self._needs_key_frame:
            with contextlib.suppress(av.FFmpegError):  # a damaged packet costs its frame, and no more
                return received.decoder.decode(received.packet)
        return []

    def _held_by_decoder(self) -> list[LiveFrame]:
        if last := self._last:
            with contextlib.suppress(av.FFmpegError):
                held = enumerate(last.decoder.decode(None), 1)
                return [LiveFrame(picture, last.seconds + count * _LAST_FRAMES_STEP_SECONDS) for count, picture in held]
        return []
