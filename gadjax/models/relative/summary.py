"""A pair's summary describes the time that it shares. docs/relative_features.md explains each feature."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int

from data_pipelines.geometry.neighbours import Shared, wrapped
from gadjax.models.relative.features import SIGN_SHARPNESS, SUMMARY_FEATURES, RowState
from gadjax.models.relative.motion import Motion
from gadjax.models.relative.states import States

EdgeFeatures = dict[str, Float[np.ndarray, " E"]]

_STATISTIC_GAIN = 5
_LONGEST_SHARED_SECONDS = 120
_LARGEST_TIMING_GAP = 4  # log(1 + seconds)
_USUAL_PERIOD = 30  # body heights


class Stays(NamedTuple):
    """These say when each of a pair is in view, within the stretch of time that is looked at."""

    steps: Int[np.ndarray, "E 2"]
    arrivals: Float[np.ndarray, "E 2"]
    departures: Float[np.ndarray, "E 2"]
    shared_steps: Int[np.ndarray, " E"]
    there_at_start: Bool[np.ndarray, " E"]
    there_at_end: Bool[np.ndarray, " E"]


def summary_of(
    states: States, shared: Shared, stays: Stays, share_near: Float[np.ndarray, " E"]
) -> Float[np.ndarray, "E SUMMARY_FEATURES"]:
    features: dict[str, Float[np.ndarray, " E"] | float] = {
        **_track_statistics(states.motion, states.columns, shared),
        "share_near": share_near,
        **_timing_features(stays, states.motion.step_seconds),
        **scene_features(states),
    }
    summary = np.empty((len(share_near), len(SUMMARY_FEATURES)), np.float32)
    for column, name in enumerate(SUMMARY_FEATURES):
        summary[:, column] = features[name]
    return summary


def _track_statistics(motion: Motion, state: RowState[np.ndarray], shared: Shared) -> EdgeFeatures:
    """These features are statistics of a pair's relative position and motion."""
    series = _relative_series(state, shared, motion.period)
    mean, std = {}, {}
    for name, values in series.items():
        mean[name] = shared.reduce(np.add, values) / shared.counts
        mean_square = shared.reduce(np.add, np.square(values)) / shared.counts
        std[name] = np.sqrt(np.maximum(mean_square - np.square(mean[name]), 0))

    distance = series["distance"]
    at_start, at_end = distance[shared.starts], distance[shared.starts + shared.counts - 1]
    features = {
        **_magnitudes("mean", mean, motion.on_ground),
        **_magnitudes("std", std, motion.on_ground),
        "min_distance": shared.reduce(np.minimum, distance),
        "max_distance": shared.reduce(np.maximum, distance),
        "min_end_distance": np.minimum(at_start, at_end),
        "max_end_distance": np.maximum(at_start, at_end),
        "mean_perspective_agreement": mean["height_offset"] * np.tanh(SIGN_SHARPNESS * mean["feet_y_offset"]),
    }
    return {name: np.arcsinh(_STATISTIC_GAIN * values.astype(float)) for name, values in features.items()}


def _relative_series(state: RowState[np.ndarray], shared: Shared, period: float) -> dict[str, Float[np.ndarray, " S"]]:
    """Each series has a value for each time step that each pair shares. Offsets are in the pair's mean height."""

    def of_both(column: Float[np.ndarray, " R"]) -> tuple[Float[np.ndarray, " S"], Float[np.ndarray, " S"]]:
        return column.take(shared.first), column.take(shared.second)

    (x1, x2), (y1, y2), (height1, height2) = of_both(state.x), of_both(state.y), of_both(state.height)
    scale = 2 / (height1 + height2)
    x_offset, y_offset = wrapped(x1 - x2, period) * scale, (y1 - y2) * scale
    series = {
        "distance": np.sqrt(np.square(x_offset) + np.square(y_offset)),
        "x_offset": x_offset,
        "feet_y_offset": y_offset,
        "height_offset": (height1 - height2) * scale,
        "head_y_offset": (y1 - height1 - y2 + height2) * scale,
    }
    rates = {"velocity_x": state.short_velocity_x, "velocity_y": state.short_velocity_y, "growth": state.short_growth}
    for name, column in rates.items():
        one, two = of_both(column)
        series[f"relative_{name}"], series[f"joint_{name}"] = one - two, (one + two) / 2
    return series


def _magnitudes(prefix: str, statistic: EdgeFeatures, on_ground: bool) -> EdgeFeatures:
    """A statistic of each series loses its sign, which would show the pair's order or a mirror image."""
    features = {
        "distance": statistic["distance"],
        "offset": np.hypot(statistic["x_offset"], statistic["feet_y_offset"]),
        "relative_velocity": np.hypot(statistic["relative_velocity_x"], statistic["relative_velocity_y"]),
        "joint_velocity": np.hypot(statistic["joint_velocity_x"], statistic["joint_velocity_y"]),
    }
    # On the ground no direction is special, so only lengths count.
    for name in ("x_offset", "feet_y_offset", "height_offset", "head_y_offset", "relative_growth", "joint_growth"):
        features[name] = np.abs(statistic[name]) * (not on_ground)
    return {f"{prefix}_{name}": values for name, values in features.items()}


def _timing_features(stays: Stays, step_seconds: float) -> EdgeFeatures:
    """People who are together tend to come and go together, unless it is the recording that starts or ends."""
    apart = [np.abs(times[:, 0] - times[:, 1]) for times in (stays.arrivals, stays.departures)]
    gaps = np.minimum(np.log1p(apart), _LARGEST_TIMING_GAP)
    return {
        "log_shared_seconds": np.log(np.minimum(stays.shared_steps * step_seconds, _LONGEST_SHARED_SECONDS)) / 2,
        "share_of_shorter_track": stays.shared_steps / np.minimum(*stays.steps.T),
        "share_of_longer_track": stays.shared_steps / np.maximum(*stays.steps.T),
        "min_timing_gap": gaps.min(0),
        "max_timing_gap": gaps.max(0),
        "cut_off": stays.there_at_start / 2 + stays.there_at_end / 2,
    }


def scene_features(states: States) -> dict[str, float]:
    """These features are the same for every pair of a scene."""
    motion = states.motion
    return {
        "on_ground": motion.on_ground,
        "panorama": motion.period > 0,
        "perspective_slope": states.perspective_slope,
        "log_period": np.log(motion.period / _USUAL_PERIOD) if motion.period else 0,
    }
