"""The camera's path is measured for a scene whose tracks were made elsewhere."""

import contextlib
import dataclasses
import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np
from jaxtyping import UInt8

from data_pipelines.camera.estimation import WORKING_SIDE, CameraEstimator
from data_pipelines.camera.path import CameraPath
from data_pipelines.camera.similarity import enlarged, identity
from data_pipelines.errors import InputError
from data_pipelines.footage.base import Footage, Size
from data_pipelines.footage.glimpses import TooFewKeyFrames, glimpses
from data_pipelines.footage.video import Video
from data_pipelines.scene import Scene
from data_pipelines.terminal import track

if TYPE_CHECKING:
    import av

_PICTURES_TO_GLIMPSE = 12


def with_measured_camera(scene: Scene) -> Scene:
    """A few frames are looked at first, and all of them only if those don't show a still camera."""
    if scene.footage is None or scene.on_ground or scene.panorama or len(scene.frames) < 2:
        return scene
    width, height = scene.size_of_image()
    scale = WORKING_SIDE / max(width, height)
    size = max(round(width * scale), 1), max(round(height * scale), 1)
    if _looks_still(scene.footage, size):
        return scene

    numbers = [number for number in scene.footage.numbers if scene.frames[0] <= number <= scene.frames[-1]]
    estimator, steps, lost = CameraEstimator(), [], 0
    # Grouping needs no pixels, so damage only ends the path early. The overlay reports it.
    with contextlib.suppress(InputError):
        greys = track(_greys(scene.footage, numbers, size), "Measuring the camera's motion", len(numbers))
        for number, grey in zip(numbers, greys, strict=False):
            nearest_time = int(scene.frames.searchsorted(number))
            people = scene.corners(scene.rows_between(nearest_time, nearest_time + 1))
            steps.append(enlarged(estimator.update(grey, people * scale), 1 / scale))
            lost += estimator.is_lost
    path = CameraPath.from_steps(numbers[: len(steps)], steps)
    if not path.moves:
        return scene
    if unknown := lost + len(numbers) - len(steps):
        scene = scene.noting(f"The camera's motion is unknown in {unknown:,} of {len(numbers):,} frames.")
    return dataclasses.replace(scene, camera=path)


def _looks_still(footage: Footage, size: Size) -> bool:
    import av

    if isinstance(footage, Video):
        greys = _as_greys(glimpses(footage), size)
    else:
        places = np.unique(np.linspace(0, len(footage.numbers) - 1, _PICTURES_TO_GLIMPSE).astype(int))
        greys = _greys(footage, [footage.numbers[place] for place in places], size)
    estimator, nobody = CameraEstimator(), np.zeros((0, 4))
    try:
        return all(
            np.array_equal(estimator.update(grey, nobody), identity()) and not estimator.is_lost for grey in greys
        )
    except TooFewKeyFrames, av.FFmpegError, InputError:
        return False


def _greys(footage: Footage, numbers: Sequence[int], size: Size) -> Iterator[UInt8[np.ndarray, "h w"]]:
    """For a video, the numbers must be consecutive."""
    if not isinstance(footage, Video):
        return (np.asarray(image.convert("L")) for image in footage.read(numbers, size))
    start = min(numbers, default=footage.first_frame) - footage.first_frame
    return _as_greys((frame for _, frame in itertools.islice(footage.play(), start, start + len(numbers))), size)


def _as_greys(frames: "Iterable[av.VideoFrame]", size: Size) -> Iterator[UInt8[np.ndarray, "h w"]]:
    """FFmpeg shrinks the brightness alone, which is several times as fast as going through RGB."""
    from av.video.reformatter import VideoReformatter

    reformatter = VideoReformatter()
    for frame in frames:
        quarter_turns = round(frame.rotation / 90)
        width, height = size[::-1] if quarter_turns % 2 else size
        small = reformatter.reformat(frame, width, height, "gray", interpolation="AREA")
        yield np.rot90(small.to_ndarray(), quarter_turns)
