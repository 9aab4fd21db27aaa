"""The figures of the papers: a data set's statistics, and runs side by side."""

import base64
import csv
import io
import json
import re
from collections import Counter
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image

from data_pipelines.dataset import DataSet
from data_pipelines.datasets.cafe import read_cafe
from data_pipelines.grouping import Group, Grouping
from data_pipelines.scene import Scene
from data_pipelines.synthetic.cafe import generate_cafe
from gadjax import compare, prepare
from gadjax.evaluation.benchmarks import BENCHMARKS, Results
from gadjax.evaluation.of_predictions import score_predictions
from gadjax.report.charts import OUTLIER_COLOUR, colour_of, column_chart
from gadjax.report.data_tables import table_by_video
from gadjax.report.distributions import Distribution, distribution_chart, distributions
from gadjax.report.folder import write_report
from tests.builders import failure

SVG = "{http://www.w3.org/2000/svg}"
ODD_NAME = "<b>&chat"


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    generate_cafe(root := tmp_path_factory.mktemp("cafe"), clips=1, frames=2, size=(192, 108))
    return root


def walkers(name="street"):
    """Two walk together beside a third, who leaves after the first of three frames."""
    left = np.array([[0, 20, 70], [10, 30, np.nan], [20, 40, np.nan]])
    boxes = left[..., None] * [1, 0, 1, 0] + [0, 10, 10, 30]
    truth = Grouping((Group((0, 1), ODD_NAME),), (2,))
    return Scene.from_boxes(name, boxes, image_size=(72, 40), fps=1, truth=truth)


def reported(folder, data, predict=lambda clip: clip.truth, blur=False):
    predictions = [predict(clip) for clip in data.splits["test"]]
    official = BENCHMARKS[data.benchmark].official(Results.of(data.splits["test"], predictions, data.activities))
    evaluation = score_predictions(data, "test", predictions, official)
    write_report(folder / "report", evaluation, blur=blur)
    return str(folder)


def nobody(clip):
    return Grouping(outliers=clip.ids)


def compared(out, *arguments):
    compare.main([*arguments, "--out", str(out)])
    return [path.read_text() for path in sorted(out.glob("figures/*.svg"))]


def panels(svg):
    """Each caption comes with the colours of its people."""
    return {
        panel.find(f"{SVG}text").text: [box.get("stroke") for box in panel.iter(f"{SVG}rect") if len(box)]
        for panel in ElementTree.fromstring(svg).findall(f"{SVG}g")
    }


def pixels(svg):
    (jpeg,) = re.findall(r'jpeg;base64,([^"]+)', svg)
    return np.asarray(Image.open(io.BytesIO(base64.b64decode(jpeg))), float)


def test_prepare_counts_the_cafe_by_place_and_by_view_whatever_its_split(root, tmp_path):
    options = [f"--config.data.root={root}", "--config.model.backbone=none", "--workdir", str(tmp_path)]
    prepare.main(["--config", "cafe", *options])
    with (tmp_path / "statistics/statistics.csv").open() as file:
        counts = {(row["row"], row["split"], row["column"]): int(row["count"]) for row in csv.DictReader(file)}
    people = {int(file.parts[-3]): json.loads(file.read_text())["figures"] for file in root.glob("*/0/ann.json")}
    for name, split, videos in [
        ("videos 1 to 4", "train", range(1, 5)),
        ("videos 5 to 8", "test", range(5, 9)),
        ("camera 3", "validation", range(3, 25, 4)),
        ("All", "", range(1, 25)),
    ]:
        groups = sum(len({one["label"] for one in people[video]} - {"individual"}) for video in videos)
        expected = [len(videos), 2 * len(videos), 2 * sum(len(people[video]) for video in videos), groups]
        assert [counts[name, split, column] for column in ("Clips", "Frames", "Boxes", "Groups")] == expected
    assert r"camera 4 & test & 6 & 12 &" in (tmp_path / "statistics/statistics.tex").read_text()
    charts = [path.read_text() for path in tmp_path.glob("statistics/figures/*.svg")]
    assert len(charts) == 3 and all("synthetic" in chart for chart in charts)
    assert "quoted" not in (tmp_path / "statistics/statistics.html").read_text()


