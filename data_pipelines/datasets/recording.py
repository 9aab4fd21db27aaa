"""A user's recording as a scene: tracks, detections or neither, fitted to their pixels."""

import dataclasses
from pathlib import Path

import numpy as np
from jaxtyping import Float, Int

from data_pipelines.datasets.units import in_frames, in_metres, in_pixels
from data_pipelines.errors import InputError
from data_pipelines.footage.base import Footage
from data_pipelines.footage.frame_array import FrameArray
from data_pipelines.footage.frame_folder import FrameFolder
from data_pipelines.footage.video import Video, VideoBroke
from data_pipelines.formats.seqinfo import SceneInfo
from data_pipelines.formats.track_checks import check_frames_are_not_milliseconds
from data_pipelines.formats.tracks import is_written_by_predict
from data_pipelines.scene import Scene
from data_pipelines.tracking.detections import Detections
from data_pipelines.tracking.detector import Detector
from data_pipelines.tracking.furniture import with_tables
from data_pipelines.tracking.linking import linked

Pixels = Path | np.ndarray

_OTHER_SIZE = (
    "If the tracks were made at another size, give it with --image-size (image_size in Python, imWidth and imHeight "
    "in seqinfo.ini)."
)


def assembled(
    tracks: Scene | Detections | None, pixels: Pixels | None, settings: SceneInfo, detector: Detector | None = None
) -> Scene:
    scene = tracks.scene if isinstance(tracks, Detections) else tracks
    tracks_are_given = scene is not None
    counts_from_zero = scene is not None and scene.counts_from_zero
    footage = None if pixels is None else _open(pixels, first_frame=0 if counts_from_zero else 1)
    if scene is None:
        if footage is None:
            raise InputError("Give a video, tracks, or both.")
        numbers = np.array(footage.numbers)
        every_frame = _timed(
            Scene.from_boxes(footage.path.stem, np.zeros((len(numbers), 0, 4)), frames=numbers), footage, settings
        )
        _sized(every_frame, footage, settings)
        tracks = (detector or Detector()).run(footage, every_frame.seconds)
        scene, settings = tracks.scene, dataclasses.replace(settings, image_size=None)

    is_own = is_written_by_predict(scene.reading.file)
    if has_times := scene.clock is not None:
        scene = in_frames(scene, footage, settings.fps)
    if tracks_are_given and not (is_own or has_times or "frame" in (scene.reading.columns or "")):
        check_frames_are_not_milliseconds(scene, _rate(scene, footage, settings))
    if footage is not None:
        scene = _sized(_within(scene, footage), footage, settings)
    scene = dataclasses.replace(_timed(scene, footage, settings), image_size=settings.image_size or scene.image_size)
    if not is_own:
        scene = in_pixels(scene, scene.image_size)
    if isinstance(tracks, Detections):
        scene = with_tables(linked(tracks._replace(scene=scene)), tracks)
    if settings.panorama and (scene.on_ground or scene.image_size is None):
        raise InputError(f"{scene.name}: a panorama needs boxes, and a video or an image size.")
    if scene.image_size and not scene.on_ground and len(scene.row_box):
        scene = _checked_against_image(scene, is_stated=settings.image_size is not None or tracks is None)
    if settings.panorama:  # no one similarity moves a panorama's background
        scene = dataclasses.replace(scene, camera=None)
    return dataclasses.replace(in_metres(scene, settings.metres_per_unit), panorama=settings.panorama)


def _open(pixels: Pixels, first_frame: int) -> Footage:
    if isinstance(pixels, np.ndarray):
        return FrameArray(pixels, first_frame)
    if not pixels.exists():
        raise InputError(f"There is no video or folder of frames at {pixels}.")
    footage = FrameFolder.numbered(pixels, first_frame) if pixels.is_dir() else Video(pixels, first_frame)
    if not footage.numbers:
        raise InputError(f"{footage.path} holds no whole frame.")
    return footage


def _within(scene: Scene, footage: Footage) -> Scene:
    """Tracks may go beyond the frames only where a video is cut off, and then they end with it."""
    if isinstance(footage, FrameFolder) and scene.frames.max(initial=0) <= max(footage.numbers):
        footage.check(scene.frames.tolist())
    numbers = footage.numbers
    promised = footage.promised if isinstance(footage, Video) else numbers
    is_cut_off = len(promised) > len(numbers)
    # The length of what is lost is only an estimate.
    if (last := scene.frames.max(initial=0)) > promised[-1] * (1.05 if is_cut_off else 1):
        raise InputError(
            f"The tracks of {scene.name} go on to frame {last}, but {footage.path} has frames {numbers[0]} to "
            f"{numbers[-1]}. They may be of another video, or made at another frame rate."
        )
    if is_cut_off:
        scene = scene.until(numbers[-1]) if last > numbers[-1] else scene
        return scene.noting(str(VideoBroke(footage.path, numbers[-1])))
    return scene


def _sized(scene: Scene, footage: Footage, settings: SceneInfo) -> Scene:
    size = settings.image_size or scene.image_size or next(footage.read(footage.numbers[:1])).size
    return dataclasses.replace(scene, footage=footage, image_size=size)


def _rate(scene: Scene, footage: Footage | None, settings: SceneInfo) -> float | None:
    return settings.fps or (footage.fps if isinstance(footage, Video) else scene.fps)


def _timed(scene: Scene, footage: Footage | None, settings: SceneInfo) -> Scene:
    if settings.fps or not isinstance(footage, Video):
        return dataclasses.replace(scene, fps=_rate(scene, footage, settings))
    return dataclasses.replace(scene, fps=footage.fps, clock=_clock(footage, scene.frames))


def _clock(video: Video, frames: Int[np.ndarray, " T"]) -> Float[np.ndarray, " T"] | None:
    return None if video.clock is None else video.clock[frames - video.first_frame]


def _checked_against_image(scene: Scene, is_stated: bool) -> Scene:
    size = np.array(scene.size_of_image())
    image, sample = f"{size[0]}×{size[1]} image", scene.sampled()
    if (sample.row_box[:, :2] > size).any(1).mean() > 0.05:
        raise InputError(f"{scene.name}: many boxes lie outside the {image}. {_OTHER_SIZE}")
    if np.median(sample.heights) <= 1 < size[1]:
        raise InputError(f"{scene.name}: most boxes are under a pixel tall in the {image}. Give them in pixels.")
    reach = scene.row_box[:, 2:].max(0)
    if not is_stated and len(scene.ids) > 5 and (reach < 0.7 * size).all():
        return scene.noting(
            f"The boxes keep to the top left {reach[0]:.0f}×{reach[1]:.0f} of the {image}. {_OTHER_SIZE}"
        )
    return scene
