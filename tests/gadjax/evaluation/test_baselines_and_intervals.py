import numpy as np
import pytest

from data_pipelines.dataset import DataSet
from data_pipelines.grouping import Grouping
from data_pipelines.scene import Scene
from gadjax.evaluation.benchmarks import BENCHMARKS, Results
from gadjax.evaluation.intervals import intervals
from gadjax.evaluation.of_predictions import score_predictions
from tests.builders import grouping


def pair(name, gap, together):
    """Two people whose feet are this many body heights apart."""
    boxes = np.array([[[0, 0, 20, 100], [100 * gap, 0, 100 * gap + 20, 100]]])
    return Scene.from_boxes(name, boxes, truth=grouping([0, 1]) if together else grouping(outliers=[0, 1]))


def test_the_distance_rule_is_tuned_on_the_training_clips_and_never_on_the_scored_ones():
    splits = {"train": [pair("a", 0.35, True), pair("b", 0.55, False)], "test": [pair("c", 1.45, True)]}
    metrics = score_predictions(DataSet("", "groups", ("",), splits), "test", [Grouping()]).metrics
    assert (metrics["distance_rule"]["threshold"], metrics["distance_rule"]["f1"]) == (0.4, 0)


def recall_interval(names):
    """Every second clip's pair is found."""
    clips = [pair(name, 0.5, True) for name in names]
    found = [clip.truth if number % 2 else Grouping() for number, clip in enumerate(clips)]
    bounds = intervals(BENCHMARKS["groups"], Results.of(clips, found, ("",)))
    return bounds["recall"], bounds["drawn"]


def test_the_interval_is_the_binomials_central_95_percent():
    bounds, drawn = recall_interval([str(number) for number in range(100)])
    assert bounds == pytest.approx([0.5 - 1.96 * 0.05, 0.5 + 1.96 * 0.05], abs=0.012) and drawn == "100 videos"


def test_whole_videos_are_drawn():
    # Each video has one hit and one miss, so no choice of videos moves the recall.
    assert recall_interval([f"{number // 2}/{number}" for number in range(20)]) == ([0.5, 0.5], "10 videos")
