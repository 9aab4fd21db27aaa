"""Time the review page in headless Chromium, on an hour of synthetic tracks at 30 frames a second with 30 in view.

    python benchmarks/review.py [--json FILE] [scrubbing] [ten_hours]

The video is a few seconds of a moving pattern in 1080p, repeated, with a key frame every two seconds.
"""

import dataclasses
import time
from pathlib import Path

import av
import numpy as np
from harness import Figures, run_gadjax, run_jobs, seconds_of
from long_recording import FPS, write_recording

import gadjax
from data_pipelines.grouping import Group, Grouping
from data_pipelines.scene import Scene
from gadjax.report.review.page import write_review_page
from gadjax.results.folder import ResultFolder
from tests.gadjax.report.review.browsing import User, chromium

_WIDTH, _HEIGHT, _KEY_FRAME_SPACING = 1920, 1080, 2 * FPS
_SHARES = np.random.default_rng(0).random(60).tolist()  # of the recording
# The page's own listeners have run by the time that an event reaches the window.
_STOPWATCH = """() => {
    const video = document.querySelector("video");
    const painted = () => new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
    const sought = () => video.seeking && new Promise((done) => video.addEventListener("seeked", done, { once: true }));
    for (const kind of ["pointermove", "keydown"]) addEventListener(kind, ({ timeStamp }) => {
        const since = () => performance.now() - timeStamp;
        window.lap = Promise.all([painted().then(since), Promise.resolve(sought()).then(painted).then(since)]);
    });
}"""


_BARE_SEEK = """async (share) => {
    const video = document.querySelector("video");
    const start = performance.now();
    video.currentTime = share * video.duration;
    await new Promise((done) => video.addEventListener("seeked", done, { once: true }));
    await new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
    return performance.now() - start;
}"""


def _write_video(path: Path, hours: float) -> None:
    pattern = np.random.default_rng(0).integers(60, 200, (_HEIGHT // 40, _WIDTH // 40, 3), np.uint8)
    pattern = pattern.repeat(40, 0).repeat(40, 1)
    with av.open(clip := path.with_name("clip.mp4"), "w") as container:
        options = {"preset": "veryfast", "g": str(_KEY_FRAME_SPACING)}
        stream = container.add_stream("libx264", FPS, options, width=_WIDTH, height=_HEIGHT)
        for frame in range(_KEY_FRAME_SPACING):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(np.roll(pattern, 2 * frame, axis=1))))
        container.mux(stream.encode())
    with av.open(clip) as source, av.open(path, "w") as container:
        stream = container.add_stream_from_template(source.streams.video[0])
        packets = [packet for packet in source.demux() if packet.size]
        length = source.streams.video[0].duration
        for repeat in range(round(hours * 3600 * FPS / _KEY_FRAME_SPACING)):
            for packet in packets:
                copy = av.Packet(bytes(packet))
                copy.pts, copy.dts = packet.pts + repeat * length, packet.dts + repeat * length
                copy.stream, copy.time_base, copy.is_keyframe = stream, packet.time_base, packet.is_keyframe
                container.mux(copy)


def _scrub(user: User, name: str) -> Figures:
    """The mouse is dragged along the ruler, to random places in the whole recording."""
    user.page.mouse.move(*user.on_timeline(0.5))
    user.page.mouse.down()
    laps = []
    for share in _SHARES:
        user.page.mouse.move(*user.on_timeline(share))
        laps.append(user.page.evaluate("lap"))
    user.page.mouse.up()
    return {
        f"{name}: {what} after a move, {statistic}, ms": np.percentile(times, percent)
        for what, times in zip(("playhead", "picture"), np.transpose(laps), strict=True)
        for statistic, percent in (("median", 50), ("95%", 95))
    }


def _repeated(scene: Scene, found: Grouping, times: int) -> tuple[Scene, Grouping]:
    """Each repetition has new people. The ids and the frames of the scene count from 1, without a gap."""
    people, frames, turns = len(scene.ids), len(scene.frames), range(times)
    longer = dataclasses.replace(
        scene,
        ids=tuple(range(1, times * people + 1)),
        frames=np.arange(1, times * frames + 1),
        row_time=np.concatenate([scene.row_time + turn * frames for turn in turns]),
        row_person=np.concatenate([scene.row_person + turn * people for turn in turns]),
        row_box=np.tile(scene.row_box, (times, 1)),
    )
    groups = (
        Group(
            tuple(member + turn * people for member in group.members),
            score=group.score,
            frames=tuple(frame + turn * frames for frame in group.frames),
            name=f"{turn}/{group.name}",
        )
        for turn in turns
        for group in found.groups
    )
    return longer, Grouping.among(longer.ids, groups)


def _measure(scratch: Path, hours: int, with_video: bool) -> Figures:
    write_recording(tracks := scratch / "recording.csv", "boxes_passing", 1)
    out, size = scratch / "result", f"{_WIDTH}x{_HEIGHT}"
    run_gadjax("predict", "--tracks", tracks, "--fps", FPS, "--image-size", size, "--model", "distance", "--out", out)
    scene, found = _repeated(gadjax.read_scene(out), gadjax.load_prediction(out), hours)
    figures = {
        "episodes": len(found.groups),
        "writing, s": seconds_of(lambda: write_review_page(out, ResultFolder(out), scene, found)),
        "page, MB": (out / "review.html").stat().st_size / 1e6,
    }
    if with_video:
        _write_video(scratch / "video.mp4", hours)
    with chromium() as browser:
        user = User(browser.new_page(viewport={"width": 1280, "height": 800}))
        figures["opening, s"] = seconds_of(lambda: user.open(out))
        user.page.evaluate(_STOPWATCH)
        figures |= _scrub(user, "paths")
        user.press("n", "x")
        figures["an edit, ms"] = user.page.evaluate("lap")[0]
        if with_video:
            user.page.set_input_files("#video-file", scratch / "video.mp4")
            user.page.get_by_text("Showing video.mp4").wait_for()
            figures |= _scrub(user, "video")
            user.drag(user.on_stage(1, 1, (_WIDTH, _HEIGHT)), user.on_stage(900, 900, (_WIDTH, _HEIGHT)))
            user.press("Delete")
            start = time.perf_counter()
            user.save("groups.csv", "tracks.txt")
            figures["saving with tracks, s"] = time.perf_counter() - start
            (bare := scratch / "bare.html").write_text('<video src="video.mp4" width="940" preload="auto"></video>')
            user.page.goto(bare.as_uri())
            user.page.wait_for_function("document.querySelector('video').readyState > 1")
            seeks = [user.page.evaluate(_BARE_SEEK, share) for share in _SHARES]
            figures["a bare video: picture after a seek, median, ms"] = np.median(seeks)
    return {f"{hours:g} h: {name}": value for name, value in figures.items()}


def scrubbing(scratch: Path) -> Figures:
    return _measure(scratch, 1, with_video=True)


def ten_hours(scratch: Path) -> Figures:
    """The hour is repeated, which goes past the limit of what the page holds whole."""
    return _measure(scratch, 10, with_video=False)


if __name__ == "__main__":
    run_jobs(__doc__, [scrubbing], [ten_hours])
