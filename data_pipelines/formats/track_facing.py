"""Which way each person faces, where the tracks have a column for it."""

import re

import numpy as np
from jaxtyping import Float

from data_pipelines.errors import InputError
from data_pipelines.formats.headers import plain
from data_pipelines.formats.tables import Table
from data_pipelines.formats.track_columns import FACING_DEGREES, FACING_RADIANS

_WITHOUT_A_UNIT = re.compile(r"(facing|orientation|heading)(angle)?")
_MOST_RADIANS = 4 * np.pi
"""This leaves room for angles that were added up and not wrapped."""


def find_facing_column(table: Table) -> str | None:
    columns = list(filter(table.has, (FACING_DEGREES, FACING_RADIANS)))
    if len(columns) > 1:
        first, second = map(table.title, columns)
        raise InputError(f"{table.path} gives the facing twice, as {first} and as {second}. Remove one.")
    if columns == [FACING_RADIANS]:
        sizes = np.abs(read_angles(table, FACING_RADIANS))
        if (sizes > _MOST_RADIANS).sum() > 0.25 * np.isfinite(sizes).sum():
            raise InputError(
                f"{table.path}: {table.title(FACING_RADIANS)} reaches {np.nanmax(sizes):g}, so it seems to hold "
                f"degrees. If so, name it {FACING_DEGREES}. If it holds radians, bring them between -π and π."
            )
    return columns[0] if columns else None


def read_angles(table: Table, column: str) -> Float[np.ndarray, " R"]:
    """The angles are in radians, and NaN where a cell is empty."""
    angles = table.numbers(column, default=np.nan)
    return np.radians(angles) if column == FACING_DEGREES else angles


def notes_on_unused_facing(table: Table) -> tuple[str, ...]:
    """A column whose name gives no unit is never guessed at."""
    titles = [table.title(column) for column in table.unknown_columns]
    return tuple(
        f"The column {title} of {table.path.name} is ignored, since its unit is unknown. If it is the angle a of a "
        f"person who faces (cos a, sin a), give --columns {FACING_DEGREES}={title} or {FACING_RADIANS}={title}."
        for title in titles
        if _WITHOUT_A_UNIT.fullmatch(plain(title))
    )
