"""The features' names must say what the arrays hold, and the docs must list them."""

import re

import numpy as np
import pytest

from data_pipelines.scene import BODY_METRES, Scene
from gadjax.grouping.sightings import sightings_of
from gadjax.models.relative.batches import evidence_of
from gadjax.models.relative.camera import horizon_of, own_motion
from gadjax.models.relative.cues import named_cue_features
from gadjax.models.relative.features import (
    CUE_FEATURES,
    MOMENT_FEATURES,
    MOMENT_FEATURES_IN_IMAGES,
    POSE_FEATURES,
    STATE_FEATURES,
    SUMMARY_FEATURES,
    SURROUNDING_FEATURES,
    summary_column,
)
from gadjax.models.relative.graph import MOMENTS, whole_graph
from gadjax.models.relative.instants import NOW, graph_at, instants_of
from gadjax.models.relative.moments import moment_features, named_moment_features
from gadjax.models.relative.motion import motion_of
from gadjax.models.relative.states import states_of
from tests.builders import ROOT

PAGE = (ROOT / "docs" / "relative_features.md").read_text(encoding="utf-8")


def graph_from(boxes, **fields):
    """It is the evidence on each pair, over the whole recording."""
    states = states_of(motion_of(Scene.from_boxes("", np.array(boxes, float), fps=2, **fields)))
    return evidence_of(whole_graph(states, has_time=True), states.table)


def abreast():
    """Two people walk along x at one height a second, half a height apart. The second comes a second late."""
    feet = BODY_METRES * np.array([[[step / 2, 0], [step / 2, 0.5]] for step in range(10)])
    feet[:2, 1] = np.nan
    return graph_from(np.tile(feet, 2), on_ground=True)


def across_a_seam():
    """Two people stand in a panorama, 100 pixels apart in x. The one whose feet are 25 lower is 50 taller."""
    return graph_from([[[30, 100, 70, 175], [3120, 75, 3180, 200]]] * 4, image_size=(3200, 400), panorama=True)


