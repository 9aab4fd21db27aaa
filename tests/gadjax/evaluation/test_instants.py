import dataclasses
import itertools
import json
import math
from fractions import Fraction

import numpy as np
import pytest

from data_pipelines.dataset import DataSet, groups_in
from data_pipelines.datasets.scene_folder import read_scene_folder
from data_pipelines.datasets.timed_truth import with_row_groups
from data_pipelines.grouping import Group, Grouping
from data_pipelines.scene import MOTIONS, Scene
from gadjax import evaluate
from gadjax.evaluation.baselines import baseline_scores
from gadjax.evaluation.benchmarks import BENCHMARKS, Results
from gadjax.evaluation.intervals import intervals
from gadjax.evaluation.metrics.instants import instant_counts, instant_scores
from gadjax.evaluation.motions import motion_scores
from gadjax.evaluation.of_files import score_files
from tests.builders import ROOT, failure, members, write_conversation


def labelled(numbers, name="scene", fps=1):
    """`numbers` has each person's group in each frame: 0 where they are unlabelled, and -1 where they are absent."""
    numbers = np.array(numbers)
    scene = Scene.from_boxes(name, np.where(numbers[..., None] < 0, np.nan, np.ones(4)), fps=fps)
    return with_row_groups(scene, numbers[numbers >= 0], [""] * (numbers >= 0).sum())


def test_the_metric_by_hand():
    scene = labelled([[1, 1, 1, 2, 2], [1, 1, 1, 2, 3], [0, 0, 0, 0, 0], [1, 1, -1, 2, -1], [1, 1, 2, 3, 3]])
    found = Grouping((Group((0, 1, 2), frames=(0, 0)), Group((0, 1), frames=(1, 2)), Group((0, 1, 2), frames=(3, 4))))
    counts = instant_counts(scene, Grouping((*found.groups, Group((3, 4), frames=(1, 3)))))
    assert counts.tolist() == [
        [1, 1, 1, 2, 1],  # the three are found, and the pair is missed
        [0, 1, 1, 1, 2],  # two of three are found, and two strangers are a pair
        [1, 1, 1, 1, 1],  # those out of view don't count, on either side
        [0, 0, 1, 2, 1],  # a pair with a third person passes only the half metric
    ]
    scores = instant_scores([counts])
    assert [scores[key] for key in ("exact_f1", "two_thirds_f1", "f1")] == pytest.approx([4 / 11, 6 / 11, 8 / 11])
    assert (scores["exact_precision"], scores["recall"], scores["instants"]) == (2 / 5, 4 / 6, 4)


def test_the_metric_is_its_definition_on_random_groups():
    true, guess = np.random.default_rng(0).integers([[[-1]], [[1]]], 4, (2, 200, 9))
    counts = instant_counts(labelled(true), labelled(guess).truth)

    def groups(numbers, is_scored):
        return [one for number in (1, 2, 3) if len(one := set(np.flatnonzero((numbers == number) & is_scored))) > 1]

    for column, tolerance in enumerate([1, Fraction(2, 3)]):
        found = sum(
            len(one & other) >= math.ceil(tolerance * len(one)) and len(other - one) <= (1 - tolerance) * len(one)
            for ours, theirs in zip(true, guess, strict=True)
            for one, other in itertools.product(groups(ours, ours > 0), groups(theirs, ours > 0))
        )
        assert counts[:, column].sum() == found > 0


@pytest.mark.parametrize(("fps", "drawn"), [(1, "10 stretches"), (30, None)])
def test_neighbouring_instants_are_drawn_together(fps, drawn):
    found = Grouping((Group((0, 1), frames=(0, 499)),))
    bounds = intervals(BENCHMARKS["episodes"], Results.of([labelled([[1, 1]] * 1000, fps=fps)], [found], ("",)))
    assert bounds.get("drawn") == drawn
    assert not drawn or np.ptp(bounds["exact_recall"]) > 0.5  # drawing instants would give 0.06


def test_a_long_recording_tunes_the_distance_rule_on_a_few_stretches(monkeypatch):
    """The true pair is 0.85 body heights apart, and two strangers 0.95."""
    left = np.array([0, 85, 1000, 1095])
    boxes = np.tile(np.stack([left, 0 * left, left + 20, 0 * left + 100], axis=1), (3000, 1, 1))
    scene = Scene.from_boxes("long", boxes, fps=1, truth=Grouping((Group((0, 1), frames=(0, 2999)),), (2, 3)))
    data = DataSet("", "episodes", ("",), {"train": [scene]}, whole_recording=False)
    frames_tried = []

    def within_reach(clips, thresholds, *_):
        frames_tried.append(len(thresholds) * sum(len(clip.frames) for clip in clips))
        pairs = {0.85: Group((0, 1)), 0.95: Group((2, 3))}
        return [[Grouping(tuple(pairs[gap] for gap in pairs if gap < one))] * len(clips) for one in thresholds]

    monkeypatch.setattr("gadjax.evaluation.baselines.distance_rule", within_reach)
    rule = baseline_scores(BENCHMARKS["episodes"], data, [scene.cut(0, 10)])["distance_rule"]
    assert (rule["threshold"], rule["exact_f1"]) == (0.9, 1) and sum(frames_tried) < 12 * 600


