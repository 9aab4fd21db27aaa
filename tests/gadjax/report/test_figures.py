"""The figures of a synthetic scene whose answers are worked by hand, and of random ones against the tables."""

import dataclasses
import datetime
import re

import numpy as np
import pytest

from data_pipelines.camera.path import CameraPath
from data_pipelines.geometry import chunks
from data_pipelines.geometry.ground_plane import GroundPlane
from data_pipelines.geometry.zones import Outline, Zones
from gadjax import Group, Grouping, Scene
from gadjax.report.answers.gathering import gathering_map, map_view, time_in_groups
from gadjax.report.answers.headline import length_text
from gadjax.report.answers.over_time import TimeScale
from gadjax.results.episodes import episode_table
from gadjax.results.figures.counting import frame_spans, tally, totals_between
from gadjax.results.figures.dwelling import Dwell
from gadjax.results.figures.totals import pooled, read_figures, totals_of, write_figures
from gadjax.results.groups_json import group_entries
from gadjax.results.people import people_table
from gadjax.results.presentation import Presentation

TABLE, DOOR, ELSEWHERE = 100, 500, 800
ZONES = Zones(
    tuple(
        Outline(name, np.array([(x - 50, 0), (x + 50, 0), (x + 50, 640), (x - 50, 640)], float))
        for name, x in {"table": TABLE, "door": DOOR}.items()
    )
)
STAYS = [  # who, from which second, until which, where. Nobody is there from 60 to 100.
    *[(who, 0, 10, DOOR) for who in "ab"],
    *[(who, 10, 40, TABLE) for who in "ab"],
    ("c", 10, 30, ELSEWHERE),
    ("c", 30, 40, TABLE),
    ("d", 0, 60, ELSEWHERE),
    ("d", 100, 110, DOOR),
    ("e", 104, 108, DOOR),
    *[(who, 100, 120, DOOR) for who in "fg"],
]
EPISODES = [("ab", "walking", 0, 10, "1"), ("ab", "sitting", 10, 30, "1"), ("abc", "sitting", 30, 40, "1")]
EPISODES += [("fg", "walking", 100, 120, "2")]


def known(step, fps=10):
    """Frames count 10 a second from 1, and every `step`-th is tracked."""
    rows = [(f, who, x) for who, start, end, x in STAYS for f in range(10 * start + 1, 10 * end + 1, step)]
    frames, ids, x = zip(*rows, strict=True)
    boxes = np.array(x)[:, None] * [1, 0, 1, 0] + [-20, 200, 20, 322]
    scene = Scene.from_rows("known", np.array(frames), ids, boxes, fps=fps, image_size=(960, 640))
    groups = [
        Group(tuple(who), activity, frames=(10 * start + 1, 10 * end + 1 - step), name=name)
        for who, activity, start, end, name in EPISODES
    ]
    return scene, Grouping.among(scene.ids, groups)


def totals(scene, found, zones=ZONES):
    return totals_of(scene, group_entries(scene, found, Presentation(zones=zones)), tally(scene, found, zones), zones)


@pytest.mark.parametrize("step", [1, 5, 20])
def test_the_counts_dwell_times_and_zones_are_exact(step, monkeypatch):
    monkeypatch.setattr(chunks, "CHUNK_ROWS", 37)
    figures = totals(*known(step))
    assert dataclasses.astuple(figures)[:-1] == ("seconds", 7, 2, 4, 2, 4, 1, 224, 94, 60)
    assert (figures.share_alone, figures.mean_group_dwell) == (94 / 224, 30)
    assert figures.dwell == (
        Dwell("size", 1, 2, 74, 37),
        Dwell("size", 2, 1, 20, 20),
        Dwell("size", 3, 1, 40, 40),
        Dwell("activity", "sitting", 1, 30, 30),
        Dwell("activity", "walking", 2, 30, 15),
        Dwell("zone", "door", 2, 30, 15),
        Dwell("zone", "table", 1, 30, 30),
        Dwell("zone_of_people", "door", 6, 74, 10),
        Dwell("zone_of_people", "table", 3, 70, 30),
        Dwell("zone_of_people", None, 2, 80, 40),
    )


