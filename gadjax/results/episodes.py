"""The table of episodes, which has a row for each entry of `groups.json`."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from jaxtyping import Float

from data_pipelines.grouping import Grouping
from data_pipelines.scene import Scene
from gadjax.results.clock_times import clock_times
from gadjax.results.groups_json import GroupEntry, group_entries
from gadjax.results.people import MILLI
from gadjax.results.presentation import Presentation

_TYPES = {
    "id": "int64",
    "members": object,
    "size": "int64",
    "activity": "category",
    "score": float,
    "first_frame": "int64",
    "last_frame": "int64",
    "start_seconds": float,
    "end_seconds": float,
}


def episode_table(scene: Scene, found: Grouping, presentation: Presentation) -> pd.DataFrame:
    """The columns are an entry's fields, with `group` for its id, and `duration_seconds` and `corrected`."""
    entries = group_entries(scene, found, presentation)
    return table_of_entries(entries, durations(scene, entries), presentation)


def durations(scene: Scene, entries: Sequence[GroupEntry]) -> Float[np.ndarray, " E"]:
    """An episode lasts until the tracked frame after its last is due. Without a frame rate, the seconds are NaN."""
    if not (scene.fps and entries):
        return np.full(len(entries), np.nan)
    step = np.median(np.diff(scene.seconds)) if len(scene.frames) > 1 else 1 / scene.fps
    start, end = scene.video_seconds(np.array([(entry["first_frame"], entry["last_frame"]) for entry in entries])).T
    return (end - start + step).round(MILLI)


def table_of_entries(
    entries: Sequence[GroupEntry], seconds: Float[np.ndarray, " E"], presentation: Presentation
) -> pd.DataFrame:
    """The episodes last so many `seconds`."""
    table = pd.DataFrame(entries, columns=[*_TYPES]).astype(_TYPES).rename(columns={"id": "group"})
    table["members"] = table["members"].map(tuple)
    table["duration_seconds"] = seconds
    table["corrected"] = np.array([entry.get("corrected", False) for entry in entries], bool)
    if presentation.start_time is not None:
        for end in ("start", "end"):
            table[f"{end}_time"] = clock_times(presentation.start_time, table[f"{end}_seconds"].to_numpy())
    if presentation.zones is not None:
        table["zone"] = pd.Categorical([entry["zone"] for entry in entries], presentation.zones.names)
    return table
