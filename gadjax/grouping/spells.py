"""A series of probabilities is cut into spells of one state, so that a moment's doubt changes nothing."""

import itertools

import numpy as np
from jaxtyping import Float, Int

_MOST_SECONDS_OF_EVIDENCE = 3
"""However sparse the tracks are, one look counts for no more than this."""


def spell_means(
    series: Int[np.ndarray, " S"],
    seconds: Float[np.ndarray, " S"],
    probabilities: Float[np.ndarray, "S C"],
    step_seconds: float,
    memory_seconds: float,
    change_cost: float,
) -> Float[np.ndarray, "S C"]:
    """Each item gets its spell's mean probabilities. Items run by time, and those of one interval share `seconds`.

    The spells are the Viterbi path of each series. A state gains its probability for each second, and a change of
    state costs `change_cost`. A series starts anew after a gap of more than `memory_seconds`.
    """
    if not (count := len(series)):
        return probabilities
    order = series.argsort(kind="stable")
    goes_on = (np.diff(series[order]) == 0) & (np.diff(seconds[order]) <= memory_seconds)
    # One place past the end stands for no neighbour.
    previous, following = np.full((2, count), count)
    previous[order[1:][goes_on]], following[order[:-1][goes_on]] = order[:-1][goes_on], order[1:][goes_on]

    gains = probabilities.T * np.float32(min(step_seconds, _MOST_SECONDS_OF_EVIDENCE))
    bounds = [0, *(np.flatnonzero(np.diff(seconds)) + 1).tolist(), count]
    intervals = list(itertools.starmap(slice, itertools.pairwise(bounds)))
    from_the_past = _messages(gains, previous, intervals, change_cost)
    from_the_future = _messages(gains, following, intervals[::-1], change_cost)
    state = (gains + from_the_past[:, previous] + from_the_future[:, following]).argmax(0)

    spell = np.empty(count, int)
    spell[order] = np.append(0, ~goes_on | (np.diff(state[order]) != 0)).cumsum()
    lengths = np.bincount(spell)
    return np.column_stack([(np.bincount(spell, column) / lengths)[spell] for column in probabilities.T])


def _messages(
    gains: Float[np.ndarray, "C S"], neighbour: Int[np.ndarray, " S"], intervals: list[slice], change_cost: float
) -> Float[np.ndarray, "C S+1"]:
    """Each item tells the next one how much each state falls short of the best path up to here."""
    messages = np.zeros((len(gains), len(neighbour) + 1), gains.dtype)
    for items in intervals:
        totals = gains[:, items] + messages[:, neighbour[items]]
        messages[:, items] = np.maximum(totals - totals.max(0), -change_cost)
    return messages
