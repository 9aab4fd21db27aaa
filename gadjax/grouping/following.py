"""Groups are followed from one interval to the next, and become episodes.

An episode ends when someone in view joins or leaves, or when the activity changes. Coming into view or going out of it
ends none. Episodes share a name while more than half of their people go on.
"""

import dataclasses
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from data_pipelines.grouping import Group, TrackId, id_order
from gadjax.grouping.sightings import Seen

_SCORE_DIGITS = 6  # beyond these, the order of a sum would show


class Interval(NamedTuple):
    seconds: float
    people: Mapping[TrackId, Seen]
    groups: Sequence[Group]


@dataclass(eq=False)
class Episode:
    name: int
    activity: str
    first_interval: int
    first_frame: int
    first_seconds: float
    members: set[TrackId] = field(default_factory=set)
    replaced: set[TrackId] = field(default_factory=set)
    """These members' tracks broke, and go on as other members."""
    last_interval: int = 0
    last_frame: int = 0
    last_seconds: float = 0
    judged_seconds: float = 0
    """This is the time of its last interval."""
    total_score: float = 0
    scores: int = 0
    named_seconds: float = 0
    """This is when the first episode of its name began."""
    is_over: bool = False

    def as_group(self) -> Group:
        members, score = tuple(sorted(self.members, key=id_order)), round(self.total_score / self.scores, _SCORE_DIGITS)
        return Group(members, self.activity, score, (self.first_frame, self.last_frame), str(self.name))


class Follower:
    """It holds each person's latest episode and sighting, and no more of the past."""

    def __init__(self) -> None:
        self._episode_of: dict[TrackId, Episode] = {}
        self._last_seen: dict[TrackId, tuple[int, Seen]] = {}
        self._latest_name, self._number = 0, -1

    def follow(self, interval: Interval, memory_seconds: float) -> list[Episode]:
        """These are the episodes of the interval's groups. One that is unseen for `memory_seconds` is forgotten."""
        self._number += 1
        recent = {
            track: episode
            for track in interval.people
            if (episode := self._episode_of.get(track)) and interval.seconds - episode.judged_seconds <= memory_seconds
        }
        in_view = Counter(recent.values())
        groups = [kept for group in interval.groups if (kept := _without_latecomers(group, interval.people))]
        going_on = [self._going_on(group, interval, recent, in_view) for group in groups]
        heirs = _heirs(groups, recent, in_view, going_on)
        episodes = [
            episode or self._started(group, interval, heirs.get(place))
            for place, (group, episode) in enumerate(zip(groups, going_on, strict=True))
        ]
        for group, episode in zip(groups, episodes, strict=True):
            self._extend(episode, group, interval)
        for episode, count in in_view.items():
            # With one member in view, the others may just be hidden.
            episode.is_over |= episode.last_interval < self._number and count >= min(2, len(episode.members))
        self._last_seen |= {track: (self._number, seen) for track, seen in interval.people.items()}
        return episodes

    def forget_before(self, seconds: float) -> None:
        """Whoever was last seen before then is forgotten, so that an endless stream needs no more and more memory."""
        for track in [track for track, (_, seen) in self._last_seen.items() if seen.last_seconds < seconds]:
            del self._last_seen[track]
            if (episode := self._episode_of.pop(track, None)) is not None:
                episode.members.discard(track)
                episode.replaced.discard(track)

    def _going_on(
        self, group: Group, interval: Interval, recent: Mapping[TrackId, Episode], in_view: Counter[Episode]
    ) -> Episode | None:
        """An episode goes on in the group that has all its members who are in view."""
        before = [recent[member] for member in group.members if member in recent]
        for episode in dict.fromkeys(before):
            if before.count(episode) == in_view[episode] and self._admits(episode, group, interval):
                return episode
        return None

    def _admits(self, episode: Episode, group: Group, interval: Interval) -> bool:
        """Those who are new to the episode must have just come into view, and must meet all who were in it."""
        if episode.is_over or episode.activity != group.activity:
            return False
        if episode.members.issuperset(group.members):
            return True
        replaced = set(episode.replaced)
        for newcomer in sorted(set(group.members) - episode.members, key=id_order):
            earlier = self._episode_of.get(newcomer)
            if newcomer in self._last_seen and self._last_seen[newcomer][0] >= episode.first_interval:
                return False
            if earlier is not None and earlier.last_interval >= episode.first_interval:
                return False
            seen = interval.people[newcomer]
            last_of = {one: interval.people.get(one) or self._last_seen[one][1] for one in episode.members - replaced}
            gone = [member for member, last in last_of.items() if last.last_frame < seen.first_frame]
            if len(gone) > 1 or not all(last_of[member].goes_on_as(seen) for member in gone):
                return False
            replaced.update(gone)
        episode.replaced = replaced
        return True

    def _started(self, group: Group, interval: Interval, predecessor: Episode | None) -> Episode:
        arrivals = ((interval.people[one].first_frame, interval.people[one].first_seconds) for one in group.members)
        frame, seconds = sorted(arrivals)[:2][-1]
        if predecessor is None:
            self._latest_name += 1
        name, since = (predecessor.name, predecessor.named_seconds) if predecessor else (self._latest_name, seconds)
        return Episode(name, group.activity, self._number, frame, seconds, named_seconds=since)

    def _extend(self, episode: Episode, group: Group, interval: Interval) -> None:
        """It lasts for as long as two of its members are in view."""
        departures = ((interval.people[one].last_frame, interval.people[one].last_seconds) for one in group.members)
        last = max(sorted(departures)[-2:][0], (episode.first_frame, episode.first_seconds))
        episode.last_frame, episode.last_seconds = last
        episode.last_interval, episode.judged_seconds = self._number, interval.seconds
        episode.total_score += group.score
        episode.scores += 1
        episode.members.update(group.members)
        for member in group.members:
            if (earlier := self._episode_of.get(member, episode)) is not episode:
                earlier.is_over = True
            self._episode_of[member] = episode


