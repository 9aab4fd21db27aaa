"""Signs that numbers mean something else than their place says. Each is refused, with the way to settle it."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
from jaxtyping import Float, Int

from data_pipelines.errors import InputError
from data_pipelines.formats.track_columns import REMEDY
from data_pipelines.formats.track_rows import TrackRows
from data_pipelines.formats.track_tools import CORNER_ARRAY
from data_pipelines.grouping import TrackId
from data_pipelines.scene import Scene

_SAMPLE_ROWS = 50_000
_FASTEST_CAMERA = 120
"""A higher frame rate says that the frames are known to be a clock's."""


def _check_sizes_are_not_corners(path: Path, boxes: Float[np.ndarray, "R 4"]) -> None:
    """A far corner always exceeds the near one and moves with it, which a width and a height don't."""
    boxes = boxes[:: len(boxes) // _SAMPLE_ROWS + 1]
    start = boxes[:, :2]
    size = boxes[:, 2:] - start
    if (size >= start).all(1).mean() > 0.99 and (size - start).var(0).sum() < 0.5 * size.var(0).sum():
        raise InputError(
            f"{path}: the fifth and sixth columns look like the corner x2,y2, and not like a width and a height. If "
            "so, give --columns frame,id,x1,y1,x2,y2, and otherwise --columns frame,id,x,y,w,h. A header does too."
        )


def _looks_transposed(
    frame: Int[np.ndarray, " R"], person: Int[np.ndarray, " R"], box: Float[np.ndarray, "R 4"]
) -> bool:
    """People move little from frame to frame. If they do so from id to id instead, the two are swapped."""
    frame, person, box = frame[:_SAMPLE_ROWS], person[:_SAMPLE_ROWS], box[:_SAMPLE_ROWS]

    def mean_step(within: Int[np.ndarray, " R"], along: Int[np.ndarray, " R"]) -> float:
        order = np.lexsort((along, within))
        steps = np.hypot(*np.diff(box[order, :2], axis=0).T)[np.diff(within[order]) == 0]
        return float(steps.mean()) if len(steps) else np.nan

    # A few people who walk abreast are nearer to each other than to their own last place, if frames are sparse.
    people, frames = len(pd.unique(person)), len(pd.unique(frame))
    return (people >= 20 or people > max(frames, 5)) and mean_step(person, frame) > 4 * mean_step(frame, person)


def check_frames_are_not_milliseconds(scene: Scene, fps: float | None) -> None:
    """Milliseconds go up by 1000 / fps in each frame, or by a multiple of it where frames are skipped."""
    if fps is None or fps > _FASTEST_CAMERA or len(scene.frames) < 5:
        return
    steps = np.diff(scene.frames)
    steps = steps[np.abs(steps - np.quantile(steps, 0.5, method="lower")) <= 1]
    step = steps.mean()
    frames_apart = step * fps / 1000
    if not 1 <= round(frames_apart) <= 10 or abs(frames_apart / round(frames_apart) - 1) > 0.01:
        return
    # As frame numbers, the steps would be strangely long, or would wobble as only rounding makes them.
    is_long = step / fps > (1 if round(frames_apart) == 1 else 3)
    if is_long or np.ptp(steps):
        raise InputError(
            f"{scene.name}: the frame numbers go up by {step:.3g}, as milliseconds would at {fps:g} frames a "
            "second. If they are, give --columns milliseconds,id,x,y,w,h, and otherwise --columns frame,id,x,y,w,h, "
            "each with the file's own columns."
        )


def check_layout(
    rows: TrackRows,
    ids: list[TrackId],
    frame: Int[np.ndarray, " R"],
    person: Int[np.ndarray, " R"],
    boxes: Float[np.ndarray, "R 4"],
) -> None:
    """Without a header, the order of the columns or of an array's axes is only an assumption."""
    table = rows.table
    if table.has_header:
        if rows.tool == CORNER_ARRAY and _looks_transposed(frame, person, boxes):
            raise InputError(
                "These corners look like [N, T, 4], with people first. Pass tracks.swapaxes(0, 1), or if they are "
                '[T, N, 4] already, columns="frame,id,x1,y1,x2,y2".'
            )
        return
    if sum(bool(re.fullmatch(r"-?\d+[.,]\d+", one)) for one in ids if isinstance(one, str)) > len(boxes) / 2:
        raise InputError(f"{table.path}: the second column should be ids, but holds fractions. {REMEDY}")
    if table.has("w", "h"):
        _check_sizes_are_not_corners(table.path, boxes)
    if ids and _looks_transposed(frame, person, boxes):
        rest = "x,y,w,h" if table.has("w", "h") else "x,y"
        raise InputError(
            f"{table.path}: the first column looks like the id, and the second like the frame. If so, give --columns "
            f"id,frame,{rest}, and otherwise --columns frame,id,{rest}. A header does too."
        )
