"""`groups.csv`: `track,group`, then optionally `activity`, `first_frame` and `last_frame`."""

import csv
import dataclasses
import itertools
import re
import unicodedata
from collections.abc import Collection, Sequence
from pathlib import Path

import numpy as np

from data_pipelines.errors import InputError
from data_pipelines.formats.headers import ColumnNames, plain
from data_pipelines.formats.tables import NO_VALUE, Table, read_table, to_cell
from data_pipelines.formats.track_columns import ID_SPELLINGS
from data_pipelines.grouping import Group, Grouping, TrackId, id_order


def _frame_spellings(*words: str) -> list[str]:
    forms = ("{}", "{}frame", "frame{}", "{}frameid", "{}frameidx", "{}frameindex", "{}framenumber")
    return [form.format(word) for word in words for form in forms]


_LAYOUT = ("track", "group", "activity", "first_frame", "last_frame")
_NAMES = ColumnNames(
    _LAYOUT,
    {"track": ID_SPELLINGS, "group": ("groupid",), "first_frame": ("start",), "last_frame": ("end",)},
    {
        "track": ("member", "memberid", "objid", "pid", "tid", "agentid", "subject", "subjectid", "tracks"),
        "group": ("groupname", "groupnumber", "groupno", "grouplabel", "gid", "cluster", "clusterid", "groups"),
        "activity": ("action", "actions", "activities", "activityname", "groupactivity", "behaviour", "behavior"),
        "first_frame": _frame_spellings("first", "start", "begin", "from", "min", "in", "onset"),
        "last_frame": _frame_spellings("last", "end", "stop", "to", "until", "max", "out", "offset", "final"),
    },
)
_ALONE = (*NO_VALUE, "alone", "single", "solo", "individual", "outlier", "no group")
_ABOUT_TIME = re.compile(r"frame|time|second|^(t|from|to)?(start|begin|end|stop)|^(from|to)?(s|sec|ms)$")
END_OF_TIME = 2**53


def read_groups(path: Path, people: Collection[TrackId] | None = None) -> Grouping:
    """The groups among `people`. Unlisted tracks are alone, and so are those whose group is empty, NA or -1.

    Where members of one group have different spans, it becomes one `Group` for each stretch of constant membership.
    """
    table = read_table(path, _NAMES, text=_LAYOUT[:3])
    if not table.has_header and not len(table):
        raise InputError(f"{path} is empty. A scene without groups still needs the header track,group.")
    if not {"track", "group"} <= set(table.cells):
        raise InputError(f"{path}: the header needs a track and a group column.")
    notes = _check_other_columns(table)
    tracks, labels = table.ids("track"), table.ids("group", required=False)
    activities = [unicodedata.normalize("NFC", activity).replace("\xa0", " ") for activity in table.texts("activity")]
    first, last = table.integers("first_frame", default=0), table.integers("last_frame", default=END_OF_TIME)
    table.refuse(first > last, "it comes after last_frame.", "first_frame")
    if people is not None:
        known = set(people)
        table.refuse(np.array([track not in known for track in tracks]), "the tracks file has no such id.", "track")

    rows_of_group: dict[TrackId, list[int]] = {}
    rows_of_track: dict[TrackId, list[int]] = {}
    for row, (track, label) in enumerate(zip(tracks, labels, strict=True)):
        if label != -1 and str(label).lower() not in _ALONE:
            for other in rows_of_track.setdefault(track, []):
                if labels[other] != label and first[row] <= last[other] and first[other] <= last[row]:
                    table.refuse(np.arange(len(table)) == row, "this track is in two groups at once.", "track")
            rows_of_track[track].append(row)
            rows_of_group.setdefault(label, []).append(row)

    groups = []
    for label in sorted(rows_of_group, key=id_order):
        rows = rows_of_group[label]
        for start, stop in itertools.pairwise(np.unique([first[rows], last[rows] + 1]).tolist()):
            active = [row for row in rows if first[row] <= start <= last[row]]
            named = [row for row in active if activities[row]]
            if clash := [row for row in named if activities[row].casefold() != activities[named[0]].casefold()]:
                reason = f"another member of this group has '{activities[named[0]]}'."
                table.refuse(np.arange(len(table)) == clash[0], reason, "activity")
            if members := tuple(sorted({tracks[row] for row in active}, key=id_order)):
                span = None if (start, stop - 1) == (0, END_OF_TIME) else (start, stop - 1)
                groups.append(Group(members, activities[named[0]] if named else "", frames=span, name=str(label)))
    grouping = Grouping.among(sorted(set(tracks), key=id_order) if people is None else people, groups)
    return dataclasses.replace(grouping, notes=notes)


def _check_other_columns(table: Table) -> tuple[str, ...]:
    """A column that says when would change the labels, so it is refused. Others get a note."""
    titles = [table.title(column) for column in table.unknown_columns if table.titles.get(column)]
    about_time = [title for title in titles if _ABOUT_TIME.search(plain(title))]
    if about_time and not {"first_frame", "last_frame"} <= set(table.cells):
        raise InputError(
            f"{table.path}: the column {about_time[0]} seems to say when a group holds. Give that in frame numbers as "
            "first_frame and last_frame, or remove the column."
        )
    return (f"In {table.path.parent.name}/{table.path.name}, these columns are ignored: {', '.join(titles)}.",) * bool(
        titles
    )


def write_groups(path: Path, groups: Sequence[Group]) -> None:
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(_LAYOUT)
        for number, group in zip(Grouping(tuple(groups)).numbers, groups, strict=True):
            span = group.frames or ("", "")
            writer.writerows((to_cell(member), number, to_cell(group.activity), *span) for member in group.members)
