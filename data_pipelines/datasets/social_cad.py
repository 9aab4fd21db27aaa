"""Social-CAD (Ehsanpour et al., ECCV 2020): one clip for each annotated frame, named `<sequence>/<frame>`."""

import dataclasses
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from jaxtyping import Int

from data_pipelines.dataset import DataSet
from data_pipelines.datasets.frame_labels import row_groups, row_motions
from data_pipelines.errors import Faults, InputError, check_choice
from data_pipelines.footage.frame_folder import FrameFolder
from data_pipelines.formats.tables import read_table
from data_pipelines.grouping import Group, Grouping, TrackId
from data_pipelines.scene import Scene, truth_of

ACTIVITIES = ("NA", "Crossing", "Waiting", "Queueing", "Walking", "Talking")
_MOTION_OF_ACTIVITY = {"Crossing": "walking", "Waiting": "standing", "Talking": "standing"}
SEQUENCES = range(1, 45)
HELD_OUT = {"validation": (12, 13, 14, 26, 27), "test": (5, 6, 7, 8, 9, 10, 11, 15, 16, 25, 28, 29)}
_FPS = 30.0  # assumed: the labels don't give it
_IMAGE_SIZE, _WIDE_IMAGE_SIZE = (720, 480), (800, 450)
_WIDE_SEQUENCES = (15, 20, 21, 22, 23, 24)
_LENGTHS = (
    *(302, 347, 194, 257, 536, 401, 968, 221, 356, 302, 1813, 1084, 851, 723, 464, 1021, 905, 600, 203, 342, 650, 361),
    *(311, 321, 617, 734, 1804, 470, 635, 356, 690, 194, 193, 395, 707, 914, 1049, 653, 518, 401, 707, 420, 410, 356),
)
"""Each sequence has this many frames."""
_PAPERS_FOLLOWING_FRAMES = 9
_CORNERS = ("x1", "y1", "x2", "y2")
_LAYOUT = ("frame", *_CORNERS, "action", "activity", "track", "group")

_HOW_TO_GET = """Social-CAD's labels are at https://github.com/mahsaep/Social-human-activity-understanding-and-grouping
Pass --config.data.root=DIR, where DIR holds 1_annotations.txt to 44_annotations.txt.
A model with pixels also needs the Collective Activity frames there, as seq01/frame0001.jpg and so on."""


def read_social_cad(root: Path, split: str = "all", pixels: bool = False) -> DataSet:
    """`split` is `all`, or `paper` for the frames that have nine more after them."""
    check_choice("data.split", split, ("all", "paper"))
    files, faults = annotation_files(root), Faults()
    splits: dict[str, list[Scene]] = {"train": [], "validation": [], "test": []}
    for sequence, path in files.items():
        part = next((part for part, sequences in HELD_OUT.items() if sequence in sequences), "train")
        with faults.gather():
            clips = read_annotations(path, sequence)
            if split == "paper":
                last_frame = _LENGTHS[sequence - 1] - _PAPERS_FOLLOWING_FRAMES
                clips = [clip for clip in clips if clip.frames[0] <= last_frame]
            splits[part] += _with_footage(clips, root / f"seq{sequence:02}") if pixels else clips
    faults.raise_any(root)
    absent = [str(sequence) for sequence in SEQUENCES if sequence not in files]
    notes = (f"Only part of Social-CAD: sequences {', '.join(absent)} are absent.",) if absent else ()
    return DataSet("Social-CAD", "social_cad", ACTIVITIES, splits, notes=notes)


def image_size_of(sequence: int) -> tuple[int, int]:
    return _WIDE_IMAGE_SIZE if sequence in _WIDE_SEQUENCES else _IMAGE_SIZE


def _with_footage(clips: list[Scene], folder: Path) -> list[Scene]:
    frames = [int(clip.frames[0]) for clip in clips]
    footage = FrameFolder(folder, {frame: f"frame{frame:04}.jpg" for frame in frames})
    footage.check(frames)
    recording = clips[0].recording if clips else None
    if recording is not None:
        # The footage has only the clips' frames, so the recording must end with them.
        recording = dataclasses.replace(recording.cut(0, len(clips)), name=recording.name, footage=footage)
    return [dataclasses.replace(clip, footage=footage, recording=recording) for clip in clips]


