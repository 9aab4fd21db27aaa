"""Each frame's groups become starts and ends."""

import numpy as np
import pytest

import gadjax
from data_pipelines.grouping import Group, Grouping
from data_pipelines.synthetic.crowd import generate_crowd
from gadjax.predicting.announcing import Announcer


def announced(*stretches, min_seconds=1):
    """A stretch has its first and last second, the people in view, and its group's members and first second."""
    announcer, events = Announcer(min_seconds), []
    for first, last, people, *group in stretches:
        for seconds in np.arange(first, last, 0.5).tolist():
            groups = [Group(group[0], "standing", 0.9, (1000 * group[1], int(1000 * seconds)), "1")] if group else []
            events += announcer.update(Grouping.among(people, groups), seconds)
    events += announcer.end_all("end of input")
    return [(one["members"], one["start_seconds"], one["end_seconds"], one["reason"]) for one in events]


ALL, PAIR = (1, 2, 3), (1, 2)


def test_someone_who_joins_ends_one_episode_and_starts_the_next():
    assert announced((0, 6, ALL, PAIR, 0), (6, 9, ALL, ALL, 5)) == [
        ([1, 2], 0, None, None),
        ([1, 2], 0, 5, "changed"),
        ([1, 2, 3], 5, None, None),
        ([1, 2, 3], 5, 8.5, "end of input"),
    ]


@pytest.mark.parametrize(("between", "first"), [((4, 7, (1,)), 0), ((4, 5, ALL, ALL, 4), 5)])
def test_being_hidden_or_a_brief_visit_ends_nothing(between, first):
    events = announced((0, 4, ALL, PAIR, 0), between, (between[1], 10, ALL, PAIR, first))
    assert events == [([1, 2], 0, None, None), ([1, 2], 0, 9.5, "end of input")]


@pytest.mark.parametrize(("people", "reason"), [(ALL, "changed"), ((3,), "gone")])
def test_an_episode_ends_where_it_was_last_seen(people, reason):
    assert announced((0, 4, ALL, PAIR, 0), (4, 12, people))[1:] == [([1, 2], 0, 3.5, reason)]


def test_a_short_episode_is_never_announced():
    assert announced((0, 3, ALL, PAIR, 0), (3, 9, ALL), min_seconds=3) == []


def test_nothing_is_claimed_about_an_outage():
    announcer, now = Announcer(0), Grouping((Group(PAIR, "", 1, (0, 0), "1"),))
    events = [*announcer.update(now, 0), *announcer.update(now, 1), *announcer.end_all("outage")]
    events += announcer.update(now, 8)
    assert [(one["episode"], one["start_seconds"], one["end_seconds"]) for one in events] == [
        (1, 0, None),
        (1, 0, 1),
        (2, 8, None),
    ]


@pytest.mark.parametrize("seed", range(3))
def test_in_a_crowd_every_start_has_one_end_and_nobody_is_in_two_episodes(seed):
    scene, rng = generate_crowd(30, 120, seed=seed), np.random.default_rng(seed)
    stream, announcer, events = gadjax.load("distance").stream(1000), Announcer(1), []
    for seconds, rows in zip(scene.seconds.tolist(), scene.rows_by_frame(), strict=True):
        seen = np.arange(len(scene.row_box))[rows]
        seen = seen[rng.random(len(seen)) > 0.2]
        boxes = scene.row_box[seen] + rng.normal(0, 15, (len(seen), 1))
        events += announcer.update(stream.update(round(1000 * seconds), scene.row_person[seen], boxes), seconds)
    events += announcer.end_all("end of input")

    starts, ends = ({one["episode"]: one for one in events if one["event"] == kind} for kind in ("start", "end"))
    assert len(events) == 2 * len(starts) > 20 and starts.keys() == ends.keys()
    busy_until = {}
    for number, end in sorted(ends.items()):
        assert starts[number]["start_seconds"] == end["start_seconds"] <= end["end_seconds"] - 0.999
        assert all(busy_until.get(member, 0) <= end["start_seconds"] for member in starts[number]["members"])
        busy_until |= dict.fromkeys(starts[number]["members"], end["end_seconds"])
