"""The two tables as DataFrames, from a scene and its groups or from a result folder."""

import os
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from data_pipelines.errors import InputError
from data_pipelines.formats.fingerprints import GROUPS_FILE, is_unchanged
from data_pipelines.formats.tables import expected_fields, from_cell, to_cell
from data_pipelines.grouping import Grouping, id_order
from data_pipelines.output import make_whole
from data_pipelines.scene import Scene
from data_pipelines.terminal import console
from gadjax.results import episodes, people
from gadjax.results.clock_times import StartTime, clock_times
from gadjax.results.csv_tables import EPISODES_FILE, PEOPLE_FILE
from gadjax.results.groups_json import LABELS_FILE, GroupsFile, read_groups_file
from gadjax.results.presentation import Presentation, ZoneSource

_PEOPLES_TYPES = {
    **dict.fromkeys(("frame", "group"), pa.int64()),
    **dict.fromkeys(("seconds", "x", "y", "w", "h", "ground_x", "ground_y"), pa.float64()),
    **dict.fromkeys(("id", "activity", "actions", "time", "zone"), pa.dictionary(pa.int32(), pa.string())),
}


def people_table(
    source: Scene | str | Path,
    found: Grouping | None = None,
    *,
    start_time: str | StartTime | None = None,
    zones: ZoneSource | None = None,
) -> pd.DataFrame:
    """This has a row for each person in each frame, as `people.csv` has. Give a scene and its groups, or a folder."""
    if isinstance(source, Scene) and found is not None:
        return people.people_table(source, found, Presentation.asked(True, False, start_time, zones).for_scene(source))
    folder, stored = _opened(source, PEOPLE_FILE, found, start_time, zones)
    presentation = Presentation.stored_in(folder)
    with expected_fields(folder / PEOPLE_FILE):
        table = _read(folder / PEOPLE_FILE)
        ids = sorted(
            {*stored["outliers"], *(one for entry in stored["groups"] for one in entry["members"])}, key=id_order
        )
        table["id"] = table["id"].cat.set_categories([str(to_cell(one)) for one in ids]).cat.rename_categories(ids)
        activities = people.as_categories([entry["activity"] for entry in stored["groups"]]).categories
        table["activity"] = table["activity"].cat.rename_categories(from_cell).cat.set_categories(activities)
        if "actions" in table:
            actions = table["actions"].cat.rename_categories(from_cell)
            table["actions"] = actions.cat.reorder_categories(actions.cat.categories.sort_values())
        if presentation.zones is not None:
            table["zone"] = table["zone"].cat.rename_categories(from_cell).cat.set_categories(presentation.zones.names)
        if presentation.start_time is not None:
            table["time"] = clock_times(presentation.start_time, table["seconds"].to_numpy())
    return table


def episode_table(
    source: Scene | str | Path,
    found: Grouping | None = None,
    *,
    start_time: str | StartTime | None = None,
    zones: ZoneSource | None = None,
) -> pd.DataFrame:
    """This has a row for each episode, as `episodes.csv` has. Give a scene and its groups, or a folder."""
    if isinstance(source, Scene) and found is not None:
        presentation = Presentation.asked(True, False, start_time, zones).for_scene(source)
        return episodes.episode_table(source, found, presentation)
    folder, stored = _opened(source, EPISODES_FILE, found, start_time, zones)
    with expected_fields(folder / EPISODES_FILE):
        seconds = pd.read_csv(folder / EPISODES_FILE, usecols=["duration_seconds"], skip_blank_lines=False)
        return episodes.table_of_entries(
            stored["groups"], np.ravel(seconds).astype(float), Presentation.stored_in(folder)
        )


def _opened(source: Scene | str | Path, name: str, *for_scenes: object) -> tuple[Path, GroupsFile]:
    if not isinstance(source, str | os.PathLike):
        raise InputError("Give a scene and the groups that a model found in it, or a result folder.")
    if any(argument is not None for argument in for_scenes):
        raise InputError("A result folder has its own groups, start time and zones. gadjax render changes them.")
    make_whole(folder := Path(source).expanduser())
    if not (folder / GROUPS_FILE).is_file():
        raise InputError(f"{folder} is no result of gadjax predict, since it has no {GROUPS_FILE}.")
    with expected_fields(folder / GROUPS_FILE):
        stored = read_groups_file(folder / GROUPS_FILE)
        marks = stored["fingerprints"]
        labels = stored["corrections"]["labels"] if "corrections" in stored else marks.get(LABELS_FILE)
    if not (folder / name).exists():
        raise InputError(f"{folder} has no {name}. This writes it: gadjax render {folder}")
    if not is_unchanged(folder / name, marks.get(name)):
        raise InputError(f"{folder / name} was edited. Read it with pandas, or move it away and render {folder} again.")
    if not is_unchanged(folder / LABELS_FILE, labels):
        console.print(f"{folder / LABELS_FILE} has corrections that the tables lack. Run: gadjax render {folder}")
    return folder, stored


def _read(path: Path) -> pd.DataFrame:
    """Only an empty cell is missing, since an id or an activity may be NA."""
    cells = pyarrow.csv.ConvertOptions(column_types=_PEOPLES_TYPES, null_values=[""], strings_can_be_null=True)
    table = pyarrow.csv.read_csv(
        path, parse_options=pyarrow.csv.ParseOptions(newlines_in_values=True), convert_options=cells
    )
    return table.to_pandas(types_mapper={pa.int64(): pd.Int64Dtype()}.get).astype({"frame": "int64"})
