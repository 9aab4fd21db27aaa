"""A few frames from all through a video, for a small part of what decoding all of it costs."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from data_pipelines.footage.video import Video
from data_pipelines.footage.video_index import open_video

if TYPE_CHECKING:
    import av

_MOST_GLIMPSES = 100
_LEAST_SPACING = 15  # frames
_LONGEST_STRETCH = 600
"""Key frames that lie farther apart than this many frames say too little of what is between them."""


class TooFewKeyFrames(Exception):
    """Only decoding the whole video can show what happens in it."""


def glimpses(video: Video) -> "Iterator[av.VideoFrame]":
    """These are key frames, which decode alone, and frames from the last of them to the end. They are not rotated."""
    spacing = max(_LEAST_SPACING, len(video.numbers) // _MOST_GLIMPSES)
    with open_video(video.path) as container:
        decoder = container.streams.video[0].codec_context
        since_key_frame: list[av.Packet] = []
        due = 0
        for place, packet in enumerate(packet for packet in container.demux(video=0) if packet.size):
            if packet.is_keyframe:
                since_key_frame.clear()
                if place >= due:
                    due = place + spacing
                    yield from (*packet.decode(), *decoder.decode(None))
                    decoder.flush_buffers()
            since_key_frame.append(packet)
            if len(since_key_frame) > max(_LONGEST_STRETCH, spacing):
                raise TooFewKeyFrames
        ending = (frame for packet in (*since_key_frame, None) for frame in decoder.decode(packet))
        for place, frame in enumerate(ending, 1):
            if (len(since_key_frame) - place) % spacing == 0:
                yield frame
