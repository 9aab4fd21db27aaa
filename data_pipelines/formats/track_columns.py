"""The columns of tracks: how known tools order and name them, and how a user states others."""

import dataclasses
import functools
import re
from collections.abc import Callable, Mapping, Sequence

import numpy as np
import pandas as pd
from jaxtyping import Float

from data_pipelines.errors import InputError, suggestion
from data_pipelines.formats.headers import SKIP, ColumnNames, plain
from data_pipelines.formats.tables import NO_VALUE, Table
from data_pipelines.formats.track_joints import JOINT_SPELLINGS

Columns = str | Sequence[str] | Mapping[str, str]
"""Every column's meaning in order, or the header's title for some meanings."""
Reshape = Callable[[Table], Table]
"""A change that was chosen on a sample, and is made to every chunk."""

MOT_LAYOUT = ("frame", "id", "x", "y", "w", "h", "confidence", "class", "visibility", "z")
OBSMAT_LAYOUT = ("frame", "id", "x", "z", "y", "vx", "vz", "vy")
CORNERS = ("x1", "y1", "x2", "y2")
GROUND = ("x", "y")
FACING_DEGREES, FACING_RADIANS = "facing_deg", "facing_rad"
_BOX_FORMS = (
    CORNERS,
    ("x1", "y1", "w", "h"),
    ("cx", "cy", "w", "h"),
    ("x", "y", "x2", "y2"),
    ("x", "y", "w", "h"),
)
"""Of several in one file, the first counts."""
REMEDY = "State the layout with --columns, as in --columns frame,id,x1,y1,x2,y2 or --columns id=NAME."

ID_SPELLINGS = ("id", "track", "trackid", "trackerid", "person", "personid", "objectid", "pedid", "pedestrianid")
_SPELLINGS = {
    "frame": ("frameid", "framenumber", "framenum", "frameno", "frameindex", "frameidx"),
    "id": ID_SPELLINGS,
    "x": (),
    "y": (),
    "w": ("width", "bbwidth", "bboxwidth", "bboxw"),
    "h": ("height", "bbheight", "bboxheight", "bboxh"),
    "x1": ("xmin", "left", "bbleft", "bboxleft", "bboxx"),
    "y1": ("ymin", "top", "bbtop", "bboxtop", "bboxy"),
    "x2": ("xmax", "right"),
    "y2": ("ymax", "bottom"),
    "cx": ("xcenter", "xcentre", "centerx", "centrex", "xc"),
    "cy": ("ycenter", "ycentre", "centery", "centrey", "yc"),
    "confidence": ("conf", "score"),
    "class": ("classid", "cls"),
    "class_name": (),
    FACING_DEGREES: ("facingdegrees",),
    FACING_RADIANS: ("facingradians",),
    **JOINT_SPELLINGS,
}


def _box_parts(*parts: str) -> tuple[str, ...]:
    return tuple(prefix + part for prefix in ("", "b", "bb", "box", "bbox") for part in parts)


def _times(*units: str) -> tuple[str, ...]:
    return tuple(prefix + unit for prefix in ("", "t", "time", "timestamp", "elapsed", "pos") for unit in units)


_LOOSE_SPELLINGS = {
    "frame": ("frames", "framenr", "framecount", "fid", "imageid"),
    "seconds": ("times", "timestamps", *_times("sec", "secs", "second", "seconds")),
    "milliseconds": _times("ms", "msec", "millis", "milliseconds"),
    "time": ("t", "ts", "timestamp", "datetime", "time"),
    "x": ("posx", "xpos", "positionx", "worldx", "xworld", "boxx"),
    "y": ("posy", "ypos", "positiony", "worldy", "yworld", "boxy"),
    "w": _box_parts("w", "width"),
    "h": _box_parts("h", "height"),
    "x0": ("x0",),
    "y0": ("y0",),
    "x1": _box_parts("x1", "xmin", "minx", "left", "xtl", "tlx", "topleftx"),
    "y1": _box_parts("y1", "ymin", "miny", "top", "ytl", "tly", "toplefty"),
    "x2": _box_parts("x2", "xmax", "maxx", "right", "xbr", "brx", "bottomrightx"),
    "y2": _box_parts("y2", "ymax", "maxy", "bottom", "ybr", "bry", "bottomrighty"),
    "cx": _box_parts("cx", "xcenter", "centerx"),
    "cy": _box_parts("cy", "ycenter", "centery"),
    "box": ("box", "bbox"),
    "xyxy": _box_parts("xyxy"),
    "ltwh": ("ltwh", "tlwh"),
    "class": ("categoryid", "labelid", "clsid", "classidx"),
    "outside": ("outside",),
}
_MEANINGS = tuple(dict.fromkeys([*_SPELLINGS, *_LOOSE_SPELLINGS]))
_LIKE_AN_ID = re.compile(r"id|track|name|label|person|ped|obj|subject|agent|target|player|actor|participant|tag")
_NOT_AN_ID = re.compile(r"det|row|group|cluster|class|categ|cam|video|zone|width")


