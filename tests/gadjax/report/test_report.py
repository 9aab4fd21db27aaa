import csv
import dataclasses
import re
from xml.etree import ElementTree

import numpy as np
import pytest

import gadjax
from data_pipelines.dataset import DataSet
from data_pipelines.datasets.cafe import ACTIVITIES
from data_pipelines.datasets.scene_folder import read_scene_folder
from data_pipelines.footage.frame_array import FrameArray
from data_pipelines.formats.groups_csv import read_groups
from gadjax import Group, Grouping
from gadjax.evaluation.misplaced import worst_frames
from gadjax.evaluation.of_predictions import score_predictions
from gadjax.report.folder import write_labels, write_report
from tests.builders import grouping, random_clip, write_conversation
from tests.gadjax.report.test_answers import pictures_in


def test_users_text_stays_text_and_the_page_loads_nothing(tmp_path):
    markup, formula = "<script>alert(1)</script>", "=1+1"
    truth = grouping(([markup, formula], markup))
    clip = dataclasses.replace(random_clip(0, 2, 0), name="<b>", ids=(markup, formula), truth=truth)
    (tmp_path / "mine.txt").write_text("kept")
    write_report(tmp_path, score_predictions(DataSet(markup, "groups", (markup,), {"test": [clip]}), "test", [truth]))

    page = (tmp_path / "report.html").read_text()
    assert "<script" not in page and "Clip &lt;b&gt;" in page
    assert not re.search(r'(src|href)="(?!data:|#|chart_[\w.]+\.svg")', page)
    written = tmp_path / "predictions" / "<b>" / "groups.csv"
    assert "'=1+1" in [row[0] for row in csv.reader(written.read_text().splitlines())]
    assert set(read_groups(written).groups[0].members) == {markup, formula}
    assert {path.name for path in tmp_path.iterdir() if path.suffix != ".svg"} == {
        "examples.json",
        "metrics.json",
        "mine.txt",
        "predictions",
        "report.html",
    }


def evaluation_of(*predictions, **fields):
    clips = [dataclasses.replace(random_clip(seed, 6, 2), **fields) for seed in range(len(predictions))]
    found = [Grouping.among(range(6), (Group(tuple(one), ACTIVITIES[0]) for one in groups)) for groups in predictions]
    return score_predictions(DataSet("data", "groups", ACTIVITIES, {"test": clips}), "test", found)


def test_the_worst_cases_come_first_and_right_ones_never(tmp_path):
    write_report(tmp_path, evaluation_of([[0, 1], [2, 3]], [[0, 1]], [[0, 1, 2, 3, 4]], [[0, 1], [2, 3, 5]]))
    listed = re.findall(r"Clip 1/(\d), frame 0: (\d) of 6 people misplaced", (tmp_path / "report.html").read_text())
    assert listed == [("2", "5"), ("3", "3"), ("1", "2")]


def test_where_groups_change_the_worst_frames_are_labelled_ones_at_the_change(tmp_path):
    clip = read_scene_folder(write_conversation(tmp_path / "talk"), fps=1)
    late = Grouping((Group((1, 2), frames=(0, 56)), Group((2, 3), frames=(57, 99))))
    worst = worst_frames([clip], [late], at_instants=True, count=6)
    assert [(clip.frames[one.time], one.misplaced) for one in worst] == [(50, 3), (55, 3)]


def test_charts_are_files_that_are_replaced_only_while_unedited(tmp_path):
    log = [{"step": step, "loss": 1 / step, "validation": {"f1": 0.5}} for step in (1, 2)]
    write_report(tmp_path, evaluation := evaluation_of([[0, 1]]), log)
    linked = re.findall(r'href="([^"]+\.svg)"', (tmp_path / "report.html").read_text())
    assert sorted(linked) == sorted(path.name for path in tmp_path.glob("*.svg")) and len(linked) == 5
    assert all(ElementTree.parse(tmp_path / name).findall(".//{*}text") for name in linked)

    (tmp_path / "chart_half_f1.pdf").write_text("mine")
    write_report(tmp_path, evaluation)
    assert not (tmp_path / "chart_training_loss.svg").exists() and (tmp_path / "chart_half_f1.pdf").exists()
    (tmp_path / "chart_half_f1.svg").write_text("edited")
    with pytest.raises(gadjax.InputError, match=r"chart_half_f1\.svg"):
        write_report(tmp_path, evaluation)
    assert (tmp_path / "chart_half_f1.svg").read_text() == "edited"


def test_labels_number_their_groups_and_both_pages_blur_on_request(tmp_path):
    noise = FrameArray(np.random.default_rng(0).integers(256, size=(3, 100, 100, 3), dtype=np.uint8), first_frame=0)
    evaluation = evaluation_of([[0, 1]], footage=noise)
    top = 7.2 * (evaluation.clips[0].row_box[0, :2] + 4)
    for blur in False, True:
        write_report(folder := tmp_path / str(blur), evaluation, blur=blur)
        page = write_labels(folder / "labels", evaluation.data, blur).read_text()
        assert re.findall(r'class="badge"[^>]*>(\d)', page)[:2] == ["1", "2"] and "</i>group 2: " in page
        heads = [np.asarray(picture.crop((*top, *(top + 20)))) for picture in pictures_in(folder)]
        assert len(heads) == 5 and all((head.std((0, 1)).max() < 15) == blur for head in heads)
