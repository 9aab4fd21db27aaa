"""Runs side by side. Those that differ only in their seed share a row, and those on the same clips a table."""

import json
import os
import re
import statistics
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from data_pipelines.errors import InputError
from data_pipelines.formats.tables import expected_fields, read_json
from gadjax.config.parsing import KINDS
from gadjax.config.settings import Settings
from gadjax.evaluation.metrics.scores import Metrics
from gadjax.evaluation.published import PUBLISHED, SOURCE
from gadjax.evaluation.summary import baseline_rows, caveats, reads_positions_only, score_columns, subject
from gadjax.storage.workdir import Workdir

_SAME_CLIPS = ("benchmark", "data", "split", "clips", "synthetic", "notes", "protocol", "true_groups")


@dataclass(frozen=True)
class Row:
    title: str
    seeds: list[int]
    """Empty for what has no seed."""
    means: list[float | None]
    deviations: list[float | None]
    """The sample's standard deviation over two seeds or more."""
    labels: tuple[str, ...] = ()
    """These texts follow the title, under the table's `label_titles`."""


@dataclass(frozen=True)
class ScoreTable:
    title: str
    columns: dict[str, str]
    rows: list[Row]
    notes: list[str]
    label_titles: tuple[str, ...] = ()
    headings: Mapping[str, str] = field(default_factory=dict)
    """A column's key -> the heading that it shares with its neighbours."""
    shows_seeds: bool = True
    are_counts: bool = False
    reports: Mapping[str, Path] = field(default_factory=dict)
    """A row's title -> the folder of its lowest seed's report."""
    is_synthetic: bool = False


def compare(paths: Sequence[Path]) -> list[ScoreTable]:
    runs = {path: _read(path) for path in dict.fromkeys(path.resolve() for path in paths)}
    return [_table(some) for some in _parted(runs, lambda metrics: [metrics.get(key) for key in _SAME_CLIPS])]


def _metrics_file(path: Path) -> Path:
    files = (path, path / "metrics.json", path / "report" / "metrics.json")
    if (file := next(filter(Path.is_file, files), None)) is None:
        raise InputError(f"{path} has no metrics.json. Let its training finish, or score it with gadjax evaluate.")
    return file


def _read(path: Path) -> Metrics:
    file = _metrics_file(path)
    with expected_fields(file):
        metrics = read_json(file)
        subject(metrics), caveats(metrics), score_columns(metrics)  # they raise if a field is missing
    if "origin" not in metrics and (workdir := Workdir(file.parent.parent)).description.exists():
        metrics["origin"] = workdir.read().origin()  # the reports of earlier releases lack it
    return metrics


def _parted(runs: dict[Path, Metrics], key: Callable[[Metrics], object]) -> list[dict[Path, Metrics]]:
    parts: dict[str, dict[Path, Metrics]] = {}
    for path, metrics in runs.items():
        parts.setdefault(json.dumps(key(metrics), sort_keys=True), {})[path] = metrics
    return list(parts.values())


def _recipe(metrics: Metrics) -> dict[str, object]:
    """The settings that bear on the result, where they differ from the defaults, and the first weights."""
    settings = metrics.get("settings", {})
    defaults = KINDS.get(settings.get("model.kind"), Settings)().entries()
    usual = {entry.key for entry in defaults if entry.rules.has_no_effect or settings.get(entry.key) == entry.default}
    unusual = {key: value for key, value in settings.items() if key not in usual - {"model.kind"}}
    return unusual | {"origin": metrics.get("origin", {})}


def _recipes(runs: dict[Path, Metrics]) -> list[dict[Path, Metrics]]:
    """Runs with one seed and one config are no repeats: something that the report leaves out must differ."""
    recipes = []
    for some in _parted(runs, _recipe):
        are_repeats = len({metrics.get("seed") for metrics in some.values()} - {None}) == len(some)
        recipes += [some] if are_repeats else [{path: metrics} for path, metrics in some.items()]
    return recipes


