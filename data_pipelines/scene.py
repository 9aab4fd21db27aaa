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

from data_pipelines.camera.path import CameraPath
from data_pipelines.errors import InputError
from data_pipelines.footage.base import Footage
from data_pipelines.geometry.chunks import between, split_by_person
from data_pipelines.grouping import Group, Grouping, TrackId, id_order
from data_pipelines.terminal import printable

BODY_METRES = 1.7
"""How tall a person on the ground counts as."""
UNKNOWN_FACING = -1
MOTIONS = ("walking", "standing", "sitting", "queueing")
"""The activities that tracks alone can show."""
MOTION_LABELS = ("", *MOTIONS)
_SAMPLE_ROWS = 1 << 20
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
    """A recording or a clip of one. Boxes are stored as R rows in order of time, so absence costs no memory.

    The rows of a very long file have 32 bits to a number, and `cut` gives pieces of it with the usual 64.
    """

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
    origin: tuple[float, float] = (0, 0)
    """The point that `row_box` counts from. It is moved only where 32 bits must hold positions far out on a map."""
    camera: CameraPath | None = None
    """How the camera moved, if it did. The boxes stay in the pixels of their own frames."""

    def __post_init__(self) -> None:
        # Both may hold a file's name, whose bytes need not be text.
        object.__setattr__(self, "name", printable(self.name))
        object.__setattr__(self, "notes", tuple(map(printable, self.notes)))
        if (fault := next(self._faults(), None)) is not None:
            raise InputError(f"The scene {self.name}: {fault}.")

    def _faults(self) -> Iterator[str]:
        rows, people = len(self.row_box), set(self.ids)
        if np.shape(self.row_box) != (rows, 4) or (
            rows and not np.isfinite([self.row_box.min(), self.row_box.max()]).all()
        ):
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

    @property
    def frame_step(self) -> int:
        """Frame numbers usually go up by this much from one tracked frame to the next."""
        return int(np.median(np.diff(self.frames))) if len(self.frames) > 1 else 1

    def video_seconds(self, frames: Int[np.ndarray, "*S"]) -> Float[np.ndarray, "*S"]:
        """The frames are shown so long after the video's first. Without pixels, that is frame 1, or 0 if it is used."""
        if self.clock is not None:
            return np.interp(frames, self.frames, self.clock)
        first = self.footage.numbers[0] if self.footage else int(not self.counts_from_zero)
        return (frames - first) / self.frame_rate()

    @property
    def counts_from_zero(self) -> bool:
        return self.reading.counts_from_zero or 0 in self.frames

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

    def attendance(
        self, groups: Iterable[Group], in_turns: bool = False
    ) -> Iterator[tuple[Int[np.ndarray, " S"], Int[np.ndarray, " S"]]]:
        """For each group, this yields those of its frames from its first row to its last, and its members in each.

        With `in_turns`, a member who skips most tracked frames is taken to be sampled in turns with the others, and
        to be in view between their rows.
        """
        seen: dict[TrackId, Int[np.ndarray, " F"]] = {}
        for group in groups:
            seen = seen or self.times_by_person()
            start, stop = 0, len(self.frames)
            if group.frames is not None:
                start, stop = self.frames.searchsorted([group.frames[0], group.frames[1] + 1]).tolist()
            within = (seen[member][between(seen[member], start, stop)] for member in group.members)
            members = [times for times in within if len(times)]
            first = min((int(times[0]) for times in members), default=0)
            counts = np.zeros(max((int(times[-1]) + 1 for times in members), default=0) - first, np.int32)
            for times in members:
                begin, end = times[0] - first, times[-1] + 1 - first
                is_unbroken = end - begin == len(times)
                if is_unbroken or (in_turns and 2 * np.count_nonzero(np.diff(times) > 1) >= len(times) - 1):
                    counts[begin:end] += 1
                else:
                    counts[times - first] += 1
            yield self.frames[first : first + len(counts)], counts

    def together(self, groups: Iterable[Group]) -> list[tuple[int, int] | None]:
        """For each group, the first and the last of its frames that hold two of its members."""
        spans = []
        for frames, counts in self.attendance(groups):
            # Tracks that are sampled in turns share time, but no frame.
            shared = frames[counts > 1] if (counts > 1).any() else frames
            spans.append((int(shared[0]), int(shared[-1])) if len(shared) else None)
        return spans

    def spans(self, groups: Sequence[Group]) -> list[tuple[int, int] | None]:
        """A group that names no frames gets those of `together`."""
        together = iter(self.together(group for group in groups if group.frames is None))
        return [group.frames or next(together) for group in groups]

    def sizes(self, groups: Iterable[Group]) -> list[int]:
        """The most members that each group has in view at once. The fragments of one person's track count as one."""
        return [int(counts.max(initial=0)) for _, counts in self.attendance(groups, in_turns=True)]

    def timed(self, grouping: Grouping) -> Grouping:
        """With each group's frames, and without the groups whose members never meet."""
        groups = zip(grouping.groups, self.together(grouping.groups), self.sizes(grouping.groups), strict=True)
        return Grouping.among(
            self.ids, (dataclasses.replace(one, frames=span) for one, span, size in groups if size > 1)
        )

    def rows_by_person(self) -> dict[TrackId, Int[np.ndarray, " F"]]:
        return dict(zip(self.ids, split_by_person(self.row_person, len(self.ids)), strict=True))

    def times_by_person(self) -> dict[TrackId, Int[np.ndarray, " F"]]:
        """Each person has a row at these places in `frames`."""
        return dict(zip(self.ids, split_by_person(self.row_person, len(self.ids), self.row_time), strict=True))

    def rows_between(self, start: int, stop: int) -> slice:
        """The rows are those of the frames at these places."""
        return between(self.row_time, start, stop)

    def rows_by_frame(self) -> list[slice]:
        bounds = self.row_time.searchsorted(np.arange(len(self.frames) + 1, dtype=self.row_time.dtype)).tolist()
        return [*itertools.starmap(slice, itertools.pairwise(bounds))]

    def corners(self, rows: RowChoice) -> Float[np.ndarray, "S 4"]:
        """These rows' boxes have 64 bits, and count from the tracks' own origin."""
        boxes = np.asarray(self.row_box[rows], float)
        return boxes + np.tile(self.origin, 2) if any(self.origin) else boxes

    def sampled(self) -> "Scene":
        """The sample has enough of the rows for a median or a share, and all of them unless the scene is long."""
        if (count := len(self.row_box)) <= _SAMPLE_ROWS:
            return self
        # Even steps could meet the same few people in every frame.
        return self.only(np.sort(np.random.default_rng(0).integers(count, size=_SAMPLE_ROWS)))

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
        """The frames at these places, with the people who are in them. Its numbers have 64 bits."""
        rows = self.rows_between(start, stop)
        people, row_person = np.unique(self.row_person[rows], return_inverse=True)
        clip = self.only(
            rows,
            name=f"{self.name}/{self.frames[start]}",
            ids=tuple(self.ids[person] for person in people),
            frames=self.frames[start:stop],
            clock=None if self.clock is None else self.clock[start:stop],
            row_time=self.row_time[rows].astype(np.int64) - start,
            row_person=row_person,
            row_box=self.corners(rows),
            row_angle=None if self.row_angle is None else np.asarray(self.row_angle[rows], float),
            origin=(0, 0),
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
        seen = {track: self.frames[times] for track, times in self.times_by_person().items()}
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
