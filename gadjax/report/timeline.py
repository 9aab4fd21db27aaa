"""The groups and their episodes are laid out for the tables of `predict`'s report."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from data_pipelines.grouping import TrackId, id_order
from data_pipelines.scene import Scene
from gadjax.report.charts import colour_of
from gadjax.results.figures.counting import frame_spans
from gadjax.results.figures.totals import episode_lengths
from gadjax.results.groups_json import GroupEntry

MOST_LISTED = 1000
"""A table or a list on the page has at most so many entries."""
_MOST_BARS, _PIXELS = 10_000, 300


class _Bar(NamedTuple):
    """A bar's place is in seconds since the first tracked frame, or without a frame rate in frames."""

    start: float
    length: float
    entry: GroupEntry | None
    """It is None where the bar stands for several episodes."""


class _ShownGroup(NamedTuple):
    id: int
    colour: str
    members: list[TrackId]
    size: int
    activities: list[str]
    score: float
    frames: tuple[int, int]
    length: float
    bars: list[_Bar]
    corrected: bool


@dataclass(frozen=True)
class Timeline:
    length: float
    groups: list[_ShownGroup]
    """Where there are too many, these are the corrected ones and the longest."""
    group_count: int
    bars_are_merged: bool
    episodes: list[tuple[GroupEntry, str, float]]
    """The corrected and the first episodes come with their colours and lengths, unless each group is a single one."""
    episode_count: int
    corrected_count: int


def timeline(scene: Scene, entries: list[GroupEntry]) -> Timeline:
    spans = frame_spans(scene)
    times = spans.start - spans.start[:1]
    length = float((times + spans.length).max(initial=0))
    entries = sorted(entries, key=lambda entry: entry["first_frame"])
    starts = np.interp([entry["first_frame"] for entry in entries], scene.frames, times).tolist() if entries else []
    bars = list(map(_Bar, starts, episode_lengths(scene, entries).tolist(), entries, strict=True))
    bars_of: dict[int, list[_Bar]] = {}
    for entry, bar in zip(entries, bars, strict=True):
        bars_of.setdefault(entry["id"], []).append(bar)
    corrected = {entry["id"] for entry in entries if entry.get("corrected")}

    def rank(number: int) -> tuple[bool, float, int]:
        return number not in corrected, -round(sum(bar.length for bar in bars_of[number]), 3), number

    listed = [_shown(number, bars_of[number]) for number in sorted(sorted(bars_of, key=rank)[:MOST_LISTED])]
    if bars_are_merged := sum(len(group.bars) for group in listed) > _MOST_BARS:
        listed = [group._replace(bars=_merged(group.bars, length / _PIXELS)) for group in listed]
    places = sorted(range(len(entries)), key=lambda place: not entries[place].get("corrected"))[:MOST_LISTED]
    first_episodes = [(entries[place], bars[place]) for place in sorted(places)] if len(entries) > len(bars_of) else []
    return Timeline(
        length=length,
        groups=listed,
        group_count=len(bars_of),
        bars_are_merged=bars_are_merged,
        episodes=[(entry, colour_of(entry["id"] - 1), bar.length) for entry, bar in first_episodes],
        episode_count=len(entries),
        corrected_count=sum(entry.get("corrected", False) for entry in entries),
    )


def _shown(number: int, bars: list[_Bar]) -> _ShownGroup:
    entries = [bar.entry for bar in bars if bar.entry]
    return _ShownGroup(
        id=number,
        colour=colour_of(number - 1),
        members=sorted({member for entry in entries for member in entry["members"]}, key=id_order),
        size=max(entry["size"] for entry in entries),
        activities=[*dict.fromkeys(entry["activity"] for entry in entries if entry["activity"])],
        score=float(np.average([entry["score"] for entry in entries], weights=[bar.length for bar in bars])),
        frames=(entries[0]["first_frame"], max(entry["last_frame"] for entry in entries)),
        length=sum(bar.length for bar in bars),
        bars=bars,
        corrected=any(entry.get("corrected") for entry in entries),
    )


def _merged(bars: list[_Bar], least_gap: float) -> list[_Bar]:
    """Bars become one where the gap between them is too small to see."""
    merged = bars[:1]
    for bar in bars[1:]:
        start, length, _ = merged[-1]
        if bar.start - (start + length) < least_gap:
            merged[-1] = _Bar(start, max(length, bar.start + bar.length - start), None)
        else:
            merged.append(bar)
    return merged
