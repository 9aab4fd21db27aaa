"""The folder of `gadjax compare`."""

from collections.abc import Sequence
from pathlib import Path

from gadjax.evaluation.comparison import ScoreTable
from gadjax.report.score_tables import tables_folder, write_tables


def write_comparison(folder: Path, tables: Sequence[ScoreTable]) -> None:
    with tables_folder(folder, "comparison").drafted() as draft:
        write_tables(draft, "comparison", "Comparison", tables)
