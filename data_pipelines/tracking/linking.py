"""Linking turns detections into tracks: people are followed from frame to frame, and the pieces are stitched."""

import contextlib
import dataclasses
from collections.abc import Iterator

import numpy as np
from jaxtyping import Float

from data_pipelines.footage.base import Size
from data_pipelines.footage.pictures import pictures
from data_pipelines.footage.video import VideoBroke
from data_pipelines.scene import Scene
from data_pipelines.terminal import track
from data_pipelines.tracking.detections import Detections
from data_pipelines.tracking.following.motion import spaced
from data_pipelines.tracking.journal import Journal
from data_pipelines.tracking.stitching.rounds import stitched
from data_pipelines.tracking.watching import Glance, Linker, WatchedFrame

_COLOURED_HEIGHT = 96  # pixels of the median person, in the image that colours are taken from


def linked(detections: Detections) -> Scene:
    scene, pieces = detections.scene, detections.pieces
    if not len(scene.row_box):
        return scene.tidied()
    box_of_row = np.array(scene.ids)[scene.row_person]
    confidence = detections.confidence[box_of_row]
    if pieces is None:
        journal = _followed(scene, confidence, detections.sure)
        scene, pieces = dataclasses.replace(scene, camera=journal.camera()), journal.pieces()
    else:
        pieces = pieces._replace(of_box=pieces.of_box[box_of_row])
    is_look = np.isin(scene.frames, scene.frames if detections.looked_at is None else detections.looked_at)
    return stitched(scene, confidence >= detections.sure, is_look, pieces)


def _followed(scene: Scene, confidence: Float[np.ndarray, " R"], sure: float) -> Journal:
    linker, journal = Linker(scene.image_size if scene.footage else None), Journal()
    people = np.column_stack([scene.corners(slice(None)), confidence])
    rows = dict(zip(scene.frames.tolist(), scene.rows_by_frame(), strict=True))
    for glance in _glances(scene, linker.meter.grey_size if linker.meter else None):
        motion = linker.move(glance)
        sighting = linker.take(glance, people[rows[glance.frame]], sure) if glance.frame in rows else None
        journal.add(WatchedFrame(glance.frame, motion, sighting))
    return journal


def _glances(scene: Scene, grey_size: Size | None) -> Iterator[Glance]:
    """These are the frames that have boxes and, where there are pixels, enough of those between them."""
    seconds = dict(zip(scene.frames.tolist(), scene.video_seconds(scene.frames).tolist(), strict=True))
    if scene.footage is not None and grey_size is not None:
        frames = np.array(scene.footage.numbers)
        frames = frames[(frames >= scene.frames[0]) & (frames <= scene.frames[-1])]
        frames = frames[spaced(scene.video_seconds(frames), needed=set(frames.searchsorted(scene.frames).tolist()))]
        scale = min(_COLOURED_HEIGHT / np.median(scene.sampled().heights), 1)
        width, height = (max(round(side * scale), 1) for side in scene.size_of_image())
        decoded = track(pictures(scene.footage, frames.tolist(), grey_size), "Linking", len(frames))
        with contextlib.suppress(VideoBroke):  # the rest is linked without pixels
            for (picture, grey), frame, second in zip(decoded, frames, scene.video_seconds(frames), strict=True):
                has_boxes = seconds.pop(frame, None) is not None
                yield Glance(int(frame), float(second), grey, picture.rgb((width, height)) if has_boxes else None)
    for frame, second in track(seconds.items(), "Linking", len(seconds)):
        yield Glance(frame, second, None, None)