def test_another_data_set_is_counted_by_video_and_has_the_same_distributions():
    splits = {"train": [walkers("a/0"), walkers("a/3")], "validation": [], "test": [walkers("b")]}
    data = DataSet.of_recordings("Streets", splits)
    rows = [(row.title, *row.labels, *row.means) for row in table_by_video(data, None).rows]
    assert rows == [("a", "train", 2, 6, 14, 2), ("b", "test", 1, 3, 7, 1), ("All", "", 3, 9, 21, 3)]
    by_activity, crowds, sizes = (one.counts for one in distributions(data))
    assert by_activity == {ODD_NAME: {2: 3}} and sizes == {"all splits": {1: 3, 2: 3}}
    assert crowds == {"train": {3: 2, 2: 4}, "test": {3: 1, 2: 2}}


def test_columns_are_stacked_and_a_wide_spread_is_binned():
    def paths(chart):
        return [path.get("d") for path in ElementTree.fromstring(chart.svg).iter(f"{SVG}path")]

    first, second = paths(column_chart("", "", "", ["a", "b"], {"first": [1, 0], ODD_NAME: [1, 5]}))
    assert re.findall(r",([\d.]+)V([\d.]+)", first + second) == [
        ("220.0", "176.0"),
        ("176.0", "132.0"),
        ("220.0", "0.0"),
    ]
    wide = distribution_chart(Distribution("", "", "", {"train": Counter({3: 1, 199: 1, 1200: 2})}, in_percent=True))
    assert ">0–199<" in wide.svg and ">1200–1399<" in wide.svg and paths(wide)[0].count("V0.0") == 2
    sizes = distribution_chart(Distribution("", "", "Members", {"all": Counter([2, 2, 12, 90])}, in_percent=False))
    assert ">11<" in sizes.svg and ">12+<" in sizes.svg and paths(sizes)[0].count("V0.0") == 2
    assert paths(distribution_chart(Distribution("", "", "", {}, in_percent=True))) == []


def test_runs_stand_beside_the_truth_with_paths_where_there_are_no_pixels(tmp_path):
    data = DataSet.of_recordings("Streets", {"train": [], "test": [walkers()]})
    runs = reported(tmp_path / "right", data), reported(tmp_path / "a<b", data, nobody)
    (svg,) = compared(tmp_path / "out", *runs)
    assert panels(svg) == {"right": [colour_of(0)] * 2, "a<b": [OUTLIER_COLOUR] * 2, "Truth": [colour_of(0)] * 2}
    assert svg.count('d="M50,300L150,300h0"') == 3 and "<b>" not in svg
    assert svg in (tmp_path / "out/comparison.html").read_text()


def test_a_run_without_pixels_borrows_them_and_blurring_holds_for_all(root, tmp_path):
    seeing, blind = read_cafe(root, "place"), read_cafe(root, "place", pixels=False)
    runs = reported(tmp_path / "positions", blind, nobody), reported(tmp_path / "pixels", seeing)
    sharp = compared(tmp_path / "out", *runs)
    asked = compared(tmp_path / "out", *runs, "--blur")
    assert len(sharp) == 4 and list(panels(sharp[0])) == ["positions", "pixels", "Truth"] and "synthetic" in sharp[0]

    blurred_run = reported(tmp_path / "blurred", seeing, blur=True)
    before, after, reference = (pixels(svgs[0]) for svgs in (sharp, asked, compared(tmp_path / "out", blurred_run)))
    heads = np.abs(before - reference) > 30
    assert heads.any() and np.abs(after - reference)[heads].mean() < 5
    assert (pixels(compared(tmp_path / "out", *runs, blurred_run)[0]) == after).all()


def test_an_earlier_report_is_named_and_a_damaged_one_refused(root, tmp_path, capsys):
    run, out = reported(tmp_path / "run", read_cafe(root, "place")), tmp_path / "out"
    stored = (file := tmp_path / "run/report/examples.json").read_text()
    for old, new, message in [
        ('"format_version": 1', '"format_version": 2', "Upgrade"),
        ('"heads"', '"faces"', "'heads' is missing"),
        ('"jpeg": "/9j/', '"jpeg": "AAAA', "damaged picture"),
        ('"size": [720', '"size": ["wide"', "wrong form"),
    ]:
        file.write_text(stored.replace(old, new))
        assert message in failure(capsys, compare.main, [run, "--blur", "--out", str(out)])[1]
    file.unlink()
    assert compared(out, run) == [] and "To draw run, run gadjax evaluate" in (out / "comparison.html").read_text()
