"""Telling people's rows from those of bags, cars and whatever else was tracked."""

import re
from collections.abc import Callable

import numpy as np
import pandas as pd
from jaxtyping import Bool, Float, Int

from data_pipelines.errors import InputError
from data_pipelines.formats.headers import plain
from data_pipelines.formats.tables import Table, read_text
from data_pipelines.formats.track_rows import TrackRows
from data_pipelines.formats.track_tools import SUPERVISION, ULTRALYTICS

_PERSON = re.compile(r"(static)?(person|persona|personne|people|pedestrian|ped|human)s?\d*")
_KIND_OF_PERSON = re.compile(r"((wo)?m[ae]n|boy|girl|child|children|adult)s?")
_COMMON_THING = re.compile(r"(car|truck|bus|van|vehicle|bicycle|bike|motorcycle|dog|cat|chair|(hand)?bag|backpack)s?")
_LIKE_A_CLASS = re.compile(r"(obj|object|agent|class)?(label|name|category|type|kind|class)(name)?|object")
_COCO_PERSON, _MOT_PEDESTRIAN, _MOT_STATIC_PERSON, _MOT_CLASSES, _NO_CLASS = 0, 1, 7, 13, -1
_BOXMOT = "BoxMOT"
_REMEDY = "Keep only people's rows, or add a class_name column that calls them person."


def keep_people(rows: TrackRows) -> None:
    """Drop other things' rows, and from a file named `gt.txt` those that MOTChallenge ignores."""
    if rows.table.path.name == "gt.txt" and rows.table.has("confidence"):
        rows.use("confidence")
        rows.drop(lambda table: table.numbers("confidence", default=1) == 0, "marked as ignored")
    table = rows.table
    named = [column for column in table.unknown_columns if _LIKE_A_CLASS.fullmatch(plain(table.titles.get(column, "")))]
    has_titles = table.has_header or rows.is_stated
    if not has_titles:
        named = ["confidence", "visibility", "z", *table.unknown_columns]
    for column in filter(table.has, ["class_name", "class", *named]):
        if _keep_by_name(rows, column, is_certain=column not in named and has_titles):
            return
    if not has_titles and table.has("confidence") and _seventh_column_is_a_class(table):
        raise InputError(
            f"{table.path}: the seventh column looks like a class, and not like a confidence. {_REMEDY} If it is no "
            "class, give --columns frame,id,x,y,w,h."
        )
    if table.has("class") and (has_titles or _eighth_column_is_a_class(table)):
        _keep_by_number(rows)


def _keep_by_name(
    rows: TrackRows, column: str, is_certain: bool, read_names: Callable[[Table], pd.Series] | None = None
) -> bool:
    """Return whether these names settle it. A column such as `label` may hold something else than classes."""

    def cells_of(table: Table) -> pd.Series:
        return read_names(table) if read_names else table.cells[column]

    def is_other(table: Table) -> Bool[np.ndarray, " R"]:
        names, places = _distinct_names(cells_of(table))
        return ~np.array([_is_person(name) for name in names])[places]

    if (cells := cells_of(rows.table)).dtype.kind in "iuf":
        return False
    names, _ = _distinct_names(cells)
    if not any(re.search(r"[^\W\d]{2}", name) and name.lower() != "nan" for name in names):
        return False
    words, people = [plain(name) for name in names], list(filter(_is_person, names))
    has_things = any(map(_COMMON_THING.fullmatch, words))
    is_certain = is_certain or has_things or any(map(_PERSON.fullmatch, words))
    if is_certain and people:
        others = [name or "none" for name in names if not _is_person(name)]
        rows.drop(is_other, f"of other classes ({_listed(others)})")
        # With a number for each, as in person_1, the names may be the ids too.
        if column in rows.table.unknown_columns and not rows.table.has("class_name") and len(people) == 1:
            rows.reshape(lambda table: table.renamed({column: "class_name"}))
            rows.use("class_name")
        else:
            rows.use(column)
    elif has_things or (is_certain and len({name.lower() for name in names}) > 1):
        several = "several classes" if len(names) > 1 else "one class"
        raise InputError(f"{rows.table.path}: the rows are of {several} ({_listed(names)}), not of person. {_REMEDY}")
    return is_certain


def _distinct_names(cells: pd.Series) -> tuple[list[str], Int[np.ndarray, " R"]]:
    places, values = pd.factorize(cells.astype("string").fillna("").str.strip())
    return [str(value) for value in values], places


