"""The whole way from `predict` to a fine-tuned model, by mouse and keyboard. The scenes are synthetic."""

import csv
import json

import numpy as np
import pytest

import gadjax
from data_pipelines.datasets.scene_folder import read_scene_folder
from data_pipelines.formats.tracks import write_tracks
from data_pipelines.scene import Scene
from gadjax import predict, render, train
from gadjax.report.review import track_table

SIZE, FRAMES = (2400, 600), 100
HTML, FORMULA = '</script><img src=x onerror="document.body.remove()">', "=SUM(1,2)"
ACTIVITY = '@cmd "<b>tea</b>", 2'
# Two pairs stand side by side, and the others far from everyone. 7 goes on as 8, and they share five frames.
PLACES = {"1": 100, "2": 160, HTML: 500, FORMULA: 560, "5": 1000, "6": 1600, "7": 2250, "8": 2260}
PRESENT = {"7": range(1, 51), "8": range(46, FRAMES + 1)}


@pytest.fixture
def result(tmp_path):
    with (tmp_path / "in.csv").open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["frame", "id", "x", "y", "w", "h"])
        for track, x in PLACES.items():
            frames = PRESENT.get(track, range(1, FRAMES + 1))
            writer.writerows([frame, track, x + frame / 64, 200.123456, 50, 150] for frame in frames)
    options = ["--tracks", tmp_path / "in.csv", "--fps", 5, "--image-size", "2400x600", "--out", tmp_path / "result"]
    predict.main([*map(str, options), "--ignore", "5,6,7,8"])
    assert episodes(tmp_path / "result") == {("1", "2", 1, 100, "standing"), (HTML, FORMULA, 1, 100, "standing")}
    return tmp_path / "result"


def episodes(folder):
    groups = read_scene_folder(folder).truth.groups
    return {(*map(str, group.members), *(group.frames or ()), group.activity) for group in groups}


def pick(user, *tracks):
    for track in tracks:
        user.page.mouse.click(*user.on_stage(PLACES[track] + 25, 275, SIZE))


def at(user, frame, lane=None):
    return user.on_timeline((frame - 0.5) / FRAMES, lane)


def go_to(user, frame):
    user.page.mouse.click(*at(user, frame))
    assert user.text("time").endswith(f"frame {frame}")


def test_every_edit_survives_a_reload_and_reaches_render_and_training(user, result, tmp_path):
    before = (result / "tracks.txt").read_text().splitlines()
    assert user.open(result) == "paths"

    go_to(user, 21)
    pick(user, "2", "5")
    user.page.click("#together")
    assert user.chips("members") == ["1", "2", "5"]
    go_to(user, 61)
    pick(user, "1")
    user.press("a")
    assert user.chips("members") == ["2", "5"]

    user.page.mouse.click(*at(user, 50, lane=1))
    assert user.chips("members") == [HTML, FORMULA]
    user.drag(at(user, 100.3, lane=1), at(user, 80, lane=1))
    go_to(user, 10)
    user.press("ArrowRight", "[", "e")
    user.page.keyboard.type(ACTIVITY)
    user.press("Enter")
    go_to(user, 41)
    user.press("c")
    user.page.click("#activities >> text=queueing")

    go_to(user, 30)
    pick(user, "7")
    go_to(user, 70)
    pick(user, "8")
    user.press("m")
    assert "5 rows went" in user.text("message")
    pick(user, "5")
    user.press("s")
    user.drag(user.on_stage(1500, 100, SIZE), user.on_stage(1800, 500, SIZE))
    assert user.chips("picked") == ["6"]
    user.press("Delete")
    pick(user, "2")
    user.press("x", "Control+z", "Control+z")

    user.open(result)
    user.press("Control+y")
    assert user.text("edit-count") == "10 edits, not saved yet"
    user.save("groups.csv", "tracks.txt")
    assert user.text("render-command") == f"gadjax render {result}"
    assert not user.page.locator("img, b").count()

    wanted = {
        ("1", "2", 1, 20, "standing"),
        ("1", "2", "5", 21, 60, "standing"),
        ("2", "5", "9", 61, 100, "standing"),
        (HTML, FORMULA, 11, 40, ACTIVITY),
        (HTML, FORMULA, 41, 80, "queueing"),
    }
    assert episodes(result) == wanted
    for name in ("groups.csv", "tracks.txt"):
        cells = [cell for row in csv.reader((result / name).read_text().splitlines()) for cell in row]
        assert f"'{FORMULA}" in cells and not [cell for cell in cells if cell.startswith(("=", "@"))]

    def corrected(frame, track, *rest):
        if track == "6" or (track == "8" and int(frame) <= 50):
            return None
        return frame, "9" if track == "5" and int(frame) >= 70 else track.replace("8", "7"), *rest

    saved = csv.reader((result / "tracks.txt").read_text().splitlines())
    assert sorted(map(tuple, saved)) == sorted(filter(None, (corrected(*row) for row in csv.reader(before))))

    render.main([str(result)])
    listed = json.loads((result / "groups.json").read_text())["groups"]
    assert {
        (*map(str, one["members"]), one["first_frame"], one["last_frame"], one["activity"]) for one in listed
    } == wanted
    user.open(result)
    assert user.text("edit-count") == "" and user.page.is_disabled("#undo")
    user.page.mouse.click(*at(user, 20, lane=1))
    assert (user.chips("members"), user.page.input_value("#activity")) == ([HTML, FORMULA], ACTIVITY)

    options = ["--config", "custom", f"--config.data.root={result}", "--init", "bundled", "--config.train.steps=1"]
    train.main([*options, "--workdir", f"{tmp_path}/run", "--export", f"{tmp_path}/model"])
    assert (tmp_path / "model" / "model.safetensors").exists()


