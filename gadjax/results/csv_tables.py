"""`people.csv` and `episodes.csv`, in which a user's text stays text for a spreadsheet."""

import itertools
import re
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from data_pipelines.formats.tables import to_cell
from data_pipelines.grouping import Grouping, TrackId
from data_pipelines.scene import Scene
from gadjax.results.clock_times import StartTime, clock_texts
from gadjax.results.episodes import durations, table_of_entries
from gadjax.results.groups_json import GroupEntry
from gadjax.results.people import PeopleRows
from gadjax.results.presentation import Presentation

PEOPLE_FILE, EPISODES_FILE = "people.csv", "episodes.csv"
_NEEDS_QUOTES = re.compile(r'[",;\t\r\n]')
"""A spreadsheet may split at a semicolon or a tab too, and would run what comes after it."""
_PIECES_AT_ONCE = 2
_REPEATING_COLUMNS = ("frame", "seconds")


def write_tables(
    folder: Path, scene: Scene, found: Grouping, entries: list[GroupEntry], presentation: Presentation
) -> None:
    _write(folder / PEOPLE_FILE, PeopleRows(scene, found, presentation).pieces(), presentation.start_time)
    episodes = table_of_entries(entries, durations(scene, entries), presentation)
    episodes["members"] = pd.Categorical([" ".join(map(str, members)) for members in episodes["members"]])
    _write(folder / EPISODES_FILE, iter([episodes]), presentation.start_time)


def _write(path: Path, pieces: Iterable[pd.DataFrame], start_time: StartTime | None) -> None:
    """There is at least one piece, and all share their columns' categories."""
    pieces = iter(pieces)
    first = next(pieces)
    categories = {
        name: pa.array([_cell(value) for value in column.cat.categories], pa.string())
        for name, column in first.select_dtypes("category").items()
    }

    def texts(piece: pd.DataFrame, name: str) -> pa.Array:
        if name in categories:
            codes = piece[name].cat.codes.to_numpy()
            return categories[name].take(pa.array(codes, mask=codes < 0))
        if start_time is not None and name.endswith("time"):
            places, seconds = pd.factorize(piece[name.replace("time", "seconds")].to_numpy())
            return pa.array(clock_texts(start_time, seconds), pa.string()).take(places)
        values = pa.array(piece[name], from_pandas=True)
        if name in _REPEATING_COLUMNS:
            encoded = values.dictionary_encode()
            return encoded.dictionary.cast(pa.string()).take(encoded.indices)
        return values.cast(pa.string())

    def lines(piece: pd.DataFrame) -> pa.Buffer:
        """pyarrow's own writer would quote every text, and turn each row's frame and time into text anew."""
        rows = pc.binary_join_element_wise(*(texts(piece, name) for name in piece), ",", null_handling="replace")
        return pc.binary_join(pa.ListArray.from_arrays([0, len(rows)], rows), "\n")[0].as_buffer()

    pieces = itertools.chain([first] * bool(len(first)), pieces)
    with path.open("wb") as file, ThreadPoolExecutor(_PIECES_AT_ONCE) as pool:
        file.write(",".join(first).encode() + b"\n")
        while some := [*itertools.islice(pieces, _PIECES_AT_ONCE)]:
            for text in pool.map(lines, some):
                file.writelines([text, b"\n"])


def _cell(value: TrackId) -> str:
    text = str(to_cell(value))
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text
