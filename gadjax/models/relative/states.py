"""A state describes one person at one time step: their body, their motion, and the crowd around them."""

import functools
from dataclasses import dataclass

import numpy as np
from jaxtyping import Float

from data_pipelines.geometry.neighbours import wrapped
from gadjax.models.relative.camera import horizon_of, own_motion
from gadjax.models.relative.features import RowState
from gadjax.models.relative.motion import HEIGHT, Motion, X, Y
from gadjax.models.relative.neighbourhood import REACH, Neighbourhood, neighbourhood_of
from gadjax.ops.threads import in_threads

_STEEPEST_SLOPE = 3
_SLOPE_RIDGE = 1e-3  # keeps the fit finite when everyone stands on one line of the image
_PULL_REACHES = (1.3, REACH)  # body heights
_STILL = 0.04  # body heights a second
_CHUNK_ROWS = 1 << 14


@dataclass(frozen=True)
class States:
    motion: Motion
    neighbourhood: Neighbourhood
    columns: RowState[np.ndarray]
    table: Float[np.ndarray, "R STATE_FEATURES"]
    """These are the same numbers as `columns`, laid out to be gathered by row."""
    perspective_slope: float

    @functools.cached_property
    def everyone(self) -> dict[str, Float[np.ndarray, " T"]]:
        """These features of each time step tell whether it is the people that move, or the camera."""
        time, state = self.motion.time, self.columns
        count = np.bincount(time)

        def share_still(
            velocity_x: Float[np.ndarray, " R"], growth: Float[np.ndarray, " R"]
        ) -> Float[np.ndarray, " T"]:
            return 2 * np.bincount(time, 1 / (1 + (np.square(velocity_x) + np.square(3 * growth)) / _STILL**2)) / count

        return {
            "log_people_in_view": np.log(count) / 3,
            "share_still": share_still(state.long_velocity_x, state.long_growth),
            "share_still_in_the_world": share_still(state.own_velocity_x, state.own_growth),
        }


def states_of(motion: Motion) -> States:
    neighbourhood, (slope, excess_height) = neighbourhood_of(motion), _perspective(motion)
    x, y, height, width = motion.body.T
    (short_x, short_y, short_growth), (long_x, long_y, long_growth) = np.moveaxis(motion.velocity, 0, -1)
    (short_facing_x, short_facing_y), (long_facing_x, long_facing_y) = np.moveaxis(motion.facing, 0, -1)
    nearest, second_nearest, crowding, *pulls = _crowd(motion, neighbourhood)
    own_velocity_x, own_growth = own_motion(motion)
    state = RowState(
        x=x,
        y=y,
        height=height,
        width=width,
        short_velocity_x=short_x,
        short_velocity_y=short_y,
        short_growth=short_growth,
        long_velocity_x=long_x,
        long_velocity_y=long_y,
        long_growth=long_growth,
        nearest=nearest,
        second_nearest=second_nearest,
        crowding=crowding,
        excess_height=excess_height,
        short_facing_x=short_facing_x,
        short_facing_y=short_facing_y,
        long_facing_x=long_facing_x,
        long_facing_y=long_facing_y,
        **dict(zip(("near_pull_x", "near_pull_y", "far_pull_x", "far_pull_y"), pulls, strict=True)),
        below_horizon=(y - horizon_of(motion)) / height if motion.period else np.zeros_like(y),
        own_velocity_x=own_velocity_x,
        own_growth=own_growth,
    )
    by_feature = np.array(state, np.float32)
    return States(motion, neighbourhood, RowState(*by_feature), np.ascontiguousarray(by_feature.T), slope)


def _perspective(motion: Motion) -> tuple[float, Float[np.ndarray, " R"]]:
    """A line is fitted to how people grow down the image.

    Its slope tells how low the camera is, and each row's residual how much taller they are than that explains.
    """
    y, height = motion.body[:, Y], motion.body[:, HEIGHT]
    centred_y, centred_height = y - y.mean(), height - height.mean()
    slope = (centred_y * centred_height).mean() / (centred_y.var() + _SLOPE_RIDGE)
    slope = float(np.clip(slope, 0, _STEEPEST_SLOPE))
    return slope, (centred_height - slope * centred_y) / height


def _crowd(motion: Motion, neighbourhood: Neighbourhood) -> Float[np.ndarray, "7 R"]:
    """The result is each row's two nearest distances, its crowding, and the x and y of its two pulls.

    A pull is the step of mean shift towards the neighbours. In a ring it points to the middle, as people face.
    """
    x, y, height = (np.ascontiguousarray(motion.body[:, column], np.float32) for column in (X, Y, HEIGHT))
    crowd = np.empty((7, len(x)), np.float32)

    def fill(start: int) -> None:
        rows = slice(start, start + _CHUNK_ROWS)
        # With the neighbours on the first axis, the sums run over whole rows of memory.
        distance, others = neighbourhood.distance[rows].T.copy(), neighbourhood.rows[rows].T.copy()
        offsets = wrapped(x.take(others) - x[rows], motion.period), y.take(others) - y[rows]
        columns = [*np.sort(neighbourhood.distance[rows])[:, :2].T, np.square(1 - distance / REACH).sum(0)]
        for reach in _PULL_REACHES:
            weight = np.square(np.maximum(1 - np.square(distance / reach), 0))
            columns += [(weight * offset).sum(0) / ((1 + weight.sum(0)) * height[rows]) for offset in offsets]
        crowd[:, rows] = columns

    in_threads(fill, range(0, len(x), _CHUNK_ROWS))
    return crowd
