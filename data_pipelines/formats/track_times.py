"""When each row of tracks is: frame numbers, or times in their place."""

import dataclasses
from dataclasses import dataclass

import numpy as np
import pandas as pd
from jaxtyping import Float, Int

from data_pipelines.errors import InputError
from data_pipelines.formats.tables import Table
from data_pipelines.formats.track_columns import REMEDY

_RATE_COLUMNS = ("seconds", "milliseconds")
"""Beside frame numbers, these tell the frame rate."""
_TIME_COLUMNS = ("seconds", "milliseconds", "time")
EARLIEST_DATE = 1e8
"""More seconds than this are Unix time, and no place in a video."""
_LONGEST_STEP_SECONDS = 5
_FINEST_RATE = 1000.0


def _in_seconds(values: Float[np.ndarray, " R"], table: Table, column: str) -> Float[np.ndarray, " R"]:
    if column == "milliseconds":
        return values / 1000
    if values.min() > EARLIEST_DATE:
        # Unix time comes in seconds, or in thousandths, millionths or billionths of one.
        return values / 1000 ** np.floor(np.log10(values.min() / EARLIEST_DATE) / 3)
    steps = np.diff(np.unique(values))
    if column == "time" and len(steps) and ((values % 1 == 0).all() or np.median(steps) > _LONGEST_STEP_SECONDS):
        title = table.title(column)
        raise InputError(
            f"{table.path}: {title} goes up in steps of {np.median(steps):g}, and names no unit. "
            f"Give --columns seconds={title}, milliseconds={title} or frame={title}."
        )
    return values


def _clock_seconds(table: Table, column: str) -> Float[np.ndarray, " R"]:
    text = table.cells[column].astype("string").str.strip().str.replace(",", ".")
    if text.str.match(r"\d{4}-").any():
        elapsed = pd.to_datetime(text, format="ISO8601", utc=True, errors="coerce") - pd.Timestamp(0, tz="UTC")
    else:
        elapsed = pd.to_timedelta(text.str.replace(r"^(?=\d+:\d+\.\d+$)", "0:", regex=True), errors="coerce")
    table.refuse(elapsed.isna().to_numpy(), "expected a time such as 0:01:02.5 or 2027-01-31 14:01:02.5.", column)
    return elapsed.dt.total_seconds().to_numpy()


def _numbered_frames(seconds: Float[np.ndarray, " R"]) -> tuple[Int[np.ndarray, " R"], float]:
    """Return frame numbers and their rate. Times at uneven steps are numbered by the millisecond."""
    times = np.unique(seconds)
    origin = 0 if 0 <= times[0] < EARLIEST_DATE else times[0]
    steps, rate = np.diff(times), _FINEST_RATE
    if len(steps):
        # Times are rounded in files, so the mean of the single steps is more exact than any one of them.
        step = steps[steps < 1.5 * np.median(steps)].mean()
        places = np.append(0, np.cumsum(np.rint(steps / step)))
        even_rate = float(f"{places[-1] / (times[-1] - times[0]):.6g}")
        if np.abs((times - times[0]) * even_rate - places).max() < 0.25:
            rate = even_rate
    first = round((times[0] - origin) * rate) + 1
    return first + np.rint((seconds - times[0]) * rate).astype(int), rate


def _rate_of(frame: Int[np.ndarray, " R"], seconds: Float[np.ndarray, " R"]) -> float | None:
    """A file that has both frames and times tells its own frame rate."""
    first, last = frame.argmin(), frame.argmax()
    elapsed = seconds[last] - seconds[first]
    return float(f"{(frame[last] - frame[first]) / elapsed:.6g}") if elapsed > 0 else None


def find_time_column(table: Table) -> str:
    if column := next(filter(table.has, ("frame", *_TIME_COLUMNS)), None):
        return column
    raise InputError(
        f"{table.path} has no frame column, and none of seconds. Add one, as with supervision's "
        "sink.append(detections, {'frame': number}), or name it with --columns frame=NAME."
    )


@dataclass(frozen=True)
class FrameNumbering:
    """It tells which frame each value of the time column stands for."""

    values: Float[np.ndarray, " V"]
    """They rise."""
    place_of_value: Int[np.ndarray, " V"]
    frames: Int[np.ndarray, " T"]
    fps: float | None = None
    """The frame rate, if the file tells it."""
    clock: Float[np.ndarray, " T"] | None = None
    """The times, if they stand in for frames."""
    columns: tuple[str, ...] = ()
    """These further columns gave the rate."""

    def places(self, values: Float[np.ndarray, " R"]) -> Int[np.ndarray, " R"]:
        return self.place_of_value[self.values.searchsorted(values)]


class TimeColumn:
    """The column is read chunk by chunk, and its unit is settled when all its values are known."""

    def __init__(self, sample: Table, name: str) -> None:
        self._name, cells = name, sample.cells[name]
        self._is_clock = cells.dtype.kind in "mM" or (cells.dtype.kind not in "iuf" and ":" in str(cells.iloc[0]))

    def read(self, table: Table) -> Float[np.ndarray, " R"]:
        if self._name != "frame":
            return _clock_seconds(table, self._name) if self._is_clock else table.numbers(self._name)
        if not table.has_header:
            table.refuse(table.numbers("frame") % 1 != 0, f"expected a whole number. Is it seconds? {REMEDY}", "frame")
        return table.integers("frame", low=0).astype(float)

    def ends(self, chunk: Table, values: Float[np.ndarray, " R"]) -> Table:
        """These few rows are all that `numbering` needs of a chunk: its first and last time, and any that lacks one."""
        lacking = [chunk.cells[column].isna().argmax() for column in _RATE_COLUMNS if column in chunk.cells]
        return dataclasses.replace(chunk, cells=chunk.cells.iloc[[values.argmin(), values.argmax(), *lacking]].copy())

    def numbering(self, values: Float[np.ndarray, " V"], ends: Table) -> FrameNumbering:
        """The values are the column's distinct ones, in order."""
        if self._name != "frame":
            seconds = values if self._is_clock else _in_seconds(values, ends, self._name)
            numbers, rate = _numbered_frames(seconds)
            frames, earliest, places = np.unique(numbers, return_index=True, return_inverse=True)
            return FrameNumbering(values, places, frames, rate, seconds[earliest])
        numbering = FrameNumbering(values, np.arange(len(values)), values.astype(np.int64))
        for column in _RATE_COLUMNS:
            if column in ends.cells and ends.cells[column].dtype.kind in "iuf" and ends.cells[column].notna().all():
                fps = _rate_of(ends.integers("frame"), _in_seconds(ends.numbers(column), ends, column))
                return dataclasses.replace(numbering, fps=fps, columns=(column,))
        return numbering
