"""Tracks brought into the units that models read: pixels or metres, and the video's frame numbers."""

import dataclasses

import numpy as np
import pandas as pd

from data_pipelines.errors import InputError
from data_pipelines.footage.base import Footage, Size
from data_pipelines.footage.video import Video
from data_pipelines.formats.track_times import EARLIEST_DATE
from data_pipelines.geometry.chunks import by_time_and_person, row_chunks
from data_pipelines.scene import Scene

_FASTEST_CROWD = 6.0  # metres a second
_MOST_STEPS = 500_000
"""A long recording's speed is judged on its first steps."""


def in_frames(scene: Scene, footage: Footage | None, fps: float | None) -> Scene:
    """Where the tracks have times in place of frames, each row goes to the nearest frame. Time 0 is frame 1."""
    if (seconds := scene.clock) is None:
        return scene
    if not 0 <= seconds[0] < EARLIEST_DATE:
        if footage is not None:
            raise InputError(f"{scene.name}: for a video, the times must be seconds since its first frame.")
        seconds = seconds - seconds[0]
    if fps is None and isinstance(footage, Video) and (shown := footage.clock) is not None:
        if seconds[-1] > shown[-1] + 1:
            raise InputError(f"The tracks of {scene.name} go on to {seconds[-1]:g} s, after the end of {footage.path}.")
        places = np.interp(seconds, shown, np.arange(len(shown)))
    elif rate := fps or (footage.fps if isinstance(footage, Video) else None):
        places = seconds * rate
    elif footage is None:
        return dataclasses.replace(scene, clock=None)
    else:
        raise InputError(f"{scene.name} has times, so the frames in {footage.path} need their rate. Give --fps.")
    frames, place = np.unique(np.rint(places).astype(int) + 1, return_inverse=True)
    if len(frames) == len(place):
        return dataclasses.replace(scene, frames=frames, clock=None)
    # Where several times fall on one frame, each person keeps their first row.
    row_time = place.astype(scene.row_time.dtype)[scene.row_time]
    ordered = by_time_and_person(row_time, scene.row_person)
    rows = np.concatenate([row_time[:0], *(rows[~repeats].astype(row_time.dtype) for rows, repeats in ordered)])
    return scene.only(rows, frames=frames, row_time=row_time[rows], clock=None)


def in_pixels(scene: Scene, image_size: Size | None) -> Scene:
    """Boxes from 0 to 1 are shares of the image. Without its size, how wide people are for their height is lost."""
    if scene.on_ground or not len(scene.row_box) or scene.row_box.max() > 2 or np.median(scene.sampled().heights) >= 1:
        return scene
    if image_size is None:
        raise InputError(
            f"{scene.name}: the boxes are shares of the image, from 0 to 1. Give the video, or its size with "
            "--image-size (image_size in Python, imWidth and imHeight in seqinfo.ini)."
        )
    summary = f"{scene.reading.summary} The boxes are shares of the {image_size[0]}×{image_size[1]} image."
    reading = dataclasses.replace(scene.reading, summary=summary)
    if (angle := scene.row_angle) is not None:
        # The two axes are stretched unequally, which turns every direction between them.
        angle = np.arctan2(np.sin(angle) * image_size[1], np.cos(angle) * image_size[0])
    boxes = scene.row_box * np.tile(image_size, 2).astype(scene.row_box.dtype)
    return dataclasses.replace(scene, row_box=boxes, row_angle=angle, reading=reading)


def in_metres(scene: Scene, metres_per_unit: float | None) -> Scene:
    """Ground positions at the given scale. With none, they must look like metres as they are."""
    if metres_per_unit is not None:
        if not scene.on_ground:
            raise InputError(f"{scene.name} holds boxes, which need no scale. Leave out --metres-per-unit.")
        reading = dataclasses.replace(scene.reading, metres_per_unit=metres_per_unit)
        origin = scene.origin[0] * metres_per_unit, scene.origin[1] * metres_per_unit
        return dataclasses.replace(scene, row_box=scene.row_box * metres_per_unit, origin=origin, reading=reading)
    if not scene.on_ground or scene.fps is None or not len(scene.row_box):
        return scene
    remedy = "Give their scale with --metres-per-unit (metres_per_unit in Python, metresPerUnit in seqinfo.ini)"
    if (speed := _usual_speed(scene, scene.fps)) > _FASTEST_CROWD:
        raise InputError(
            f"{scene.name}: as metres, these points move at {speed:.3g} m/s, so they are probably pixels. {remedy}, "
            f"or check the frame rate of {scene.fps:g}."
        )
    has_four_at_once = (scene.row_time[3:] == scene.row_time[:-3]).any()
    if has_four_at_once and max(np.ptp(scene.row_box[:, 0]), np.ptp(scene.row_box[:, 1])) <= 1:
        raise InputError(f"{scene.name}: as metres, everyone stays inside one square metre. {remedy}.")
    return scene


def _usual_speed(scene: Scene, fps: float) -> float:
    """The upper quartile, over steps of about a second so that jitter doesn't count."""
    frame_seconds, parts = scene.seconds, []
    for rows in row_chunks(len(scene.row_time)):
        cells = {"person": scene.row_person[rows], "second": frame_seconds[scene.row_time[rows]] // 1}
        parts.append(pd.DataFrame(cells, range(rows.start, rows.stop)).drop_duplicates())
        if sum(map(len, parts)) > _MOST_STEPS:
            break
    order = pd.concat(parts).drop_duplicates().sort_values("person", kind="stable").index.to_numpy()
    points, seconds = scene.corners(order)[:, :2], frame_seconds[scene.row_time[order]]
    speeds = np.hypot(*np.diff(points, axis=0).T) / np.maximum(np.diff(seconds), 1 / fps)
    speeds = speeds[np.diff(scene.row_person[order]) == 0]
    return float(np.quantile(speeds, 0.75)) if len(speeds) else 0
