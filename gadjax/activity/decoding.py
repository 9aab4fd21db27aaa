"""From a clip's probabilities to its groups."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float

from data_pipelines.grouping import Group, Grouping, TrackId


class ClipScores(NamedTuple):
    membership: Float[np.ndarray, "K N"]
    """Sums to 1 over K."""
    activity: Float[np.ndarray, "K C+1"]
    """Probabilities, with "no group" last."""
    action: Float[np.ndarray, "N C+1"]
    """The same for each person alone."""
    seen: Bool[np.ndarray, " N"]
    """Who is present in any of the frames. The others' scores mean nothing."""


def decode(scores: ClipScores, ids: Sequence[TrackId], activities: Sequence[str]) -> Grouping:
    """A person joins a token that they hold more likely than not, if its likeliest class is an activity.

    Groups of one are kept: whether they count is for the caller to say.
    """
    groups = []
    for membership, probabilities in zip(scores.membership, scores.activity, strict=True):
        members, activity = np.flatnonzero((membership > 0.5) & scores.seen).tolist(), probabilities.argmax()
        if members and activity < len(activities):
            groups.append(Group(tuple(ids[n] for n in members), activities[activity], float(probabilities[activity])))
    return Grouping.among(ids, sorted(groups, key=lambda group: -group.score))
