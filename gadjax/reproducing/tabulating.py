"""The finished runs of a table become its rows, with the trivial baselines and the paper's own figures."""

import dataclasses
import functools
from collections.abc import Callable, Iterable, Sequence

from gadjax.evaluation.comparison import Row, ScoreTable, row_of_scores
from gadjax.evaluation.metrics.scores import Metrics
from gadjax.evaluation.published import PARAMETERS, SECONDS, Quoted
from gadjax.evaluation.summary import baseline_rows, reads_positions_only, score_columns, subject
from gadjax.reproducing.cells import Cell, as_typed
from gadjax.reproducing.design import ColumnGroup, TableDesign
from gadjax.reproducing.notes import notes_on
from gadjax.reproducing.results import RowResults, finished_rows

_COSTS = {PARAMETERS: "Parameters", SECONDS: "Inference (s)"}
_SAME_CLIPS = ("data", "split", "clips", "true_groups")


def tabulate(name: str, design: TableDesign, cells: Sequence[Cell]) -> list[ScoreTable]:
    """Rows that were scored on different clips never share a table. With no finished run there is none."""
    rows, tables = finished_rows(cells), []
    if not any(row.metrics for row in rows):
        return []
    for some in _on_the_same_clips(rows):
        tables.append(_measured(name, design, some))
        if official := _official(design, tables[-1], some):
            tables.append(official)
    if design.quoted is not None:
        tables.append(_quoted(design.quoted, tables[0], rows))
    return tables


def _on_the_same_clips(rows: Sequence[RowResults]) -> list[list[RowResults]]:
    parts: list[tuple[dict[str, list[object]], list[RowResults]]] = []
    for row in rows:
        own = {group: [runs[0].get(key) for key in _SAME_CLIPS] for group, runs in row.by_group.items() if runs}
        for clips, members in parts:
            if all(clips.get(group, facts) == facts for group, facts in own.items()):
                clips |= own
                members.append(row)
                break
        else:
            parts.append((own, [row]))
    return [members for _, members in parts]


def _key(group: ColumnGroup, score: str) -> str:
    return f"{group.name}/{score}" if group.name else score


def _numbers(scores: Metrics) -> Metrics:
    """JRDB's list of APs gets a key for each size of group, and each official score gets one too."""
    by_size = {f"grouping_ap_{size}": ap for size, ap in enumerate(scores.get("grouping_ap", ()), 1)}
    return scores | by_size | {f"official_{key}": value for key, value in scores.get("official", {}).items()}


def _scores(design: TableDesign, row: RowResults, part: Callable[[Metrics], Metrics]) -> list[Metrics]:
    """Each finished run gives its group's columns."""
    return [
        {_key(group, key): value for key, value in _numbers(part(run)).items()}
        for group in design.groups
        for run in row.by_group[group.name]
    ]


def _labels(design: TableDesign, row: RowResults) -> tuple[str, ...]:
    values = row.cells[0].runs[0].settings.by_key()
    shown = (as_typed(values.get(key, "")) for key in design.shown_settings)
    return (*[row.row.label] * bool(design.label_title), *shown)


def _measured(name: str, design: TableDesign, rows: Sequence[RowResults]) -> ScoreTable:
    runs = [run for row in rows for run in row.metrics]
    scores = design.scores or {key: title for run in runs for key, title in score_columns(run).items()}
    columns = _COSTS | {_key(group, key): title for group in design.groups for key, title in scores.items()}
    headings = {_key(group, key): group.title for group in design.groups if group.title for key in scores}
    label_titles = (*[design.label_title] * bool(design.label_title), *design.shown_settings.values())

    measured = []
    for row in rows:
        of_runs = _scores(design, row, lambda run: {key: value for key, value in run.items() if key not in _COSTS})
        of_runs += ({key: run.get(key) for key in _COSTS} for run in row.by_group[design.groups[0].name])
        measured.append(row_of_scores(row.row.title, of_runs, list(columns), row.seeds, _labels(design, row)))
    baselines = _baselines(design, rows, list(columns), ("",) * len(label_titles))
    data = subject(runs[0]) if len(design.groups) == 1 else ""
    title = ". ".join(filter(None, [f"{name}: {design.title}", data]))
    title += ", from positions alone" * all(map(reads_positions_only, runs))
    title += " (synthetic data)" * any(run["synthetic"] for run in runs)
    return ScoreTable(title, columns, measured + baselines, notes_on(design, rows), label_titles, headings)


