"""A table of tracks on its way to a scene, with an account of what was used and what was dropped."""

import dataclasses
import functools
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from jaxtyping import Bool, Float

from data_pipelines.errors import InputError
from data_pipelines.formats.table_samples import sample_of
from data_pipelines.formats.tables import NO_VALUE, Table
from data_pipelines.formats.track_columns import GROUND, REMEDY, Reshape, box_values
from data_pipelines.grouping import TrackId
from data_pipelines.terminal import printable

NO_ID = -1
WITHOUT_AN_ID = "without an id"
_STRIDE_METRES = 0.5
_LEAP = 5
"""A step this many times as long as any other, and as a stride, is none that a person took."""

RowRule = Callable[[Table], Bool[np.ndarray, " R"]]


class _Drop(NamedTuple):
    unwanted: RowRule
    reason: str


def _counted(count: int) -> str:
    return f"{count:,} row{'s' * (count != 1)}"


def _replay(
    source: Iterable[Table], steps: Sequence[Reshape | _Drop], sample: Table, dropped: Counter[str]
) -> Iterator[Table]:
    for read in source:
        chunk = dataclasses.replace(read, sample=sample)
        for step in steps:
            if not len(chunk):
                break
            if not isinstance(step, _Drop):
                chunk = step(chunk)
            elif (unwanted := step.unwanted(chunk)).any():
                dropped[step.reason] += int(unwanted.sum())
                chunk = chunk.where(~unwanted)
        if len(chunk):
            yield chunk


class TrackRows:
    """What to do with the rows is decided on a sample, `table`. Then `chunks` does the same to all of them."""

    def __init__(self, source: Iterable[Table]) -> None:
        self._source = source
        self._steps: list[Reshape | _Drop] = []
        self.table, self.count = sample_of(source)
        """The count is of all rows, also those to be dropped."""
        self.tool = ""
        """Whose layout it has."""
        self.is_stated = False
        """The user or gadjax itself vouches for the layout, so nothing about it is doubted."""
        self.has_numbered_header = False
        self.used: list[str] = []
        self.dropped = Counter[str]()
        """For each reason, `chunks` has dropped so many rows."""

    def use(self, *columns: str) -> None:
        self.used += [column for column in columns if column not in self.used]

    def reshape(self, change: Reshape | None) -> None:
        if change is not None:
            self._steps.append(change)
            self.table = change(self.table)

    def drop(self, unwanted: RowRule, reason: str) -> None:
        self._steps.append(_Drop(unwanted, reason))
        self.table = self.table.where(~unwanted(self.table))
        if not len(self.table):
            self.table = dataclasses.replace(sample_of(self.chunks())[0], sample=None)

    def chunks(self) -> Iterator[Table]:
        """This reads the rows that are kept, and counts the others. It raises at the end if none is kept."""
        self.dropped = Counter({step.reason: 0 for step in self._steps if isinstance(step, _Drop)})
        yield from _replay(self._source, self._steps, self.table, self.dropped)
        if not self._kept:
            raise InputError(f"{self.table.path} holds nobody: it has only {self._what_was_dropped()}.")

    def chunks_so_far(self) -> Iterator[Table]:
        """The rows come as they are now, whatever is decided before they are read."""
        return _replay(self._source, tuple(self._steps), self.table, Counter())

    @property
    def _kept(self) -> int:
        return self.count - self.has_numbered_header - self.dropped.total()

    def _what_was_dropped(self) -> str:
        counts = [f"{_counted(count)} {reason}" for reason, count in self.dropped.items() if count]
        return " and ".join(["a header of numbers"] * self.has_numbered_header + counts)

    def summary(self) -> str:
        table = self.table
        # A title stands once, even if it gave several columns, as a box in one cell does.
        meanings: dict[str, list[str]] = {}
        ignored = []
        for place, column in enumerate(table.cells, 1):
            if column in self.used:
                meanings.setdefault(table.title(column), []).append(column)
            elif table.has(column):
                ignored.append(table.titles.get(column) or f"column {place}")
        used = [title if names == [title] else f"{' '.join(names)}={title}" for title, names in meanings.items()]
        layout = f" in the layout of {self.tool}" if self.tool else ""
        parts = [f"Read {_counted(self._kept)} of {table.path.name}{layout}" + f" as {', '.join(used)}" * bool(used)]
        parts += [f"ignored {', '.join(ignored)}"] * bool(ignored)
        parts += [f"dropped {self._what_was_dropped() or 'none'}"]
        return printable("; ".join(parts) + ".")