def moment_of(graph):
    """The only pair's middle moment is returned by name, as the network reads it."""
    states, period, _, summary = graph
    features = moment_features(states, period, summary[:, summary_column("on_ground")])
    return dict(zip(MOMENT_FEATURES, features[:, MOMENTS // 2, 0].tolist(), strict=True))


def summary_of(graph):
    (summary,) = graph.summary
    return dict(zip(SUMMARY_FEATURES, summary.tolist(), strict=True))


def as_moment(values):
    return {name: 4 * value / np.sqrt(1 + abs(4 * value)) for name, value in values.items()}


def as_statistic(values):
    return {name: np.arcsinh(5 * value) for name, value in values.items()}


def assert_holds(features, expected):
    assert {name: features[name] for name in expected} == pytest.approx(expected, abs=2e-3)


@pytest.mark.parametrize(
    ("heading", "names", "count"),
    [
        ("State", STATE_FEATURES, 25),
        ("Moment", MOMENT_FEATURES, 46),
        ("Cue", CUE_FEATURES, 28),
        ("Summary", SUMMARY_FEATURES, 36),
        ("Pose", POSE_FEATURES, 20),
        ("Surroundings", SURROUNDING_FEATURES, 12),
    ],
)
def test_the_page_lists_every_feature_in_order(heading, names, count):
    section = PAGE.split(f"\n## {heading}\n")[1].split("\n## ")[0]
    assert tuple(re.findall(r"^\| `(\w+)` \|", section, re.MULTILINE)) == names
    assert len(set(names)) == count


def test_the_pages_example_runs(capsys):
    (example,) = re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL)
    exec(example, {})
    assert 0 < float(capsys.readouterr().out) <= 1


def test_no_moment_feature_is_computed_and_left_unlisted():
    states, period, _, _ = abreast()
    assert set(named_moment_features(states, period)) == set(MOMENT_FEATURES)
    assert {*named_cue_features(states, period), "closeness"} == set(CUE_FEATURES)


def test_a_walkers_state():
    first_persons_fifth_row = dict(zip(STATE_FEATURES, abreast().states[0, 2, 0].tolist(), strict=True))
    expected = {"x": 2, "height": 1, "short_velocity_x": 1, "long_velocity_x": 1}
    expected |= {"nearest": 0.5, "second_nearest": 2.5, "crowding": (1 - 0.5 / 2.5) ** 2, "own_velocity_x": 1}
    weights = {"near_pull_y": (1 - (0.5 / 1.3) ** 2) ** 2, "far_pull_y": (1 - (0.5 / 2.5) ** 2) ** 2}
    expected |= {name: 0.5 * weight / (1 + weight) for name, weight in weights.items()}
    assert_holds(first_persons_fifth_row, dict.fromkeys(STATE_FEATURES, 0) | expected)


def test_a_moment_of_people_who_walk_abreast():
    expected = {"distance": 0.5, "mean_nearest": 0.5, "mean_second_nearest": 2.5, "mean_crowding": 0.64 / 3}
    for stretch in ("short", "long"):
        expected[f"{stretch}_slower_speed"] = 1
        expected[f"{stretch}_heading_cosine"] = 1 / 1.003 / 4
        expected[f"{stretch}_offset_across"] = 0.5 / 1.03
    features = moment_of(abreast())
    assert_holds(features, dict.fromkeys(MOMENT_FEATURES, 0) | as_moment(expected))
    assert not any(features[name] for name in MOMENT_FEATURES_IN_IMAGES)


def test_the_summary_of_people_who_walk_abreast():
    distances = ["mean_distance", "mean_offset", "min_distance", "max_distance", "min_end_distance", "max_end_distance"]
    expected = as_statistic(dict.fromkeys(distances, 0.5) | {"mean_joint_velocity": 1})
    expected |= {
        "share_near": 1,
        "log_shared_seconds": np.log(4) / 2,
        "share_of_shorter_track": 1,
        "share_of_longer_track": 0.8,
        "max_timing_gap": np.log(2),
        "cut_off": 0.5,
        "on_ground": 1,
    }
    assert_holds(summary_of(abreast()), dict.fromkeys(SUMMARY_FEATURES, 0) | expected)


def test_boxes_across_a_panoramas_seam():
    graph, depth, agreement = across_a_seam(), 32 / (2 * np.pi), 0.5 * np.tanh(2.5)
    moment = {
        "x_gap": 1,
        "feet_y_gap": 0.25,
        "height_gap": 0.5,
        "head_y_gap": 0.25,
        "centre_y_gap": 0,
        "aspect_ratio": 0.5,
        "aspect_ratio_gap": 40 / 75 - 60 / 125,
        "perspective_agreement": agreement,
        "x_clearance": 0.5,
        "depth": depth / 10,
        "depth_gap_from_height": 0.5 * depth,
        "ground_distance": np.hypot(1, 0.5 * depth),
        "depth_gap_from_feet": 0.25 * depth,
    }
    assert_holds(moment_of(graph), as_moment(moment))
    statistics = {"mean_x_offset": 1, "mean_feet_y_offset": 0.25, "mean_height_offset": 0.5}
    scene = {"on_ground": 0, "panorama": 1, "log_period": np.log(32 / 30)}
    assert_holds(summary_of(graph), as_statistic(statistics | {"mean_perspective_agreement": agreement}) | scene)


@pytest.mark.parametrize(
    ("angles", "expected"),
    [
        ((0, 180), {"least_towards": 1, "most_towards": 1, "same_side": 0, "closing": 0.8}),
        ((180, 180), {"least_towards": -1, "most_towards": 1, "same_side": 0, "closing": 0}),
        ((90, 90), {"least_towards": 0, "most_towards": 0, "same_side": 1 / 1.03, "closing": 0}),
        ((0, np.nan), {"least_towards": 0, "most_towards": 1, "same_side": 0, "closing": 0.4}),
    ],
)
def test_the_cues_of_two_people_one_height_apart(angles, expected):
    feet = BODY_METRES * np.array([[[0, 0], [1, 0]]] * 4)
    states, period, _, _ = graph_from(np.tile(feet, 2), on_ground=True, row_angle=np.radians(angles * 4))
    cues = {name: float(values[0, 0]) for name, values in named_cue_features(states, period).items()}
    scaled = {name: value if name == "closing" else value / 1.03 / 2 for name, value in expected.items()}
    assert_holds(cues, {f"long_facing_{name}": value for name, value in scaled.items()})


def test_an_instants_moments_thin_out_with_time_and_keep_to_the_shared_track():
    boxes = np.tile([[0.0, 0, 0, 0], [1, 0, 1, 0]], (200, 1, 1))
    boxes[107:, 1] = np.nan
    scene, now = Scene.from_boxes("", boxes, fps=2, on_ground=True), np.array([100])
    states = states_of(motion_of(scene))
    graph = graph_at(instants_of(states, sightings_of(scene, now, now, now), context_seconds=27))
    ((first, second),) = np.moveaxis(states.motion.time[graph.moments], -1, 1) - 100
    assert first.tolist() == second.tolist() == [-54, -18, -6, -2, 0, 2, 4, 6]
    assert graph.closeness[0, NOW - 1 : NOW + 1] == pytest.approx([0.8, 1])


def test_a_live_motion_knows_nothing_of_the_future():
    x = np.maximum(np.arange(20.0) - 10, 0)[:, None, None]
    scene = Scene.from_boxes("", x * [1, 0, 1, 0], fps=2, on_ground=True)
    assert not motion_of(scene, is_live=True).velocity[:11].any() and motion_of(scene).velocity[9].any()


def test_a_cameras_pan_and_horizon_are_found():
    """Nine people stand at different depths while the camera pans, and a tenth walks at one height a second."""
    height, step = np.linspace(40, 200, 10), np.arange(12)[:, None]
    x, feet = 100 * np.arange(10) + 30 * step + (np.arange(10) == 4) * height * step / 2, 150 + 0.6 * height + 0 * step
    motion = motion_of(Scene.from_boxes("", np.stack([x - 10, feet - height, x + 10, feet], -1), fps=2))
    own_velocity, _ = own_motion(motion)
    assert own_velocity == pytest.approx(1.0 * (motion.people[motion.person] == 4), abs=0.05)
    assert (motion.body[:, 1] - horizon_of(motion)) / motion.body[:, 2] == pytest.approx(0.6, abs=0.01)