def _without_latecomers(group: Group, people: Mapping[TrackId, Seen]) -> Group | None:
    """Someone who comes only after a member has gone waits for the next interval, unless the two are one track."""
    first_to_go = min((people[member] for member in group.members), key=lambda seen: seen.last_frame)
    members = tuple(
        member
        for member in group.members
        if people[member].first_frame <= first_to_go.last_frame or first_to_go.goes_on_as(people[member])
    )
    if len(members) == len(group.members):
        return group
    return dataclasses.replace(group, members=members) if len(members) > 1 else None


def _heirs(
    groups: Sequence[Group],
    recent: Mapping[TrackId, Episode],
    in_view: Counter[Episode],
    going_on: Sequence[Episode | None],
) -> dict[int, Episode]:
    """A new group's place maps to the episode whose name it takes. Those out of view don't count against that."""
    taken, heirs = {episode.name for episode in going_on if episode}, {}
    claims = [
        (count, episode, place)
        for place, group in enumerate(groups)
        if going_on[place] is None
        for episode, count in Counter(recent[member] for member in group.members if member in recent).items()
    ]
    for count, episode, place in sorted(claims, key=lambda claim: (-claim[0], claim[1].name)):
        is_most = 2 * count > max(in_view[episode], min(2, len(episode.members)))
        if is_most and place not in heirs and episode.name not in taken:
            heirs[place] = episode
            taken.add(episode.name)
    return heirs


def followed(intervals: Iterable[Interval], memory_seconds: float, min_seconds: float) -> list[Group]:
    """These are a recording's episodes in order of time, without those whose frames span less than `min_seconds`."""
    follower, by_name = Follower(), dict[int, list[Episode]]()
    for number, interval in enumerate(intervals):
        for episode in follower.follow(interval, memory_seconds):
            if episode.first_interval == number:
                by_name.setdefault(episode.name, []).append(episode)
    kept = [one for episodes in by_name.values() for one in _without_short_ones(episodes, min_seconds)]
    kept.sort(key=lambda episode: episode.first_frame)
    names: dict[int, int] = {}
    for episode in kept:
        episode.name = names.setdefault(episode.name, len(names) + 1)
    return [episode.as_group() for episode in kept]


def _without_short_ones(episodes: Sequence[Episode], min_seconds: float) -> list[Episode]:
    """A short episode goes to its neighbour if all of that one's members are in it. So a brief visit is no change."""

    def is_short(episode: Episode) -> bool:
        return episode.last_seconds - episode.first_seconds < min_seconds

    kept: list[Episode] = []
    for later in episodes:
        earlier = kept[-1] if kept and kept[-1].last_interval + 1 == later.first_interval else None
        if earlier is None:
            kept.append(later)
        elif (earlier.members, earlier.activity) == (later.members, later.activity):
            kept[-1] = _spanning(earlier, later, earlier)
            kept[-1].total_score += later.total_score
            kept[-1].scores += later.scores
        elif is_short(later) and not is_short(earlier) and earlier.members <= later.members:
            kept[-1] = _spanning(earlier, later, earlier)
        elif is_short(earlier) and later.members <= earlier.members:
            kept[-1] = _spanning(earlier, later, later)
        else:
            kept.append(later)
    return [episode for episode in kept if not is_short(episode)]


def _spanning(earlier: Episode, later: Episode, content: Episode) -> Episode:
    start = {name: getattr(earlier, name) for name in ("first_interval", "first_frame", "first_seconds")}
    end = {name: getattr(later, name) for name in ("last_interval", "last_frame", "last_seconds")}
    return dataclasses.replace(content, **start, **end)