def _is_person(name: str) -> bool:
    return bool(_PERSON.fullmatch(plain(name)) or _KIND_OF_PERSON.fullmatch(plain(name)))


def _listed(names: list[str]) -> str:
    return ", ".join(names[:5]) + ", …" * (len(names) > 5)


def _eighth_column_is_a_class(table: Table) -> bool:
    """MOT15 has a position in the world there, and a file of one's own may have anything."""
    classes = table.cells["class"]
    if classes.dtype.kind not in "iuf" or (table.has("z") and not table.cells["z"].eq(-1).all()):
        return False
    numbers = pd.Series(classes.unique())
    if (numbers % 1 > 0).any() or numbers.min() < _NO_CLASS or numbers.max() == _NO_CLASS:
        return False
    return table.path.name == "gt.txt" or _stays_with_the_id(table, "class")


def _seventh_column_is_a_class(table: Table) -> bool:
    """No tracker keeps the confidence of a whole track at 0, and that of another at 26."""
    values = table.cells["confidence"]
    is_numbering = values.dtype.kind == "i" and values.min() == _COCO_PERSON and values.max() > 1
    return is_numbering and _stays_with_the_id(table, "confidence")


def _stays_with_the_id(table: Table, column: str) -> bool:
    """A tracker's class may flicker, so most rows are enough."""
    sample = table.cells.head(20_000)
    sample = sample[pd.to_numeric(sample["id"], errors="coerce") != -1]
    steady = sample.groupby(["id", column]).size().groupby("id").max().sum()
    return steady >= 0.9 * len(sample)


def _classes(table: Table) -> Float[np.ndarray, " R"]:
    return table.numbers("class", default=_NO_CLASS)


def _keep_by_number(rows: TrackRows) -> None:
    table, classes = rows.table, _classes(rows.table)
    present = np.setdiff1d(pd.unique(classes), [_NO_CLASS])
    has_mot_order = not table.has_header and not rows.is_stated
    has_mot16_columns = table.has("confidence", "visibility") and not table.has("z")
    is_truth = table.path.name == "gt.txt"

    def keep(*people: int) -> None:
        rows.use("class")
        others = _listed([f"{number:g}" for number in np.setdiff1d(present, people)])
        reason = f"of other classes ({others}), taking class {people[0]} for people"
        rows.drop(lambda chunk: ~np.isin(_classes(chunk), [*people, _NO_CLASS]), reason)

    if _COCO_PERSON in present and (has_mot_order or rows.tool in (ULTRALYTICS, SUPERVISION)):
        rows.tool = _BOXMOT if has_mot_order else rows.tool
        keep(_COCO_PERSON)
    elif has_mot16_columns and (labels := table.path.with_name("labels.txt")).is_file():
        # CVAT numbers the lines of labels.txt from 1.
        names = dict(enumerate(filter(str.strip, read_text(labels).split("\n")), 1)) | {_NO_CLASS: "person"}

        def read_names(chunk: Table) -> pd.Series:
            chunk.refuse(~np.isin(_classes(chunk), list(names)), f"{labels.name} has no such line.", "class")
            return pd.Series(_classes(chunk)).map(names)

        rows.tool = "CVAT"
        _keep_by_name(rows, "class", is_certain=True, read_names=read_names)
    elif has_mot16_columns and is_truth:
        keep(_MOT_PEDESTRIAN)
    elif has_mot16_columns and _is_mot16_truth(table, classes).all() and _MOT_PEDESTRIAN in present:
        keep(_MOT_PEDESTRIAN, _MOT_STATIC_PERSON)
    elif len(present) > 1:
        numbers = _listed([f"{number:g}" for number in present])
        where = " If the eighth column is no class, give --columns frame,id,x,y,w,h." * has_mot_order
        raise InputError(f"{table.path}: the rows are of several classes ({numbers}). {_REMEDY}{where}")
    elif rows.tool in (ULTRALYTICS, SUPERVISION) and present.max(initial=0) > 1:
        # Detectors count COCO's classes from 0 or from 1, and the person comes first.
        raise InputError(f"{table.path}: every row is of class {present[0]:g}, which is not COCO's person. {_REMEDY}")


def _is_mot16_truth(table: Table, classes: Float[np.ndarray, " R"]) -> Bool[np.ndarray, " R"]:
    is_flag = np.isin(table.numbers("confidence", default=1), (0, 1))
    return is_flag & (classes <= _MOT_CLASSES) & (table.numbers("visibility", default=1) <= 1)
