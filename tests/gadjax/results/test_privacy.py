"""Which pixels a result folder holds: a link to the video, or with `--blur` only blurred ones."""

import shutil
from pathlib import Path

import numpy as np
import pytest

import gadjax
from data_pipelines.footage.frame_folder import FrameFolder
from data_pipelines.footage.video import Video
from tests.builders import failure, write_scene_folder, write_video
from tests.gadjax.results.hall import content, edit, rerun, run, write_chequered_video, written

WITH_VIDEO = "--tracks tracks.txt --video hall.mkv --out out"


@pytest.fixture(autouse=True)
def video(hall):
    rows = Path("tracks.txt").read_text().split()
    Path("tracks.txt").write_text("\n".join(row for row in rows if int(row.split(",")[0]) <= 20))
    return write_chequered_video("hall.mkv", 20).read_bytes()


@pytest.fixture
def without_links(monkeypatch):
    def another_disk(*arguments):
        raise OSError(18, "Invalid cross-device link")

    monkeypatch.setattr(Path, "hardlink_to", another_disk)


def videos(folder="out"):
    """For each, whether the head of person 6, who is alone, is sharp."""
    paths = (path for path in Path(folder).iterdir() if path.suffix in (".mp4", ".mkv"))
    return {path.name: np.asarray(next(Video(path).read([5])))[124:134, 285:295, 1].std() > 60 for path in paths}


BLURRED = {"groups.mp4": False, "video.mp4": False}


def test_the_video_is_linked_and_outlives_its_original(video):
    run(WITH_VIDEO)
    assert Path("out/video.mkv").samefile("hall.mkv") and not Path("out/video.mkv").is_symlink()
    run(f"{WITH_VIDEO.replace('hall.mkv', str(write_chequered_video('other.mkv', 25)))}")
    assert Path("hall.mkv").read_bytes() == video
    Path("other.mkv").unlink()
    Path("out").rename("moved")
    rerun("moved")
    assert videos("moved") == {"groups.mp4": True, "video.mkv": True}


def test_frames_are_linked_and_another_disk_gets_a_copy(request, video):
    run(f"--scene {write_scene_folder(Path('scene'))} --out frames")
    assert Path("frames/img1/1.jpg").samefile("scene/img1/1.jpg")
    request.getfixturevalue("without_links")
    run(WITH_VIDEO)
    assert Path("out/video.mkv").read_bytes() == video and not Path("out/video.mkv").samefile("hall.mkv")


def test_an_overwritten_original_does_not_pass_for_the_results_video(capsys, video):
    run(WITH_VIDEO)
    Path("hall.mkv").write_bytes(write_video(Path("next.mkv"), np.zeros((20, 180, 320, 3), np.uint8)).read_bytes())
    assert "was overwritten" in failure(capsys, rerun)[1]
    with pytest.raises(gadjax.InputError, match="was overwritten"):
        gadjax.read_scene("out")
    run(WITH_VIDEO)
    rerun()
    Path("hall.mkv").write_bytes(video)
    Path("hall.mkv").unlink()
    assert "video.mkv has changed" in gadjax.read_scene("out").notes[0]


@pytest.mark.parametrize("blur", [lambda: run(f"{WITH_VIDEO} --blur"), lambda: rerun("out --blur")])
def test_an_earlier_runs_unblurred_pixels_go_and_never_come_back(video, blur):
    run(WITH_VIDEO)
    blur()
    assert videos() == BLURRED and Path("hall.mkv").read_bytes() == video
    assert "stays visible" in " ".join(written()["notes"])
    for again in (rerun, lambda: rerun("out --video hall.mkv"), lambda: run(WITH_VIDEO)):
        again()
        assert videos() == BLURRED and "video.mp4" in Path("out/review.html").read_text()
    run("--scene out --video hall.mkv --out again")
    assert videos("again") == BLURRED


def test_a_deleted_track_stays_blurred_and_a_second_render_changes_nothing():
    run(WITH_VIDEO)
    rerun("out --blur")
    first = content()
    rerun()
    assert [name for name, now in content().items() if now != first[name]] == []
    rows = Path("out/tracks.txt").read_text().split()
    Path("out/tracks.txt").write_text("\n".join(row for row in rows if row.split(",")[1] != "6"))
    rerun()
    assert videos() == BLURRED


@pytest.mark.parametrize(
    "blur", ["--scene out --out out", "--tracks tracks.txt --fps 10 --out out", WITH_VIDEO.replace("hall", "other")]
)
def test_the_last_copy_is_not_destroyed(capsys, blur):
    run(WITH_VIDEO)
    Path("hall.mkv").unlink()
    write_chequered_video("other.mkv", 25)
    before = content()
    assert "may be the last copy" in failure(capsys, run, f"{blur} --blur")[1]
    for options in ("--blur", "--video other.mkv"):
        assert "may be the last copy" in failure(capsys, rerun, f"out {options}")[1] and content() == before
    Path("out/video.mkv").rename("kept.mkv")
    rerun("out --blur --video kept.mkv")
    assert videos() == BLURRED


def test_a_copy_goes_once_its_original_is_shown(without_links):
    run(WITH_VIDEO)
    edit("out/seqinfo.ini", "frameRate=10", "frameRate=10\n# mine")
    rerun("out --blur --video hall.mkv")
    assert videos() == BLURRED
    rerun()


@pytest.mark.parametrize("name", ["hall.mkv", "video.mkv"])
def test_the_users_own_video_stays_and_is_pointed_out(video, name):
    Path("out").mkdir()
    shutil.move("hall.mkv", f"out/{name}")
    for command in (lambda: run(f"--tracks tracks.txt --video out/{name} --out out --blur"), rerun):
        command()
        assert videos() == {"groups.mp4": False, name: True} and Path("out", name).read_bytes() == video
        assert f"{name} is your own" in " ".join(written()["notes"]) and name not in Path("out/review.html").read_text()


def test_linked_frames_are_replaced_and_not_written_through():
    run(f"--scene {write_scene_folder(Path('scene'))} --out out")
    before = content("scene")
    rerun("out --blur")
    assert content("scene") == before and FrameFolder.numbered(Path("out/img1")).numbers == [1, 2, 3, 4, 5, 6]
    assert all(path.stat().st_nlink == 1 for path in Path("out/img1").iterdir())


def test_without_boxes_there_are_no_pixels(capsys):
    Path("tracks.txt").write_text("frame,id,x,y\n1,1,0,0\n1,2,3,0\n")
    assert "blurring needs boxes" in failure(capsys, run, f"{WITH_VIDEO} --blur")[1] and not Path("out").exists()
    Path("tracks.txt").write_text("frame,id,x,y,w,h\n")
    run(f"{WITH_VIDEO} --blur")
    assert videos() == {} and "Nobody was tracked" in " ".join(written()["notes"])
