"""From a table's design and a user's choices to the runs behind each of its cells."""

import functools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from data_pipelines.errors import InputError
from gadjax.config.files import SHIPPED, check_paths, load_config
from gadjax.config.parsing import changed, settings_of
from gadjax.config.settings import Settings
from gadjax.reproducing import small
from gadjax.reproducing.choices import Choices
from gadjax.reproducing.design import Changes, ColumnGroup, MethodRow, Recipe, TableDesign
from gadjax.reproducing.runs import Run, evaluation, training

_FOLDERS = {"cafe": "cafe", "social_cad": "social_cad", "panda": "panda"}
_FOLDERS |= dict.fromkeys(("jrdb", "jrdb_act", "jrdb_par"), "jrdb")
"""A folder of several data sets holds each format's under this name."""
_PLUGIN_SECTIONS = ("method.", "backbone.", "reader.", "benchmark.")
_MAY_DIFFER_UNSAID = ("seed", "data.root", "data.records", "data.detections", "data.truth_file")


@dataclass(frozen=True)
class Cell:
    """One row's scores in one group of columns."""

    row: MethodRow
    group: ColumnGroup
    runs: tuple[Run, ...]
    """There is one for each seed."""
    departures: tuple[str, ...] = ()
    """These say where its settings differ from the table's own, each as `key=value`."""


def cells_of(table: TableDesign, rows: Sequence[MethodRow], choices: Choices) -> list[Cell]:
    if choices.small and "data.root" in choices.overrides:
        raise InputError("--small generates its own data, so it takes no --config.data.root.")
    if table.needs_detections and not (choices.small or choices.overrides.get("data.detections")):
        raise InputError("This table needs a tracker's output. Pass --config.data.detections=DIR, as in docs/data.md.")
    cells = [_cell(table, row, group, choices) for row in rows for group in table.groups]
    for key, value in choices.overrides.items():
        if all(key in {*cell.row.changes, *cell.row.scored_with, *_fixed_by(cell.group)} for cell in cells):
            raise InputError(f"This table sets {key} itself. Choose among its rows with --rows.")
        if not any(key in run.settings.by_key() for run in runs_of(cells)):
            changed(cells[0].runs[0].settings, {key: value})  # it raises, with the nearest key
    return cells


def runs_of(cells: Iterable[Cell]) -> list[Run]:
    """Each run comes once, and after all that wait for fewer others."""
    runs = {one.name: one for cell in cells for run in cell.runs for one in run.lineage}
    return sorted(runs.values(), key=lambda run: len(run.lineage))


def _fixed_by(group: ColumnGroup) -> set[str]:
    return {*group.changes, *group.scored_with}


def _cell(table: TableDesign, row: MethodRow, group: ColumnGroup, choices: Choices) -> Cell:
    recipe, changes = row.recipe or group.recipe, {**group.changes, **row.changes}
    assert recipe is not None, f"The row {row.name} has no recipe."
    settings = _settings(table, recipe, changes, choices)
    check_paths(settings, choices.overrides)
    departures = _departures(settings, changed(_shipped(recipe.config), {**recipe.settings, **changes}))
    scored_with = _known(settings, group.scored_with) | dict(row.scored_with)
    if scored_with.get("data.format", settings.data.format) != settings.data.format:
        scored_with["data.root"] = _root(table, str(scored_with["data.format"]), choices)

    runs = []
    for seed in choices.seeds:
        crowd, own = None, dict[str, object](seed=seed)
        if row.proposals is not None:
            fold = {"data.fold": settings.data.fold, "data.folds": settings.data.folds}
            crowd = training(choices.home, _settings(table, row.proposals, own | fold, _for_proposals(choices)))
            own["model.proposals"] = crowd.folder
        runs.append(evaluation(training(choices.home, changed(settings, own), crowd), scored_with))
    return Cell(row, group, tuple(runs), departures)


def _for_proposals(choices: Choices) -> Choices:
    """A user's sizes and schedule are meant for the row's own model."""
    overrides = {key: value for key, value in choices.overrides.items() if key == "data.root"}
    return Choices(choices.home, overrides, small=choices.small)


def _settings(table: TableDesign, recipe: Recipe, changes: Changes, choices: Choices) -> Settings:
    """Each of these replaces what the earlier ones set: the recipe, --positions, --small, the user, and the row."""
    if choices.positions and recipe.from_positions is not None:
        recipe = recipe.from_positions
    settings = changed(_shipped(recipe.config), recipe.settings)
    if choices.positions:
        settings = changed(settings, _known(settings, {"model.backbone": "none"}))
    if choices.small:
        sizes = _known(settings, small.sizes(settings, choices.home, table.needs_detections))
        settings = changed(settings, sizes | dict(recipe.small))
    settings = changed(settings, _known(settings, choices.overrides) | dict(changes))
    if settings.data.generate:
        return settings  # it is written where its config, or the user, says
    return changed(settings, {"data.root": _root(table, settings.data.format, choices)})


def _root(table: TableDesign, data_format: str, choices: Choices) -> str:
    """The user's root is one data set's folder, or else the folder that holds them by their names."""
    folder = _FOLDERS.get(data_format, "")
    if choices.small:
        return str(small.data_folder(choices.home) / folder)
    if "data.root" not in choices.overrides:
        return str(Path("data") / folder)
    root = Path(str(choices.overrides["data.root"])).expanduser()
    if data_format == "mixture":
        is_of_one_set = root.is_dir() and not any((root / name).is_dir() for name in _FOLDERS.values())
        return str(root.resolve().parent if is_of_one_set else root)
    has_several_sets = len({group.recipe.config for group in table.groups if group.recipe}) > 1
    return str(root / folder if has_several_sets or (root / folder).is_dir() else root)


@functools.cache
def _shipped(name: str) -> Settings:
    return settings_of(load_config(SHIPPED / f"{name}.py"))


def _known(settings: Settings, changes: Changes) -> dict[str, object]:
    """A table may mix kinds of model, and each takes the keys that it has."""
    keys = settings.by_key()
    return {key: value for key, value in changes.items() if key in keys or key.startswith(_PLUGIN_SECTIONS)}


def _departures(settings: Settings, designed: Settings) -> tuple[str, ...]:
    """A table may be shared, so of a path only its last name is given."""
    values, departures = designed.by_key(), []
    for key, value, _, rules in settings.entries():
        if value != values.get(key) and not (rules.has_no_effect or key in _MAY_DIFFER_UNSAID):
            departures.append(f"{key}={as_typed(Path(str(value)).name if rules.path else value)}")
    return tuple(departures)


def as_typed(value: object) -> str:
    """The value is spelled as the command line takes it."""
    if isinstance(value, tuple):
        return ",".join(map(str, value)) or "()"
    return str(value).lower() if isinstance(value, bool | None) else str(value)
