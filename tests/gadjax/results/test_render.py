"""`gadjax render` follows the user's corrections, and loses none."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import gadjax
from tests.builders import ROOT, failure
from tests.gadjax.results.hall import TRUTH, content, edit, rerun, rows_of, run, write_chequered_video, written

MODELS = [(1, [1, 2, 3], 1, 50, 0.9, False), (1, [1, 2], 51, 200, 0.8, False), (2, [4, 5], 101, 200, 0.7, False)]


@pytest.fixture(autouse=True)
def result(hall):
    gadjax.save_prediction("out", gadjax.read_scene("tracks.txt", fps=10), TRUTH, "mine")


def episodes(folder="out"):
    fields = "id", "members", "first_frame", "last_frame", "score"
    return [(*(entry[name] for name in fields), entry.get("corrected", False)) for entry in written(folder)["groups"]]


def rewrite_tracks(new_id):
    """The function takes a row's frame and id, and gives its new id or None."""
    rows = [line.split(",") for line in Path("out/tracks.txt").read_text().split()]
    renamed = ((frame, new_id(int(frame), int(who)), rest) for frame, who, *rest in rows)
    Path("out/tracks.txt").write_text(
        "".join(f"{frame},{who},{','.join(rest)}\n" for frame, who, rest in renamed if who)
    )


@pytest.mark.parametrize("options", ["", "--whole-recording"])
def test_without_an_edit_nothing_is_marked_and_the_tables_stay(options):
    run(f"--tracks tracks.txt --fps 10 --out out {options}")
    before, files = written()["groups"], content()
    rerun()
    assert before and written()["groups"] == before and content()[Path("people.csv")] == files[Path("people.csv")]
    run("--tracks tracks.txt --fps 10 --out out")


def test_an_edit_is_marked_everywhere_and_survives(capsys):
    edit("out/groups.csv", "sitting", "eating")
    labels = Path("out/groups.csv").read_bytes()
    rerun()
    assert episodes() == [*MODELS[:2], (2, [4, 5], 101, 200, 1, True)]
    assert [row["corrected"] for row in rows_of("out/episodes.csv")] == ["false", "false", "true"]
    assert rows_of("out/people.csv")[-1]["activity"] == "eating" and "eating" in Path("out/report.html").read_text()
    assert [group.corrected for group in gadjax.load_prediction("out").groups] == [False, False, True]
    first = content()
    rerun()
    assert content() == first and first[Path("groups.csv")] == labels
    for again in ("--tracks tracks.txt --fps 10", "--scene out"):
        assert "groups.csv was edited" in failure(capsys, run, f"{again} --out out")[1] and content() == first


def test_an_edit_that_is_taken_back_gives_the_score_back():
    labels = Path("out/groups.csv").read_bytes()
    Path("out/groups.csv").write_text("track,group\n")
    rerun()
    assert (episodes(), written()["outliers"]) == ([], [1, 2, 3, 4, 5, 6])
    Path("out/groups.csv").write_bytes(labels)
    rerun()
    assert episodes() == MODELS


def test_groups_keep_their_numbers_and_open_ends_are_filled_in():
    rows = "4,7,sitting,101,200", "5,7,sitting,101,200", "3,friends,,,", "6,friends,,,", "1,2,,150,999", "2,2,,150,"
    Path("out/groups.csv").write_text("\n".join(["track,group,activity,first_frame,last_frame", *rows]))
    rerun()
    assert episodes() == [
        (8, [3, 6], 1, 40, 1, True),
        (7, [4, 5], 101, 200, 0.7, False),
        (2, [1, 2], 150, 200, 1, True),
    ]
    assert {row["group"] for row in rows_of("out/people.csv")} == {"", "2", "7", "8"}


def test_a_stretch_that_changes_nothing_starts_no_episode():
    edit("out/groups.csv", "3,1,standing,1,50\n", "")
    rerun()
    assert episodes() == [(1, [1, 2], 1, 200, 1, True), MODELS[2]]


def test_labels_as_a_spreadsheet_saves_them_are_no_correction():
    header, *rows = Path("out/groups.csv").read_text().replace(",", ";").split()
    Path("out/groups.csv").write_text("\r\n".join([header.title(), *rows[::-1], ";;;;"]), "utf-8-sig", newline="")
    rerun()
    assert episodes() == MODELS


