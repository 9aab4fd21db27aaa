"""These are the names of the relative model's features, which docs/relative_features.md explains.

Stored weights read the features by position, so their order here is part of the stored format.
"""

from typing import NamedTuple


class RowState[Values](NamedTuple):
    """A state describes one person at one time step. Each field is an array over rows."""

    x: Values
    y: Values
    height: Values
    width: Values
    short_velocity_x: Values
    short_velocity_y: Values
    short_growth: Values
    long_velocity_x: Values
    long_velocity_y: Values
    long_growth: Values
    nearest: Values
    second_nearest: Values
    crowding: Values
    excess_height: Values
    short_facing_x: Values
    short_facing_y: Values
    long_facing_x: Values
    long_facing_y: Values
    near_pull_x: Values
    near_pull_y: Values
    far_pull_x: Values
    far_pull_y: Values
    below_horizon: Values
    own_velocity_x: Values
    own_growth: Values


STATE_FEATURES: tuple[str, ...] = RowState._fields

MOMENT_FEATURES_ANYWHERE = (
    "distance",
    "mean_nearest",
    "mean_second_nearest",
    "mean_crowding",
    "nearest_gap",
    "distance_beyond_nearest",
    "short_slower_speed",
    "short_speed_gap",
    "short_relative_speed",
    "short_heading_cosine",
    "short_offset_along",
    "short_offset_across",
    "short_range_rate",
    "long_slower_speed",
    "long_speed_gap",
    "long_relative_speed",
    "long_heading_cosine",
    "long_offset_along",
    "long_offset_across",
    "long_range_rate",
)
MOMENT_FEATURES_IN_IMAGES = (
    "x_gap",
    "feet_y_gap",
    "height_gap",
    "head_y_gap",
    "centre_y_gap",
    "aspect_ratio",
    "aspect_ratio_gap",
    "excess_height_gap",
    "perspective_agreement",
    "x_clearance",
    "mean_excess_height",
    "log_height",
    "depth",
    "depth_gap_from_height",
    "ground_distance",
    "depth_gap_from_feet",
    "short_joint_speed_x",
    "short_joint_speed_y",
    "short_joint_growth",
    "short_velocity_y_gap",
    "short_growth_gap",
    "long_joint_speed_x",
    "long_joint_speed_y",
    "long_joint_growth",
    "long_velocity_y_gap",
    "long_growth_gap",
)
"""These are 0 for ground positions."""
MOMENT_FEATURES = MOMENT_FEATURES_ANYWHERE + MOMENT_FEATURES_IN_IMAGES
"""These describe a pair at one time step."""

_DIRECTION_FEATURES = ("least_towards", "most_towards", "same_side", "closing")
CUE_FEATURES = (
    *(
        f"{direction}_{name}"
        for direction in ("short_facing", "long_facing", "near_pull", "far_pull")
        for name in _DIRECTION_FEATURES
    ),
    "short_facing_far_closing",
    "long_facing_far_closing",
    "short_facing_steadiness",
    "long_facing_steadiness",
    "distance_ratio",
    "mean_below_horizon",
    "below_horizon_gap",
    "range_gap",
    "floor_distance",
    "slower_own_speed",
    "faster_own_speed",
    "closeness",
)
"""A model with `model.context_seconds` reads these at each moment too."""

SUMMARY_FEATURES = (
    "mean_distance",
    "mean_offset",
    "mean_relative_velocity",
    "mean_joint_velocity",
    "mean_x_offset",
    "mean_feet_y_offset",
    "mean_height_offset",
    "mean_head_y_offset",
    "mean_relative_growth",
    "mean_joint_growth",
    "std_distance",
    "std_offset",
    "std_relative_velocity",
    "std_joint_velocity",
    "std_x_offset",
    "std_feet_y_offset",
    "std_height_offset",
    "std_head_y_offset",
    "std_relative_growth",
    "std_joint_growth",
    "min_distance",
    "max_distance",
    "min_end_distance",
    "max_end_distance",
    "mean_perspective_agreement",
    "share_near",
    "log_shared_seconds",
    "share_of_shorter_track",
    "share_of_longer_track",
    "min_timing_gap",
    "max_timing_gap",
    "cut_off",
    "on_ground",
    "panorama",
    "perspective_slope",
    "log_period",
)
"""These describe a pair over all the time steps that it shares."""

POSE_FEATURES = (
    "short_speed",
    "long_speed",
    "short_speed_x",
    "long_speed_x",
    "long_speed_y",
    "long_growth",
    "own_speed_x",
    "own_growth",
    "own_speed",
    "aspect_ratio",
    "aspect_ratio_change",
    "height_change",
    "excess_height",
    "below_horizon",
    "log_height",
    "depth",
    "nearest",
    "second_nearest",
    "crowding",
    "closeness",
)
"""These describe one person at one time step, to tell their activity."""
SURROUNDING_FEATURES = (
    "neighbours",
    "neighbours_speed",
    "neighbours_relative_speed",
    "neighbours_aspect_ratio",
    "neighbours_facing_agreement",
    "in_line",
    "log_people_in_view",
    "share_still",
    "share_still_in_the_world",
    "on_ground",
    "panorama",
    "perspective_slope",
)
"""These describe those around that person, at the instant that is judged."""

SIGN_SHARPNESS = 10
"""The perspective agreements take tanh(SIGN_SHARPNESS * y) as a smooth sign of y."""


def summary_column(name: str) -> int:
    return SUMMARY_FEATURES.index(name)
