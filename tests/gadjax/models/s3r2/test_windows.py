"""The windows, stage 1's corruption, and Dis.Mat+, whose scores can be worked by hand."""

import dataclasses
import json

import numpy as np
import pytest

import gadjax
from data_pipelines.errors import InputError
from data_pipelines.grouping import Grouping
from data_pipelines.scene import Scene
from data_pipelines.synthetic.crowd import generate_crowd
from gadjax import evaluate, train
from gadjax.models.s3r2.windows import check_skeletons, corrupted, window_at, window_starts
from tests.builders import members, options_of, settings_for, untrained, write_crowd_folder

WITH_SKELETONS = settings_for("s3r2", {"model.skeletons": True})


def standing(xs, **fields):
    """The people's feet are at these x in each frame, in an image of 1000 × 1000. NaN is absent."""
    boxes = np.array(xs, float)[..., None] * [1, 0, 1, 0] + [-10, 420, 10, 500]
    return Scene.from_boxes("", boxes, image_size=(1000, 1000), **fields)


def scores_of(scene):
    scores = untrained("dis_mat").scorer(None).pair_scores(scene)
    return dict(zip(map(frozenset, scores.edges.tolist()), scores.affinity, strict=True))


def test_a_score_is_the_mean_over_the_windows_and_absent_people_count_in_none():
    # The second person leaves, the third is too far from both, and the fourth is there for only one frame.
    xs = [[100, 120, 900, np.nan]] * 8 + [[100, 140, 900, 110], [100, np.nan, 900, np.nan]]
    windows = [0.5, (7 * 0.5 + 0.25) / 8, (6 * 0.5 + 0.25) / 7]
    assert scores_of(standing(xs)) == {frozenset([0, 1]): pytest.approx(np.mean(windows), abs=1e-5)}


def test_people_are_near_across_a_panoramas_seam():
    assert not scores_of(standing([[10, 990]] * 2))
    assert scores_of(standing([[10, 990]] * 2, panorama=True)) == {frozenset([0, 1]): pytest.approx(0.5, abs=1e-5)}


@pytest.mark.parametrize("xs", [[[np.nan]], [[100]], [[100, np.nan], [np.nan, 100]]])
def test_no_pair_gives_no_group(xs):
    assert untrained("dis_mat").predict(scene := standing(xs)) == Grouping((), scene.ids)


def test_corruption_keeps_its_swaps_and_erases_nobody():
    scene, unshifted = standing([[100, 800]] * 8), 0
    _, window = window_at(scene, *window_starts(scene), settings_for("s3r2"))
    for seed in range(20):
        shown = corrupted(window, np.random.default_rng(seed))
        np.testing.assert_array_equal(shown.code[:, 4], window.code[::-1, 4])
        assert 0 < np.abs(shown.feet[:, 4] - window.feet[::-1, 4]).max() <= 0.1
        assert (shown.present.sum(1) >= 6).all() and not shown.code[~shown.present].any()
        unshifted += shown.present.all(1).sum()
    assert 0 < unshifted < 40


def test_joints_become_shares_of_a_square_crop():
    joints = np.full((2, 16, 2), np.nan)
    joints[:, 3] = 1, 0.25  # the box is 20 wide and 80 high
    skeleton = window_at(standing([[100, 200]], row_joints=joints), 0, WITH_SKELETONS)[1].skeleton[0, 0]
    assert {int(place): skeleton[place] for place in skeleton.nonzero()[0]} == {3: 0.625, 19: 0.25}


def test_missing_joints_and_those_in_another_unit_are_refused():
    with pytest.raises(InputError, match="right_ankle_x"):
        check_skeletons(scene := standing([[100, 200]]), WITH_SKELETONS)
    with pytest.raises(InputError, match="outside their boxes"):
        check_skeletons(dataclasses.replace(scene, row_joints=np.full((2, 16, 2), -4.0)), WITH_SKELETONS)


def test_dis_mat_has_a_report_and_an_export_without_training(tmp_path):
    """Both the workdir and the export must keep the threshold that was tuned."""
    for seed, name in enumerate("ab"):
        write_crowd_folder(tmp_path / name, scene := generate_crowd(10, 12, seed, presence=0.8, square_metres_each=30))
    options = options_of(
        {"data.format": "scenes", "data.root": tmp_path, "data.test": "b", "clustering.threshold": None}
    )
    run, export, again = (tmp_path.with_suffix(f".{name}") for name in ("run", "export", "again"))
    train.main(["--config", "dis_mat", "--workdir", str(run), "--export", str(export), *options])
    evaluate.main(["--model", str(run), "--out", str(again)])
    assert [json.loads((folder / "metrics.json").read_text())["f1"] for folder in (run / "report", again)] == [1, 1]
    assert len(members(gadjax.load(export).predict(scene))) == len(scene.truth.groups)
