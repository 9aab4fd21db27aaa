"""JRDB-PAR's labels, scores and files."""

import dataclasses

import jax
import numpy as np
import pytest

from data_pipelines.datasets.jrdb import read_jrdb
from data_pipelines.datasets.jrdb_par import read_jrdb_par, write_predictions
from data_pipelines.errors import InputError
from data_pipelines.feeding.sampling import evaluation_sample
from data_pipelines.grouping import Grouping
from gadjax.evaluation.metrics.half import half_scores
from gadjax.evaluation.metrics.multi_label import multi_label_scores
from gadjax.evaluation.of_files import score_files
from gadjax.grouping.eigengap import eigengap_labels
from gadjax.models.activity.batches import clip_inputs
from gadjax.models.activity.methods.par_geometry import foot_geometry
from gadjax.storage.identity import data_digests
from tests.builders import REAL_DATA, grouping, needs_real_data, write_jrdb_par


def three(scores, subject):
    return [scores[f"{subject}_{name}"] for name in ("precision", "recall", "f1")]


def test_only_our_metric_counts_a_missed_group():
    truth = grouping(([1, 2, 3], "a + b"), ([4, 5], "a"), ([6, 7], "c"), ([8], "a"), outliers=[9])
    guess = grouping(([1, 2], "a + c + d"), ([8, 9], "a"), ([3], "a + b"), outliers=[4, 5, 6, 7])
    scores = multi_label_scores([(truth, guess)])
    # One of two predicted and three true groups matches, with a precision of 1/3, a recall of 1/2 and an F1 of 2/5.
    assert three(scores["official"], "activity") == pytest.approx([100 / 6, 25, 20])
    assert three(scores, "activity") == pytest.approx([100 / 6, 100 / 6, 16])
    assert scores["action_f1"] is None
    only_one = multi_label_scores([(truth, grouping(([4, 5], "a")))])
    assert (only_one["official"]["activity_f1"], only_one["activity_f1"]) == (100, 50)


def test_actions_are_averaged_over_the_true_people():
    truth = Grouping((), (1, 2, 3), actions={1: ("a", "b"), 2: ("a",), 3: ("c",)})
    guess = Grouping((), (1, 2), actions={1: ("a",), 2: ("a", "b", "c")})
    assert three(multi_label_scores([(truth, guess)]), "action") == pytest.approx([400 / 9, 50, 700 / 18])


def test_only_people_with_both_labels_are_kept_and_jrdb_act_is_as_it_was(tmp_path):
    data = read_jrdb_par(write_jrdb_par(tmp_path))
    clip = data.splits["validation"][0]
    assert (clip.name, clip.ids, len(clip.row_box)) == ("2/15", (1, 2, 3, 4, 5), 5)
    assert {group.members: group.activities for group in clip.truth.groups} == {
        (1, 2): ("standing closely", "chatting"),
        (3, 4): ("walking together",),
        (5,): ("sitting closely",),
    }
    assert clip.truth.actions[1] == ("standing", "talking to someone")

    digests, digests_of_groups = data_digests(data), data_digests(read_jrdb(tmp_path, key_frames=True))
    (actions := tmp_path / "gt_action.txt").write_text(actions.read_text().replace(" 1 6 0 ", " 1 5 0 "))
    assert data_digests(read_jrdb_par(tmp_path)) != digests
    actions.unlink()
    assert data_digests(read_jrdb(tmp_path, key_frames=True)) == digests_of_groups
    with pytest.raises(InputError, match=r"no gt_action\.txt"):
        read_jrdb_par(tmp_path)


def test_written_predictions_are_scored_from_their_files(tmp_path):
    clips = read_jrdb_par(write_jrdb_par(tmp_path)).splits["validation"]
    write_predictions(found := tmp_path / "found", clips, [clip.truth for clip in clips])
    metrics = score_files("jrdb_par", tmp_path, found).metrics
    assert (metrics["activity_f1"], metrics["official"]["activity_f1"], metrics["action_f1"]) == (100, 100, 100)
    # Walking together comes first of the three commonest, and is right for one group in two.
    assert three(metrics["true_groups_commonest_labels"], "activity") == [50, 50, 50]

    (found / "action.txt").unlink()
    (found / "activity.txt").write_text("")
    metrics = score_files("jrdb_par", tmp_path, found).metrics
    assert (metrics["activity_f1"], metrics["action_f1"], metrics["f1"]) == (0, None, 1)
    (found / "activity.txt").write_text("2 15 0 0 9 9 1 33 0 1\n")
    with pytest.raises(InputError, match=r"activity\.txt.*33"):
        score_files("jrdb_par", tmp_path, found)


@pytest.fixture(scope="module")
def clips():
    return read_jrdb_par(REAL_DATA / "jrdb").splits["validation"]


@needs_real_data
def test_always_standing_closely_on_the_real_true_groups(clips):
    truths = [clip.truth.at_least(2) for clip in clips]
    counts = len(clips), sum(len(clip.ids) for clip in clips), sum(len(truth.groups) for truth in truths)
    assert counts == (411, 9059, 1709)
    standing = ([dataclasses.replace(one, activity="standing closely") for one in truth.groups] for truth in truths)
    scores = multi_label_scores([(truth, Grouping(tuple(one))) for truth, one in zip(truths, standing, strict=True)])
    for variant in (scores, scores["official"]):
        assert [round(value, 1) for value in three(variant, "activity")] == [54.3, 45.9, 48.5]


@needs_real_data
def test_pars_closeness_alone_groups_the_real_key_frames(clips):
    inputs = clip_inputs(evaluation_sample(clips, len(clips), 1, 0))
    closeness = jax.jit(lambda *clips: jax.vmap(foot_geometry)(*clips).closeness)
    pairs = []
    for clip, (own,) in zip(clips, np.asarray(closeness(inputs.boxes, inputs.aspect, inputs.wraps)), strict=True):
        labels = eigengap_labels(own[: len(clip.ids), : len(clip.ids)])
        parts = (np.array(clip.ids)[labels == label].tolist() for label in set(labels))
        pairs.append((clip.truth, Grouping.joined(clip.ids, parts)))
    # The reference figure comes from another implementation of k-means.
    assert half_scores(pairs)["f1"] == pytest.approx(0.495, abs=0.01)
