"""Each benchmark's scores and prediction files."""

import dataclasses
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from data_pipelines.grouping import Group, Grouping
from data_pipelines.readers.cafe_text import write_cafe_text
from data_pipelines.readers.groups_csv import write_groups
from data_pipelines.readers.social_cad import write_annotations
from data_pipelines.scene import Scene, truth_of
from gadjax.metrics.cafe import Pair, official_model_scores, ranked_scores
from gadjax.metrics.half import half_scores, official_half_scores
from gadjax.metrics.social_cad import social_cad_scores

Scorer = Callable[[Sequence[Pair], Sequence[str]], dict[str, Any]]


@dataclass(frozen=True)
class Benchmark:
    headline: dict[str, str]
    """The main scores' keys and titles."""
    score: Scorer
    official: Scorer | None
    """The released evaluator's variant, which is given groups of one as the model made them."""
    write: Callable[[Path, Sequence[Scene], Sequence[Grouping]], None]
    grouping_score: Callable[[Sequence[Pair]], float] = lambda pairs: half_scores(pairs)["f1"]
    """A score that ignores activities, to choose the distance rule's threshold by."""
    alone_is_a_group: bool = False


def _write_cafe(folder: Path, clips: Sequence[Scene], predictions: Sequence[Grouping]) -> None:
    write_cafe_text(folder / "predictions.txt", clips, predictions)
    write_cafe_text(folder / "truth.txt", clips, [truth_of(clip) for clip in clips], scored=False)


def _write_scene_groups(folder: Path, clips: Sequence[Scene], predictions: Sequence[Grouping]) -> None:
    by_scene: dict[str, list[Group]] = {}
    for clip, prediction in zip(clips, predictions, strict=True):
        name, is_window, _ = clip.name.partition("/")
        span = (int(clip.frames[0]), int(clip.frames[-1])) if is_window else None
        by_scene.setdefault(name, []).extend(dataclasses.replace(group, frames=span) for group in prediction.groups)
    for name, groups in by_scene.items():
        (folder / "predictions" / name).mkdir(parents=True)
        write_groups(folder / "predictions" / name / "groups.csv", groups)


BENCHMARKS = {
    "cafe": Benchmark(
        {"group_map_1.0": "Group mAP 1.0", "group_map_0.5": "Group mAP 0.5", "outlier_miou": "Outlier mIoU"},
        ranked_scores,
        official_model_scores,
        _write_cafe,
    ),
    "social_cad": Benchmark(
        {"membership_accuracy": "Membership accuracy", "social_accuracy": "Social accuracy"},
        lambda pairs, activities: social_cad_scores(pairs),
        None,
        lambda folder, clips, predictions: write_annotations(folder / "predictions", clips, predictions),
        grouping_score=lambda pairs: social_cad_scores(pairs)["membership_accuracy"] or 0,
        alone_is_a_group=True,
    ),
    "groups": Benchmark(
        {"precision": "Precision", "recall": "Recall"},
        lambda pairs, activities: {},
        lambda pairs, activities: official_half_scores(pairs),
        _write_scene_groups,
    ),
}


def score(benchmark: Benchmark, pairs: Sequence[Pair], activities: Sequence[str]) -> dict[str, Any]:
    """The benchmark's own scores, with the half metric's, which say how well people are grouped at all."""
    return benchmark.score(pairs, activities) | half_scores(pairs)
