"""`prepare` writes a data set's tables and distributions as a page, and as files that can go into a paper."""

import csv
from collections.abc import Sequence
from pathlib import Path

from data_pipelines.dataset import DataSet
from data_pipelines.formats.tables import to_cell
from gadjax.evaluation.comparison import ScoreTable
from gadjax.report.charts import Figures
from gadjax.report.distributions import Distribution, distribution_chart, distributions
from gadjax.report.ownership import PageFolder
from gadjax.report.score_tables import FIGURES_FOLDER, tables_folder, write_documents

_STEM = "statistics"


def statistics_folder(workdir: Path) -> PageFolder:
    return tables_folder(workdir / _STEM, _STEM, FIGURES_FOLDER)


def write_statistics(workdir: Path, data: DataSet, tables: Sequence[ScoreTable]) -> Path:
    folder, found = statistics_folder(workdir), distributions(data)
    figures = Figures("Distributions", [distribution_chart(one) for one in found])
    with folder.drafted() as draft:
        write_documents(draft, _STEM, f"The statistics of {data.name}", tables, [figures])
        _write_csv(draft / f"{_STEM}.csv", tables, found)
    return folder.path / folder.page


def _write_csv(path: Path, tables: Sequence[ScoreTable], found: Sequence[Distribution]) -> None:
    """Each count gets a line, so that a plotting library can draw them anew."""
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(["table", "row", "split", "column", "count"])
        for table in tables:
            for row in table.rows:
                texts = table.title, row.title.strip(), "".join(row.labels)
                for column, count in zip(table.columns, row.means, strict=True):
                    writer.writerow([*map(to_cell, (*texts, column)), count])
        for distribution in found:
            for series, counts in distribution.counts.items():
                writer.writerows([distribution.name, to_cell(series), "", *one] for one in sorted(counts.items()))
