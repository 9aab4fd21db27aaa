"""The Café paper's detection-based setting (appendix B.2): a tracker's output in place of the true tracklets."""

import dataclasses
import functools
import weakref
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int

from data_pipelines.dataset import DataSet
from data_pipelines.datasets.tracker_scale import SAME_PERSON_IOU, check_scale
from data_pipelines.errors import Faults, InputError
from data_pipelines.formats.tracks import read_boxes
from data_pipelines.geometry.overlap import generalised_iou, iou
from data_pipelines.grouping import Grouping, TrackId
from data_pipelines.scene import Scene, truth_of
from data_pipelines.tracking.detections import Detections
from data_pipelines.tracking.linking import linked

_L1_WEIGHT, _GIOU_WEIGHT = 5, 2
_UNSHARED_FRAME_COST = 2.0 * _GIOU_WEIGHT
"""A frame that only one of two tracklets has costs as much as the worst GIoU."""
_FORBIDDEN_COST = 1e9
_known_identities: weakref.WeakKeyDictionary[Scene, dict[TrackId, TrackId]] = weakref.WeakKeyDictionary()
"""A clip is scored again for each baseline, threshold and checkpoint. Its entry goes when the clip does."""


class _FramePairs(NamedTuple):
    """One frame's N true boxes broadcast against its M tracked ones."""

    cells: tuple[Int[np.ndarray, "N 1"], Int[np.ndarray, " M"]]
    """This indexes their people in a table of true people by tracklets."""
    true: Float[np.ndarray, "N 1 4"]
    tracked: Float[np.ndarray, "M 4"]


def with_detections(data: DataSet, folder: Path) -> DataSet:
    """A clip `A/B` takes its rows from `folder/A/B.txt`, or else from `folder/A.txt`."""
    faults = Faults()
    clips_by_file: dict[Path, list[Scene]] = {}

    @functools.cache
    def read(path: Path, fps: float | None) -> Scene:
        tracks = read_boxes(path, with_confidence=True)
        if isinstance(tracks, Detections):
            return linked(tracks._replace(scene=dataclasses.replace(tracks.scene, fps=fps)))
        return tracks

    @functools.cache
    def recording_of(true: Scene, path: Path) -> Scene:
        return detected(true, read(path, true.fps))

    def replaced(clip: Scene) -> list[Scene]:
        own_file, video_file = folder / f"{clip.name}.txt", folder / f"{clip.video}.txt"
        path = own_file if own_file.exists() else video_file
        with faults.gather():
            if not path.exists():
                raise InputError(f"there is no {own_file}" + (f" or {video_file}" if video_file != own_file else ""))
            tracks = read(path, (clip.recording or clip).fps)
            recording = recording_of(clip.recording, path) if clip.recording and path == video_file else None
            tracked_clip = dataclasses.replace(detected(clip, tracks), recording=recording)
            clips_by_file.setdefault(path, []).append(tracked_clip)
            return [tracked_clip]
        return []

    data = data.with_each(replaced)
    faults.raise_any(folder)
    if not any(len(clip.row_box) for clip in data.clips):
        raise InputError(f"No row in {folder} has the number of a labelled frame.")
    _check_scales(clips_by_file, folder)
    return dataclasses.replace(
        data, protocol="", notes=(*data.notes, "The tracklets are a tracker's, not the true ones.")
    )


def _check_scales(clips_by_file: dict[Path, list[Scene]], folder: Path) -> None:
    """All files are checked together first, so that a mistake that they share gets one message."""
    check_scale([clip for clips in clips_by_file.values() for clip in clips], folder)
    faults = Faults()
    for path, clips in clips_by_file.items():
        with faults.gather():
            check_scale(clips, path, is_everything=False)
    faults.raise_any(folder)


def detected(true: Scene, tracks: Scene) -> Scene:
    """The result has the tracks' rows in the true scene's frames, and each tracklet has its true match's labels."""
    tracks = tracks.only(np.isin(tracks.frames, true.frames)[tracks.row_time]).tidied()
    scene = dataclasses.replace(
        true,
        ids=tracks.ids,
        row_time=true.frames.searchsorted(tracks.frames[tracks.row_time]),
        row_person=tracks.row_person,
        row_box=tracks.row_box,
        row_confidence=tracks.row_confidence,
        row_facing=None,
        row_angle=tracks.row_angle,
        row_joints=tracks.row_joints,
        row_group=None,
        row_motion=None,
        annotated=true,
        truth=None,
    )
    return dataclasses.replace(scene, truth=truth_of(true).renamed(_training_matches(true, scene), scene.ids))


