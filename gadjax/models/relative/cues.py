"""Cues describe a pair at one time step by where they face, and by what a panorama shows of the floor.

Like a moment's other features, none of them changes when the two people swap or the scene is mirrored.
"""

import jax.numpy as jnp
from jaxtyping import Array, Float

from gadjax.models.relative.camera import CAMERA_HEIGHT
from gadjax.models.relative.features import CUE_FEATURES, RowState
from gadjax.models.relative.moments import GAIN, LEAST_HEIGHT, SOFT_DISTANCE, Offset, PerMoment, pair_state, squashed
from gadjax.ops.arrays import Tensor

# People in conversation face a shared space, whose middle lies about this many body heights ahead of each.
_STRIDE, _FAR_STRIDE = 0.4, 0.8
_SOFT_PULL, _SOFT_NEAREST = 0.05, 0.1
_LEAST_BELOW_HORIZON = 0.3

_Vector = tuple[PerMoment, PerMoment]


def cue_features(
    states: Float[Tensor, "E MOMENTS 2 STATE_FEATURES"],
    period: Float[Tensor, " E"],
    closeness: Float[Tensor, "E MOMENTS"],
) -> Float[Array, "CUE_FEATURES MOMENTS E"]:
    features = named_cue_features(states, period) | {"closeness": jnp.asarray(closeness).T / 2}
    return squashed(GAIN * jnp.stack([features[name] for name in CUE_FEATURES]))


def named_cue_features(
    states: Float[Tensor, "E MOMENTS 2 STATE_FEATURES"], period: Float[Tensor, " E"]
) -> dict[str, PerMoment]:
    pair, offset = pair_state(states, period)
    both = pair.one, pair.two
    features = {"distance_ratio": offset.distance / (pair.mean.nearest + _SOFT_NEAREST) / 4}
    for name, (one, two) in {
        "short_facing": [(state.short_facing_x, state.short_facing_y) for state in both],
        "long_facing": [(state.long_facing_x, state.long_facing_y) for state in both],
    }.items():
        features |= _directions(name, offset, one, two)
        features[f"{name}_closing"] = _closing(offset, one, two, _STRIDE)
        features[f"{name}_far_closing"] = _closing(offset, one, two, _FAR_STRIDE)
        features[f"{name}_steadiness"] = jnp.minimum(jnp.hypot(*one), jnp.hypot(*two)) / 2
    for name, (one, two) in {
        "near_pull": [(state.near_pull_x, state.near_pull_y) for state in both],
        "far_pull": [(state.far_pull_x, state.far_pull_y) for state in both],
    }.items():
        features |= _directions(name, offset, _softly_unit(one), _softly_unit(two))
        features[f"{name}_closing"] = _closing(offset, one, two, 1)
    speeds = [own_speed(state, period) for state in both]
    features |= {"slower_own_speed": jnp.minimum(*speeds), "faster_own_speed": jnp.maximum(*speeds)}
    return features | _floor(pair.one, pair.two, offset, period)


def depth_of(state: RowState[Array], period: Float[Tensor, " E"]) -> PerMoment:
    """This is how many of their own heights someone is from a panorama's camera, and 0 in any other scene."""
    return jnp.asarray(period) / (2 * jnp.pi * jnp.maximum(state.height, LEAST_HEIGHT))


def own_speed(state: RowState[Array], period: Float[Tensor, " E"]) -> PerMoment:
    """A panorama shows motion in depth as growth, and other scenes show it in y."""
    ahead = jnp.where(period > 0, state.own_growth * depth_of(state, period), state.long_velocity_y)
    return jnp.hypot(state.own_velocity_x, ahead)


def _softly_unit(vector: _Vector) -> _Vector:
    length = jnp.hypot(*vector) + _SOFT_PULL
    return vector[0] / length, vector[1] / length


def _directions(name: str, offset: Offset, one: _Vector, two: _Vector) -> dict[str, PerMoment]:
    """These say how much each points at the other, and whether both point to one side of the line between them."""
    along_x, along_y = (part / (offset.distance + SOFT_DISTANCE) for part in (offset.x, offset.y))
    towards = -(one[0] * along_x + one[1] * along_y), two[0] * along_x + two[1] * along_y
    sides = [x * along_y - y * along_x for x, y in (one, two)]
    return {
        f"{name}_least_towards": jnp.minimum(*towards) / 2,
        f"{name}_most_towards": jnp.maximum(*towards) / 2,
        f"{name}_same_side": sides[0] * sides[1] / 2,
    }


def _closing(offset: Offset, one: _Vector, two: _Vector, stride: float) -> PerMoment:
    """This is how much nearer the two would be after a stride each along their vectors."""
    return offset.distance - jnp.hypot(offset.x + stride * (one[0] - two[0]), offset.y + stride * (one[1] - two[1]))


def _floor(
    one: RowState[Array], two: RowState[Array], offset: Offset, period: Float[Tensor, " E"]
) -> dict[str, PerMoment]:
    """In a panorama, how far the feet are below the horizon gives the range, whether someone sits or stands."""
    ranges = [
        depth_of(state, period) * CAMERA_HEIGHT / jnp.maximum(state.below_horizon, _LEAST_BELOW_HORIZON)
        for state in (one, two)
    ]
    azimuth = offset.x * offset.unit * 2 * jnp.pi / jnp.maximum(period, LEAST_HEIGHT)
    range_gap = jnp.abs(ranges[0] - ranges[1])
    return {
        "mean_below_horizon": (one.below_horizon + two.below_horizon) / 2 - CAMERA_HEIGHT * (period > 0),
        "below_horizon_gap": 2 * jnp.abs(one.below_horizon - two.below_horizon),
        "range_gap": range_gap,
        "floor_distance": jnp.hypot(range_gap, azimuth * jnp.sqrt(ranges[0] * ranges[1])),
    }
