"""Groups that are given for each window become episodes, in cases worked by hand."""

import numpy as np
import pytest

from data_pipelines.grouping import Group
from data_pipelines.scene import Scene
from gadjax.grouping.episodes import across_windows
from tests.builders import grouping

WINDOW = 6


def standing(windows, people=6):
    """Everyone stands still, three body heights from the next, at one frame a second."""
    return np.tile(np.array([0.0, 0, 10, 30]) + np.outer(np.arange(people), [90, 0, 90, 0]), (WINDOW * windows, 1, 1))


def episodes(*windows, boxes=None, min_seconds=None, **fields):
    scene = Scene.from_boxes("", standing(len(windows)) if boxes is None else boxes, fps=1, **fields)
    clips = [clip for clip in scene.clips(WINDOW) if len(clip.row_box)]
    found = [(clip, grouping(*window).groups) for clip, window in zip(clips, windows, strict=True)]
    return across_windows(scene, found, WINDOW, min_seconds)


def outline(*windows, **options):
    return [(int(group.name), group.members, group.frames) for group in episodes(*windows, **options)]


def test_a_group_keeps_its_id_as_members_and_activities_change():
    found = episodes(
        [([0, 1], "Queueing"), ([4, 5], "Eating")],
        [([4, 5], "Eating"), ([0, 1, 2], "Queueing")],
        [([0, 1, 2], "Ordering"), ([3, 4], "Eating")],
    )
    assert [(group.name, group.members, group.activity, group.frames) for group in found] == [
        ("1", (0, 1), "Queueing", (0, 5)),
        ("2", (4, 5), "Eating", (0, 11)),
        ("1", (0, 1, 2), "Queueing", (6, 11)),
        ("1", (0, 1, 2), "Ordering", (12, 17)),
        ("3", (3, 4), "Eating", (12, 17)),
    ]


def test_an_id_needs_more_than_half_of_the_people_and_outlasts_a_missed_window():
    assert [one[0] for one in outline([[0, 1, 2, 3]], [[0, 1], [2, 3]])] == [1, 2, 3]
    _, *after_the_split = outline([[0, 1, 2, 3, 4]], [], [[0, 1], [2, 3, 4]])
    assert {people: name for name, people, _ in after_the_split} == {(2, 3, 4): 1, (0, 1): 2}
    assert [one[0] for one in outline([[0, 1]], [[2, 3, 4]], [[0, 1, 2, 3, 4]])] == [1, 2, 2]


def test_a_family_that_comes_and_goes_one_by_one_is_one_episode():
    boxes = standing(4, 3)
    boxes[:2, 1] = boxes[:8, 2] = boxes[15:, 0] = boxes[21:, 1] = np.nan
    assert outline([[0, 1]], [[0, 1, 2]], [[0, 1, 2]], [[1, 2]], boxes=boxes) == [(1, (0, 1, 2), (2, 20))]


def test_a_hidden_partner_ends_nothing():
    boxes = standing(3, 2)
    boxes[6:12, 1] = np.nan
    assert outline([[0, 1]], [], [[0, 1]], boxes=boxes) == [(1, (0, 1), (0, 17))]


def test_sightings_an_hour_apart_are_two_groups():
    frames = np.append(np.arange(6), 3600 + np.arange(6))
    assert outline([[0, 1]], [[0, 1]], frames=frames) == [(1, (0, 1), (0, 5)), (2, (0, 1), (3600, 3605))]


@pytest.mark.parametrize("change", [6, 8])
def test_people_who_never_meet_share_an_episode_only_as_one_broken_track(change):
    boxes = standing(3, 3)
    boxes[change:, 1] = boxes[:change, 2] = np.nan
    windows = [[0, 1]], [[0, 2] if change == WINDOW else [0, 1, 2]], [[0, 2]]
    assert [one[:2] for one in outline(*windows, boxes=boxes)] == [(1, (0, 1)), (2, (0, 2))]
    boxes[change:, 2] = boxes[0, 1]
    assert outline(*windows, boxes=boxes) == [(1, (0, 1, 2), (0, 17))]


def test_someone_who_was_seen_alone_joins_in_a_new_episode_even_after_hiding():
    boxes = standing(3, 3)
    boxes[6:12, 2] = np.nan
    assert outline([[0, 1]], [[0, 1]], [[0, 1, 2]], boxes=boxes) == [(1, (0, 1), (0, 11)), (1, (0, 1, 2), (12, 17))]


def test_a_visit_shorter_than_the_least_time_is_no_change():
    windows = [[0, 1]], [[0, 1]], [[0, 1, 2], [3, 4]], [[0, 1]]
    assert len(outline(*windows, min_seconds=6)) == 4
    assert outline(*windows, min_seconds=7) == [(1, (0, 1), (0, 23))]


def test_a_short_absence_is_never_filled_with_someone_who_left():
    windows = [[0, 1, 2]], [[0, 1, 2]], [[0, 1]], [[0, 1, 2]], [[0, 1, 2]]
    assert outline(*windows, min_seconds=7) == [(1, (0, 1, 2), (0, 11)), (1, (0, 1, 2), (18, 29))]


@pytest.mark.parametrize("seed", range(30))
def test_nobody_is_in_two_episodes_at_once_and_no_window_is_changed(seed):
    rng, windows = np.random.default_rng(seed), []
    in_view, labels = rng.random((12, 6)) < 0.8, rng.integers(3, size=6)
    in_view[:, 0] = True
    for present in in_view:
        labels = np.where(rng.random(6) < 0.15, rng.integers(3, size=6), labels)
        groups = (np.flatnonzero(present & (labels == label)).tolist() for label in range(3))
        windows.append([members for members in groups if len(members) > 1])
    boxes = np.where(in_view.repeat(WINDOW, 0)[..., None], standing(12), np.nan)
    found = episodes(*windows, boxes=boxes)
    for number, window in enumerate(windows):
        now = [group.members for group in found if group.frames[0] <= WINDOW * number <= group.frames[1]]
        assert sum(map(len, now)) == len(set().union(*now))
        seen = ([member for member in members if in_view[number, member]] for members in now)
        assert sorted(members for members in seen if len(members) > 1) == sorted(window)


def test_a_groups_size_is_the_most_members_at_once():
    boxes = np.ones((4, 3, 4))
    boxes[2:, 1] = boxes[:2, 2] = np.nan
    scene = Scene.from_boxes("", boxes)
    assert scene.sizes([Group((0, 1, 2)), Group((1, 2))]) == [2, 1]
    assert scene.timed(grouping([1, 2])).outliers == (0, 1, 2)
