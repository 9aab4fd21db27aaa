"""Tracks, read from any table of boxes or ground positions, and written in MOTChallenge's columns."""

import dataclasses
import re
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd
from jaxtyping import Float
from numpy.typing import ArrayLike

from data_pipelines import limits
from data_pipelines.errors import InputError
from data_pipelines.footage.base import Size
from data_pipelines.formats import track_tools
from data_pipelines.formats.fingerprints import written_by_predict
from data_pipelines.formats.headers import ColumnNames
from data_pipelines.formats.tables import TableFile, table_of, to_cell
from data_pipelines.formats.text_files import TextFile
from data_pipelines.formats.track_arrays import TrackArrays, Wanted, gather, put_in_order
from data_pipelines.formats.track_checks import check_layout
from data_pipelines.formats.track_classes import keep_people
from data_pipelines.formats.track_columns import (
    FACING_RADIANS,
    GROUND,
    MOT_LAYOUT,
    OBSMAT_LAYOUT,
    find_box_form,
    to_id_column,
    to_plain_boxes,
    to_rows_below_numbered_header,
    track_names,
)
from data_pipelines.formats.track_facing import find_facing_column, notes_on_unused_facing
from data_pipelines.formats.track_joints import find_joint_columns
from data_pipelines.formats.track_precision import sure_decimals
from data_pipelines.formats.track_rows import NO_ID, WITHOUT_AN_ID, TrackRows, drop_absent, drop_unnamed
from data_pipelines.formats.track_times import TimeColumn, find_time_column
from data_pipelines.geometry.chunks import row_chunks
from data_pipelines.scene import Reading, Scene
from data_pipelines.tracking.detections import Detections

type TrackSource = Path | pd.DataFrame | ArrayLike | Iterable[object]

_JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
_HELD_BYTES = 1 << 27
"""The rows are gone through twice. A file up to this size is parsed only once for that, and a longer one isn't held."""
_UNUSED_MOT_VALUES = (1, -1, -1, -1)
_OWN_LINE = re.compile(rb'\d+,(-?\d+|".*"),[^,]+,[^,]+(,[^,]+,[^,]+,1,-1,-1,-1)?\n|frame,id,x,y,(w,h,)?facing_rad\n')


def read_tracks(path: Path, columns: str | None = None) -> Scene:
    if isinstance(scene := read_boxes(path, columns=columns), Detections):
        raise InputError(f"{path} has no ids, so it holds detections. gadjax predict links them into tracks.")
    return scene


def read_boxes(
    source: TrackSource, with_confidence: bool = False, columns: str | None = None, with_ignored: bool = False
) -> Scene | Detections:
    """Read tracks, or detections if the rows have no ids. Where they have times for frames, `clock` holds those."""
    path = source if isinstance(source, Path) else None
    names = track_names(columns, OBSMAT_LAYOUT if path and path.name == "obsmat.txt" else MOT_LAYOUT)
    rows, image_size = _open(source, names)
    name, is_own = rows.table.path.stem, is_written_by_predict(path)
    rows.is_stated = is_own or names.overrides_header
    if not is_own:
        below_header = to_rows_below_numbered_header(rows.table)
        rows.has_numbered_header = below_header is not None
        rows.reshape(below_header)
        rows.reshape(to_plain_boxes(rows.table))
    if not len(rows.table):
        note = f"{rows.table.path.name} has no rows, so there is nobody."
        return Scene.from_boxes(name, np.zeros((0, 0, 4)), notes=(note,), reading=Reading(path, rows.summary()))

    time_column, form = find_time_column(rows.table), find_box_form(rows.table)
    has_frame_zero = time_column == "frame" and 0 in rows.table.numbers("frame", default=np.nan)
    rows.use(time_column, *form)
    if with_ignored:
        rows.is_stated = True  # the usual reading has checked the layout, on people's rows alone
    else:
        keep_people(rows)
    if "id" not in rows.table.cells and "id" not in names.stated and not names.overrides_header:
        rows.reshape(to_id_column(rows.table, time_column))
    drop_absent(rows, time_column, form, zeros_too=not is_own)
    if not (has_ids := drop_unnamed(rows, on_ground=form == GROUND, text_is_an_id=is_own)):
        limits.check(rows.table.path, rows.count, limits.DETECTIONS, "rows without ids")
    facing = find_facing_column(rows.table) if has_ids else None
    joints = find_joint_columns(rows.table) if has_ids and form != GROUND else ()
    wanted = Wanted(TimeColumn(rows.table, time_column), form, has_ids, with_confidence or not has_ids, facing, joints)
    arrays = gather(rows, wanted)
    if not rows.is_stated:
        check_layout(rows, arrays.ids, arrays.time, arrays.person, arrays.box)
    limits.check(rows.table.path, len(arrays.ids), limits.PEOPLE, "people")
    limits.check(rows.table.path, len(arrays.numbering.frames), limits.FRAMES, "frames")

    detections = None if has_ids else _as_detections(name, arrays, rows)
    scene = _as_tracks(name, arrays, rows, wanted) if detections is None else detections.scene
    numbering, unnamed = arrays.numbering, 0 if is_own else rows.dropped[WITHOUT_AN_ID]
    notes = (f"{unnamed:,} rows of {rows.table.path.name} have no id, and are left out.",) * bool(unnamed)
    scene = dataclasses.replace(
        scene,
        on_ground=form == GROUND,
        image_size=image_size,
        fps=numbering.fps,
        clock=None if numbering.clock is None else numbering.clock[numbering.frames.searchsorted(scene.frames)],
        notes=notes + (notes_on_unused_facing(rows.table) if has_ids and not facing else ()),
        reading=Reading(
            path if has_ids else None,
            rows.summary() + ("" if has_ids else " They have no ids, so they are detections."),
            columns,
            counts_from_zero=has_frame_zero or rows.tool == track_tools.CVAT_XML,
        ),
    )
    return scene if detections is None else detections._replace(scene=scene)


