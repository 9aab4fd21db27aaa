"""Each benchmark's scores and prediction files."""

import dataclasses
import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from data_pipelines.datasets.jrdb_par import write_predictions
from data_pipelines.datasets.social_cad import write_annotations
from data_pipelines.datasets.tracklets import as_true_people
from data_pipelines.formats.cafe_text import write_cafe_text
from data_pipelines.formats.groups_csv import write_groups
from data_pipelines.formats.jrdb_text import write_jrdb_text
from data_pipelines.grouping import Group, Grouping
from data_pipelines.scene import Scene, truth_of
from gadjax.config.fields import Section
from gadjax.config.plugins import Plugin, plugin_named
from gadjax.config.settings import Settings
from gadjax.evaluation.metrics import cafe, half, instants, jrdb, multi_label, social_cad
from gadjax.evaluation.metrics.ranking import Ranking, Weights, mean_precision
from gadjax.evaluation.metrics.scores import Metrics, Pair


@dataclass(frozen=True)
class Results:
    """These are clips and their predictions. `of` sorts them by name, so that a split's order changes nothing."""

    clips: Sequence[Scene]
    predictions: Sequence[Grouping]
    activities: Sequence[str]

    @classmethod
    def of(cls, clips: Sequence[Scene], predictions: Sequence[Grouping], activities: Sequence[str]) -> "Results":
        named = sorted(zip(clips, predictions, strict=True), key=lambda pair: pair[0].name)
        return cls([clip for clip, _ in named], [prediction for _, prediction in named], activities)

    @functools.cached_property
    def pairs(self) -> list[Pair]:
        """Each clip's truth and prediction, in the true people's ids."""
        both = zip(self.clips, self.predictions, strict=True)
        return [(truth_of(clip.annotated or clip), as_true_people(clip, prediction)) for clip, prediction in both]

    @functools.cached_property
    def matches(self) -> list[cafe.ActivityMatches]:
        return cafe.activity_matches(self.pairs, self.activities)

    @functools.cached_property
    def jrdb_rankings(self) -> list[Ranking]:
        return list(jrdb.rankings(self.clips, self.predictions))

    @functools.cached_property
    def instant_counts(self) -> list[instants.Counts]:
        return [instants.instant_counts(*pair) for pair in zip(self.clips, self.predictions, strict=True)]


Scorer = Callable[[Results], Metrics]


def _write_cafe(folder: Path, clips: Sequence[Scene], predictions: Sequence[Grouping]) -> None:
    # A tracker's people are known only by their boxes, so those must keep their fractions.
    is_tracked = any(clip.annotated for clip in clips)
    write_cafe_text(folder / "predictions.txt", clips, predictions, is_tracked=is_tracked)
    true = [clip.annotated or clip for clip in clips]
    write_cafe_text(folder / "truth.txt", true, [truth_of(clip) for clip in true], scored=False, is_tracked=is_tracked)


def _official_of_cafe_file(results: Results) -> Metrics:
    """The evaluator meets a clip's groups in the order of their first rows."""
    pairs = []
    for clip, (truth, prediction) in zip(results.clips, results.pairs, strict=True):
        group_of = {member: group for group in prediction.groups for member in group.members}
        listed = dict.fromkeys(group_of[person] for person in clip.ids if person in group_of)
        pairs.append((truth, Grouping.among(clip.ids, listed)))
    return cafe.official_file_scores(pairs, results.activities)


def _write_jrdb(folder: Path, clips: Sequence[Scene], predictions: Sequence[Grouping]) -> None:
    write_jrdb_text(folder / "predictions.txt", clips, predictions, is_truth=False)
    true = [clip.annotated or clip for clip in clips]
    write_jrdb_text(folder / "truth.txt", true, [truth_of(clip) for clip in true], is_truth=True)


def _write_scene_groups(
    folder: Path, clips: Sequence[Scene], predictions: Sequence[Grouping], keeps_spans: bool = False
) -> None:
    by_scene: dict[str, list[Group]] = {}
    for clip, prediction in zip(clips, predictions, strict=True):
        span = None if clip.name == clip.video else (int(clip.frames[0]), int(clip.frames[-1]))
        by_scene.setdefault(clip.video, []).extend(
            dataclasses.replace(group, frames=(keeps_spans and group.frames) or span) for group in prediction.groups
        )
    for name, groups in by_scene.items():
        (folder / "predictions" / name).mkdir(parents=True)
        write_groups(folder / "predictions" / name / "groups.csv", groups)


