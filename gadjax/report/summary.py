"""The summary of many videos: a page that links to each one's report, and the same table for programs."""

import dataclasses
import datetime
import urllib.parse
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from data_pipelines.terminal import printable
from gadjax.report.answers.headline import dwell_breakdowns, headline, length_text
from gadjax.report.ownership import PageFolder
from gadjax.report.templates import fill_template
from gadjax.results.figures.totals import FIGURES_FILE, ResultFigures, pooled, read_figures
from gadjax.results.summary_csv import (
    DWELL_TABLE,
    REPORT,
    SUMMARY_PAGE,
    SUMMARY_TABLE,
    SummaryRow,
    write_dwell_table,
    write_summary_table,
)


def write_summary(out: Path, rows: Sequence[SummaryRow]) -> None:
    """Each video's figures are read from its folder, so those of skipped and of corrected videos are right too."""
    stored = {row.folder: read_figures(out / row.folder / FIGURES_FILE) for row in rows if row.outcome.status == "done"}
    figures = {folder: totals for folder, totals in stored.items() if totals and totals.unit == "seconds"}
    rows, of_all = [_recounted(row, stored.get(row.folder)) for row in rows], pooled(figures.values())
    page = fill_template(
        "summary.html.jinja",
        subject=f"Groups in {len(rows):,} video{'s' * (len(rows) != 1)}",
        counts=status_counts(rows),
        rows=rows,
        tables=(SUMMARY_TABLE, DWELL_TABLE),
        figures=figures,
        left_out=len(stored) - len(figures),
        headline=headline(of_all) if figures else [],
        dwell=dwell_breakdowns(of_all, by_median=False),
        length_text=length_text,
        link=lambda folder: urllib.parse.quote(f"{folder}/{REPORT}", errors="surrogateescape"),
        length=lambda seconds: datetime.timedelta(seconds=round(seconds)),
    )
    with PageFolder(out, SUMMARY_PAGE, (SUMMARY_TABLE, DWELL_TABLE)).drafted() as draft:
        (draft / SUMMARY_PAGE).write_text(printable(page), encoding="utf-8")
        write_summary_table(draft / SUMMARY_TABLE, rows, figures)
        write_dwell_table(draft / DWELL_TABLE, rows, figures, of_all)


def _recounted(row: SummaryRow, totals: ResultFigures | None) -> SummaryRow:
    if totals is None:
        return row
    counts = dataclasses.replace(row.outcome, people=totals.people, groups=totals.groups, episodes=totals.episodes)
    return row._replace(outcome=counts)


def status_counts(rows: Sequence[SummaryRow]) -> str:
    counts = Counter(row.outcome.status for row in rows)
    return " ".join(f"{status.capitalize()}: {count:,}." for status, count in sorted(counts.items()))
