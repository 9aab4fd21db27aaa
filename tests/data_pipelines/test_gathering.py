"""Synthetic gatherings have labels that agree with each other and with what the people do."""

import numpy as np
import pytest

from data_pipelines.datasets.frame_labels import UNLABELLED, row_groups
from data_pipelines.scene import MOTION_LABELS, MOTIONS
from data_pipelines.synthetic.gathering import generate_gathering
from data_pipelines.synthetic.gathering.labels import clear_groups
from data_pipelines.synthetic.gathering.placement import NARROWEST_GAP, sidestep
from data_pipelines.synthetic.gathering.script import STANDING, Actor, Pose, perform


@pytest.fixture(scope="module")
def scenes():
    return [generate_gathering(np.random.default_rng(seed)) for seed in range(150)]


def named(scenes, setting):
    chosen = [scene for scene in scenes if scene.name == setting]
    assert chosen
    return chosen


def instants(scenes):
    """Every tenth frame gives its places, the distances and companions among them, and its rows."""
    for scene in scenes:
        places = scene.feet @ [1, 1j]
        for rows in scene.rows_by_frame()[::10]:
            place, group = places[rows], scene.row_group[rows]
            if len(group) > 1 and (group != UNLABELLED).all():
                is_other = ~np.eye(len(group), dtype=bool)
                distance = np.where(is_other, np.abs(place[:, None] - place), np.inf)
                yield scene, rows, place, distance, (group[:, None] == group) & is_other


def test_a_seed_gives_one_scene(scenes):
    again = generate_gathering(np.random.default_rng(3))
    for column in ("row_box", "row_angle", "row_group", "row_motion"):
        np.testing.assert_array_equal(getattr(again, column), getattr(scenes[3], column))
    assert again.truth == scenes[3].truth


def test_scenes_are_on_the_ground_and_mostly_labelled(scenes):
    for scene in scenes:
        assert scene.on_ground and (scene.row_box[:, :2] == scene.row_box[:, 2:]).all()
        assert 39 <= scene.seconds[-1] <= 120 and len(np.unique(scene.row_person)) == len(scene.ids)
        assert (np.abs(scene.row_angle) <= np.pi).all()
    assert 0.005 < np.mean([(scene.row_group == UNLABELLED).mean() for scene in scenes]) < 0.06
    assert {MOTION_LABELS[motion] for scene in scenes for motion in np.unique(scene.row_motion)} == set(MOTIONS)


def test_the_episodes_say_what_the_rows_say(scenes):
    for scene in scenes:
        from_episodes = row_groups(scene, scene.truth)
        for rows in scene.rows_by_frame():
            is_labelled = scene.row_group[rows] != UNLABELLED
            first, second = scene.row_group[rows][is_labelled].tolist(), from_episodes[rows][is_labelled].tolist()
            assert len(set(first)) == len(set(second)) == len(set(zip(first, second, strict=True)))


def test_walkers_move_and_the_others_stay(scenes):
    speeds = {motion: [] for motion in MOTIONS}
    for scene in scenes[:50]:
        for rows in scene.rows_by_person().values():
            speed = np.linalg.norm(np.diff(scene.feet[rows], axis=0), axis=1) * scene.fps
            for motion in MOTIONS:
                speeds[motion].extend(speed[scene.row_motion[rows[1:]] == MOTION_LABELS.index(motion)])
    assert 0.5 < np.percentile(speeds.pop("walking"), 10) < 1
    assert all(np.percentile(speed, 75) < 0.3 for speed in speeds.values())


def test_people_who_talk_stand_close_and_face_their_group(scenes):
    errors, nearest = [], []
    for scene, rows, place, distance, together in instants(named(scenes, "conversations")):
        talks = together.any(1) & (scene.row_motion[rows] == MOTION_LABELS.index("standing"))
        to_others = (together @ place - together.sum(1) * place)[talks]
        errors.extend(np.abs(np.angle(to_others * np.exp(-1j * scene.row_angle[rows][talks]), deg=True)))
        nearest.extend(np.where(together, distance, np.inf).min(1)[talks])
    assert 20 < np.median(errors) < 45
    assert 0.6 < np.median(nearest) < 0.9 and np.percentile(nearest, 99) < 1.6


def test_an_assistant_is_with_one_party_after_another(scenes):
    served = [
        {group.members for group in scene.truth.groups if 0 in group.members} for scene in named(scenes, "counter")
    ]
    assert all(served) and np.mean([len(parties) for parties in served]) > 1.5


def test_most_neighbours_in_a_queue_are_strangers(scenes):
    are_together = []
    for scene, rows, _, distance, together in instants(named(scenes, "queue")):
        queues = scene.row_motion[rows] == MOTION_LABELS.index("queueing")
        are_together.extend(together[(distance < 1.5) & queues & queues[:, None]])
    assert 0.1 < np.mean(are_together) < 0.5


def test_two_who_stay_close_with_nobody_near_are_together(scenes):
    are_together = []
    for scene, rows, _, distance, together in instants(scenes):
        is_apart = ((distance < 2.5).sum(1) == 1) & (scene.row_motion[rows] != MOTION_LABELS.index("walking"))
        are_together.extend(together[(distance < 1.2) & is_apart & is_apart[:, None]])
    assert len(are_together) > 200 and all(are_together)


def test_parties_who_meet_are_not_together_while_one_is_on_its_way(scenes):
    for _, _, _, distance, together in instants(named(scenes, "square")):
        assert (np.where(together, distance, np.inf).min(1)[together.any(1)] < 3).all()


@pytest.mark.parametrize(("places", "groups"), [([0, 0.9], [0, 0]), ([0, 1.5], [1, 2]), ([0, 0.9, 1.8], [1, 2, 3])])
def test_strangers_who_look_like_a_pair_are_unlabelled(places, groups):
    strangers = [Actor(Pose(place, 0, group, STANDING), enters=0) for group, place in enumerate(places, 1)]
    assert (clear_groups(perform(strangers, np.arange(5.0)), fps=1) == groups).all()


def test_a_conversation_steps_aside_only_for_a_close_neighbour():
    assert sidestep([0], np.array([1 + 0j])) == sidestep([0], np.zeros(0, complex)) == 0
    assert NARROWEST_GAP <= abs(sidestep([0], np.array([0.2 + 0j])) - 0.2) < 0.8
