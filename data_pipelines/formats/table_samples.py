"""A few rows that stand for a table of any length, when it is decided what its columns mean."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from jaxtyping import Bool

from data_pipelines import limits
from data_pipelines.formats.tables import Table, joined

FIRST_ROWS = 100_000
_MOST_VALUES = 1000
"""A column with more different values holds no classes or flags."""


def sample_of(chunks: Iterable[Table]) -> tuple[Table, int]:
    """The sample comes with the number of all rows.

    It has the first rows, and of the others those that show a column's extremes or a value for the first time. So it
    misses no class that comes late, and no column that starts empty.
    """
    parts, count = [], 0
    known: dict[str, set[str]] = {}
    for chunk in chunks:
        keep = np.arange(count, count + len(chunk)) < FIRST_ROWS
        first_rows = int(keep.sum())
        if first_rows < len(chunk):
            for column in chunk.cells:
                keep[first_rows:] |= _telling(chunk.cells[column].iloc[first_rows:], known.setdefault(column, set()))
        parts.append(chunk.where(keep))
        limits.check(chunk.path, count := count + len(chunk), limits.ROWS, "rows or more")
    return joined(parts), count


def _telling(cells: pd.Series, known: set[str]) -> Bool[np.ndarray, " R"]:
    """This marks the extremes and the new values, which it adds to `known`."""
    telling = np.zeros(len(cells), bool)
    if cells.dtype.kind in "iuf" and cells.notna().any():
        telling[[cells.argmin(), cells.argmax()]] = True
    if len(known) < _MOST_VALUES:
        # A cell in memory may hold a list, which only as text can be compared.
        firsts = np.flatnonzero(~(cells.astype(str) if cells.dtype == object else cells).duplicated())[:_MOST_VALUES]
        for row, value in zip(firsts, map(str, cells.iloc[firsts]), strict=True):
            telling[row] |= value not in known
            known.add(value)
    return telling
