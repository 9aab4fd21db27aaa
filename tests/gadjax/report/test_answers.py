"""The pages that show the figures, and the charts that they save."""

import base64
import csv
import dataclasses
import datetime
import io
import re
from xml.etree import ElementTree

import av
import numpy as np
import pytest
from PIL import Image

from data_pipelines.geometry.zones import Outline, Zones
from gadjax import Group, Grouping, Scene
from gadjax.report import timeline
from gadjax.report.prediction import write_prediction
from gadjax.report.summary import write_summary
from gadjax.results.folder import ResultFolder
from gadjax.results.presentation import Presentation
from gadjax.results.summary_csv import Outcome, SummaryRow
from tests.gadjax.report.test_blurring import walker
from tests.gadjax.report.test_figures import ZONES, known


def report(folder, scene, found, **presentation):
    write_prediction(ResultFolder(folder).for_scene(scene), scene, found, "", Presentation(**presentation))
    return (folder / "report.html").read_text()


def saved_charts(page):
    links = re.findall(r'href="data:image/svg\+xml;base64,([^"]+)" download="(\w+)\.svg"', page)
    return {name: base64.b64decode(content).decode() for content, name in links}


def texts(svg):
    return [text.text for text in ElementTree.fromstring(svg).findall(".//{*}text")]


def test_the_report_leads_with_the_answers_and_each_chart_stands_alone(tmp_path):
    page = report(tmp_path, *known(5), zones=ZONES, start_time=datetime.time(14, 30))
    assert re.findall(r"<div><b>(.*?)</b>", page) == ["7", "2", "42%", "29%", "30.0 s"]
    linked = re.findall(r'href="(?!data:)([^"]+)"', page)
    assert linked == ["review.html", "people.csv", "episodes.csv"] and all((tmp_path / one).exists() for one in linked)
    charts = saved_charts(page)
    assert len(charts) == page.count('class="chart"') == 8
    assert {"14:30:30", "14:32:00"} <= {*texts(charts["in_view"])}
    assert {"alone", "37.0 s (2 people)", "3 people", "40.0 s (1 group)"} <= {*texts(charts["dwell_by_size"])}
    assert {"table", "door"} <= {*texts(charts["where_groups_gather"])}
    assert all(svg in page and texts(svg) and not re.search(r'href="(?!data:)|url\(', svg) for svg in charts.values())
    # Nobody is there for a while, so there is no share to draw.
    assert re.search(r'<path d="([^"]+)"', charts["share_alone"])[1].count("M") == 2


def test_users_text_stays_text_in_charts_and_summaries(tmp_path):
    scene, found = known(20)
    name = "=1&<script>\x07"
    found = Grouping.among(scene.ids, [dataclasses.replace(group, activity=name) for group in found.groups])
    page = report(tmp_path / "a", scene, found, zones=Zones((Outline(name, ZONES.outlines[0].corners),)))
    charts = saved_charts(page)
    assert all(r"=1&<script>\x07" in texts(charts[one]) for one in ("dwell_by_activity", "where_groups_gather"))
    write_summary(tmp_path, [SummaryRow("a.mp4", "a", Outcome("done"))])
    assert "<script" not in page + (tmp_path / "summary.html").read_text()
    assert ",'=1&" in (table := (tmp_path / "summary_dwell.csv").read_text()) and ",=" not in table


def test_corrected_episodes_are_marked_and_never_left_out(tmp_path, monkeypatch):
    monkeypatch.setattr(timeline, "MOST_LISTED", 1)
    scene, found = known(20)
    assert "<mark>" not in report(tmp_path, scene, found)
    groups = (*found.groups[:3], dataclasses.replace(found.groups[3], corrected=True))
    page = report(tmp_path, scene, Grouping.among(scene.ids, groups))
    assert re.findall(r"</i>(\d) <mark>corrected", page) == ["2", "2"] and "Corrected episodes: 1 of 4" in page


@pytest.mark.parametrize("frames", [0, 1, 2])
@pytest.mark.parametrize("fps", [None, 10])
@pytest.mark.parametrize("people", [0, 2])
def test_the_smallest_scenes_get_a_report(tmp_path, frames, fps, people):
    scene = Scene.from_boxes("", np.zeros((frames, people, 4)), fps=fps)
    page = report(tmp_path, scene, Grouping.among(scene.ids, [Group((0, 1))] * bool(frames and people)))
    assert not re.search(r"\bnan\b", re.sub(r"base64,[^\"]+", "", page))
    assert all(map(texts, saved_charts(page).values()))


def test_the_summary_has_each_videos_figures_and_pools_them(tmp_path):
    scene, found = known(5)
    report(tmp_path / "a", scene, found)
    report(tmp_path / "b", start := scene.until(100), Grouping.among(start.ids, []))
    outcomes = {"a": "done", "b": "done", "lost": "done", "c": "failed"}
    write_summary(tmp_path, [SummaryRow(name, name, Outcome(status)) for name, status in outcomes.items()])

    videos, dwell = (
        [*csv.DictReader((tmp_path / name).read_text().splitlines())] for name in ("summary.csv", "summary_dwell.csv")
    )
    assert [(row["people"], row["share_alone"]) for row in videos] == [("7", "0.4196"), ("3", "1.0"), *[("", "")] * 2]
    alone = [(row["video"], row["stays"], row["mean_seconds"]) for row in dwell if row["value"] == "1"]
    assert alone == [("", "5", "20.8"), ("a", "2", "37.0"), ("b", "3", "10.0")]
    page = (tmp_path / "summary.html").read_text()
    assert "<b>49%</b>" in page and "figures.json: 1." in page
    assert "20.8 s (5 people)" in texts(saved_charts(page)["dwell_by_size"])


def pictures_in(folder):
    for file in folder.rglob("*.*"):
        if file.suffix == ".mp4":
            with av.open(file) as video:
                yield from (frame.to_image() for frame in video.decode(video=0))
        elif file.suffix == ".jpg":
            yield Image.open(file)
        elif file.suffix == ".html":
            for content in re.findall(r'data:image/jpeg;base64,([^"]+)', file.read_text()):
                yield Image.open(io.BytesIO(base64.b64decode(content)))


def test_no_picture_of_a_blurred_result_shows_a_head(tmp_path):
    """Here a head is a black dot, and nothing else that is drawn is as dark: group 1's labels have white letters."""
    one = walker(range(5, 56, 5), lambda f: 4 * f)
    frames = np.where((one.footage.frames != 128), 0, 230).astype(np.uint8)
    boxes = np.repeat(one.boxes(), 2, axis=1)
    fields = {name: getattr(one, name) for name in ("frames", "fps", "image_size")}
    scene = Scene.from_boxes("", boxes, footage=dataclasses.replace(one.footage, frames=frames), **fields)
    found = Grouping((Group((0, 1)),))

    def shows_a_head(blur):
        page = report(tmp_path / str(blur), scene, found, blur=blur)
        assert ("stays visible" in page) == blur
        return [np.asarray(picture.convert("L")).min() < 25 for picture in pictures_in(tmp_path / str(blur))]

    assert all(shown := shows_a_head(False)) and len(shown) > 60
    assert not any(blurred := shows_a_head(True)) and len(blurred) > 60
