"""At a party or a poster session, conversations form, split, merge and dissolve."""

import cmath
import itertools
from dataclasses import dataclass, field

import numpy as np
from jaxtyping import Complex

from data_pipelines.synthetic.gathering.formations import SPACING, Formation
from data_pipelines.synthetic.gathering.party import Party, centre_of
from data_pipelines.synthetic.gathering.placement import NARROWEST_GAP, free_shift, sidestep, space
from data_pipelines.synthetic.gathering.script import Actor, Pose, Stage

_FEWEST_PEOPLE, _LARGEST_GROUP = 3, 8
_GROUP_SIZE_WEIGHTS = np.array([0, 5, 4, 3, 2, 2, 1])  # of groups of 1, 2, ...
_WEIGHT_OF_ONE, _PREFERENCE_FOR_LARGE = (0.5, 10), (0.7, 1.7)
_GAP, _GAP_FACTOR = (0.5, 2), (0.75, 1.4)
_SPARSE_PROBABILITY, _SPARSE_GAP = 0.12, (2, 12)
_OPEN_PROBABILITY = (0, 0.7)
_SECONDS_BETWEEN_MOVES = (30, 400)  # of one person
_REACTION_SECONDS = (-1.5, 1.5)
_NEAR_ENOUGH_TO_SHUFFLE = 1.0
_TURNED_AWAY_PROBABILITY, _TURNED_AWAY = 0.7, (-1.6, 1.6)


@dataclass(eq=False)
class _Circle:
    """A circle is a conversation, or one person who stands alone."""

    formation: Formation
    group: int
    focus: complex
    side: complex
    members: list[Actor] = field(default_factory=list)


def conversations(stage: Stage, most_people: int) -> list[Actor]:
    floor = _Floor(stage)
    people = stage.count((_FEWEST_PEOPLE, most_people))
    weights = _GROUP_SIZE_WEIGHTS * stage.log_uniform(_PREFERENCE_FOR_LARGE) ** np.arange(len(_GROUP_SIZE_WEIGHTS))
    weights[0] = stage.log_uniform(_WEIGHT_OF_ONE)
    while len(floor.actors) < people:
        floor.settle(min(stage.size(weights), people - len(floor.actors)))

    changes = [floor.switch] * 4 + [floor.step_out, floor.split, floor.merge] * 2 + [floor.dissolve, floor.exit]
    changes += [floor.welcome, floor.rearrange, floor.rearrange]
    moves = stage.rng.poisson(people * stage.seconds / stage.log_uniform(_SECONDS_BETWEEN_MOVES))
    for time in np.sort(stage.rng.uniform(0, stage.seconds, moves)).tolist():
        if idle := floor.idle(time):
            stage.pick(changes)(time, stage.pick(idle))
    return floor.actors