@pytest.mark.parametrize("step", [1, 20])
def test_time_is_shared_out_exactly_among_bins_and_places(step):
    scene, found = known(step)
    counted, edges = tally(scene, found, None), np.array([-5, 0, 15, 45, 70, 99, 105, 130.0])
    assert totals_between(counted.spans, counted.people, edges) == pytest.approx([0, 50, 105, 15, 0, 16, 38])
    assert totals_between(counted.spans, counted.groups, edges) == pytest.approx([0, 15, 25, 0, 0, 5, 15])
    cells = time_in_groups(scene, counted, map_view(scene))
    assert cells[80, [TABLE // 4, DOOR // 4]] == pytest.approx([70, 60]) and cells.sum() == pytest.approx(130)


def test_on_the_ground_north_is_up():
    points = np.array([[[0, 0], [1, 0], [9, 20], [10, 20]]], float)
    scene = Scene.from_boxes("", np.tile(points, 2), on_ground=True, fps=1)
    counted = tally(scene, Grouping.among(scene.ids, [Group((2, 3))]), None)
    cells = time_in_groups(scene, counted, map_view(scene))
    assert cells[: len(cells) // 10, cells.shape[1] // 2 :].sum() == 2


def test_the_map_takes_out_the_cameras_motion_unless_it_leaves_its_first_view():
    def columns(pan):
        boxes = np.array([[[380 - pan * time, 200, 420 - pan * time, 322]] * 2 for time in range(3)], float)
        camera = CameraPath.from_steps(range(3), [[[1, 0, -pan], [0, 1, 0]]] * 3)
        scene = Scene.from_boxes("", boxes, fps=1, image_size=(960, 640), camera=camera)
        counted = tally(scene, Grouping((Group((0, 1)),)), None)
        return np.flatnonzero(time_in_groups(scene, counted, map_view(scene)).any(0)).tolist()

    assert (columns(pan=100), columns(pan=-500)) == ([100], [100, 225, 239])


def test_zones_in_metres_are_drawn_where_they_lie_in_the_image():
    scene, found = known(20)
    corners = np.array([(0, 0), (900, 0), (900, 600), (0, 600)], float)
    scene = dataclasses.replace(scene, ground=GroundPlane(corners, corners / 100))
    zones = Zones((Outline("bar", np.array([(2, 1), (4, 1), (4, 3), (2, 3)], float)),), in_metres=True)
    path = re.search(r'<path d="([^"]+)"', gathering_map(scene, tally(scene, found, zones), zones, None).svg)[1]
    drawn = np.array(re.findall(r"([\d.]+),([\d.]+)", path), float)
    assert [*drawn.min(0), *drawn.max(0)] == pytest.approx([200, 100, 400, 300], abs=1)


def test_without_a_frame_rate_times_are_frames_and_are_not_pooled():
    figures = totals(*known(5, fps=None))
    assert (figures.unit, figures.person_time, figures.group_time) == ("frames", 2240, 600)
    assert pooled([figures]).people == 0


def test_frames_last_as_a_varying_clock_says():
    fields = {"frames": np.array([1, 2, 3, 4, 50]), "clock": np.array([0, 0.1, 0.5, 0.7, 9]), "fps": 5}
    assert frame_spans(Scene.from_boxes("", np.ones((5, 1, 4)), **fields)).length == pytest.approx(
        [0.1, 0.4, 0.2, 0.3, 0.3]
    )


@pytest.mark.parametrize("seed", range(3))
def test_the_figures_agree_with_the_tables(seed):
    rng = np.random.default_rng(seed)
    boxes = np.tile(rng.uniform(0, 640, (40, 9, 2)), 2)
    boxes[:, 1:][rng.random((40, 8)) < 0.4] = np.nan
    scene = Scene.from_boxes("", boxes, frames=1 + 3 * np.arange(40), fps=6)
    spans = 1 + 3 * np.sort(rng.integers(40, size=(3, 2)))
    found = Grouping.among(scene.ids, [Group((n, n + 3), frames=tuple(span.tolist())) for n, span in enumerate(spans)])
    people, episodes = (table(scene, found, Presentation(zones=ZONES)) for table in (people_table, episode_table))
    figures, counted = totals(scene, found), tally(scene, found, None)
    assert figures.share_alone == pytest.approx(people["group"].isna().mean())
    assert figures.group_time == episodes["duration_seconds"].sum()
    assert counted.groups.tolist() == people.groupby("frame")["group"].nunique().tolist()
    in_zones = {dwell.value: dwell.total for dwell in figures.dwell if dwell.by == "zone_of_people" and dwell.value}
    assert in_zones == (people["zone"].value_counts() / 2).to_dict()


def test_pooling_weighs_by_time_and_reads_what_was_written(tmp_path):
    scene, found = known(5)
    write_figures(file := tmp_path / "figures.json", first := totals(scene, found))
    assert read_figures(file) == first
    start = scene.until(100)
    both = pooled([first, totals(start, Grouping.among(start.ids, []))])
    assert (both.people, both.most_people, both.share_alone) == (10, 4, (94 + 30) / (224 + 30))
    assert both.dwell[:2] == (Dwell("size", 1, 5, 104, None), Dwell("size", 2, 1, 20, None))
    for damaged in "[]", "{", file.read_text().replace('"people": 7', '"people": "7"'):
        file.write_text(damaged)
        assert read_figures(file) is None


@pytest.mark.parametrize(
    ("scale", "end", "labels"),
    [
        (TimeScale("seconds"), 0.4, "0:00.0 0:00.1 0:00.2 0:00.3 0:00.4"),
        (TimeScale("seconds"), 80, "0:00 0:15 0:30 0:45 1:00 1:15"),
        (TimeScale("seconds", datetime.time(22, 50)), 4 * 3600, "23:00 00:00 01:00 02:00"),
        (TimeScale("frames"), 3, "0 1 2 3"),
    ],
)
def test_time_is_marked_at_round_moments(scale, end, labels):
    assert " ".join(label for _, label in scale.axis(0, end, 1).ticks) == labels


def test_lengths_round_up_into_the_next_unit():
    assert [*map(length_text, [0.04, 59.96, 3599.7, 7160])] == ["0.04 s", "1 min", "1 h", "1 h 59 min"]
