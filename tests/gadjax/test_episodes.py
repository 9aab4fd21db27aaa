"""Groups that change over time, from the bundled model and the distance rule. All tracks here are synthetic."""

import dataclasses
import json

import numpy as np
import pytest

import gadjax
from data_pipelines.synthetic.gathering import generate_gathering
from gadjax import predict
from gadjax.grouping import episodes
from tests.builders import ROOT, failure, members, tiny_model

CASES = ROOT / "tests" / "cases" / "time"
BOTH = pytest.mark.parametrize("model", ["bundled", "distance"])
GATHERINGS = [generate_gathering(np.random.default_rng(seed)) for seed in range(6)]


def command(model, case, out, *options):
    predict.main(["--tracks", str(CASES / f"{case}.csv"), "--fps", "1", "--model", model, "--out", str(out), *options])
    return json.loads((out / "groups.json").read_text())


def assert_episodes(stored, expected):
    assert [entry["members"] for entry in stored["groups"]] == [people for people, _, _ in expected]
    for entry, (_, start, end) in zip(stored["groups"], expected, strict=True):
        assert (entry["start_seconds"], entry["end_seconds"]) == pytest.approx((start, end), abs=10)


def on_the_ground(*paths, fps=2.0):
    points = np.stack(np.broadcast_arrays(*paths), axis=1)
    points = points + np.random.default_rng(0).normal(0, 0.02, (*points.shape, 2)) @ [1, 1j]
    return gadjax.Scene.from_boxes("", np.stack([points.real, points.imag] * 2, -1), fps=fps, on_ground=True)


@BOTH
def test_an_assistant_serves_eight_customers_in_turn(model, tmp_path):
    stored = command(model, "counter", tmp_path / "all")
    assert_episodes(stored, [([number + 1, 100], 150 * number + 8, 150 * number + 100) for number in range(8)])
    assert len({entry["id"] for entry in stored["groups"]}) == 8
    without_staff = command(model, "counter", tmp_path / "customers", "--ignore", "100")
    assert (without_staff["groups"], without_staff["outliers"]) == ([], [*range(1, 9), 100])


@BOTH
def test_someone_changes_partner(model, tmp_path):
    assert_episodes(command(model, "changes_partner", tmp_path), [([1, 3], 0, 300), ([2, 3], 308, 600)])


@BOTH
def test_a_pair_parts_and_returns(model, tmp_path):
    end = gadjax.read_scene(CASES / "parts_and_returns.csv", fps=1).seconds[-1]
    assert_episodes(command(model, "parts_and_returns", tmp_path), [([1, 2], 0, 60), ([1, 2], end - 60, end)])


@BOTH
@pytest.mark.parametrize("case", ["counter", "changes_partner"])
@pytest.mark.parametrize("threshold", [[], ["--threshold", "0.02"]])
def test_the_whole_recording_chains_nobody(model, case, threshold, tmp_path):
    if model == "distance" and threshold:
        threshold = ["--threshold", "0.25"]
    stored = command(model, case, tmp_path, "--whole-recording", *threshold)
    assert [len(entry["members"]) for entry in stored["groups"]] in ([], [2])


@pytest.mark.parametrize(("model", "whole_recording"), [("bundled", False), ("bundled", True), ("distance", False)])
def test_the_pieces_of_a_broken_track_stay_in_their_group(model, whole_recording):
    walk, first_half = 0.6 * np.arange(40), np.arange(40) < 20
    scene = on_the_ground(walk, np.where(first_half, walk + 0.7j, np.nan), np.where(first_half, np.nan, walk + 0.7j))
    (group,) = gadjax.load(model).predict(scene, whole_recording=whole_recording).groups
    assert (group.members, group.frames) == ((0, 1, 2), (0, 39))


@BOTH
@pytest.mark.parametrize(("fps", "frames"), [(30, 90), (1, 3), (30, 10), (25, 1)])
def test_a_short_clip_gives_groups(model, fps, frames):
    walk = 1.2 * np.arange(frames) / fps
    assert members(gadjax.load(model).predict(on_the_ground(walk, walk + 0.7j, walk + 6j, fps=fps))) == {
        frozenset([0, 1])
    }


@BOTH
def test_the_threshold_and_the_least_time_hold_for_every_episode(model):
    model = gadjax.load(model)

    def scores_and_seconds(**options):
        found = [group for scene in GATHERINGS for group in model.predict(scene, **options).groups]
        return np.array([(group.score, (np.ptp(group.frames) + 1) / 2) for group in found]).T

    scores, seconds = scores_and_seconds()
    assert scores.min() < 0.65 <= scores_and_seconds(threshold=0.65)[0].min()
    assert 1 <= seconds.min() < 15 <= scores_and_seconds(min_seconds=15)[1].min()


@BOTH
def test_pieces_give_the_episodes_of_the_whole(model, monkeypatch):
    scene, model = gadjax.read_scene(CASES / "counter.csv", fps=1), gadjax.load(model)
    whole = model.predict(scene)
    monkeypatch.setattr(episodes, "_PIECE_ROWS", 50)
    in_pieces = model.predict(scene)
    assert [(one.members, one.frames, one.name) for one in in_pieces.groups] == [
        (one.members, one.frames, one.name) for one in whole.groups
    ]
    assert [one.score for one in in_pieces.groups] == pytest.approx([one.score for one in whole.groups], abs=0.01)


def test_a_pair_that_stops_starts_a_new_episode_of_the_same_group():
    path = 0.6 * np.minimum(np.arange(80), 40)
    walking, standing = gadjax.load().predict(on_the_ground(path, path + 0.7j)).groups
    assert (walking.activity, standing.activity, walking.name) == ("walking", "standing", standing.name)
    assert standing.frames[0] == pytest.approx(40, abs=4)


def test_facing_tells_who_talks_with_whom():
    """Four people stand evenly spaced in a line, so only their facing shows the two pairs."""
    line = on_the_ground(*np.outer([0, 0.9, 1.8, 2.7], np.ones(40)))
    for angles, pairs in (([0, 1, 0, 1], [[0, 1], [2, 3]]), ([1, 0, 1, 0], [[1, 2]])):
        facing = dataclasses.replace(line, row_angle=np.pi * np.take(angles, line.row_person))
        assert members(gadjax.load().predict(facing)) == set(map(frozenset, pairs))


def test_the_results_state_the_weights_terms(tmp_path):
    assert "research use only" in command("bundled", "changes_partner", tmp_path / "model")["terms"]
    assert "research use only" in (tmp_path / "model" / "report.html").read_text()
    assert command("distance", "changes_partner", tmp_path / "rule")["terms"] == ""


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--threshold", "80"], "probability"),
        (["--min-seconds", "-1"], "0 or more"),
        (["--min-seconds", "nan"], "0 or more"),
        (["--ignore", "100, staff"], "'staff'"),
    ],
)
def test_a_bad_option_is_refused(options, message, tmp_path, capsys):
    tracks = ["--tracks", str(CASES / "counter.csv"), "--fps", "1", "--out", str(tmp_path / "out")]
    status, said = failure(capsys, predict.main, [*tracks, *options])
    assert status == 2 and message in said and not (tmp_path / "out").exists()


def test_an_activity_model_has_no_stream():
    with pytest.raises(gadjax.InputError, match="bundled"):
        tiny_model().stream(fps=25)
