"""Many videos in one command: which are found, where their results go, resuming, and several processes."""

import csv
import json
import os
import shutil
import socket
import subprocess
import sys
import time
import urllib.parse

import pytest
from bs4 import BeautifulSoup

from data_pipelines.errors import InputError
from gadjax import predict
from gadjax.predicting import request
from gadjax.predicting.listing import is_one_video, listed_videos
from gadjax.predicting.naming import result_folders
from tests.builders import ROOT, failure, write_video
from tests.gadjax.predicting.street import plugin_for, street, use_colours

QUICK = ["--model", "distance", "--no-overlay"]


@pytest.fixture(scope="module")
def clips(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clips")
    return {
        "pair": write_video(folder / "pair.mp4", street(4)),
        "one": write_video(folder / "one.mp4", street(2, people=1)),
    }


@pytest.fixture
def videos(clips, tmp_path):
    (folder := tmp_path / "videos").mkdir()
    shutil.copy(clips["pair"], folder / "a.mp4")
    shutil.copy(clips["one"], folder / "c.MP4")
    return folder


@pytest.fixture
def run(tmp_path, monkeypatch):
    """It returns the folders that were written."""

    def write_prediction(result, *others):
        usual(result, *others)
        written.append(result.path.name)

    def run(*words, out=tmp_path / "out"):
        written.clear()
        predict.main([*QUICK, "--out", str(out), "--video", *map(str, words)])
        return written

    usual, written = request.write_prediction, []
    monkeypatch.setattr(request, "write_prediction", write_prediction)
    run.detectors, run.out = use_colours(monkeypatch.setattr), tmp_path / "out"
    return run


def summary(out, *columns):
    with (out / "summary.csv").open(encoding="utf-8", newline="") as file:
        return [tuple(row[column] for column in columns) for row in csv.DictReader(file)]


def touched(folder, names):
    for name in names.split():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()
    return folder


def test_each_video_gets_what_it_would_alone_and_a_broken_one_stops_nothing(run, videos, tmp_path, capsys, monkeypatch):
    loads, usual = [], request.load_model
    monkeypatch.setattr(request, "load_model", lambda name, **options: loads.append(name) or usual(name, **options))
    (videos / "b.mp4").write_text("no video")
    status, message = failure(capsys, run, videos)
    assert status == 2 and "1 of 3 videos failed" in message and "b.mp4 can't be opened" in message
    assert summary(run.out, "folder", "status", "seconds", "people", "groups") == [
        ("a", "done", "4.0", "3", "1"),
        ("b", "failed", "", "", ""),
        ("c", "done", "2.0", "1", "0"),
    ]
    assert (len(loads), len(run.detectors)) == (1, 1)
    assert sorted(path.name for path in run.out.iterdir()) == [
        "a",
        "c",
        "summary.csv",
        "summary.html",
        "summary_dwell.csv",
    ]

    run(videos / "a.mp4", out=tmp_path / "alone")
    assert (run.out / "a" / "groups.json").read_text() == (tmp_path / "alone" / "groups.json").read_text()


def test_only_what_has_changed_is_done_again(run, videos, clips, tmp_path):
    assert run(videos) == ["a", "c"]
    table = (run.out / "summary.csv").read_text()
    assert run(videos) == [] and (run.out / "summary.csv").read_text() == table

    shutil.copy(clips["pair"], videos / "c.MP4")
    assert run(videos) == ["c"] and summary(run.out, "groups") == [("1",), ("1",)]
    (run.out / "a" / "report.html").unlink()
    assert run(videos) == ["a"]
    run(videos / "a.mp4", "--threshold", "0.9", out=run.out / "a")
    assert run(videos) == ["a"]
    assert run(moved := videos.rename(tmp_path / "moved")) == []
    assert run(moved, "--min-seconds", "2") == ["a", "c"]


def test_other_weights_under_one_name_are_another_request(tmp_path):
    shutil.copytree(ROOT / "gadjax" / "bundled", model := tmp_path / "model")
    before = request.Request(str(model)).version
    assert request.Request("bundled").version == before
    with (model / "model.safetensors").open("ab") as weights:
        weights.write(b"0")
    assert request.Request(str(model)).version != before


def test_corrections_are_never_lost(run, videos, capsys):
    run(videos)
    (labels := run.out / "a" / "groups.csv").write_text(corrected := "track,group\n")
    assert run(videos) == []
    assert "groups.csv was edited" in failure(capsys, run, videos, "--min-seconds", "2")[1]
    assert labels.read_text() == corrected and summary(run.out, "status") == [("failed",), ("done",)]

    (run.out / "summary.csv").write_text("my notes")
    assert "summary.csv was edited" in failure(capsys, run, videos)[1]
    assert (run.out / "summary.csv").read_text() == "my notes"


def test_an_interrupted_run_leaves_a_summary_and_goes_on(run, videos, capsys, monkeypatch):
    def interrupted(self, tracks, video, out):
        if out.name == "c":
            raise KeyboardInterrupt
        return usual(self, tracks, video, out)

    usual = request.Request.predict
    with monkeypatch.context() as patch:
        patch.setattr(request.Request, "predict", interrupted)
        assert failure(capsys, run, videos)[0] == 130
    assert summary(run.out, "status") == [("done",), ("waiting",)]
    assert run(videos) == ["c"]


@pytest.mark.parametrize("inside", ["", "results"])
def test_results_inside_the_input_folder_are_no_input(run, videos, inside):
    assert run(videos, out=videos / inside) == ["a", "c"]
    assert run(videos, out=videos / inside) == [] and len(summary(videos / inside, "video")) == 2


def test_a_later_video_of_the_same_stem_takes_no_ones_folder(run, videos, clips):
    run(videos)
    shutil.copy(clips["one"], videos / "a.mov")
    assert run(videos) == ["a-mov"]
    (videos / "a.mp4").unlink()
    (videos / "day2").mkdir()
    shutil.copy(clips["one"], videos / "day2" / "a.mp4")
    assert run(videos) == ["day2-a"]
    assert (run.out / "a" / "video.mp4").read_bytes() == clips["pair"].read_bytes()


def test_names_stay_text(run, clips, tmp_path, monkeypatch):
    names = ["=1+1.mp4", '<img src=x> "#?%20.mp4', "javascript:x.mp4", os.fsdecode(b"caf\xe9.mp4")]
    monkeypatch.chdir(tmp_path)
    run(*(shutil.copy(clips["one"], name) for name in names))
    assert summary(run.out, "video", "folder")[0] == ("'=1+1.mp4", "'=1+1")
    page = BeautifulSoup((run.out / "summary.html").read_text(), "html.parser")
    links = page.select("td a")
    assert not page.select("img") and [link.text for link in links] == [*names[:3], "caf\\xe9.mp4"]
    for address in (urllib.parse.urlsplit(link["href"]) for link in links):
        assert not address.scheme and (run.out / urllib.parse.unquote(address.path)).is_file()


@pytest.mark.parametrize(
    ("names", "is_one"),
    [
        ("1.jpg 2.jpg notes.txt", True),
        ("1.jpg 2.jpg preview.mp4", True),
        ("tracks.txt video.mp4 groups.mp4", True),
        (" ".join(f"{number}.png" for number in range(20)) + " a.mp4 b.mp4", True),
        ("a.mp4", False),
        ("a.mp4 b.mp4 logo2.png", False),
        ("IMG_01.JPG IMG_02.JPG IMG_03.JPG IMG_04.MOV", False),
        ("day1/a.mp4 ._1.jpg", False),
    ],
)
def test_a_folder_is_one_video_or_many(tmp_path, names, is_one):
    assert is_one_video(touched(tmp_path, names)) == is_one


@pytest.mark.parametrize(
    ("names", "cause"), [("1.jpg 2.jpg 3.jpg a.mp4 b.mp4", "could be many"), ("a.txt", "no videos")]
)
def test_a_folder_that_is_neither_is_refused(tmp_path, names, cause):
    with pytest.raises(InputError, match=cause):
        listed_videos([touched(tmp_path, names)], tmp_path / "out")


def test_subfolders_are_searched_but_not_hidden_ones_or_results(tmp_path):
    touched(tmp_path, "b.AVI ._b.AVI a.txt day/a.mp4 .trash/c.mp4 old/groups.json old/video.mp4 out/d.mp4")
    (tmp_path / "loop").symlink_to(tmp_path)
    found = listed_videos([tmp_path, tmp_path / "loop" / "b.AVI"], tmp_path / "out")
    assert found == [tmp_path / "b.AVI", tmp_path / "day" / "a.mp4"]


@pytest.mark.parametrize(
    ("names", "folders"),
    [
        ("x/a.mp4 y/a.mp4 y/b.mp4", "x-a y-a b"),
        ("x/a.mp4 x/a.avi", "a-mp4 a-avi"),
        ("x/a.mp4 x/A.mp4", "a-2 A-3"),
        ("x/summary.csv.mp4 x/...mp4 x/...", "x-summary.csv mp4 video"),
        ("y/x.mp4 x/a.mp4", "y-x a"),
    ],
)
def test_result_folders_are_apart_from_each_other_and_from_the_inputs(tmp_path, names, folders):
    out = touched(tmp_path, names)
    assert result_folders([out / name for name in names.split()], out) == [out / name for name in folders.split()]


@pytest.mark.parametrize("option", [["--ignore", "1"], ["--tracks", __file__]])
def test_options_about_one_videos_people_are_refused(run, videos, capsys, option):
    assert "is not for many videos" in failure(capsys, run, *videos.iterdir(), *option)[1] and not run.out.exists()


@pytest.fixture
def start(videos, tmp_path):
    started = []

    def start(*own_words):
        with socket.socket() as spare:
            spare.bind(("127.0.0.1", 0))
            job = ["--coordinator", f"127.0.0.1:{spare.getsockname()[1]}", "--processes", "2"]
        command = [sys.executable, "-m", "gadjax.predict", "--video", videos, "--out", tmp_path / "out", "--no-overlay"]
        environment = os.environ | {"JAX_NUM_CPU_DEVICES": "1", "JAX_PLATFORMS": "cpu"}
        for number, own in enumerate(own_words):
            words = [*command, *job, "--process", str(number), *own]
            pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
            started.append(subprocess.Popen(words, cwd=ROOT, env=environment, text=True, **pipes))
        return started[-2:]

    yield start
    for process in started:
        process.kill()
        process.communicate()


def held_up(folder, until):
    """In this process, a video begins only once `until` exists. It notes which it took."""
    return plugin_for(
        folder,
        "import pathlib, time\n"
        "from gadjax.predicting.request import Request\n"
        "def predict(self, tracks, video, out, usual=Request.predict):\n"
        f"    pathlib.Path({str(folder)!r}, 'took ' + video.name).touch()\n"
        f"    while not pathlib.Path({str(until)!r}).exists(): time.sleep(0.05)\n"
        "    return usual(self, tracks, video, out)\n"
        "Request.predict = predict\n",
    )


def test_two_processes_share_the_videos_and_the_free_one_takes_the_rest(start, videos, clips, tmp_path):
    (videos / "b.mp4").write_text("no video")
    shutil.copy(clips["one"], videos / "d.mp4")
    out = tmp_path / "out"
    # Process 1 starts on the second largest video, and can't finish before process 0 is through two others.
    pair = start(plugin_for(tmp_path), held_up(tmp_path, until=out / "d" / "groups.json"))
    for process in pair:
        printed, _ = process.communicate(timeout=120)
        assert process.returncode == 2 and "1 of 4 videos failed" in printed and "b.mp4" in printed, printed
    assert (tmp_path / "took c.MP4").exists() and not (tmp_path / "took a.mp4").exists()
    assert summary(out, "status", "groups") == [("done", "1"), ("failed", ""), ("done", "0"), ("done", "0")]
    assert json.loads((out / "a" / "groups.json").read_text())["groups"][0]["activity"] == "walking"
    assert sorted(path.name for path in out.iterdir()) == [
        "a",
        "c",
        "d",
        "summary.csv",
        "summary.html",
        "summary_dwell.csv",
    ]


def test_sigterm_ends_a_process_of_a_job(start, tmp_path):
    lead, _ = start(*[[*held_up(tmp_path, until=tmp_path / "never"), *QUICK]] * 2)
    while not (tmp_path / "took a.mp4").exists():
        assert lead.poll() is None, lead.stdout.read()
        time.sleep(0.05)
    lead.terminate()
    assert "Interrupted" in lead.communicate(timeout=120)[0] and lead.returncode != 0
    assert summary(tmp_path / "out", "status") == [("waiting",)] * 2


def test_processes_with_other_options_are_told(start, tmp_path):
    pair = start(QUICK, [*QUICK, "--threshold", "0.9"])
    printed = "".join(process.communicate(timeout=120)[0] for process in pair)
    assert "Process 1 has other videos or options" in printed and all(process.returncode for process in pair)
    assert not any((tmp_path / "out").iterdir())
