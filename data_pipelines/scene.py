"""The one input type: tracks, with pixels and labels where there are some."""

import dataclasses
import itertools
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from jaxtyping import Bool, Float, Int

from data_pipelines.errors import InputError
from data_pipelines.footage.base import Footage
from data_pipelines.grouping import Group, Grouping, TrackId, id_order
from data_pipelines.terminal import printable

BODY_METRES = 1.7
"""How tall a person on the ground counts as."""
UNKNOWN_FACING = -1
MOTIONS = ("walking", "standing", "sitting", "queueing")
"""The activities that tracks alone can show."""
MOTION_LABELS = ("", *MOTIONS)
_ROW_FIELDS = (
    "row_time",
    "row_person",
    "row_box",
    "row_facing",
    "row_confidence",
    "row_angle",
    "row_group",
    "row_motion",
)

RowChoice = Bool[np.ndarray, " R"] | Int[np.ndarray, " S"] | slice


@dataclass(frozen=True)
class Reading:
    """How a user's tracks were read."""

    file: Path | None = None
    summary: str = ""
    """One line: the columns that were used and ignored, and the rows that were dropped."""
    columns: str | None = None
    """The layout that the user stated."""
    metres_per_unit: float | None = None
    """What ground positions were multiplied by."""
    counts_from_zero: bool = False
    """The video's first frame has the number 0, even if no row that was kept has."""


