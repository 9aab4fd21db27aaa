"""The tables that the commands print."""

from collections.abc import Sequence
from pathlib import Path

from rich import box
from rich.table import Table

from data_pipelines.terminal import console
from gadjax.evaluation.comparison import ScoreTable
from gadjax.evaluation.metrics.scores import Metrics
from gadjax.evaluation.summary import caveats, score_table, subject
from gadjax.report.score_tables import cells_of


def _print_table(title: str, rows: Sequence[Sequence[str]], notes: Sequence[str]) -> None:
    table = Table(*rows[0], box=box.SIMPLE_HEAD, collapse_padding=True, pad_edge=False)
    table.columns[0].no_wrap = True
    for place, column in enumerate(table.columns[1:], 1):
        column.justify = "right"
        # A table that doesn't fit gets longer lines, so that no word or figure is cut short.
        column.min_width = max((len(word) for row in rows for word in row[place].split()), default=None)
    for row in rows[1:]:
        table.add_row(*row)
    console.print(title)
    console.print(table)
    for note in notes:
        console.print(note)


def print_scores(metrics: Metrics, folder: Path) -> None:
    _print_table(subject(metrics), score_table(metrics), [*caveats(metrics), f"Report: {folder / 'report.html'}"])


def print_statistics(tables: Sequence[ScoreTable]) -> None:
    for table in tables:
        _print_table(table.title, cells_of(table), table.notes)