@dataclass(frozen=True)
class Benchmark:
    headline: dict[str, str]
    """The main scores' keys and titles."""
    score: Scorer
    resample: Callable[[Results, Weights], dict[str, np.ndarray]] = lambda results, weights: {}
    """The main scores under each weighting of the clips. Those that it leaves out get no interval."""
    official: Scorer | None = None
    """The released evaluator's variant, which is given groups of one as the model made them."""
    write: Callable[[Path, Sequence[Scene], Sequence[Grouping]], None] = _write_scene_groups
    """It writes the predictions into a report's folder."""
    grouping_score: Callable[[Results], float] = lambda results: half.half_scores(results.pairs)["f1"]
    """A score that ignores activities, to choose the distance rule's threshold by."""
    alone_is_a_group: bool = False
    files: tuple[str, ...] = ("predictions",)
    """These are the entries that `write` makes, so that a clash with a user's files shows before any slow work."""
    official_of_file: Scorer | None = None
    """It tells what the released evaluator gives on the written file, whose clips are in the split's order."""
    headline_with_activities: dict[str, str] = field(default_factory=dict)
    """These further main scores are shown only where the labels name activities."""
    at_instants: bool = False
    """Groups are compared at each labelled instant, whatever their activities. `score` then has the half metric too."""
    rewards_one_group: bool = False
    """Putting everyone together scores well, so that is shown as a baseline too."""

    @property
    def selectable(self) -> list[str]:
        """The scores that validation logs, and that `train.select_by` may name."""
        of_half = ["precision", "recall", "f1"] if self.at_instants else ["f1"]
        return [*self.headline, *self.headline_with_activities, *of_half]


_GROUP_MAP = {"group_map_1.0": "Group mAP 1.0", "group_map_0.5": "Group mAP 0.5"}
_AT_INSTANTS = {
    "exact_f1": "Exact F1",
    "exact_precision": "Precision",
    "exact_recall": "Recall",
    "two_thirds_f1": "F1 at 2/3",
}
_TEXT_FILES = ("predictions.txt", "truth.txt")
BENCHMARKS = {
    "cafe": Benchmark(
        _GROUP_MAP | {"outlier_miou": "Outlier mIoU"},
        lambda results: cafe.group_map(results.matches, results.activities) | cafe.outlier_miou(results.pairs),
        lambda results, weights: cafe.resampled(results.pairs, results.matches, weights),
        lambda results: cafe.official_model_scores(results.pairs, results.activities),
        _write_cafe,
        files=_TEXT_FILES,
        official_of_file=_official_of_cafe_file,
    ),
    "jrdb": Benchmark(
        {"grouping_map": "Grouping mAP"},
        lambda results: jrdb.scores_of(results.jrdb_rankings),
        lambda results, weights: {"grouping_map": mean_precision(results.jrdb_rankings, weights)},
        lambda results: jrdb.grouping_scores(results.clips, [one.at_least(2) for one in results.predictions]),
        _write_jrdb,
        files=_TEXT_FILES,
    ),
    "jrdb_par": Benchmark(
        {
            "activity_precision": "Activity precision",
            "activity_recall": "Activity recall",
            "activity_f1": "Activity F1",
            "action_f1": "Action F1",
        },
        lambda results: multi_label.multi_label_scores(results.pairs),
        lambda results, weights: multi_label.resampled(results.pairs, weights),
        write=lambda folder, clips, predictions: write_predictions(folder / "predictions", clips, predictions),
    ),
    "social_cad": Benchmark(
        {
            "membership_accuracy": "Membership accuracy",
            "social_accuracy": "Social accuracy",
            "prograd_membership_accuracy": "ProGraD's membership",
            "prograd_social_accuracy": "ProGraD's social",
        },
        lambda results: social_cad.social_cad_scores(results.pairs) | social_cad.prograd_scores(results.pairs),
        lambda results, weights: social_cad.resampled(results.pairs, weights),
        None,
        lambda folder, clips, predictions: write_annotations(folder / "predictions", clips, predictions),
        grouping_score=lambda results: social_cad.social_cad_scores(results.pairs)["membership_accuracy"] or 0,
        alone_is_a_group=True,
        rewards_one_group=True,
    ),
    "groups": Benchmark(
        {"precision": "Precision", "recall": "Recall"},
        lambda results: cafe.group_map(results.matches, results.activities),
        lambda results, weights: cafe.resampled_group_map(results.matches, weights),
        lambda results: half.official_half_scores(results.pairs),
        _write_scene_groups,
        headline_with_activities=_GROUP_MAP,
    ),
    "episodes": Benchmark(
        _AT_INSTANTS,
        lambda results: instants.instant_scores(results.instant_counts),
        lambda results, weights: instants.resampled(weights @ [counts.sum(0) for counts in results.instant_counts]),
        write=functools.partial(_write_scene_groups, keeps_spans=True),
        grouping_score=lambda results: instants.instant_scores(results.instant_counts)["exact_f1"],
        at_instants=True,
    ),
}


@dataclass(frozen=True)
class BenchmarkPlugin[Own: Section](Plugin[Own]):
    section = "benchmark"
    built_in = tuple(BENCHMARKS)

    build: Callable[[Own], Benchmark]


def benchmark_named(name: str, settings: Settings | None = None) -> Benchmark:
    if name in BENCHMARKS:
        return BENCHMARKS[name]
    plugin = plugin_named(BenchmarkPlugin, name)
    return plugin.build(plugin.own_settings(settings))


def score(benchmark: Benchmark, results: Results) -> Metrics:
    """The benchmark's own scores, with the half metric's, which say how well people are grouped at all."""
    return benchmark.score(results) | ({} if benchmark.at_instants else half.half_scores(results.pairs))
