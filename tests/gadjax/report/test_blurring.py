"""Synthetic heads are chequered and all else is flat, so any sharp contrast that is left belongs to a head."""

import dataclasses

import av
import numpy as np
import pytest
from PIL import Image

import gadjax
from data_pipelines.footage.frame_array import FrameArray
from data_pipelines.footage.video import Video
from data_pipelines.scene import Scene
from gadjax.report.pixels import heads
from gadjax.report.pixels.blurring import blurred, with_heads_blurred
from tests.builders import write_video

WIDTH, HEIGHT = 320, 200


def picture(*head_boxes, squares=4):
    """A head has so many squares a side: it is as coarse as eyes and a mouth."""
    pixels = np.full((HEIGHT, WIDTH, 3), 128, np.uint8)
    y, x = np.mgrid[:HEIGHT, :WIDTH]
    for left, top, right, bottom in head_boxes:
        inside = (left <= x) & (x < right) & (top <= y) & (y < bottom)
        square = (x - left) * squares // (right - left) + (y - top) * squares // (bottom - top)
        pixels[inside] = (255 * (square[inside] % 2))[:, None]
    return pixels


def is_sharp(image):
    return np.abs(np.asarray(image, int) - 128).max() > 60


def walker(frames, x_at, shown=range(1, 61), **fields):
    """At 10 frames a second, someone is tracked in `frames` and can be seen in `shown`."""
    wraps = (0, -WIDTH) if fields.get("panorama") else (0,)
    images = [
        picture(*[(x_at(f) + 9 + wrap, 40, x_at(f) + 21 + wrap, 54) for wrap in wraps if f in shown])
        for f in range(1, 61)
    ]
    boxes = np.array([[[x_at(f), 40, x_at(f) + 30, 130]] for f in frames], float)
    footage = FrameArray(np.stack(images))
    fields = {"frames": np.array(frames), "image_size": (WIDTH, HEIGHT), "fps": 10, "footage": footage} | fields
    return Scene.from_boxes("walker", boxes, **fields)


def sharp_frames(scene):
    footage = scene.footage
    return [
        frame for frame, image in zip(footage.numbers, footage.read(footage.numbers), strict=True) if is_sharp(image)
    ]


@pytest.mark.parametrize(
    ("box", "head"),
    [
        pytest.param((100, 20, 140, 140), (112, 20, 128, 38), id="standing"),
        pytest.param((100, 40, 180, 150), (140, 40, 180, 88), id="seated and leaning"),
        pytest.param((80, 20, 240, 200), (115, 20, 205, 150), id="head and shoulders"),
        pytest.param((60, 100, 220, 150), (190, 118, 220, 150), id="lying"),
        pytest.param((0, 10, 40, 200), (-40, 10, 40, 130), id="close and cut by the edge"),
        pytest.param((300, -8, 340, 110), (310, -8, 326, 12), id="leaving the image"),
    ],
)
def test_a_head_is_blurred_in_any_pose(box, head):
    image = Image.fromarray(picture(head))
    assert is_sharp(image) and not is_sharp(blurred(image, np.array([box])))


def test_all_else_keeps_its_pixels():
    noise = np.random.default_rng(0).integers(256, size=(HEIGHT, WIDTH, 3), dtype=np.uint8)
    boxes = np.array([[100, 20, 140, 140], [-90, -90, -50, -10], [200, 50, 200, 50]])
    rows, columns = np.nonzero((np.asarray(blurred(Image.fromarray(noise), boxes)) != noise).any(-1))
    assert (columns.min(), rows.min(), columns.max() + 1, rows.max() + 1) == (94, 14, 146, 66)


@pytest.mark.parametrize(
    "scene",
    [
        pytest.param(lambda: walker(range(11, 51, 3), lambda f: 5 * f, range(1, 61)), id="before, between and after"),
        pytest.param(lambda: walker([*range(1, 6), *range(55, 61)], lambda f: 4 * f), id="a gap of five seconds"),
        pytest.param(lambda: walker(range(1, 31), lambda f: 6 * min(f, 30), range(41)), id="stopping when lost"),
        pytest.param(lambda: walker([30], lambda f: 100 + f, range(20, 41)), id="seen once"),
        pytest.param(lambda: walker(range(1, 61, 10), lambda f: (150 + 6 * f) % WIDTH, panorama=True), id="a seam"),
    ],
)
def test_heads_are_blurred_in_frames_without_boxes(scene, monkeypatch):
    monkeypatch.setattr(heads, "_FRAMES_AT_ONCE", 7)
    assert sharp_frames(scene := scene()) and not sharp_frames(with_heads_blurred(scene))


def test_blurring_ends_a_second_from_the_track_and_keeps_to_the_seam():
    assert sharp_frames(with_heads_blurred(walker(range(21, 31), lambda f: 100))) == [*range(1, 11), *range(41, 61)]
    crossing = walker(range(1, 61, 10), lambda f: (150 + 6 * f) % WIDTH, panorama=True)
    assert all(right < 60 or left > 260 for left, _, right, _ in heads.Heads(crossing).at(26))


@pytest.mark.parametrize("rotation", [0, 90])
def test_the_copy_of_a_video_is_blurred_also_where_the_boxes_have_another_scale(tmp_path, rotation):
    scene = walker(range(11, 51, 3), lambda f: 5 * f)
    video = Video(write_video(tmp_path / "source.mp4", scene.footage.frames, rotation=rotation))
    scene = dataclasses.replace(scene, footage=video, row_box=3 * scene.row_box, image_size=(3 * WIDTH, 3 * HEIGHT))
    with av.open(tmp_path / with_heads_blurred(scene).footage.copy_to(tmp_path)) as copy:
        assert [is_sharp(frame.to_image()) for frame in copy.decode(video=0)] == [False] * 60
    assert not is_sharp(next(with_heads_blurred(scene).footage.read([30], (WIDTH // 2, HEIGHT // 2))))


def test_without_boxes_to_go_by():
    scene = walker([1], lambda f: 100)
    assert with_heads_blurred(dataclasses.replace(scene, on_ground=True)).footage is None
    assert len(sharp_frames(with_heads_blurred(scene.only(slice(0))))) == 60


def test_people_whom_a_truth_file_marks_as_ignored_are_blurred_too(tmp_path):
    (tmp_path / "gt.txt").write_text("1,1,20,40,30,90,1,1,1\n1,2,100,40,30,90,0,1,1\n1,3,200,40,30,90,0,7,1\n")
    scene = gadjax.read_scene(tmp_path / "gt.txt", picture((109, 40, 121, 54), (209, 40, 221, 54))[None], fps=10)
    assert scene.ids == (1,) and sharp_frames(scene) and not sharp_frames(with_heads_blurred(scene))