def stated_text(columns: Columns | None) -> str | None:
    """The layout is written as on the command line."""
    if columns is None or isinstance(columns, str):
        return columns
    return ",".join(map("=".join, columns.items()) if isinstance(columns, Mapping) else columns)


def track_names(columns: str | None, layout: Sequence[str] = MOT_LAYOUT) -> ColumnNames:
    """The usual names are changed by `columns`, which is like `frame,id,-,x,y` or like `id=who,seconds=t`."""
    names = ColumnNames(layout, _SPELLINGS, _LOOSE_SPELLINGS, remedy=REMEDY)
    if columns is None:
        return names
    words, marks, titles = zip(*(item.partition("=") for item in columns.split(",")), strict=True)
    if any(marks) and not all(marks):
        raise InputError(f"--columns {columns} mixes two forms. List every column in order, or only MEANING=NAME.")
    meanings = []
    for word in map(str.strip, words):
        meaning = SKIP if word in ("", SKIP, "_") else names.meaning(word) or names.loose_meaning(word)
        if meaning is None or (meaning == SKIP and any(marks)):
            raise InputError(f"--columns: {word!r} is not a column of tracks. {suggestion(word, _MEANINGS)}")
        if meaning != SKIP and meaning in meanings:
            raise InputError(f"--columns {columns} names {meaning} twice.")
        meanings.append(meaning)
    if any(marks):
        return dataclasses.replace(names, stated=dict(zip(meanings, map(str.strip, titles), strict=True)))
    return dataclasses.replace(names, layout=meanings, overrides_header=True)


def to_plain_boxes(table: Table) -> Reshape | None:
    """The box gets a column for each of its numbers, under the usual names."""
    if table.has("x0", "y0") and not table.has("x2", "y2"):
        return functools.partial(Table.renamed, names={"x0": "x1", "y0": "y1", "x1": "x2", "y1": "y2"})
    packed = next(filter(table.has, ("xyxy", "ltwh", "box")), None)
    if packed is None or table.has("w", "h") or table.has("x2", "y2"):
        return None
    return functools.partial(_unpacked, packed=packed)


def _unpacked(table: Table, packed: str) -> Table:
    """A cell is a list or a mapping, as Python or NumPy prints it."""
    text = table.cells[packed].map(str, na_action="ignore").astype("string").str.replace(r"np\.\w+", "", regex=True)
    number = r"(-?\d+\.?\d*(?:e[-+]?\d+)?)"
    parts = ("x1", "y1", "w", "h") if packed == "ltwh" else CORNERS
    if packed == "box":
        values = text.str.extract(r"^\W*" + "".join(rf"{part}['\"]?: *\(?{number}\W*?" for part in parts) + "$")
        reason = f"expected x1, y1, x2 and y2 by name. For a list, give --columns xyxy={table.title(packed)} or ltwh="
        reason += f"{table.title(packed)}."
    else:
        values = text.str.extract(r"^[^\d-]*" + r"[\s,()]+".join([number] * 4) + r"\D*$")
        reason = "expected four numbers."
    table.refuse((values[0].isna() & ~text.fillna("").str.lower().isin(NO_VALUE)).to_numpy(), reason, packed)
    cells = table.cells.drop(columns=packed).assign(**dict(zip(parts, values.astype(float).to_numpy().T, strict=True)))
    return dataclasses.replace(table, cells=cells, titles={**table.titles, **dict.fromkeys(parts, table.title(packed))})


