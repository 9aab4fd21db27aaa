"""A stream's packets become frames, with as little decoding as the wanted frame needs."""

import contextlib
from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

import av

from data_pipelines import limits
from data_pipelines.live.receiving import Received

_LEAST_SKIPPED_SECONDS = 1.0
"""A shorter backlog is decoded whole, since the frames after a key frame may refer to those before it."""


class LiveFrame(NamedTuple):
    picture: av.VideoFrame
    seconds: float
    """They count from the source's first frame, always rise, and include outages."""


class Decoding:
    def __init__(self) -> None:
        self._last: Received | None = None
        self._needs_key_frame = False
        self._awaited: deque[float] = deque()
        """A decoder that reorders is a few frames behind. These are their seconds."""

    def newest(self, packets: Sequence[Received]) -> list[LiveFrame]:
        """This is the last frame that they give, if any. Earlier ones are decoded only where it builds on them."""
        start = max((place for place, one in enumerate(packets) if one.packet.is_keyframe), default=0)
        if packets[start].seconds - packets[0].seconds < _LEAST_SKIPPED_SECONDS:
            start = 0
        newest: list[LiveFrame] = []
        for received in packets[start:]:
            newest = self._decoded(received)[-1:] or newest
        return newest

    def rest(self) -> list[LiveFrame]:
        """At the end of the input, the decoder gives up the frames that it still holds."""
        return self._frames(self._last.decoder, None) if self._last else []

    def _decoded(self, received: Received) -> list[LiveFrame]:
        last, self._last, decoder = self._last, received, received.decoder
        if last is None or last.decoder is not decoder:
            decoder.options = {"max_pixels": str(limits.PIXELS)}
            self._needs_key_frame = False
            self._awaited.clear()
        elif received.number > last.number + 1:
            decoder.flush_buffers()
            self._needs_key_frame = True
            self._awaited.clear()
        self._needs_key_frame &= not received.packet.is_keyframe
        if self._needs_key_frame:
            return []
        self._awaited.append(received.seconds)
        while len(self._awaited) > decoder.reorder_depth + 1:  # those packets gave no frame
            self._awaited.popleft()
        return self._frames(decoder, received.packet)

    def _frames(self, decoder: av.VideoCodecContext, packet: av.Packet | None) -> list[LiveFrame]:
        with contextlib.suppress(av.FFmpegError):  # a damaged packet costs its frame, and no more
            return [LiveFrame(picture, self._awaited.popleft()) for picture in decoder.decode(packet) if self._awaited]
        return []
