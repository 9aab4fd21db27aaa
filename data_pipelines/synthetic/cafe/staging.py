"""Who is in a clip of the generated café, and with whom."""

import dataclasses
from typing import NamedTuple

import numpy as np

from data_pipelines.datasets.cafe import ACTIVITIES
from data_pipelines.synthetic.cafe.people import (
    MANNERS,
    Colour,
    Manner,
    Person,
    find_room,
    find_room_beside,
    formation,
    manner_alone,
    new_person,
)

_MOST_PEOPLE = 14
_ONE_SPOT = np.zeros((1, 2))

_LINES = tuple(activity for activity, manner in enumerate(MANNERS) if manner.in_line)
_IN_ANY_LINE = Manner((250, 250, 250), 0.5, 0.0, in_line=True)
_NEIGHBOURS_GAP = (0.5, 0.7)  # in floor units, two to three times the gap between mates
_SHARE_WITH_NEIGHBOURS = 0.75
_SHARE_WITH_AN_IDLE_MEMBER = 0.5
_SHARE_OF_LOOKALIKES = 0.3
_TRIES_TO_KEEP_AWAY = 32


class StagedClip(NamedTuple):
    people: list[Person]
    board: Colour | None = None
    """The colour of the board on the wall, where there is one."""


def easy_clip(rng: np.random.Generator, frames: int) -> StagedClip:
    """Every member shows the group's activity, and no outlier does."""
    people: list[Person] = []
    for group in range(1, rng.choice(4, p=[0.04, 0.46, 0.4, 0.1]) + 1):
        size, bystanders = rng.choice(np.arange(2, 7), p=[0.3, 0.28, 0.2, 0.12, 0.1]), rng.integers(1, 3)
        if len(people) + size + bystanders > _MOST_PEOPLE:
            break
        activity = int(rng.integers(len(ACTIVITIES)))
        spots = find_room(rng, formation(rng, int(size + bystanders), MANNERS[activity].in_line), people)
        heading = (spots[0] - spots[-1]) / np.linalg.norm(spots[0] - spots[-1])
        for place, spot in enumerate(rng.permutation(spots)):
            alone = manner_alone(rng)  # drawn for members too, since a seed's café depends on every draw
            if place < size:
                people.append(new_person(rng, frames, spot, MANNERS[activity], heading, group, activity))
            else:
                people.append(new_person(rng, frames, spot, alone))
    for _ in range(min(int(rng.integers(1, 4)), _MOST_PEOPLE - len(people))):
        people.append(new_person(rng, frames, find_room(rng, _ONE_SPOT, people)[0], manner_alone(rng)))
    return StagedClip(_shuffled(rng, people))


def hard_clip(rng: np.random.Generator, frames: int) -> StagedClip:
    """One person's looks no longer tell their group or its activity.

    - Neighbouring groups share an activity, so a token can't stand for an activity.
    - An idle member holds nothing, and shows their group only by whom they stand with.
    - A lookalike has an activity's manner, far from everyone, and is an outlier.
    - All lines look alike, and only the board on the wall says whether they queue or order.
    """
    on_the_board = int(rng.choice(_LINES))
    drawn = rng.integers(len(ACTIVITIES), size=rng.choice([2, 3], p=[0.7, 0.3])).tolist()
    activities = [on_the_board if activity in _LINES else activity for activity in drawn]
    if has_neighbours := rng.random() < _SHARE_WITH_NEIGHBOURS:
        activities[1] = activities[0]

    people: list[Person] = []
    for group, activity in enumerate(activities, 1):
        size, bystanders = int(rng.choice([2, 3, 4], p=[0.35, 0.4, 0.25])), int(rng.integers(2))
        if len(people) + size + bystanders > _MOST_PEOPLE:
            break
        manners = [_hard_manner(activity)] * size
        if size > 2 and rng.random() < _SHARE_WITH_AN_IDLE_MEMBER:
            manners[rng.integers(size)] = dataclasses.replace(manners[0], prop=None)
        points = formation(rng, size + bystanders, manners[0].in_line)
        if has_neighbours and group == 2:
            spots = find_room_beside(rng, points, people, rng.uniform(*_NEIGHBOURS_GAP))
        else:
            spots = find_room(rng, points, people, _TRIES_TO_KEEP_AWAY)
        for spot, manner in zip(spots[:size], manners, strict=True):
            people.append(new_person(rng, frames, spot, manner, group=group, activity=activity))
        people.extend(new_person(rng, frames, spot, manner_alone(rng)) for spot in spots[size:])
    for _ in range(min(int(rng.integers(1, 4)), _MOST_PEOPLE - len(people))):
        is_lookalike = rng.random() < _SHARE_OF_LOOKALIKES
        manner = _hard_manner(int(rng.integers(len(ACTIVITIES)))) if is_lookalike else manner_alone(rng)
        people.append(new_person(rng, frames, find_room(rng, _ONE_SPOT, people, _TRIES_TO_KEEP_AWAY)[0], manner))
    return StagedClip(_shuffled(rng, people), MANNERS[on_the_board].prop)


def _hard_manner(activity: int) -> Manner:
    return _IN_ANY_LINE if activity in _LINES else MANNERS[activity]


def _shuffled(rng: np.random.Generator, people: list[Person]) -> list[Person]:
    return [people[place] for place in rng.permutation(len(people))]