def _frame_pairs(true: Scene, scene: Scene) -> Iterator[_FramePairs]:
    for true_rows, rows in zip(true.rows_by_frame(), scene.rows_by_frame(), strict=True):
        cells = true.row_person[true_rows, None], scene.row_person[rows]
        yield _FramePairs(cells, true.row_box[true_rows, None], scene.row_box[rows])


def _lengths(scene: Scene) -> Int[np.ndarray, " N"]:
    return np.bincount(scene.row_person, minlength=len(scene.ids))


def _training_matches(true: Scene, scene: Scene) -> dict[TrackId, TrackId]:
    """Each true person gets the tracklet that the paper's equations 11 and 12 assign to them."""
    from scipy.optimize import linear_sum_assignment

    size = np.tile(true.size_of_image(), 2)
    # All frames start as unshared, and a shared one then trades that cost, on both sides, for its own.
    cost = _UNSHARED_FRAME_COST * np.add.outer(_lengths(true), _lengths(scene))
    ever_overlap = np.zeros(cost.shape, bool)
    for cells, true_boxes, boxes in _frame_pairs(true, scene):
        l1_loss = np.abs((true_boxes - boxes) / size).sum(-1)
        giou_loss = 1 - generalised_iou(true_boxes, boxes)
        cost[cells] += _L1_WEIGHT * l1_loss + _GIOU_WEIGHT * giou_loss - 2 * _UNSHARED_FRAME_COST
        ever_overlap[cells] |= iou(true_boxes, boxes) > 0
    # The paper always has enough tracklets. Where one is missed, a stranger's must not take its labels.
    matches = zip(*linear_sum_assignment(np.where(ever_overlap, cost, _FORBIDDEN_COST)), strict=True)
    return {true.ids[person]: scene.ids[tracklet] for person, tracklet in matches if ever_overlap[person, tracklet]}


def as_true_people(scene: Scene, prediction: Grouping) -> Grouping:
    """Each tracklet gets the id of the true one that it matches. Any other is a person whom no true group has."""
    if (true := scene.annotated) is None:
        return prediction
    if scene not in _known_identities:
        _known_identities[scene] = _identities(true, scene)
    names = _known_identities[scene]
    renamed = prediction.renamed(names, [names[track] for track in prediction.people])
    # No tracker can find someone who has no box, and with the true tracklets they are outliers too.
    unseen = (track for track, length in zip(true.ids, _lengths(true), strict=True) if not length)
    return Grouping(renamed.groups, (*renamed.outliers, *unseen), actions=renamed.actions)


def _identities(true: Scene, scene: Scene) -> dict[TrackId, TrackId]:
    """The surest tracklets choose first, by mean IoU over the frames that either has."""
    total_iou, shared_frames = np.zeros((2, len(true.ids), len(scene.ids)))
    for cells, true_boxes, boxes in _frame_pairs(true, scene):
        total_iou[cells] += iou(true_boxes, boxes)
        shared_frames[cells] += 1
    frames_of_either = np.add.outer(_lengths(true), _lengths(scene)) - shared_frames
    mean_iou = total_iou / np.maximum(frames_of_either, 1)
    scores = np.ones(len(scene.row_box)) if scene.row_confidence is None else scene.row_confidence
    confidence = np.bincount(scene.row_person, scores, len(scene.ids)) / np.maximum(_lengths(scene), 1)
    names: dict[TrackId, TrackId] = {track: f"unmatched {track}" for track in scene.ids}
    for tracklet in np.lexsort((-mean_iou.max(0, initial=0), -confidence)):
        if mean_iou[:, tracklet].max(initial=0) > SAME_PERSON_IOU:
            person = mean_iou[:, tracklet].argmax()
            names[scene.ids[tracklet]] = true.ids[person]
            mean_iou[person] = 0  # they are taken
    return names