def test_next_starts_with_the_least_certain_and_a_wrong_group_takes_two_clicks(user, result):
    scores = {tuple(map(str, group.members)): group.score for group in gadjax.load_prediction(result).groups}
    doubtful, sure = sorted(scores, key=scores.get)
    tracks = (result / "tracks.txt").read_bytes()
    user.open(result)
    user.page.click("#next")
    assert tuple(user.chips("members")) == doubtful
    user.page.click("#dissolve")
    user.press("n")
    assert tuple(user.chips("members")) == sure
    user.save("groups.csv")
    assert episodes(result) == {(*sure, 1, 100, "standing")} and (result / "tracks.txt").read_bytes() == tracks


def test_the_policy_refuses_even_what_needs_no_network(user, result):
    user.open(result)
    assert user.page.evaluate("fetch('data:,text').then(() => 'loaded', () => 'refused')") == "refused"
    assert "Content Security Policy" in user.errors.pop()
    user.errors.clear()


def test_the_wheel_zooms_the_timeline_around_the_pointer(user, result):
    user.open(result)
    user.page.mouse.move(*user.on_timeline(0.5))
    user.page.mouse.wheel(0, -400)
    user.wait_for_picture()
    user.page.mouse.click(*user.on_timeline(0.01))
    assert user.text("time") == "0:07.4 · frame 38"
    user.press("0")
    go_to(user, 2)


def test_the_page_says_when_edits_cannot_be_kept_and_two_tabs_share_theirs(user, result):
    user.open(result)
    other = user.page.context.new_page()
    other.goto(user.page.url)
    other.locator("body[data-shows]").wait_for()
    user.press("n", "x")
    other.get_by_text("1 edit, not saved yet").wait_for()
    assert user.page.is_hidden("#no-storage")
    user.page.evaluate("() => { Storage.prototype.setItem = () => { throw new Error('full'); }; }")
    user.press("n", "x")
    assert user.page.is_visible("#no-storage") and user.text("edit-count").startswith("2 edits")


def test_past_the_limit_groups_can_be_corrected_but_tracks_cannot(user, result, monkeypatch):
    monkeypatch.setattr(track_table, "MOST_ROWS", 500)
    monkeypatch.setattr(track_table, "THINNED_ROWS", 100)
    render.main([str(result)])
    user.open(result)
    assert user.page.get_by_text("holds one frame in 8").is_visible()
    go_to(user, 23)
    pick(user, "6", "7")
    assert user.page.is_disabled("#merge") and user.page.is_disabled("#delete")
    user.press("Delete", "t")
    user.save("groups.csv")
    assert ("6", "7", 23, 50, "") in episodes(result)