def to_id_column(table: Table, time_column: str) -> Reshape | None:
    """A header may have its own word for the id. To pass over that column would renumber everyone."""
    candidates = [
        column
        for column in table.unknown_columns
        if not _NOT_AN_ID.search(plain(table.title(column))) and _tells_people_apart(table, column, time_column)
    ]
    named = [column for column in candidates if _LIKE_AN_ID.search(plain(table.title(column)))]
    if len(named) == 1:
        return functools.partial(Table.renamed, names={named[0]: "id"})
    if candidates:
        titles = [table.title(column) for column in named or candidates]
        raise InputError(
            f"{table.path} has no column named id, but {' or '.join(titles)} may hold the ids. If so, give --columns "
            f"id={titles[0]}. If the rows are detections, give --columns id={SKIP}."
        )
    return None


def _tells_people_apart(table: Table, column: str, time_column: str) -> bool:
    """Ids are no fractions. They recur from frame to frame, and hardly ever within one."""
    rows = table.cells[[time_column, column]].dropna().astype(str)
    rows = rows[~rows[column].str.lower().isin([*NO_VALUE, "-1", "-1.0"])]
    if rows.empty or (pd.to_numeric(rows[column], errors="coerce") % 1 > 0).any():
        return False
    values, frames = rows[column].nunique(), rows[time_column].nunique()
    if len(rows) == frames:  # Any column differs within frames of one row, so only its name can tell.
        return plain(table.title(column)).endswith("id") and values < len(rows)
    recurs = values < len(rows) or frames == 1
    return recurs and rows.duplicated().sum() <= 0.05 * (len(rows) - frames)


def find_box_form(table: Table) -> tuple[str, ...]:
    if form := next((form for form in _BOX_FORMS if table.has(*form)), None):
        return form
    if table.has(*GROUND) and not any(map(table.has, ("w", "h", *CORNERS))):
        return GROUND
    raise InputError(
        f"{table.path} has no boxes. Its columns must be frame, id and x,y,w,h or x1,y1,x2,y2, or x,y alone for "
        f"ground positions. {REMEDY}"
    )


def box_values(table: Table, form: tuple[str, ...]) -> Float[np.ndarray, "R C"]:
    return np.stack([table.numbers(column, default=np.nan) for column in form]).T


def read_corners(table: Table, form: tuple[str, ...]) -> Float[np.ndarray, "R 4"]:
    values = box_values(table, form)
    if form == GROUND:
        return np.tile(values, 2)
    start, end = values[:, :2], values[:, 2:]
    if "cx" in form:
        start = start - values[:, 2:] / 2
    if "w" in form:
        end = start + values[:, 2:]
    table.refuse((end - start).min(1) < 0, "the box has a negative width or height.")
    return np.concatenate([start, end], axis=1)


def to_rows_below_numbered_header(table: Table) -> Reshape | None:
    """pandas heads unnamed columns with 0, 1, 2, …, after an empty cell if it saves its index too."""
    if table.has_header or len(table) < 2:
        return None
    first = pd.to_numeric(table.cells.iloc[0], errors="coerce")
    numbers = first.dropna().tolist()
    if len(numbers) < 4 or numbers != list(range(len(numbers))):
        return None
    header_line, has_index = table.cells.index[0], np.isnan(first.iloc[0])

    def below_header(chunk: Table) -> Table:
        cells = chunk.cells.drop(index=header_line, errors="ignore")
        if has_index and cells.columns[0] == "frame":
            cells = cells.iloc[:, 1:].set_axis(cells.columns[:-1], axis=1)
        return dataclasses.replace(chunk, cells=cells)

    if not has_index and len(numbers) == 4 and table.has("id", *GROUND):
        # This may as well be person 1 in frame 0, who then goes on from near (2, 3).
        rest = below_header(table)
        later = box_values(rest, GROUND)[np.equal(np.array(rest.ids("id", required=False), object), 1)]
        if len(later) and np.hypot(*(later[0] - (2, 3))) < 2:
            return None
    return below_header
