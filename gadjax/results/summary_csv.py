"""`summary.csv` has a row for each of many videos."""

import csv
import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

from data_pipelines.formats.tables import to_cell
from data_pipelines.terminal import printable

SUMMARY_TABLE, SUMMARY_PAGE, REPORT = "summary.csv", "summary.html", "report.html"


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


def write_summary_table(path: Path, rows: Sequence[SummaryRow]) -> None:
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(["video", "folder", *(field.name for field in dataclasses.fields(Outcome))])
        for video, folder, outcome in rows:
            values = video, folder, *dataclasses.astuple(outcome)
            writer.writerow(to_cell(printable(value)) if isinstance(value, str) else value for value in values)