def _as_tracks(name: str, arrays: TrackArrays, rows: TrackRows, wanted: Wanted) -> Scene:
    kept = put_in_order(arrays, rows, wanted)
    if wanted.facing:
        rows.use(wanted.facing)
    rows.use(*wanted.joints)
    return Scene(
        name,
        tuple(arrays.ids),
        arrays.numbering.frames,
        arrays.time[kept],
        arrays.person[kept],
        arrays.box[kept],
        row_confidence=None if arrays.confidence is None else arrays.confidence[kept],
        row_angle=None if arrays.angle is None else arrays.angle[kept],
        row_joints=None if arrays.joints is None else arrays.joints[kept],
        origin=arrays.origin,
    )


def _as_detections(name: str, arrays: TrackArrays, rows: TrackRows) -> Detections:
    fullest = np.bincount(arrays.time).max()
    limits.check(rows.table.path, int(fullest), limits.DETECTIONS_IN_A_FRAME, "boxes without ids in one frame")
    rows.use("confidence")
    assert arrays.confidence is not None
    return Detections.of(name, arrays.numbering.frames[arrays.time], arrays.box, _on_one_scale(arrays.confidence))


def is_written_by_predict(path: Path | None) -> bool:
    """Then its layout is known, and its ids and boxes stand as they are, however odd they look."""
    if path is None or path.name != "tracks.txt" or path.name not in written_by_predict(path.parent):
        return False
    with path.open("rb") as file:
        return bool(_OWN_LINE.fullmatch(file.readline(10_000)))


def _open(source: TrackSource, names: ColumnNames) -> tuple[TrackRows, Size | None]:
    tool, image_size = "", None
    if isinstance(source, Path) and not source.is_dir() and source.suffix.lower() not in (*_JSON_SUFFIXES, ".xml"):
        file = TextFile(source, limits.TRACK_TABLE_BYTES)
        chunks = TableFile(file, names, text=["id"])
        rows = TrackRows(list(chunks) if file.size <= _HELD_BYTES else chunks)
    else:
        cells, tool, image_size = _rows_of_a_tool(source, names)
        rows = TrackRows(table_of(cells, source if isinstance(source, Path) else Path("tracks"), names).in_chunks())
    rows.tool = tool or track_tools.tool_of_header(rows.table.titles.values())
    return rows, image_size


def _rows_of_a_tool(source: TrackSource, names: ColumnNames) -> track_tools.ToolRows:
    if not isinstance(source, Path):
        return track_tools.rows_of_objects(source, names)
    if source.is_dir():
        return track_tools.read_saved_frames(source)
    is_json = source.suffix.lower() in _JSON_SUFFIXES
    return track_tools.read_json_rows(source) if is_json else track_tools.read_cvat_xml(source)


def _on_one_scale(scores: Float[np.ndarray, " R"]) -> Float[np.ndarray, " R"]:
    """Detectors' scales differ, and some give none, so a file's surer boxes set the scale."""
    scores = scores - min(scores.min(), 0)
    return np.minimum(scores / sure, 1) if (sure := np.quantile(scores, 0.6)) else np.ones(len(scores))


def write_tracks(path: Path, scene: Scene) -> None:
    """The file has MOTChallenge's columns, or frame,id,x,y on the ground. With facing, it has a header."""
    import pyarrow as pa
    import pyarrow.csv  # ten times as fast as pandas, which shows in a crowd

    are_numbers = all(isinstance(track, int) and abs(track) < 2**63 for track in scene.ids)
    ids = np.array(scene.ids, int) if are_numbers else np.array([str(to_cell(track)) for track in scene.ids], object)
    geometry = GROUND if scene.on_ground else (*GROUND, "w", "h")
    unused = () if scene.on_ground or scene.row_angle is not None else _UNUSED_MOT_VALUES
    decimals = sure_decimals(scene.row_box)
    with path.open("wb") as file:
        if scene.row_angle is not None:
            file.write(",".join(["frame", "id", *geometry, FACING_RADIANS]).encode() + b"\n")
        if scene.reading.counts_from_zero and len(scene.row_time) and scene.frames[scene.row_time[0]] > 0:
            # Only a row in frame 0 tells that the video starts there, so nobody gets one.
            file.write(",".join(map(str, (0, NO_ID, *[0] * len(geometry), *unused))).encode() + b"\n")
        for rows in row_chunks(len(scene.row_time)):
            start, end = np.hsplit(scene.corners(rows), 2)
            numbers = np.hstack([start, end - start])[:, : len(geometry)].round(decimals)
            columns = [scene.frames[scene.row_time[rows]], ids[scene.row_person[rows]], *numbers.T]
            columns += [np.full(len(numbers), fill, np.int8) for fill in unused]
            if scene.row_angle is not None:
                columns.append(pa.array(scene.row_angle[rows].astype(float).round(6), from_pandas=True))
            table = pa.table(columns, names=list(MOT_LAYOUT[: len(columns)]))
            pyarrow.csv.write_csv(table, file, pyarrow.csv.WriteOptions(include_header=False))
