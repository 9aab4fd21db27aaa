"""The folder of `gadjax compare`."""

from collections.abc import Sequence
from pathlib import Path

from gadjax.evaluation.comparison import ScoreTable
from gadjax.report.score_tables import FIGURES_FOLDER, tables_folder, write_tables
from gadjax.report.side_by_side import side_by_side


def write_comparison(folder: Path, tables: Sequence[ScoreTable], blur: bool = False) -> None:
    figures = [side_by_side(table, f"table{number}_frame", blur) for number, table in enumerate(tables, 1)]
    drawn = [FIGURES_FOLDER] * any(section.charts for section in figures)
    with tables_folder(folder, "comparison", *drawn).drafted() as draft:
        write_tables(draft, "comparison", "Comparison", tables, figures)
