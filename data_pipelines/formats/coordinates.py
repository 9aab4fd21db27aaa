"""What the title of a column, or a key in JSON, says of a coordinate: its axis, and whether it is in metres."""

import re
from collections.abc import Collection
from pathlib import Path
from typing import Literal, NamedTuple

from data_pipelines.formats.headers import SKIP, ColumnNames, plain
from data_pipelines.formats.tables import Table, read_table

_IMAGE = "image|img|pixels?|pix|px|screen|camera|cam|video|source|src|p|i"
_GROUND = "ground|world|floor|real|map|plan|target|dst|metres?|meters?|m|g|w"
_FILLER = "points?|pts|coordinates?|coords?|position|pos|in"
_WORDS = {False: f"(?:{_IMAGE}|{_FILLER})*", True: f"(?:{_GROUND}|{_FILLER})*"}
_LONGEST_TITLE = 40


class Coordinate(NamedTuple):
    axis: Literal["x", "y"]
    in_metres: bool | None
    """It is None for a bare x or y."""


_OTHER_NAMES = {
    **dict.fromkeys(("u", "upx", "col", "column"), Coordinate("x", False)),
    **dict.fromkeys(("v", "vpx", "row"), Coordinate("y", False)),
    **dict.fromkeys(("east", "easting"), Coordinate("x", True)),
    **dict.fromkeys(("north", "northing"), Coordinate("y", True)),
}
_AXES: tuple[Literal["x"], Literal["y"]] = "x", "y"


def coordinate_named(title: str) -> Coordinate | None:
    """It knows x, u, x_px and image_x, or x (m), ground_x and easting, and their like."""
    name = plain(title)[:_LONGEST_TITLE]
    for axis in _AXES:
        for in_metres, words in ((None, f"(?:{_FILLER})*"), *_WORDS.items()):
            if re.fullmatch(words + axis + words, name):
                return Coordinate(axis, in_metres)
    return _OTHER_NAMES.get(name)


class _CoordinateTitles(ColumnNames):
    def meaning(self, title: str) -> str | None:
        return title if coordinate_named(title) else None


def read_coordinates(path: Path, text: Collection[str] = ()) -> Table:
    """The columns are named by their places, since what a bare x means depends on the other titles."""
    return read_table(path, _CoordinateTitles((SKIP,), overrides_header=True), text=text)


def names_metres(word: str) -> bool | None:
    """It is true for metres or ground, false for pixels or image, and None for a word that means neither."""
    name = plain(word)[:_LONGEST_TITLE]
    meanings = [in_metres for in_metres, words in _WORDS.items() if re.fullmatch(words, name)]
    return meanings[0] if len(meanings) == 1 else None
