import av
import numpy as np
import pytest

from data_pipelines.datasets.scene_folder import read_scene_folder, read_scene_folders
from data_pipelines.errors import InputError
from data_pipelines.formats.groups_csv import read_groups
from data_pipelines.formats.tracks import read_tracks
from tests.builders import REAL_DATA, grouping, needs_real_data, write_scene_folder


@pytest.fixture
def file(tmp_path):
    def write(text):
        (tmp_path / "file.txt").write_bytes(text.encode())
        return tmp_path / "file.txt"

    return write


@pytest.mark.parametrize(
    "text",
    [
        "1,7,10.5,20,5,8\n3,7,11,20,5,8\n3,2,0,0,1,1\n",
        "3 2  0 0 1 1\n 1 7 10,5 20 5 8\n3 7 11 20 5 8",
        "\ufeff1\t7\t10.5\t20\t5\t8\r\n\r\n3\t7\t11\t20\t5\t8\r\n3\t2\t0\t0\t1\t1\r\n",
        "My tracks, 2027\n\nFrame;Track_ID;X;Y;Width;Height\n1;7;10,5;20;5;8\n;;;;;\n3;7;11;20;5;8\n3;2;0;0;1;1\n",
        "Camera 1\n1.0e+00, 7.0e+00, 10.5, 20, 5, 8,\n3, 7, 11, 20, 5, 8,\n   \n3, 2, 0, 0, 1, 1,\n",
        'x2,y2,note,x1,y1,"tracker id",frame\n15.5,28,"a, b",10.5,20,7,1\n16,28,,11,20,7,3\n1,1,,0,0,2,3\n',
    ],
)
def test_tracks_as_people_save_them(file, text):
    scene = read_tracks(file(text))
    assert (scene.ids, scene.frames.tolist()) == ((2, 7), [1, 3])
    np.testing.assert_array_equal(
        scene.boxes(), [[[np.nan] * 4, [10.5, 20, 15.5, 28]], [[0, 0, 1, 1], [11, 20, 16, 28]]]
    )


def test_text_ids_come_back_as_typed(file):
    assert read_tracks(file("1,NA,0,0,1,1\n1,007,0,0,1,1\n1,7,0,0,1,1\n1,Zoë,0,0,1,1\n")).ids == (7, "007", "NA", "Zoë")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1,7,0,0,1,1\n\n1,7,5,5,1,1\n", "line 3: id is '7'.*twice"),
        ("frame,id,x,y,w,h\n1,7,0,zero,1,1\n", "line 2: y is 'zero'"),
        ("1.5,7,0,0,1,1\n", "whole number"),
        ("1;7;1,234;0;1;1\n2;7;999;0;1;1\n", "thousands or decimals"),
        ("1;7;999;0;1;1\n2;7;1.002;0;1;1\n", "line 2: the point in 1.002"),
        ("1,-1,0,0,1,1\n1,-1,5,5,1,1\n", "detections"),
        ("1,7,0.5,0.5,1\n", "no boxes"),
        ("1,7,0,0,-1,1\n", "negative"),
        ("a,b,c,d,e,f\n1,7,0,0,1,1\n", "line 1.*header"),
        ("frame,x,y,w,h\n1,0,0,1,1\n", "has no ids"),
        ("hello\n", "line 1"),
    ],
)
def test_bad_tracks_name_the_cause(file, text, message):
    with pytest.raises(InputError, match=message):
        read_tracks(file(text))


def test_only_truth_files_have_ignored_rows(file):
    path = file("1,1,0,0,1,1,1,1,1\n1,2,0,0,1,1,0,1,1\n1,3,0,0,1,1,1,7,1\n")
    assert (read_tracks(path).ids, read_tracks(path.rename(path.with_name("gt.txt"))).ids) == ((1, 2, 3), (1,))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("track,group\n1,a\n9,a\n", "line 3.*no such id"),
        ("track,group\n1,a\n1,b\n", "line 3.*two groups at once"),
        ("track,group,activity\n1,a,sit\n2,a,run\n", "line 3.*another member"),
        ("track,group,last_frame\n1,a,1.200\n", "line 2.*whole number"),
        ("track,activity\n1,sit\n", "a group column"),
        ("", "is empty"),
    ],
)
def test_bad_groups_name_the_cause(file, text, message):
    with pytest.raises(InputError, match=message):
        read_groups(file(text), people=[1, 2])


