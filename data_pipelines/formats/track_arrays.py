"""The rows of tracks are gathered chunk by chunk into a scene's arrays, which are then ordered in place."""

from dataclasses import dataclass
from typing import NoReturn

import numpy as np
import pandas as pd
from jaxtyping import Float, Int, Real

from data_pipelines.errors import InputError
from data_pipelines.formats.tables import Table, joined
from data_pipelines.formats.track_columns import GROUND, box_values, read_corners
from data_pipelines.formats.track_facing import read_angles
from data_pipelines.formats.track_joints import read_joints
from data_pipelines.formats.track_precision import fits_32_bits, origin_near
from data_pipelines.formats.track_rows import TrackRows
from data_pipelines.formats.track_times import FrameNumbering, TimeColumn
from data_pipelines.geometry.chunks import by_time_and_person, row_chunks
from data_pipelines.grouping import TrackId, id_order
from data_pipelines.scene.fields import JOINTS

LONG_ROWS = 5_000_000
"""Tracks with more rows get 32 bits to a number."""


@dataclass(frozen=True)
class Wanted:
    """These are the columns to gather."""

    time: TimeColumn
    form: tuple[str, ...]
    ids: bool
    confidence: bool
    facing: str | None
    joints: tuple[str, ...]


@dataclass
class TrackArrays:
    ids: list[TrackId]
    numbering: FrameNumbering
    time: Int[np.ndarray, " R"]
    """Each row's place in the numbering's frames."""
    person: Int[np.ndarray, " R"]
    box: Float[np.ndarray, "R 4"]
    origin: tuple[float, float]
    confidence: Float[np.ndarray, " R"] | None
    angle: Float[np.ndarray, " R"] | None
    joints: Float[np.ndarray, "R 16 2"] | None

    @property
    def columns(self) -> list[Real[np.ndarray, "R ..."]]:
        """They are views, to change the rows through."""
        optional = (column for column in (self.confidence, self.angle, self.joints) if column is not None)
        return [self.time, self.person, *self.box.T, *optional]


def gather(rows: TrackRows, wanted: Wanted) -> TrackArrays:
    """The rows stay in the order of the file."""
    is_long = wanted.ids and rows.count > LONG_ROWS
    try:
        return _gather(rows, wanted, is_long, narrow_boxes=is_long)
    except _TooFine:
        pass  # the first attempt's arrays are freed only after this block
    return _gather(rows, wanted, is_long, narrow_boxes=False)


class _TooFine(Exception):
    """The boxes need 64 bits."""


def _gather(rows: TrackRows, wanted: Wanted, is_long: bool, narrow_boxes: bool) -> TrackArrays:
    integer, real = (np.int32, np.float32) if is_long else (np.int64, np.float64)
    origin = origin_near(box_values(rows.table, GROUND)) if narrow_boxes and wanted.form == GROUND else (0, 0)
    # The pages that dropped rows leave untouched take no memory.
    values, person = np.empty(rows.count), np.zeros(rows.count, integer)
    box = np.empty((rows.count, 4), real if narrow_boxes else float)
    confidence, angle = np.empty(rows.count, real), np.empty(rows.count, real)
    joints = np.empty((rows.count if wanted.joints else 0, len(JOINTS), 2), np.float32)
    arrival: dict[TrackId, int] = {}
    count, flat_boxes, time_ends = 0, 0, []
    for chunk in rows.chunks():
        part = slice(count, count := count + len(chunk))
        corners = read_corners(chunk, wanted.form) - np.tile(origin, 2)
        if narrow_boxes and not fits_32_bits(corners):
            raise _TooFine
        box[part], values[part] = corners, wanted.time.read(chunk)
        flat_boxes += int(np.count_nonzero(corners[:, 3] == corners[:, 1]))
        time_ends.append(wanted.time.ends(chunk, values[part]))
        if wanted.ids:
            ids, places = chunk.distinct_ids("id")
            person[part] = np.array([arrival.setdefault(track, len(arrival)) for track in ids])[places]
        if wanted.confidence:
            confidence[part] = chunk.numbers("confidence", default=1)
        if wanted.facing:
            angle[part] = read_angles(chunk, wanted.facing)
        if wanted.joints:
            joints[part] = read_joints(chunk, corners)
    if wanted.form != GROUND and 2 * flat_boxes > count:
        raise InputError(f"{rows.table.path}: most boxes have no height. For ground positions, keep only frame,id,x,y.")

    numbering = wanted.time.numbering(np.sort(pd.unique(values[:count])), joined(time_ends))
    rows.use(*numbering.columns)
    ids = sorted(arrival, key=id_order)
    rank, time = np.argsort([arrival[track] for track in ids] or [0]), np.empty(count, integer)
    for part in row_chunks(count):
        time[part], person[part] = numbering.places(values[part]), rank[person[part].astype(int)]
    return TrackArrays(
        ids,
        numbering,
        time,
        person[:count],
        box[:count],
        origin,
        confidence[:count] if wanted.confidence else None,
        angle[:count] if wanted.facing else None,
        joints[:count] if wanted.joints else None,
    )


def put_in_order(arrays: TrackArrays, rows: TrackRows, wanted: Wanted) -> slice:
    """The rows are sorted by time and person. The returned slice holds them without their exact repeats."""
    if (arrays.time[1:] < arrays.time[:-1]).any():
        order = np.argsort(arrays.time, kind="stable")
        for column in arrays.columns:
            column[:] = column[order]
    count = 0
    for order, repeats in by_time_and_person(arrays.time, arrays.person):
        later = np.flatnonzero(repeats)
        conflicts = order[later][(arrays.box[order[later]] != arrays.box[order[later - 1]]).any(1)]
        if len(conflicts):
            _refuse_conflict(rows, wanted, arrays.numbering, arrays.time[conflicts[0]])
        kept = order[~repeats]
        part = slice(count, count := count + len(kept))
        for column in arrays.columns:
            column[part] = column[kept]
    rows.dropped["with the same content as another"] = len(arrays.time) - count
    return slice(count)


def _refuse_conflict(rows: TrackRows, wanted: Wanted, numbering: FrameNumbering, time: int) -> NoReturn:
    """The arrays hold no line numbers, so the frame's rows are read again."""
    frame: Table = joined([chunk.where(numbering.places(wanted.time.read(chunk)) == time) for chunk in rows.chunks()])
    cells = pd.DataFrame(read_corners(frame, wanted.form)).assign(person=frame.distinct_ids("id")[1])
    conflicts = (cells.duplicated("person") & ~cells.duplicated()).to_numpy()
    frame.refuse(conflicts, "this id appears twice in the frame, with different boxes.", "id")
    raise InputError(f"{frame.path} changed while it was read.")