def test_a_clip_of_one_frame_gets_the_groups_of_that_frame():
    recording = labelled([[1, 1, 2], [1, 2, 2]])
    clips = [dataclasses.replace(recording.cut(time, time + 1), recording=recording) for time in (0, 1)]
    clips.append(dataclasses.replace(recording, recording=recording, key_frame=0))
    found = groups_in(clips, {recording: recording.truth})
    assert [members(one) for one in found] == [{frozenset(pair)} for pair in ((0, 1), (1, 2), (0, 1))]


class AlwaysTheseMotions:
    activities = MOTIONS

    def activity_probabilities(self, scene):
        return np.array([[0.6, 0.4, 0, 0], [0.6, 0.4, 0, 0], [0, 1, 0, 0], [0, 0, 0, 1]])[scene.row_person]


def test_activity_accuracy_by_hand():
    walking, standing, sitting = 1, 2, 3
    scene = labelled([[1, 1, 1, 2], [1, 1, 2, 3], [1, 1, 2, 2]])
    motions = [[standing] * 3 + [walking], [standing] * 4, [walking, walking, 0, 0]]
    scene = dataclasses.replace(scene, row_motion=np.ravel(motions))
    training = dataclasses.replace(scene, row_motion=np.array([sitting] * 8 + [walking] * 2 + [0] * 2))
    data = DataSet("", "episodes", ("",), {"train": [training], "test": [scene]})
    scores = motion_scores(AlwaysTheseMotions(), data, [scene])
    # The mean of the three says standing, though two of them say walking. People alone are not scored.
    assert scores["activity_counts"]["standing"] == {"walking": 1, "standing": 1, "sitting": 0, "queueing": 0}
    assert scores["activity_accuracy"] == pytest.approx(200 / 3)
    assert scores["commonest_activity"] == {"activity": "sitting", "activity_accuracy": 0}
    assert motion_scores(object(), data, [scene]) == motion_scores(AlwaysTheseMotions(), data, [labelled([[1]])]) == {}


def test_a_file_of_episodes_is_scored_against_a_folder(tmp_path, capsys):
    folder, guess = write_conversation(tmp_path / "talk"), tmp_path / "groups.csv"
    guess.write_text("track,group,first_frame,last_frame\n1,a,0,74\n2,a,0,74\n2,b,75,99\n3,b,75,99\n")
    options = ["--benchmark", "groups", "--predictions", str(guess), "--out", str(tmp_path / "out"), "--truth"]

    def run(*more):
        evaluate.main([*options, str(folder), *more])
        return json.loads((tmp_path / "out" / "metrics.json").read_text())

    metrics = run("--fps", "1")
    assert (metrics["benchmark"], metrics["instants"], metrics["exact_f1"]) == ("episodes", 20, 0.75)
    assert metrics["everyone_alone"]["exact_f1"] == 0 and "exact_f1" in metrics["distance_rule"]
    assert "Exact F1" in (page := (tmp_path / "out" / "report.html").read_text()) and "frame 90" in page
    assert "distance_rule" not in run() and "needs a frame rate" in capsys.readouterr().out
    assert run("--whole-recording")["benchmark"] == "groups"
    assert "Give its scene folder" in failure(capsys, evaluate.main, [*options, f"{folder}/groups_by_frame.csv"])[1]


def test_written_episodes_keep_their_spans(tmp_path):
    scene = read_scene_folder(folder := write_conversation(tmp_path / "talk"))
    BENCHMARKS["episodes"].write(tmp_path, [scene], [scene.truth])
    assert score_files("groups", folder, tmp_path / "predictions" / "talk" / "groups.csv").metrics["exact_f1"] == 1


def test_the_cases_score_their_own_labels():
    def scores(name):
        folder = ROOT / "tests" / "cases" / "labels" / name
        return score_files("groups", folder, folder / "groups.csv").metrics

    stretches, alone = scores("three_stretches"), scores("na_for_alone")
    assert (stretches["true_groups"], stretches["instants"], stretches["exact_f1"]) == (72, 100, 1)
    assert (alone["benchmark"], alone["true_groups"], alone["f1"]) == ("groups", 1, 1)
