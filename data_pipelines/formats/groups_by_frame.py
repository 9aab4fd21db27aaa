"""`groups_by_frame.csv`: `frame,members`, with a row for each group at each labelled instant."""

import re
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

import numpy as np

from data_pipelines.errors import InputError
from data_pipelines.formats.headers import ColumnNames
from data_pipelines.formats.tables import NO_VALUE, as_id, read_table
from data_pipelines.grouping import TrackId

GROUPS_BY_FRAME = "groups_by_frame.csv"
_NAMES = ColumnNames(
    ("frame", "members", "activity"),
    {"members": ("tracks", "ids", "people")},
    {"activity": ("situation", "action", "groupactivity", "behaviour", "behavior")},
)


class ListedGroup(NamedTuple):
    frame: int
    members: tuple[TrackId, ...]
    """With fewer than two, the row says only that its frame is labelled."""
    activity: str


def read_groups_by_frame(path: Path, people: Collection[TrackId]) -> list[ListedGroup]:
    """Spaces separate the members. Someone who is listed both alone and in a group is in the group."""
    table = read_table(path, _NAMES, text=("members", "activity"))
    if not table.has_header or not {"frame", "members"} <= set(table.cells):
        raise InputError(f"{path} needs the header frame,members. A row such as `45,1 2 7` is a group in frame 45.")
    # A comma between members would push all but the first into columns that have no title.
    for column in table.unknown_columns:
        if not table.titles.get(column):
            is_filled = table.cells[column].notna().to_numpy()
            table.refuse(is_filled, "it has more cells than the header. Put spaces between the members.")
    columns = zip(table.integers("frame", low=0).tolist(), table.texts("members"), table.texts("activity"), strict=True)
    known, listed = set(people), []
    group_of: dict[tuple[int, TrackId], set[TrackId]] = {}
    for row, (frame, text, activity) in enumerate(columns):
        members = _members(text, known)
        for member in members:
            if member not in known:
                table.refuse(np.arange(len(table)) == row, f"the tracks file has no id {member}.", "members")
            if len(members) > 1 and group_of.setdefault((frame, member), set(members)) != set(members):
                table.refuse(np.arange(len(table)) == row, f"{member} is in two groups in frame {frame}.", "members")
        listed.append(ListedGroup(frame, members, activity))
    return listed


def _members(text: str, people: Collection[TrackId]) -> tuple[TrackId, ...]:
    """A list as Python writes it is fine too, and so is a word for nobody."""
    if text.lower() in NO_VALUE and text not in people:
        return ()
    return tuple(dict.fromkeys(map(as_id, re.findall(r"[^\s,;\[\]()']+", text))))
