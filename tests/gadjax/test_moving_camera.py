"""A camera that moves gives the groups of a still one, and its path is kept with the results."""

import json
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image

import gadjax
from benchmarks.shaking import panned, shaken, views
from data_pipelines.camera.estimation import CameraEstimator
from data_pipelines.camera.similarity import moved_boxes
from data_pipelines.datasets.scene_folder import read_scene_folder
from data_pipelines.footage.glimpses import TooFewKeyFrames, glimpses
from data_pipelines.footage.video import Video
from data_pipelines.formats.tracks import write_tracks
from data_pipelines.scene import Scene
from gadjax import predict
from tests.builders import failure, texture, write_video

SIZE, FPS = (320, 180), 5
SECONDS = np.arange(30) / FPS
STILL = views(SIZE, 0 * SECONDS)
PEOPLE = np.array([[100, 80, 116, 130], [118, 81, 134, 131], [220, 60, 235, 105.0]])
"""Two stand together, and one apart."""
STORED = Path("out/camera_motion.csv")


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def filmed(path):
    street = np.dstack([texture(SIZE)] * 3)
    images = np.array([cv2.warpAffine(street, view, SIZE) for view in path])
    return np.array([moved_boxes(PEOPLE, view) for view in path]), images


def write_inputs(path):
    boxes, images = filmed(path)
    write_tracks(Path("mine.txt"), Scene.from_boxes("", boxes, frames=np.arange(1, len(path) + 1)))
    write_video(Path("clip.mp4"), images, FPS)


def run(options):
    predict.main([*options.split(), "--model", "distance", "--no-overlay"])
    return json.loads(Path(options.split()[-1], "groups.json").read_text())


def count_updates(monkeypatch):
    calls, update = [], CameraEstimator.update
    monkeypatch.setattr(CameraEstimator, "update", lambda *arguments: calls.append(1) or update(*arguments))
    return calls


def test_people_who_stand_still_stand_under_a_pan():
    boxes, images = filmed(panned(SECONDS, SIZE))
    model = gadjax.load()
    still = model.predict(gadjax.read_scene(filmed(STILL)[0], fps=FPS))
    found = model.predict(gadjax.read_scene(boxes, images, fps=FPS))
    assert [(group.members, group.activity) for group in found.groups] == [((0, 1), "standing")]
    assert found.groups[0].score == pytest.approx(still.groups[0].score, abs=0.01)
    assert "The camera moves" in found.notes[0] and not still.notes
    unaware = model.predict(gadjax.read_scene(boxes, fps=FPS))
    assert unaware.groups[0].activity == "walking"


@pytest.mark.parametrize("kind", ["video", "rotated video", "frames"])
def test_the_path_is_in_the_tracks_own_pixels(kind):
    boxes, images = filmed(shaken(SECONDS[:8], SIZE))
    if kind == "frames":
        (pixels := Path("frames")).mkdir()
        for number, image in enumerate(images):
            Image.fromarray(image).save(pixels / f"{number}.png")
    else:
        pixels = write_video(Path("clip.mp4"), images, FPS, rotation=90 * (kind == "rotated video"))
    scene = gadjax.read_scene(3 * boxes, pixels, fps=FPS, image_size=(960, 540))
    assert np.abs(scene.steadied().boxes() - 3 * boxes[0]).max() < 1.5


def test_a_result_keeps_the_videos_pixels_and_the_path_and_needs_no_second_measuring(monkeypatch):
    write_inputs(shaken(SECONDS, SIZE))
    first = run("--video clip.mp4 --tracks mine.txt --out out")
    assert "The camera moves" in first["notes"][-1]
    assert Path("out/tracks.txt").read_text() == Path("mine.txt").read_text()
    updates, stored = count_updates(monkeypatch), STORED.read_text()
    for source in ("--scene out --out again", "--tracks out/tracks.txt --out beside", "--scene out --out out"):
        result = run(source)
        assert (result["groups"], result["notes"]) == (first["groups"], first["notes"])
        assert Path(source.split()[-1], STORED.name).read_text() == stored
    assert read_scene_folder(Path("out"), pixels=False).camera.moves
    STORED.unlink()
    assert not run("--scene out --out old")["notes"] and read_scene_folder(Path("out")).camera is None
    assert not updates


def test_a_path_goes_with_its_tracks_unless_it_was_edited(capsys):
    write_inputs(shaken(SECONDS[:5], SIZE))
    run("--video clip.mp4 --tracks mine.txt --out out")
    written = STORED.read_text()
    STORED.write_text(header := written.splitlines()[0])
    assert not run("--scene out --out out")["notes"] and STORED.read_text() == header
    assert STORED.name in failure(capsys, run, "--tracks mine.txt --fps 5 --out out")[1]
    STORED.write_text(written)
    run("--tracks mine.txt --fps 5 --out out")
    assert not STORED.exists()


def test_a_video_that_is_named_is_measured_anew():
    for path in (shaken(SECONDS[:5], SIZE), panned(SECONDS[:5], SIZE), STILL[:5]):
        write_inputs(path)
        Path("mine.txt").rename("tracks.txt")
        run("--video clip.mp4 --tracks tracks.txt --out .")
        assert np.ptp(gadjax.read_scene(".").steadied().boxes(), axis=0).max() < 1
    assert not Path(STORED.name).exists()


@pytest.mark.parametrize("codec", ["libx264", "mpeg4"])
@pytest.mark.parametrize("noise", [10, 20, 40, 120])
def test_compressed_noise_in_the_dark_is_no_motion(codec, noise):
    images = np.random.default_rng(0).integers(20, 20 + noise, (len(STILL), *SIZE[::-1], 3), np.uint8)
    assert gadjax.read_scene(filmed(STILL)[0], write_video(Path("night.mp4"), images, codec=codec)).camera is None


def test_a_still_camera_costs_a_few_frames_and_a_late_move_is_noticed(monkeypatch):
    write_inputs(STILL)
    updates = count_updates(monkeypatch)
    assert not run("--video clip.mp4 --tracks mine.txt --out out")["notes"] and not STORED.exists()
    assert len(updates) == 3
    write_inputs(views(SIZE, 0.02 * (SECONDS[-1] == SECONDS)))
    assert gadjax.read_scene("mine.txt", "clip.mp4").camera.steps[-1, 0, 2] == pytest.approx(6.4, abs=0.3)


@pytest.mark.parametrize("codec", ["libx264", "mpeg4"])
def test_glimpses_reach_from_the_first_frame_to_the_last(codec, monkeypatch):
    images = np.broadcast_to(np.linspace(20, 230, 700).astype(np.uint8)[:, None, None, None], (700, 32, 32, 3))
    video = Video(write_video(Path("long.mp4"), images, codec=codec))
    greys = [frame.to_ndarray(format="rgb24").mean() for frame in glimpses(video)]
    assert len(greys) < 50 and greys[0] < 24 and greys[-1] > 226 and np.diff(greys).max() < 80
    monkeypatch.setattr("data_pipelines.footage.glimpses._LONGEST_STRETCH", 0)
    monkeypatch.setattr("data_pipelines.footage.glimpses._LEAST_SPACING", 1)
    monkeypatch.setattr("data_pipelines.footage.glimpses._MOST_GLIMPSES", 700)
    with pytest.raises(TooFewKeyFrames):
        list(glimpses(video))