def _titles(recipes: Sequence[dict[Path, Metrics]]) -> list[str]:
    """What the folders of each one's seeds have in common, below what all have."""
    names = []
    for runs in recipes:
        name = os.path.commonprefix([re.sub(r"(.report)?(.metrics\.json)?$", "", str(path)) for path in runs])  # noqa: RUF071
        name = re.sub(r"([-_./\\]s(eed)?)?[-_./\\]*\d*$", "", name) if len(runs) > 1 else name
        names.append(Path(re.sub(r"[-_./\\]seed[-_]?\d+$", "", name)))
    root = os.path.commonpath([name.parent for name in names])
    titles = [name.relative_to(root).as_posix() for name in names]
    return [
        title if titles.count(title) == 1 else next(iter(runs)).relative_to(root).as_posix()
        for title, runs in zip(titles, recipes, strict=True)
    ]


def row_of_scores(
    title: str,
    scores: Sequence[Metrics],
    keys: Sequence[str],
    seeds: Sequence[int | None] = (),
    labels: tuple[str, ...] = (),
) -> Row:
    """Each key gets its mean and spread over those of the `scores` that have it."""
    columns = [[one[key] for one in scores if one.get(key) is not None] for key in keys]
    return Row(
        title,
        sorted(seed for seed in seeds if seed is not None),
        [statistics.fmean(values) if values else None for values in columns],
        [statistics.stdev(values) if len(values) > 1 else None for values in columns],
        labels,
    )


def _row_of_seeds(title: str, runs: Sequence[Metrics], keys: Sequence[str], part: str = "") -> Row:
    """`part` names the scores within each run's, such as `official`."""
    return row_of_scores(title, [run[part] if part else run for run in runs], keys, [run.get("seed") for run in runs])


def _baselines(runs: dict[Path, Metrics], keys: Sequence[str]) -> list[Row]:
    """Runs whose training clips differ may have chosen different thresholds, and then each choice gets its rows."""
    choices, rows = _parted(runs, baseline_rows), []
    for some in choices:
        path, metrics = next(iter(some.items()))
        suffix = f" ({path.name})" if len(choices) > 1 else ""
        rows += [row_of_scores(title + suffix, [scores], keys) for title, scores in baseline_rows(metrics).items()]
    return rows


def _table(runs: dict[Path, Metrics]) -> ScoreTable:
    first, recipes = next(iter(runs.values())), _recipes(runs)
    columns = {key: title for metrics in runs.values() for key, title in score_columns(metrics).items()}
    notes = caveats(first)
    keys, quoted = list(columns), {} if first["synthetic"] else PUBLISHED.get(first.get("protocol", ""), {})
    rows, official_rows, reports = [], [], {}
    for title, recipe in zip(_titles(recipes), recipes, strict=True):
        seeds = list(recipe.values())
        _, lowest = min((metrics.get("seed") or 0, path) for path, metrics in recipe.items())
        reports[title] = _metrics_file(lowest).parent
        is_incomparable = bool(quoted) and reads_positions_only(seeds[0])
        rows.append(_row_of_seeds(f"{title} (positions only)" if is_incomparable else title, seeds, keys))
        if quoted and not is_incomparable and all("official" in run for run in seeds):
            official_rows.append(_row_of_seeds(f"{title}, official", seeds, keys, "official"))
    rows += _baselines(runs, keys)
    if any(len(row.seeds) > 1 for row in rows):
        notes.append("± is the standard deviation over seeds.")
    if official_rows:
        rows += official_rows
        for title, figures in quoted.items():
            rows.append(row_of_scores(f"{title} (quoted)", [dict(zip(keys, figures, strict=False))], keys))
        notes.append(
            f"Quoted figures are from {SOURCE}, with pixels. Only the official rows can be compared with them."
        )
    if quoted and any(map(reads_positions_only, runs.values())):
        notes.append("Scores from positions alone can't be compared with the paper's, whose models read pixels.")
    return ScoreTable(subject(first), columns, rows, notes, reports=reports, is_synthetic=first["synthetic"])
