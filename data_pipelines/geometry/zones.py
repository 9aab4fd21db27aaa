"""Named parts of the image or of the ground."""

import dataclasses
from dataclasses import dataclass

import numpy as np
from jaxtyping import Bool, Float, Int

NO_ZONE = -1


@dataclass(frozen=True, eq=False)
class Outline:
    zone: str
    """Several outlines may share a name, and so make one zone."""
    corners: Float[np.ndarray, "K 2"]
    holes: tuple[Float[np.ndarray, "_ 2"], ...] = ()

    @property
    def area(self) -> float:
        return _area(self.corners) - sum(map(_area, self.holes))

    @property
    def is_a_bow_tie(self) -> bool:
        """Four corners that are listed row by row, and not around, turn left twice and right twice."""
        edges = np.roll(self.corners, -1, axis=0) - self.corners
        (x, y), (next_x, next_y) = edges.T, np.roll(edges, -1, axis=0).T
        return sorted(np.sign(x * next_y - y * next_x)) == [-1, -1, 1, 1]

    def contains(self, points: Float[np.ndarray, "N 2"]) -> Bool[np.ndarray, " N"]:
        """The edges belong to it, since the feet of someone whom the image cuts off lie on the image's edge."""
        x, y = points.T
        (left, top), (right, bottom) = self.corners.min(0), self.corners.max(0)
        near = np.flatnonzero((x >= left) & (x <= right) & (y >= top) & (y <= bottom))
        x, y = x[near], y[near]
        crossings_are_odd, is_on_edge = np.zeros((2, len(near)), bool)
        for ring in (self.corners, *self.holes):
            for (x1, y1), (x2, y2) in zip(ring, np.roll(ring, -1, axis=0), strict=True):
                side = (x2 - x1) * (y - y1) - (y2 - y1) * (x - x1)
                crossings_are_odd ^= ((y1 <= y) != (y2 <= y)) & ((side > 0) == (y2 > y1))
                is_on_edge |= (side == 0) & ((x - x1) * (x - x2) <= 0) & ((y - y1) * (y - y2) <= 0)
        inside = np.zeros(len(points), bool)
        inside[near] = crossings_are_odd | is_on_edge
        return inside


@dataclass(frozen=True, eq=False)
class Zones:
    outlines: tuple[Outline, ...]
    in_metres: bool | None = None
    """Otherwise they are in pixels. It is None where their file doesn't say."""
    image_size: tuple[int, int] | None = None
    """Their file says that they were drawn on an image of this size."""

    @property
    def names(self) -> list[str]:
        return [*dict.fromkeys(outline.zone for outline in self.outlines)]

    def scaled(self, by: Float[np.ndarray, " 2"]) -> "Zones":
        outlines = (
            Outline(one.zone, one.corners * by, tuple(hole * by for hole in one.holes)) for one in self.outlines
        )
        return dataclasses.replace(self, outlines=tuple(outlines))

    def at(self, points: Float[np.ndarray, "N 2"]) -> Int[np.ndarray, " N"]:
        """Each point gets its zone's place in `names`, or `NO_ZONE`.

        Where outlines overlap, the smallest wins, as a table does in its room. Of equal ones, the first does.
        """
        found, names = np.full(len(points), NO_ZONE), self.names
        for outline in sorted(self.outlines, key=lambda outline: outline.area)[::-1]:
            found[outline.contains(points)] = names.index(outline.zone)
        return found


def _area(ring: Float[np.ndarray, "K 2"]) -> float:
    x, y = (ring - ring[0]).T
    return float(abs(x @ np.roll(y, -1) - y @ np.roll(x, -1)) / 2)
