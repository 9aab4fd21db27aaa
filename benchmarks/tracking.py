"""Score the tracks that are made from a video alone. DATA names a folder with mot/ and pets09_s2l1/.

    DATA=DIR [BOXES=DIR] python benchmarks/tracking.py [mot] [sparse] [tud] [pets] [shaken] [--json FILE]

mot     MOT16-11, whose camera moves: the whole of it, and the last two thirds, on which no constant was set
sparse  the same with the 1.1 frames a second that a video of a whole minute gets
tud     TUD-Stadtmitte
pets    PETS 2009 S2.L1, on which constants were set
shaken  the people and the groups of a shaken copy of PETS, beside those of the still one

BOXES keeps the detector's boxes for the next run. Beside gadjax run the ByteTrack and BoT-SORT of `trackers`, on the
same boxes. Each gets the best of four settings on the very video that it is scored on, which flatters it.
"""

import dataclasses
import itertools
import os
from pathlib import Path

import numpy as np
from harness import Figures, run_jobs
from identity import idf1, in_every_frame, people_in, shared_boxes
from shaking import shaken as shaking
from shaking import write_copy

import gadjax
from data_pipelines.camera.similarity import inverted, moved_boxes
from data_pipelines.datasets.recording import assembled
from data_pipelines.footage.video import Video
from data_pipelines.formats.seqinfo import SceneInfo
from data_pipelines.grouping import Grouping
from data_pipelines.scene import Scene
from data_pipelines.tracking.detections import Detections
from data_pipelines.tracking.following.duplicates import distinct

DATA = Path(os.environ.get("DATA", "data")).absolute()
BOXES = Path(os.environ["BOXES"]).absolute() if "BOXES" in os.environ else None
PETS = DATA / "pets09_s2l1"
PEERS_CONFIDENCES, PEERS_MARGINS = (0.7, 0.95), (0, 0.3)


def detected(path: Path, rate: float | None) -> Detections:
    video = Video(path)
    return gadjax.Detector(rate=rate, cache=BOXES).run(video, np.arange(len(video.numbers)) / video.fps)


def true_tracks(path: Path) -> Scene:
    """MOT16 marks with a 0 in the seventh column what isn't a pedestrian."""
    rows = np.loadtxt(path, delimiter=",")
    rows = rows[rows[:, 6] > 0] if path.parent.name.startswith("MOT16") else rows
    corners = np.hstack([rows[:, 2:4], rows[:, 2:4] + rows[:, 4:6]])
    return Scene.from_rows(path.parent.name, rows[:, 0], rows[:, 1].astype(int), corners)


def peers_tracks(name: str, found: Detections, video: Video) -> list[Scene]:
    """There is a result for each setting. Second boxes on one person are dropped first, as gadjax drops them."""
    import supervision
    import trackers

    kind = {"bytetrack": trackers.ByteTrackTracker, "botsort": trackers.BoTSORTTracker}[name]
    rate = video.fps / np.median(np.diff(found.looked_at))
    runs = [
        (kind(frame_rate=rate, track_activation_threshold=sure, high_conf_det_threshold=sure, iou=overlap), [])
        for sure, margin in itertools.product(PEERS_CONFIDENCES, PEERS_MARGINS)
        for overlap in [trackers.BIoU(buffer_ratio=margin)]
    ]
    rows_of = dict(zip(found.scene.frames, found.scene.rows_by_frame(), strict=True))
    for frame, image in zip(found.looked_at, video.read(found.looked_at.tolist()), strict=True):
        boxes, confidence = found.scene.row_box[rows_of[frame]], found.confidence[rows_of[frame]]
        kept = distinct(boxes, confidence >= found.sure)
        pixels = {"frame": np.asarray(image)[..., ::-1].copy()} if name == "botsort" else {}
        for tracker, rows in runs:
            given = supervision.Detections(boxes[kept], confidence=confidence[kept])
            tracked = tracker.update(given, timestamp=frame / video.fps, **pixels)
            if len(tracked):
                rows += [[frame, one, *box] for one, box in zip(tracked.tracker_id, tracked.xyxy, strict=True)]
    tables = (np.array(rows) for _, rows in runs)
    tables = (table[table[:, 1] >= 0] for table in tables)
    return [Scene.from_rows(name, table[:, 0], table[:, 1].astype(int), table[:, 2:]) for table in tables]


