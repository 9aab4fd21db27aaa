import dataclasses
import json
import re

import av
import numpy as np
import pytest
from PIL import ImageColor

import gadjax
from data_pipelines.formats.groups_csv import read_groups
from gadjax import Group, Grouping
from gadjax.report import overlay, timeline, trajectories
from gadjax.report.charts import OUTLIER_COLOUR, colour_of

EPISODES = (
    Group((1, 2), "standing", frames=(11, 20), name="a"),
    Group((1, 2), "walking", frames=(21, 30), name="a"),
    Group((2, 3), "sitting", frames=(41, 50), name="b"),
    Group((4, 5), "walking", frames=(6, 60), name="c"),
)
FOUND = Grouping(EPISODES, terms="For <research> only.")


def scene_of(frames=range(6, 61), **options):
    rows = [[frame, track, 60 * track - 40, 60, 40, 90] for frame in frames for track in range(1, 6)]
    return gadjax.read_scene(rows, columns="frame,id,x,y,w,h", **options)


def saved(folder, scene, found=FOUND):
    gadjax.save_prediction(folder, scene, found)
    return json.loads((folder / "groups.json").read_text()), (folder / "report.html").read_text()


@pytest.mark.parametrize(
    ("first", "fps", "seconds"), [(6, 10, [1.0, 1.9]), (0, 10, [1.1, 2.0]), (6, None, [None, None])]
)
def test_seconds_count_from_the_first_frame_of_the_video(tmp_path, first, fps, seconds):
    entry = saved(tmp_path, scene_of(range(first, 61), fps=fps))[0]["groups"][0]
    assert [entry["start_seconds"], entry["end_seconds"]] == seconds


def test_a_clock_without_frames_is_no_fault(tmp_path):
    nobody = gadjax.Scene.from_boxes("", np.zeros((0, 0, 4)), fps=10, clock=np.zeros(0))
    assert saved(tmp_path, nobody, Grouping())[0]["groups"] == []


def test_the_files_give_back_the_episodes_and_the_terms(tmp_path):
    written, page = saved(tmp_path, scene_of(fps=10))
    assert written["terms"] == gadjax.load_prediction(tmp_path).terms == FOUND.terms
    assert "For &lt;research&gt; only." in page and "<h2>Episodes</h2>" in page
    for read in read_groups(tmp_path / "groups.csv"), gadjax.load_prediction(tmp_path):
        assert read.numbers == FOUND.numbers
        assert [dataclasses.replace(group, name="") for group in read.groups] == [
            dataclasses.replace(group, name="") for group in EPISODES
        ]


def test_a_group_for_the_whole_recording_is_written_without_a_span(tmp_path):
    saved(tmp_path, scene_of(fps=10), Grouping((Group((4, 5), frames=(6, 60)),)))
    assert read_groups(tmp_path / "groups.csv").groups[0].frames is None


def test_a_path_has_a_colour_only_during_an_episode():
    paths = trajectories.trajectories(scene_of(fps=10), FOUND)
    assert [(title, colour) for title, colour, _ in paths.grouped if title.startswith("2,")] == [
        ("2, in group 1: standing", colour_of(0)),
        ("2, in group 1: walking", colour_of(0)),
        ("2, in group 2: sitting", colour_of(1)),
    ]
    assert [track for track, _ in paths.alone].count("2") == 3


def test_a_long_report_says_what_it_leaves_out(tmp_path, monkeypatch):
    monkeypatch.setattr(timeline, "MOST_LISTED", 2)
    monkeypatch.setattr(timeline, "_MOST_BARS", 2)
    monkeypatch.setattr(trajectories, "_MOST_FRAMES", 20)
    written, page = saved(tmp_path, scene_of(fps=10))
    assert len(written["groups"]) == 4 and len(re.findall("<b style", page)) == 2
    for words in "2 groups that last longest, of 3", "the first 2 of 4", "share a bar", "up to frame 25":
        assert words in page


def test_the_overlay_follows_episodes_also_while_someone_is_hidden(tmp_path, monkeypatch):
    monkeypatch.setattr(overlay, "_FRAMES_AT_ONCE", 7)
    scene = scene_of(range(1, 61, 2), video=np.zeros((60, 200, 340, 3), np.uint8), fps=10)
    scene = scene.only((scene.row_person != 1) | ~np.isin(scene.frames[scene.row_time], range(27, 37)))
    saved(tmp_path, scene)
    with av.open(tmp_path / "groups.mp4") as video:
        # This pixel is on the right side of the second person's box.
        seen = [frame.to_ndarray(format="rgb24")[100, 119].astype(int) for frame in video.decode(video=0)]
    colours = np.array([ImageColor.getrgb(colour) for colour in (OUTLIER_COLOUR, colour_of(0), colour_of(1))])
    shown = [np.abs(colours - pixel).sum(1).argmin() for pixel in seen]
    assert shown == [0] * 10 + [1] * 20 + [0] * 10 + [2] * 10 + [0] * 10
