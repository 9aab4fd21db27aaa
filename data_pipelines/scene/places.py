"""Where a scene's people stand: in the image of its first frame, and on the ground."""

import functools

import numpy as np
from jaxtyping import Float, Int

from data_pipelines.camera.similarity import moved_points
from data_pipelines.errors import InputError
from data_pipelines.geometry.zones import Zones
from data_pipelines.scene.fields import RowChoice
from data_pipelines.scene.rows import SceneRows

_MOST_ZOOM = 2
_SMALL_STEP = 0.1  # pixels


class ScenePlaces(SceneRows):
    @property
    def camera_moves(self) -> bool:
        return self.camera is not None and self.camera.moves

    def feet_in_first_frame(self, rows: RowChoice) -> Float[np.ndarray, "S 2"]:
        """The feet are the middle of a box's lower edge, and here the camera's motion is taken out of them."""
        return self.in_first_frame(self._feet(rows), rows)

    def _feet(self, rows: RowChoice) -> Float[np.ndarray, "S 2"]:
        left, _, right, bottom = self.corners(rows).T
        middle = (left + right) / 2
        return np.stack([middle % self.period if self.period else middle, bottom], axis=1)

    def in_first_frame(self, points: Float[np.ndarray, "S 2"], rows: RowChoice) -> Float[np.ndarray, "S 2"]:
        """Each point is in the frame of its row."""
        back = self._to_first_frame
        return points if back is None else moved_points(points, back[self.row_time[rows]])

    def ground_positions(self, rows: RowChoice) -> Float[np.ndarray, "S 2"]:
        """They are in metres. They are NaN for boxes without ground points, and for feet beyond the horizon."""
        feet = self.feet_in_first_frame(rows)
        if self.on_ground:
            return feet
        return np.full_like(feet, np.nan) if self.ground is None else self.ground.to_metres(feet)

    def ground_angles(self, rows: RowChoice) -> Float[np.ndarray, " S"]:
        """Whoever faces some way in the image faces, on the ground, where a small step that way would take them."""
        assert self.ground is not None and self.row_angle is not None
        angle = self.row_angle[rows]
        stepped = self._feet(rows) + _SMALL_STEP * np.stack([np.cos(angle), np.sin(angle)], axis=1)
        x, y = (self.ground.to_metres(self.in_first_frame(stepped, rows)) - self.ground_positions(rows)).T
        return np.arctan2(y, x)

    def zones_of(self, zones: Zones, rows: RowChoice) -> Int[np.ndarray, " S"]:
        """Each row gets the place in `zones.names` of the zone that its feet are in, or `NO_ZONE`."""
        return zones.at(self.ground_positions(rows) if zones.in_metres else self.feet_in_first_frame(rows))

    @functools.cached_property
    def _to_first_frame(self) -> Float[np.ndarray, "T 2 3"] | None:
        if self.camera is None or not self.camera.moves:
            return None
        back, size = self.camera.to_first_frame(self.frames), np.array(self.size_of_image())
        zoom = np.hypot(back[:, 0, 0], back[:, 1, 0])
        shift = moved_points(size[None] / 2, back) - size / 2
        is_near = (zoom < _MOST_ZOOM) & (zoom > 1 / _MOST_ZOOM) & (np.abs(shift) < size).all(1)
        if not is_near.all():
            raise InputError(
                f"{self.name}: by frame {self.frames[is_near.argmin()]}, the camera has left the view of its first "
                "frame, in which zones and ground points are given. Cut the video there, or go without them."
            )
        return back
