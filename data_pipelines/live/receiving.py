"""The work of the receiving thread: it connects, puts the packets into the backlog, and connects again."""

import math
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import av

from data_pipelines.errors import InputError
from data_pipelines.live.backlog import Backlog
from data_pipelines.live.clock import StreamClock
from data_pipelines.live.source import LiveSource
from data_pipelines.terminal import console

_FIRST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS = 0.25, 8.0
_STARTING_SERVER_SECONDS = 2.0
"""A sender that was started together with gadjax may refuse the first connection for so long."""
_STEADY_CONNECTION_SECONDS = 2.0
_RECORDINGS_LEAD_SECONDS = 2.0
_PLAYLISTS, _PLAYLIST_PATIENCE = ("hls", "dash"), 3
"""These are silent for a whole segment at a time, so they get several times the timeout."""
_UNSTAMPED = "mpjpeg"
"""For a web camera's Motion JPEG, FFmpeg makes up a rate of 25 frames a second."""
_CAMERA_POLL_SECONDS = 0.005


@dataclass(frozen=True)
class Patience:
    timeout: float = 10.0
    """After so many seconds without a frame, the connection counts as lost and the episodes end."""
    reconnect_seconds: float = math.inf

    def __post_init__(self) -> None:
        if not 0 < self.timeout < math.inf:
            raise InputError(f"The timeout must be above 0 seconds, not {self.timeout!r}.")
        if not self.reconnect_seconds >= 0:
            raise InputError(f"The time to reconnect in must be 0 seconds or more, not {self.reconnect_seconds!r}.")


class Received(NamedTuple):
    packet: av.Packet
    decoder: av.VideoCodecContext
    """Each connection has its own."""
    number: int
    seconds: float
    arrival: float


class _Lost(Exception):
    """Its text is safe to show. FFmpeg's own errors hold the whole address."""

    def __init__(self, reason: str, is_refusal: bool = False) -> None:
        super().__init__(reason)
        self.is_refusal = is_refusal