def scored(name: str, video: Path, first_frames: dict[str, int], rate: float | None = None) -> Figures:
    truth, found = true_tracks(video.parent / "gt.txt"), detected(video, rate)
    is_sure = found.confidence >= found.sure
    candidates = {
        "gadjax": [assembled(found, video, SceneInfo())],
        "bytetrack": peers_tracks("bytetrack", found, Video(video)),
        "botsort": peers_tracks("botsort", found, Video(video)),
        "each_box_a_person": [found.scene.only(is_sure).tidied()],
    }
    figures = {f"{name}_frames_detected": len(found.looked_at), f"{name}_sure_confidence": found.sure}
    for part, first_frame in first_frames.items():
        looked_at, frames = found.looked_at[found.looked_at >= first_frame], truth.frames[truth.frames >= first_frame]
        figures[f"{name}{part}_true_people"] = people_in(truth, frames)
        for tracker, results in candidates.items():
            tracks = max(results, key=lambda one, looked_at=looked_at: idf1(one, truth, looked_at))
            figures |= {
                f"{name}{part}_{tracker}_idf1_detected_frames": idf1(tracks, truth, looked_at),
                f"{name}{part}_{tracker}_idf1_all_frames": idf1(in_every_frame(tracks), truth, frames),
                f"{name}{part}_{tracker}_people": people_in(tracks, frames),
            }
    return figures


def mot(scratch: Path) -> Figures:
    return scored("mot", DATA / "mot/MOT16-11/video.mp4", {"": 1, "_rest": 301})


def sparse(scratch: Path) -> Figures:
    return scored("sparse", DATA / "mot/MOT16-11/video.mp4", {"": 1}, rate=1.1)


def tud(scratch: Path) -> Figures:
    return scored("tud", DATA / "mot/TUD-Stadtmitte/video.mp4", {"": 1})


def pets(scratch: Path) -> Figures:
    return scored("pets", PETS / "vtest.avi", {"": 1})


def pairs_in_frames(tracks: Scene, grouping: Grouping, truth: Scene) -> set[tuple[int, int, int]]:
    """Each is a frame and two true people who are grouped in it. A track stands for the person it mostly lies on."""
    counts = shared_boxes(tracks, truth, truth.frames)
    person = {track: int(row.argmax()) for track, row in zip(tracks.ids, counts, strict=True) if row.any()}
    pairs = set()
    for frame, rows in zip(tracks.frames.tolist(), tracks.rows_by_frame(), strict=True):
        in_view = {tracks.ids[place] for place in tracks.row_person[rows]} & set(person)
        for group in grouping.at(frame).groups:
            members = sorted({person[member] for member in in_view.intersection(group.members)})
            pairs |= {(frame, *pair) for pair in itertools.combinations(members, 2)}
    return pairs


def shaken(scratch: Path) -> Figures:
    truth, model = gadjax.read_scene(PETS / "gt.txt", PETS / "vtest.avi"), gadjax.load()
    if not (copy := (BOXES or scratch) / "shaken").exists():
        write_copy(truth, shaking, copy)
    figures, pairs = {}, {"true_tracks": pairs_in_frames(truth, model.predict(truth), truth)}
    for name, video in {"still": PETS / "vtest.avi", "shaken": copy / "video.mp4"}.items():
        tracks = gadjax.read_scene(video=video, detector=gadjax.Detector(cache=BOXES))
        grouping = model.predict(tracks)
        if name == "shaken":  # only for scoring are the boxes put back, by the true path
            back = np.array([inverted(view) for view in np.load(copy / "camera.npy")])
            boxes = moved_boxes(tracks.row_box, back[tracks.frames[tracks.row_time] - 1])
            tracks = dataclasses.replace(tracks, row_box=boxes)
        pairs[name] = pairs_in_frames(tracks, grouping, truth)
        figures |= {
            f"{name}_people": len(tracks.ids),
            f"{name}_groups": len({group.name for group in grouping.groups}),
            f"{name}_idf1_all_frames": idf1(tracks, truth, truth.frames),
        }
    for one, other in itertools.combinations(pairs, 2):
        shared, total = len(pairs[one] & pairs[other]), len(pairs[one]) + len(pairs[other])
        figures[f"f1_of_pairs_in_each_frame_{one}_and_{other}"] = 2 * shared / total
    return figures


if __name__ == "__main__":
    run_jobs(__doc__, [mot, sparse, tud, pets, shaken])
