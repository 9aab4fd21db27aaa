"""The Café data set (Kim et al., ECCV 2024)."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Literal, NotRequired, TypedDict

import numpy as np
from jaxtyping import Float

from data_pipelines.dataset import DataSet
from data_pipelines.datasets.locating import locate
from data_pipelines.errors import Faults, InputError, check_choice, suggestion
from data_pipelines.footage.frame_folder import FrameFolder
from data_pipelines.formats import pickles
from data_pipelines.formats.tables import expected_fields, read_json
from data_pipelines.grouping import Group, Grouping
from data_pipelines.scene import Scene
from data_pipelines.terminal import track

ACTIVITIES = ("Queueing", "Ordering", "Eating/Drinking", "Working/Studying", "Fighting", "TakingSelfie")
VIDEOS = range(1, 25)
VIEWS = 4
"""Each place is filmed by this many cameras at once, whose videos have consecutive numbers."""
HELD_OUT = {
    "view": {"validation": range(3, 25, 4), "test": range(4, 25, 4)},
    "place": {"validation": range(13, 17), "test": range(5, 9)},
}
IMAGE_SIZE = (1920, 1080)
FPS = 29.9
SYNTHETIC_MARK = "SYNTHETIC.txt"
HARD_MARK = "HARD.txt"
"""A generated café of the hard setting has this file too."""
_TRACKS_FILE = "gt_tracks.pkl"
_MOST_FRAMES = 10_000
_FEWEST_CLIPS_OF_THE_WHOLE = 5_000
"""The real data set has more, and one that is only made in its layout seldom does."""
_LARGEST_NORMALISED_CORNER = 10

_HOW_TO_GET = """Café (about 150 GB) is available from its authors: https://cvlab.postech.ac.kr/research/CAFE
Unpack it and pass --config.data.root=DIR, where DIR or a folder below it holds:
  gt_tracks.pkl
  <video 1..24>/<clip>/ann.json
  <video 1..24>/<clip>/images/frames_<n>.jpg
