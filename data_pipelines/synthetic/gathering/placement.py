"""A conversation takes a place near the others, but leaves them their space."""

from collections.abc import Sequence

import numpy as np
from jaxtyping import Complex, Float

NARROWEST_GAP = 0.55
_PLACES_TRIED, _REACH_FACTOR = 40, (0.5, 1.5)
# The shortest come first.
_SIDESTEPS = np.append(0, np.outer([0.25, 0.5, 0.8], np.exp(2j * np.pi * np.arange(8) / 8)))


def space(focus: complex, places: Sequence[complex]) -> list[complex]:
    """Strangers keep away from a conversation's members, and from what lies between them."""
    return [*places, focus, (focus + sum(places) / len(places)) / 2]


def free_shift(
    needed: Sequence[complex], taken: Complex[np.ndarray, " M"], gap: float, rng: np.random.Generator
) -> complex:
    """The shift takes points around the origin to some place that leaves little more than the gap."""
    reach = gap + max(map(abs, needed)) * rng.uniform(*_REACH_FACTOR, _PLACES_TRIED)
    anchors = taken[rng.integers(len(taken), size=_PLACES_TRIED)]
    shifts = anchors + reach * np.exp(2j * np.pi * rng.random(_PLACES_TRIED))
    clearance = _clearance(shifts, needed, taken)
    # Someone alone is tried at exactly the gap, which rounding must not rule out.
    is_free = clearance > gap - 1e-6
    return complex(shifts[np.where(is_free, clearance, np.inf).argmin() if is_free.any() else clearance.argmax()])


def sidestep(needed: Sequence[complex], taken: Complex[np.ndarray, " M"]) -> complex:
    """The shift is the shortest that leaves the narrowest gap, or else the one that leaves the most."""
    return complex(_SIDESTEPS[np.minimum(_clearance(_SIDESTEPS, needed, taken), NARROWEST_GAP).argmax()])


def _clearance(
    shifts: Complex[np.ndarray, " S"], needed: Sequence[complex], taken: Complex[np.ndarray, " M"]
) -> Float[np.ndarray, " S"]:
    return np.abs(np.add.outer(shifts, needed)[..., None] - taken).min((1, 2), initial=np.inf)
