"""The one input type: tracks, with pixels and labels where there are some."""

import dataclasses
import itertools
from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np
from jaxtyping import Float, Int

from data_pipelines.errors import InputError
from data_pipelines.footage import Footage
from data_pipelines.grouping import Group, Grouping, TrackId


@dataclass(frozen=True, eq=False)
class Scene:
    """A recording or a clip of one. Boxes are stored as R rows in order of time, so absence costs no memory."""

    name: str
    ids: tuple[TrackId, ...]
    frames: Int[np.ndarray, " T"]
    """The numbers of the tracked frames, rising."""
    row_time: Int[np.ndarray, " R"]
    """Each row's place in `frames`."""
    row_person: Int[np.ndarray, " R"]
    """Each row's place in `ids`."""
    row_box: Float[np.ndarray, "R 4"]
    """Corners x1, y1, x2, y2, in pixels of `image_size`."""
    image_size: tuple[int, int] | None = None
    """Width and height."""
    fps: float | None = None
    """Frame numbers per second."""
    footage: Footage | None = None
    truth: Grouping | None = None
    key_frame: int | None = None
    recording: "Scene | None" = None
    """For a clip of a single frame, the tracks of the whole sequence."""

    @classmethod
    def from_boxes(cls, name: str, boxes: Float[np.ndarray, "T N 4"], **fields: Any) -> "Scene":
        """From boxes that are NaN where a person is absent. Unless given, ids and frames count from 0."""
        time, person = np.nonzero(np.isfinite(boxes).all(-1))
        fields = {"ids": tuple(range(boxes.shape[1])), "frames": np.arange(len(boxes))} | fields
        return cls(name, row_time=time, row_person=person, row_box=boxes[time, person].astype(np.float32), **fields)

    def boxes(self) -> Float[np.ndarray, "T N 4"]:
        """NaN where a person is absent."""
        boxes = np.full((len(self.frames), len(self.ids), 4), np.nan, np.float32)
        boxes[self.row_time, self.row_person] = self.row_box
        return boxes

    def clips(self, seconds: float) -> list["Scene"]:
        """Consecutive windows of at most this length, leaving out those with no tracked frame."""
        if not len(self.frames):
            return [self]
        if self.fps is None:
            raise InputError(f"{self.name}: the frame rate is unknown. Give frameRate in seqinfo.ini.")
        window = (self.frames - self.frames[0]) // (seconds * self.fps)
        edges = [0, *(np.flatnonzero(np.diff(window)) + 1), len(self.frames)]
        clips = [self._cut(start, stop) for start, stop in itertools.pairwise(edges)]
        return clips if len(clips) > 1 else [dataclasses.replace(clips[0], name=self.name)]

    def _cut(self, start: int, stop: int) -> "Scene":
        rows = slice(*np.searchsorted(self.row_time, [start, stop]))
        people, row_person = np.unique(self.row_person[rows], return_inverse=True)
        clip = dataclasses.replace(
            self,
            name=f"{self.name}/{self.frames[start]}",
            ids=tuple(self.ids[person] for person in people),
            frames=self.frames[start:stop],
            row_time=self.row_time[rows] - start,
            row_person=row_person,
            row_box=self.row_box[rows],
        )
        return clip if self.truth is None else dataclasses.replace(clip, truth=clip.main_groups(self.truth))

    def main_groups(self, grouping: Grouping) -> Grouping:
        """Each person in the group in which they spend most of their frames here, unless they are mostly alone.

        Stretches count as one group when they have the same activity, and the same name or else the same members.
        """
        order = np.argsort(self.row_person, kind="stable")
        ends = np.cumsum(np.bincount(self.row_person, minlength=len(self.ids)))
        seen = dict(zip(self.ids, np.split(self.frames[self.row_time[order]], ends), strict=False))
        spent: dict[TrackId, Counter[tuple | None]] = {track: Counter() for track in self.ids}
        for group in grouping.groups:
            first, last = group.frames or (-np.inf, np.inf)
            key = group.name or frozenset(group.members), group.activity
            for member in filter(seen.__contains__, group.members):
                spent[member][key] += int(((seen[member] >= first) & (seen[member] <= last)).sum())
        members: dict[tuple, list[TrackId]] = {}
        for track, frames in spent.items():
            frames[None] = len(seen[track]) - frames.total()
            if (main := frames.most_common(1)[0][0]) is not None:
                members.setdefault(main, []).append(track)
        groups = (Group(tuple(tracks), activity) for (_, activity), tracks in members.items())
        return Grouping.among(self.ids, groups).at_least(2)


@dataclass(frozen=True)
class DataSet:
    name: str
    benchmark: str
    """Which metrics and file format go with it."""
    activities: tuple[str, ...]
    splits: dict[str, list[Scene]]
    """Labelled clips under `train`, `validation` and `test`."""
    synthetic: bool = False
    notes: tuple[str, ...] = ()
    """What a reader of the results should know about the data."""

    @property
    def clips(self) -> list[Scene]:
        return [clip for split in self.splits.values() for clip in split]


def truth_of(scene: Scene) -> Grouping:
    if scene.truth is None:
        raise InputError(f"{scene.name} has no labels. Add a groups.csv to its folder.")
    return scene.truth
