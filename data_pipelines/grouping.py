"""Who is with whom: the form of both labels and predictions."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

TrackId = int | str


def id_order(track: TrackId) -> tuple[bool, TrackId]:
    """A sort key that puts numbers before names."""
    return isinstance(track, str), track


@dataclass(frozen=True)
class Group:
    members: tuple[TrackId, ...]
    activity: str = ""
    """Empty where the labels name none."""
    score: float = 1.0
    frames: tuple[int, int] | None = None
    """The first and the last frame, or None for the whole scene."""
    name: str = ""
    """Shared by the stretches of one group whose members come and go."""


@dataclass(frozen=True)
class Grouping:
    groups: tuple[Group, ...] = ()
    outliers: tuple[TrackId, ...] = ()
    notes: tuple[str, ...] = ()
    """Where the model met its limits."""

    @classmethod
    def among(cls, people: Iterable[TrackId], groups: Iterable[Group]) -> "Grouping":
        """These groups, with everyone else as an outlier."""
        groups = tuple(groups)
        members = {member for group in groups for member in group.members}
        return cls(groups, tuple(person for person in people if person not in members))

    @classmethod
    def by_votes(cls, people: Iterable[TrackId], votes: Iterable[tuple[TrackId, int]]) -> "Grouping":
        """From each row's track and group number. A track takes its commonest number, or the lowest of several."""
        main: dict[TrackId, int] = {}
        for (track, label), _ in sorted(Counter(votes).items(), key=lambda vote: (-vote[1], vote[0][1])):
            main.setdefault(track, label)
        members: dict[int, list[TrackId]] = {}
        for track in (people := tuple(people)):
            members.setdefault(main[track], []).append(track)
        return cls.among(people, (Group(tuple(tracks)) for tracks in members.values() if len(tracks) > 1))

    @classmethod
    def joined(cls, people: Sequence[TrackId], lists: Iterable[Iterable[TrackId]]) -> "Grouping":
        """Lists that share a person are one group. Ids that are not among `people` are ignored."""
        known = set(people)
        group_of: dict[TrackId, frozenset[TrackId]] = {}
        for listed in lists:
            members = frozenset[TrackId]().union(*(group_of.get(track, {track}) for track in listed if track in known))
            group_of |= dict.fromkeys(members, members)
        groups = dict.fromkeys(group_of[track] for track in people if len(group_of.get(track, ())) > 1)
        return cls.among(people, (Group(tuple(sorted(members, key=id_order))) for members in groups))

    def labels(self, people: Sequence[TrackId]) -> list[int]:
        """A number for each person, which only the members of one group share."""
        group_of = {member: number for number, group in enumerate(self.groups) for member in group.members}
        return [group_of.get(person, alone) for alone, person in enumerate(people, len(self.groups))]

    @property
    def numbers(self) -> list[int]:
        """Each group's id, counted from 1. The stretches of one group share theirs."""
        known: dict[str | int, int] = {}
        return [known.setdefault(group.name or place, len(known) + 1) for place, group in enumerate(self.groups)]

    @property
    def people(self) -> tuple[TrackId, ...]:
        return tuple(dict.fromkeys([*(member for group in self.groups for member in group.members), *self.outliers]))

    def at_least(self, size: int) -> "Grouping":
        """The members of smaller groups become outliers."""
        return Grouping.among(self.people, (group for group in self.groups if len(group.members) >= size))

    def within(self, people: Sequence[TrackId]) -> "Grouping":
        """The groups of two or more that are left among these people."""
        known = set(people)
        groups = (replace(group, members=tuple(filter(known.__contains__, group.members))) for group in self.groups)
        return Grouping.among(people, groups).at_least(2)

    def renamed(self, names: Mapping[TrackId, TrackId], people: Iterable[TrackId]) -> "Grouping":
        """Among these people. A member who has no new name leaves their group."""
        groups = (replace(one, members=tuple(names[m] for m in one.members if m in names)) for one in self.groups)
        return Grouping.among(people, (group for group in groups if group.members))

    def without_outliers(self, activity: str = "") -> "Grouping":
        """Each outlier becomes a group of one."""
        return Grouping((*self.groups, *(Group((person,), activity) for person in self.outliers)))

    def __str__(self) -> str:
        lines = [
            f"{group.activity or 'group'} ({group.score:.2f}): {', '.join(map(str, group.members))}"
            + (" in frames {} to {}".format(*group.frames) if group.frames else "")
            for group in self.groups
        ]
        return "\n".join([*lines, f"outliers: {', '.join(map(str, self.outliers)) or 'none'}", *self.notes])
