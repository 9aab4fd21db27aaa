"""How long groups and people stay."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd
from jaxtyping import Bool, Float

from gadjax.results.groups_json import GroupEntry
from gadjax.results.people import MILLI

Breakdown = Literal["size", "activity", "zone", "zone_of_people"]


@dataclass(frozen=True)
class Dwell:
    """These are the stays that have one `value` of what they are broken down `by`."""

    by: Breakdown
    value: int | str | None
    """It is None for no activity, and for outside all zones. Size 1 is the people who are never in a group."""
    count: int
    total: float
    median: float | None
    """Pooled figures have none."""

    @property
    def mean(self) -> float:
        return self.total / self.count


def dwell_of_groups(entries: Sequence[GroupEntry], lengths: Float[np.ndarray, " E"]) -> list[Dwell]:
    """A group's stay is the sum of its episodes: of all for its largest size, or of those with one activity or zone."""
    if not entries:
        return []
    episodes = pd.DataFrame(entries, columns=["id", "size", "activity", "zone"]).assign(length=lengths)
    episodes["size"] = episodes.groupby("id")["size"].transform("max")
    breakdowns: list[Breakdown] = ["size"]
    if episodes["activity"].notna().any():
        breakdowns.append("activity")
    if "zone" in entries[0]:
        breakdowns.append("zone")
    return [
        _dwell(by, _plain(value), some.groupby("id")["length"].sum().to_numpy())
        for by in breakdowns
        for value, some in episodes.groupby(by, dropna=False)
    ]


def dwell_of_people(
    time_by_zone: Float[np.ndarray, "N Z"], is_never_grouped: Bool[np.ndarray, " N"], zones: Sequence[str]
) -> list[Dwell]:
    """A person's stay is their time in view: all of it for size 1, or that in one zone."""
    stays: list[tuple[Breakdown, int | str | None, Float[np.ndarray, " _"]]]
    stays = [("size", 1, time_by_zone[is_never_grouped].sum(1))]
    if zones:
        stays += [("zone_of_people", *pair) for pair in zip([*zones, None], time_by_zone.T, strict=True)]
    return [_dwell(by, value, lengths[lengths > 0]) for by, value, lengths in stays if lengths.any()]


def _dwell(by: Breakdown, value: int | str | None, stays: Float[np.ndarray, " S"]) -> Dwell:
    return Dwell(by, value, len(stays), round(float(stays.sum()), MILLI), round(float(np.median(stays)), MILLI))


def _plain(value: object) -> int | str | None:
    if isinstance(value, int | np.integer):
        return int(value)
    return value if isinstance(value, str) else None
