"""No command replaces or removes a file that holds someone's work."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import gadjax
from data_pipelines.datasets.scene_folder import read_scene_folder
from gadjax import compare, evaluate, export, predict, prepare, train
from gadjax.models.distance import DistanceModel
from tests.builders import ROOT, failure, write_scene_folder, write_video

STORED = ROOT / "tests" / "stored" / "format_1"
TRACKS = "".join(f"{frame},{n},{x},5,8,20,1,-1,-1,-1\n" for frame in range(1, 7) for n, x in enumerate((5, 12, 50), 1))


@pytest.fixture(autouse=True)
def inputs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("a").mkdir()
    for name in ("tracks.txt", "a/tracks.txt"):
        Path(name).write_text(TRACKS)
    write_video(Path("clip.mp4"), np.zeros((6, 48, 64, 3), np.uint8))
    write_scene_folder(Path("scene"), pixels=False)


def run(options):
    predict.main([*options.split(), "--model", "distance", "--no-overlay"])


def content(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def assert_refused(capsys, named, command, *arguments):
    before = content(".")
    status, message = failure(capsys, command, *arguments)
    assert status == 2 and named in message and content(".") == before


def too_late(*arguments, **options):
    raise AssertionError("The slow work began.")


@pytest.mark.parametrize(("mine", "video"), [("a/video.mp4", "clip.mp4"), ("a/img1/1.jpg", "frames/img1")])
def test_a_users_own_pixels_stay(capsys, monkeypatch, mine, video):
    write_scene_folder(Path("frames"))
    Path(mine).parent.mkdir(exist_ok=True)
    Path(mine).write_text("mine")
    monkeypatch.setattr("data_pipelines.datasets.scene_folder.read_scene", too_late)
    assert_refused(capsys, mine.removesuffix("/1.jpg"), run, f"--tracks a/tracks.txt --video {video} --out a")


@pytest.mark.parametrize(
    ("module", "name"), [("gadjax.models.pair_model", "judged"), ("gadjax.report.prediction", "group_entries")]
)
def test_an_edit_that_is_saved_during_the_run_stays(capsys, monkeypatch, module, name):
    run(options := "--tracks tracks.txt --fps 2 --out out")
    original = getattr(__import__(module, fromlist=[name]), name)
    monkeypatch.setattr(f"{module}.{name}", lambda *given: Path("out/groups.csv").write_text("x") and original(*given))
    assert "out/groups.csv was edited" in failure(capsys, run, options)[1]
    assert Path("out/groups.csv").read_text() == "x"


def test_groups_are_not_put_beside_tracks_that_another_run_has_replaced(capsys, monkeypatch):
    run("--tracks tracks.txt --fps 2 --out out")
    other, original = gadjax.read_scene("scene"), DistanceModel.predict

    def overtaken(model, scene, **options):
        gadjax.save_prediction("out", other, original(model, other))
        return original(model, scene)

    monkeypatch.setattr(DistanceModel, "predict", overtaken)
    assert "changed while" in failure(capsys, run, "--scene out --out out")[1]
    assert "Groups in scene" in Path("out/report.html").read_text()


@pytest.mark.parametrize("is_stored", [False, True])
def test_an_edited_groups_json_stays(capsys, is_stored):
    shutil.copytree(STORED / "predicted", "out") if is_stored else run("--tracks tracks.txt --fps 2 --out out")
    written = json.loads(Path("out/groups.json").read_text())
    written["groups"][0]["members"].append(3)
    Path("out/groups.json").write_text(json.dumps(written))
    assert_refused(capsys, "out/groups.json", run, "--tracks tracks.txt --fps 2 --out out")


def test_a_changed_copy_of_the_same_size_stays(capsys):
    run(options := "--tracks tracks.txt --video clip.mp4 --out out")
    Path("out/video.mp4").unlink()  # which parts it from its original
    Path("out/video.mp4").write_bytes(Path("clip.mp4").read_bytes()[::-1])
    assert_refused(capsys, "out/video.mp4", run, options)


def test_a_rerun_without_the_video_keeps_its_copy_as_predicts_own():
    run(with_video := "--tracks tracks.txt --video clip.mp4 --out out")
    run("--tracks tracks.txt --fps 10 --out out")
    assert read_scene_folder(Path("out")).footage.path.read_bytes() == Path("clip.mp4").read_bytes()
    run(with_video)


@pytest.mark.parametrize("first", ["", "--video clip.mp4"])
@pytest.mark.parametrize(("second", "fps"), [("--video clip.mp4", 10), ("--fps 25", 25), ("", 3)])
def test_a_first_wrong_frame_rate_does_not_stay(first, second, fps):
    run(f"--tracks a/tracks.txt --fps 3 --out a {first}")
    run(f"--tracks a/tracks.txt --out a {second}")
    assert gadjax.read_scene("a").fps == fps


def test_a_scene_folder_keeps_its_stated_rate_and_says_that_its_video_has_another():
    run("--tracks tracks.txt --video clip.mp4 --fps 3 --out out")
    run("--scene out --out again")
    assert "seqinfo.ini's 3, and the video's own is 10" in gadjax.load_prediction("again").notes[0]


def test_a_frame_rate_that_the_user_wrote_beats_the_videos():
    run("--tracks a/tracks.txt --fps 3 --out a")
    Path("a/seqinfo.ini").write_text("frameRate=4\n")
    run("--tracks a/tracks.txt --video clip.mp4 --out a")
    assert gadjax.read_scene("a", "clip.mp4").fps == 4


def test_a_users_tracks_are_read_the_same_way_once_results_lie_beside_them():
    Path("a/tracks.txt").write_text(TRACKS + "1,9,0,0,0,0,1,-1,-1,-1\n")
    run("--tracks a/tracks.txt --fps 2 --out a")
    assert gadjax.read_scene("a").ids == (1, 2, 3)


@pytest.mark.parametrize("earlier", ["", "--tracks tracks.txt --fps 2 --out b"])
def test_no_copy_hides_a_users_tracks_csv(earlier):
    Path("b").mkdir()
    Path("b/tracks.csv").write_text("frame,id,x,y,w,h\n1,7,5,5,8,20\n")
    for options in filter(None, [earlier, "--tracks b/tracks.csv --fps 2 --out b", "--scene b --out b"]):
        run(options)
    Path("b/tracks.csv").write_text("frame,id,x,y,w,h\n1,8,5,5,8,20\n")
    assert gadjax.read_scene("b").ids == (8,)


def test_the_stated_columns_are_kept_and_the_report_says_how_the_file_was_read():
    Path("a/tracks.txt").write_text("".join(f"{n},{frame},{n},0\n" for frame in range(1, 7) for n in (7, 8)))
    run("--tracks a/tracks.txt --columns id,frame,x,y --fps 2 --out a")
    assert gadjax.read_scene("a").ids == (7, 8) and "Read 12 rows" in Path("a/report.html").read_text()


EXPORT = ["--model", "bundled", "--out", "out"]
SCORE = ["--benchmark", "groups", "--truth", "scene", "--predictions", "scene/groups.csv", "--out", "out"]
EVALUATE = ["--model", str(STORED / "exported"), "--config.data.root=scene", "--split", "train", "--out", "out"]
COMPARE = [str(STORED / "relative" / "workdir"), "--out", "out"]
CUSTOM = ["--config", "custom", "--config.data.root=scene", "--init", "bundled", "--workdir", "out"]


@pytest.mark.parametrize(
    ("verb", "options", "name"),
    [
        (export, EXPORT, "model.json"),
        (export, EXPORT, "model.safetensors"),
        (evaluate, SCORE, "metrics.json"),
        (evaluate, SCORE, "report.html"),
        (compare, COMPARE, "comparison.tex"),
        (compare, COMPARE, "comparison.html"),
        (prepare, CUSTOM, "labels.html"),
    ],
)
def test_a_command_replaces_its_own_files_but_no_edited_or_foreign_one(capsys, verb, options, name):
    verb.main(options)
    verb.main(options)
    path = Path("out") / name
    path.write_bytes(path.read_bytes().replace(b"e", b"E", 1) if path.suffix != ".json" else edited_json(path))
    assert_refused(capsys, f"out/{name}", verb.main, options)
    shutil.rmtree("out")
    path.parent.mkdir()
    path.write_text("{}")
    assert_refused(capsys, f"out/{name}", verb.main, options)


def edited_json(path):
    return json.dumps(json.loads(path.read_text()) | {"comment": "mine"}).encode()


@pytest.mark.parametrize(
    ("verb", "options", "name"),
    [
        (train, CUSTOM, "out/report/report.html"),
        (train, CUSTOM, "out/report/predictions/mine.txt"),
        (train, [*CUSTOM, "--export", "model"], "model/model.safetensors"),
        (evaluate, EVALUATE, "out/predictions/scene/groups.csv"),
    ],
)
def test_a_foreign_file_stops_a_command_before_its_slow_work(capsys, monkeypatch, verb, options, name):
    monkeypatch.setattr("gadjax.experiment.kind_of", too_late)
    Path(name).parent.mkdir(parents=True)
    Path(name).write_text("mine")
    assert_refused(capsys, name, verb.main, options)


def test_scoring_a_reports_own_predictions_keeps_them_as_its_own(capsys):
    evaluate.main(EVALUATE)
    evaluate.main([*SCORE, "--predictions", "out/predictions/scene/groups.csv"])
    evaluate.main(EVALUATE)
    Path("out/predictions/scene/groups.csv").write_text("track,group\n")
    assert_refused(capsys, "out/predictions/scene/groups.csv", evaluate.main, EVALUATE)


def test_the_report_of_an_earlier_release_is_replaced():
    shutil.copytree(STORED / "relative" / "workdir" / "report", "out")
    shutil.copy(STORED / "predicted" / "report.html", "out")
    shutil.copytree("scene", "out/predictions/b", ignore=shutil.ignore_patterns("gt", "*.ini"))
    evaluate.main(EVALUATE)
    assert [path.name for path in Path("out/predictions").iterdir()] == ["scene"]


def test_an_export_onto_a_full_disk_leaves_the_earlier_one(capsys, monkeypatch):
    shutil.copytree(STORED / "exported", "out")

    def half_written(path, data):
        path.write_text("half")
        raise OSError("No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(Path, "write_bytes", half_written)
        assert_refused(capsys, "No space", export.main, EXPORT)
    export.main(EXPORT)
    assert sorted(path.name for path in Path("out").iterdir()) == ["model.json", "model.safetensors"]
