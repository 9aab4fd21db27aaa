"""Tables of scores as HTML, Markdown, CSV and LaTeX. Names are the user's text, so each format escapes them."""

import csv
import functools
import itertools
import re
from collections.abc import Sequence
from pathlib import Path

from data_pipelines.formats.tables import to_cell
from gadjax.evaluation.comparison import ScoreTable
from gadjax.evaluation.published import PARAMETERS, SECONDS
from gadjax.evaluation.summary import digits_of, format_score
from gadjax.report.charts import Figures
from gadjax.report.ownership import PageFolder
from gadjax.report.templates import fill_template

_LATEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "±": r"$\pm$", "–": "--"}
_LATEX |= {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "*": "{*}", "×": r"$\times$"}
_LATEX |= {mark: "\\" + mark for mark in "&%$#_{}"}
_MOST_COLUMNS_AT_FULL_SIZE = 6
_SHRINK_TO_FIT = r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{% needs graphicx"
FIGURES_FOLDER = "figures"


def tables_folder(folder: Path, stem: str, *others: str) -> PageFolder:
    return PageFolder(folder, f"{stem}.html", (f"{stem}.md", f"{stem}.tex", f"{stem}.csv", *others))


def write_tables(
    draft: Path, stem: str, subject: str, tables: Sequence[ScoreTable], figures: Sequence[Figures] = ()
) -> None:
    write_documents(draft, stem, subject, tables, figures)
    _write_csv(draft / f"{stem}.csv", tables)


def write_documents(
    draft: Path, stem: str, subject: str, tables: Sequence[ScoreTable], figures: Sequence[Figures]
) -> None:
    """This writes all but the CSV. The page shows the figures too, and each gets a file."""
    shown = [(table, _spans(table), cells_of(table)) for table in tables]
    page = fill_template(
        "comparison.html.jinja", subject=subject, tables=shown, sections=figures, folder=FIGURES_FOLDER
    )
    for suffix, text in {"html": page, "md": as_markdown(tables), "tex": _as_latex(tables)}.items():
        (draft / f"{stem}.{suffix}").write_text(text, encoding="utf-8")
    for chart in (chart for section in figures for chart in section.charts):
        (draft / FIGURES_FOLDER).mkdir(exist_ok=True)
        (draft / FIGURES_FOLDER / f"{chart.name}.svg").write_text(chart.svg, encoding="utf-8")


def _cell(table: ScoreTable, key: str, mean: float | None, deviation: float | None) -> str:
    if table.are_counts:
        return f"{mean:,}"
    if key == PARAMETERS and mean is not None:
        return f"{mean / 1e6:.2f}M" if mean >= 1e6 else f"{mean:,.0f}"
    if key == SECONDS and mean is not None:
        return f"{mean:.2f}" if mean >= 0.095 else f"{mean:#.2g}"
    shown = [mean] if deviation is None else [mean, deviation]
    return " ± ".join(format_score(value, digits_of(key.rpartition("/")[2])) for value in shown)


def cells_of(table: ScoreTable) -> list[list[str]]:
    """The first row has the columns' titles."""
    rows = [
        [
            row.title,
            *row.labels,
            *[str(len(row.seeds) or "")] * table.shows_seeds,
            *map(functools.partial(_cell, table), table.columns, row.means, row.deviations, strict=True),
        ]
        for row in table.rows
    ]
    return [["", *table.label_titles, *["Seeds"] * table.shows_seeds, *table.columns.values()], *rows]


def _headings(table: ScoreTable) -> list[str]:
    """Each column gets that of its group, or an empty one."""
    before_scores = 1 + len(table.label_titles) + table.shows_seeds
    return [""] * before_scores + [table.headings.get(key, "") for key in table.columns]


def _spans(table: ScoreTable) -> list[tuple[str, int]]:
    """Each heading comes with its number of columns. Most tables have none."""
    spans = [(heading, len(list(own))) for heading, own in itertools.groupby(_headings(table))]
    return spans if len(spans) > 1 else []


def as_markdown(tables: Sequence[ScoreTable]) -> str:
    def escaped(text: str) -> str:
        return re.sub(r"[\\`*\[\]<>|&~$]|\b_|_\b", r"\\\g<0>", " ".join(text.split()))

    parts = []
    for table in tables:
        titles, *cells = cells_of(table)
        titles = [": ".join(filter(None, both)) for both in zip(_headings(table), titles, strict=True)]
        header, *rows = (f"| {' | '.join(map(escaped, row))} |" for row in (titles, *cells))
        grid = "\n".join([header, "| --- " * len(titles) + "|", *rows])
        parts += [f"**{escaped(table.title)}**", grid, *map(escaped, table.notes)]
    return "\n\n".join(parts) + "\n"


def _in_latex(text: str) -> str:
    return " ".join(text.split()).translate(str.maketrans(_LATEX))


def _as_latex(tables: Sequence[ScoreTable]) -> str:
    """Only a wide table needs a package, graphicx."""
    lines = []
    for table in tables:
        titles, *cells = cells_of(table)
        header, *rows = (" & ".join(map(_in_latex, row)) + r" \\" for row in (titles, *cells))
        spans = [rf"\multicolumn{{{columns}}}{{c}}{{{_in_latex(heading)}}}" for heading, columns in _spans(table)]
        is_wide = len(titles) > _MOST_COLUMNS_AT_FULL_SIZE
        lines += [
            r"\begin{table}",
            r"\centering",
            rf"\caption{{{_in_latex(' '.join([table.title + '.', *table.notes]))}}}",
            *[_SHRINK_TO_FIT] * is_wide,
            rf"\begin{{tabular}}{{l{'r' * (len(titles) - 1)}}}",
            r"\hline",
            *[" & ".join(spans) + r" \\"] * bool(spans),
            *(header, r"\hline", *rows, r"\hline"),
            *(r"\end{tabular}" + "}" * is_wide, r"\end{table}", ""),
        ]
    return "\n".join(lines)


def _write_csv(path: Path, tables: Sequence[ScoreTable]) -> None:
    keys = [*dict.fromkeys(key for table in tables for key in table.columns)]
    labels = [*dict.fromkeys(title for table in tables for title in table.label_titles)]
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(
            file, ["data", "run", *labels, "seeds", *(key + end for key in keys for end in ("", "_std")), "notes"]
        )
        writer.writeheader()
        for table in tables:
            for row in table.rows:
                texts = {"data": table.title, "run": row.title, "notes": " ".join(table.notes)}
                texts |= dict(zip(table.label_titles, row.labels, strict=True))
                writer.writerow(
                    {name: to_cell(text) for name, text in texts.items()}
                    | {"seeds": len(row.seeds) or ""}
                    | dict(zip(table.columns, row.means, strict=True))
                    | dict(zip((f"{key}_std" for key in table.columns), row.deviations, strict=True))
                )
