"""One frame's boxes are matched to the people who are expected in it."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int
from scipy.optimize import linear_sum_assignment

from data_pipelines.geometry.overlap import iou
from data_pipelines.tracking.following.colours import hellinger, unit_roots

_HIGHEST_COST = 0.75
_FREE_COLOUR_DISTANCE, _COLOUR_WEIGHT = 0.3, 1.0
_CLEAR_COST, _CLEAR_LEAD = 0.6, 0.2


class Matches(NamedTuple):
    track: Int[np.ndarray, " M"]
    box: Int[np.ndarray, " M"]
    is_clear: Bool[np.ndarray, " M"]
    """The match is cheap, and every other one of its track or its box costs much more."""


def match_costs(
    expected: Float[np.ndarray, "K 4"],
    margins: Float[np.ndarray, " K"],
    boxes: Float[np.ndarray, "N 4"],
) -> Float[np.ndarray, "K N"]:
    """The cost is 1 − IoU. Where a place is uncertain, both boxes first grow by a margin, as a share of their size."""
    margins = margins[:, None, None]
    return 1 - iou(_grown(expected[:, None], margins), _grown(boxes, margins))


def colour_costs(known: Float[np.ndarray, "K D"], seen: Float[np.ndarray, "N D"]) -> Float[np.ndarray, "K N"]:
    distance = hellinger(unit_roots(known) @ unit_roots(seen).T)
    return _COLOUR_WEIGHT * np.maximum(distance - _FREE_COLOUR_DISTANCE, 0)


def matched(
    costs: Float[np.ndarray, "K N"], is_confirmed: Bool[np.ndarray, " K"], is_sure: Bool[np.ndarray, " N"]
) -> Matches:
    """Confirmed tracks choose first, among the sure boxes and then among the doubtful ones."""
    box_of_track, is_free = np.full(len(costs), -1), np.ones(len(is_sure), bool)
    for may_choose, may_be_chosen in ((is_confirmed, is_sure), (is_confirmed, True), (True, True)):
        tracks, boxes = np.flatnonzero(may_choose & (box_of_track < 0)), np.flatnonzero(may_be_chosen & is_free)
        part = costs[np.ix_(tracks, boxes)]
        rows, columns = linear_sum_assignment(np.minimum(part, _HIGHEST_COST))
        is_cheap = part[rows, columns] < _HIGHEST_COST
        box_of_track[tracks[rows[is_cheap]]] = boxes[columns[is_cheap]]
        is_free[boxes[columns[is_cheap]]] = False

    track = np.flatnonzero(box_of_track >= 0)
    box = box_of_track[track]
    cost, others = costs[track, box], costs.copy()
    others[track, box] = np.inf
    other_box = np.min(others[track], axis=1, where=is_sure, initial=np.inf)
    other_track = np.min(others[:, box], axis=0, where=is_confirmed[:, None], initial=np.inf)
    return Matches(track, box, (cost < _CLEAR_COST) & (np.minimum(other_box, other_track) > cost + _CLEAR_LEAD))


def _grown(boxes: Float[np.ndarray, "*S 4"], margins: Float[np.ndarray, "K 1 1"]) -> Float[np.ndarray, "K N 4"]:
    sizes = boxes[..., 2:] - boxes[..., :2]
    return boxes + margins * np.concatenate([-sizes, sizes], -1)
