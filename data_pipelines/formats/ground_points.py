"""Ground points: a row for each, with its x and y in the image and then in metres. It is a table, or JSON."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from jaxtyping import Float

from data_pipelines.errors import InputError
from data_pipelines.formats.coordinates import Coordinate, coordinate_named, names_metres, read_coordinates
from data_pipelines.formats.tables import expected_fields, read_json
from data_pipelines.geometry.ground_plane import GroundPlane

GROUND_FILE = "ground_points.csv"
_COLUMNS = ("image_x", "image_y", "ground_x", "ground_y")
_MEANINGS = (Coordinate("x", False), Coordinate("y", False), Coordinate("x", True), Coordinate("y", True))
_MOST_POINTS = 10_000


def write_ground_points(path: Path, ground: GroundPlane) -> None:
    np.savetxt(path, np.hstack([ground.pixels, ground.metres]), "%.15g", ",", header=",".join(_COLUMNS), comments="")


def read_ground_points(path: Path) -> GroundPlane:
    with expected_fields(path):
        rows = _of_json(path, read_json(path)) if path.suffix.lower() == ".json" else _of_table(path)
    if rows.shape[1:] != (len(_COLUMNS),) or not np.isfinite(rows).all() or len(rows) > _MOST_POINTS:
        raise InputError(f"{path}: expected from 4 to {_MOST_POINTS:,} points, each with {', '.join(_COLUMNS)}.")
    return GroundPlane(rows[:, :2], rows[:, 2:], path)


def _of_table(path: Path) -> Float[np.ndarray, "N C"]:
    table = read_coordinates(path)
    columns = table.unknown_columns
    if table.has_header and len(table):
        columns = [columns[place] for place in _places(path, [table.title(column) for column in columns])]
    return np.transpose([table.numbers(column) for column in columns])


def _of_json(path: Path, content: object) -> Float[np.ndarray, "N C"]:
    """It is a list of points, or holds one, or holds a list for the image and one for the ground."""
    if isinstance(content, Mapping):
        if sides := _both_sides(content):
            return np.hstack(sides)
        content = content["points"]
    points = content if isinstance(content, list) else []
    return np.array([_of_point(path, point) for point in points], float)


def _of_point(path: Path, point: Mapping[str, float] | Sequence[float]) -> Float[np.ndarray, " C"]:
    if not isinstance(point, Mapping):
        return np.ravel(point)
    if sides := _both_sides(point):
        return np.hstack(sides)
    values = [*point.values()]
    return np.array([values[place] for place in _places(path, [*point])], float)


def _both_sides(fields: Mapping[str, object]) -> list[Float[np.ndarray, "*N 2"]]:
    """These are the image's side and the ground's, as in {"image": [x, y], "ground": [x, y]}, or else nothing."""
    sides = {names_metres(key): value for key, value in fields.items() if isinstance(value, list)}
    return [np.array(sides[in_metres], float) for in_metres in (False, True)] if {False, True} <= set(sides) else []


def _places(path: Path, titles: Sequence[str]) -> list[int]:
    """A bare x or y is whichever side has no other. Of two, as in x,y,X,Y, the first is the image's."""
    named, places = [*map(coordinate_named, titles)], []
    for meaning in _MEANINGS:
        choice = meaning if meaning in named else Coordinate(meaning.axis, None)
        if choice not in named or named.count(meaning) > 1:
            raise InputError(f"{path}: expected one each of {', '.join(_COLUMNS)}, not {', '.join(titles)}.")
        places.append(named.index(choice))
        named[places[-1]] = None
    return places