class _Floor:
    def __init__(self, stage: Stage) -> None:
        self.stage = stage
        self.actors: list[Actor] = []
        self.circles: list[_Circle] = []
        self.spacing = stage.uniform(SPACING)
        self.gap = stage.log_uniform(_SPARSE_GAP if stage.happens(_SPARSE_PROBABILITY) else _GAP)
        self.open_probability = stage.uniform(_OPEN_PROBABILITY)

    def idle(self, time: float) -> list[_Circle]:
        return [circle for circle in self.circles if all(actor.free_at <= time for actor in circle.members)]

    def settle(self, size: int) -> None:
        circle, poses = self._new_circle(size)
        circle.members = Party.settled(self.stage, poses, circle.group).actors
        self.actors += circle.members

    def switch(self, time: float, circle: _Circle) -> None:
        if hosts := self._hosts(time, circle, guests=1):
            self._join(time, self._take(time, circle, 1), self.stage.pick(hosts))

    def merge(self, time: float, circle: _Circle) -> None:
        if hosts := self._hosts(time, circle, guests=len(circle.members)):
            nearest = min(hosts, key=lambda host: abs(host.focus - circle.focus))
            self._join(time, self._take(time, circle, len(circle.members)), nearest)

    def step_out(self, time: float, circle: _Circle) -> None:
        self._move_apart(time, circle, 1)

    def split(self, time: float, circle: _Circle) -> None:
        """Half of a circle moves away, or the whole of a small one."""
        size = len(circle.members)
        self._move_apart(time, circle, size // 2 if size > 3 else size)

    def dissolve(self, time: float, circle: _Circle) -> None:
        for _ in circle.members[1:]:
            self.stage.pick([self.switch, self.step_out])(time, circle)

    def exit(self, time: float, circle: _Circle) -> None:
        if sum(len(one.members) for one in self.circles) > _FEWEST_PEOPLE:
            self._take(time, circle, 1).leave(time, self.stage.direction())

    def welcome(self, time: float, circle: _Circle) -> None:
        if len(circle.members) < _LARGEST_GROUP:
            newcomer = Party.approaching(self.stage, 1, time, circle.focus, self.stage.direction())
            self.actors += newcomer.actors
            self._join(time, newcomer, circle)

    def rearrange(self, time: float, circle: _Circle) -> None:
        for actor, pose in self._new_poses(circle).items():
            actor.shuffle(time + self.stage.uniform(_REACTION_SECONDS), pose)

    def _hosts(self, time: float, circle: _Circle, guests: int) -> list[_Circle]:
        return [host for host in self.idle(time) if host is not circle and len(host.members) + guests <= _LARGEST_GROUP]

    def _take(self, time: float, circle: _Circle, count: int) -> Party:
        """Neighbours leave a circle as a party, and the rest close the gap."""
        if count == len(circle.members):
            self.circles.remove(circle)
            return Party(self.stage, circle.members, circle.group)
        first = self.stage.pick(circle.members).pose.place
        by_distance = sorted(circle.members, key=lambda actor: abs(actor.pose.place - first))
        circle.members = by_distance[count:]
        self.rearrange(time + _REACTION_SECONDS[1], circle)
        return Party(self.stage, by_distance[:count], self.stage.new_group())

    def _move_apart(self, time: float, circle: _Circle, count: int) -> None:
        party = self._take(time, circle, count)
        new, poses = self._new_circle(count, party.group)
        new.members = party.actors
        self._go(time, party, poses)

    def _join(self, time: float, party: Party, circle: _Circle) -> None:
        hosts, circle.members = circle.members, circle.members + party.actors
        poses = self._new_poses(circle)
        self._go(time, party, [poses[actor] for actor in party.actors])
        for host in hosts:
            host.shuffle(party.free_at + self.stage.uniform(_REACTION_SECONDS) - 1, poses[host])

    def _go(self, time: float, party: Party, goals: list[Pose]) -> None:
        if abs(centre_of(goals) - party.centre) > _NEAR_ENOUGH_TO_SHUFFLE:
            party.walk(time, goals)
            return
        for actor, goal in zip(party.actors, goals, strict=True):
            actor.shuffle(time, goal)

    def _new_poses(self, circle: _Circle) -> dict[Actor, Pose]:
        """Members keep their order around the focus, so that nobody crosses the circle."""
        if len(circle.members) == 1:
            circle.focus, circle.side = circle.members[0].pose.place, self.stage.direction()
        poses = circle.formation.poses(self.stage, len(circle.members), circle.focus, circle.side, circle.group)
        # A circle that grows must not swallow its neighbours.
        shift = sidestep(space(circle.focus, [pose.place for pose in poses]), self._taken(but=circle))

        def bearing(pose: Pose) -> float:
            return cmath.phase((pose.place - circle.focus) / circle.side)

        members = sorted(circle.members, key=lambda actor: bearing(actor.pose))
        poses = _shifted(sorted(poses, key=bearing), shift)
        circle.focus += shift
        return dict(zip(members, poses, strict=True))

    def _new_circle(self, size: int, group: int | None = None) -> tuple[_Circle, list[Pose]]:
        stage = self.stage
        formation = Formation.drawn(stage, self.spacing, is_open=stage.happens(self.open_probability))
        circle = _Circle(formation, group or stage.new_group(), 0, stage.direction())
        poses = formation.poses(stage, size, 0, circle.side, circle.group)
        if self.circles:
            gap, taken = max(self.gap * stage.uniform(_GAP_FACTOR), NARROWEST_GAP), self._taken(but=circle)
            circle.focus = free_shift(space(0, [pose.place for pose in poses]), taken, gap, stage.rng)
            if size == 1 and stage.happens(_TURNED_AWAY_PROBABILITY):
                neighbour = taken[np.abs(taken - circle.focus).argmin()]
                poses = [poses[0]._replace(facing=cmath.phase(circle.focus - neighbour) + stage.uniform(_TURNED_AWAY))]
        self.circles.append(circle)
        return circle, _shifted(poses, circle.focus)

    def _taken(self, but: _Circle) -> Complex[np.ndarray, " M"]:
        others = (other for other in self.circles if other is not but)
        spaces = (space(other.focus, [actor.pose.place for actor in other.members]) for other in others)
        return np.array([*itertools.chain(*spaces)], complex)


def _shifted(poses: list[Pose], shift: complex) -> list[Pose]:
    return [pose._replace(place=pose.place + shift) for pose in poses]
