import json

import pytest

from data_pipelines.datasets.social_cad import read_annotations
from gadjax.evaluation.metrics.social_cad import prograd_counts, prograd_scores
from gadjax.evaluation.of_files import score_files
from tests.builders import ORACLES, grouping

ORACLE = ORACLES / "social_cad_exact"


def test_scoring_files_gives_the_released_scorers_counts_in_every_frame():
    expected = json.loads((ORACLE / "expected.json").read_text())
    evaluation = score_files("social_cad", ORACLE / "truth.txt", ORACLE / "predictions.txt")
    counts, metrics = prograd_counts(evaluation.results.pairs), evaluation.metrics
    by_frame = {str(clip.frames[0]): row for clip, row in zip(evaluation.results.clips, counts.tolist(), strict=True)}
    assert by_frame == expected["frames"] | {skipped: [0, 0, 0, 0] for skipped in ("201", "751", "1301")}
    assert counts.sum(0).tolist() == expected["counts"]
    for name in ("membership", "social", "individual"):
        assert round(metrics[f"prograd_{name}_accuracy"], 6) == expected[f"{name}_accuracy"]
    for baseline in ("everyone_alone", "everyone_together"):
        assert round(metrics[baseline]["prograd_membership_accuracy"], 6) == expected[f"{baseline}_membership_accuracy"]
    low, high = metrics["interval"]["prograd_membership_accuracy"]
    assert low < metrics["prograd_membership_accuracy"] < high


def test_a_group_is_right_as_a_whole_and_people_alone_spoil_none():
    truth = grouping(([1, 2], "Talking"), ([3, 4, 5], "Walking"), ([6], "Waiting"), ([7], "NA"))
    guess = grouping(([1, 2, 6], "Talking"), ([3, 4], "Walking"), outliers=[5, 7])
    assert list(prograd_scores([(truth, guess)]).values()) == pytest.approx([400 / 7, 300 / 7, 500 / 7])


def test_a_true_group_with_two_activities_is_never_named_rightly(tmp_path):
    rows = (f"1 {track}0 0 {track}9 50 1 {activity} {track} 1\n" for track, activity in enumerate((5, 5, 4), 1))
    (tmp_path / "truth.txt").write_text("".join(rows))
    (clip,) = read_annotations(tmp_path / "truth.txt", 1)
    assert prograd_counts([(clip.truth, grouping(([1, 2, 3], "Talking")))]).tolist() == [[3, 0, 2, 3]]
