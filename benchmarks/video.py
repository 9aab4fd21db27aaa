"""Measure prediction on PETS 2009 S2.L1, in the folder that PETS names: vtest.avi, gt.txt and det.txt.

    PETS=DIR python benchmarks/video.py [linking] [overlay] [memory] [--json FILE]
    DATA=DIR [OLD_PYTHON=FILE OLD_CHECKOUT=DIR] python benchmarks/video.py realtime [longer] [against_old]

linking  how the tracks and the pairs made from detections agree with those of the true tracks
overlay  reading, grouping and writing everything, beside only decoding and encoding with the same settings
memory   the whole command on the video looped for 3 and for 30 minutes

These time the whole command on a video alone, without the overlay. DATA names a folder with mot/ and cafe/.

realtime     a minute of 1080p: MOT16-11 looped, and a café clip enlarged and looped. The first run compiles
longer       MOT16-11 looped for 5 minutes, to see whether memory grows
against_old  that minute, or SECONDS_OF_VIDEO, through this checkout and through an older one with its own Python
"""

import itertools
import os
import statistics
from pathlib import Path
from unittest import mock

import av
import numpy as np
from harness import Figures, run_gadjax, run_jobs, seconds_of
from scipy.optimize import linear_sum_assignment

import gadjax
from data_pipelines.geometry.overlap import iou
from data_pipelines.terminal import console
from gadjax.report.pixels.encoding import ENCODER_OPTIONS

PETS = Path(os.environ.get("PETS", "data/pets09_s2l1")).absolute()
VIDEO = PETS / "vtest.avi"
DATA = Path(os.environ.get("DATA", "data")).absolute()
STREET, CAFE = DATA / "mot/MOT16-11/video.mp4", DATA / "cafe/PlaceB_reduced.mp4"


def f1(some: set, others: set) -> float:
    return 2 * len(some & others) / (len(some) + len(others))


def linking(scratch: Path) -> Figures:
    model, truth, figures = gadjax.load(), gadjax.read_scene(PETS / "gt.txt", VIDEO), {}
    true_label, true_rows = (
        model.predict(truth).labels(truth.ids),
        dict(zip(truth.frames, truth.rows_by_frame(), strict=True)),
    )
    for name, video in {"with_video": VIDEO, "without_video": None}.items():
        scene = gadjax.read_scene(PETS / "det.txt", video, fps=truth.fps)
        label, votes = model.predict(scene).labels(scene.ids), np.zeros((len(scene.ids), len(truth.ids)))
        found, expected = set(), set()
        for frame, rows in zip(scene.frames, scene.rows_by_frame(), strict=True):
            overlap = iou(scene.row_box[rows, None], truth.row_box[true_rows[frame]])
            matches = [
                (truth.row_person[true_rows[frame]][true], scene.row_person[rows][ours])
                for ours, true in zip(*linear_sum_assignment(-overlap), strict=True)
                if overlap[ours, true] >= 0.5
            ]
            for true, ours in matches:
                votes[ours, true] += 1
            for (a, one), (b, two) in itertools.combinations(sorted(matches), 2):
                found |= {(frame, a, b)} if label[one] == label[two] else set()
                expected |= {(frame, a, b)} if true_label[a] == true_label[b] else set()
        people = [(label[n], row.argmax()) for n, row in enumerate(votes) if row.any()]
        pairs = {(a, b) for (one, a), (two, b) in itertools.permutations(people, 2) if one == two and a < b}
        figures |= {
            f"{name}_tracks": len(scene.ids),
            f"{name}_share_of_matched_boxes_with_the_right_id": votes[linear_sum_assignment(-votes)].sum()
            / votes.sum(),
            f"{name}_f1_of_pairs_of_people": f1(pairs, {pair[1:] for pair in expected}),
            f"{name}_f1_of_pairs_in_each_frame": f1(found, expected),
        }
    return figures


