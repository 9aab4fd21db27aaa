import numpy as np
import pytest

from data_pipelines.datasets.caviar import read_caviar
from data_pipelines.datasets.collective import read_cad_dense, read_new_cad
from data_pipelines.datasets.frame_labels import labelled_times
from data_pipelines.datasets.jrdb import read_jrdb
from data_pipelines.datasets.scene_folder import read_scene, read_scene_folder, read_scene_folders
from data_pipelines.datasets.social_cad import read_annotations
from data_pipelines.datasets.splits import hold_out_fold
from data_pipelines.datasets.timed_truth import windows, with_main_groups
from data_pipelines.datasets.tracklets import detected
from data_pipelines.errors import InputError
from data_pipelines.scene import MOTION_LABELS
from tests.builders import REAL_DATA, members, needs_real_data, write_conversation


def spans(scene):
    return [(group.members, group.frames) for group in scene.truth.groups]


def motions(scene):
    return [MOTION_LABELS[motion] for motion in scene.row_motion]


@pytest.fixture
def relabelled(tmp_path):
    def read(text):
        (folder / "groups_by_frame.csv").write_text(text)
        return read_scene_folder(folder)

    folder = write_conversation(tmp_path / "talk")
    return read


def test_runs_of_the_same_members_become_spans(relabelled):
    scene = relabelled("frame,members\n2,1 2\n2,3 4\n6,2 1\n6,1\n9,\n12,1 2\n500,1 2\n")
    assert spans(scene) == [((1, 2), (2, 6)), ((3, 4), (2, 2)), ((1, 2), (12, 12))]
    assert scene.frames[labelled_times(scene)].tolist() == [2, 6, 9, 12]
    assert len(set(scene.row_group[scene.row_time == 9]) - {0}) == 4 and not scene.row_group[scene.row_time == 3].any()
    assert "no tracks in 1 of its 5 labelled frames" in scene.notes[0]


def test_members_may_be_written_as_a_list(relabelled):
    scene = relabelled('frame,members\n2,"[1, 2]"\n3,"2,1"\n4,NA\n5,[]\n')
    assert spans(scene) == [((1, 2), (2, 3))] and len(labelled_times(scene)) == 4


def test_another_activity_starts_another_span(relabelled):
    scene = relabelled("Frame;Members;Activity\n2;1 2;Sitting\n3;1 2;Sitting\n4;1 2;Eating\n")
    assert [(one.activity, one.frames) for one in scene.truth.groups] == [("Sitting", (2, 3)), ("Eating", (4, 4))]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("frame,members\n2,1 9\n", "line 2.*no id 9"),
        ("frame,members\n2,1 2\n2,2 3\n", "line 3.*2 is in two groups in frame 2"),
        ("frame,members\n2,1,2\n", "spaces between the members"),
        ("frame,members\n2.5,1 2\n", "whole number"),
        ("frame,members\n500,1 2\n", "labels no frame"),
        ("frame,members\n", "labels no frame"),
        ("frame,id,group\n2,1,1\n", "header.*frame, members"),
        ("", "header frame,members"),
    ],
)
def test_bad_labels_are_refused(relabelled, text, message):
    with pytest.raises(InputError, match=message):
        relabelled(text)


def test_a_folders_own_frame_rate_comes_first(tmp_path):
    write_conversation(tmp_path / "a")
    (write_conversation(tmp_path / "b") / "seqinfo.ini").write_text("frameRate=2\n")
    assert [scene.fps for scene in read_scene_folders(tmp_path, (), (), fps=15).clips] == [15, 2]
    assert read_scene(tmp_path / "b" / "tracks.csv").fps == 2


def test_folds_share_out_the_labelled_instants_and_keep_their_time(tmp_path):
    folder = write_conversation(tmp_path / "talk", frames=200)
    lines = (folder / "groups_by_frame.csv").read_text().splitlines()
    (folder / "groups_by_frame.csv").write_text("\n".join(lines[:1] + lines[1:26]))
    data = hold_out_fold(read_scene_folders(folder, (), ()), 3, 5)
    assert [len(labelled_times(scene)) for scene in data.clips] == [5] * 5
    assert sorted(frame for scene in data.clips for frame in scene.frames) == list(range(200))
    assert spans(data.splits["validation"][0]) == [((1, 2), (73, 95))]


def test_unlabelled_frames_have_no_vote(relabelled):
    scene = relabelled("frame,members\n2,1 2\n50,\n90,1 2\n")
    assert members(with_main_groups(scene).truth) == {frozenset([1, 2])} and with_main_groups(scene).row_group is None
    clips = windows(read_scene_folder(scene.reading.file.parent, fps=1), 10)
    assert [(clip.frames[0], len(clip.truth.groups)) for clip in clips] == [(0, 1), (50, 0), (90, 1)]


