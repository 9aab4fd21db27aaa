"""A live source's frames, decoded as they are asked for. Whoever asks slowly gets fewer, and never old ones."""

import math
import statistics
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence

from data_pipelines.errors import InputError
from data_pipelines.live.backlog import Backlog
from data_pipelines.live.decoding import Decoding, LiveFrame
from data_pipelines.live.receiving import Patience, Received, Receiver
from data_pipelines.live.source import LiveSource

_POLL_SECONDS, _LEAVING_SECONDS = 0.1, 1.0
_LAGS_KEPT = 1000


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
        self._decoding = Decoding()
        self._last_number = self.used = self.dropped = 0
        self._lags: deque[float] = deque(maxlen=_LAGS_KEPT)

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
                self.dropped += packets[-1].number - self._last_number - 1
                self._last_number, is_out = packets[-1].number, False
                for frame in self._counted(self._decoding.newest(packets)):
                    yield frame
                    in_decoder = packets[-1].seconds - frame.seconds
                    self._lags.append(time.monotonic() - packets[-1].arrival + in_decoder)
            elif has_ended:
                yield from self._counted(self._decoding.rest())
                self._check_ending()
                return
            elif not is_out and self._backlog.silent_seconds > self._patience.timeout:
                is_out = True
                yield None

    @property
    def summary(self) -> str:
        counts = f"Used {self.used:,} frames of {self.source.name}, and dropped {self.dropped:,} to keep up."
        if not (self.dropped and self._lags):
            return counts
        return f"{counts} The median frame was done {statistics.median(self._lags):.2f} s after it came."

    def _counted(self, frames: Sequence[LiveFrame]) -> Iterator[LiveFrame]:
        for frame in frames:
            self.used += 1
            yield frame

    def _check_ending(self) -> None:
        if self._receiver.error:
            raise self._receiver.error
        if not self.used:
            raise InputError(f"No frame of {self.source.name} could be decoded.")
