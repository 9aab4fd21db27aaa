"""A user's `groups.csv` becomes episodes. Those that are still the model's keep its score, and the rest are marked."""

import dataclasses
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from data_pipelines.formats.fingerprints import GROUPS_FILE, fingerprint
from data_pipelines.formats.groups_csv import END_OF_TIME, read_groups
from data_pipelines.formats.tables import expected_fields
from data_pipelines.grouping import Group, Grouping, TrackId, id_order
from data_pipelines.scene import Scene
from gadjax.results.groups_json import (
    LABELS_FILE,
    CorrectionFields,
    ReplacedEntry,
    actions_in,
    group_of_entry,
    offered_activities,
    read_groups_file,
)

_Key = tuple[frozenset[TrackId], str, tuple[int, int] | None]
_MOST_NAMED = 10
_LARGEST_NUMBER = 10**9


@dataclass(frozen=True)
class ModelsAnswer:
    """This is what the model found, before any correction."""

    episodes: tuple[Group, ...] = ()
    people: frozenset[TrackId] = frozenset()
    """These ids have had a track."""
    notes: tuple[str, ...] = ()
    terms: str = ""
    activities: tuple[str, ...] = ()
    model: str = ""
    scene_name: str = ""
    actions: Mapping[TrackId, tuple[str, ...]] = dataclasses.field(default_factory=dict)

    @classmethod
    def stored_in(cls, folder: Path) -> "ModelsAnswer":
        """In a scene folder that is no result, all groups are the user's."""
        if not (path := folder / GROUPS_FILE).exists():
            return cls()
        with expected_fields(path):
            stored = read_groups_file(path)
            corrections, origin = stored.get("corrections"), stored.get("origin")
            listed = [*map(group_of_entry, stored["groups"])]
            listed += map(group_of_entry, corrections["replaced"] if corrections else ())
            people = {*stored["outliers"], *(member for group in listed for member in group.members)}
            return cls(
                tuple(group for group in listed if not group.corrected),
                frozenset(people.union(corrections["removed_tracks"] if corrections else ())),
                tuple(origin["notes"] if origin else stored["notes"]),
                stored.get("terms", ""),
                offered_activities(stored),
                *((origin["model"], origin["scene"]) if origin else ("", "")),
                actions=actions_in(stored),
            )


@dataclass(frozen=True)
class Corrected:
    found: Grouping
    fields: CorrectionFields
    notes: tuple[str, ...]
    """They are about the user's files as they are now."""


def corrected(folder: Path, scene: Scene, answer: ModelsAnswer) -> Corrected:
    """An id that has lost its track leaves its groups. One that never had any is a slip, and is refused."""
    removed = answer.people.difference(scene.ids)
    version = fingerprint(labels_file := folder / LABELS_FILE)
    labels = read_groups(labels_file, [*scene.ids, *removed])
    stretches = labels.renamed({track: track for track in scene.ids}, scene.ids).groups
    models = {_key(group): group for group in answer.episodes}
    episodes = [*_joined(scene, [*_in_view(scene, stretches)], models)]
    marked = [
        dataclasses.replace(group, members=models[key].members, score=models[key].score)
        if (key := _key(group)) in models
        else dataclasses.replace(group, corrected=True)
        for group, size in zip(episodes, scene.sizes(episodes), strict=True)
        if size > 1 or _key(group) in models
    ]
    standing = {_key(group): group for group in _numbered(marked)}
    in_order = (
        [standing[key] for key in models] if standing.keys() == models.keys() else sorted(standing.values(), key=_order)
    )
    actions = {person: own for person, own in answer.actions.items() if person not in removed}
    found = Grouping.among(scene.ids, in_order, actions)

    replaced = sorted((group for key, group in models.items() if key not in standing), key=_order)
    fields = CorrectionFields(
        labels=version,
        replaced=[_entry(group) for group in replaced],
        removed_tracks=sorted(removed, key=id_order),
    )
    notes = [*labels.notes]
    if (count := sum(group.corrected for group in marked)) or replaced:
        notes.append(f"Corrections replace {len(replaced):,} of the model's {len(models):,} episodes with {count:,}.")
    if stray := sorted(removed.intersection(one for group in labels.groups for one in group.members), key=id_order):
        notes.append(f"{LABELS_FILE} names {_some(stray)}, whose tracks are gone. Remove their rows before training.")
    never_meet = {group.name for group in labels.groups if len(group.members) > 1} - {group.name for group in marked}
    if never_meet:
        notes.append(f"Left out, since no two members are in view at once: group {_some(sorted(never_meet))}.")
    found = dataclasses.replace(found, notes=answer.notes, terms=answer.terms, activities=answer.activities)
    return Corrected(found, fields, tuple(notes))


def _key(group: Group) -> _Key:
    """A group's number is no part of it, since renumbering corrects nothing."""
    return frozenset(group.members), group.activity, group.frames


def _span(group: Group) -> tuple[int, int]:
    return group.frames or (0, END_OF_TIME)


def _order(group: Group) -> tuple[tuple[int, int], list[tuple[bool, TrackId]]]:
    return _span(group), sorted(map(id_order, group.members))


def _in_view(scene: Scene, stretches: Sequence[Group]) -> Iterator[Group]:
    """A stated end is cut back to when a member is in view, and an open one to when two are."""
    for group, (frames, _), together in zip(
        stretches, scene.attendance(stretches), scene.together(stretches), strict=True
    ):
        if together is not None:
            first, last = _span(group)
            first = together[0] if group.frames is None or first < scene.frames[0] else int(frames[0])
            last = together[1] if last == END_OF_TIME else int(frames[-1])
            yield dataclasses.replace(group, frames=(first, last))


def _joined(scene: Scene, stretches: Sequence[Group], models: dict[_Key, Group]) -> Iterator[Group]:
    """Where the next stretch changes nothing, no episode starts, unless the model itself started one there."""
    held = None
    for group in stretches:
        if held is not None:
            is_same = (held.name, held.members, held.activity) == (group.name, group.members, group.activity)
            end, start = scene.frames.searchsorted([_span(held)[1], _span(group)[0]])
            if is_same and start == end + 1 and not (_key(held) in models and _key(group) in models):
                group = dataclasses.replace(group, frames=(_span(held)[0], _span(group)[1]))
            else:
                yield held
        held = group
    if held is not None:
        yield held


def _numbered(groups: Sequence[Group]) -> list[Group]:
    """Groups keep the numbers that `groups.csv` gives them, and those with names get the next free ones."""
    names = dict.fromkeys(group.name for group in groups)
    numbers = {name: int(name) for name in names if name.isascii() and name.isdigit() and name[0] != "0"}
    numbers = {name: number for name, number in numbers.items() if number < _LARGEST_NUMBER}
    others = (name for name in names if name not in numbers)
    numbers = numbers | {name: number for number, name in enumerate(others, max(numbers.values(), default=0) + 1)}
    return [dataclasses.replace(group, number=numbers[group.name]) for group in groups]


def _entry(group: Group) -> ReplacedEntry:
    first, last = _span(group)
    return ReplacedEntry(
        id=int(group.name),
        members=group.members,
        activity=group.activity or None,
        score=group.score,
        first_frame=first,
        last_frame=last,
    )


def _some(names: Sequence[TrackId]) -> str:
    return ", ".join(map(str, names[:_MOST_NAMED])) + " and more" * (len(names) > _MOST_NAMED)
