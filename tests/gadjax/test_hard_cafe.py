"""The hard setting of the generated café, and that a data root holds only one setting."""

import functools

import numpy as np
import pytest

from data_pipelines.errors import InputError
from data_pipelines.synthetic.cafe import generate_cafe
from data_pipelines.synthetic.cafe.people import MANNERS
from data_pipelines.synthetic.cafe.staging import hard_clip
from gadjax.data.opening import read_data
from tests.builders import settings_for

CLIPS = [hard_clip(np.random.default_rng(seed), frames=1) for seed in range(100)]


def gap(some, others):
    return min(np.linalg.norm(one.path[0] - other.path[0]) for one in some for other in others)


def test_neighbouring_groups_share_an_activity_and_stand_further_apart_than_mates():
    pairs = [[[one for one in clip.people if one.group == group] for group in (1, 2)] for clip in CLIPS]
    gaps = [gap(first, second) for first, second in pairs if first[0].activity == second[0].activity]
    assert len(gaps) > 65 and 0.5 < np.median(gaps) < 0.7 and np.mean(np.less(gaps, 0.3)) < 0.05


def test_one_persons_looks_tell_neither_membership_nor_a_lines_activity():
    people = [person for clip in CLIPS for person in clip.people]
    assert any(person.group and person.manner.prop is None for person in people)
    assert any(person.group is None and person.manner in MANNERS for person in people)
    in_line = [(clip.board, one) for clip in CLIPS for one in clip.people if one.group and one.manner.in_line]
    assert len({one.manner for _, one in in_line if one.manner.prop}) == 1
    assert {(board, one.activity) for board, one in in_line} == {(MANNERS[0].prop, 0), (MANNERS[1].prop, 1)}


def test_a_config_generates_its_own_setting_and_refuses_the_other(cafe, tmp_path, monkeypatch):
    small = functools.partial(generate_cafe, clips=1, frames=1, size=(32, 18))
    monkeypatch.setattr("gadjax.data.readers.generate_cafe", small)
    hard_root = {"data.root": str(tmp_path / "hard")}
    hard = read_data(settings_for("demo_hard", hard_root))
    assert hard.synthetic and hard.name == read_data(settings_for("cafe", hard_root | {"data.split": "place"})).name
    assert hard.name.startswith("Hard synthetic café")
    with pytest.raises(InputError, match=r"holds the hard café.*hard_cafe=true"):
        read_data(settings_for("demo", hard_root))
    with pytest.raises(InputError, match=r"holds no hard café.*hard_cafe=false"):
        read_data(settings_for("demo_hard", {"data.root": str(cafe)}))
