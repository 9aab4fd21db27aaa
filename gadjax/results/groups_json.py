"""`groups.json`: the groups with the user's own ids and frame numbers."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import NotRequired, TypedDict

import numpy as np

from data_pipelines.formats.fingerprints import GROUPS_FILE, OWN_FINGERPRINT, fingerprint_of_fields, is_unchanged
from data_pipelines.formats.groups_csv import read_groups
from data_pipelines.formats.tables import expected_fields, read_json
from data_pipelines.grouping import Group, Grouping, TrackId
from data_pipelines.scene import Scene
from gadjax.results.clock_times import clock_texts
from gadjax.results.people import PeopleRows, seconds_of
from gadjax.results.presentation import Presentation, PresentationFields
from gadjax.storage.versions import GROUPS_FORMAT

LABELS_FILE = "groups.csv"


class GroupEntry(TypedDict):
    id: int
    members: Sequence[TrackId]
    size: int
    activity: str | None
    score: float
    first_frame: int
    last_frame: int
    start_seconds: float | None
    end_seconds: float | None
    """These two are when those frames are shown, and are None without a frame rate."""
    start_time: NotRequired[str]
    end_time: NotRequired[str]
    zone: NotRequired[str | None]
    corrected: NotRequired[bool]
    """Every entry has this once any is corrected."""


class ReplacedEntry(TypedDict):
    id: int
    members: Sequence[TrackId]
    activity: str | None
    score: float
    first_frame: int
    last_frame: int


class PersonEntry(TypedDict):
    id: TrackId
    actions: Sequence[str]


class CorrectionFields(TypedDict):
    labels: str
    """This is the fingerprint of the `groups.csv` that was rendered."""
    replaced: list[ReplacedEntry]
    """These episodes of the model's were changed or removed. One that is restored gets its score back."""
    removed_tracks: list[TrackId]


class OriginFields(TypedDict):
    scene: str
    model: str
    notes: Sequence[str]
    """These are the notes that only reading the input and running the model can give."""
    activities: NotRequired[Sequence[str]]
    """These are the names that there were to choose from, where the episodes were named from their pixels."""


class Remembered(TypedDict, total=False):
    """`render` needs these, and earlier releases wrote none."""

    origin: OriginFields
    presentation: PresentationFields
    corrections: CorrectionFields


class GroupsFile(Remembered):
    groups: list[GroupEntry]
    outliers: Sequence[TrackId]
    notes: Sequence[str]
    people: NotRequired[list[PersonEntry]]
    """It is there if the model names actions."""
    terms: NotRequired[str]
    format_version: int
    fingerprints: dict[str, str]
    """Those of the other files that were written with it, by name."""
    own_fingerprint: NotRequired[str]


def group_entries(scene: Scene, found: Grouping, presentation: Presentation) -> list[GroupEntry]:
    if not found.groups:
        return []
    entries = []
    spans = [span or (0, 0) for span in scene.spans(found.groups)]
    seconds = seconds_of(scene, np.array(spans))
    known_seconds = seconds.tolist() if scene.fps else [(None, None)] * len(spans)
    listed = zip(found.numbers, found.groups, scene.sizes(found.groups), spans, known_seconds, strict=True)
    for number, group, size, (first, last), (start, end) in listed:
        entries.append(
            GroupEntry(
                id=number,
                members=group.members,
                size=size,
                activity=group.activity or None,
                score=round(group.score, 4),
                first_frame=first,
                last_frame=last,
                start_seconds=start,
                end_seconds=end,
            )
        )
    if presentation.start_time is not None:
        starts, ends = (clock_texts(presentation.start_time, column) for column in seconds.T)
        for entry, start_time, end_time in zip(entries, starts, ends, strict=True):
            entry["start_time"], entry["end_time"] = start_time, end_time
    if presentation.zones is not None:
        zones = PeopleRows(scene, found, presentation).zones_of_episodes(presentation.zones)
        for entry, zone in zip(entries, zones, strict=True):
            entry["zone"] = zone
    if any(group.corrected for group in found.groups):
        for entry, group in zip(entries, found.groups, strict=True):
            entry["corrected"] = group.corrected
    return entries


def write_groups_file(
    path: Path,
    entries: list[GroupEntry],
    found: Grouping,
    notes: Sequence[str],
    fingerprints: dict[str, str],
    remembered: Remembered,
) -> None:
    content = GroupsFile(
        groups=entries,
        outliers=found.outliers,
        notes=notes,
        terms=found.terms,
        format_version=GROUPS_FORMAT.version,
        fingerprints=fingerprints,
        **remembered,
    )
    if found.actions:
        content["people"] = [PersonEntry(id=person, actions=actions) for person, actions in found.actions.items()]
    content["own_fingerprint"] = fingerprint_of_fields(content)
    with path.open("w", encoding="utf-8") as file:
        json.dump(content, file, indent=1, ensure_ascii=False)
        file.write("\n")


def read_groups_file(path: Path) -> GroupsFile:
    stored = read_json(path)
    GROUPS_FORMAT.checked_version(path, stored["format_version"])
    return stored


def is_as_written(path: Path) -> bool:
    """It is `predict`'s own, and nobody has edited it."""
    try:
        stored = json.loads(path.read_bytes())
        GROUPS_FORMAT.checked_version(path, stored["format_version"])
        if OWN_FINGERPRINT in stored:
            return bool(stored[OWN_FINGERPRINT] == fingerprint_of_fields(stored))
        return _agrees_with_its_labels(path, stored)
    except json.JSONDecodeError, UnicodeError, OSError, KeyError, TypeError, AttributeError:
        return False


def _agrees_with_its_labels(path: Path, stored: GroupsFile) -> bool:
    """Earlier releases gave the file no fingerprint, but they wrote the same groups into `groups.csv`."""
    if not set(stored) <= set(GroupsFile.__annotations__):
        return False
    labels = path.with_name(LABELS_FILE)
    if not is_unchanged(labels, stored["fingerprints"].get(LABELS_FILE)):
        return True
    listed = {(frozenset(map(str, entry["members"])), entry["activity"] or "") for entry in stored["groups"]}
    return listed == {(frozenset(map(str, group.members)), group.activity) for group in read_groups(labels).groups}


def group_of_entry(entry: GroupEntry | ReplacedEntry) -> Group:
    return Group(
        tuple(entry["members"]),
        entry["activity"] or "",
        entry["score"],
        frames=(entry["first_frame"], entry["last_frame"]),
        name=str(entry["id"]),
        corrected=bool(entry.get("corrected")),
        number=entry["id"],
    )


def actions_in(stored: GroupsFile) -> dict[TrackId, tuple[str, ...]]:
    return {entry["id"]: tuple(entry["actions"]) for entry in stored.get("people", ())}


def offered_activities(stored: GroupsFile) -> tuple[str, ...]:
    return tuple(stored["origin"].get("activities", ())) if "origin" in stored else ()


def load_prediction(path: str | Path) -> Grouping:
    """The groups of a `groups.json`, or of the folder that holds it."""
    path = Path(path).expanduser()
    with expected_fields(path := path / GROUPS_FILE if path.is_dir() else path):
        stored = read_groups_file(path)
        groups = map(group_of_entry, stored["groups"])
        outliers, notes, terms = tuple(stored["outliers"]), tuple(stored["notes"]), stored.get("terms", "")
        return Grouping(tuple(groups), outliers, notes, terms, actions_in(stored), offered_activities(stored))