def annotation_files(root: Path) -> dict[int, Path]:
    files = {}
    for path in root.glob("*"):
        match = re.fullmatch(r"(\d+)_annotations\.txt", path.name, re.IGNORECASE)
        if match and int(match[1]) in SEQUENCES:
            files[int(match[1])] = path
    if not files:
        raise InputError(f"Found no Social-CAD annotations in {root}.\n{_HOW_TO_GET}")
    return dict(sorted(files.items()))


def read_annotations(path: Path, sequence: int) -> list[Scene]:
    """A track id that a frame repeats is another person, `<id>#2`. A group takes its members' commonest activity."""
    table = read_table(path, _LAYOUT)
    frame, track, group = (table.integers(name) for name in ("frame", "track", "group"))
    activity = table.integers("activity", 0, len(ACTIVITIES) - 1)
    boxes = np.stack([table.numbers(name) for name in _CORNERS], axis=1)
    # Of two people with one id, the one on the left keeps it, whatever the order of the lines.
    order = np.lexsort((boxes[:, 0], track))
    clips = []
    labels: list[tuple[TrackId, int]] = []
    for number in np.unique(frame):
        rows = order[frame[order] == number]
        ids = _distinct_ids(track[rows])
        labels += zip(ids, group[rows].tolist(), strict=True)
        groups = []
        for label in np.unique(group[rows]):
            members = np.flatnonzero(group[rows] == label)
            groups.append(Group(tuple(ids[member] for member in members), _commonest(activity[rows[members]])))
        own = {person: (ACTIVITIES[label],) for person, label in zip(ids, activity[rows], strict=True)}
        clips.append(
            Scene.from_boxes(
                f"{sequence}/{number}",
                boxes[None, rows],
                ids=tuple(ids),
                frames=np.array([number]),
                image_size=image_size_of(sequence),
                truth=Grouping(tuple(groups), actions=own),
            )
        )
    recording = _join(str(sequence), clips, labels)
    return [dataclasses.replace(clip, recording=recording) for clip in clips]


def _distinct_ids(tracks: Int[np.ndarray, " N"]) -> list[TrackId]:
    ids: list[TrackId] = []
    seen: Counter[int] = Counter()
    for track in tracks.tolist():
        seen[track] += 1
        ids.append(track if seen[track] == 1 else f"{track}#{seen[track]}")
    return ids


def _commonest(activities: Int[np.ndarray, " N"]) -> str:
    """A tie goes to the later class, so that NA never wins one."""
    votes = Counter(activities.tolist())
    return ACTIVITIES[max(votes, key=lambda activity: (votes[activity], activity))]


def _join(name: str, clips: Sequence[Scene], labels: Sequence[tuple[TrackId, int]]) -> Scene:
    frame = np.array([clip.frames[0] for clip in clips for _ in clip.ids])
    boxes = np.array([box for clip in clips for box in clip.row_box])
    size = clips[0].image_size if clips else None
    group = np.array([number for clip in clips for number in row_groups(clip, truth_of(clip))], int)
    motion = np.array([one for clip in clips for one in row_motions(clip, truth_of(clip), _MOTION_OF_ACTIVITY)], int)
    tracks = [track for track, _ in labels]
    scene = Scene.from_rows(name, frame, tracks, boxes, image_size=size, fps=_FPS, row_group=group, row_motion=motion)
    return dataclasses.replace(scene, truth=Grouping.by_votes(scene.ids, labels))


def write_annotations(folder: Path, clips: Sequence[Scene], groupings: Sequence[Grouping]) -> None:
    """Each sequence gets one file. An outlier is written as a group of one with the class NA."""
    lines: dict[str, list[str]] = {}
    for clip, grouping in zip(clips, groupings, strict=True):
        boxes = dict(zip(clip.ids, clip.boxes()[0].round().astype(int).tolist(), strict=True))
        for number, group in enumerate(grouping.without_outliers(ACTIVITIES[0]).groups, 1):
            activity = ACTIVITIES.index(group.activity)
            action = activity + 1  # the same classes, counted from 1
            for member in group.members:
                track, _, _ = str(member).partition("#")
                row = (clip.frames[0], *boxes[member], action, activity, track, number)
                lines.setdefault(clip.video, []).append("\t".join(map(str, row)) + "\n")
    folder.mkdir()
    for sequence, rows in lines.items():
        (folder / f"{sequence}_annotations.txt").write_text("".join(rows))
