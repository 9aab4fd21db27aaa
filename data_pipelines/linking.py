"""From boxes without ids to tracks: drop duplicates, run ByteTrack, and stitch its fragments."""

import dataclasses
import itertools
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int

from data_pipelines.errors import needs_extra
from data_pipelines.scene import Scene
from data_pipelines.stitching import stitched
from data_pipelines.terminal import track

_SHORTEST_TRACK = 0.6  # seconds
_LOST_SECONDS = 0.7
_STARTS_A_TRACK = 0.7


class Detections(NamedTuple):
    scene: Scene
    """Each box is a person of its own, whose id is its place in `confidence`."""
    confidence: Float[np.ndarray, " R"]
    """From 0 to 1."""

    @classmethod
    def of(
        cls,
        name: str,
        frame: Int[np.ndarray, " R"],
        box: Float[np.ndarray, "R 4"],
        confidence: Float[np.ndarray, " R"],
        notes: tuple[str, ...] = (),
    ) -> "Detections":
        order = np.lexsort((*box.T, -confidence, frame))
        order = order[(box[order, 2:] > box[order, :2]).all(1)]
        return cls(
            Scene.from_rows(name, frame[order], np.arange(len(order)), box[order], notes=notes), confidence[order]
        )


def linked(detections: Detections) -> Scene:
    """People are numbered from 1, as they appear."""
    scene = detections.scene
    if not len(scene.row_box):
        return scene
    confidence = detections.confidence[np.array(scene.ids)[scene.row_person]]
    distinct = np.concatenate([_distinct(scene.row_box[rows]) for rows in _rows_by_frame(scene)])
    scene, confidence = scene.only(distinct), confidence[distinct]
    fragment = _byte_track(scene, confidence)
    # ByteTrack names no track at its first box, so each confident box that it left out is offered for stitching.
    kept = (fragment >= 0) | (confidence >= _STARTS_A_TRACK)
    fragment = np.where(fragment < 0, -1 - np.arange(len(fragment)), fragment)[kept]
    scene = scene.only(kept)
    person = stitched(np.unique(fragment, return_inverse=True)[1], scene.seconds[scene.row_time], scene.row_box)

    step = np.median(np.diff(scene.seconds)) if len(scene.frames) > 1 else np.inf
    needed = min(max(_SHORTEST_TRACK / step, 2), np.ceil(len(scene.frames) / 2))
    lasting = np.bincount(person)[person] >= needed
    _, first_rows, person = np.unique(person[lasting], return_index=True, return_inverse=True)
    ids = tuple(range(1, len(first_rows) + 1))
    return dataclasses.replace(scene.only(lasting), ids=ids, row_person=first_rows.argsort().argsort()[person]).tidied()


def _rows_by_frame(scene: Scene) -> list[slice]:
    return [*itertools.starmap(slice, itertools.pairwise(scene.row_time.searchsorted(range(len(scene.frames) + 1))))]


def _distinct(boxes: Float[np.ndarray, "N 4"]) -> Bool[np.ndarray, " N"]:
    """Of boxes that show one person, only the first, which is the most confident.

    They are nearly the same box, or one lies inside the other and shares its head and shoulders. A child in front of
    a parent is inside their box too, but lower.
    """
    sides = boxes[:, 2:] - boxes[:, :2]
    shared_sides = np.minimum(boxes[:, None, 2:], boxes[:, 2:]) - np.maximum(boxes[:, None, :2], boxes[:, :2])
    shared, area = shared_sides.clip(0).prod(-1), sides.prod(1)
    larger = np.maximum(sides[:, None], sides)
    same = (shared > 0.65 * (area[:, None] + area - shared)) | (
        (shared > 0.88 * np.minimum.outer(area, area))
        & (np.abs(boxes[:, None, 1] - boxes[:, 1]) < 0.1 * larger[..., 1])
        & (shared_sides[..., 0] > 0.55 * larger[..., 0])
    )
    kept = np.ones(len(boxes), bool)
    for first, second in np.argwhere(np.triu(same, 1)):
        kept[second] &= ~kept[first]
    return kept


def _byte_track(scene: Scene, confidence: Float[np.ndarray, " R"]) -> Int[np.ndarray, " R"]:
    """Each row's fragment, or -1."""
    with needs_extra("track", "Linking detections that have no ids"):
        import supervision
        import trackers

    step = float(np.median(np.diff(scene.seconds))) if len(scene.frames) > 1 else 1.0
    tracker = trackers.ByteTrackTracker(
        # It counts in thirtieths of a second. A track lost for longer is better found again by stitching.
        lost_track_buffer=round(30 * max(_LOST_SECONDS, 1.5 * step)),
        frame_rate=1 / step,
        track_activation_threshold=_STARTS_A_TRACK,
        # At a few frames a second a walker's boxes no longer overlap, so they are compared with a margin.
        iou=trackers.BIoU(buffer_ratio=min(step, 0.5)),
    )
    fragment = np.full(len(confidence), -1)
    for rows, second in zip(track(_rows_by_frame(scene), "Linking"), scene.seconds.tolist(), strict=True):
        boxes = supervision.Detections(
            scene.row_box[rows], confidence=confidence[rows], data={"row": np.arange(rows.start, rows.stop)}
        )
        if len(found := tracker.update(boxes, timestamp=second)):
            fragment[np.asarray(found.data["row"])] = found.tracker_id
    return fragment