def test_caviar_labels_every_frame(tmp_path):
    (folder := tmp_path / "Meet").mkdir()
    rows = [f"{frame},{one},{50 + 30 * one + frame},110,20,40,154" for frame in range(4) for one in (0, 1)]
    (folder / "tracks.csv").write_text("\n".join(["frame,id,x,y,w,h,orientation", *rows]))
    labels = "frame,group,members,movement,situation\n1,0,0 1,movement,joining\n2,0,0 1,movement,moving\n"
    (folder / "groups_by_frame.csv").write_text(labels)
    data = read_caviar(tmp_path, test=["Meet"])
    (scene,) = data.splits["test"]
    assert (scene.fps, scene.image_size, scene.row_angle) == (25, (384, 288), None)
    assert (data.activities, len(labelled_times(scene))) == (("joining", "moving"), 4)
    assert motions(scene)[::2] == ["", "", "walking", ""]


def write_collective(path, *rows):
    """Each row is a frame, an id, a group and its activity."""
    lines = [f"{frame},{one},{40 * one},50,30,90,1,1,{group},{activity},1" for frame, one, group, activity in rows]
    path.write_text("\n".join(["frame,id,x,y,w,h,pose,action,group,group_activity,scene_activity", *lines]))


def test_a_collective_group_number_holds_within_its_frame(tmp_path):
    first = [(1, 3, 2, 1), (1, 2, 1, 4), (1, 1, 1, 4)]
    later = [(2, 1, 0, 0), (2, 2, 0, 0), (3, 1, 2, 4), (3, 2, 2, 4), (3, 3, 0, 0)]
    write_collective(tmp_path / "seq05.csv", *first, *later)
    write_collective(tmp_path / "seq39.csv")
    (scene,), dense = read_new_cad(tmp_path).clips, read_cad_dense(tmp_path)
    assert spans(scene) == [((1, 2), (1, 3))] and scene.truth.groups[0].activity == "talking"
    assert motions(scene) == ["standing", "standing", "walking", "", "", "standing", "standing", ""]
    assert [one.name for one in dense.splits["test"]] == ["seq05"] and "seq39" in dense.notes[0]
    write_collective(tmp_path / "seq05.csv", (1, 1, 1, 1), (1, 1, 2, 1))
    with pytest.raises(InputError, match="line 3: it repeats an id"):
        read_new_cad(tmp_path)


def test_jrdb_has_each_key_frames_groups_and_motions(tmp_path):
    def write(name, rows):
        lines = (
            f"0 {frame} {50 * one} 9 {50 * one + 9} 99 {group} {kind} 0 {one}\n" for frame, one, group, kind in rows
        )
        (tmp_path / name).write_text("".join(lines))

    write("gt_group.txt", [(15, 1, 0, 1), (15, 2, 0, 1), (15, 3, 4, 1), (30, 1, 0, 1), (30, 2, 4, 1), (30, 3, 4, 1)])
    assert read_jrdb(tmp_path).clips[0].row_motion is None
    write("gt_activity.txt", [(15, 1, 1, 2), (15, 2, 1, 4), (15, 2, 1, 28), (15, 3, 1, 1), (30, 2, 1, 28)])
    write("gt_action.txt", [(15, 1, 1, 1), (15, 3, 1, 2), (30, 1, 1, 2), (30, 1, 1, 1), (30, 2, 1, 1)])
    (scene,), clips = read_jrdb(tmp_path).clips, read_jrdb(tmp_path, key_frames=True).clips
    assert scene.row_group.tolist() == [1, 1, 5, 1, 5, 5] and spans(scene) == [((1, 2), None)]
    assert motions(scene) == ["sitting", "sitting", "standing", "walking", "", ""]
    assert clips[1].row_group is None and motions(clips[1].recording) == motions(scene)
    assert detected(scene, scene.only(slice(1, None))).row_group is None


def test_social_cad_has_each_frames_groups_and_motions(tmp_path):
    rows = [(1, 2, 0, 1), (1, 1, 0, 1), (1, 3, 1, 0), (11, 1, 0, 5), (11, 2, 1, 3), (11, 3, 1, 3)]
    lines = (f"{frame} {50 * one} 9 {50 * one + 9} 99 1 {kind} {one} {group}\n" for frame, one, group, kind in rows)
    (tmp_path / "file").write_text("".join(lines))
    recording = read_annotations(tmp_path / "file", 1)[0].recording
    assert recording.row_group.tolist() == [1, 1, 2, 1, 2, 2]
    assert motions(recording) == ["walking", "walking", "", "standing", "queueing", "queueing"]


@needs_real_data
def test_the_real_sets_are_read_whole():
    def sizes(data):
        return len(data.clips), sum(len(scene.row_box) for scene in data.clips)

    conversations = read_scene_folders(REAL_DATA / "conversations", (), (), fps=15)
    assert [len(labelled_times(scene)) for scene in conversations.clips] == [320, 645]
    assert all(np.isfinite(scene.row_angle).all() for scene in conversations.clips)
    for name, read in {"new_cad": read_new_cad, "cad_dense": read_cad_dense, "caviar": read_caviar}.items():
        files = [path for path in (REAL_DATA / name).rglob("*.csv") if not path.name.startswith("groups")]
        rows = [len(path.read_text().splitlines()) - 1 for path in files]
        assert sizes(read(REAL_DATA / name)) == (np.count_nonzero(rows), sum(rows))
