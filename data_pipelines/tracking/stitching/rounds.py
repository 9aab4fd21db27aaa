"""A whole video's pieces of tracks are joined, what is too short or too doubtful is dropped, and gaps are filled."""

import numpy as np
from jaxtyping import Bool, Int

from data_pipelines.geometry.overlap import iou
from data_pipelines.scene import Scene
from data_pipelines.tracking.detections import Pieces
from data_pipelines.tracking.stitching.filling import SparseTracks
from data_pipelines.tracking.stitching.joining import joined, summed

_OVERLAPPING_IOU = 0.3
_SHORTEST_PIECE_SECONDS = (0.95, 0.25, 0)  # in each round
_SHORTEST_TRACK_SECONDS, _SHORTEST_TRACK_ROWS = 0.6, 2
_LEAST_SURE_SHARE = 0.3
_LONGEST_LOOK_SECONDS = 1.0


def stitched(scene: Scene, is_sure: Bool[np.ndarray, " R"], is_look: Bool[np.ndarray, " T"], pieces: Pieces) -> Scene:
    """People are numbered from 1, as they appear. `is_look` says in which frames the detector ran."""
    has_piece = pieces.of_box >= 0
    scene, is_sure, piece = scene.only(has_piece), is_sure[has_piece], pieces.of_box[has_piece]
    if not len(piece):
        return scene.tidied()
    looks = np.flatnonzero(is_look)
    look_of_row = looks.searchsorted(scene.row_time)
    # A box stands for the time from the look before it to the look after it, halved.
    row_seconds = np.gradient(scene.seconds[looks])[look_of_row] if len(looks) > 1 else np.ones(len(piece))
    sure_seconds = is_sure * np.minimum(row_seconds, _LONGEST_LOOK_SECONDS)
    piece_rows, piece_seconds = np.bincount(piece), np.bincount(piece, sure_seconds)
    # Until it is joined, a piece is a person of its own, under a negative number that no track has.
    person, used = -1 - piece, np.zeros(len(piece), bool)
    # Short pieces show little motion, and often two people. They count only where no longer ones explain them.
    for shortest in _SHORTEST_PIECE_SECONDS:
        tracks_so_far = SparseTracks(scene.only(used), person[used]).filled()
        explained_rows = np.bincount(piece, _covered(scene, tracks_so_far))
        is_added = (piece_seconds >= shortest) & (explained_rows < piece_rows / 2)
        used |= is_added[piece]
        if used.any():
            # The shortest pieces may lengthen tracks, but not undo them.
            unit = piece if shortest else person
            person[used] = _joined_units(scene.only(used), unit[used], piece[used], pieces)

    track = person[used]
    sure_rows = np.bincount(track, is_sure[used])
    is_long = (sure_rows >= _SHORTEST_TRACK_ROWS) & (np.bincount(track, sure_seconds[used]) >= _SHORTEST_TRACK_SECONDS)
    fills_the_clip = sure_rows >= len(looks) / 2
    used[used] = ((is_long | fills_the_clip) & (sure_rows >= _LEAST_SURE_SHARE * np.bincount(track)))[track]
    tracks = SparseTracks(scene.only(used), person[used])
    tracks.smooth()
    tracks.lengthen(is_look, pieces.cuts)
    return tracks.filled().tidied()


def _joined_units(
    scene: Scene, unit: Int[np.ndarray, " R"], piece: Int[np.ndarray, " R"], pieces: Pieces
) -> Int[np.ndarray, " R"]:
    """Each row gets a track. A unit is one or more pieces that stay together."""
    _, unit = np.unique(unit, return_inverse=True)
    numbers, first_rows = np.unique(piece, return_index=True)
    colours = None if pieces.colours is None else summed(unit[first_rows], pieces.colours[numbers])
    return joined(scene, unit, colours, pieces.cuts)


def _covered(scene: Scene, known: Scene) -> Bool[np.ndarray, " R"]:
    """A row is covered if a known box of its frame overlaps it."""
    covered = np.zeros(len(scene.row_box), bool)
    for rows, known_rows in zip(scene.rows_by_frame(), known.rows_by_frame(), strict=True):
        if rows.start < rows.stop:
            covered[rows] = (iou(scene.row_box[rows, None], known.row_box[known_rows]) > _OVERLAPPING_IOU).any(1)
    return covered
