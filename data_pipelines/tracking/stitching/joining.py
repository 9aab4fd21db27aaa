"""A piece of a track follows another if it begins where the other's motion predicts, in the same colours."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int
from scipy import sparse
from scipy.sparse.csgraph import connected_components, min_weight_full_bipartite_matching

from data_pipelines.camera.between import camera_between
from data_pipelines.camera.path import CameraPath
from data_pipelines.camera.similarity import moved_boxes, moved_points
from data_pipelines.geometry.neighbours import chunks, spread
from data_pipelines.geometry.overlap import centres_of
from data_pipelines.scene import Scene
from data_pipelines.tracking.following.colours import hellinger, unit_roots

# Sure links come first, since the longer tracks that they make have a surer motion.
_HIGHEST_COSTS = (0.25, 0.5, 1.0)
_CANDIDATES_AT_ONCE = 1 << 13

_FIT_SECONDS = 1.0
# In square seconds, these are small against the variance of a whole second's times, but not against a few frames'.
_FIT_RIDGE, _HALF_TRUSTED_VARIANCE = 0.005, 0.02
_STILL_SPEED = 0.15  # body heights a second
_BORDER_MARGIN = 0.1  # body heights

_LONGEST_GAP_SECONDS = 15.0
_LONGEST_WALK_SECONDS = 4.0  # after that, only someone who stayed in their place is known again
_LONGEST_EXIT_SECONDS = 1  # after that, someone who walked out of view is not known again

# A piece may begin this far from where it is predicted, at a cost of 1.
_ALLOWED_MISS = 0.35  # body heights
_ALLOWED_DRIFT, _ALLOWED_DRIFT_PER_SPEED = 0.1, 0.3  # further, for each second of the gap
_LONGEST_GUESS_SECONDS = 0.5
# Each of these costs 1 too.
_ALLOWED_TURN = 1.5  # body heights a second
_ALLOWED_LOG_GROWTH = 0.5
_FREE_COLOUR_DISTANCE, _ALLOWED_COLOUR_DISTANCE = 0.2, 0.3  # the second counts from the first

_STOPPING_COST = 0.4
_LONGEST_GAP_COST = 0.6
_LENIENCY_WITH_COLOURS = 1.5


class _Ends(NamedTuple):
    """These arrays say how each piece ends or, with time reversed, how it begins."""

    time: Float[np.ndarray, " P"]
    frame: Int[np.ndarray, " P"]
    """Places and velocities are in the pixels of this frame."""
    centre: Float[np.ndarray, "P 2"]
    height: Float[np.ndarray, " P"]
    velocity: Float[np.ndarray, "P 2"]
    trust: Float[np.ndarray, " P"]
    """How far the velocity can be trusted, from 0 to 1."""
    leaves: Bool[np.ndarray, " P"]
    """The piece walks out of the area in which anyone is seen."""

    def of(self, pieces: Int[np.ndarray, " E"]) -> "_Ends":
        return _Ends(*(field[pieces] for field in self))

    def seen_from(self, frame: Int[np.ndarray, " P"], path: CameraPath | None) -> "_Ends":
        if path is None:
            return self
        camera = camera_between(path, self.frame, frame)
        centre = moved_points(self.centre, camera)
        velocity = moved_points(self.centre + self.velocity, camera) - centre
        return self._replace(
            frame=frame, centre=centre, velocity=velocity, height=self.height * _length(camera[..., 0])
        )


def joined(
    scene: Scene, piece: Int[np.ndarray, " R"], colours: Float[np.ndarray, "P D"] | None, cuts: Int[np.ndarray, " C"]
) -> Int[np.ndarray, " R"]:
    """Each row gets a track. Pieces count from 0, and `colours` are their histograms."""
    # Each cut counts as a gap that is too long to join.
    seconds = (scene.seconds + 2 * _LONGEST_GAP_SECONDS * cuts.searchsorted(scene.frames, "right"))[scene.row_time]
    for highest_cost in _HIGHEST_COSTS:
        ends, starts = _ends(scene, piece, seconds), _ends(scene, piece, -seconds)
        track = _linked(ends, starts, colours, scene.camera, highest_cost)
        piece = track[piece]
        if colours is not None:
            colours = summed(track, colours)
    return piece


def summed(label: Int[np.ndarray, " N"], values: Float[np.ndarray, "N D"]) -> Float[np.ndarray, "P D"]:
    """Row p of the result is the sum of the values with the label p."""
    membership = sparse.csr_array((np.ones(len(label), values.dtype), (label, np.arange(len(label)))))
    return membership @ values


def _ends(scene: Scene, piece: Int[np.ndarray, " R"], seconds: Float[np.ndarray, " R"]) -> _Ends:
    """A straight line is fitted to the centres of each piece's last second, as its last frame would show them."""
    end = np.full(piece.max() + 1, -np.inf)
    np.maximum.at(end, piece, seconds)
    row_frame, end_frame, is_last = scene.frames[scene.row_time], np.zeros(len(end), int), seconds == end[piece]
    end_frame[piece[is_last]] = row_frame[is_last]
    recent = seconds >= end[piece] - _FIT_SECONDS - 1e-6
    since_end, recent_piece = (seconds - end[piece])[recent, None], piece[recent]
    boxes = moved_boxes(scene.row_box[recent], camera_between(scene.camera, row_frame[recent], end_frame[recent_piece]))
    _, top, _, bottom = boxes.T
    centres = centres_of(boxes)

    def mean(values: Float[np.ndarray, "S D"]) -> Float[np.ndarray, "P D"]:
        return summed(recent_piece, values) / np.bincount(recent_piece)[:, None]

    mean_time = mean(since_end)
    centred_time = since_end - mean_time[recent_piece]
    variance = mean(np.square(centred_time))
    velocity = mean(centred_time * centres) / (variance + _FIT_RIDGE)
    centre = mean(centres) - velocity * mean_time
    height = mean((bottom - top)[:, None]).ravel()
    trust = (variance / (variance + _HALF_TRUSTED_VARIANCE)).ravel()

    in_a_second, seen = centre + velocity, centres_of(scene.row_box)
    beyond_border = np.abs(in_a_second - in_a_second.clip(seen.min(0), seen.max(0)))
    stays_inside = (beyond_border < _BORDER_MARGIN * height[:, None]).all(1)
    moves = _length(velocity) > _STILL_SPEED * height
    return _Ends(end, end_frame, centre, height, velocity, trust, leaves=moves & ~stays_inside)


