"""Pairs of people, found and compared at a cost that grows with neighbours and not with all pairs."""

import itertools
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from jaxtyping import Float, Int

if TYPE_CHECKING:
    from scipy.spatial import KDTree

Pairs = Int[np.ndarray, "E 2"]
_CHUNK_ROWS = 1 << 19
_TREE_ROWS = 512
"""Frames share a tree until it has about this many rows, since setting one up costs as much as searching dozens."""
_LARGEST_RADIUS = 1e100


class Shared(NamedTuple):
    """These are the S frames that some consecutive pairs share, by pair and then by time."""

    pairs: slice
    counts: Int[np.ndarray, " E"]
    first: Int[np.ndarray, " S"]
    """The first person's row in each."""
    second: Int[np.ndarray, " S"]

    @property
    def starts(self) -> Int[np.ndarray, " E"]:
        return self.counts.cumsum() - self.counts

    def reduce(self, function: np.ufunc, values: Float[np.ndarray, "S *F"]) -> Float[np.ndarray, "E *F"]:
        """The function runs over each pair's frames. A pair with none gets 0."""
        reduced = np.zeros((len(self.counts), *values.shape[1:]), values.dtype)
        reduced[self.counts > 0] = function.reduceat(values, self.starts[self.counts > 0])
        return reduced


class Presence:
    """This index says who has a row when. Times are places in a list of frames."""

    def __init__(self, person: Int[np.ndarray, " R"], time: Int[np.ndarray, " R"], people: int) -> None:
        self._span = int(time.max(initial=0)) + 1
        # One number for a person and a time lets one binary search find any row.
        keys = person.astype(np.int64, copy=False) * self._span + time
        self.order = np.argsort(keys, kind="stable")
        """The rows by person, and then by time."""
        self._keys = keys[self.order]
        self.counts = np.bincount(person, minlength=people)
        self.first, self.last = np.full(people, self._span), np.full(people, -1)
        np.minimum.at(self.first, person, time)
        np.maximum.at(self.last, person, time)

    def shared(self, pairs: Pairs) -> Iterator[Shared]:
        """The pairs' shared frames come in chunks, to bound the memory."""
        first_origin, second_origin = pairs.T * self._span
        both_from, both_until = self.first[pairs].max(1), self.last[pairs].min(1)
        first_begin = self._keys.searchsorted(first_origin + both_from)
        second_begin = self._keys.searchsorted(second_origin + both_from)
        first_end = self._keys.searchsorted(first_origin + both_until, "right")
        lengths = np.maximum(first_end - first_begin, 0)
        for part in chunks(lengths, _CHUNK_ROWS):
            pair, step = spread(lengths[part])
            first, second = first_begin[part][pair] + step, second_begin[part][pair] + step
            second_key = self._keys[first] + (second_origin[part] - first_origin[part])[pair]
            # Tracks without gaps run in step, so most rows need no search.
            missed = self._keys.take(second, mode="clip") != second_key
            if missed.any():
                second[missed] = self._keys.searchsorted(second_key[missed])
                found = self._keys.take(second, mode="clip") == second_key
                pair, first, second = pair[found], first[found], second[found]
            counts = np.bincount(pair, minlength=part.stop - part.start)
            yield Shared(part, counts, self.order[first], self.order.take(second, mode="clip"))


def spread(lengths: Int[np.ndarray, " E"]) -> tuple[Int[np.ndarray, " S"], Int[np.ndarray, " S"]]:
    """Runs of these lengths are laid end to end. This returns each item's run, and its place in that run."""
    run = np.arange(len(lengths)).repeat(lengths)
    return run, np.arange(len(run)) - (lengths.cumsum() - lengths)[run]


def chunks(lengths: Int[np.ndarray, " E"], size: int) -> Iterator[slice]:
    """Each slice takes consecutive runs whose lengths add up to about `size`."""
    if lengths.sum() <= size:
        return iter([slice(0, len(lengths))])
    cuts = np.flatnonzero(np.diff((lengths.cumsum() - lengths) // size)) + 1
    return itertools.starmap(slice, itertools.pairwise([0, *cuts.tolist(), len(lengths)]))


def wrapped(offsets: Float[np.ndarray, "*S"], period: float) -> Float[np.ndarray, "*S"]:
    """Differences of x are taken the short way round a panorama."""
    return offsets - period * np.rint(offsets / period) if period else offsets


def tree_of(points: Float[np.ndarray, "R D"], period: float) -> "KDTree":
    """The k-d tree's first axis wraps at `period`, unless that is 0. Query it with its own `data`."""
    from scipy.spatial import KDTree

    if not period:
        return KDTree(points, balanced_tree=False)
    # The second remainder is for tiny negative values, which the first rounds up to the period.
    points = np.column_stack([points[:, 0] % period % period, points[:, 1:]])
    return KDTree(points, balanced_tree=False, boxsize=[period, *[0] * (points.shape[1] - 1)])


def ever_within(
    points: Float[np.ndarray, "R D"],
    radius: Float[np.ndarray, " R"] | float,
    person: Int[np.ndarray, " R"],
    time: Int[np.ndarray, " R"],
    period: float = 0,
) -> Pairs:
    """A pair (u, v), u > v, is listed if one is within the other's radius in some frame.

    The pairs are sorted. Times must not fall.
    """
    people = int(person.max(initial=0)) + 1
    known, pending, pending_count = np.zeros(0, int), [], 0
    for first_row, second_row in _near_rows(points, radius, time, period):
        first, second = person[first_row].astype(np.int64), person[second_row]
        keys = (np.maximum(first, second) * people + np.minimum(first, second))[first != second]
        pending.append(keys)
        pending_count += len(keys)
        # Waiting for as many new keys as known ones bounds both the memory and the sorting for each key.
        if pending_count > max(len(known), _CHUNK_ROWS):
            known, pending, pending_count = _distinct([known, *pending]), [], 0
    return np.stack(np.divmod(_distinct([known, *pending]), people), axis=1)


def _near_rows(
    points: Float[np.ndarray, "R D"],
    radius: Float[np.ndarray, " R"] | float,
    time: Int[np.ndarray, " R"],
    period: float,
) -> Iterator[Int[np.ndarray, "2 E"]]:
    """This yields the pairs of rows in one frame of which one is within the other's radius, some frames at a time."""
    if not len(time):
        return
    radius = np.minimum(radius, _LARGEST_RADIUS, dtype=float)  # frames can't be an infinite distance apart
    bounds = np.array([0, *(np.flatnonzero(np.diff(time)) + 1), len(time)])
    for frames in chunks(np.diff(bounds), _TREE_ROWS):
        rows = slice(bounds[frames.start], bounds[frames.stop])
        reach = radius[rows] if isinstance(radius, np.ndarray) else radius
        # Time is one more axis, on which frames lie farther apart than anyone reaches.
        depth = (time[rows] - time[rows.start]) * (2 * np.max(reach) + 1)
        tree = tree_of(np.column_stack([points[rows], depth]), period)
        if isinstance(reach, np.ndarray):
            found = tree.query_ball_point(tree.data, reach, return_sorted=False)
            centre, _ = spread(np.fromiter(map(len, found), int))
            near = np.stack([centre, np.fromiter(itertools.chain.from_iterable(found), int)])
        else:
            near = tree.query_pairs(reach, output_type="ndarray").T
        yield rows.start + near


def _distinct(parts: list[Int[np.ndarray, " S"]]) -> Int[np.ndarray, " E"]:
    # Sorting is several times faster here than the hashing that np.unique would choose.
    keys = np.sort(np.concatenate(parts))
    return keys[np.diff(keys, prepend=-1) > 0]
