"""G2L's LSTM reads each person's boxes in turn, and skips the frames in which they are absent."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int

from data_pipelines.geometry.neighbours import spread
from gadjax.ops.arrays import Tensor
from gadjax.ops.padding import bucket


class PaddedTracks(NamedTuple):
    trajectory: Float[Tensor, "*B N T 5"]
    real: Bool[Tensor, "*B N T"]
    """False for the padding after a track's end."""


def length_for(rows: int) -> int:
    return bucket(rows, 32)


def tracks_of(
    trajectory: Float[np.ndarray, "R 5"], rows_by_person: Sequence[Int[np.ndarray, " F"]], people: int, length: int
) -> PaddedTracks:
    """The arrays are padded to so many people, and to this length."""
    cells = spread(np.array([len(rows) for rows in rows_by_person]))
    steps, real = np.zeros((people, length, trajectory.shape[1]), np.float32), np.zeros((people, length), bool)
    steps[cells], real[cells] = trajectory[np.concatenate(rows_by_person)], True
    return PaddedTracks(steps, real)
