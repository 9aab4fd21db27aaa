"""Tracks, read from any table of boxes or ground positions, and written in MOTChallenge's columns."""

import dataclasses
import re
from collections.abc import Iterable
from pathlib import Path
from typing import TypeAlias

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
from data_pipelines.formats.tables import Table, read_table, table_of, to_cell
from data_pipelines.formats.track_checks import check_layout
from data_pipelines.formats.track_classes import keep_people
from data_pipelines.formats.track_columns import (
    FACING_RADIANS,
    GROUND,
    MOT_LAYOUT,
    OBSMAT_LAYOUT,
    find_box_form,
    read_corners,
    track_names,
    with_id_column,
    with_plain_boxes,
    without_numbered_header,
)
from data_pipelines.formats.track_facing import notes_on_unused_facing, read_angles
from data_pipelines.formats.track_rows import NO_ID, TrackRows, drop_absent, drop_repeats, read_ids
from data_pipelines.formats.track_times import find_time_column, read_frames
from data_pipelines.scene import Reading, Scene
from data_pipelines.tracking.detections import Detections

TrackSource: TypeAlias = Path | pd.DataFrame | ArrayLike | Iterable[object]

_UNUSED_MOT_VALUES = (1, -1, -1, -1)
_OWN_LINE = re.compile(rb'\d+,(-?\d+|".*"),[^,]+,[^,]+(,[^,]+,[^,]+,1,-1,-1,-1)?\n|frame,id,x,y,(w,h,)?facing_rad\n')


def read_tracks(path: Path, columns: str | None = None) -> Scene:
    if isinstance(scene := read_boxes(path, columns=columns), Detections):
        raise InputError(f"{path} has no ids, so it holds detections. gadjax predict links them into tracks.")
    return scene


def read_boxes(source: TrackSource, with_confidence: bool = False, columns: str | None = None) -> Scene | Detections:
    """Read tracks, or detections if the rows have no ids. Where they have times for frames, `clock` holds those."""
    path = source if isinstance(source, Path) else None
    names = track_names(columns, OBSMAT_LAYOUT if path and path.name == "obsmat.txt" else MOT_LAYOUT)
    rows, image_size = _open(source, names)
    name, is_own = rows.table.path.stem, is_written_by_predict(path)
    rows.is_stated = is_own or names.overrides_header
    if not is_own:
        table = without_numbered_header(rows.table)
        rows.dropped += ["a header of numbers"] * (len(table) < len(rows.table))
        rows.table = with_plain_boxes(table)
    if not len(rows.table):
        note = f"{rows.table.path.name} has no rows, so there is nobody."
        return Scene.from_boxes(name, np.zeros((0, 0, 4)), notes=(note,), reading=Reading(path, rows.summary()))

    time_column, form = find_time_column(rows.table), find_box_form(rows.table)
    has_frame_zero = time_column == "frame" and 0 in rows.table.numbers("frame", default=np.nan)
    rows.use(time_column, *form)
    keep_people(rows)
    if "id" not in rows.table.cells and "id" not in names.stated and not names.overrides_header:
        rows.table = with_id_column(rows.table, time_column)
    drop_absent(rows, time_column, form, zeros_too=not is_own)
    ids, person, notes = read_ids(rows, on_ground=form == GROUND, text_is_an_id=is_own)
    boxes = read_corners(rows.table, form)
    frame, fps, seconds = read_frames(rows, time_column)
    if not rows.is_stated:
        check_layout(rows, ids, frame, person, boxes)

    detections = None
    if ids:
        confidence = rows.table.numbers("confidence", default=1) if with_confidence else None
        if (angles := read_angles(rows)) is None:
            notes += notes_on_unused_facing(rows.table)
        scene = Scene.from_rows(name, frame, person, boxes, row_confidence=confidence, row_angle=angles)
        scene = dataclasses.replace(scene, ids=tuple(ids[place] for place in np.flatnonzero(np.bincount(person))))
        limits.check(rows.table.path, len(scene.ids), limits.PEOPLE, "people")
        if len(scene.row_box) < len(rows.table):
            drop_repeats(rows, frame, person, boxes)
    else:
        fullest = np.unique(frame, return_counts=True)[1].max()
        limits.check(rows.table.path, fullest, limits.DETECTIONS_IN_A_FRAME, "boxes without ids in one frame")
        rows.use("confidence")
        detections = Detections.of(name, frame, boxes, _confidence(rows.table))
        scene = detections.scene
    limits.check(rows.table.path, len(scene.frames), limits.FRAMES, "frames")
    scene = dataclasses.replace(
        scene,
        on_ground=form == GROUND,
        image_size=image_size,
        fps=fps,
        clock=None if seconds is None else pd.Series(seconds).groupby(frame).min()[scene.frames].to_numpy(),
        notes=notes,
        reading=Reading(
            path if ids else None,
            rows.summary() + ("" if ids else " They have no ids, so they are detections."),
            columns,
            counts_from_zero=has_frame_zero or rows.tool == track_tools.CVAT_XML,
        ),
    )
    return scene if detections is None else detections._replace(scene=scene)


