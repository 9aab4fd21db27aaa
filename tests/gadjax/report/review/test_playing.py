"""A white square is somewhere else in each frame, so a click on it finds its box only if the two are in step."""

import io
from fractions import Fraction

import av
import numpy as np
import pytest
from PIL import Image

from gadjax import predict

WIDTH, HEIGHT, SIDE, FRAMES = 192, 128, 24, 24
STEADY, VARYING = np.arange(FRAMES) * 40, 500 + np.cumsum([20, 20, 90, 33, 200, 10] * 4)  # milliseconds


def corner(frame):
    return 8 + 36 * (frame % 5), 8 + 40 * (frame % 3)


def picture(frame):
    image, (x, y) = np.zeros((HEIGHT, WIDTH, 3), np.uint8), corner(frame)
    image[y : y + SIDE, x : x + SIDE] = 255
    return image


def write_video(path, times=STEADY, codec="libx264", quarter_turns=0):
    with av.open(path, "w") as container:
        height, width = np.rot90(picture(1), quarter_turns).shape[:2]
        stream = container.add_stream(codec, 25, width=width, height=height)
        if codec == "libx264":
            stream.time_base = stream.codec_context.time_base = Fraction(1, 1000)
            stream.set_display_rotation(90 * quarter_turns)
        for number, time in enumerate(times, 1):
            frame = av.VideoFrame.from_ndarray(np.rot90(picture(number), -quarter_turns).copy())
            frame.pts, frame.time_base = int(time), Fraction(1, 1000)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def tracks_in(folder, scale=1):
    rows = [(frame, 1, *np.multiply([*corner(frame), SIDE, SIDE], scale)) for frame in range(1, FRAMES + 1)]
    np.savetxt(folder / "in.txt", rows, "%d", ",")
    return folder / "in.txt"


def predicted(video, *options, scale=1, out="out"):
    tracks, out = tracks_in(video.parent, scale), video.parent / out
    predict.main([*map(str, ["--video", video, "--tracks", tracks, "--model", "distance", "--out", out, *options])])
    return out


def assert_square_is_picked_at(user, *point):
    x, y = user.on_stage(*point, (WIDTH, HEIGHT))

    def is_white():
        user.wait_for_picture()
        shown = Image.open(io.BytesIO(user.page.screenshot(clip={"x": x, "y": y, "width": 1, "height": 1})))
        return min(shown.convert("RGB").getpixel((0, 0))) > 200

    # Quick keys make one seek follow another, and a busy browser may be caught between the two.
    assert any(is_white() for _ in range(20))
    user.wait_for_picture()
    user.page.mouse.click(x, y)
    assert user.chips("picked") == ["1"]


def assert_in_step(user):
    for keys, frame in [([], 1), (["ArrowRight"] * 5, 6), (["ArrowRight"], 7), (["End"], 24), (["ArrowLeft"], 23)]:
        user.press("Escape", *keys)
        user.wait_for_picture()
        assert user.text("time").endswith(f"frame {frame}")
        assert_square_is_picked_at(user, *np.add(corner(frame), SIDE / 2))


def test_boxes_follow_a_turned_video_of_varying_rate_with_tracks_of_another_size(user, tmp_path):
    video = write_video(tmp_path / "clip.mp4", VARYING, quarter_turns=1)
    assert user.open(predicted(video, "--image-size", f"{3 * WIDTH}x{3 * HEIGHT}", "--no-overlay", scale=3)) == "video"
    assert_in_step(user)
    user.press("Home", " ")
    user.page.get_by_text("frame 24").wait_for()


def test_the_wheel_magnifies_the_video_and_the_boxes_alike(user, tmp_path):
    user.open(predicted(write_video(tmp_path / "clip.mp4"), "--no-overlay"))
    left, top = corner(1)
    user.page.mouse.move(*user.on_stage(left, top, (WIDTH, HEIGHT)))
    user.page.mouse.wheel(0, -300)
    assert_square_is_picked_at(user, left + 1.5 * SIDE, top + 1.5 * SIDE)


def test_the_overlay_stands_in_for_a_video_that_browsers_cannot_play(user, tmp_path):
    assert user.open(predicted(write_video(tmp_path / "clip.avi", codec="mpeg4"))) == "overlay"
    assert_in_step(user)


def test_without_either_there_are_paths_until_the_user_opens_a_video(user, tmp_path):
    assert user.open(predicted(write_video(tmp_path / "clip.avi", codec="mpeg4"), "--no-overlay")) == "paths"
    user.press(" ")
    user.page.get_by_text("frame 24").wait_for()
    user.press("Home")
    for video, message in [(tmp_path / "clip.avi", "can't play"), (write_video(tmp_path / "mine.mp4"), "Showing mine")]:
        with user.page.expect_file_chooser() as chooser:
            user.page.click("#open-video")
        chooser.value.set_files(video)
        user.page.get_by_text(message).wait_for()
    assert_in_step(user)


def test_tracks_without_an_image_size_are_in_the_pixels_of_the_opened_video(user, tmp_path):
    predict.main([*map(str, ["--tracks", tracks_in(tmp_path), "--fps", 25, "--model", "distance", "--out", tmp_path])])
    user.open(tmp_path)
    user.page.set_input_files("#video-file", write_video(tmp_path / "mine.mp4"))
    user.page.get_by_text("Showing mine").wait_for()
    assert_in_step(user)


@pytest.mark.parametrize("out", ["out", "."])
def test_a_blurred_result_never_plays_the_users_original(user, tmp_path, out):
    folder = predicted(write_video(tmp_path / "clip.mp4"), "--blur", out=out)
    assert user.open(folder) != "paths"
    assert "clip.mp4" not in (folder / "review.html").read_text()
