"""Padding to a few sizes, so that few programs are ever compiled."""

import numpy as np


def bucket(count: int, smallest: int) -> int:
    """The next power of two."""
    return max(smallest, 1 << (int(count) - 1).bit_length())


def fine_bucket(count: int, smallest: int, last_power: int) -> int:
    """Above `last_power` there are four sizes an octave, since padding then costs more than compiling does."""
    power = bucket(count, smallest)
    return power if power <= last_power else count + -count % (power // 8)


def padded(array: np.ndarray, *sizes: int) -> np.ndarray:
    """With zeros after the end of each leading axis."""
    whole = np.zeros((*sizes, *array.shape[len(sizes) :]), array.dtype)
    whole[tuple(map(slice, array.shape))] = array
    return whole
