"""GroupTransformer reads a scene as rows, so that next to nothing is computed for absent people.

The paper's convolutions run over all N × T cells, absent ones included. An absent cell can differ from the others only
within their reach of a present one. Those cells get rows of their own, and one more row stands for all the rest.
"""

from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int

from data_pipelines.geometry.neighbours import Pairs, Presence, ever_within, spread
from data_pipelines.scene import UNKNOWN_FACING, Scene
from gadjax.ops.arrays import Tensor
from gadjax.ops.padding import padded

_REACH = 6  # six convolutions of kernel 3


class Rows(NamedTuple):
    """The C rows are the R present people in the scene's order, then the row of all far cells, then the absent cells.

    For attention, each of the T frames has P seats, which its people fill from the first.
    """

    trajectory: Float[Tensor, "*B R 5"]
    person: Int[Tensor, "*B R"]
    cells: Float[Tensor, "*B C"]
    """How many cells each row stands for: 0 for padding."""
    adjacent: Int[Tensor, "*B C 2"]
    """The rows of the frames before and after."""
    seats: Int[Tensor, "*B T P"]
    """The rows of each frame."""
    seated: Bool[Tensor, "*B T P"]
    seat: Int[Tensor, "*B R"]
    """Each row's place among all T × P."""


class Sizes(NamedTuple):
    """These are the lengths R, C - R, T and P of the arrays in `Rows`."""

    present: int
    absent: int
    frames: int
    seats: int


def trajectory(scene: Scene, x_scale: float) -> Float[np.ndarray, "R 5"]:
    """The columns are top, left, bottom and right, as shares of the image with x times `x_scale`, and the facing."""
    scale = np.array([x_scale, 1]) / scene.size_of_image()
    left, top, right, bottom = (scene.row_box * np.tile(scale, 2)).T
    facing = np.full(len(scene.row_box), UNKNOWN_FACING) if scene.row_facing is None else scene.row_facing
    return np.column_stack([top, left, bottom, right, facing])


def near_edges(scene: Scene, x_scale: float, distance: float, overlap: float) -> Pairs:
    """Near people's corners come within `distance` (root mean square), and they share `overlap` of their frames."""
    top, left, bottom, right, _ = trajectory(scene, x_scale).T
    # These axes keep the corners' distances, and only the first of them wraps.
    points = np.column_stack([(left + right) / np.sqrt(2), (right - left) / np.sqrt(2), top, bottom])
    period = scene.panorama * x_scale * np.sqrt(2)
    # The root mean square of four differences is half their length, and must stay strictly below the limit.
    radius = float(np.nextafter(2 * distance, 0))
    edges = ever_within(points, radius, scene.row_person, scene.row_time, period)
    presence = Presence(scene.row_person, scene.row_time, len(scene.ids))
    frames_with_both = np.concatenate([part.counts for part in presence.shared(edges)])
    frames_with_either = presence.counts[edges].sum(1) - frames_with_both
    return edges[frames_with_both / frames_with_either >= overlap]


class Layout:
    """A layout says which cells of a scene get rows. The scene must have a row.

    A cell is one person in one frame, numbered `person * frames + time`.
    """

    def __init__(self, scene: Scene, x_scale: float) -> None:
        self._scene, self._x_scale, self._frames = scene, x_scale, len(scene.frames)
        self._present = scene.row_person.astype(np.int64) * self._frames + scene.row_time
        within_reach = self._moved(self._present, np.arange(-_REACH, _REACH + 1))
        self._absent = np.setdiff1d(within_reach, self._present)
        _, self._people_per_frame = np.unique(scene.row_time, return_counts=True)
        self.sizes = Sizes(
            present=len(self._present),
            absent=len(self._absent) + 1,
            frames=len(self._people_per_frame),
            seats=int(self._people_per_frame.max()),
        )

    def rows(self, sizes: Sizes) -> Rows:
        """The arrays are padded to these sizes."""
        people, person = np.unique(self._scene.row_person, return_inverse=True)
        cells = np.concatenate([self._present, self._absent])
        far_row = sizes.present  # stands for the cells beyond anyone's reach
        row_of_cell = np.concatenate([np.arange(len(self._present)), far_row + 1 + np.arange(len(self._absent))])

        cell_counts = np.zeros(sizes.present + sizes.absent, np.float32)
        cell_counts[row_of_cell] = 1
        cell_counts[far_row] = len(people) * self._frames - len(cells)

        order, beside = cells.argsort(), self._moved(cells, np.array([-1, 1]))
        found = order.take(cells[order].searchsorted(beside), mode="clip")
        adjacent = np.full((len(cell_counts), 2), far_row, np.int32)
        adjacent[row_of_cell] = np.where(cells[found] == beside, row_of_cell[found], far_row)

        seating = sizes.frames, sizes.seats
        seat = np.ravel_multi_index(spread(self._people_per_frame), seating)
        seats, seated = np.zeros(seating, np.int32), np.zeros(seating, bool)
        seats.flat[seat], seated.flat[seat] = np.arange(len(seat)), True
        return Rows(
            trajectory=padded(trajectory(self._scene, self._x_scale).astype(np.float32), sizes.present),
            person=padded(person.astype(np.int32), sizes.present),
            cells=cell_counts,
            adjacent=adjacent,
            seats=seats,
            seated=seated,
            seat=padded(seat.astype(np.int32), sizes.present),
        )

    def _moved(self, cells: Int[np.ndarray, " C"], steps: Int[np.ndarray, " S"]) -> Int[np.ndarray, "C S"]:
        """Each cell moves by each step in time, but stops at the scene's ends: the convolutions' edge padding."""
        time = cells[:, None] % self._frames
        return cells[:, None] - time + (time + steps).clip(0, self._frames - 1)