def _linked(
    ends: _Ends, starts: _Ends, colours: Float[np.ndarray, "P D"] | None, path: CameraPath | None, highest_cost: float
) -> Int[np.ndarray, " P"]:
    """Each piece gets a track, from the cheapest one-to-one matching of ends to starts."""
    count, pieces = len(ends.time), np.arange(len(ends.time))
    # Ending unjoined is a match too, each with a column of its own.
    unjoined = np.full(count, highest_cost), pieces, count + pieces
    links = [unjoined, *_cheap_links(ends, starts, colours, path, highest_cost)]
    cost, before, after = (np.concatenate(parts) for parts in zip(*links, strict=True))
    # A sparse matrix would take a cost of 0 for no link.
    before, after = min_weight_full_bipartite_matching(sparse.csr_array((cost + 1, (before, after))))
    next_or_itself = np.where(after < count, after, before)
    _, track = connected_components(sparse.coo_array((np.ones(count), (before, next_or_itself)), (count, count)))
    return track


def _cheap_links(
    ends: _Ends, starts: _Ends, colours: Float[np.ndarray, "P D"] | None, path: CameraPath | None, highest_cost: float
) -> list[tuple[Float[np.ndarray, " E"], Int[np.ndarray, " E"], Int[np.ndarray, " E"]]]:
    """Each chunk of links has their costs, the pieces that end and the pieces that begin."""
    start_time = -starts.time
    by_start = np.argsort(start_time, kind="stable")
    first_candidate = np.searchsorted(start_time[by_start], ends.time, "right")
    candidates = np.searchsorted(start_time[by_start], ends.time + _LONGEST_GAP_SECONDS, "right") - first_candidate
    roots = None if colours is None else unit_roots(colours)

    links = []
    for part in chunks(candidates, _CANDIDATES_AT_ONCE):
        place_in_part, candidate = spread(candidates[part])
        before = part.start + place_in_part
        after = by_start[first_candidate[before] + candidate]
        distance = None if roots is None else hellinger(np.vecdot(roots[before], roots[after]))
        cost = _cost(ends.of(before), starts.of(after).seen_from(ends.frame[before], path), distance)
        cheap = cost < highest_cost
        links.append((cost[cheap], before[cheap], after[cheap]))
    return links