def drop_absent(rows: TrackRows, time_column: str, form: tuple[str, ...], zeros_too: bool) -> None:
    """Dense tables keep a row for whoever is out of view, and leave it empty or fill it with 0 or -1."""
    if rows.table.has("outside"):
        rows.use("outside")
        rows.drop(_is_outside, "marked as outside")
    chunks, has_ids = rows.chunks_so_far(), "id" in rows.table.cells
    # This takes a pass of its own, so it waits until a row is at the origin.
    origin_is_no_place = functools.cache(lambda: has_ids and _is_no_place(chunks, time_column))

    def is_absent(table: Table) -> Bool[np.ndarray, " R"]:
        values = box_values(table, form)
        is_filler = _is_filler(values) & zeros_too
        if form == GROUND and is_filler.any():
            is_filler &= origin_is_no_place()
        return np.isnan(values).any(1) | is_filler

    rows.drop(is_absent, "of absent people")


def _is_outside(table: Table) -> Bool[np.ndarray, " R"]:
    return np.isin(np.char.lower(table.texts("outside")), ("1", "1.0", "true"))


def _is_filler(values: Float[np.ndarray, "R C"]) -> Bool[np.ndarray, " R"]:
    return (values == 0).all(1) | (values == -1).all(1)


def _is_no_place(chunks: Iterable[Table], time_column: str) -> bool:
    """The origin is a place like any other, unless two people are on it at once or someone leaps there."""
    visits = latest_rows = pd.DataFrame()
    leaps, longest_steps = [], []
    for table in chunks:
        points = box_values(table, GROUND)
        at_origin = _is_filler(points)
        cells = table.cells[[time_column, "id"]].assign(x=points[:, 0], y=points[:, 1], at_origin=at_origin * 1.0)
        visits = pd.concat([visits, cells[at_origin]]).drop_duplicates([time_column, "id"])
        if visits.duplicated([time_column, *GROUND]).any():
            return True
        cells = pd.concat([latest_rows, cells])
        by_person = cells.groupby("id", sort=False)
        steps, latest_rows = by_person[[*GROUND, "at_origin"]].diff().dropna(), by_person.tail(1)
        length, crosses = np.hypot(steps["x"], steps["y"]), steps["at_origin"] != 0
        leaps.append(length[crosses].min())
        longest_steps.append(length[~crosses].groupby(cells["id"], sort=False).max())
    longest = pd.concat(longest_steps)
    longest_of_visitors = longest[longest.index.isin(visits["id"])].to_numpy().max(initial=_STRIDE_METRES)
    return bool(pd.Series(leaps).min() > _LEAP * longest_of_visitors)


def drop_unnamed(rows: TrackRows, on_ground: bool, text_is_an_id: bool) -> bool:
    """Return whether the rows have ids. If none has, they are detections, and all stay."""
    words = [track for track in rows.table.distinct_ids("id", required=False)[0] if isinstance(track, str)]
    # Among names, NA may be one too.
    blanks = NO_VALUE if not text_is_an_id and all(word.lower() in NO_VALUE for word in words) else ("",)

    def is_blank(track: TrackId) -> bool:
        return track.lower() in blanks if isinstance(track, str) else track == NO_ID

    def is_unnamed(table: Table) -> Bool[np.ndarray, " R"]:
        ids, person = table.distinct_ids("id", required=False)
        return np.array([is_blank(track) for track in ids])[person]

    if is_unnamed(rows.table).all():
        if on_ground:
            raise InputError(f"{rows.table.path} has ground positions without ids. {REMEDY}")
        return False
    rows.use("id")
    rows.drop(is_unnamed, WITHOUT_AN_ID)
    return True
