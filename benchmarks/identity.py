"""IDF1 (Ristani et al., 2016): the F1 of boxes, when each track may stand for only one true person throughout."""

import numpy as np
from scipy.optimize import linear_sum_assignment

from data_pipelines.geometry.overlap import iou
from data_pipelines.scene import Scene

LEAST_IOU = 0.5


def shared_boxes(tracks: Scene, truth: Scene, frames: np.ndarray) -> np.ndarray:
    """Entry (i, j) counts these frames in which track i lies on true person j."""
    counts = np.zeros((len(tracks.ids), len(truth.ids)))
    own_rows, true_rows = (dict(zip(one.frames, one.rows_by_frame(), strict=True)) for one in (tracks, truth))
    for frame in set(frames) & set(own_rows) & set(true_rows):
        own, true = own_rows[frame], true_rows[frame]
        overlap = iou(tracks.row_box[own, None], truth.row_box[true])
        counts[np.ix_(tracks.row_person[own], truth.row_person[true])] += overlap >= LEAST_IOU
    return counts


def idf1(tracks: Scene, truth: Scene, frames: np.ndarray) -> float:
    counts = shared_boxes(tracks, truth, frames)
    boxes = sum(len(_people_by_row(one, frames)) for one in (tracks, truth))
    return 2 * counts[linear_sum_assignment(-counts)].sum() / boxes


def people_in(tracks: Scene, frames: np.ndarray) -> int:
    return len(np.unique(_people_by_row(tracks, frames)))


def in_every_frame(tracks: Scene) -> Scene:
    """Each person's boxes are interpolated from their first frame to their last."""
    rows = []
    for person, own in enumerate(tracks.rows_by_person().values()):
        known = tracks.frames[tracks.row_time[own]]
        frames = np.arange(known[0], known[-1] + 1)
        corners = [np.interp(frames, known, corner) for corner in tracks.row_box[own].T]
        rows.append(np.column_stack([frames, np.full(len(frames), person), *corners]))
    table = np.vstack([np.zeros((0, 6)), *rows])
    return Scene.from_rows(tracks.name, table[:, 0], table[:, 1].astype(int), table[:, 2:])


def _people_by_row(tracks: Scene, frames: np.ndarray) -> np.ndarray:
    return tracks.row_person[np.isin(tracks.frames[tracks.row_time], frames)]