@pytest.mark.parametrize("text", ["track,group\n", "track,group\n1,\n2,-1\n"])
def test_files_without_groups(file, text):
    assert read_groups(file(text), people=[1, 2]) == grouping(outliers=[1, 2])


def test_a_long_scene_is_cut_into_clips_with_the_groups_of_their_time(tmp_path):
    spans = "Track;Group;Activity;First frame;Last frame\n1;a;Talking;1;12\n2;a;Talking;;\n3;a;;5;\n3;b;Waiting;1;4\n"
    write_scene_folder(tmp_path / "hall", frames=20, groups=spans)
    write_scene_folder(tmp_path / "yard", groups="track,group,activity\n1,1,TALKING\n3,1,\n")
    data = read_scene_folders(tmp_path, validation=[], test=["yard"]).with_each(lambda scene: scene.clips(6))
    first, second = data.splits["train"]
    assert (first.name, second.name, second.frames.tolist()) == ("hall/1", "hall/13", list(range(13, 21)))
    assert first.truth == grouping(([1, 2, 3], "Talking"))
    assert second.truth == grouping(([2, 3], "Talking"), outliers=[1])
    assert data.splits["test"][0].truth == grouping(([1, 3], "Talking"), outliers=[2])
    assert data.activities == ("Talking",)
    assert next(second.footage.read([13])).getpixel((0, 0)) == (130, 130, 130)


def test_a_video_gives_the_rate_the_size_and_frames_from_1(tmp_path):
    folder = write_scene_folder(tmp_path / "scene", pixels=False)
    (folder / "seqinfo.ini").unlink()
    with av.open(folder / "clip.avi", "w") as container:
        stream = container.add_stream("ffv1", rate=5, width=64, height=48, pix_fmt="bgr0")
        for number in range(1, 7):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(np.full((48, 64, 3), number, np.uint8))))
        container.mux(stream.encode())
    scene = read_scene_folder(folder)
    assert (scene.fps, scene.image_size) == (5, (64, 48))
    assert [image.getpixel((0, 0))[0] for image in scene.footage.read([1, 4])] == [1, 4]
    with pytest.raises(InputError, match="after frame 6"):
        list(scene.footage.read([7]))


@pytest.mark.parametrize("first", [0, 1])
def test_frames_named_from_0_go_with_tracks_counted_either_way(tmp_path, first):
    folder = write_scene_folder(tmp_path / "scene", frames=1)
    (folder / "img1" / "1.jpg").rename(folder / "img1" / "0.jpg")
    (folder / "gt" / "gt.txt").write_text(f"{first},1,0,0,5,5\n{first},2,9,0,5,5\n")
    assert read_scene_folder(folder).footage.files([first]) == [folder / "img1" / "0.jpg"]


def test_the_faults_of_all_scenes_are_listed(tmp_path):
    (write_scene_folder(tmp_path / "a") / "img1" / "3.jpg").unlink()
    (write_scene_folder(tmp_path / "b") / "groups.csv").unlink()
    (write_scene_folder(tmp_path / "c") / "seqinfo.ini").write_text("frameRate=fast")
    with pytest.raises(InputError, match=r"(?s)3 faults.*missing frame 3.*no labels.*frameRate is 'fast'"):
        read_scene_folders(tmp_path, [], [])


@needs_real_data
def test_a_real_scene_folder():
    (clip,) = read_scene_folders(REAL_DATA / "students03_clip", [], []).clips
    assert (len(clip.ids), len(clip.frames), len(clip.truth.groups), clip.image_size) == (55, 9, 15, (720, 576))
