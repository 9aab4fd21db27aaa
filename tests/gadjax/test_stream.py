"""Groups from one frame at a time. All tracks here are synthetic."""

import pickle

import numpy as np
import pytest

import gadjax
from tests.builders import ROOT, members

BOTH = pytest.mark.parametrize("model", ["bundled", "distance"])
PAIR = np.array([[0, 0], [0.8, 0]])


def streamed(live, scene):
    for frame, rows in zip(scene.frames, scene.rows_by_frame(), strict=True):
        yield frame, live.update(frame, np.take(scene.ids, scene.row_person[rows]), scene.feet[rows])


@BOTH
def test_each_customer_is_reported_within_four_seconds_under_one_name(model):
    scene = gadjax.read_scene(ROOT / "tests" / "cases" / "time" / "counter.csv", fps=1).until(450)
    frames_of = {}
    for frame, now in streamed(gadjax.load(model).stream(fps=1), scene):
        for group in now.groups:
            frames_of.setdefault((group.name, group.members), []).append(frame)
    assert list(frames_of) == [("1", (1, 100)), ("2", (2, 100)), ("3", (3, 100))]
    for number, frames in enumerate(frames_of.values()):
        assert (frames[0], frames[-1]) == pytest.approx((150 * number + 9, 150 * number + 101), abs=4)
        assert (np.diff(frames) == 1).all()


@BOTH
def test_boxes_at_thirty_frames_a_second_with_names_for_ids_and_empty_frames(model):
    live, boxes = gadjax.load(model).stream(fps=30), np.array([[0, 0, 30, 90], [35, 0, 65, 90], [500, 0, 530, 90]])
    assert live.update(0, [], []) == gadjax.Grouping()
    for frame in range(1, 120):
        now = live.update(frame, ["ann", "bo", "cy"], boxes + np.array([2, 0, 2, 0]) * frame)
    assert ([group.members for group in now.groups], now.outliers) == ([("ann", "bo")], ("cy",))
    assert live.update(120, ["ann"], boxes[:1]) == gadjax.Grouping((), ("ann",))


def test_memory_does_not_grow_as_people_and_broken_tracks_come_and_go():
    live, sizes = gadjax.load("distance").stream(fps=2), []
    for frame in range(1200):
        now = live.update(frame, [0, 1000 + frame // 10, 5000 + frame], [*PAIR, [9, 9]])
        sizes += [len(pickle.dumps(live))] * (frame % 400 == 399)
    assert sizes[-1] < 1.02 * sizes[0] and [group.name for group in now.groups] in ([], ["1"])


def test_a_pair_an_hour_later_is_another_group():
    live = gadjax.load("distance").stream(fps=1)
    assert [live.update(frame, [1, 2], PAIR).groups[0].name for frame in (0, 1, 3600, 3601)] == ["1", "1", "2", "2"]


def test_its_options():
    def last_groups(frames, **options):
        live = gadjax.load("distance").stream(fps=1, **options)
        return members([live.update(frame, [1, 2], PAIR) for frame in range(frames)][-1])

    assert last_groups(1) == last_groups(6, min_seconds=5) == {frozenset([1, 2])}
    assert not (last_groups(5, min_seconds=5) or last_groups(5, ignore=[2]) or last_groups(5, threshold=0.9))


def test_a_buffer_that_the_caller_reuses_changes_nothing():
    reusing, copying, buffer = gadjax.load().stream(fps=2), gadjax.load().stream(fps=2), np.zeros((2, 2))
    for frame in range(12):
        buffer[:] = PAIR + np.array([0, 0.6 * frame])
        now = reusing.update(frame, [1, 2], buffer)
        assert now == copying.update(frame, [1, 2], buffer.copy())
    assert now.groups[0].activity == "walking"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((0, [1, 2], PAIR), "comes after"),
        ((1.5, [1, 2], PAIR), "whole frame number"),
        ((1, None, PAIR), "ids"),
        ((1, [1, 1], PAIR), "twice"),
        ((1, [1, 2, 3], PAIR), "3 ids"),
        ((1, [1, 2], PAIR, [0]), "facing"),
        ((1, [1, 2], PAIR * np.nan), "finite"),
        ((1, [1], [[100, 100, 30, 90]]), "corners"),
        ((1, [1], [[0, 0, 30, 90]]), "mixes"),
    ],
)
def test_a_bad_frame_is_refused_and_the_stream_goes_on(arguments, message):
    live = gadjax.load("distance").stream(fps=1)
    live.update(0, np.array([1.0, 2.0]), PAIR)
    with pytest.raises(gadjax.InputError, match=message):
        live.update(*arguments)
    assert [(group.name, group.frames) for group in live.update(1, [1, 2], PAIR).groups] == [("1", (0, 1))]
