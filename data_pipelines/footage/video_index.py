"""A video's index says how many frames it has, and when each is shown."""

import contextlib
import math
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from jaxtyping import Float

from data_pipelines.errors import InputError
from data_pipelines.terminal import track

if TYPE_CHECKING:
    import av

_RATE_TOLERANCE = 0.02
_STEADY_SHARE = 0.9
"""Where this share of the steps has the stated length, the others are lost frames and not another rate."""
_LARGEST_DRIFT_FRAMES = 2
"""Frames that stray farther from a constant rate keep their own times."""
_LONGEST_PAUSE_SECONDS = 10.0
"""As in FFmpeg, a longer leap in a broadcast stream's clock is the start of another recording."""
_GAP_STEPS = 1.5
_SLACK_SECONDS, _SLACK_STEPS = 0.5, 2.5
"""A whole file may end this long before its header says."""


class VideoIndex(NamedTuple):
    length: int
    promised: int
    """This is the header's count, which is higher for a file that is cut off."""
    fps: float | None
    clock: Float[np.ndarray, " F"] | None
    """It gives each frame's seconds, where the rate varies."""
    is_damaged: bool
    """If so, the frames were counted by decoding them, without those that the decoder gave up on."""
    timestamps: Float[np.ndarray, " F"]
    """Each frame is shown so many seconds after the first, whatever the rate. They are NaN where the file has none."""


class _Packets(NamedTuple):
    """A video's packets tell this much without being decoded."""

    shown_at: Float[np.ndarray, " F"]
    """The times are in seconds and in the file's order, and NaN where the file has none."""
    is_damaged: bool
    """If so, some packets may give no frame."""
    is_broadcast: bool
    """Formats such as MPEG-TS have no header, so they can be cut and joined anywhere, and their clocks may leap."""
    stated_fps: float
    missing_seconds: float
    """The header promises this much more than the file holds."""


@contextlib.contextmanager
def open_video(path: Path) -> "Iterator[av.container.InputContainer]":
    import av

    try:
        container = av.open(path.absolute())
    except av.FFmpegError as error:
        is_invalid = isinstance(error, ValueError)
        hint = " An MP4 or MOV file that is cut off has usually lost its index." if is_invalid else ""
        raise InputError(f"{path} can't be opened as a video: {error.strerror}.{hint}") from None
    with container:
        if not container.streams.video:
            raise InputError(f"{path} holds no video.")
        yield container


def decoded_frames(container: "av.container.InputContainer", skip_damage: bool) -> "Iterator[av.VideoFrame]":
    """Packets that are marked as corrupt are decoded too, since the decoder can usually conceal what they lack."""
    import av

    container.streams.video[0].codec_context.thread_type = "AUTO"
    for packet in container.demux(video=0):
        try:
            yield from packet.decode()
        except av.FFmpegError:
            if not skip_damage:
                raise


def read_index(path: Path) -> VideoIndex:
    """A sound file has one frame in each packet, and reading those is far quicker than decoding them."""
    packets = _read_packets(path)
    shown_at = _decoded_times(path, len(packets.shown_at)) if packets.is_damaged else np.sort(packets.shown_at)
    seconds = _without_leaps(shown_at) if packets.is_broadcast else np.sort(shown_at)
    seconds = seconds - seconds[:1]
    fps, clock = _rate_and_clock(seconds, packets.stated_fps)

    longest_step = max(np.nan_to_num(np.diff(seconds)).max(initial=0), 1 / (fps or 1))
    is_cut_off = packets.missing_seconds > max(_SLACK_SECONDS, _SLACK_STEPS * longest_step)
    missing_frames = round(packets.missing_seconds * fps) if is_cut_off else 0
    return VideoIndex(len(seconds), len(seconds) + missing_frames, fps or None, clock, packets.is_damaged, seconds)


