"""The groups of each frame of a stream become events: an episode has started, or one has ended."""

import datetime
import itertools
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field

from data_pipelines.grouping import Group, Grouping, TrackId, id_order
from gadjax.grouping.episodes import TIME_TOLERANCE
from gadjax.results.episode_lines import Ending, EpisodeEvent

TICKS_A_SECOND = 1000
"""Live frames come at any spacing, so the stream's frame numbers are milliseconds."""
_APART_SECONDS, _UNSEEN_SECONDS = 2.0, 5.0
"""An episode ends once its people have been seen without it for the first, or hidden for the second."""
_KEPT_SECONDS = 60.0


@dataclass(eq=False)
class _OpenEpisode:
    latest: Group
    start: float
    last_seen: float
    members: set[TrackId] = field(default_factory=set)
    number: int | None = None
    """It has none until it is announced."""

    def goes_on_as(self, group: Group) -> bool:
        """A brief visit or a brief other activity makes the stream begin a new episode, but changes nothing here."""
        if (group.name, group.activity) != (self.latest.name, self.latest.activity):
            return False
        return _first_seconds(group) == _first_seconds(self.latest) or set(group.members) == self.members


class Announcer:
    """Every start gets one end, and nobody is in two announced episodes at once while they are in view."""

    def __init__(self, min_seconds: float) -> None:
        self._min_seconds = min_seconds
        self._open: list[_OpenEpisode] = []
        self._numbers = itertools.count(1)
        self._free_since: dict[TrackId, float] = {}
        self._seconds = 0.0
        self._unbroken_since: float | None = None

    def update(self, now: Grouping, seconds: float) -> list[EpisodeEvent]:
        before, self._seconds = self._seconds, seconds
        if self._unbroken_since is None:
            self._unbroken_since = seconds
        current = [self._extended(group) for group in now.groups]
        in_view, events = set(now.people), []
        for episode in [episode for episode in self._open if episode not in current]:
            is_apart = len(episode.members & in_view) > 1
            # One frame after a gap shows little: the stream may not have judged it yet.
            if before - episode.last_seen > (_APART_SECONDS if is_apart else _UNSEEN_SECONDS):
                events += self._ended([episode], "changed" if is_apart else "gone")
        for episode in current:
            if episode.number is not None or seconds - episode.start >= self._min_seconds - TIME_TOLERANCE:
                events += self._established(episode)
        return events

    def end_all(self, reason: Ending) -> list[EpisodeEvent]:
        self._unbroken_since = None
        return self._ended(list(self._open), reason)

    def _extended(self, group: Group) -> _OpenEpisode:
        episode = next((episode for episode in self._open if episode.goes_on_as(group)), None)
        if episode is None:
            free_since = (self._free_since.get(member, 0) for member in group.members)
            start = max(_first_seconds(group), self._unbroken_since or 0, *free_since)
            self._open.append(episode := _OpenEpisode(group, start, self._seconds))
        episode.latest, episode.last_seen = group, self._seconds
        episode.members.update(group.members)
        return episode

    def _established(self, episode: _OpenEpisode) -> list[EpisodeEvent]:
        """It ends the earlier episodes of its people, and is announced if it hasn't been."""
        earlier = [one for one in self._open if one.last_seen < self._seconds and one.members & episode.members]
        if episode.number is not None:
            return self._ended(earlier, "changed")
        for one in earlier:
            if one.number is not None:  # the stream shows a change a little after it has happened
                one.last_seen = min(one.last_seen, max(episode.start, one.start + self._min_seconds))
                episode.start = max(episode.start, one.last_seen)
        episode.number = next(self._numbers)
        return [*self._ended(earlier, "changed"), self._event(episode)]

    def _ended(self, episodes: Iterable[_OpenEpisode], reason: Ending) -> list[EpisodeEvent]:
        events = []
        for episode in episodes:
            self._open.remove(episode)
            if episode.number is not None:
                self._set_free(episode.members, episode.last_seen)
                events.append(self._event(episode, reason))
        return events

    def _set_free(self, people: Collection[TrackId], seconds: float) -> None:
        """If the stream takes up an episode again that has ended here, the new one starts no earlier than this."""
        recent = {person: since for person, since in self._free_since.items() if self._seconds - since < _KEPT_SECONDS}
        self._free_since = recent | dict.fromkeys(people, seconds)

    def _event(self, episode: _OpenEpisode, ending: Ending | None = None) -> EpisodeEvent:
        assert episode.number is not None
        return EpisodeEvent(
            event="end" if ending else "start",
            episode=episode.number,
            group=int(episode.latest.name),
            members=sorted(episode.members, key=id_order),
            activity=episode.latest.activity or None,
            score=round(episode.latest.score, 4),
            start_seconds=round(episode.start, 3),
            end_seconds=round(episode.last_seen, 3) if ending else None,
            reason=ending,
            seconds=round(self._seconds, 3),
            time=datetime.datetime.now().astimezone().isoformat(timespec="milliseconds"),
        )


def _first_seconds(group: Group) -> float:
    assert group.frames is not None
    return group.frames[0] / TICKS_A_SECOND
