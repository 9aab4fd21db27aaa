"""A user's own track file may hold more than gadjax reads, so the page edits its text and doesn't write it anew."""

from pathlib import Path
from typing import NamedTuple, TypedDict

import numpy as np

from data_pipelines.errors import InputError
from data_pipelines.formats.headers import find_separator
from data_pipelines.formats.tables import read_table, read_text
from data_pipelines.formats.track_columns import track_names
from data_pipelines.formats.tracks import is_written_by_predict
from data_pipelines.grouping import TrackId
from data_pipelines.scene import Scene
from gadjax.report.review.packing import PackedColumn, packed_bytes, packed_column
from gadjax.report.review.track_table import TrackTable
from gadjax.results.folder import ResultFolder

MOST_BYTES = 200_000_000
_SAMPLE_CHARACTERS = 20_000


class TrackText(TypedDict):
    path: str
    """It is relative to the result folder."""
    text: str
    rowOfLine: PackedColumn
    """Each line has its row of the page's table, or -1."""
    separator: str
    idColumn: int


class OwnTracks(NamedTuple):
    text: TrackText
    ids: list[TrackId]
    """These are all that the file has, also in rows that gadjax leaves out."""


def has_own_tracks(result: ResultFolder, scene: Scene) -> bool:
    reading = scene.reading
    is_plain = is_written_by_predict(reading.file) and not reading.columns and reading.metres_per_unit in (None, 1)
    return result.is_the_input and not is_plain


def own_tracks(folder: Path, table: TrackTable) -> OwnTracks | None:
    """The result is None unless every row of the scene is a line of the file, with a frame number and an id."""
    scene, path = table.scene, table.scene.reading.file
    if path is None or not path.is_file() or path.stat().st_size > MOST_BYTES or not len(table.rows):
        return None
    names, text = track_names(scene.reading.columns), read_text(path)
    if '"' in text and any(line.count('"') % 2 for line in text.split("\n")):  # a cell may go over several lines
        return None
    try:
        lines = read_table(path, names, text=["id"])
        frames, (ids, id_of_line) = lines.numbers("frame", default=np.nan), lines.distinct_ids("id", required=False)
    except InputError:
        return None

    # A person and a frame make one key, and the table's keys rise.
    person_of = {track: person for person, track in enumerate(scene.ids)}
    person = np.array([person_of.get(track, -1) for track in ids])[id_of_line]
    time = scene.frames.searchsorted(frames).clip(max=len(scene.frames) - 1)
    line_keys = np.where(scene.frames[time] == frames, person * len(scene.frames) + time, -1)
    row_keys = scene.row_person[table.rows].astype(np.int64) * len(scene.frames) + scene.row_time[table.rows]
    row = row_keys.searchsorted(line_keys).clip(max=len(row_keys) - 1)
    is_in_table = row_keys[row] == line_keys
    if not np.bincount(row[is_in_table], minlength=len(row_keys)).all():
        return None

    row_of_line = np.full(text.count("\n") + 1, -1)
    row_of_line[lines.cells.index[is_in_table] - 1] = row[is_in_table]
    is_in_gt = (folder / "gt" / path.name).resolve() == path.resolve()
    track_text = TrackText(
        path=f"gt/{path.name}" if is_in_gt else path.name,
        text=packed_bytes(text.encode()),
        rowOfLine=packed_column(row_of_line, 0),
        separator=find_separator(text[:_SAMPLE_CHARACTERS].split("\n"), names),
        idColumn=list(lines.cells).index("id"),
    )
    return OwnTracks(track_text, ids)
