"""A detector's tables flicker, come twice, and run into each other. This keeps those that last."""

import dataclasses
import itertools

import numpy as np
from jaxtyping import Bool, Float, Int

from data_pipelines.geometry.overlap import area, iou, shared_sides
from data_pipelines.scene import Scene
from data_pipelines.scene.scene import USUAL_FPS
from data_pipelines.scene.table_boxes import TableBoxes
from data_pipelines.tracking.detections import Detections
from data_pipelines.tracking.seam import FURNITURE

_TABLE = FURNITURE.index("dining table")
_STRETCH_SECONDS = 20
_SAME_TABLE_IOU = 0.5
_LEAST_SUPPORT = 0.15
"""A table's support is its mean confidence over all frames that were looked at, with 0 where it was not found."""
_INSIDE = 0.7  # of the smaller box's area


def with_tables(scene: Scene, detections: Detections) -> Scene:
    """The scene holds the tracks that were linked from these detections."""
    if detections.furniture is None or detections.looked_at is None or not len(scene.frames):
        return scene
    cuts = [] if detections.pieces is None else detections.pieces.cuts.tolist()
    shots = np.unique([detections.looked_at.min(), *cuts, max(scene.frames[-1], detections.looked_at.max()) + 1])
    edges = stretch_edges(shots, scene.fps or USUAL_FPS)
    return dataclasses.replace(scene, tables=lasting_tables(detections.furniture, detections.looked_at, edges))


def stretch_edges(shots: Int[np.ndarray, " shots+1"], fps: float) -> Int[np.ndarray, " stretches+1"]:
    """Each shot, which ends where the next starts, is cut into equal stretches."""
    counts = np.maximum(np.diff(shots) / fps / _STRETCH_SECONDS, 1).round().astype(int)
    edges = [np.linspace(*shot, count + 1) for shot, count in zip(itertools.pairwise(shots), counts, strict=True)]
    return np.unique(np.concatenate(edges).astype(int))


def lasting_tables(
    furniture: Float[np.ndarray, "M 7"], looked_at: Int[np.ndarray, " L"], edges: Int[np.ndarray, " stretches+1"]
) -> TableBoxes | None:
    """`furniture` and `looked_at` are those of `Detections`. Each stretch of time is judged on its own."""
    tables = furniture[furniture[:, 6] == _TABLE]
    tables = tables[(tables[:, 3:5] > tables[:, 1:3]).all(1)]
    boxes, frames = [], []
    for start, stop in itertools.pairwise(edges):
        seen = tables[(start <= tables[:, 0]) & (tables[:, 0] < stop)]
        looks = int(np.count_nonzero((start <= looked_at) & (looked_at < stop)))
        found = _separate(_supported(seen[:, 0], seen[:, 1:5], seen[:, 5], looks))
        boxes += list(found)
        frames += [(start, stop - 1)] * len(found)
    # Whole pixels survive a file unchanged.
    return TableBoxes(np.round(boxes), np.array(frames)) if boxes else None


def _supported(
    frame: Float[np.ndarray, " M"], box: Float[np.ndarray, "M 4"], confidence: Float[np.ndarray, " M"], looks: int
) -> Float[np.ndarray, "K 4"]:
    """The surest box that is left gathers those like it, and their median is a table. The best supported come first."""
    order = np.argsort(-confidence, kind="stable")
    frame, box, confidence = frame[order], box[order], confidence[order]
    is_left, tables = np.ones(len(box), bool), []
    while is_left.any():
        alike = is_left & (iou(box[is_left.argmax()], box) > _SAME_TABLE_IOU)
        is_left &= ~alike
        _, surest_of_each_frame = np.unique(frame[alike], return_index=True)
        support = confidence[alike][surest_of_each_frame].sum() / looks
        if support >= _LEAST_SUPPORT:
            tables.append((support, np.median(box[alike], axis=0)))
    return np.array([box for _, box in sorted(tables, key=lambda table: -table[0])]).reshape(-1, 4)


def _separate(boxes: Float[np.ndarray, "K 4"]) -> Float[np.ndarray, "S 4"]:
    """A box around two tables is none. Of two other boxes of which one holds the other, the first is the table."""
    holds = _holds(boxes)
    nested = holds | holds.T
    is_kept = np.array([nested[np.ix_(held, held)].all() for held in holds & ~holds.T], bool)
    for earlier, later in np.argwhere(np.triu(nested, 1)):
        is_kept[later] &= ~is_kept[earlier]
    return boxes[is_kept]


def _holds(boxes: Float[np.ndarray, "K 4"]) -> Bool[np.ndarray, "K K"]:
    """The row's box holds the column's. Every box holds itself."""
    return shared_sides(boxes[:, None], boxes).prod(-1) > _INSIDE * area(boxes)
