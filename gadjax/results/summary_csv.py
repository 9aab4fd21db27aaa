"""`summary.csv` has a row for each of many videos, and `summary_dwell.csv` has how long groups and people stay."""

import csv
import dataclasses
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

from data_pipelines.formats.tables import expected_fields, from_cell, to_cell
from data_pipelines.terminal import printable
from gadjax.results.figures.totals import ResultFigures

SUMMARY_TABLE, SUMMARY_PAGE, REPORT = "summary.csv", "summary.html", "report.html"
DWELL_TABLE = "summary_dwell.csv"
_FIGURE_COLUMNS = {
    "never_grouped": "never_grouped",
    "most_people": "most_people",
    "most_groups": "most_groups",
    "person_seconds": "person_time",
    "alone_seconds": "alone_time",
    "share_alone": "share_alone",
    "mean_group_seconds": "mean_group_dwell",
}
_DECIMALS = 4


@dataclass(frozen=True)
class Outcome:
    status: Literal["done", "failed", "waiting"]
    seconds: float | None = None
    people: int | None = None
    groups: int | None = None
    episodes: int | None = None
    notes: str = ""
    error: str = ""


class SummaryRow(NamedTuple):
    video: str
    folder: str
    """This is the result folder's name."""
    outcome: Outcome


def write_summary_table(path: Path, rows: Sequence[SummaryRow], figures: Mapping[str, ResultFigures]) -> None:
    """The `figures` are by folder."""
    header = ["video", "folder", *(field.name for field in dataclasses.fields(Outcome)), *_FIGURE_COLUMNS]
    lines = []
    for video, folder, outcome in rows:
        answers = (getattr(figures.get(folder), field, None) for field in _FIGURE_COLUMNS.values())
        lines.append([video, folder, *dataclasses.astuple(outcome), *answers])
    _write(path, header, lines)


def write_dwell_table(
    path: Path, rows: Sequence[SummaryRow], figures: Mapping[str, ResultFigures], of_all: ResultFigures
) -> None:
    """The pooled rows come first, and have no video."""
    listed = [("", "", of_all), *((video, folder, figures[folder]) for video, folder, _ in rows if folder in figures)]
    lines = (
        [video, folder, dwell.by, dwell.value, dwell.count, dwell.median, dwell.mean, dwell.total]
        for video, folder, totals in listed
        for dwell in totals.dwell
    )
    _write(path, ["video", "folder", "by", "value", "stays", "median_seconds", "mean_seconds", "total_seconds"], lines)


def _write(path: Path, header: Sequence[str], lines: Iterable[Sequence[object]]) -> None:
    def cell(value: object) -> object:
        if isinstance(value, str):
            return to_cell(printable(value))
        return round(value, _DECIMALS) if isinstance(value, float) else value

    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([header, *(map(cell, line) for line in lines)])


def read_summary_table(path: Path) -> list[SummaryRow]:
    if not path.exists():
        return []
    rows = []
    with expected_fields(path), path.open(newline="", encoding="utf-8") as file:
        for row in csv.DictReader(file):
            cells = {name: from_cell(cell) for name, cell in row.items()}
            people, groups, episodes = (
                int(cells[name]) if cells[name] else None for name in ("people", "groups", "episodes")
            )
            seconds = float(cells["seconds"]) if cells["seconds"] else None
            outcome = Outcome(row["status"], seconds, people, groups, episodes, cells["notes"], cells["error"])  # type: ignore[arg-type]
            rows.append(SummaryRow(cells["video"], cells["folder"], outcome))
    return rows
