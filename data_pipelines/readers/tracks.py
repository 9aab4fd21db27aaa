"""Track files: MOTChallenge's columns, or any table of boxes or ground positions."""

import dataclasses
from pathlib import Path

import numpy as np
import pandas as pd
from jaxtyping import Float

from data_pipelines.errors import InputError
from data_pipelines.scene import Scene
from data_pipelines.tables import Table, read_table

ID_SPELLINGS = ("id", "track", "trackid", "trackerid", "person", "personid", "objectid")
_MOT_LAYOUT = ("frame", "id", "x", "y", "w", "h", "confidence", "class", "visibility", "z")
_OBSMAT_LAYOUT = ("frame", "id", "x", "z", "y", "vx", "vz", "vy")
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
_FASTEST_CROWD = 6.0  # metres a second


def read_tracks(path: Path) -> Scene:
    """A scene of tracks alone. Of a file named `gt.txt`, the rows that MOTChallenge ignores are left out."""
    table = read_table(path, _OBSMAT_LAYOUT if path.name == "obsmat.txt" else _MOT_LAYOUT, _SPELLINGS, text=["id"])
    if path.name == "gt.txt":
        keep = table.numbers("confidence", default=1) != 0
        if not table.has_header and table.has("visibility") and not table.has("z"):
            # Nine columns are the MOT16 form. Older files fill the class with -1.
            keep &= np.isin(table.numbers("class"), (1, -1))
        table = table.where(keep)

    frame, tracks = table.integers("frame", low=0), table.ids("id")
    on_ground = table.has("x", "y") and not any(map(table.has, ("w", "h", "x1", "y1", "x2", "y2")))
    boxes = np.tile(_pair(table, "x", "y"), 2) if on_ground else _corners(table)
    scene = Scene.from_rows(path.stem, frame, tracks, boxes, on_ground=on_ground)
    if scene.ids == (-1,):
        raise InputError(f"{path}: every id is -1, so these are detections. Link them with a tracker first.")
    if len(scene.row_box) < len(table):
        repeated = pd.DataFrame({"frame": frame, "track": tracks}).duplicated().to_numpy()
        table.refuse(repeated, "this id appears twice in the frame.", "id")
    return scene


def _pair(table: Table, *columns: str) -> Float[np.ndarray, "R 2"]:
    return np.stack([table.numbers(column) for column in columns], axis=1)


def _corners(table: Table) -> Float[np.ndarray, "R 4"]:
    if not len(table):
        return np.zeros((0, 4))
    if not (table.has("w", "h") or table.has("x2", "y2")):
        raise InputError(
            f"{table.path} has no boxes. Its columns must be frame, id and x,y,w,h or x1,y1,x2,y2, or x,y alone for "
            "ground positions."
        )
    start = _pair(table, "x1", "y1") if table.has("x1", "y1") else _pair(table, "x", "y")
    end = _pair(table, "x2", "y2") if table.has("x2", "y2") else start + _pair(table, "w", "h")
    table.refuse((end - start).min(1) < 0, "the box has a negative width or height.")
    if np.median(end[:, 1] - start[:, 1]) == 0:
        raise InputError(f"{table.path}: most boxes have no height. For ground positions, keep only frame,id,x,y.")
    return np.concatenate([start, end], axis=1)


def in_metres(scene: Scene, metres_per_unit: float | None) -> Scene:
    """Ground positions at the given scale. With none, they must look like metres as they are."""
    if metres_per_unit is not None:
        if not scene.on_ground:
            raise InputError(f"{scene.name} holds boxes, which need no scale. Leave out --metres-per-unit.")
        return dataclasses.replace(scene, row_box=scene.row_box * metres_per_unit)
    if not scene.on_ground or scene.fps is None:
        return scene
    remedy = "Give their scale with --metres-per-unit (metres_per_unit in Python, metresPerUnit in seqinfo.ini)"
    if (speed := _usual_speed(scene, scene.fps)) > _FASTEST_CROWD:
        raise InputError(
            f"{scene.name}: as metres, these points move at {speed:.3g} m/s, so they are probably pixels. {remedy}, "
            f"or check the frame rate of {scene.fps:g}."
        )
    if np.bincount(scene.row_time).max() > 3 and np.ptp(scene.feet, axis=0).max() <= 1:
        raise InputError(f"{scene.name}: as metres, everyone stays inside one square metre. {remedy}.")
    return scene


def _usual_speed(scene: Scene, fps: float) -> float:
    """The upper quartile, over steps of about a second so that jitter doesn't count."""
    seconds = (scene.frames[scene.row_time] - scene.frames[0]) / fps
    rows = pd.DataFrame({"person": scene.row_person, "second": seconds // 1}).drop_duplicates()
    order = rows.sort_values("person", kind="stable").index.to_numpy()
    speeds = np.hypot(*np.diff(scene.feet[order], axis=0).T) / np.maximum(np.diff(seconds[order]), 1 / fps)
    speeds = speeds[np.diff(scene.row_person[order]) == 0]
    return float(np.quantile(speeds, 0.75)) if len(speeds) else 0
