"""The generated café's people: how they look, and where on the floor they stand."""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Float

Colour = tuple[int, ...]
Spots = Float[np.ndarray, "N 2"]
PERSONAL_SPACE = 0.24  # in floor units: the floor spans -1 to 1


@dataclass(frozen=True)
class Manner:
    """How an activity looks. The prop's height and swing are shares of the body's height, from the top."""

    prop: Colour | None
    prop_height: float
    swing: float
    seated: bool = False
    in_line: bool = False
    sway: float = 0.005
    pace: float = 0.0


MANNERS = (
    Manner((250, 220, 30), 0.55, 0.0, in_line=True, pace=0.15),  # a tray, shuffling forward
    Manner((30, 200, 70), 0.40, 0.04, in_line=True),  # a menu
    Manner((20, 220, 230), 0.45, 0.15, seated=True),  # a cup, raised and lowered
    Manner((40, 70, 245), 0.62, 0.0, seated=True),  # a laptop
    Manner((240, 30, 30), 0.38, 0.12, sway=0.05),  # gloves, lunging
    Manner((235, 50, 225), 0.14, 0.02),  # a phone, held high
)


@dataclass(frozen=True)
class Person:
    path: Float[np.ndarray, "T 2"]
    manner: Manner
    phase: float
    clothes: tuple[Colour, Colour]
    group: int | None = None
    activity: int | None = None


def muted(rng: np.random.Generator, low: int, high: int) -> Colour:
    return tuple(int(value) for value in rng.integers(low, high) + rng.integers(-22, 23, 3))


def manner_alone(rng: np.random.Generator) -> Manner:
    return Manner(muted(rng, 40, 200), rng.uniform(0.4, 0.6), 0.0, seated=rng.random() < 0.33)


def new_person(
    rng: np.random.Generator,
    frames: int,
    spot: Float[np.ndarray, " 2"],
    manner: Manner,
    heading: Float[np.ndarray, " 2"] | float = 0.0,
    group: int | None = None,
    activity: int | None = None,
) -> Person:
    time, phase = np.linspace(0, 1, frames)[:, None], rng.uniform(0, 2 * np.pi)
    path = spot + manner.pace * heading * time + manner.sway * np.sin(9 * time + phase + np.array([0, 2]))
    return Person(path, manner, phase, (muted(rng, 60, 200), muted(rng, 30, 110)), group, activity)


def formation(rng: np.random.Generator, places: int, in_line: bool) -> Spots:
    turn = rng.uniform(0, 2 * np.pi)
    if in_line:
        along, across = np.divmod(np.arange(places), 2 if places > 4 else 1)
        points = PERSONAL_SPACE * (along + 1j * across) * np.exp(1j * turn)
    else:
        radius = PERSONAL_SPACE / (2 * np.sin(np.pi / places))
        points = radius * np.exp(1j * (turn + 2 * np.pi * np.arange(places) / places))
    points -= points.mean()
    return np.stack([points.real, points.imag], axis=1)


def find_room(rng: np.random.Generator, points: Spots, people: list[Person], tries: int = 8) -> Spots:
    """The points move to the emptiest of a few spots on the floor."""
    candidates = _anywhere(rng, points, tries)
    return candidates[_gaps(candidates, people).argmax()]


def find_room_beside(rng: np.random.Generator, points: Spots, people: list[Person], gap: float) -> Spots:
    """The points move to where the nearest person is about this far from them."""
    candidates = _anywhere(rng, points, tries=64)
    return candidates[np.abs(_gaps(candidates, people) - gap).argmin()]


def _anywhere(rng: np.random.Generator, points: Spots, tries: int) -> Float[np.ndarray, "tries N 2"]:
    reach = np.maximum(0.9 - np.abs(points).max(0), 0)
    return points + rng.uniform(-reach, reach, (tries, 1, 2))


def _gaps(candidates: Float[np.ndarray, "tries N 2"], people: list[Person]) -> Float[np.ndarray, " tries"]:
    taken = np.array([person.path[0] for person in people] or [[9.0, 9.0]])
    return np.linalg.norm(candidates[:, :, None] - taken, axis=-1).min((1, 2))
