"""Which of the folder's videos the page tries to play, and when each frame is shown."""

import os
from pathlib import Path
from typing import Literal, TypedDict
from urllib.parse import quote

import numpy as np
from jaxtyping import Float, Int

from data_pipelines.datasets.scene_folder import OVERLAY
from data_pipelines.footage.base import Footage
from data_pipelines.footage.video import Video
from data_pipelines.scene import Scene
from data_pipelines.scene.scene import USUAL_FPS
from gadjax.report.pixels.blurring import BlurredFootage
from gadjax.report.review.packing import PackedColumn, packed_column
from gadjax.results.folder import ResultFolder


class FrameClock(TypedDict):
    frames: PackedColumn
    seconds: PackedColumn
    """The page draws straight lines through these points, and beyond them."""


class PageVideo(TypedDict):
    kind: Literal["video", "overlay"]
    url: str
    clock: FrameClock


def frame_range(scene: Scene) -> tuple[int, int]:
    numbers = scene.frames if scene.footage is None else scene.footage.numbers
    return (int(numbers[0]), int(numbers[-1])) if len(numbers) else (1, 1)


def frame_stride(scene: Scene) -> int:
    """Frame numbers usually go up by this much from one picture to the next."""
    if scene.footage is None or len(scene.footage.numbers) < 2:
        return scene.frame_step
    return int(np.median(np.diff(scene.footage.numbers)))


def scene_clock(scene: Scene) -> FrameClock:
    """It gives the seconds that the other results have."""
    if scene.clock is not None and len(scene.frames) > 1:
        return _clock(scene.frames, scene.clock)
    first, last = frame_range(scene)
    frames = np.array([first, last + 1])
    is_steady = scene.fps is not None and scene.clock is None
    return _clock(frames, scene.video_seconds(frames) if is_steady else (frames - first) / (scene.fps or USUAL_FPS))


def original_clock(scene: Scene) -> FrameClock:
    """It is for the video that the user opens in the page."""
    footage = scene.footage.source if isinstance(scene.footage, BlurredFootage) else scene.footage
    return _video_clock(footage, footage, scene) if isinstance(footage, Video) else scene_clock(scene)


def page_videos(draft: Path, result: ResultFolder, scene: Scene) -> list[PageVideo]:
    """The page shows the first that the browser plays. Of blurred footage, it gets only files that were blurred."""
    if (footage := scene.footage) is None or scene.on_ground:
        return []
    videos = []
    copy = next(draft.glob("video.*"), result.blurred_input if footage.path.is_file() else None)
    if isinstance(footage, Video) and (copy or result.pixels_are_inside):
        url = quote(os.fsencode((copy or footage.path).name))
        videos.append(PageVideo(kind="video", url=url, clock=original_clock(scene)))
    elif copy:
        videos.append(PageVideo(kind="video", url=copy.name, clock=_video_clock(Video(copy), footage, scene)))
    if (draft / OVERLAY).exists():
        videos.append(
            PageVideo(kind="overlay", url=OVERLAY, clock=_video_clock(Video(draft / OVERLAY), footage, scene))
        )
    return videos


def _video_clock(video: Video, footage: Footage, scene: Scene) -> FrameClock:
    """A frame rate isn't enough, since even a steady video's frames may stray from it."""
    seconds = video.timestamps[: len(footage.numbers)]
    if len(seconds) < 2 or not (np.diff(seconds) > 0).all():
        return scene_clock(scene)
    return _clock(np.array(footage.numbers[: len(seconds)]), seconds)


def _clock(frames: Int[np.ndarray, " F"], seconds: Float[np.ndarray, " F"]) -> FrameClock:
    return FrameClock(frames=packed_column(frames, 0), seconds=packed_column(seconds))
