"""The summary of many videos: a page that links to each one's report, and the same table for programs."""

import datetime
import urllib.parse
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from data_pipelines.terminal import printable
from gadjax.report.ownership import PageFolder
from gadjax.report.templates import fill_template
from gadjax.results.summary_csv import REPORT, SUMMARY_PAGE, SUMMARY_TABLE, SummaryRow, write_summary_table


def write_summary(out: Path, rows: Sequence[SummaryRow]) -> None:
    page = fill_template(
        "summary.html.jinja",
        subject=f"Groups in {len(rows):,} video{'s' * (len(rows) != 1)}",
        counts=status_counts(rows),
        rows=rows,
        table=SUMMARY_TABLE,
        link=lambda folder: urllib.parse.quote(f"{folder}/{REPORT}", errors="surrogateescape"),
        length=lambda seconds: datetime.timedelta(seconds=round(seconds)),
    )
    with PageFolder(out, SUMMARY_PAGE, (SUMMARY_TABLE,)).drafted() as draft:
        (draft / SUMMARY_PAGE).write_text(printable(page), encoding="utf-8")
        write_summary_table(draft / SUMMARY_TABLE, rows)


def status_counts(rows: Sequence[SummaryRow]) -> str:
    counts = Counter(row.outcome.status for row in rows)
    return " ".join(f"{status.capitalize()}: {count:,}." for status, count in sorted(counts.items()))