def overlay(scratch: Path) -> Figures:
    def transcode() -> None:
        with av.open(VIDEO) as source, av.open(scratch / "plain.mp4", "w") as target:
            video = source.streams.video[0]
            stream = target.add_stream("libx264", video.average_rate, ENCODER_OPTIONS)
            codec, decoder = stream.codec_context, video.codec_context
            codec.width, codec.height = decoder.width, decoder.height
            codec.thread_type = decoder.thread_type = "AUTO"
            for frame in source.decode(video):
                frame.pict_type = 0  # or the source's key frames would be forced on the encoder
                target.mux(stream.encode(frame))
            target.mux(stream.encode())

    def predict() -> None:
        scene = gadjax.read_scene(PETS / "gt.txt", VIDEO)
        gadjax.save_prediction(scratch / "out", scene, model.predict(scene))

    model, console.quiet = gadjax.load(), True
    rounds = [(seconds_of(transcode), seconds_of(predict)) for _ in range(4)]
    plain, ours = map(statistics.median, zip(*rounds[1:], strict=True))
    whole = run_gadjax("predict", "--video", VIDEO, "--tracks", PETS / "gt.txt", "--out", scratch / "command")[0]
    return {
        "transcode_seconds": plain,
        "predict_seconds": ours,
        "predict_over_transcode": ours / plain,
        "command_seconds": whole,
    }


def write_looped(video: Path, copy: Path, seconds: float) -> tuple[int, int]:
    """The packets are repeated as they are. The result is the number of frames of the copy, and of the video."""
    with av.open(video) as source, av.open(copy, "w") as target:
        stream = target.add_stream_from_template(original := source.streams.video[0])
        packets = [(bytes(one), one.is_keyframe, one.pts, one.dts) for one in source.demux(original) if one.size]
        turn_ticks = round(len(packets) / original.average_rate / original.time_base)
        for number in range(frames := round(seconds * original.average_rate)):
            turn, place = divmod(number, len(packets))
            content, is_key, pts, dts = packets[place]
            packet = av.Packet(content)
            packet.stream, packet.is_keyframe, packet.time_base = stream, is_key, original.time_base
            packet.pts, packet.dts = pts + turn * turn_ticks, dts + turn * turn_ticks
            target.mux(packet)
    return frames, len(packets)


def write_in_1080p(video: Path, copy: Path) -> None:
    with av.open(video) as source, av.open(copy, "w") as target:
        stream = target.add_stream("libx264", source.streams.video[0].average_rate, {"preset": "veryfast"})
        stream.codec_context.width, stream.codec_context.height = 1920, 1080
        for frame in source.decode(video=0):
            frame.pict_type = 0
            target.mux(stream.encode(frame))
        target.mux(stream.encode())


def from_video_alone(name: str, video: Path, seconds: float, scratch: Path, **program: str) -> Figures:
    write_looped(video, copy := scratch / f"{name}.mp4", seconds)
    spent, peak = run_gadjax("predict", "--video", copy, "--no-overlay", "--out", scratch / name, **program)
    return {f"{name}_seconds": spent, f"{name}_gb": peak}


def realtime(scratch: Path) -> Figures:
    write_in_1080p(CAFE, cafe := scratch / "enlarged.mp4")
    with mock.patch.dict(os.environ, JAX_COMPILATION_CACHE_DIR=str(scratch / "programs")):
        runs = {"street_minute_compiling": STREET, "street_minute": STREET, "cafe_minute": cafe}
        return {
            key: value
            for name, video in runs.items()
            for key, value in from_video_alone(name, video, 60, scratch).items()
        }


def longer(scratch: Path) -> Figures:
    return from_video_alone("street_5_minutes", STREET, 300, scratch)


def against_old(scratch: Path) -> Figures:
    old = {"python": os.environ["OLD_PYTHON"], "checkout": os.environ["OLD_CHECKOUT"]}
    seconds = float(os.environ.get("SECONDS_OF_VIDEO", 60))
    figures = from_video_alone("old", STREET, seconds, scratch, **old) | from_video_alone(
        "new", STREET, seconds, scratch
    )
    return figures | {"old_over_new": figures["old_seconds"] / figures["new_seconds"]}


def memory(scratch: Path) -> Figures:
    rows, figures = np.loadtxt(PETS / "gt.txt", delimiter=","), {}
    for minutes in (3, 30):
        video = scratch / f"{minutes}.avi"
        frames, turn_frames = write_looped(VIDEO, video, 60 * minutes)
        shift = np.array([turn_frames, 100, *[0] * 8])
        looped = np.vstack([rows + turn * shift for turn in range(frames // turn_frames + 1)])
        np.savetxt(tracks := scratch / "gt.txt", looped[looped[:, 0] <= frames], "%g", ",")
        options = "--video", video, "--tracks", tracks, "--out", scratch / f"out{minutes}"
        figures[f"{minutes}_minutes_seconds"], figures[f"{minutes}_minutes_gb"] = run_gadjax("predict", *options)
    return figures


if __name__ == "__main__":
    run_jobs(__doc__, [linking, overlay, memory], [realtime, longer, against_old])
