"""Seeded properties of the readers, and their limits."""

import os
import tracemalloc

import numpy as np
import pytest

from data_pipelines import limits
from data_pipelines.datasets.scene_folder import read_scene
from data_pipelines.errors import InputError, path_suggestion
from data_pipelines.formats.groups_csv import read_groups, write_groups
from data_pipelines.formats.tracks import write_tracks
from data_pipelines.grouping import Group
from data_pipelines.synthetic.crowd import generate_crowd
from tests.builders import members

NAMES = [["frame", "Frame", "FRAME_ID"], ["id", "track_id", "Tracker_ID"], ["x", "bb_left"], ["y", "bb_top"]]
NAMES += [["w", "Width"], ["h", "HEIGHT"]]


def as_someone_saves_it(rng, header, rows):
    separator = rng.choice([",", ";", "\t", " "])
    decimal = "," if separator != "," and rng.random() < 0.5 else "."
    whole = rng.choice(["{:d}", "{:.1f}", "{:.6e}"])
    lines = [[(whole if isinstance(x, int) else "{}").format(x).replace(".", decimal) for x in row] for row in rows]
    lines = rng.permutation(lines).tolist()
    if header:
        lines = np.array([header, *lines])[:, rng.permutation(len(header))].tolist()
    lines = [separator.join(line) for line in lines]
    lines.insert(rng.integers(len(lines)), "")
    title = ["Export of camera three"] * (rng.random() < 0.5)
    return "\ufeff" * (rng.random() < 0.5) + rng.choice(["\n", "\r\n"]).join([*title, *lines])


@pytest.mark.parametrize("seed", range(30))
def test_tracks_and_groups_read_the_same_however_they_are_saved(tmp_path, seed):
    rng, scene = np.random.default_rng(seed), generate_crowd(9, 6, seed)
    corner, size = scene.row_box[:, :2].round(2), (scene.row_box[:, 2:] - scene.row_box[:, :2]).round(2)
    rows = zip(scene.frames[scene.row_time].tolist(), scene.row_person, np.hstack([corner, size]).tolist(), strict=True)
    style = rng.integers(2)
    header = [names[min(style if n > 1 else rng.integers(3), len(names) - 1)] for n, names in enumerate(NAMES)]
    text = as_someone_saves_it(rng, header * (seed % 3 > 0), [[f, scene.ids[n], *box] for f, n, box in rows])
    (tmp_path / "tracks").write_text(text, newline="")
    read = read_scene(tmp_path / "tracks")
    assert read.ids == scene.ids
    np.testing.assert_allclose(read.boxes(), scene.boxes(), atol=0.011)

    labels = [[track, label] for track, label in zip(scene.ids, scene.truth.labels(scene.ids), strict=True)]
    (tmp_path / "groups").write_text(as_someone_saves_it(rng, [header[1], "Group"], labels), newline="")
    assert members(read_groups(tmp_path / "groups").at_least(2)) == members(scene.truth)


def test_text_ids_come_back_as_typed(tmp_path):
    ids = ["007", "=A1", "-x", "'q", "a,b", 'say "hi"', "Zoë", "NA", "1.5", "a b", 10**20]
    scene = generate_crowd(len(ids), 2, presence=1)
    scene = scene.from_rows("", scene.frames[scene.row_time], [ids[n] for n in scene.row_person], scene.row_box)
    write_tracks(tmp_path / "tracks.txt", scene)
    write_groups(tmp_path / "groups.csv", [Group(scene.ids)])
    assert read_scene(tmp_path / "tracks.txt").ids == scene.ids
    assert members(read_groups(tmp_path / "groups.csv")) == {frozenset(ids)}


@pytest.mark.parametrize("track", [10**9, -1])
def test_numbers_of_a_billion_cost_no_memory(tmp_path, track):
    (tmp_path / "tracks").write_text("".join(f"{frame},{track},0,0,10,30\n" for frame in (1, 2, 10**9, 10**9 + 1)))
    read_scene(tmp_path / "tracks", fps=1)
    tracemalloc.start()
    assert len(read_scene(tmp_path / "tracks", fps=1).clips(6)) == 2
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 5e6


def test_input_past_a_limit_is_refused(tmp_path, monkeypatch):
    (path := tmp_path / "tracks").touch()
    os.truncate(path, limits.FILE_BYTES + 1)
    with pytest.raises(InputError, match="at most 1,073,741,824"):
        read_groups(path)
    os.truncate(path, limits.TRACK_TABLE_BYTES + 1)
    with pytest.raises(InputError, match="at most 8,589,934,592"):
        read_scene(path)
    with pytest.raises(InputError, match="5,001 boxes without ids"):
        read_scene(np.tile([1, -1, 0, 0, 1, 1], (5001, 1)), fps=1)
    monkeypatch.setattr(limits, "PEOPLE", 2)
    with pytest.raises(InputError, match="3 people"):
        read_scene(np.tile([0, 0, 1, 1], (1, 3, 1)))


def test_a_mistyped_path_gets_a_suggestion(tmp_path):
    (tmp_path / "Videos").mkdir()
    (tmp_path / "Videos" / "street.mp4").touch()
    assert path_suggestion(tmp_path / "videos" / "stret.mp4") == f"Did you mean {tmp_path}/Videos/street.mp4?"
    assert path_suggestion(tmp_path / "other") == ""
