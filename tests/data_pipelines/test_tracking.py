"""From synthetic videos to tracks. People are mottled boxes on a mottled wall, at 10 frames a second."""

import threading

import av
import cv2
import numpy as np
import pytest

from benchmarks.identity import idf1
from data_pipelines.camera.between import camera_between
from data_pipelines.camera.path import CameraPath
from data_pipelines.camera.similarity import composed, identity, inverted
from data_pipelines.datasets.scene_folder import read_scene
from data_pipelines.errors import InputError
from data_pipelines.footage.frame_array import FrameArray
from data_pipelines.footage.pictures import pictures
from data_pipelines.footage.video import Video
from data_pipelines.scene import Scene
from data_pipelines.tracking.detector import Detector
from data_pipelines.tracking.live import LiveTracker
from data_pipelines.tracking.looking.attention import LookPlan
from data_pipelines.tracking.looking.confidence import ConfidenceScale
from data_pipelines.tracking.seam import Found
from tests.builders import write_video

WIDTH, HEIGHT, MARGIN = 480, 270, 40
BODY = np.array([24, 64])


def mottled(seed, width, height):
    generator = np.random.default_rng(seed)
    layers = (generator.uniform(0, 75, (height // grain + 2, width // grain + 2)) for grain in (4, 60))
    return sum(cv2.resize(layer, (width, height)) for layer in layers).astype(np.uint8)


def filmed(corners, views=None, wall=0):
    """`corners` are [T, N, 2], and `views` shift the camera. All wear the same, and only they have red over 200."""
    views = np.zeros((len(corners), 2), int) if views is None else views
    background = np.dstack([mottled(wall, WIDTH + 2 * MARGIN, HEIGHT + 2 * MARGIN)] * 3)
    person = np.dstack([np.full(BODY[::-1], 255, np.uint8), *[mottled(9, *BODY)] * 2])
    frames = []
    for people, (left, top) in zip(corners + MARGIN, views + MARGIN, strict=True):
        image = background.copy()
        for x, y in people:
            image[y : y + BODY[1], x : x + BODY[0]] = person
        frames.append(image[top : top + HEIGHT, left : left + WIDTH])
    return np.array(frames)


def red_boxes(image):
    _, _, spots, _ = cv2.connectedComponentsWithStats((np.asarray(image)[..., 0] > 200).astype(np.uint8))
    return np.array([[x, y, x + width, y + height, 0.99] for x, y, width, height, _ in spots[1:]]).reshape(-1, 5)


class Sized:
    name = "sized"

    def __init__(self):
        self.shapes = []

    def at_own_size(self, images):
        _, height, width, _ = images.shape
        self.shapes += [(width, height)] * len(images)
        return [Found(red_boxes(image), np.array([[0, 0, width / 2, height / 2, 0.8, 2]])) for image in images]


def walking(frames, starts, steps):
    return np.array(starts) + np.array(steps) * np.arange(frames)[:, None, None]


def tracked(video, rate=None):
    return read_scene(video=video, fps=10, detector=Detector(red_boxes, rate))


def test_flow_follows_people_who_swap_places_between_two_looks():
    progress = np.clip(np.arange(41) - 20, 0, 10)[:, None, None]
    corners = np.array([[100, 100], [150, 100]]) + progress * np.array([[5, 0], [-5, 0]])
    corners[..., 1] += (8 * np.minimum(progress, 10 - progress) * [[-1], [1]])[..., 0]  # they step around each other
    scene = tracked(filmed(corners), rate=1)
    assert len(scene.ids) == 2
    np.testing.assert_allclose(scene.boxes()[[0, -1], :, 0], [[100, 150], [150, 100]], atol=1)


def test_a_shaken_video_gives_the_same_people_with_boxes_on_them_in_every_frame():
    corners = walking(30, [[60, 60], [95, 60], [350, 150]], [[4, 0], [4, 0], [-4, 0]])
    views = np.random.default_rng(0).integers(-18, 19, (30, 2))
    still, shaken = tracked(filmed(corners)), tracked(filmed(corners, views))
    assert still.camera is None and shaken.camera.moves
    np.testing.assert_allclose(still.boxes()[..., :2], corners, atol=1)
    np.testing.assert_allclose(shaken.boxes()[..., :2], corners - views[:, None], atol=1.5)


@pytest.mark.parametrize("boxes_are_given", [False, True])
@pytest.mark.parametrize(("second_wall", "people"), [(0, 1), (1, 2)])
def test_a_cut_does_not_link_a_stranger_in_the_same_place_and_clothes(second_wall, people, boxes_are_given):
    corners = walking(15, [[200, 100]], [[0, 0]])
    video = np.concatenate([filmed(corners), filmed(corners, wall=second_wall)])
    rows = np.array([[frame, -1, 200, 100, *BODY] for frame in range(1, 31, 4)])
    scene = read_scene(rows, video, fps=10) if boxes_are_given else tracked(video, rate=3)
    assert len(scene.ids) == people
    assert people == 1 or ((scene.row_person == 1) == (scene.frames[scene.row_time] > 15)).all()


def test_people_who_keep_their_places_get_fewer_looks():
    seconds = np.arange(80) / 10
    sitting, moving = (FrameArray(filmed(walking(80, [[20, 100]], [[step, 0]]))) for step in (0, 5))
    few, many = (len(Detector(red_boxes).run(footage, seconds).looked_at) for footage in (sitting, moving))
    assert many == 24 and 8 <= few <= 16


def test_a_sized_detector_gives_boxes_and_furniture_in_the_videos_pixels_and_is_cached(tmp_path):
    footage, seconds = FrameArray(filmed(walking(12, [[20, 100]], [[5, 0]]))), np.arange(12) / 10
    first, second = Sized(), Sized()
    found, again = (Detector(detect, cache=tmp_path).run(footage, seconds) for detect in (first, second))
    assert first.shapes == [(672, 384)] * 6 and not second.shapes
    np.testing.assert_allclose(found.scene.row_box[:, 0], 20 + 5 * (found.looked_at - 1), atol=1)
    np.testing.assert_allclose(found.furniture, [[frame, 0, 0, 240, 135, 0.8, 2] for frame in found.looked_at])
    np.testing.assert_array_equal(again.scene.row_box, found.scene.row_box)
    np.testing.assert_array_equal(again.furniture, found.furniture)


def looks(height_at, seconds, rate=None, pace=1):
    """Each look at a 1080p video of busy people has its time and size. Their height is a share of the picture's."""
    attention, result = LookPlan((1920, 1080), True, rate, seconds, pace), []
    for second in np.arange(10 * seconds) / 10:
        if size := attention.size_for(second):
            height = height_at(second, size)
            attention.saw(second, np.full(5 if height else 0, height, float))
            result.append((second, size))
    return result


@pytest.mark.parametrize(("height", "size"), [(0.3, (672, 384)), (0.12, (896, 512)), (0.05, (1184, 672))])
def test_smaller_people_get_larger_and_fewer_images_within_one_budget(height, size):
    sizes = [size for _, size in looks(lambda second, size: height, seconds=20)]
    assert sizes[-1] == size and set(sizes) == {size, (672, 384)}
    assert np.prod(sizes, axis=1).sum() + 4e6 * (len(set(sizes)) - 1) == pytest.approx(17e6, rel=0.06)


def test_a_long_video_is_held_to_its_budget_and_a_stated_rate_is_not():
    assert len(looks(lambda second, size: 0.3, seconds=4)) == 20
    assert len(looks(lambda second, size: 0.3, seconds=60)) == pytest.approx(17e6 / (672 * 384), abs=1)
    assert len(looks(lambda second, size: 0.3, seconds=160)) == pytest.approx(57e6 / (672 * 384), abs=1)
    assert len(looks(lambda second, size: 0.05, seconds=60, rate=5)) == 300


def test_a_quicker_detector_gets_more_frames_and_larger_ones():
    (_, *slow), (_, *quick) = (looks(lambda second, size: 0.05, seconds=60, pace=pace) for pace in (1, 15))
    assert {size for _, size in slow} == {(672, 384)} and quick[-1][1] == (1184, 672)
    assert len(slow) < 70 and len(quick) == 5 * 60 - 1


def test_the_size_follows_the_people_and_is_raised_where_nobody_is_found():
    sizes = dict(looks(lambda second, size: 0.3 if second < 30 else 0.12, seconds=200))
    assert {size for second, size in sizes.items() if second < 30} == {(672, 384)}
    assert {size for second, size in sizes.items() if second > 65} == {(896, 512)}
    sizes = dict(looks(lambda second, size: 0.05 if size[1] > 384 else None, seconds=200))
    assert {size for second, size in sizes.items() if second > 22} == {(896, 512)}


@pytest.mark.parametrize(
    ("clear", "keeps_guesses", "sure"), [(0.999, True, 0.95), (0.99, True, 0.832), (0.5, True, 0.7), (0.5, False, 0.35)]
)
def test_what_counts_as_sure_follows_the_clearest_boxes(clear, keeps_guesses, sure):
    scale = ConfidenceScale(keeps_guesses)
    scale.add(np.array([clear + 1e-6] * 5 + [0.31] * 5))
    assert scale.sure == pytest.approx(sure, abs=1e-3)


def test_the_camera_between_two_frames_is_the_product_of_its_steps():
    generator = np.random.default_rng(0)
    steps = [cv2.getRotationMatrix2D(generator.uniform(0, 99, 2), generator.normal(), 1.02) for _ in range(40)]
    start, end = generator.integers(3, 40, (2, 50))
    found = camera_between(CameraPath.from_steps(2 * np.arange(40), steps), 2 * start, 2 * end)
    for one, other, similarity in zip(start, end, found, strict=True):
        product = identity()
        for step in steps[min(one, other) + 1 : max(one, other) + 1]:
            product = composed(product, step)
        np.testing.assert_allclose(similarity, product if one <= other else inverted(product), atol=1e-9)


@pytest.mark.parametrize("detect", [red_boxes, Sized()])
def test_a_live_tracker_keeps_ids_and_steadies_boxes_at_uneven_spacing(detect):
    corners = walking(50, [[60, 60], [350, 150]], [[4, 0], [-4, 0]])
    views = np.vstack([[0, 0], np.random.default_rng(0).integers(-18, 19, (49, 2))])
    video, tracker = filmed(corners, views), LiveTracker(Detector(detect))
    for frame in [frame for frame in range(50) if frame % 7 not in (2, 3, 5)]:
        now = tracker.update(av.VideoFrame.from_ndarray(video[frame]), frame / 10)
        if frame > 15:
            assert now.ids.tolist() == [1, 2]
            np.testing.assert_allclose(now.boxes[:, :2], corners[frame] - views[frame], atol=3)
            np.testing.assert_allclose(now.steady_boxes[:, :2], corners[frame], atol=3)
    with pytest.raises(InputError, match="must rise"):
        tracker.update(av.VideoFrame.from_ndarray(video[0]), 1)
    later = [tracker.update(av.VideoFrame.from_ndarray(video[0]), 60 + step / 2) for step in range(6)]
    assert later[-1].ids.tolist() == [3, 4]


@pytest.mark.parametrize("rotation", [0, 90, -90, 180])
def test_pictures_are_upright_and_leave_no_thread_behind(tmp_path, rotation):
    video = Video(write_video(tmp_path / "a.mp4", filmed(walking(8, [[20, 30]], [[9, 0]])), rotation=rotation))
    threads = threading.active_count()
    decoded = pictures(video, [2, 5, 6], (240, 135))
    for image, (picture, grey) in zip(video.read([2, 5]), decoded, strict=False):
        assert picture.size == image.size
        assert np.abs(picture.rgb(image.size) - np.asarray(image, float)).mean() < 2
        assert np.corrcoef(grey.ravel(), np.ravel(image.convert("L").resize((240, 135))))[0, 1] > 0.98
    decoded.close()
    assert threading.active_count() == threads


def test_idf1_counts_one_track_for_each_person():
    frames, box = np.arange(1, 11), np.tile([0, 0, 10, 10], (10, 1))
    truth, broken = Scene.from_rows("a", frames, [1] * 10, box), Scene.from_rows("b", frames, [1] * 7 + [2] * 3, box)
    assert (idf1(truth, truth, frames), idf1(broken, truth, frames), idf1(broken, truth, frames[6:])) == (1, 0.7, 0.75)
