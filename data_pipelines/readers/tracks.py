"""Track files: MOTChallenge's columns, or any table of boxes with a header."""

from pathlib import Path

import numpy as np
import pandas as pd

from data_pipelines.errors import InputError
from data_pipelines.grouping import id_order
from data_pipelines.scene import Scene
from data_pipelines.tables import Table, read_table

ID_SPELLINGS = ("id", "track", "trackid", "trackerid", "person", "personid", "objectid")
_MOT_LAYOUT = ("frame", "id", "x", "y", "w", "h", "confidence", "class", "visibility", "z")
_SPELLINGS = {
    "frame": ("frameid", "framenumber", "frameno", "frameindex", "frameidx"),
    "id": ID_SPELLINGS,
    "x": ("left", "bbleft"),
    "y": ("top", "bbtop"),
    "w": ("width", "bbwidth"),
    "h": ("height", "bbheight"),
    "x1": ("xmin",),
    "y1": ("ymin",),
    "x2": ("xmax", "right"),
    "y2": ("ymax", "bottom"),
    "confidence": ("conf",),
}


def read_tracks(path: Path, is_truth: bool = False) -> Scene:
    """A scene of tracks alone. In a truth file, the rows that MOTChallenge ignores are left out."""
    table = read_table(path, _MOT_LAYOUT, _SPELLINGS, text=["id"])
    if is_truth:
        keep = table.numbers("confidence", default=1) != 0
        if not table.has_header and table.has("visibility") and not table.has("z"):
            # Nine columns are the MOT16 form. Older files fill the class with -1.
            keep &= np.isin(table.numbers("class"), (1, -1))
        table = table.where(keep)

    frame, tracks, boxes = table.integers("frame", low=0), table.ids("id"), _corners(table)
    ids = tuple(sorted(set(tracks), key=id_order))
    if ids == (-1,):
        raise InputError(f"{path}: every id is -1, so these are detections. Link them with a tracker first.")
    place = {track: person for person, track in enumerate(ids)}
    person = np.array([place[track] for track in tracks], int)
    repeated = pd.DataFrame({"frame": frame, "person": person}).duplicated().to_numpy()
    table.refuse(repeated, "this id appears twice in the frame.", "id")
    frames, time = np.unique(frame, return_inverse=True)
    order = np.lexsort((person, time))
    return Scene(path.stem, ids, frames, time[order], person[order], boxes[order].astype(np.float32))


def _corners(table: Table) -> np.ndarray:
    if not len(table):
        return np.zeros((0, 4))
    if not (table.has("w", "h") or table.has("x2", "y2")):
        raise InputError(f"{table.path} has no boxes. Its columns must be frame, id and x,y,w,h or x1,y1,x2,y2.")

    def pair(*columns: str) -> np.ndarray:
        return np.stack([table.numbers(column) for column in columns], axis=1)

    start = pair("x1", "y1") if table.has("x1", "y1") else pair("x", "y")
    end = pair("x2", "y2") if table.has("x2", "y2") else start + pair("w", "h")
    table.refuse((end - start).min(1) < 0, "the box has a negative width or height.")
    return np.concatenate([start, end], axis=1)
