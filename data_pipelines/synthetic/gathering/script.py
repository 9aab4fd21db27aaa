"""A script says where each person goes, when, and with whom. Performing it gives tracks without any noise."""

import cmath
import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Complex, Float, Int

from data_pipelines.scene import MOTION_LABELS

WALKING, STANDING, SITTING, QUEUEING = map(MOTION_LABELS.index, ("walking", "standing", "sitting", "queueing"))
_SHUFFLE_SPEED, _SHORTEST_MOVE_SECONDS = 0.5, 0.5


class Pose(NamedTuple):
    place: complex
    facing: float
    group: int
    motion: int


class Actor:
    """An actor holds each pose's facing and labels while moving in a straight line to the next pose's place."""

    def __init__(self, pose: Pose, enters: float) -> None:
        self.times, self.poses = [enters], [pose]
        self.exits = math.inf

    @property
    def pose(self) -> Pose:
        return self.poses[-1]

    @property
    def free_at(self) -> float:
        return self.times[-1]

    def shuffle(self, start: float, goal: Pose) -> None:
        """The actor takes a few small steps, which don't count as walking."""
        self._move(start, self.pose, goal, abs(goal.place - self.pose.place) / _SHUFFLE_SPEED)

    def walk(self, start: float, goal: Pose, seconds: float, party: int) -> None:
        """On the way, the actor is in the group `party`."""
        heading = cmath.phase(goal.place - self.pose.place)
        self._move(start, Pose(self.pose.place, heading, party, WALKING), goal, seconds)

    def _move(self, start: float, on_the_way: Pose, goal: Pose, seconds: float) -> None:
        start = max(start, self.free_at)
        self.times += [start, start + max(seconds, _SHORTEST_MOVE_SECONDS)]
        self.poses += [on_the_way, goal]


@dataclass(frozen=True)
class Tracks:
    place: Complex[np.ndarray, "T N"]
    facing: Float[np.ndarray, "T N"]
    group: Int[np.ndarray, "T N"]
    motion: Int[np.ndarray, "T N"]
    present: Bool[np.ndarray, "T N"]

    def beside(self, other: "Tracks") -> "Tracks":
        return Tracks(*map(np.hstack, zip(vars(self).values(), vars(other).values(), strict=True)))

    def distances(self) -> Float[np.ndarray, "T N N"]:
        """A distance is infinite from a person to themselves, and to or from someone absent."""
        place = self.place.astype(np.complex64)
        distances = np.abs(place[:, :, None] - place[:, None])
        are_two = self.present[:, :, None] & self.present[:, None] & ~np.eye(place.shape[1], dtype=bool)
        return np.where(are_two, distances, np.inf)


class Stage:
    """The settings of one scene share its random draws, its length and its group numbers."""

    def __init__(self, rng: np.random.Generator, seconds: float) -> None:
        self.rng, self.seconds = rng, seconds
        self._group_numbers = itertools.count(1)

    def new_group(self) -> int:
        return next(self._group_numbers)

    def uniform(self, bounds: tuple[float, float]) -> float:
        low, high = bounds
        return low + (high - low) * self.rng.random()

    def log_uniform(self, bounds: tuple[float, float]) -> float:
        low, high = bounds
        return low * (high / low) ** self.rng.random()

    def count(self, bounds: tuple[int, int]) -> int:
        """Both bounds can be drawn."""
        return int(self.uniform((bounds[0], bounds[1] + 1)))

    def size(self, weights: Sequence[float]) -> int:
        """The weights are those of the sizes 1, 2, and so on."""
        cumulative = np.cumsum(weights)
        return 1 + int(cumulative.searchsorted(self.rng.random() * cumulative[-1]))

    def happens(self, probability: float) -> bool:
        return self.rng.random() < probability

    def pick[Item](self, items: Sequence[Item]) -> Item:
        return items[self.count((0, len(items) - 1))]

    def direction(self) -> complex:
        return cmath.rect(1, self.uniform((0, math.tau)))


def perform(actors: Sequence[Actor], seconds: Float[np.ndarray, " T"]) -> Tracks:
    poses = [pose for actor in actors for pose in actor.poses]
    places, facings, groups, motions = map(np.array, zip(*poses, strict=True))
    # A fractional index into all the poses gives both the pose that holds and the progress towards the next.
    firsts = itertools.accumulate((len(actor.poses) for actor in actors), initial=0)
    progress = np.column_stack(
        [
            np.interp(seconds, actor.times, np.arange(first, first + len(actor.times)))
            for actor, first in zip(actors, firsts, strict=False)
        ]
    )
    held = progress.astype(int)
    enters, exits = np.array([(actor.times[0], actor.exits) for actor in actors]).T
    present = (enters <= seconds[:, None]) & (seconds[:, None] < exits)
    place = np.interp(progress, np.arange(len(poses)), places)
    return Tracks(place, facings[held], groups[held], motions[held], present)
