"""The JRDB toolkit's text format: `sequence frame x1 y1 x2 y2 group action last`, with one clip for each key frame."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from jaxtyping import Bool, Float, Int

from data_pipelines.formats.tables import read_table
from data_pipelines.grouping import Group, Grouping, TrackId
from data_pipelines.scene import Scene

IMAGE_SIZE = (3760, 480)
CORNERS = ("x1", "y1", "x2", "y2")
LAYOUT = ("sequence", "frame", *CORNERS, "group", "action", "last", "track")
SPELLINGS = {"last": ("score", "difficulty")}
_IGNORED_DIFFICULTY = 2
_ANY_ACTION = 1
"""The format needs an action, and the scores of groups ignore it."""


def numbered_groups(people: Sequence[TrackId], numbers: Int[np.ndarray, " N"]) -> Grouping:
    """A person alone is a group too, named by its number as all are: the toolkit's ties depend on those."""
    members: dict[int, list[TrackId]] = {}
    for person, number in zip(people, numbers.tolist(), strict=True):
        members.setdefault(number, []).append(person)
    return Grouping(tuple(Group(tuple(tracks), name=str(number)) for number, tracks in members.items()))


def read_jrdb_text(path: Path, is_truth: bool) -> list[Scene]:
    """A box's confidence is its score, or in the truth 0 if it is too difficult to count."""
    table = read_table(path, LAYOUT, SPELLINGS)
    keys = pd.DataFrame({name: table.integers(name, low=0) for name in ("sequence", "frame")})
    boxes, group = np.stack([table.numbers(name) for name in CORNERS], axis=1), table.integers("group", low=0)
    is_inverted = (boxes[:, 2:] - boxes[:, :2]).min(1) < 0
    table.refuse(is_inverted, "the box ends before it starts. Columns 3 to 6 are x1 y1 x2 y2.")
    last = table.numbers("last", default=0)
    confidence = (last < _IGNORED_DIFFICULTY).astype(float) if is_truth else last
    return [
        Scene.from_boxes(
            f"{sequence}/{frame}",
            boxes[None, rows],
            frames=np.array([frame]),
            row_confidence=confidence[rows],
            image_size=IMAGE_SIZE,
            panorama=True,
            truth=numbered_groups(range(len(rows)), group[rows]),
        )
        for (sequence, frame), rows in keys.groupby(["sequence", "frame"]).indices.items()
    ]


def in_key_frame(clip: Scene) -> Bool[np.ndarray, " R"]:
    return clip.frames[clip.row_time] == (clip.frames[-1] if clip.key_frame is None else clip.key_frame)


def key_rows(
    clip: Scene, grouping: Grouping
) -> tuple[Float[np.ndarray, "N 4"], Int[np.ndarray, " N"], Float[np.ndarray, " N"]]:
    """This returns the key frame's boxes, with their group numbers and confidences."""
    rows, whole = in_key_frame(clip), grouping.without_outliers()
    names = [group.name for group in whole.groups]
    numbers = [int(name) for name in names] if all(name.isdecimal() for name in names) else whole.numbers
    number_of: dict[TrackId, int] = {}
    for group, number in zip(whole.groups, numbers, strict=True):
        number_of |= dict.fromkeys(group.members, number)
    row_group = np.array([number_of[clip.ids[person]] for person in clip.row_person[rows]], int)
    confidence = np.ones(rows.sum()) if clip.row_confidence is None else clip.row_confidence[rows]
    return clip.row_box[rows], row_group, confidence


def write_jrdb_text(
    path: Path, clips: Sequence[Scene], groupings: Sequence[Grouping], is_truth: bool, with_tracks: bool = False
) -> None:
    with path.open("w") as file:
        for clip, grouping in zip(clips, groupings, strict=True):
            sequence_and_frame = clip.name.replace("/", " ")
            people = clip.row_person[in_key_frame(clip)]
            for box, group, confidence, person in zip(*key_rows(clip, grouping), people, strict=True):
                difficulty = _IGNORED_DIFFICULTY if confidence == 0 else 0
                values = (*box, group, _ANY_ACTION, difficulty if is_truth else confidence)
                track = [clip.ids[person]] if with_tracks else []
                print(sequence_and_frame, *(f"{value:.10g}" for value in values), *track, file=file)
