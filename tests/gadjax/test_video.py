"""Prediction from pixels, on a synthetic street: two people walk together, and one walks the other way."""

import json
import sys

import av
import numpy as np
import pandas as pd
import pytest
from PIL import Image, ImageColor

import gadjax
from data_pipelines.datasets.scene_folder import read_scene_folder
from data_pipelines.tracking.transformers_detector import TransformersDetector
from gadjax import predict
from gadjax.detection import choice
from gadjax.report import prediction
from gadjax.report.charts import OUTLIER_COLOUR, colour_of
from tests.builders import failure, members, write_video

FRAMES = 40
STARTS, STEPS = np.array([[20, 20], [42, 20], [270, 110]]), np.array([[4, 0], [4, 0], [-4, 0]])
CORNERS = STARTS + STEPS * np.arange(FRAMES)[:, None, None]
BOXES = np.concatenate([CORNERS, CORNERS + np.array([20, 56])], -1)
PAIR = [[1, 2]]


def street(size=(320, 180)):
    """Each person fills one channel, on a faint texture that keeps the frames from compressing to nothing."""
    images = np.random.default_rng(0).integers(20, 40, (FRAMES, *size[::-1], 3), np.uint8)
    for image, boxes in zip(images, BOXES, strict=True):
        for channel, (x1, y1, x2, y2) in enumerate(boxes):
            image[y1:y2, x1:x2, channel] = 220
    return images


def detect(image):
    spots = (np.argwhere(channel > 150)[:, ::-1] for channel in np.moveaxis(np.asarray(image), -1, 0))
    return np.array([[*spot.min(0), *spot.max(0), 0.9] for spot in spots if len(spot)])


def rows(frames=range(FRAMES), first=1):
    return np.array([[f + first, n + 1, *CORNERS[f, n], 20, 56] for f in frames for n in range(3)]).reshape(-1, 6)


@pytest.fixture
def run(tmp_path):
    def run(video, tracks=None, *options):
        if tracks is not None:
            np.savetxt(tmp_path / "my träcks.txt", tracks, "%g", ",")
            options = "--tracks", str(tmp_path / "my träcks.txt"), *options
        predict.main(["--video", str(video), "--out", str(tmp_path / "résult 1"), *options])
        return json.loads((tmp_path / "résult 1" / "groups.json").read_text())

    run.out = tmp_path / "résult 1"
    return run


@pytest.fixture
def video(tmp_path):
    return write_video(tmp_path / "a café: 100%d.mp4", street())


def found(written):
    return [group["members"] for group in written["groups"]]


def overlay(folder):
    with av.open(folder / "groups.mp4") as container:
        assert container.streams.video[0].codec_context.name == "h264"
        return [(frame.time, frame.to_ndarray(format="rgb24")) for frame in container.decode(video=0)]


def assert_boxes_sit_on_the_people(images, frames):
    for frame in frames:
        for (x1, y1, x2, _), colour in zip(BOXES[frame], [colour_of(0), colour_of(0), OUTLIER_COLOUR], strict=True):
            edge = images[frame][1][y1 : y1 + 2, x1 + 4 : x2 - 4].mean((0, 1))
            assert np.abs(edge - ImageColor.getrgb(colour)).max() < 75
        x1, y1, *_ = BOXES[frame, 2]
        assert images[frame][1][y1 + 15, x1 + 10, 2] > 150


@pytest.mark.parametrize(
    ("size", "rotation"), [((320, 180), 0), ((321, 181), 0), ((320, 180), 90), ((321, 181), -90), ((320, 180), 180)]
)
def test_the_overlay_has_every_frame_with_boxes_between_the_tracked_ones(run, tmp_path, size, rotation):
    written = run(write_video(tmp_path / "phone.mp4", street(size), rotation=rotation), rows(range(10, FRAMES, 5)))
    assert (found(written), written["outliers"], written["notes"]) == (PAIR, [3], [])
    images = overlay(run.out)
    assert [time for time, _ in images] == pytest.approx(np.arange(FRAMES) / 10, abs=1e-3)
    assert_boxes_sit_on_the_people(images, [10, 12, 23, 35])
    assert images[5][1][19:23, 44:56, 2].max() < 100
    assert (run.out / "report.html").read_text().count("data:image/jpeg") == 2  # the group, and the map


def test_a_variable_frame_rate_keeps_its_timing(run, tmp_path):
    times = np.cumsum([0, *[0.04] * 20, *[0.2] * 19])
    assert found(run(write_video(tmp_path / "vfr.mp4", street(), times=times), rows())) == PAIR
    assert [time for time, _ in overlay(run.out)] == pytest.approx(times, abs=1e-3)
    np.testing.assert_allclose(read_scene_folder(run.out).seconds, times, atol=1e-3)


@pytest.mark.parametrize(("first_name", "first_frame"), [(1, 1), (0, 1), (0, 0)])
def test_a_folder_of_frames(run, tmp_path, capsys, first_name, first_frame):
    (folder := tmp_path / "frames").mkdir()
    for number, image in enumerate(street(), first_name):
        Image.fromarray(image).save(folder / f"{number}.JPG")
    assert "--fps" in failure(capsys, run, folder, rows(first=first_frame))[1]
    (group,) = run(folder, rows(first=first_frame), "--fps", "10")["groups"]
    assert (group["first_frame"], group["last_frame"]) == (first_frame, first_frame + FRAMES - 1)
    assert_boxes_sit_on_the_people(overlay(run.out), [0, 9, 39])
    assert len(read_scene_folder(run.out).footage.numbers) == FRAMES


