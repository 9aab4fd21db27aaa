"""A scene is made from boxes or rows, and cut into others."""

import dataclasses
import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from jaxtyping import Float, Int

from data_pipelines.camera.similarity import moved_boxes
from data_pipelines.errors import InputError
from data_pipelines.geometry.chunks import row_chunks
from data_pipelines.grouping import Grouping, TrackId, id_order
from data_pipelines.scene.attendance import SceneAttendance
from data_pipelines.scene.clock import SceneClock
from data_pipelines.scene.fields import ROW_FIELDS, RowChoice
from data_pipelines.scene.places import ScenePlaces

_SAMPLE_ROWS = 1 << 20
USUAL_FPS = 25
"""Where the frame rate is unknown, this sets how fast a steady view follows the camera, and what counts as staying."""


@dataclass(frozen=True, eq=False)
class Scene(SceneClock, SceneAttendance, ScenePlaces):
    """A recording or a clip of one. Boxes are stored as R rows in order of time, so absence costs no memory.

    The rows of a very long file have 32 bits to a number, and `cut` gives pieces of it with the usual 64.
    """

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
        fields |= {key: value[rows] for key, value in fields.items() if key in ROW_FIELDS and value is not None}
        return cls(name, ids, frames, time[rows], person[rows], np.asarray(box, float).reshape(-1, 4)[rows], **fields)

    @property
    def video(self) -> str:
        """The name of the video that this is, or is a clip of. Folds and intervals keep a video's clips together."""
        return self.name.partition("/")[0]

    def noting(self, note: str) -> "Scene":
        return dataclasses.replace(self, notes=tuple(dict.fromkeys([*self.notes, note])))

    def sampled(self) -> "Scene":
        """The sample has enough of the rows for a median or a share, and all of them unless the scene is long."""
        if (count := len(self.row_box)) <= _SAMPLE_ROWS:
            return self
        # Even steps could meet the same few people in every frame.
        return self.only(np.sort(np.random.default_rng(0).integers(count, size=_SAMPLE_ROWS)))

    def only(self, rows: RowChoice, **changes: Any) -> "Scene":
        """With these rows alone. Unless `changes` replaces them, the people and frames stay, with a row or without."""
        columns = {name: column[rows] for name in ROW_FIELDS if (column := getattr(self, name)) is not None}
        return dataclasses.replace(self, **columns | changes)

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

    def steadied(self) -> "Scene":
        """The result has its boxes where a still camera would have seen them, and so has no `camera`."""
        if self.camera is None or not self.camera.moves:
            return self
        corrections = self.camera.corrections(self.frames, self.fps or USUAL_FPS, self.size_of_image())
        row_box = np.empty_like(self.row_box)
        for rows in row_chunks(len(row_box)):
            row_box[rows] = moved_boxes(self.corners(rows), corrections[self.row_time[rows]])
        return dataclasses.replace(self, row_box=row_box, origin=(0, 0), camera=None)

    def below_horizon(self) -> "Scene":
        """The result lacks the rows to which ground points give no place. Their people and frames stay."""
        if self.ground is None:
            return self
        has_place = np.ones(len(self.row_box), bool)
        for rows in row_chunks(len(has_place)):
            has_place[rows] = ~np.isnan(self.ground_positions(rows)[:, 0])
        return self if has_place.all() else self.only(has_place)

    def as_grouped(self) -> "Scene":
        """A pair model sees this: positions in metres if there are ground points, and otherwise a steady view."""
        if self.ground is None:
            return self.steadied()
        scene, origin = self.below_horizon(), self.ground.metres.mean(0).round()
        row_box = np.empty(scene.row_box.shape, np.result_type(scene.row_box, np.float32))
        row_angle = None if scene.row_angle is None else np.empty_like(scene.row_angle)
        for rows in row_chunks(len(row_box)):
            row_box[rows] = np.tile(scene.ground_positions(rows) - origin, 2)
            if row_angle is not None:
                row_angle[rows] = scene.ground_angles(rows)
        of_the_image = dict.fromkeys(("image_size", "footage", "camera", "tables", "ground", "row_facing"))
        moved = {"row_box": row_box, "row_angle": row_angle, "origin": tuple(origin.tolist()), "on_ground": True}
        return scene.only(slice(None), **of_the_image, **moved)


def truth_of(scene: Scene) -> Grouping:
    if scene.truth is None:
        raise InputError(f"{scene.name} has no labels. Add a groups.csv to its folder.")
    return scene.truth
