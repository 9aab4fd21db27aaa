"""The page holds the tracks as a table, with one person's rows after another's."""

import math
from dataclasses import dataclass

import numpy as np
from jaxtyping import Int

from data_pipelines.formats.track_precision import sure_decimals
from data_pipelines.geometry.chunks import row_chunks
from data_pipelines.scene import Scene
from gadjax.report.review.packing import PackedColumn, packed_column

MOST_ROWS = 4_000_000
"""An hour at 30 frames a second with 30 people in view has 3.24 million."""
THINNED_ROWS = 1_000_000
"""A longer recording keeps about this many, which is enough to correct its groups."""


@dataclass(frozen=True)
class TrackTable:
    scene: Scene
    rows: Int[np.ndarray, " S"]
    """These are places in the scene's rows."""
    thinning: int
    """The table has one of every so many tracked frames."""

    @classmethod
    def of(cls, scene: Scene) -> "TrackTable":
        count = len(scene.row_box)
        thinning = 1 if count <= MOST_ROWS else math.ceil(count / THINNED_ROWS)
        rows = np.arange(count) if thinning == 1 else _thinned_rows(scene, thinning)
        return cls(scene, rows[np.argsort(scene.row_person[rows], kind="stable")], thinning)

    def row_counts(self) -> PackedColumn:
        return packed_column(np.bincount(self.scene.row_person[self.rows], minlength=len(self.scene.ids)))

    def columns(self) -> dict[str, PackedColumn]:
        """The numbers are those that `write_tracks` writes, so the page can write them again."""
        scene, decimals = self.scene, sure_decimals(self.scene.row_box)
        left, top, right, bottom = scene.corners(self.rows).T
        columns = {"frame": packed_column(scene.frames[scene.row_time[self.rows]], 0)}
        columns |= {"x": packed_column(left, decimals), "y": packed_column(top, decimals)}
        if not scene.on_ground:
            columns |= {"w": packed_column(right - left, decimals), "h": packed_column(bottom - top, decimals)}
        if scene.row_angle is not None:
            angles = scene.row_angle[self.rows]
            columns |= {"facing": packed_column(np.nan_to_num(angles)), "hasFacing": packed_column(~np.isnan(angles))}
        return columns


def _thinned_rows(scene: Scene, thinning: int) -> Int[np.ndarray, " S"]:
    """Everyone keeps their first and their last row, since edits go by when people are there."""
    first, last = np.full(len(scene.ids), len(scene.row_box)), np.full(len(scene.ids), -1)
    kept = []
    for chunk in row_chunks(len(scene.row_box)):
        rows = np.arange(chunk.start, chunk.stop)
        np.minimum.at(first, scene.row_person[chunk], rows)
        np.maximum.at(last, scene.row_person[chunk], rows)
        kept.append(rows[scene.row_time[chunk] % thinning == 0])
    return np.unique(np.concatenate([*kept, first[last >= 0], last[last >= 0]]))
