"""Joining the fragments of a track, where one begins as another's motion foretold."""

import numpy as np
from jaxtyping import Float, Int
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from data_pipelines.pairs import chunks, spread

_LONGEST_GAP = 10.0  # seconds
_LONGEST_WALK = 4.0
"""After a longer gap, only someone who stood still is known again."""
_FIT_SECONDS = 1.0


def stitched(
    fragment: Int[np.ndarray, " R"], seconds: Float[np.ndarray, " R"], boxes: Float[np.ndarray, "R 4"]
) -> Int[np.ndarray, " R"]:
    """Each row's track. Rows come in order of time, and fragments count from 0."""
    body = np.column_stack([(boxes[:, :2] + boxes[:, 2:]) / 2, boxes[:, 3] - boxes[:, 1]])
    # Short gaps close first, since the longer tracks that they make have a surer motion.
    for longest in (0.5, 1.5, _LONGEST_GAP) if len(fragment) else ():
        fragment = _joined(fragment, seconds, body, longest)[fragment]
    return fragment


def _ends(
    fragment: Int[np.ndarray, " R"], seconds: Float[np.ndarray, " R"], body: Float[np.ndarray, "R 3"]
) -> tuple[Float[np.ndarray, " F"], Float[np.ndarray, "F 3"], Float[np.ndarray, "F 2"], Float[np.ndarray, " F"]]:
    """When each fragment ends, its centre and height there, its velocity, and how far that is known, from 0 to 1."""
    end = np.full(fragment.max() + 1, -np.inf)
    np.maximum.at(end, fragment, seconds)
    recent = seconds >= end[fragment] - _FIT_SECONDS
    fragment, time, body = fragment[recent], (seconds - end[fragment])[recent], body[recent]

    def mean(values: Float[np.ndarray, "R D"]) -> Float[np.ndarray, "F D"]:
        return np.column_stack([np.bincount(fragment, column) / np.bincount(fragment) for column in values.T])

    middle, centre = mean(time[:, None]), mean(body)
    offset = time[:, None] - middle[fragment]
    variance = mean(np.square(offset))
    velocity = mean(offset * body[:, :2]) / (variance + 0.005)
    centre[:, :2] -= velocity * middle
    return end, centre, velocity, (variance / (variance + 0.02))[:, 0]


def _joined(
    fragment: Int[np.ndarray, " R"], seconds: Float[np.ndarray, " R"], body: Float[np.ndarray, "R 3"], longest: float
) -> Int[np.ndarray, " F"]:
    (end, last, onward, onward_known), (start, first, backward, backward_known) = (
        _ends(fragment, sign * seconds, body) for sign in (1, -1)
    )
    by_start = np.argsort(start := -start, kind="stable")
    low, high = (start[by_start].searchsorted(time, "right") for time in (end, end + longest))
    candidates = []
    for part in chunks(high - low, 1 << 18):
        before, step = spread((high - low)[part])
        before += part.start
        after = by_start[low[before] + step]
        gap, height = start[after] - end[before], (last[before, 2] + first[after, 2]) / 2
        known = np.stack([onward_known[before], backward_known[after]])[..., None]
        velocities = np.stack([onward[before], -backward[after]]) / height[:, None]
        velocity = (velocities * known).sum(0) / (known.sum(0) + 1e-6)
        miss = np.hypot(*((first[after, :2] - last[before, :2]) / height[:, None] - velocity * gap[:, None]).T)
        turn = np.hypot(*(velocities[0] - velocities[1]).T) * known.prod(0)[:, 0]
        speed = np.hypot(*velocities.T).max(1)
        # All in body heights. An unknown velocity may be anything up to a brisk walk.
        allowed = 0.3 + np.minimum(gap, _LONGEST_WALK) * (0.08 + 0.25 * speed)
        allowed += np.minimum(gap, 0.5) * (1 - known.max(0)[:, 0])
        growth = np.abs(np.log(last[before, 2] / first[after, 2]))
        cost = np.square(miss / allowed) + np.square(turn / 1.3) + np.square(growth / 0.5) + 0.3 * gap / _LONGEST_GAP
        fits = (cost < 1) & ((gap <= _LONGEST_WALK) | (speed < 0.15))
        candidates.append(np.column_stack([cost, before, after])[fits])

    ranked = np.concatenate(candidates)
    follower: dict[int, int] = {}
    taken = set()
    for before_one, after_one in ranked[ranked[:, 0].argsort(kind="stable"), 1:].astype(int).tolist():
        if before_one not in follower and after_one not in taken:
            follower[before_one] = after_one
            taken.add(after_one)
    links = np.array(list(follower.items()), int).reshape(-1, 2)
    return connected_components(sparse.coo_array((np.ones(len(links)), tuple(links.T)), (len(end), len(end))))[1]