def _read_packets(path: Path) -> _Packets:
    import av

    shown_at, read_until = [], 0.0
    is_damaged, is_first = False, True
    with open_video(path) as container:
        stream = container.streams.video[0]
        with contextlib.suppress(av.FFmpegError):
            for packet in container.demux():
                if not packet.size:
                    continue
                unit = float(packet.time_base or 0)
                stamp = packet.dts if packet.pts is None else packet.pts
                start = math.nan if stamp is None else stamp * unit
                # Sound may outlast the pictures, so the header is held against the end of all the streams.
                read_until = max(read_until, start + (packet.duration or 0) * unit)
                if packet.stream is stream:
                    is_damaged |= packet.is_corrupt or (is_first and not packet.is_keyframe)
                    is_first = False
                    if not packet.is_discard:
                        shown_at.append(start)
        is_broadcast = bool(container.format.flags & av.format.Flags.ts_discont.value)
        missing_seconds = 0.0 if is_broadcast else _promised_end(container) - read_until
        stated_fps = float(stream.average_rate or stream.guessed_rate or 0)
    times = np.array(shown_at, float)
    is_damaged |= is_broadcast and _is_interrupted(times)
    return _Packets(times, is_damaged, is_broadcast, stated_fps, missing_seconds)


def _promised_end(container: "av.container.InputContainer") -> float:
    import av

    end = ((container.start_time or 0) + (container.duration or 0)) / av.time_base
    if container.format.name != "avi":
        return end
    # FFmpeg shortens an AVI's duration to fit the file, but leaves its count of frames.
    stream = container.streams.video[0]
    return max(end, stream.frames * float(stream.time_base or 0))


def _is_interrupted(shown_at: Float[np.ndarray, " F"]) -> bool:
    """A lost packet or a join leaves a gap or an overlap, and a late start leaves frames that precede the first."""
    steps = np.diff(np.sort(shown_at))
    if not len(steps):
        return False
    usual_step = np.median(steps)
    is_even = ((steps > usual_step / _GAP_STEPS) & (steps < usual_step * _GAP_STEPS)).all()
    return not is_even or bool(shown_at.min() < shown_at[0])


def _decoded_times(path: Path, expected_frames: int) -> Float[np.ndarray, " F"]:
    import av

    shown_at = []
    with open_video(path) as container, contextlib.suppress(av.FFmpegError):
        for frame in track(decoded_frames(container, skip_damage=True), "Counting frames", expected_frames):
            shown_at.append(math.nan if frame.time is None else frame.time)
    return np.array(shown_at, float)


def _without_leaps(shown_at: Float[np.ndarray, " F"]) -> Float[np.ndarray, " F"]:
    """Where the clock stands, runs back or leaps ahead, it goes on by one usual step."""
    steps = np.diff(shown_at)
    rises = steps > 0
    if not rises.any():
        return shown_at
    usual_step = np.median(steps[rises])
    is_plausible = rises & (steps < usual_step + _LONGEST_PAUSE_SECONDS)
    if is_plausible.all():
        return shown_at
    return np.append(0, np.where(is_plausible, steps, usual_step).cumsum())


def _rate_and_clock(seconds: Float[np.ndarray, " F"], stated: float) -> tuple[float, Float[np.ndarray, " F"] | None]:
    """The stated rate counts unless the frames' times contradict it. A clock is needed only if no rate fits them."""
    steps = np.diff(seconds)
    if not len(steps) or not (steps > 0).all():
        return stated, None
    measured = float(len(steps) / seconds[-1])
    fits_on_average = abs(stated / measured - 1) < _RATE_TOLERANCE
    fits_most_steps = np.mean(np.abs(stated * steps - 1) < _RATE_TOLERANCE) >= _STEADY_SHARE
    fps = stated if fits_on_average or fits_most_steps else measured
    drift = np.abs(seconds * fps - np.arange(len(seconds))).max()
    return fps, seconds if drift > _LARGEST_DRIFT_FRAMES else None
