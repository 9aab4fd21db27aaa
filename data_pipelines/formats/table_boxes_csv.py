"""`table_boxes.csv`: a row for each table, which a first and a last frame may limit to a stretch of time."""

from pathlib import Path

import numpy as np

from data_pipelines.errors import InputError
from data_pipelines.formats.tables import read_table
from data_pipelines.scene.table_boxes import TableBoxes

TABLES_FILE = "table_boxes.csv"
_BOX, _SPAN = ("x", "y", "w", "h"), ("first_frame", "last_frame")
_NO_END = 2**53


def write_table_boxes(file: Path, tables: TableBoxes) -> None:
    corner, size = tables.box[:, :2], tables.box[:, 2:] - tables.box[:, :2]
    rows = np.column_stack([corner, size, tables.frames])
    np.savetxt(file, rows, "%.10g,%.10g,%.10g,%.10g,%d,%d", header=",".join(_BOX + _SPAN), comments="")


def read_table_boxes(file: Path) -> TableBoxes:
    """A file with only its header says that there are no tables."""
    table = read_table(file, _BOX + _SPAN)
    if not table.has_header:
        raise InputError(f"{file} needs the header {','.join(_BOX + _SPAN)}. The last two are optional.")
    x, y, width, height = map(table.numbers, _BOX)
    table.refuse(width <= 0, "a table's width must be above 0.", "w")
    table.refuse(height <= 0, "a table's height must be above 0.", "h")
    first, last = table.integers("first_frame", low=0, default=0), table.integers("last_frame", default=_NO_END)
    table.refuse(last < first, "it comes before the first frame.", "last_frame")
    return TableBoxes(np.column_stack([x, y, x + width, y + height]), np.column_stack([first, last]), file)
