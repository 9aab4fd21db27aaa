"""From a clip's probabilities to its groups."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float

from data_pipelines.grouping import Group, Grouping, TrackId, joined_activities
from gadjax.config.activity import ActivityModelSettings
from gadjax.ops.arrays import Tensor


class ClipScores(NamedTuple):
    membership: Float[Tensor, "K N"]
    """Sums to 1 over K."""
    activity: Float[Tensor, "K C+1"]
    """Probabilities, with "no group" last. A multi-label model's are independent of each other."""
    action: Float[Tensor, "N C+1"]
    """The same for each person alone. With `model.actions`, the columns are those."""
    seen: Bool[Tensor, " N"]
    """Who is present in any of the frames. The others' scores mean nothing."""

    def of_first(self, people: int) -> "ClipScores":
        """This leaves out the padding that follows them."""
        return self._replace(
            membership=self.membership[:, :people], action=self.action[:people], seen=self.seen[:people]
        )


def decode(scores: ClipScores, ids: Sequence[TrackId], activities: Sequence[str], threshold: float = 0.5) -> Grouping:
    """A person joins their most probable token, if it is above the threshold and its likeliest class is an activity.

    Groups of one are kept: whether they count is for the caller to say.
    """
    groups = [
        Group(members, activities[int(probabilities.argmax())], float(probabilities.max()))
        for members, probabilities in _tokens_with_members(scores, ids, threshold)
        if probabilities.argmax() < len(activities)
    ]
    return Grouping.among(ids, sorted(groups, key=lambda group: -group.score))


def decode_multi_label(
    scores: ClipScores, ids: Sequence[TrackId], activities: Sequence[str], settings: ActivityModelSettings
) -> Grouping:
    """A token is a group unless "no group" is the likelier answer. Its score is its likeliest activity's."""

    def named(probabilities: Float[np.ndarray, " C"], names: Sequence[str]) -> tuple[str, ...]:
        is_named = probabilities > settings.label_threshold
        is_named[probabilities.argmax()] = True
        return tuple(names[column] for column in np.flatnonzero(is_named).tolist())

    groups = [
        Group(members, joined_activities(named(probabilities[:-1], activities)), float(probabilities[:-1].max()))
        for members, probabilities in _tokens_with_members(scores, ids, settings.membership_threshold)
        if probabilities[-1] < 0.5
    ]
    acting = np.flatnonzero(scores.seen).tolist() if settings.actions else []
    actions = {ids[person]: named(np.asarray(scores.action[person]), settings.actions) for person in acting}
    return Grouping.among(ids, sorted(groups, key=lambda group: -group.score), actions)


def _tokens_with_members(
    scores: ClipScores, ids: Sequence[TrackId], threshold: float
) -> Iterator[tuple[tuple[TrackId, ...], Float[np.ndarray, " C+1"]]]:
    membership = np.asarray(scores.membership)
    for token, probabilities in enumerate(np.asarray(scores.activity)):
        joins = (membership.argmax(0) == token) & (membership[token] > threshold) & scores.seen
        if joins.any():
            yield tuple(ids[person] for person in np.flatnonzero(joins).tolist()), probabilities
