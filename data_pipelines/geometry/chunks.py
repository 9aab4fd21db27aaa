"""A long recording has tens of millions of rows, so work on all of them goes a chunk at a time."""

from collections.abc import Iterator

import numpy as np
from jaxtyping import Bool, Int

CHUNK_ROWS = 1 << 18


def row_chunks(count: int) -> Iterator[slice]:
    """These slices cover `count` rows in order."""
    return (slice(start, min(start + CHUNK_ROWS, count)) for start in range(0, count, CHUNK_ROWS))


def between(times: Int[np.ndarray, " R"], start: int, stop: int) -> slice:
    """The slice holds those of the sorted times that are from `start` up to `stop`."""
    # With bounds of another type, NumPy would convert all the times for each search.
    return slice(*times.searchsorted(np.array([start, stop], times.dtype)).tolist())


def split_by_person(
    person: Int[np.ndarray, " R"], people: int, values: Int[np.ndarray, " R"] | None = None
) -> list[Int[np.ndarray, " F"]]:
    """Each person gets their rows' values in order, or else the rows' own places. It is a counting sort."""
    counts = np.zeros(people, int)
    for rows in row_chunks(len(person)):
        counts += np.bincount(person[rows], minlength=people)
    ends = counts.cumsum()
    result, filled = np.empty(len(person), person.dtype if values is None else values.dtype), ends - counts
    for rows in row_chunks(len(person)):
        order, counts = np.argsort(person[rows], kind="stable"), np.bincount(person[rows], minlength=people)
        shift = filled - (counts.cumsum() - counts)
        result[shift.repeat(counts) + np.arange(len(order))] = (
            rows.start + order if values is None else values[rows][order]
        )
        filled += counts
    return np.split(result, ends)[:people]


def by_time_and_person(
    time: Int[np.ndarray, " R"], person: Int[np.ndarray, " R"]
) -> Iterator[tuple[Int[np.ndarray, " S"], Bool[np.ndarray, " S"]]]:
    """This yields the rows of some whole frames in order of person, and which repeat the time and person before them.

    The times must be sorted. Rows that were yielded may be overwritten.
    """
    start = 0
    while start < len(time):
        last_time = int(time[min(start + CHUNK_ROWS, len(time)) - 1])
        stop = start + between(time[start:], last_time, last_time + 1).stop
        keys = time[start:stop].astype(np.int64) << 32 | person[start:stop]
        order = np.argsort(keys, kind="stable")
        yield start + order, np.diff(keys[order], prepend=-1) == 0
        start = stop