def test_tracks_counted_from_0_fit_a_video(run, video):
    assert found(run(video, rows(first=0))) == PAIR
    assert_boxes_sit_on_the_people(overlay(run.out), [0, 39])


def test_nobody(run, video):
    written = run(video, rows([]))
    assert (written["groups"], written["outliers"], len(overlay(run.out))) == ([], [], FRAMES)
    assert gadjax.read_scene(video=video, detector=gadjax.Detector(lambda image: [])).ids == ()


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("a.avi", {"codec": "mpeg4"}),
        ("a.mkv", {"codec": "mpeg4"}),
        ("a.mp4", {"codec": "mpeg4", "options": {"movflags": "faststart"}}),
    ],
)
def test_a_truncated_video_gives_the_groups_so_far(run, tmp_path, capsys, name, settings):
    whole = write_video(tmp_path / name, street(), **settings).read_bytes()
    (tmp_path / name).write_bytes(whole[: len(whole) * 3 // 4])
    written = run(tmp_path / name, rows())
    last = written["groups"][0]["last_frame"]
    assert found(written) == PAIR and 1 < last == len(overlay(run.out)) < FRAMES
    assert f"cut off after frame {last}" in capsys.readouterr().out
    assert gadjax.read_scene(video=tmp_path / name, detector=gadjax.Detector(detect)).notes == tuple(written["notes"])


@pytest.mark.parametrize(
    ("tracks", "cause"),
    [
        (rows(first=30), "go on to frame 69"),
        (rows() * [1, 1, 4, 4, 4, 4], "--image-size"),
    ],
)
def test_tracks_that_do_not_fit_the_video(run, video, capsys, tracks, cause):
    status, message = failure(capsys, run, video, tracks)
    assert status == 2 and cause in message and not run.out.exists()


def test_shares_of_the_image_are_scaled_by_the_video(run, video):
    assert found(run(video, rows() / [1, 1, 320, 180, 320, 180])) == PAIR
    assert_boxes_sit_on_the_people(overlay(run.out), [20])


def test_tracks_of_another_size_are_scaled_when_it_is_given(run, video):
    run(video, rows() * [1, 1, 4, 4, 4, 4], "--image-size", "1280x720")
    assert_boxes_sit_on_the_people(overlay(run.out), [20])


@pytest.mark.parametrize("confidence", [-1, 0.3, 0.9, 45])
def test_detections_are_linked_whatever_their_confidence(run, video, confidence):
    detections = np.column_stack([rows() * [1, 0, 1, 1, 1, 1] - [0, 1, 0, 0, 0, 0], np.full(3 * FRAMES, confidence)])
    written = run(video, detections)
    assert (found(written), written["outliers"]) == (PAIR, [3])


def test_a_video_alone_is_detected_once_and_leaves_a_scene_folder(run, video, tmp_path, monkeypatch):
    seen = []
    monkeypatch.setattr(choice, "plain_detr", lambda source: None)
    monkeypatch.setattr(TransformersDetector, "_people_in", lambda self, image: seen.append(1) or detect(image))
    first = run(video)
    assert (found(first), len(seen)) == (PAIR, 12)
    assert run(video)["groups"] == first["groups"] and len(seen) == 12
    video.unlink()
    for out in (tmp_path / "again", run.out):
        predict.main(["--scene", str(run.out), "--out", str(out)])
        assert json.loads((out / "groups.json").read_text())["groups"] == first["groups"]
        scene = read_scene_folder(out)
        assert (members(scene.truth), scene.footage.path.name, scene.fps) == ({frozenset([1, 2])}, "video.mp4", 10)


def test_without_the_extra_the_message_gives_the_command(run, video, capsys, monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "torch", None)
    (tmp_path / "config.json").write_text('{"model_type": "yolos"}')
    status, message = failure(capsys, run, video, None, "--detector", str(tmp_path))
    assert status == 2 and 'pip install "gadjax[detect]"' in message and not run.out.exists()


@pytest.mark.parametrize(
    "tracks", [rows(), pd.DataFrame(rows(), columns=["Frame", "tracker_id", "x", "y", "Width", "Height"]), BOXES]
)
def test_arrays(tracks, tmp_path):
    scene = gadjax.read_scene(tracks, street(), fps=10)
    gadjax.save_prediction(tmp_path, scene, result := gadjax.load().predict(scene))
    assert members(result) == {frozenset(scene.ids[:2])}
    assert_boxes_sit_on_the_people(overlay(tmp_path), [0, 39])


def test_inputs_and_other_files_are_never_overwritten(run, video, tmp_path, capsys):
    run(video, rows())
    before = {path: path.read_bytes() for path in run.out.iterdir()}
    assert "would replace the input" in failure(capsys, run, run.out / "groups.mp4", rows())[1]
    (run.out / "tracks.txt").write_bytes(edited := before[run.out / "tracks.txt"].replace(b",3,", b",7,"))
    assert "--scene" in failure(capsys, run, video, rows())[1]
    predict.main(["--tracks", str(run.out / "tracks.txt"), "--out", str(run.out)])
    assert (run.out / "tracks.txt").read_bytes() == edited
    assert (run.out / "video.mp4").read_bytes() == video.read_bytes()


def test_a_failed_run_leaves_the_earlier_result_whole(run, video, capsys, monkeypatch):
    run(video, rows())
    before = {path: path.read_bytes() for path in run.out.iterdir()}

    def full_disk(*arguments, **values):
        raise OSError("No space left on device")

    monkeypatch.setattr(prediction, "write_groups_file", full_disk)
    assert failure(capsys, run, video, rows(range(20)))[0] == 2
    assert {path: path.read_bytes() for path in run.out.iterdir()} == before
