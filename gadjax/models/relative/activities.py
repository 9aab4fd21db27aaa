"""A small network tells from one person's track and surroundings whether they walk, stand, sit or queue."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx
from jaxtyping import Array, Float, Int

from data_pipelines.geometry.neighbours import wrapped
from data_pipelines.scene import MOTIONS
from gadjax.models.relative.cues import depth_of, own_speed
from gadjax.models.relative.features import POSE_FEATURES, SURROUNDING_FEATURES, RowState
from gadjax.models.relative.instants import NOW, Instants
from gadjax.models.relative.moments import GAIN, LEAST_HEIGHT, squashed
from gadjax.models.relative.neighbourhood import REACH
from gadjax.models.relative.pooling import Focus
from gadjax.models.relative.summary import scene_features
from gadjax.ops.arrays import Tensor
from gadjax.ops.precision import true_float32

_WIDTH = 32
_FEATURE_CENTRE = 0.5
_SOFT_WEIGHT = 0.05  # keeps a mean over no neighbours finite


class Poses(NamedTuple):
    """This is what the network knows of each of S sightings."""

    states: Float[Tensor, "S MOMENTS STATE_FEATURES"]
    period: Float[Tensor, " S"]
    closeness: Float[Tensor, "S MOMENTS"]
    surroundings: Float[Tensor, "S SURROUNDING_FEATURES"]


def poses_of(instants: Instants, chosen: Int[np.ndarray, " S"] | slice) -> Poses:
    states, rows = instants.states, instants.row[chosen]
    steps, closeness = instants.moments(*instants.in_view(rows))
    features = _neighbours(instants, rows) | scene_features(states)
    features |= {name: values[states.motion.time[rows]] for name, values in states.everyone.items()}
    surroundings = np.empty((len(rows), len(SURROUNDING_FEATURES)), np.float32)
    for column, name in enumerate(SURROUNDING_FEATURES):
        surroundings[:, column] = features[name]
    period = np.full(len(rows), states.motion.period, np.float32)
    return Poses(states.table.take(rows[:, None] + steps, axis=0), period, closeness, surroundings)


def _neighbours(instants: Instants, rows: Int[np.ndarray, " S"]) -> dict[str, Float[np.ndarray, " S"] | float]:
    state, neighbourhood = instants.states.columns, instants.states.neighbourhood
    others, weight = neighbourhood.rows[rows].T.copy(), 1 - neighbourhood.distance[rows].T.copy() / REACH

    def mean(values: Float[np.ndarray, "K S"]) -> Float[np.ndarray, " S"]:
        return (weight * values).sum(0) / (weight.sum(0) + _SOFT_WEIGHT)

    velocity_x, velocity_y = state.own_velocity_x.take(others), state.long_velocity_y.take(others)
    relative_speed = np.hypot(velocity_x - state.own_velocity_x[rows], velocity_y - state.long_velocity_y[rows])
    agreement = sum(facing.take(others) * facing[rows] for facing in (state.long_facing_x, state.long_facing_y))
    x = wrapped(state.x.take(others) - state.x[rows], instants.states.motion.period)
    y = state.y.take(others) - state.y[rows]
    # With the angles to the neighbours doubled, those ahead and behind in a line agree.
    square_length = np.square(x) + np.square(y) + LEAST_HEIGHT
    in_line = np.hypot(mean((np.square(x) - np.square(y)) / square_length), mean(2 * x * y / square_length))
    return {
        "neighbours": weight.sum(0) / 2,
        "neighbours_speed": 3 * mean(np.hypot(velocity_x, velocity_y)),
        "neighbours_relative_speed": 3 * mean(relative_speed),
        "neighbours_aspect_ratio": 2 * mean(state.width.take(others) / state.height.take(others)),
        "neighbours_facing_agreement": mean(np.asarray(agreement)),
        "in_line": in_line,
    }


def _pose_features(poses: Poses) -> Float[Array, "POSE_FEATURES MOMENTS S"]:
    state, period = RowState(*jnp.transpose(poses.states)), poses.period
    height = jnp.maximum(state.height, LEAST_HEIGHT)
    aspect_ratio, log_height = state.width / height, jnp.log(height)
    features = {
        "short_speed": 2 * jnp.hypot(state.short_velocity_x, state.short_velocity_y),
        "long_speed": 2 * jnp.hypot(state.long_velocity_x, state.long_velocity_y),
        "short_speed_x": 2 * jnp.abs(state.short_velocity_x),
        "long_speed_x": 2 * jnp.abs(state.long_velocity_x),
        "long_speed_y": 6 * jnp.abs(state.long_velocity_y),
        "long_growth": 6 * jnp.abs(state.long_growth),
        "own_speed_x": 2 * jnp.abs(state.own_velocity_x),
        "own_growth": 6 * jnp.abs(state.own_growth),
        "own_speed": 2 * own_speed(state, period),
        "aspect_ratio": aspect_ratio,
        "aspect_ratio_change": 3 * jnp.abs(aspect_ratio - aspect_ratio[NOW]),
        "height_change": jnp.abs(log_height - log_height[NOW]),
        "excess_height": state.excess_height,
        "below_horizon": 2 * state.below_horizon - (period > 0),
        "log_height": log_height / 4,
        "depth": depth_of(state, period) / 10,
        "nearest": state.nearest / 2,
        "second_nearest": state.second_nearest / 2,
        "crowding": state.crowding / 3,
        "closeness": jnp.asarray(poses.closeness).T / 2,
    }
    return squashed(GAIN * jnp.stack([features[name] for name in POSE_FEATURES]))


class MotionNetwork(nnx.Module):
    def __init__(self, rngs: nnx.Rngs) -> None:
        self.moment = nnx.Linear(len(POSE_FEATURES), _WIDTH, rngs=rngs)
        self.setting = nnx.Linear(len(SURROUNDING_FEATURES), _WIDTH, use_bias=False, rngs=rngs)
        self.moment2 = nnx.Linear(_WIDTH, _WIDTH // 2, rngs=rngs)
        self.focus = Focus(_WIDTH // 2, rngs)
        self.person = nnx.Linear(_WIDTH + len(SURROUNDING_FEATURES), _WIDTH, rngs=rngs)
        self.head = nnx.Linear(_WIDTH, len(MOTIONS), rngs=rngs)

    @true_float32
    def __call__(self, poses: Poses) -> Float[Array, "S MOTIONS"]:
        """The result is a logit for each activity."""
        surroundings = jnp.asarray(poses.surroundings) - _FEATURE_CENTRE
        features = jnp.moveaxis(_pose_features(poses) - _FEATURE_CENTRE, 0, -1)
        hidden = jax.nn.relu(self.moment(features) + self.setting(surroundings))
        pooled = self.focus(jax.nn.relu(self.moment2(hidden)), poses.closeness)
        return self.head(jax.nn.relu(self.person(jnp.concatenate([pooled, surroundings], axis=1))))
