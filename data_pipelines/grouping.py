"""Who is with whom: the form of both labels and predictions."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from data_pipelines.errors import InputError
from data_pipelines.terminal import printable

TrackId = int | str
_AND = " + "


def id_order(track: TrackId) -> tuple[bool, TrackId]:
    """A sort key that puts numbers before names."""
    return isinstance(track, str), track


def joined_activities(names: Iterable[str]) -> str:
    """This is the `activity` of a group that does several things at once."""
    return _AND.join(names)


def group_iou(first: Collection[TrackId], second: Collection[TrackId]) -> float:
    shared = len(set(first).intersection(second))
    return shared / (len(first) + len(second) - shared)


@dataclass(frozen=True)
class Group:
    members: tuple[TrackId, ...]
    activity: str = ""
    """Empty where the labels name none. Multi-label data and models join several, as in `sitting + chatting`."""
    score: float = 1.0
    frames: tuple[int, int] | None = None
    """The first and the last frame, or None for the whole scene."""
    name: str = ""
    """Shared by the stretches of one group whose members come and go."""
    corrected: bool = False
    """A user made this episode, or changed the model's."""
    number: int | None = field(default=None, compare=False)
    """The id that a result folder has given it, which it keeps. Either all groups of a grouping have one, or none."""

    def __post_init__(self) -> None:
        if not self.members or len(set(self.members)) < len(self.members):
            raise InputError(f"A group needs members, each listed once, not {self.members}.")
        if self.frames is not None and self.frames[0] > self.frames[1]:
            raise InputError(f"The group {self.members} ends before it starts: its frames are {self.frames}.")

    @property
    def activities(self) -> tuple[str, ...]:
        """These are the names that `activity` joins."""
        return tuple(self.activity.split(_AND)) if self.activity else ()


@dataclass(frozen=True)
class Grouping:
    groups: tuple[Group, ...] = ()
    outliers: tuple[TrackId, ...] = ()
    notes: tuple[str, ...] = ()
    """Where the model met its limits."""
    terms: str = ""
    """The terms of use of the model that found the groups, if it has any."""
    actions: Mapping[TrackId, tuple[str, ...]] = field(default_factory=dict, hash=False)
    """What single people are doing, where that is known. In Social-CAD, it is the activity on a person's own row."""
    activities: tuple[str, ...] = ()
    """Where the groups were named from their pixels, these are the names that there were to choose from."""

    def __post_init__(self) -> None:
        outliers = set(self.outliers)
        if both := [member for group in self.groups for member in group.members if member in outliers]:
            raise InputError(f"{both[0]} is both a member of a group and an outlier.")

    @classmethod
    def among(
        cls,
        people: Iterable[TrackId],
        groups: Iterable[Group],
        actions: Mapping[TrackId, tuple[str, ...]] | None = None,
    ) -> "Grouping":
        """These groups, with everyone else as an outlier."""
        groups = tuple(groups)
        members = {member for group in groups for member in group.members}
        return cls(groups, tuple(person for person in people if person not in members), actions=actions or {})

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

    def lineages(self) -> list[int]:
        """Stretches get one number if they have the same members, or the same name and activity."""
        places: dict[object, list[TrackId]] = {}
        for place, group in enumerate(self.groups):
            if len(group.members) > 1:
                places.setdefault(frozenset(group.members), []).append(place)
            if group.name:
                places.setdefault((group.name, group.activity), []).append(place)
        every_place = range(len(self.groups))
        return Grouping.joined(every_place, places.values()).labels(every_place)

    def labels(self, people: Sequence[TrackId]) -> list[int]:
        """A number for each person, which only the members of one group share."""
        group_of = {member: number for number, group in enumerate(self.groups) for member in group.members}
        return [group_of.get(person, alone) for alone, person in enumerate(people, len(self.groups))]

    @property
    def numbers(self) -> list[int]:
        """Each group's id, counted from 1. The stretches of one group share theirs."""
        known: dict[str | int, int] = {}
        counted = (known.setdefault(group.name or place, len(known) + 1) for place, group in enumerate(self.groups))
        return [group.number or number for group, number in zip(self.groups, counted, strict=True)]

    @property
    def people(self) -> tuple[TrackId, ...]:
        return tuple(dict.fromkeys([*(member for group in self.groups for member in group.members), *self.outliers]))

    def at(self, frame: int) -> "Grouping":
        """The groups that hold in this frame, whether or not their members are in view then."""
        held = (one for one in self.groups if one.frames is None or one.frames[0] <= frame <= one.frames[1])
        return Grouping.among(self.people, held, self.actions)

    def at_least(self, size: int) -> "Grouping":
        """The members of smaller groups become outliers."""
        return Grouping.among(self.people, (one for one in self.groups if len(one.members) >= size), self.actions)

    def within(self, people: Sequence[TrackId]) -> "Grouping":
        """The groups of two or more that are left among these people."""
        return self.renamed({person: person for person in people}, people).at_least(2)

    def renamed(self, names: Mapping[TrackId, TrackId], people: Iterable[TrackId]) -> "Grouping":
        """Among these people. A member who has no new name leaves their group."""
        groups = []
        for group in self.groups:
            if members := tuple(names[member] for member in group.members if member in names):
                groups.append(replace(group, members=members))
        actions = {names[person]: own for person, own in self.actions.items() if person in names}
        return Grouping.among(people, groups, actions)

    def without_outliers(self, activity: str = "") -> "Grouping":
        """Each outlier becomes a group of one."""
        return Grouping((*self.groups, *(Group((person,), activity) for person in self.outliers)), actions=self.actions)

    def __str__(self) -> str:
        lines = [
            f"{group.activity or 'group'} ({group.score:.2f}): {', '.join(map(str, group.members))}"
            + (" in frames {} to {}".format(*group.frames) if group.frames else "")
            for group in self.groups
        ]
        outliers = f"outliers: {', '.join(map(str, self.outliers)) or 'none'}"
        actions = [f"{person}: {joined_activities(names)}" for person, names in self.actions.items()]
        return printable("\n".join([*lines, outliers, *actions, *self.notes]))
