import json

import pytest

from data_pipelines.datasets.jrdb import read_jrdb
from data_pipelines.grouping import Grouping
from data_pipelines.scene import truth_of
from gadjax.evaluation.benchmarks import BENCHMARKS
from gadjax.evaluation.metrics.jrdb import grouping_scores
from gadjax.evaluation.of_files import score_files
from gadjax.models.distance import distance_rule
from tests.builders import ORACLES, REAL_DATA, needs_real_data


@pytest.mark.parametrize("case", ["true_boxes", "detected_boxes"])
def test_the_toolkits_numbers(case):
    folder = ORACLES / "jrdb_grouping" / case
    metrics = score_files("jrdb", folder / "truth.txt", folder / "predictions.txt").metrics
    for key, expected in json.loads((folder / "expected.json").read_text()).items():
        assert metrics[key] == pytest.approx(expected, abs=1e-3)
    assert metrics["everyone_alone"]["grouping_map"] > 0 and metrics["distance_rule"]["f1"] > 0
    low, high = metrics["interval"]["grouping_map"]
    assert low < metrics["grouping_map"] < high


def test_huge_ids_a_difficult_box_and_a_frame_with_no_link(tmp_path):
    (tmp_path / "truth").write_text("2 15 0 0 9 9 1000000000 1 0\n2 15 20 0 29 9 7 1 2\n2 30 0 0 9 9 3 1 0\n")
    (tmp_path / "found").write_text("2 15 20 0 29 9 4 1 0.9\n2 15 0 0 9 9 5 1 0.8\n2 30 50 0 59 9 1 1 0.7\n")
    assert score_files("jrdb", tmp_path / "truth", tmp_path / "found").metrics["grouping_ap"] == [50, *[None] * 4]


@needs_real_data
def test_the_real_key_frames_and_their_export(tmp_path):
    data = read_jrdb(REAL_DATA / "jrdb", key_frames=True)
    clips = data.splits["validation"]
    assert data.protocol and max(len(clip.ids) for clip in data.clips) == 80
    assert grouping_scores(clips, [*map(truth_of, clips)])["grouping_map"] == pytest.approx(100)
    assert grouping_scores(clips, [Grouping((), clip.ids) for clip in clips])["grouping_map"] == pytest.approx(
        45.2, abs=0.5
    )
    BENCHMARKS["jrdb"].write(tmp_path, clips, found := distance_rule(clips, [0.7], whole_recording=True)[0])
    rescored = score_files("jrdb", tmp_path / "truth.txt", tmp_path / "predictions.txt").metrics
    assert rescored["grouping_ap"] == pytest.approx(grouping_scores(clips, found)["grouping_ap"])