def test_a_deleted_track_leaves_its_groups_but_an_unknown_id_is_refused(capsys):
    rewrite_tracks(lambda frame, who: None if who == 5 else who)
    rerun()
    first = content()
    assert episodes() == MODELS[:2] and "names 5, whose tracks are gone" in " ".join(written()["notes"])
    rerun()
    assert content() == first
    edit("out/groups.csv", "4,2", "44,2")
    assert "track is '44'" in failure(capsys, rerun)[1]


def test_split_and_merged_tracks():
    rewrite_tracks(lambda frame, who: 7 if who == 2 and frame > 120 else 4 if who == 6 else who)
    edit("out/groups.csv", "2,1,standing,51,200", "2,1,standing,51,200\n7,1,standing,51,200")
    tracks = Path("out/tracks.txt").read_bytes()
    rerun()
    assert episodes() == [MODELS[0], (1, [1, 2, 7], 51, 200, 1, True), MODELS[2]]
    assert written()["groups"][1]["size"] == 2 and Path("out/tracks.txt").read_bytes() == tracks
    assert {row["id"] for row in rows_of("out/people.csv")} == set("123457")


@pytest.mark.parametrize("name", ["people.csv", "episodes.csv", "report.html", "groups.json"])
def test_an_edited_output_is_not_replaced(capsys, name):
    edit(f"out/{name}", "sitting", "mine")
    before = content()
    assert f"out/{name} was edited" in failure(capsys, rerun)[1] and content() == before


def test_options_are_remembered_by_render_and_by_predict_on_the_scene():
    rerun(f"out --zones zones.json --no-overlay --video {write_chequered_video()}")
    Path("zones.json").unlink()
    rerun("out --start-time 14:00")
    assert not Path("out/groups.mp4").exists()
    rerun("out --overlay")
    assert Path("out/groups.mp4").exists() and "mine" in Path("out/report.html").read_text()
    run("--scene out --out again --no-overlay")
    for folder in ("out", "again"):
        assert [rows_of(f"{folder}/people.csv")[0][name] for name in ("zone", "time")] == ["bar", "14:00:00.000"]


def test_an_overlay_that_cannot_be_drawn_again_is_not_dropped_unasked(capsys):
    rerun(f"out --video {write_chequered_video()}")
    Path("out/video.mp4").unlink()
    assert "Give --video, or --no-overlay" in failure(capsys, rerun)[1] and Path("out/groups.mp4").exists()


def test_a_second_download_is_pointed_out(capsys):
    shutil.copy("out/groups.csv", "out/groups (1).csv")
    rerun()
    assert "groups (1).csv is newer" in "".join(capsys.readouterr())


def test_a_result_of_an_earlier_release_renders_without_jax():
    shutil.copytree(ROOT / "tests" / "stored" / "format_1" / "predicted", "old")
    edit("old/groups.csv", "6,2", "6,")
    program = "import sys; from gadjax import render; render.main(sys.argv[1:]); assert 'jax' not in sys.modules"
    subprocess.run([sys.executable, "-c", program, Path("old").resolve()], cwd=ROOT, check=True, capture_output=True)
    assert episodes("old") == [(1, [1, 2], 1, 8, 0.9162, False), (2, [3, 4, 5], 1, 8, 1, True)]
    assert gadjax.episode_table("old")["duration_seconds"].tolist() == [4, 4]


def test_many_results_get_their_summary_again_and_predict_still_passes_over_them(capsys):
    for name in "abc":
        shutil.copytree("out", f"scenes/{name}", ignore=shutil.ignore_patterns("groups.*"))
    Path("scenes/c/tracks.txt").write_text("no tracks")
    command = "--video scenes/a scenes/b scenes/c --out all --zones zones.json"
    failure(capsys, run, command)
    Path("all/a/groups.csv").write_text("track,group\n")
    rerun("all")
    summary = [(row["folder"], row["status"], row["groups"]) for row in rows_of("all/summary.csv")]
    assert summary == [("a", "done", "0"), ("b", "done", "2"), ("c", "failed", "")]
    assert "1 of 3 videos failed" in failure(capsys, run, command)[1]
    assert rows_of("all/summary.csv")[0]["groups"] == "0" and "zone" in rows_of("all/b/people.csv")[0]
    assert "for one recording" in failure(capsys, rerun, "all --start-time 12:00")[1]


def test_a_folder_that_is_no_result_is_refused(capsys):
    Path("empty").mkdir()
    assert "no result of gadjax predict" in failure(capsys, rerun, "empty")[1]
