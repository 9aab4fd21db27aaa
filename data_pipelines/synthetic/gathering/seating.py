"""Parties sit on benches or at neighbouring tables, and others take their seats when they leave."""

import cmath
import math

from data_pipelines.synthetic.gathering.party import Party, centre_of
from data_pipelines.synthetic.gathering.script import SITTING, Actor, Pose, Stage
from data_pipelines.synthetic.room import formation

_BENCH_SIZE_WEIGHTS, _TABLE_SIZE_WEIGHTS = (5, 4, 1.2, 0.3), (3, 4, 2, 2, 0.5, 0.5)
_FEWEST_SEATS = 3
_SEAT_SPACING, _BETWEEN_STRANGERS, _GAP_FACTOR = (0.5, 0.75), (1.0, 2.5), (0.8, 1.5)
_BENCH_LENGTH, _BETWEEN_BENCHES, _TURN_TO_FRIENDS = (3, 9), (1.5, 4), (0, 0.7)
_TABLES_IN_A_ROW, _TABLE_PITCH = (2, 4), (2.3, 4)
_STAY_SECONDS, _VACANT_SECONDS, _TAKEN_PROBABILITY = (40, 600), (3, 30), 0.85
_COMES_FROM = (-1.2, 1.2)

_Seat = tuple[complex, float]
"""A seat is a place and a facing."""


def benches(stage: Stage, most_people: int) -> list[Actor]:
    gap, length, pitch = map(stage.uniform, (_BETWEEN_STRANGERS, _BENCH_LENGTH, _BETWEEN_BENCHES))
    rows_alternate = stage.happens(0.5)
    sites: list[list[_Seat]] = []
    row, along = 0, 0.0
    for size in _party_sizes(stage, most_people, _BENCH_SIZE_WEIGHTS):
        spacing, turn = stage.uniform(_SEAT_SPACING), stage.uniform(_TURN_TO_FRIENDS)
        front = -1 if rows_alternate and row % 2 else 1
        places = [complex(along + spacing * seat, row * pitch) for seat in range(size)]
        turns = [turn * (2 * seat + 1 - size) / max(size - 1, 1) for seat in range(size)]
        sites.append([(place, front * (math.pi / 2 + turn)) for place, turn in zip(places, turns, strict=True)])
        along = places[-1].real + gap * stage.uniform(_GAP_FACTOR)
        if along > length:
            row, along = row + 1, 0
    return _occupied(stage, sites)


def tables(stage: Stage, most_people: int) -> list[Actor]:
    in_a_row, pitch = stage.count(_TABLES_IN_A_ROW), stage.uniform(_TABLE_PITCH)
    sites: list[list[_Seat]] = []
    for number, size in enumerate(_party_sizes(stage, most_people, _TABLE_SIZE_WEIGHTS)):
        table, turn = pitch * complex(*divmod(number, in_a_row)), 1j ** stage.count((0, 3))
        offsets = formation(size, True, stage.rng).tolist()
        across = [cmath.phase(turn * -1j * math.copysign(1, offset.imag)) for offset in offsets]
        sites.append([(table + turn * offset, facing) for offset, facing in zip(offsets, across, strict=True)])
    return _occupied(stage, sites)


def _party_sizes(stage: Stage, most_people: int, weights: tuple[float, ...]) -> list[int]:
    # Some of the people are those who come later.
    seats = stage.count((_FEWEST_SEATS, 2 * most_people // 3))
    sizes: list[int] = []
    while sum(sizes) < seats:
        sizes.append(stage.size(weights))
    return sizes


def _occupied(stage: Stage, sites: list[list[_Seat]]) -> list[Actor]:
    mean_stay = stage.log_uniform(_STAY_SECONDS)
    actors: list[Actor] = []
    for number, seats in enumerate(sites):
        is_taken = number == 0 or stage.happens(_TAKEN_PROBABILITY)
        time = 0 if is_taken else stage.uniform((0, stage.seconds))
        while time < stage.seconds:
            party = _seated(stage, seats, time)
            actors += party.actors
            time = party.free_at + mean_stay * stage.uniform((0.3 if time else 0.05, 2))
            party.leave(time, _aisle(stage, seats))
            time += stage.uniform(_VACANT_SECONDS)
    return actors


def _seated(stage: Stage, seats: list[_Seat], enters: float) -> Party:
    group = stage.new_group()
    poses = [Pose(place, facing, group, SITTING) for place, facing in seats]
    if enters == 0:
        return Party.settled(stage, poses, group)
    party = Party.approaching(stage, len(seats), enters, centre_of(poses), _aisle(stage, seats))
    party.walk(enters, [pose._replace(group=party.group) for pose in poses])
    return party


def _aisle(stage: Stage, seats: list[_Seat]) -> complex:
    _, facing = seats[0]
    return cmath.rect(1, facing + stage.uniform(_COMES_FROM))
