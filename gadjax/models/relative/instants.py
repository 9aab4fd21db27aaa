"""To judge an instant, the network looks at moments before and after it, most of them close by."""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Float, Int

from data_pipelines.geometry.neighbours import Pairs, Shared
from gadjax.grouping.sightings import Sightings
from gadjax.models.relative.graph import MOMENTS, Graph
from gadjax.models.relative.motion import HEIGHT
from gadjax.models.relative.neighbourhood import REACH
from gadjax.models.relative.states import States
from gadjax.models.relative.summary import Stays, summary_of

# The moments lie at these shares of the context, before and after the instant.
_PAST = np.array([1, 1 / 3, 1 / 9, 1 / 27], np.float32)
_FUTURE = np.array([1 / 12, 1 / 4, 1], np.float32)
NOW = len(_PAST)
"""This is the place of the instant itself among the moments."""
_HALF_CLOSE_SECONDS = 4
_PASSING_SPEED = 0.5
"""People whose velocities differ by this many body heights a second are not judged. Farther apart, less will do."""


@dataclass(frozen=True)
class Instants:
    """These are the sightings to judge, in the motion's own order so that not even rounding depends on ids."""

    states: States
    sighting: Int[np.ndarray, " S"]
    interval: Int[np.ndarray, " S"]
    row: Int[np.ndarray, " S"]
    """This is the motion's row that is nearest in time."""
    context_steps: int
    steps_before: int
    steps_after: int
    """These two may be less than the context, as when training shows what a live stream would."""

    def part(self, chosen: slice) -> "Instants":
        own = self.sighting[chosen], self.interval[chosen], self.row[chosen]
        return Instants(self.states, *own, self.context_steps, self.steps_before, self.steps_after)

    def in_view(self, rows: Int[np.ndarray, "*S"]) -> tuple[Int[np.ndarray, "*S"], Int[np.ndarray, "*S"]]:
        """Each row's track goes on for this many steps before and after it, within the context."""
        motion = self.states.motion
        return (
            np.minimum(motion.steps_before[rows], self.steps_before),
            np.minimum(motion.steps_after[rows], self.steps_after),
        )

    def moments(
        self, before: Int[np.ndarray, " E"], after: Int[np.ndarray, " E"]
    ) -> tuple[Int[np.ndarray, "E MOMENTS"], Float[np.ndarray, "E MOMENTS"]]:
        """The result is the steps from the instant to each moment, and their closeness. A short side is spread out."""
        evenly_before, evenly_after = (np.arange(1, len(side) + 1) / len(side) for side in (_PAST, _FUTURE))
        past = np.minimum(self.context_steps * _PAST, before[:, None] * evenly_before[::-1].astype(np.float32))
        future = np.minimum(self.context_steps * _FUTURE, after[:, None] * evenly_after.astype(np.float32))
        steps = np.rint(np.hstack([-past, np.zeros((len(past), 1), np.float32), future]))
        closeness = 1 / (1 + np.abs(steps) * np.float32(self.states.motion.step_seconds / _HALF_CLOSE_SECONDS))
        return steps.astype(np.int32), closeness


def instants_of(
    states: States, sightings: Sightings, context_seconds: float, shares: tuple[float, float] = (1, 1)
) -> Instants:
    """`shares` are how much of the context may be seen before and after each instant."""
    motion = states.motion
    place_of_person = np.zeros(motion.people.max() + 1, int)
    place_of_person[motion.people] = np.arange(len(motion.people))
    # With the tracks laid end to end, one binary search finds each sighting's row.
    track_spacing = 2 * (motion.seconds[-1] + motion.step_seconds)
    known = motion.person * track_spacing + motion.seconds[motion.time]
    wanted = place_of_person[sightings.person] * track_spacing + sightings.seconds - motion.start_seconds
    row = ((known[:-1] + known[1:]) / 2).searchsorted(wanted - 1e-3 * motion.step_seconds)

    order = np.lexsort((row, sightings.interval))
    context = max(round(context_seconds / motion.step_seconds), 1)
    before, after = (round(share * context) for share in shares)
    return Instants(states, order, sightings.interval[order], row[order], context, before, after)


def graph_at(instants: Instants) -> Graph:
    """Each edge joins two of the instants of one interval."""
    states, (edges, rows, distance) = instants.states, _near_pairs(instants)
    motion, (before, after) = states.motion, instants.in_view(rows)
    both_before, both_after = np.minimum(*before.T), np.minimum(*after.T)
    steps, closeness = instants.moments(both_before, both_after)
    first, second = rows[:, :1] + steps, rows[:, 1:] + steps

    now = motion.seconds[motion.time[rows[:, 0]]] / motion.step_seconds
    end = motion.seconds[-1] / motion.step_seconds
    stays = Stays(
        steps=before + after + 1,
        arrivals=-before * motion.step_seconds,
        departures=after * motion.step_seconds,
        shared_steps=both_before + both_after + 1,
        there_at_start=both_before >= np.minimum(np.rint(now), instants.steps_before),
        there_at_end=both_after >= np.minimum(np.rint(end - now), instants.steps_after),
    )
    shared = Shared(slice(None), np.full(len(edges), MOMENTS), first.ravel(), second.ravel())
    summary = summary_of(states, shared, stays, share_near=np.ones(len(edges)))
    period = np.full(len(edges), motion.period, np.float32)
    return Graph(edges, np.stack([first, second], axis=-1), period, closeness, summary, distance)


def _near_pairs(instants: Instants) -> tuple[Pairs, Int[np.ndarray, "E 2"], Float[np.ndarray, " E"]]:
    """Each pair of neighbours who aren't just passing comes once, with their rows and their distance."""
    motion, neighbourhood = instants.states.motion, instants.states.neighbourhood
    one, rank = np.nonzero(neighbourhood.distance[instants.row] < REACH)
    row = instants.row[one]
    other_row = neighbourhood.rows[row, rank]
    height, other_height = motion.body[row, HEIGHT, None, None], motion.body[other_row, HEIGHT, None, None]
    # Both velocities must be in one unit, or a camera's pan would differ between them.
    difference = motion.velocity.take(row, 0) * height - motion.velocity.take(other_row, 0) * other_height
    short_speed, long_speed = np.hypot(difference[..., 0], difference[..., 1]).T * 2 / (height + other_height).ravel()

    keys = instants.interval * len(motion.people) + motion.person[instants.row]
    wanted = instants.interval[one] * len(motion.people) + motion.person[other_row]
    two = np.minimum(keys.searchsorted(wanted), len(keys) - 1)
    # A neighbour whose gap was bridged has no sighting.
    distance = neighbourhood.distance[row, rank]
    is_passing = np.minimum(short_speed, long_speed) * np.maximum(distance, 1) > _PASSING_SPEED
    kept = np.flatnonzero((keys[two] == wanted) & ~is_passing)
    pair_keys = np.minimum(one, two)[kept] * len(keys) + np.maximum(one, two)[kept]
    kept = kept[np.unique(pair_keys, return_index=True)[1]]
    rows = np.column_stack([row[kept], other_row[kept]]).astype(np.int32)
    return np.column_stack([one[kept], two[kept]]), rows, distance[kept]
