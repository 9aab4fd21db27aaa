"""A recording's figures, as `figures.json` holds them, and those of many recordings pooled."""

import dataclasses
import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, get_args

import numpy as np
from jaxtyping import Float

from data_pipelines.geometry.zones import Zones
from data_pipelines.scene import Scene
from gadjax.results.episodes import durations
from gadjax.results.figures.counting import Tally
from gadjax.results.figures.dwelling import Breakdown, Dwell, dwell_of_groups, dwell_of_people
from gadjax.results.groups_json import GroupEntry
from gadjax.results.people import MILLI

FIGURES_FILE = "figures.json"
_VERSION = 1


@dataclass(frozen=True)
class ResultFigures:
    unit: Literal["seconds", "frames"]
    people: int
    groups: int
    episodes: int
    never_grouped: int
    most_people: int
    most_groups: int
    """These two are the most in one frame."""
    person_time: float
    """It is the sum of everyone's time in view."""
    alone_time: float
    group_time: float
    """It is the sum of the episodes' durations."""
    dwell: tuple[Dwell, ...]

    @property
    def share_alone(self) -> float | None:
        return self.alone_time / self.person_time if self.person_time else None

    @property
    def mean_group_dwell(self) -> float | None:
        return self.group_time / self.groups if self.groups else None


def totals_of(scene: Scene, entries: Sequence[GroupEntry], counted: Tally, zones: Zones | None) -> ResultFigures:
    members = {member for entry in entries for member in entry["members"]}
    is_never_grouped = np.array([track not in members for track in scene.ids], bool)
    lengths = episode_lengths(scene, entries)
    of_people = dwell_of_people(counted.time_by_zone, is_never_grouped, zones.names if zones else ())
    return ResultFigures(
        unit="seconds" if scene.fps else "frames",
        people=len(scene.ids),
        groups=len({entry["id"] for entry in entries}),
        episodes=len(entries),
        never_grouped=int(is_never_grouped.sum()),
        most_people=int(counted.people.max(initial=0)),
        most_groups=int(counted.groups.max(initial=0)),
        person_time=round(float(counted.people @ counted.spans.length), MILLI),
        alone_time=round(float(counted.alone @ counted.spans.length), MILLI),
        group_time=round(float(lengths.sum()), MILLI),
        dwell=_in_order([*of_people, *dwell_of_groups(entries, lengths)]),
    )


def episode_lengths(scene: Scene, entries: Sequence[GroupEntry]) -> Float[np.ndarray, " E"]:
    """They are the table's `duration_seconds`, or frames where there is no frame rate."""
    if scene.fps:
        return durations(scene, entries)
    return np.array([entry["last_frame"] - entry["first_frame"] for entry in entries], float) + scene.frame_step


def pooled(recordings: Iterable[ResultFigures]) -> ResultFigures:
    """Counts and times add up, so a long recording weighs more. Those without a frame rate are left out."""
    timed = [one for one in recordings if one.unit == "seconds"]
    return ResultFigures(
        unit="seconds",
        people=sum(one.people for one in timed),
        groups=sum(one.groups for one in timed),
        episodes=sum(one.episodes for one in timed),
        never_grouped=sum(one.never_grouped for one in timed),
        most_people=max((one.most_people for one in timed), default=0),
        most_groups=max((one.most_groups for one in timed), default=0),
        person_time=round(sum(one.person_time for one in timed), MILLI),
        alone_time=round(sum(one.alone_time for one in timed), MILLI),
        group_time=round(sum(one.group_time for one in timed), MILLI),
        dwell=_in_order(dataclasses.replace(dwell, median=None) for one in timed for dwell in one.dwell),
    )


def _in_order(dwells: Iterable[Dwell]) -> tuple[Dwell, ...]:
    """Those of one value become one."""
    merged: dict[tuple[Breakdown, int | str | None], Dwell] = {}
    for dwell in dwells:
        if other := merged.get(key := (dwell.by, dwell.value)):
            merged[key] = Dwell(*key, other.count + dwell.count, round(other.total + dwell.total, MILLI), None)
        else:
            merged[key] = dwell
    order = get_args(Breakdown)
    return tuple(sorted(merged.values(), key=lambda one: (order.index(one.by), one.value is None, one.value or 0)))


def write_figures(path: Path, totals: ResultFigures) -> None:
    content = dataclasses.asdict(totals) | {"format_version": _VERSION}
    path.write_text(json.dumps(content, indent=1) + "\n", encoding="utf-8")


def read_figures(path: Path) -> ResultFigures | None:
    """A file that is missing, damaged or of another version gives None, so that one result can't stop a summary."""
    try:
        stored = json.loads(path.read_bytes())
        if stored.pop("format_version") != _VERSION:
            return None
        totals = ResultFigures(**stored | {"dwell": tuple(Dwell(**dwell) for dwell in stored["dwell"])})
        pooled([totals, totals])  # which raises if a number has been edited into text
        return totals
    except OSError, ValueError, KeyError, TypeError, AttributeError:
        return None
