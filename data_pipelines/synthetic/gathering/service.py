"""People are served in turn. The place of service is at the origin, and the line runs along the real axis."""

import cmath
import math
from dataclasses import dataclass

from data_pipelines.synthetic.gathering.party import Party
from data_pipelines.synthetic.gathering.script import QUEUEING, STANDING, Actor, Pose, Stage

_PARTY_SIZE_WEIGHTS = (7, 2.3, 0.7)
_ACROSS_COUNTER, _BEHIND_SERVED = (0.7, 1.3), (0.9, 2.2)
_HEADWAY, _HEADWAY_FACTOR, _ABREAST = (0.6, 1.3), (0.85, 1.3), (0.5, 0.75)
_CURVATURE, _RAGGEDNESS = (-0.15, 0.15), (0.02, 0.25)
_CHAT_PROBABILITY, _CHAT_TURN = 0.6, (0.5, 1.5)
_REACTION_SECONDS = (0.3, 1.5)
_COMES_FROM, _GOES_TO = (-1.2, 1.2), (0.7, 1.7)  # radians from the line

_COUNTER_SECONDS, _COUNTER_WAITING, _COUNTER_BUSY_PROBABILITY = (10, 90), (1, 3), 0.35
_QUEUE_SECONDS, _SHORTEST_QUEUE, _QUEUE_ASSISTANT_PROBABILITY = (6, 40), 4, 0.4
_IDLE_SECONDS = (-6, 12)


def counter(stage: Stage, most_people: int) -> list[Actor]:
    """An assistant is in a group with each party of customers in turn."""
    waiting = stage.count(_COUNTER_WAITING) if stage.happens(_COUNTER_BUSY_PROBABILITY) else 0
    return _Line(stage, has_assistant=True).run(waiting, _COUNTER_SECONDS, most_people)


def queue(stage: Stage, most_people: int) -> list[Actor]:
    """Strangers wait one behind another, and are no group."""
    line = _Line(stage, has_assistant=stage.happens(_QUEUE_ASSISTANT_PROBABILITY))
    return line.run(stage.count((_SHORTEST_QUEUE, most_people // 2)), _QUEUE_SECONDS, most_people)


@dataclass(frozen=True)
class _Customers:
    party: Party
    headway: float
    stance: list[tuple[complex, float]]
    """Each member's offset from the party's place in the line, and their turn from facing along it."""


class _Line:
    def __init__(self, stage: Stage, has_assistant: bool) -> None:
        self.stage = stage
        self.assistant = Actor(Pose(0, 0, stage.new_group(), STANDING), enters=0) if has_assistant else None
        self.actors = [self.assistant] if self.assistant else []
        self.line: list[_Customers] = []
        self.headway, self.behind_served = stage.uniform(_HEADWAY), stage.uniform(_BEHIND_SERVED)
        self.curvature, self.raggedness = stage.uniform(_CURVATURE), stage.uniform(_RAGGEDNESS)

    def run(self, waiting: int, service_seconds: tuple[float, float], most_people: int) -> list[Actor]:
        stage = self.stage
        for _ in range(1 + waiting):
            self._add(None)
        time = stage.log_uniform(service_seconds) * stage.uniform((0.3, 1))
        while time < stage.seconds and self.line:
            side = cmath.rect(1, stage.pick([-1, 1]) * stage.uniform(_GOES_TO))
            self.line.pop(0).party.leave(time, side)
            self._move_up(time)
            if len(self.actors) < most_people:
                self._add(time + stage.uniform(_IDLE_SECONDS) if self.line else time + stage.uniform((0, 10)))
            if self.line:
                time = max(time, self.line[0].party.free_at) + stage.log_uniform(service_seconds)
        return self.actors

    def _add(self, enters: float | None) -> None:
        """A party joins the end of the line. Without a time, it is there from the start."""
        stage, place = self.stage, len(self.line)
        size = stage.size(_PARTY_SIZE_WEIGHTS)
        stance, headway = self._stance(size), self.headway * stage.uniform(_HEADWAY_FACTOR)
        if enters is None:
            group = stage.new_group()
            party = Party.settled(stage, self._poses(place, headway, stance, group), group)
        else:
            end, along = self._spot(place, headway)
            party = Party.approaching(stage, size, enters, end, along * cmath.rect(1, stage.uniform(_COMES_FROM)))
            party.walk(enters, self._poses(place, headway, stance, party.group))
        self.line.append(_Customers(party, headway, stance))
        self.actors += party.actors

    def _move_up(self, time: float) -> None:
        for place, customers in enumerate(self.line):
            time += self.stage.uniform(_REACTION_SECONDS)
            poses = self._poses(place, customers.headway, customers.stance, customers.party.group)
            # Those who walked up may have swapped sides.
            actors = sorted(customers.party.actors, key=lambda actor: actor.pose.place.imag)
            for actor, pose in zip(actors, sorted(poses, key=lambda pose: pose.place.imag), strict=True):
                actor.shuffle(time, pose)

    def _stance(self, size: int) -> list[tuple[complex, float]]:
        stage = self.stage
        spacing = stage.uniform(_ABREAST)
        turn = stage.uniform(_CHAT_TURN) if stage.happens(_CHAT_PROBABILITY) else 0
        sideways = [member - (size - 1) / 2 for member in range(size)]
        return [(1j * spacing * side, math.copysign(turn, side) if side else 0) for side in sideways]

    def _spot(self, place: int, headway: float) -> tuple[complex, complex]:
        """The result is where this place in the line is, and the direction of the line's end from there."""
        if place == 0:
            return (self.stage.uniform(_ACROSS_COUNTER) if self.assistant else 1), 1
        first = _ACROSS_COUNTER[1] + self.behind_served if self.assistant else 1 + headway
        length = sum(customers.headway for customers in self.line[1:place])
        bend = self.curvature * length
        chord = length * (math.sin(bend / 2) / (bend / 2) if bend else 1)
        return first + cmath.rect(chord, bend / 2), cmath.rect(1, bend)

    def _poses(self, place: int, headway: float, stance: list[tuple[complex, float]], group: int) -> list[Pose]:
        spot, along = self._spot(place, headway)
        if place == 0 and self.assistant:
            served = self.assistant.pose.group
            return [Pose(spot + offset, cmath.phase(-spot - offset), served, STANDING) for offset, _ in stance]
        spot += 1j * along * self.stage.uniform((-self.raggedness, self.raggedness))
        return [Pose(spot + along * offset, cmath.phase(-along) + turn, group, QUEUEING) for offset, turn in stance]