To try gadjax without it, train with --config demo, which generates a small synthetic café."""


_ClipKey = tuple[int, int]
"""It is the numbers of a video and of a clip in it."""


class _Shape(TypedDict):
    frame: int


class _Attribute(TypedDict):
    value: dict[str, str] | Literal[""]


class _Figure(TypedDict):
    """An `ann.json` has one of these for each person."""

    label: str
    shapes: NotRequired[list[_Shape]]
    attributes: list[_Attribute]


def read_cafe(root: Path, split: str, pixels: bool = True, hard: bool | None = None) -> DataSet:
    """The clips at or below `root` are named `<video>/<clip>`. A person's id is their place in `figures`, from 1.

    `hard` says which setting of the generated café is expected, where one is.
    """
    check_choice("data.split", split, HELD_OUT)
    root = locate(root, "Café", _holds_cafe) or root
    folders = _clip_folders(root)
    if not folders or not (root / _TRACKS_FILE).is_file():
        raise InputError(f"Found no {_TRACKS_FILE if folders else 'Café data'} in {root}.\n{_HOW_TO_GET}")
    synthetic, is_hard = (root / SYNTHETIC_MARK).exists(), (root / HARD_MARK).exists()
    title = "Hard synthetic café" if is_hard else "Synthetic café" if synthetic else "Café"
    if hard is not None and hard != is_hard:
        raise InputError(
            f"{root} holds {'the' if is_hard else 'no'} hard café, but data.hard_cafe is {str(hard).lower()}. "
            f"Pass --config.data.hard_cafe={str(is_hard).lower()}, or another --config.data.root."
        )

    tracks, faults = _read_tracks(root / _TRACKS_FILE), Faults()
    part_of = {video: part for part, videos in HELD_OUT[split].items() for video in videos}
    splits: dict[str, list[Scene]] = {"train": [], "validation": [], "test": []}
    for (video, clip), folder in track(sorted(folders.items()), "Reading Café"):
        with faults.gather():
            frames, key_frame, truth = _read_annotation(folder / "ann.json")
            footage = FrameFolder(folder / "images", {frame: f"frames_{frame}.jpg" for frame in frames})
            if pixels:
                with faults.gather():
                    footage.check(frames)
            people = len(truth.people)
            scene = Scene.from_boxes(
                f"{video}/{clip}",
                _normalised_boxes(tracks.get((video, clip)), frames, people, folder) * np.tile(IMAGE_SIZE, 2),
                ids=tuple(range(1, people + 1)),
                frames=np.array(frames, int),
                image_size=IMAGE_SIZE,
                fps=FPS,
                footage=footage if pixels else None,
                truth=truth,
                key_frame=key_frame,
            )
            splits[part_of.get(video, "train")].append(scene)
    faults.raise_any(root)

    notes = _notes_on_absent_clips(set(folders), set(tracks))
    name = f"{title}, split by {split}"
    is_whole = not notes and not synthetic and len(folders) > _FEWEST_CLIPS_OF_THE_WHOLE
    protocol = f"{split}/test" if is_whole else ""
    places = {str(video): str((video - 1) // VIEWS) for video in VIDEOS} if split == "place" else {}
    return DataSet(name, "cafe", ACTIVITIES, splits, synthetic, notes, protocol=protocol, places=places)


def _holds_cafe(folder: Path) -> bool:
    """A copy that lacks its tracks counts too, so that the message can say what it lacks."""
    videos = [folder / str(video) for video in VIDEOS if (folder / str(video)).is_dir()]
    if videos and (folder / _TRACKS_FILE).is_file():
        return True
    return any(any(video.glob("*/ann.json")) for video in videos)


def _clip_folders(root: Path) -> dict[_ClipKey, Path]:
    return {
        (int(folder.parent.name), int(folder.name)): folder
        for folder in root.glob("*/*/")
        if folder.name.isdecimal() and folder.parent.name.isdecimal() and int(folder.parent.name) in VIDEOS
    }


def _notes_on_absent_clips(with_folder: set[_ClipKey], with_tracks: set[_ClipKey]) -> tuple[str, ...]:
    if absent_videos := sorted(set(VIDEOS) - {video for video, _ in with_folder}):
        return (f"Only part of Café: videos {', '.join(map(str, absent_videos))} are absent.",)
    if absent_clips := with_tracks - with_folder:
        return (f"Only part of Café: {len(absent_clips)} clips of {_TRACKS_FILE} have no folder.",)
    return ()


def _read_tracks(path: Path) -> dict[_ClipKey, object]:
    try:
        with path.open("rb") as file:
            return {(int(video), int(clip)): frames for (video, clip), frames in pickles.load_data(file).items()}
    except Exception as error:  # a damaged pickle can raise nearly anything
        raise InputError(f"{path} is not a pickled mapping from (video, clip) to tracks: {error}") from None


def _normalised_boxes(tracks: object, frames: range, people: int, folder: Path) -> Float[np.ndarray, "T N 4"]:
    """The corners are shares of the image, and NaN where a person is absent."""
    boxes = np.full((len(frames), people, 4), np.nan)
    if not people:
        return boxes
    if tracks is None:
        raise InputError(f"{folder}: {_TRACKS_FILE} has no tracks for this clip")
    try:
        by_frame = _rows_by_frame(tracks)
        for time, frame in enumerate(frames):
            rows = np.asarray(by_frame.get(frame, ()), float)
            if rows.size:
                ids, x1, _, _, y2 = rows.T
                is_figure = (ids >= 1) & (ids <= people)
                is_absent = (x1 < 0) & (y2 < 0)
                kept = is_figure & ~is_absent
                boxes[time, ids[kept].astype(int) - 1] = rows[kept, 1:]
    except TypeError, ValueError:
        raise InputError(f"{folder}: its rows in {_TRACKS_FILE} are not (id, x1, y1, x2, y2)") from None
    if (np.abs(boxes) > _LARGEST_NORMALISED_CORNER).any():
        raise InputError(f"{folder}: its boxes in {_TRACKS_FILE} are in pixels. Divide them by the image's size.")
    return boxes


def _rows_by_frame(tracks: object) -> Mapping[int, object]:
    """A clip's tracks may be pickled as a mapping from frame numbers, or as a list of all frames."""
    if isinstance(tracks, Mapping):
        return tracks
    if isinstance(tracks, Iterable):
        return dict(enumerate(tracks))
    raise TypeError(type(tracks))


def _read_annotation(path: Path) -> tuple[range, int | None, Grouping]:
    """The file gives the frame numbers, the key frame and the labels."""
    with expected_fields(path):
        annotation = read_json(path)
        count, spacing = int(annotation["framesCount"]), int(annotation["framesEach"])
        figures: list[_Figure] = annotation["figures"]
        if not (1 <= count <= _MOST_FRAMES and spacing >= 1):
            raise ValueError(f"framesCount must be 1 to {_MOST_FRAMES}, and framesEach at least 1")
        key_frame = next((int(figure["shapes"][0]["frame"]) for figure in figures if figure.get("shapes")), None)
        return range(0, count * spacing, spacing), key_frame, _labels(figures)


def _labels(figures: list[_Figure]) -> Grouping:
    """A group has the first activity that a member gives. Where none gives one, they are all outliers."""
    members: dict[int, list[int]] = {}
    activities: dict[int, str] = {}
    for person, figure in enumerate(figures, 1):
        if (number := _group_number(figure)) is None:
            continue
        members.setdefault(number, []).append(person)
        if activity := _activity(figure):
            activities.setdefault(number, activity)
    groups = (Group(tuple(people), activities[number]) for number, people in members.items() if number in activities)
    return Grouping.among(range(1, len(figures) + 1), groups)


def _group_number(figure: _Figure) -> int | None:
    label = figure["label"].strip()
    if label.casefold() == "individual":
        return None
    if not (digits := re.search(r"\d+$", label)):
        raise ValueError(f"the label {label!r} is not 'individual' and doesn't end in a group's number")
    return int(digits[0])


def _activity(figure: _Figure) -> str | None:
    value = figure["attributes"][0]["value"] if figure["attributes"] else None
    if not value or not (name := value["key"].strip()):
        return None
    for activity in ACTIVITIES:
        if activity.casefold() == name.casefold():
            return activity
    raise ValueError(f"unknown activity {name!r}. {suggestion(name, ACTIVITIES)}")