@pytest.mark.parametrize(
    ("path", "header", "line", "settings"),
    [
        ("gt/gt.txt", "", "{frame},{id},{x},200,50,150,1,1,0.25", ""),
        ("tracks.csv", "note;who;frame;x;y;w;h\n", '"a;b";{id};{frame};{x},50;200,0;50;150', "columns=id=who"),
        ("tracks.txt", "", "  {id}   {frame} {x} 200 50 150 0.93", "columns=id,frame,x,y,w,h"),
    ],
)
def test_in_the_users_own_file_only_the_edited_ids_change(user, tmp_path, path, header, line, settings):
    def text(id_of):
        rows = [(frame, track) for track in "125" for frame in range(1, FRAMES + 1) if id_of(frame, track)]
        return header + "".join(line.format(frame=f, id=id_of(f, track), x=PLACES[track]) + "\n" for f, track in rows)

    (tmp_path / path).parent.mkdir(exist_ok=True)
    (tmp_path / path).write_text(text(lambda _, track: track))
    (tmp_path / "seqinfo.ini").write_text(f"frameRate=5\nimWidth=2400\nimHeight=600\n{settings}\n")
    predict.main(["--scene", str(tmp_path), "--model", "distance", "--out", str(tmp_path)])
    user.open(tmp_path)
    go_to(user, 31)
    pick(user, "2")
    user.press("s")
    pick(user, "5")
    user.press("Delete")
    user.save("groups.csv", path)
    wanted = text(lambda frame, track: {"1": "1", "2": "2" if frame < 31 else "6"}.get(track))
    assert (tmp_path / path).read_text() == wanted
    assert [group.members for group in read_scene_folder(tmp_path).truth.groups] == [(1, 2, 6)]


def test_own_tracks_in_seconds_are_left_alone(user, tmp_path):
    rows = "".join(f"{step / 5},{track},{track},0\n" for step in range(20) for track in (1, 2))
    (tmp_path / "tracks.csv").write_text("seconds,id,x,y\n" + rows)
    predict.main(["--scene", str(tmp_path), "--model", "distance", "--out", str(tmp_path)])
    user.open(tmp_path)
    user.drag(user.on_stage(0.01, 0.01, (1, 1)), user.on_stage(0.99, 0.99, (1, 1)))
    assert user.chips("picked") == ["1", "2"] and user.page.is_disabled("#delete")
    assert user.page.get_by_text("in a form that this page can't write").is_visible()


def test_far_positions_facing_frame_zero_and_timeless_groups_come_back_as_they_were(user, tmp_path):
    rng = np.random.default_rng(0)
    frames, tracks = np.append(0, np.arange(3, 23).repeat(2)), [2**70, *["007", -5] * 20]
    points = np.array([500_000, 4_000_000]) + rng.random((41, 2)) / 2
    angles = np.where(rng.random(41) < 0.3, np.nan, rng.uniform(-3, 3, 41))
    scene = Scene.from_rows("map", frames, tracks, np.tile(points, 2), fps=2.0, on_ground=True, row_angle=angles)
    write_tracks(tmp_path / "in.txt", scene)
    scene = gadjax.read_scene(tmp_path / "in.txt", fps=2)
    gadjax.save_prediction(out := tmp_path / "out", scene, gadjax.load("distance").predict(scene, whole_recording=True))
    before = [*csv.reader((out / "tracks.txt").read_text().splitlines())]
    user.open(out)
    user.drag(user.on_stage(0.01, 0.01, (1, 1)), user.on_stage(0.99, 0.99, (1, 1)))
    assert user.chips("picked") == [str(2**70)]
    user.press("Delete")
    user.save("groups.csv", "tracks.txt")
    saved = [*csv.reader((out / "tracks.txt").read_text().splitlines())]
    assert saved == [before[0], ["0", "-1", "0", "0"], *before[2:]]
    assert episodes(out) == {("-5", "007", "")} and read_scene_folder(out).counts_from_zero
    render.main([str(out)])
    user.open(out)
    user.save("groups.csv")
    assert episodes(out) == {("-5", "007", "")}
