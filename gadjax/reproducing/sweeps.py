"""A user's own table: `--config.KEY=A,B` gives a run for each value, and several such keys one for each combination."""

import itertools
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from data_pipelines.errors import InputError
from gadjax.api import load_config
from gadjax.config.parsing import parse, settings_of
from gadjax.config.settings import Entry
from gadjax.reproducing.cells import Cell
from gadjax.reproducing.design import ColumnGroup, MethodRow, TableDesign
from gadjax.reproducing.runs import training

_IN_BRACKETS = re.compile(r"\([^()]*\)")
_ONE_WORD = ("data.split", "clustering.clusters", "train.select_by")
"""These take text that is no choice from a list, and yet never holds a comma."""
_DECIDE_THE_KIND = ("model.kind", "train.init")


def swept_values(config: str, overrides: Mapping[str, str]) -> dict[str, list[str]]:
    """These are the keys that were given several values. A tuple, a path and free text keep their commas."""
    if not any("," in value for value in overrides.values()):
        return {}
    swept = {key: values for key, text in overrides.items() if len(values := _in_brackets(text)) > 1}
    first = dict(overrides) | {key: values[0] for key, values in swept.items()}
    entries = _entries(config, first)
    for key, text in overrides.items():
        if "," in text and key not in swept and (key not in entries or _is_never_listed(entries[key])):
            swept[key] = _listed(key, text)
    return {key: swept[key] for key in overrides if key in swept}


def _in_brackets(text: str) -> list[str]:
    """`(64,36),(128,72)` lists values of any type."""
    is_list = re.fullmatch(rf"\s*{_IN_BRACKETS.pattern}(\s*,\s*{_IN_BRACKETS.pattern})+\s*", text)
    return [value[1:-1] for value in _IN_BRACKETS.findall(text)] if is_list else []


def _entries(config: str, overrides: Mapping[str, str]) -> dict[str, Entry]:
    """The settings of this kind of model, with those of the plug-ins that it uses."""
    of_the_kind = {key: value for key, value in overrides.items() if key in _DECIDE_THE_KIND}
    if "model.kind" in of_the_kind:
        of_the_kind["model.kind"] = of_the_kind["model.kind"].split(",")[0].strip()
    settings = settings_of(load_config(config, of_the_kind))
    entries = {entry.key: entry for entry in settings.entries()}
    for key, text in overrides.items():
        if key in entries and entries[key].rules.plugin:
            for name in text.split(","):
                chosen = parse({"model.kind": settings.model.kind, key: name.strip()})
                entries = {entry.key: entry for entry in chosen.entries()} | entries
    return entries


def _is_never_listed(entry: Entry) -> bool:
    if isinstance(entry.default, str):
        return bool(entry.rules.choices) or entry.key in _ONE_WORD
    return not isinstance(entry.default, tuple)


def _listed(key: str, text: str) -> list[str]:
    values = [value.strip() for value in text.split(",")]
    # As in 0,001 or 10,000.
    if any(re.fullmatch(r"0\d+|", value) for value in values):
        raise InputError(
            f"{key} is {text!r}. Commas part the values of a sweep, as in 1,2,3, so write one number without any."
        )
    return values


def sweep_cells(
    config: str, overrides: Mapping[str, str], swept: Mapping[str, Sequence[str]], home: Path
) -> tuple[TableDesign, list[Cell]]:
    """Seeds share a row. So do values that mean the same, such as 0.1 and 0.10."""
    varied = {key: values for key, values in swept.items() if key != "seed"}
    seeds = [{"seed": seed} for seed in swept["seed"]] if "seed" in swept else [{}]
    fixed = tuple(f"{key}={value}" for key, value in overrides.items() if key not in swept)
    cells: dict[str, Cell] = {}
    for values in itertools.product(*varied.values()):
        changes = dict(zip(varied, values, strict=True))
        runs = [training(home, settings_of(load_config(config, {**overrides, **changes, **seed}))) for seed in seeds]
        paths = {entry.key for entry in runs[0].settings.entries() if entry.rules.path}
        name = ", ".join(f"{key}={Path(value).name if key in paths else value}" for key, value in changes.items())
        row = MethodRow(runs[0].name, name or Path(config).stem)
        stated = tuple(text for text in fixed if text.partition("=")[0] not in paths)
        cells.setdefault(row.name, Cell(row, ColumnGroup(), tuple({run.name: run for run in runs}.values()), stated))
    design = TableDesign(f"A sweep over {', '.join(swept)}", tuple(cell.row for cell in cells.values()))
    return design, list(cells.values())
