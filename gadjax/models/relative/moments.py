"""A moment's features describe a pair at one time step. docs/relative_features.md explains each.

None of them changes when the two people swap or the scene is mirrored, nor, on the ground, when it turns.
The factors on single features bring them all to about the same range.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from gadjax.models.relative.features import (
    MOMENT_FEATURES_ANYWHERE,
    MOMENT_FEATURES_IN_IMAGES,
    SIGN_SHARPNESS,
    RowState,
)
from gadjax.ops.arrays import Tensor

PerMoment = Float[Array, "MOMENTS E"]
"""With the edges last, a CPU works on many of them at once."""

GAIN = 4
# These keep quotients finite, and let a direction fade out when the vector that gives it is short.
LEAST_HEIGHT, _LEAST_PERIOD = 1e-3, 1e-6
_SOFT_SPEED, _SOFT_SPEED_PRODUCT, SOFT_DISTANCE = 0.03, 0.003, 0.03


class PairState(NamedTuple):
    one: RowState[Array]
    two: RowState[Array]
    mean: RowState[Array]
    difference: RowState[Array]


class Offset(NamedTuple):
    """An offset runs from the second person to the first, and is measured in `unit`: their mean height."""

    unit: PerMoment
    x: PerMoment
    y: PerMoment
    height: PerMoment
    distance: PerMoment


class _Velocity(NamedTuple):
    x: PerMoment
    y: PerMoment
    growth: PerMoment


def moment_features(
    states: Float[Tensor, "E MOMENTS 2 STATE_FEATURES"], period: Float[Tensor, " E"], on_ground: Float[Tensor, " E"]
) -> Float[Array, "MOMENT_FEATURES MOMENTS E"]:
    features = named_moment_features(states, period)
    in_image = 1 - on_ground
    columns = [features[name] for name in MOMENT_FEATURES_ANYWHERE]
    columns += [in_image * features[name] for name in MOMENT_FEATURES_IN_IMAGES]
    return squashed(GAIN * jnp.stack(columns))


def squashed(values: Float[Array, "*S"]) -> Float[Array, "*S"]:
    """The function is linear near 0, and like a square root far from it."""
    return values * jax.lax.rsqrt(1 + jnp.abs(values))


def named_moment_features(
    states: Float[Tensor, "E MOMENTS 2 STATE_FEATURES"], period: Float[Tensor, " E"]
) -> dict[str, PerMoment]:
    """These are the features before they are masked on the ground and squashed."""
    pair, offset = pair_state(states, period)
    features = _spacing(pair, offset) | _boxes(pair, offset) | _panorama(offset, period)

    short = [_Velocity(state.short_velocity_x, state.short_velocity_y, state.short_growth) for state in pair]
    long = [_Velocity(state.long_velocity_x, state.long_velocity_y, state.long_growth) for state in pair]
    for stretch, velocities in (("short", short), ("long", long)):
        features |= {f"{stretch}_{name}": values for name, values in _movement(offset, *velocities).items()}
    return features


def pair_state(
    states: Float[Tensor, "E MOMENTS 2 STATE_FEATURES"], period: Float[Tensor, " E"]
) -> tuple[PairState, Offset]:
    one, two = jnp.transpose(states, (2, 3, 1, 0))
    pair = PairState(RowState(*one), RowState(*two), RowState(*(one + two) / 2), RowState(*(one - two)))
    return pair, _offset(pair, period)


def _offset(pair: PairState, period: Float[Tensor, " E"]) -> Offset:
    unit, difference = jnp.maximum(pair.mean.height, LEAST_HEIGHT), pair.difference
    # In a panorama, x goes the short way round.
    turns = jnp.rint(difference.x / jnp.maximum(period, _LEAST_PERIOD))
    x, y = (difference.x - period * turns) / unit, difference.y / unit
    return Offset(unit, x, y, difference.height / unit, jnp.hypot(x, y))


def _spacing(pair: PairState, offset: Offset) -> dict[str, PerMoment]:
    """These features compare the pair's distance with the crowd around it."""
    return {
        "distance": offset.distance,
        "mean_nearest": pair.mean.nearest,
        "mean_second_nearest": pair.mean.second_nearest,
        "mean_crowding": pair.mean.crowding / 3,
        "nearest_gap": jnp.abs(pair.difference.nearest),
        "distance_beyond_nearest": offset.distance - jnp.minimum(pair.one.nearest, pair.two.nearest),
    }


