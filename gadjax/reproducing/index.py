"""`runs.csv` tells which folder holds each run of a table."""

import csv
from collections.abc import Sequence
from pathlib import Path

from data_pipelines.formats.tables import to_cell
from gadjax.reproducing.cells import Cell

RUNS_FILE = "runs.csv"


def write_index(folder: Path, cells: Sequence[Cell]) -> None:
    """Its paths start in the workdir."""
    with (folder / RUNS_FILE).open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(["row", "columns", "seed", "finished", "model", "report"])
        for cell in cells:
            for run in cell.runs:
                trained = run.needs if run.needs and run.scored_with else run
                paths = (path.relative_to(run.home).as_posix() for path in (trained.folder, run.report))
                titles = map(to_cell, (cell.row.full_title, cell.group.title))
                writer.writerow([*titles, run.settings.seed, run.is_finished(), *paths])
