"""`camera_motion.csv`: a row for each measured frame, with the background's motion since the row before."""

import dataclasses
from pathlib import Path

import numpy as np
from jaxtyping import Float

from data_pipelines.camera.path import CameraPath
from data_pipelines.camera.similarity import similarities
from data_pipelines.errors import InputError
from data_pipelines.formats.tables import Table, read_table

CAMERA_FILE = "camera_motion.csv"
_COLUMNS = ("frame", "shift_x", "shift_y", "zoom", "degrees")
_ROW_FORMAT = "%d,%.4f,%.4f,%.7f,%.5f"
_MOST_ZOOM, _MOST_SHIFT = 10, 1_000_000
"""No camera does more than this from one frame to the next."""


def write_camera_path(file: Path, path: CameraPath) -> None:
    linear = path.steps[:, 0, 0] + 1j * path.steps[:, 1, 0]
    rows = np.column_stack([path.frames, path.steps[:, :, 2], np.abs(linear), np.angle(linear, deg=True)])
    np.savetxt(file, rows, _ROW_FORMAT, header=",".join(_COLUMNS), comments="")


def read_camera_path(file: Path) -> CameraPath:
    """A file with only its header says that the camera is still."""
    table = read_table(file, _COLUMNS)
    if not table.has_header:
        raise InputError(f"{file} needs the header {','.join(_COLUMNS)}.")
    frames = table.integers("frame", low=0)
    table.refuse(table.cells.assign(frame=frames).duplicated("frame").to_numpy(), "it is listed twice.", "frame")
    shift_x, shift_y = (_within(table, column, -_MOST_SHIFT, _MOST_SHIFT) for column in ("shift_x", "shift_y"))
    zoom, degrees = _within(table, "zoom", 1 / _MOST_ZOOM, _MOST_ZOOM), _within(table, "degrees", -180, 180)
    steps = similarities(zoom * np.exp(1j * np.radians(degrees)), shift_x + 1j * shift_y)
    order = frames.argsort()
    return dataclasses.replace(CameraPath.from_steps(frames[order], steps[order]), file=file)


def _within(table: Table, column: str, low: float, high: float) -> Float[np.ndarray, " R"]:
    numbers = table.numbers(column)
    table.refuse((numbers < low) | (numbers > high), f"expected a number from {low:,} to {high:,}.", column)
    return numbers
