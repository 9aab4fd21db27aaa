"""Who is with whom: the form of both labels and predictions."""

from collections.abc import Iterable, Sequence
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

    @classmethod
    def among(cls, people: Iterable[TrackId], groups: Iterable[Group]) -> "Grouping":
        """These groups, with everyone else as an outlier."""
        groups = tuple(groups)
        members = {member for group in groups for member in group.members}
        return cls(groups, tuple(person for person in people if person not in members))

    @property
    def people(self) -> tuple[TrackId, ...]:
        return tuple(dict.fromkeys([*(member for group in self.groups for member in group.members), *self.outliers]))

    def at_least(self, size: int) -> "Grouping":
        """The members of smaller groups become outliers."""
        return Grouping.among(self.people, (group for group in self.groups if len(group.members) >= size))

    def within(self, people: Sequence[TrackId]) -> "Grouping":
        """The groups of two or more that are left among these people."""
        groups = (replace(group, members=tuple(filter(people.__contains__, group.members))) for group in self.groups)
        return Grouping.among(people, groups).at_least(2)

    def without_outliers(self, activity: str = "") -> "Grouping":
        """Each outlier becomes a group of one."""
        return Grouping((*self.groups, *(Group((person,), activity) for person in self.outliers)))

    def __str__(self) -> str:
        lines = [
            f"{group.activity or 'group'} ({group.score:.2f}): {', '.join(map(str, group.members))}"
            for group in self.groups
        ]
        return "\n".join([*lines, f"outliers: {', '.join(map(str, self.outliers)) or 'none'}"])