def _cost(end: _Ends, start: _Ends, colour_distance: Float[np.ndarray, " E"] | None) -> Float[np.ndarray, " E"]:
    """The cost is below 1 for what may be one person. Lengths are in body heights."""
    gap, height = -start.time - end.time, (end.height + start.height)[:, None] / 2
    moved = (start.centre - end.centre) / height
    motion = _motion_cost(gap, moved, end.velocity / height, -start.velocity / height, end.trust, start.trust)
    growth = np.square(np.log(end.height / start.height) / _ALLOWED_LOG_GROWTH)
    if colour_distance is None:
        cost = motion + growth
    else:
        # Colours can vouch for someone who stopped behind something, which their motion didn't predict.
        stopped = _STOPPING_COST + np.square(moved).sum(1)
        colour = np.square(np.maximum(colour_distance - _FREE_COLOUR_DISTANCE, 0) / _ALLOWED_COLOUR_DISTANCE)
        cost = (np.minimum(motion, stopped) + growth) / _LENIENCY_WITH_COLOURS + colour
    out_of_view = (gap > _LONGEST_EXIT_SECONDS) & (end.leaves | start.leaves)
    return np.where(out_of_view, np.inf, cost + _LONGEST_GAP_COST * np.sqrt(gap / _LONGEST_GAP_SECONDS))


def _motion_cost(
    gap: Float[np.ndarray, " E"],
    moved: Float[np.ndarray, "E 2"],
    velocity_before: Float[np.ndarray, "E 2"],
    velocity_after: Float[np.ndarray, "E 2"],
    trust_before: Float[np.ndarray, " E"],
    trust_after: Float[np.ndarray, " E"],
) -> Float[np.ndarray, " E"]:
    """A link pays for missing the predicted place, and for a change of velocity."""
    weighted = velocity_before * trust_before[:, None] + velocity_after * trust_after[:, None]
    velocity = weighted / ((trust_before + trust_after)[:, None] + 1e-6)
    speed = np.maximum(_length(velocity_before), _length(velocity_after))
    drift = np.minimum(gap, _LONGEST_WALK_SECONDS) * (_ALLOWED_DRIFT + _ALLOWED_DRIFT_PER_SPEED * speed)
    # An unknown velocity may be anything up to a brisk walk, of one body height a second.
    guess = np.minimum(gap, _LONGEST_GUESS_SECONDS) * (1 - np.maximum(trust_before, trust_after))
    miss = _length(moved - velocity * gap[:, None]) / (_ALLOWED_MISS + drift + guess)
    turn = _length(velocity_before - velocity_after) * (trust_before * trust_after) / _ALLOWED_TURN
    walked_too_long = (gap > _LONGEST_WALK_SECONDS) & (speed > _STILL_SPEED)
    return np.where(walked_too_long, np.inf, np.square(miss) + np.square(turn))


def _length(vectors: Float[np.ndarray, "N 2"]) -> Float[np.ndarray, " N"]:
    return np.hypot(*vectors.T)
