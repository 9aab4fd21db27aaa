"""What a scene stores, and the checks on it."""

import dataclasses
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from jaxtyping import Bool, Float, Int

from data_pipelines.camera.path import CameraPath
from data_pipelines.errors import InputError
from data_pipelines.footage.base import Footage
from data_pipelines.geometry.ground_plane import GroundPlane
from data_pipelines.grouping import Grouping, TrackId
from data_pipelines.scene.table_boxes import TableBoxes
from data_pipelines.terminal import printable

BODY_METRES = 1.7
"""How tall a person on the ground counts as."""
UNKNOWN_FACING = -1
MOTIONS = ("walking", "standing", "sitting", "queueing")
"""The activities that tracks alone can show."""
MOTION_LABELS = ("", *MOTIONS)
JOINTS = (
    *("right_ankle", "right_knee", "right_hip", "left_hip", "left_knee", "left_ankle"),
    *("pelvis", "thorax", "upper_neck", "head_top"),
    *("right_wrist", "right_elbow", "right_shoulder", "left_shoulder", "left_elbow", "left_wrist"),
)
"""These are MPII's, in its order."""
ROW_FIELDS = (
    "row_time",
    "row_person",
    "row_box",
    "row_facing",
    "row_confidence",
    "row_angle",
    "row_group",
    "row_motion",
    "row_joints",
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
class SceneFields:
    """The fields of a `Scene`. Its methods are in the classes that build on this one."""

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
    recording: Self | None = None
    """For a clip of a single frame, the tracks of the whole sequence."""
    on_ground: bool = False
    panorama: bool = False
    """The image's right edge joins its left."""
    row_facing: Int[np.ndarray, " R"] | None = None
    """GroupTransformer's code, from 0 for right to 5 for right front."""
    row_confidence: Float[np.ndarray, " R"] | None = None
    annotated: Self | None = None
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
    tables: TableBoxes | None = None
    """The tables that the people may sit at, if any were found or given."""
    ground: GroundPlane | None = None
    """It takes the pixels of the first frame to metres. The boxes stay in pixels."""
    row_joints: Float[np.ndarray, "R 16 2"] | None = None
    """The x and y of each of `JOINTS`, as shares of the row's box from its top left. NaN where one is unknown."""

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
        for name in ROW_FIELDS:
            if (column := getattr(self, name)) is not None and len(column) != rows:
                yield f"{name} has {len(column)} rows, and row_box {rows}"
        if self.row_joints is not None and np.shape(self.row_joints)[1:] != (len(JOINTS), 2):
            yield f"row_joints must be [R, {len(JOINTS)}, 2]"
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
