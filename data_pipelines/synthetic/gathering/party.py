"""A party is one person, or several who come, walk and go together."""

import cmath
import math
from collections.abc import Sequence

from data_pipelines.synthetic.gathering.script import WALKING, Actor, Pose, Stage

_SPEED, _ABREAST = (0.6, 1.6), (0.5, 1.0)
_STAGGER = (-0.25, 0.25)
_TO_EDGE_OF_VIEW = (4, 12)
_MOST_ABREAST, _ROW_DEPTH = 3, 0.9


class Party:
    def __init__(self, stage: Stage, actors: Sequence[Actor], group: int) -> None:
        self.stage, self.actors, self.group = stage, list(actors), group
        self.speed = stage.uniform(_SPEED)

    @classmethod
    def settled(cls, stage: Stage, poses: Sequence[Pose], group: int) -> "Party":
        """The party is in these poses when the scene begins."""
        return cls(stage, [Actor(pose, enters=0) for pose in poses], group)

    @classmethod
    def entering(cls, stage: Stage, size: int, time: float, place: complex, heading: complex) -> "Party":
        group = stage.new_group()
        return cls(stage, [Actor(pose, time) for pose in _walking_poses(stage, size, place, heading, group)], group)

    @classmethod
    def approaching(cls, stage: Stage, size: int, time: float, goal: complex, side: complex) -> "Party":
        """The party comes into view on this side of its goal."""
        return cls.entering(stage, size, time, goal + side * stage.uniform(_TO_EDGE_OF_VIEW), -side)

    @property
    def centre(self) -> complex:
        return centre_of([actor.pose for actor in self.actors])

    @property
    def free_at(self) -> float:
        return max(actor.free_at for actor in self.actors)

    def walk(self, start: float, goals: Sequence[Pose]) -> None:
        """All set out and arrive at once."""
        way, start = centre_of(goals) - self.centre, max(start, self.free_at)
        # Whoever is on the left takes the goal on the left, so that their paths don't cross.
        actors = sorted(self.actors, key=lambda actor: (actor.pose.place * way.conjugate()).imag)
        goals = sorted(goals, key=lambda goal: (goal.place * way.conjugate()).imag)
        for actor, goal in zip(actors, goals, strict=True):
            actor.walk(start, goal, abs(way) / self.speed, self.group)

    def walk_through(self, start: float, place: complex) -> None:
        heading = cmath.rect(1, cmath.phase(place - self.centre))
        self.walk(start, _walking_poses(self.stage, len(self.actors), place, heading, self.group))

    def leave(self, start: float, side: complex) -> None:
        self.walk_through(start, self.centre + side * self.stage.uniform(_TO_EDGE_OF_VIEW))
        for actor in self.actors:
            actor.exits = actor.free_at


def centre_of(poses: Sequence[Pose]) -> complex:
    return sum(pose.place for pose in poses) / len(poses)


def _walking_poses(stage: Stage, size: int, place: complex, heading: complex, group: int) -> list[Pose]:
    """People walk roughly abreast, and many of them in rows."""
    spacing, abreast = stage.uniform(_ABREAST), max(min(size, _MOST_ABREAST), math.isqrt(size))
    poses = []
    for member in range(size):
        row, column = divmod(member, abreast)
        offset = complex(stage.uniform(_STAGGER) - row * _ROW_DEPTH, (column - (abreast - 1) / 2) * spacing)
        poses.append(Pose(place + heading * offset, cmath.phase(heading), group, WALKING))
    return poses
