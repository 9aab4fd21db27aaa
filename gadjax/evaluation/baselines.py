"""The trivial baselines that stand beside every score."""

from collections import Counter
from collections.abc import Callable, Sequence

import numpy as np

from data_pipelines.dataset import DataSet, recordings
from data_pipelines.datasets.frame_labels import labelled_times
from data_pipelines.datasets.timed_truth import cut_keeping_time
from data_pipelines.grouping import Group, Grouping
from data_pipelines.scene import Scene, truth_of
from gadjax.evaluation.benchmarks import Benchmark, Results, score
from gadjax.evaluation.metrics.scores import Metrics
from gadjax.models.distance import DEFAULT_THRESHOLD, distance_rule

_THRESHOLDS = np.round(np.arange(0.2, 2.01, 0.1), 1).tolist()
_COARSE_STEP = 3
"""Episodes are found anew for each threshold, so only one in this many is tried at first."""
_EXCERPTS, _EXCERPT_SECONDS = 5, 120


def baseline_scores(benchmark: Benchmark, data: DataSet, clips: Sequence[Scene]) -> dict[str, Metrics]:
    """Those of the distance rule, where there are boxes for it, and of leaving everyone alone or together."""
    # Episodes are measured in seconds.
    has_rates = data.whole_recording or all(scene.fps for scene in recordings(clips))
    rules = _distance_rules(benchmark, data, clips) if has_rates and any(len(clip.row_box) for clip in clips) else {}
    trivial = {"everyone_alone": [Grouping((), clip.ids) for clip in clips]}
    if benchmark.rewards_one_group:
        trivial["everyone_together"] = [Grouping.joined(clip.ids, [clip.ids]) for clip in clips]
    if data.multi_label:
        trivial["true_groups_commonest_labels"] = [_true_groups(clip) for clip in clips]
    return rules | {
        name: score(benchmark, Results.of(clips, with_commonest_activity(benchmark, data, found), data.activities))
        for name, found in trivial.items()
    }


def _true_groups(clip: Scene) -> Grouping:
    """A constant answer on these shows how much of a score the commonest labels explain."""
    return Grouping.among(clip.ids, truth_of(clip).at_least(2).groups)


def with_commonest_activity(benchmark: Benchmark, data: DataSet, groupings: Sequence[Grouping]) -> list[Grouping]:
    """How the groups of a method that sees no activities are scored."""
    if benchmark.at_instants:
        return list(groupings)
    activity, actions = _commonest_activity(data), _commonest_action(data)
    named = [
        Grouping(
            tuple(Group(group.members, activity, group.score) for group in one.groups),
            one.outliers,
            actions=dict.fromkeys(one.people, actions) if actions else {},
        )
        for one in groupings
    ]
    return [one.without_outliers(activity) for one in named] if benchmark.alone_is_a_group else named


def _commonest_activity(data: DataSet) -> str:
    if len(data.activities) == 1:
        return data.activities[0]
    clips = data.splits.get("train") or data.clips
    # Multi-label data gives people alone activities too, which nothing scores.
    groups = (
        group for clip in clips for group in truth_of(clip).groups if len(group.members) > 1 or not data.multi_label
    )
    counts = Counter(name for group in groups for name in data.activities_of(group))
    return max(data.activities, key=counts.__getitem__)


def _commonest_action(data: DataSet) -> tuple[str, ...]:
    if not data.actions:
        return ()
    clips = data.splits.get("train") or data.clips
    counts = Counter(name for clip in clips for actions in truth_of(clip).actions.values() for name in actions)
    return (max(data.actions, key=counts.__getitem__),)


def _distance_rules(benchmark: Benchmark, data: DataSet, clips: Sequence[Scene]) -> dict[str, Metrics]:
    """With the threshold chosen on the training split, and with the default one. Files have only the default."""

    def by_threshold(clips: Sequence[Scene], thresholds: Sequence[float]) -> dict[float, Results]:
        return {
            threshold: Results.of(clips, with_commonest_activity(benchmark, data, found), data.activities)
            for threshold, found in zip(thresholds, distance_rule(clips, thresholds, data.whole_recording), strict=True)
        }

    rules = {"distance_rule": DEFAULT_THRESHOLD}
    if training := data.splits.get("train"):
        if benchmark.at_instants:
            training = [part for recording in training for part in _excerpts(recording)]

        def scores_at(thresholds: Sequence[float]) -> dict[float, float]:
            return {one: benchmark.grouping_score(found) for one, found in by_threshold(training, thresholds).items()}

        best = _best_threshold(scores_at, 1 if data.whole_recording else _COARSE_STEP)
        rules = {"distance_rule": best, "default_distance_rule": DEFAULT_THRESHOLD}
    results = by_threshold(clips, list(dict.fromkeys(rules.values())))
    activity = "" if benchmark.at_instants else _commonest_activity(data)
    return {
        name: score(benchmark, results[threshold]) | {"threshold": threshold, "activity": activity}
        for name, threshold in rules.items()
    }


def _best_threshold(scores_at: Callable[[Sequence[float]], dict[float, float]], step: int) -> float:
    """It tries one threshold in each `step`, and then the others around the best. A tie goes to the lowest."""
    scores = scores_at(_THRESHOLDS[::step])
    place = _THRESHOLDS.index(max(scores, key=scores.__getitem__))
    if around := [one for one in _THRESHOLDS[max(place - step, 0) : place + step] if one not in scores]:
        scores |= scores_at(around)
    return max(sorted(scores), key=scores.__getitem__)


def _excerpts(recording: Scene) -> list[Scene]:
    """A long recording is tuned on a few stretches, which are spread evenly over its labelled instants."""
    times = labelled_times(recording)
    if not len(times) or (seconds := recording.seconds)[-1] <= _EXCERPTS * _EXCERPT_SECONDS:
        return [recording]
    middles = seconds[times[((np.arange(_EXCERPTS) + 0.5) / _EXCERPTS * len(times)).astype(int)]]
    starts, stops = (seconds.searchsorted(middles + side * _EXCERPT_SECONDS / 2) for side in (-1, 1))
    starts[1:] = np.maximum(starts[1:], stops[:-1])
    return [cut_keeping_time(recording, start, stop) for start, stop in zip(starts, stops, strict=True) if start < stop]
