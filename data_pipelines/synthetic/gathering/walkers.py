"""Parties walk across the view. Some stop, meet others, or part and come back together."""

import cmath
from collections.abc import Sequence

from data_pipelines.synthetic.gathering.formations import SPACING, Formation
from data_pipelines.synthetic.gathering.party import Party
from data_pipelines.synthetic.gathering.script import STANDING, Actor, Pose, Stage

_PARTY_SIZE_WEIGHTS = (5, 3.5, 1, 0.4, 0.1)
_HEAD_START_SECONDS = 8
_PASSING_DISTANCE, _BEND = (0.6, 3), (-0.5, 0.5)
_FEWEST_STROLLERS, _SQUARE_RADIUS, _LEGS = 3, (3, 12), (1, 4)
_STOP_SECONDS, _APART_SECONDS, _ERRAND_DISTANCE = (6, 60), (3, 30), (3, 15)
_SMALLEST_TOUR, _TOUR_LEG = 5, 20
_OPEN_PROBABILITY, _GO_ON_TOGETHER_PROBABILITY = 0.4, 0.4


def passers_by(stage: Stage, people: int, landmarks: Sequence[complex]) -> list[Actor]:
    """Each party brushes past one of the landmarks without stopping."""
    actors: list[Actor] = []
    while len(actors) < people:
        side, time = stage.direction(), stage.uniform((-_HEAD_START_SECONDS, stage.seconds))
        nearest = stage.pick(landmarks) + 1j * side * stage.log_uniform(_PASSING_DISTANCE)
        party = Party.approaching(stage, stage.size(_PARTY_SIZE_WEIGHTS), time, nearest, side)
        party.walk_through(time, nearest)
        party.leave(time, -side * cmath.rect(1, stage.uniform(_BEND)))
        actors += party.actors
    return actors


def square(stage: Stage, most_people: int) -> list[Actor]:
    people, radius = stage.count((_FEWEST_STROLLERS, most_people)), stage.uniform(_SQUARE_RADIUS)
    actors: list[Actor] = []
    while len(actors) < people:
        time = stage.uniform((-_HEAD_START_SECONDS, stage.seconds / 2)) if actors else 0
        party = Party.approaching(stage, stage.size(_PARTY_SIZE_WEIGHTS), time, 0, stage.direction())
        actors += party.actors
        for _ in range(stage.count(_LEGS)):
            place = radius * stage.rng.random() ** 0.5 * stage.direction()
            actors += stage.pick([_stroll, _stroll, _stop, _meet, _part_and_return])(stage, party, place)
        party.leave(party.free_at, stage.direction())
    return actors


def tour(stage: Stage, most_people: int) -> list[Actor]:
    """A large party, such as a class of children, walks in rows from place to place."""
    party = Party.approaching(stage, stage.count((_SMALLEST_TOUR, most_people)), 0, 0, side=-1)
    while party.free_at < stage.seconds / 2:
        party.walk_through(party.free_at, party.centre + _TOUR_LEG * cmath.rect(1, stage.uniform(_BEND)))
    party.leave(party.free_at, 1)
    return party.actors


# Each of these takes a party to a place, and gives whoever else it brings into the scene.


def _stroll(stage: Stage, party: Party, place: complex) -> list[Actor]:
    party.walk_through(party.free_at, place)
    return []


def _stop(stage: Stage, party: Party, place: complex) -> list[Actor]:
    party.walk(party.free_at, _standing(stage, len(party.actors), place, party.group))
    _linger(party, party.free_at + stage.log_uniform(_STOP_SECONDS))
    return []


def _meet(stage: Stage, party: Party, place: complex) -> list[Actor]:
    size, side = len(party.actors), stage.direction()
    others = Party.approaching(stage, stage.size(_PARTY_SIZE_WEIGHTS[:2]), party.free_at, place, side)
    poses = _standing(stage, size + len(others.actors), place, stage.new_group())
    poses.sort(key=lambda pose: (pose.place / side).real)
    party.walk(party.free_at, poses[:size])
    others.walk(others.free_at, poses[size:])
    parting = max(party.free_at, others.free_at) + stage.log_uniform(_STOP_SECONDS)
    if stage.happens(_GO_ON_TOGETHER_PROBABILITY):
        party.actors += others.actors
    else:
        others.leave(parting, stage.direction())
    _linger(party, parting)
    return others.actors


def _part_and_return(stage: Stage, party: Party, place: complex) -> list[Actor]:
    _stop(stage, party, place)
    if len(party.actors) > 1:
        absent = Party(stage, [stage.pick(party.actors)], stage.new_group())
        home, side = absent.actors[0].pose, stage.direction()
        errand = home.place + side * stage.uniform(_ERRAND_DISTANCE)
        absent.walk(party.free_at, [Pose(errand, cmath.phase(side), absent.group, STANDING)])
        absent.walk(absent.free_at + stage.uniform(_APART_SECONDS), [home])
        _linger(party, party.free_at + stage.log_uniform(_STOP_SECONDS))
    return []


def _standing(stage: Stage, size: int, place: complex, group: int) -> list[Pose]:
    formation = Formation.drawn(stage, stage.uniform(SPACING), is_open=stage.happens(_OPEN_PROBABILITY))
    return formation.poses(stage, size, place, stage.direction(), group)


def _linger(party: Party, until: float) -> None:
    for actor in party.actors:
        actor.shuffle(until, actor.pose)