def _baseline(title: str, run: Metrics) -> Metrics:
    return baseline_rows(run).get(title, {})


def _baselines(
    design: TableDesign, rows: Sequence[RowResults], keys: Sequence[str], labels: tuple[str, ...]
) -> list[Row]:
    """A baseline has one row, unless the rows' own data gave it different scores, as with other training clips."""
    variants: dict[str, list[tuple[RowResults, Row]]] = {}
    for row in sorted(rows, key=lambda row: not row.is_complete):
        for title in dict.fromkeys(title for run in row.metrics for title in baseline_rows(run)):
            if title in variants and not row.is_complete:
                continue
            scores = _scores(design, row, functools.partial(_baseline, title))
            own, known = row_of_scores(title, scores, keys, labels=labels), variants.get(title, [])
            # Only noise on the boxes makes a baseline depend on the seed.
            own = dataclasses.replace(own, deviations=[deviation or None for deviation in own.deviations])
            if any(mean is not None for mean in own.means) and own not in (other for _, other in known):
                variants[title] = [*known, (row, own)]
    return [
        dataclasses.replace(baseline, title=f"{title} (as for {row.row.full_title})") if place else baseline
        for title, own in variants.items()
        for place, (row, baseline) in enumerate(own)
    ]


def _can_be_compared(runs: Iterable[Metrics]) -> bool:
    """The papers' models read the pixels of real data."""
    return any(not run["synthetic"] and not reads_positions_only(run) for run in runs)


def _official(design: TableDesign, measured: ScoreTable, rows: Sequence[RowResults]) -> ScoreTable | None:
    """The papers' figures come from their released evaluators, which count in another way."""
    runs = [run for row in rows for run in row.metrics if "official" in run and "grouping_ap" not in run]
    if design.quoted is None or not set(design.quoted.columns) - set(_COSTS) or not _can_be_compared(runs):
        return None
    columns = {key: title for key, title in measured.columns.items() if key not in _COSTS}
    official = [
        row_of_scores(
            f"{row.row.title}, official",
            _scores(design, row, lambda run: run.get("official", {})),
            list(columns),
            row.seeds,
            _labels(design, row),
        )
        for row in rows
    ]
    note = "Of the measured scores, only these can be compared with the paper's. The notes of the first table hold too."
    title = "The same runs, by the rules of the authors' evaluator"
    return ScoreTable(title, columns, official, [note], measured.label_titles, measured.headings)


def _quoted(quoted: Quoted, measured: ScoreTable, rows: Sequence[RowResults]) -> ScoreTable:
    columns = {key: measured.columns.get(key, key) for key in quoted.columns}
    figures = [
        Row(f"{title} (quoted)", [], list(values), [None] * len(values), tuple(labels))
        for (title, *labels), values in quoted.rows.items()
    ]
    notes = [f"gadjax has not measured these figures. {quoted.note}".strip()]
    runs = [run for row in rows for run in row.metrics]
    if any(run["synthetic"] for run in runs):
        notes.append("They are of the real data, so they can't be compared with the synthetic scores.")
    elif not _can_be_compared(runs):
        notes.append("The paper's models read pixels, so its figures can't be compared with scores from positions.")
    elif any(cell.departures for row in rows for cell in row.cells):
        notes.append("They are for the paper's own settings, and the measured runs had others.")
    title = f"Quoted from {quoted.source}"
    return ScoreTable(title, columns, figures, notes, measured.label_titles, measured.headings, shows_seeds=False)