class Receiver:
    def __init__(self, source: LiveSource, backlog: Backlog[Received], patience: Patience, fps: float | None) -> None:
        self._source, self._backlog, self._patience = source, backlog, patience
        self._clock = StreamClock(fps)
        self._is_recording = False
        self._last_arrival = time.monotonic()
        self.stopping = threading.Event()
        self.count = 0
        self.error: Exception | None = None

    def run(self) -> None:
        try:
            self._stay_connected()
        except Exception as error:
            self.error = error
        finally:
            self._backlog.close()

    def _stay_connected(self) -> None:
        pause = _FIRST_PAUSE_SECONDS
        while not self.stopping.is_set():
            began, count = time.monotonic(), self.count
            if (lost := self._connect_once()) is None or self._gives_up(lost):
                return
            if self.count > count:
                console.print(f"Lost {self._source.name}: {lost}. Reconnecting.")
            if self._last_arrival - began > _STEADY_CONNECTION_SECONDS:
                pause = _FIRST_PAUSE_SECONDS
            self._clock.interrupt()
            self.stopping.wait(pause)
            pause = min(2 * pause, _LONGEST_PAUSE_SECONDS)

    def _gives_up(self, lost: _Lost) -> bool:
        """It raises where giving up is a failure."""
        name, silence = self._source.name, time.monotonic() - self._last_arrival
        if not self.count:
            if lost.is_refusal and silence < _STARTING_SERVER_SECONDS:
                return False
            raise InputError(f"Can't read a video from {name}: {lost}.{_advice(self._source, lost)}")
        if self._is_recording or self._source.kind == "pipe":
            raise InputError(f"{name} broke off after {self.count:,} frames: {lost}.")
        if gives_up := silence >= self._patience.reconnect_seconds:
            console.print(f"{name} is gone: {lost}.")
        return gives_up

    def _connect_once(self) -> _Lost | None:
        """None means that the input is at its end."""
        source, count = self._source, self.count
        # A pipe can't be opened again, so it is waited for.
        timeout = None if source.kind == "pipe" else self._patience.timeout
        is_playlist = source.address.partition("?")[0].endswith((".m3u8", ".mpd"))
        timeouts = timeout and (timeout, timeout * (_PLAYLIST_PATIENCE if is_playlist else 1))
        self._backlog.connecting()
        try:
            with av.open(
                source.address, "r", source.format, container_options=source.options, timeout=timeouts
            ) as file:
                if count and _has_an_end(file):
                    return None  # the broadcast is over, and this is its recording
                self._is_recording = source.kind == "stream" and _has_an_end(file)
                self._receive(file, timeouts[1] if timeouts else math.inf)
        except _Lost as lost:
            return lost
        except av.FFmpegError as error:
            reason = "no data came in time" if isinstance(error, av.error.ExitError) else str(error.strerror)
            return _Lost(reason, is_refusal=isinstance(error, ConnectionRefusedError))
        is_over = self._is_recording or source.kind == "pipe"
        is_over |= source.can_wait and not is_playlist and self._backlog.lead_seconds > _RECORDINGS_LEAD_SECONDS
        if self.stopping.is_set() or (is_over and self.count > count):
            return None
        return _Lost("the sender has closed it" if self.count > count else "it holds no frame")

    def _receive(self, file: av.container.InputContainer, timeout: float) -> None:
        if not file.streams.video:
            raise _Lost("it has no pictures")
        stream = file.streams.best("video")
        if not isinstance(stream, av.VideoStream) or stream.codec_context is None:
            raise _Lost("FFmpeg has no decoder for it")
        goes_by_arrival = file.format.name == _UNSTAMPED and self._source.kind == "stream"
        is_announced, waiting_since = not self.count, time.monotonic()
        for packet in _packets(file):
            arrival = time.monotonic()
            if self.stopping.is_set():
                return
            if packet is None or not packet.size or packet.stream_index != stream.index:
                if arrival - waiting_since > timeout:  # FFmpeg's own timeout is content with sound
                    raise _Lost("no picture came in time")
                continue
            if not is_announced:
                console.print(f"{self._source.name} is back after {arrival - self._last_arrival:.1f} s.")
            duration = (packet.duration or 0) * float(packet.time_base or 0)
            seconds = self._clock.seconds_at(arrival if goes_by_arrival else _stamp(packet), arrival, duration)
            self.count += 1
            received = Received(packet, stream.codec_context, self.count, seconds, arrival)
            self._backlog.put(received, packet.size, seconds)
            is_announced, self._last_arrival, waiting_since = True, arrival, time.monotonic()


def _packets(file: av.container.InputContainer) -> Iterator[av.Packet | None]:
    """None stands for "no frame yet", which macOS's cameras answer in place of waiting."""
    while True:
        try:
            yield from file.demux()
            return
        except BlockingIOError:
            time.sleep(_CAMERA_POLL_SECONDS)
            yield None


def _stamp(packet: av.Packet) -> float | None:
    """Unlike the times of showing, those of decoding rise from packet to packet."""
    stamp = packet.pts if packet.dts is None else packet.dts
    return None if stamp is None or not packet.time_base else stamp * float(packet.time_base)


def _has_an_end(file: av.container.InputContainer) -> bool:
    """It is a file on a web server, or a playlist or session of a stated length."""
    if file.format.name in (*_PLAYLISTS, "rtsp"):
        return bool(file.duration)
    return file.format.name != _UNSTAMPED and (file.size or 0) > 0


def _advice(source: LiveSource, lost: _Lost) -> str:
    if str(lost) == "Protocol not found":
        return " PyAV's FFmpeg lacks it, so pipe the stream in: ffmpeg -i URL -c copy -f mpegts - | ... --video -"
    if "tls_verify" in source.options and str(lost) == "Input/output error":
        return " If its certificate is self-signed, name that in SSL_CERT_FILE."
    if source.kind == "pipe":
        return " An MP4 whose index is at its end can't be piped: name the file, or send MPEG-TS or Matroska."
    return ""