@dataclass(frozen=True, eq=False)
class Scene:
    """A recording or a clip of one. Boxes are stored as R rows in order of time, so absence costs no memory."""

    name: str
    """A clip's is `<video>/<clip>`."""
    ids: tuple[TrackId, ...]
    frames: Int[np.ndarray, " T"]
    """The numbers of the tracked frames, rising."""
    row_time: Int[np.ndarray, " R"]
    """Each row's place in `frames`."""
    row_person: Int[np.ndarray, " R"]
    """Each row's place in `ids`."""
    row_box: Float[np.ndarray, "R 4"]
    """Corners x1, y1, x2, y2, in pixels of `image_size`. On the ground, both corners are the position in metres."""
    image_size: tuple[int, int] | None = None
    """Width and height."""
    fps: float | None = None
    """Frame numbers per second."""
    footage: Footage | None = None
    truth: Grouping | None = None
    key_frame: int | None = None
    recording: "Scene | None" = None
    """For a clip of a single frame, the tracks of the whole sequence."""
    on_ground: bool = False
    panorama: bool = False
    """The image's right edge joins its left."""
    row_facing: Int[np.ndarray, " R"] | None = None
    """GroupTransformer's code, from 0 for right to 5 for right front."""
    row_confidence: Float[np.ndarray, " R"] | None = None
    annotated: "Scene | None" = None
    """Where these tracks are a tracker's, the true ones."""
    clock: Float[np.ndarray, " T"] | None = None
    """When each frame is shown, in seconds, where the frame rate varies."""
    notes: tuple[str, ...] = ()
    """What a reader of the results should know about the input."""
    reading: Reading = dataclasses.field(default_factory=Reading)
    row_angle: Float[np.ndarray, " R"] | None = None
    """The person faces (cos a, sin a) in the boxes' own x and y. It is in radians, and NaN where it is unknown."""
    row_group: Int[np.ndarray, " R"] | None = None
    """Labels made frame by frame. The rows of one frame that share a number are together, and 0 is unlabelled."""
    row_motion: Int[np.ndarray, " R"] | None = None
    """Each row's labelled place in `MOTION_LABELS`."""

    def __post_init__(self) -> None:
        # Both may hold a file's name, whose bytes need not be text.
        object.__setattr__(self, "name", printable(self.name))
        object.__setattr__(self, "notes", tuple(map(printable, self.notes)))
        if (fault := next(self._faults(), None)) is not None:
            raise InputError(f"The scene {self.name}: {fault}.")

    def _faults(self) -> Iterator[str]:
        rows, people = len(self.row_box), set(self.ids)
        if np.shape(self.row_box) != (rows, 4) or not np.isfinite(self.row_box).all():
            yield "row_box must be finite corners, as [R, 4]"
        for name in _ROW_FIELDS:
            if (column := getattr(self, name)) is not None and len(column) != rows:
                yield f"{name} has {len(column)} rows, and row_box {rows}"
        if len(people) < len(self.ids):
            yield "two people have the same id"
        if (self.frames[1:] <= self.frames[:-1]).any():
            yield "its frames must rise"
        if (self.row_time[1:] < self.row_time[:-1]).any():
            yield "its rows must be in order of time"
        if rows and not 0 <= self.row_time[0] <= self.row_time[-1] < len(self.frames):
            yield "row_time must be places in its frames"
        if rows and not 0 <= self.row_person.min() <= self.row_person.max() < len(self.ids):
            yield "row_person must be places in its ids"
        if self.clock is not None and len(self.clock) != len(self.frames):
            yield "its clock must have a time for each frame"
        if self.fps is not None and not 0 < self.fps < np.inf:
            yield f"its frame rate must be a positive number, not {self.fps}"
        if self.image_size is not None and not (len(self.image_size) == 2 and min(self.image_size) > 0):
            yield f"its image size must be a width and a height, not {self.image_size}"
        if self.truth is not None and not people.issuperset(self.truth.people):
            yield f"its labels name {next(one for one in self.truth.people if one not in people)}, who has no track"

    @classmethod
    def from_boxes(cls, name: str, boxes: Float[np.ndarray, "T N 4"], **fields: Any) -> "Scene":
        """From boxes that are NaN where a person is absent. Unless given, ids and frames count from 0."""
        if np.ndim(boxes) != 3:
            raise InputError(f"The scene {name}: boxes must be [T, N, 4], not {list(np.shape(boxes))}.")
        time, person = np.nonzero(np.isfinite(boxes).all(-1))
        fields = {"ids": tuple(range(boxes.shape[1])), "frames": np.arange(len(boxes))} | fields
        return cls(name, row_time=time, row_person=person, row_box=boxes[time, person].astype(float), **fields)

    @classmethod
    def from_rows(
        cls,
        name: str,
        frame: Int[np.ndarray, " R"],
        track: Sequence[TrackId] | Int[np.ndarray, " R"],
        box: Float[np.ndarray, "R 4"],
        **fields: Any,
    ) -> "Scene":
        """From rows in any order. Of a person's rows in one frame, the first is kept."""
        if isinstance(track, np.ndarray) and track.dtype.kind == "i" and ((track >= 0) & (track < len(track))).all():
            # Small numbers, which is how the readers pass ids, need no sorting.
            is_present = np.bincount(track) > 0
            ids: tuple[TrackId, ...] = tuple(np.flatnonzero(is_present).tolist())
            person = (np.cumsum(is_present) - 1)[track]
        else:
            tracks = track.tolist() if isinstance(track, np.ndarray) else track
            ids = tuple(sorted(set(tracks), key=id_order))
            place = {one: person for person, one in enumerate(ids)}
            person = np.fromiter(map(place.__getitem__, tracks), int, len(tracks))
        frames, time = np.unique(np.asarray(frame, int), return_inverse=True)
        _, rows = np.unique(time * len(ids) + person, return_index=True)
        fields |= {key: value[rows] for key, value in fields.items() if key in _ROW_FIELDS and value is not None}
        return cls(name, ids, frames, time[rows], person[rows], np.asarray(box, float).reshape(-1, 4)[rows], **fields)

    @property
    def video(self) -> str:
        """The name of the video that this is, or is a clip of. Folds and intervals keep a video's clips together."""
        return self.name.partition("/")[0]

    @property
    def feet(self) -> Float[np.ndarray, "R 2"]:
        return np.stack([(self.row_box[:, 0] + self.row_box[:, 2]) / 2, self.row_box[:, 3]], axis=1)

    @property
    def heights(self) -> Float[np.ndarray, " R"]:
        if self.on_ground:
            return np.full(len(self.row_box), BODY_METRES)
        return np.maximum(self.row_box[:, 3] - self.row_box[:, 1], 1e-6)

    @property
    def period(self) -> float:
        """The x at which a panorama begins again, and 0 for any other scene."""
        return self.image_size[0] if self.panorama and self.image_size else 0

    def frame_rate(self) -> float:
        if self.fps is None:
            raise InputError(f"{self.name}: the frame rate is unknown. Give --fps, or frameRate in seqinfo.ini.")
        return self.fps

    @property
    def seconds(self) -> Float[np.ndarray, " T"]:
        """Since the first tracked frame."""
        return (
            (self.frames - self.frames[:1]) / self.frame_rate() if self.clock is None else self.clock - self.clock[:1]
        )

    def noting(self, note: str) -> "Scene":
        return dataclasses.replace(self, notes=tuple(dict.fromkeys([*self.notes, note])))

    def size_of_image(self) -> tuple[int, int]:
        """For the models that read boxes as parts of an image."""
        if self.on_ground:
            raise InputError(
                f"{self.name} has ground positions, and this model needs boxes. The bundled one takes both."
            )
        if self.image_size is None:
            raise InputError(
                f"{self.name}: the image size is unknown. Give a video, --image-size, or imWidth and imHeight in "
                "seqinfo.ini."
            )
        return self.image_size

    def together(self, groups: Iterable[Group]) -> list[tuple[int, int] | None]:
        """For each group, the first and the last frame that hold two of its members."""
        seen = self._frames_by_person()
        spans = []
        for group in groups:
            frames = np.sort(np.concatenate([seen[member] for member in group.members]))
            shared = frames[1:][np.diff(frames) == 0]
            # Tracks that are sampled in turns share time, but no frame.
            shared = shared if len(shared) else frames
            spans.append((int(shared[0]), int(shared[-1])) if len(shared) else None)
        return spans

    def sizes(self, groups: Iterable[Group]) -> list[int]:
        """The most members that each group has at once. The fragments of one person's track count as one."""
        spans = {track: seen[[0, -1]] for track, seen in self._frames_by_person().items() if len(seen)}
        sizes = []
        for group in groups:
            first, last = np.sort([spans[member] for member in group.members], axis=0).T
            moments = first.clip(*group.frames) if group.frames else first
            sizes.append(int((first.searchsorted(moments, "right") - last.searchsorted(moments)).max()))
        return sizes

    def timed(self, grouping: Grouping) -> Grouping:
        """With each group's frames, and without the groups whose members never meet."""
        groups = zip(grouping.groups, self.together(grouping.groups), self.sizes(grouping.groups), strict=True)
        return Grouping.among(
            self.ids, (dataclasses.replace(one, frames=span) for one, span, size in groups if size > 1)
        )

    def rows_by_person(self) -> dict[TrackId, Int[np.ndarray, " F"]]:
        ends = np.cumsum(np.bincount(self.row_person, minlength=len(self.ids)))
        return dict(zip(self.ids, np.split(np.argsort(self.row_person, kind="stable"), ends), strict=False))

    def rows_by_frame(self) -> list[slice]:
        bounds = self.row_time.searchsorted(range(len(self.frames) + 1)).tolist()
        return [*itertools.starmap(slice, itertools.pairwise(bounds))]

    def _frames_by_person(self) -> dict[TrackId, Int[np.ndarray, " F"]]:
        return {track: self.frames[self.row_time[rows]] for track, rows in self.rows_by_person().items()}

    def only(self, rows: RowChoice, **changes: Any) -> "Scene":
        """With these rows alone. Unless `changes` replaces them, the people and frames stay, with a row or without."""
        columns = {name: column[rows] for name in _ROW_FIELDS if (column := getattr(self, name)) is not None}
        return dataclasses.replace(self, **columns | changes)

    def boxes(self) -> Float[np.ndarray, "T N 4"]:
        """NaN where a person is absent."""
        boxes = np.full((len(self.frames), len(self.ids), 4), np.nan, np.float32)
        boxes[self.row_time, self.row_person] = self.row_box
        return boxes

    def clips(self, seconds: float) -> list["Scene"]:
        """Consecutive windows of at most this length, leaving out those with no tracked frame."""
        if not len(self.frames):
            return [self]
        window = (self.seconds + 1e-9) // seconds
        edges = [0, *(np.flatnonzero(np.diff(window)) + 1), len(self.frames)]
        clips = [self.cut(start, stop) for start, stop in itertools.pairwise(edges)]
        return clips if len(clips) > 1 else [dataclasses.replace(clips[0], name=self.name)]

    def cut(self, start: int, stop: int) -> "Scene":
        """The frames at these places, with the people who are in them."""
        rows = slice(*np.searchsorted(self.row_time, [start, stop]))
        people, row_person = np.unique(self.row_person[rows], return_inverse=True)
        clip = self.only(
            rows,
            name=f"{self.name}/{self.frames[start]}",
            ids=tuple(self.ids[person] for person in people),
            frames=self.frames[start:stop],
            clock=None if self.clock is None else self.clock[start:stop],
            row_time=self.row_time[rows] - start,
            row_person=row_person,
            truth=None,
        )
        return clip if self.truth is None else dataclasses.replace(clip, truth=clip.main_groups(self.truth))

    def until(self, frame: int) -> "Scene":
        return self.only(self.frames[self.row_time] <= frame).tidied()

    def tidied(self) -> "Scene":
        """Without the people and frames that have no row, and with each frame's rows in order of person."""
        scene = self.only(np.lexsort((self.row_person, self.row_time)))
        (people, row_person), (times, row_time) = (
            np.unique(places, return_inverse=True) for places in (scene.row_person, scene.row_time)
        )
        ids = tuple(self.ids[person] for person in people)
        return dataclasses.replace(
            scene,
            ids=ids,
            frames=self.frames[times],
            clock=None if self.clock is None else self.clock[times],
            row_time=row_time,
            row_person=row_person,
            truth=self.truth and self.truth.within(ids),
        )

    def main_groups(self, grouping: Grouping) -> Grouping:
        """Each person is put in the group where they spend most frames here, unless they are mostly alone."""
        seen = self._frames_by_person()
        spent: dict[TrackId, Counter[int]] = {track: Counter() for track in self.ids}
        activities: dict[int, Counter[str]] = {}
        for lineage, group in zip(grouping.lineages(), grouping.groups, strict=True):
            first, last = group.frames or (-np.inf, np.inf)
            for member in filter(seen.__contains__, group.members):
                frames = int(((seen[member] >= first) & (seen[member] <= last)).sum())
                spent[member][lineage] += frames
                activities.setdefault(lineage, Counter())[group.activity] += frames
        members: dict[int, list[TrackId]] = {}
        for track, in_groups in spent.items():
            if in_groups and 2 * in_groups.total() >= len(seen[track]):
                members.setdefault(in_groups.most_common(1)[0][0], []).append(track)
        groups = (Group(tuple(tracks), activities[main].most_common(1)[0][0]) for main, tracks in members.items())
        return Grouping.among(self.ids, groups).at_least(2)


def truth_of(scene: Scene) -> Grouping:
    if scene.truth is None:
        raise InputError(f"{scene.name} has no labels. Add a groups.csv to its folder.")
    return scene.truth