def _boxes(pair: PairState, offset: Offset) -> dict[str, PerMoment]:
    """These features compare the two boxes, whose sizes and levels in an image hint at their depth."""

    def aspect_ratio(state: RowState[Array]) -> PerMoment:
        return state.width / jnp.maximum(state.height, LEAST_HEIGHT)

    return {
        "x_gap": jnp.abs(offset.x),
        "feet_y_gap": jnp.abs(offset.y),
        "height_gap": jnp.abs(offset.height),
        "head_y_gap": jnp.abs(offset.y - offset.height),
        "centre_y_gap": jnp.abs(offset.y - offset.height / 2),
        "aspect_ratio": jnp.abs(aspect_ratio(pair.mean)),
        "aspect_ratio_gap": jnp.abs(aspect_ratio(pair.one) - aspect_ratio(pair.two)),
        "excess_height_gap": jnp.abs(pair.difference.excess_height),
        "perspective_agreement": offset.height * jnp.tanh(SIGN_SHARPNESS * offset.y),
        "x_clearance": jnp.abs(offset.x) - aspect_ratio(pair.mean),
        "mean_excess_height": pair.mean.excess_height,
        "log_height": jnp.log(offset.unit) / 4,
    }


def _panorama(offset: Offset, period: Float[Tensor, " E"]) -> dict[str, PerMoment]:
    """A panorama's width gives the focal length, and with it how far away people are. Other scenes get a depth of 0."""
    depth = jnp.asarray(period) / (2 * jnp.pi * offset.unit)
    return {
        "depth": depth / 10,
        "depth_gap_from_height": jnp.abs(offset.height) * depth,
        "ground_distance": jnp.hypot(offset.x, offset.height * depth),
        "depth_gap_from_feet": jnp.abs(offset.y) * depth,
    }


def _movement(
    offset: Offset, one: _Velocity, two: _Velocity, joint: _Velocity, relative: _Velocity
) -> dict[str, PerMoment]:
    """These features compare two velocities, whose mean is `joint` and whose difference is `relative`."""
    speed1, speed2 = jnp.hypot(one.x, one.y), jnp.hypot(two.x, two.y)
    joint_speed = jnp.hypot(joint.x, joint.y) + _SOFT_SPEED
    cosine = (one.x * two.x + one.y * two.y) / (speed1 * speed2 + _SOFT_SPEED_PRODUCT)
    return {
        "slower_speed": jnp.minimum(speed1, speed2),
        "speed_gap": jnp.abs(speed1 - speed2),
        "relative_speed": 2 * jnp.hypot(relative.x, relative.y),
        "heading_cosine": cosine / 4,
        "offset_along": jnp.abs(offset.x * joint.x + offset.y * joint.y) / joint_speed,
        "offset_across": jnp.abs(offset.x * joint.y - offset.y * joint.x) / joint_speed,
        "range_rate": 2 * jnp.abs(offset.x * relative.x + offset.y * relative.y) / (offset.distance + SOFT_DISTANCE),
        "joint_speed_x": jnp.abs(joint.x),
        "joint_speed_y": 3 * jnp.abs(joint.y),
        "joint_growth": 3 * jnp.abs(joint.growth),
        "velocity_y_gap": 3 * jnp.abs(relative.y),
        "growth_gap": 3 * jnp.abs(relative.growth),
    }