def is_written_by_predict(path: Path | None) -> bool:
    """Then its layout is known, and its ids and boxes stand as they are, however odd they look."""
    if path is None or path.name != "tracks.txt" or path.name not in written_by_predict(path.parent):
        return False
    with path.open("rb") as file:
        return bool(_OWN_LINE.fullmatch(file.readline(10_000)))


def _open(source: TrackSource, names: ColumnNames) -> tuple[TrackRows, Size | None]:
    if not isinstance(source, Path):
        found = track_tools.rows_of_objects(source, names)
    elif source.is_dir():
        found = track_tools.read_saved_frames(source)
    elif source.suffix.lower() in (".json", ".jsonl", ".ndjson"):
        found = track_tools.read_json_rows(source)
    elif source.suffix.lower() == ".xml":
        found = track_tools.read_cvat_xml(source)
    else:
        table = read_table(source, names, text=["id"])
        return TrackRows(table, track_tools.tool_of_header(table.titles.values())), None
    table = table_of(found.cells, source if isinstance(source, Path) else Path("tracks"), names)
    return TrackRows(table, found.tool or track_tools.tool_of_header(table.titles.values())), found.image_size


def _confidence(table: Table) -> Float[np.ndarray, " R"]:
    """Detectors' scales differ, and some give none, so a file's surer boxes set the scale."""
    scores = table.numbers("confidence", default=1)
    scores = scores - min(scores.min(), 0)
    return np.minimum(scores / sure, 1) if (sure := np.quantile(scores, 0.6)) else np.ones(len(scores))


def write_tracks(path: Path, scene: Scene) -> None:
    """The file has MOTChallenge's columns, or frame,id,x,y on the ground. With facing, it has a header."""
    import pyarrow as pa
    import pyarrow.csv  # ten times as fast as pandas, which shows in a crowd

    are_numbers = all(isinstance(track, int) and abs(track) < 2**63 for track in scene.ids)
    ids = np.array(scene.ids, int) if are_numbers else np.array([str(to_cell(track)) for track in scene.ids], object)
    start, rows = scene.row_box[:, :2], len(scene.row_box)
    columns = [scene.frames[scene.row_time], ids[scene.row_person], *start.round(6).T]
    if not scene.on_ground:
        columns += [*(scene.row_box[:, 2:] - start).round(6).T]
    if not scene.on_ground and scene.row_angle is None:
        columns += [np.full(rows, fill, np.int8) for fill in _UNUSED_MOT_VALUES]
    names = list(MOT_LAYOUT[: len(columns)])
    if scene.row_angle is not None:
        names.append(FACING_RADIANS)
        columns.append(pa.array(scene.row_angle.round(6), from_pandas=True))
    table = pa.table(columns, names=names)
    with path.open("wb") as file:
        if scene.row_angle is not None:
            file.write(",".join(names).encode() + b"\n")
        if scene.reading.counts_from_zero and rows and columns[0][0] > 0:
            # Only a row in frame 0 tells that the video starts there, so nobody gets one.
            nobody = (0, NO_ID, 0, 0, 0, 0, *_UNUSED_MOT_VALUES)[: len(columns)]
            file.write(",".join(map(str, nobody)).encode() + b"\n")
        pyarrow.csv.write_csv(table, file, pyarrow.csv.WriteOptions(include_header=False))
