"""Train the bundled model's recipe with 3 seeds, and score all that it holds out, beside the baselines.

    python benchmarks/crowd_accuracy.py DIR [--runs runs/crowd_accuracy] [--seeds 0 1 2] [--only-train]

DIR holds the folders jrdb, social_cad, eth_ucy, conversations, new_cad and caviar. Each seed trains eight models: one
on everything, one without each conversation, and one without each fifth of both conversations. The first three of those
also leave out one ETH/UCY scene each. Running it again resumes.
"""

import argparse
import dataclasses
import functools
import itertools
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from harness import set_up_process
from ml_collections import ConfigDict
from over_time import SHARES, likely_pairs, streamed

import gadjax
from data_pipelines.dataset import DataSet, recordings
from data_pipelines.scene import Scene, truth_of
from gadjax.config.parsing import settings_of
from gadjax.config.settings import CONVERSATION_FOLDS
from gadjax.data.opening import read_data
from gadjax.evaluation.baselines import baseline_scores
from gadjax.evaluation.benchmarks import benchmark_named
from gadjax.evaluation.metrics.instants import instant_counts, instant_scores
from gadjax.evaluation.metrics.scores import Metrics
from gadjax.models.base import SomeModel
from gadjax.models.loading import load_trained

SCENES = ("seq_eth", "students03", "zara01")
CONVERSATIONS = ("salsa_poster", "cocktail_party")
BASELINES = ("distance_rule", "default_distance_rule", "everyone_alone")
RUNS: dict[str, dict[str, object]] = {
    "all": {},
    **{
        f"fold{fold}": {"data.conversation_fold": fold, "data.test": SCENES[fold : fold + 1]}
        for fold in range(CONVERSATION_FOLDS)
    },
    **{f"without_{name}": {"data.test": (name,)} for name in CONVERSATIONS},
}

Rows = Iterator[tuple[str, list[float]]]
"""Each row has a title, the model's score, and those of any baselines."""


def config_of(root: Path, run: str, **changes: object) -> ConfigDict:
    return gadjax.load_config("bundled", {"data.root": root, **RUNS[run], **changes})


@functools.cache
def data_of(root: Path, run: str, split: str, whole_recording: bool = False) -> DataSet:
    return read_data(
        settings_of(config_of(root, run, **{"data.split": split, "data.whole_recording": whole_recording}))
    )


def scored(model: SomeModel, data: DataSet) -> Metrics:
    from gadjax.evaluation.of_models import score_model

    return score_model(model, data, None, data.reported_split).metrics


def beside_baselines(metrics: Metrics, key: str) -> list[float]:
    """Where nothing trains, the distance rule is the untuned one."""
    return [metrics[key], *(metrics.get(name, metrics["distance_rule"])[key] for name in BASELINES)]


def pooled_f1(folds: Sequence[Metrics], tolerance: str) -> float:
    """The found, true and predicted groups are summed over the folds."""
    found = sum(one[f"{tolerance}_recall"] * one["true_groups"] for one in folds)
    return 2 * found / sum(one["true_groups"] + one["predicted_groups"] for one in folds)


@functools.cache
def conversation(root: Path, run: str, name: str) -> tuple[Scene, dict[str, Metrics]]:
    """This is its held-out part, with the baselines. If none of it trains, the rule is tuned on the other one."""
    data = data_of(root, run, "conversations")
    splits = {split: [one for one in scenes if one.video == name] for split, scenes in data.splits.items()}
    data = dataclasses.replace(data, splits=splits | {"train": splits["train"] or data.splits["train"]})
    (scene,) = splits[data.reported_split]
    return scene, baseline_scores(benchmark_named(data.benchmark), data, [scene])


def live_and_calibration(title: str, key: str, held_out: Sequence[tuple[SomeModel, Scene]]) -> Rows:
    counts = [instant_counts(scene, streamed(model, scene)) for model, scene in held_out]
    yield f"{title}, {key} of the stream", [instant_scores(counts)[key]]
    right, total = np.sum([likely_pairs(model, scene) for model, scene in held_out], axis=0).T
    for name, share, count in zip(SHARES, right / np.maximum(total, 1), total, strict=True):
        yield f"{title}, {name}", [share]
        yield f"{title}, {name}, of", [count]


def conversation_rows(root: Path, models: dict[str, SomeModel]) -> Rows:
    folds = [run for run in RUNS if run.startswith("fold")]
    for name, has_facing in itertools.product(CONVERSATIONS, (True, False)):
        title = f"{name} {'with' if has_facing else 'without'} facing"
        for runs, how in ((folds, "five folds"), ([f"without_{name}"], "never trained on")):
            scenes, baselines = zip(*(conversation(root, run, name) for run in runs), strict=True)
            shown = (scene if has_facing else dataclasses.replace(scene, row_angle=None) for scene in scenes)
            held_out = [(models[run], scene) for run, scene in zip(runs, shown, strict=True)]
            found = [(scene, model.predict(scene)) for model, scene in held_out]
            sides = [[instant_scores([instant_counts(*one)]) for one in found]]
            sides += [[fold[baseline] for fold in baselines] for baseline in BASELINES]
            for tolerance in ("exact", "two_thirds"):
                yield f"{title}, {how}, {tolerance}_f1", [pooled_f1(side, tolerance) for side in sides]
            counts = np.sum([(len(grouping.groups), len(truth_of(scene).groups)) for scene, grouping in found], axis=0)
            yield f"{title}, {how}, episodes, beside the labelled ones", counts.tolist()
            if runs == folds:
                yield from live_and_calibration(title, "exact_f1", held_out)


def crowd_rows(root: Path, models: dict[str, SomeModel]) -> Rows:
    model = models["all"]
    for split, key in (("jrdb_act", "f1"), ("social_cad", "membership_accuracy"), ("caviar", "f1")):
        metrics = scored(model, data := data_of(root, "all", split))
        yield f"{data.name}, {key}", beside_baselines(metrics, key)
        accuracies = [side["activity_accuracy"] for side in (metrics, metrics["commonest_activity"])]
        yield f"{data.name}, activity accuracy, beside the commonest", accuracies
        held_out = [(model, scene) for scene in recordings(data.splits[data.reported_split])]
        offline = instant_scores([instant_counts(scene, model.predict(scene)) for _, scene in held_out])
        yield f"{data.name}, f1 at instants", [offline["f1"]]
        yield from live_and_calibration(data.name, "f1", held_out)

    for split, key in (("jrdb", "f1"), ("social_cad", "membership_accuracy")):
        data = data_of(root, "all", split, whole_recording=True)
        yield f"{data.name}, whole recordings, {key}", beside_baselines(scored(model, data), key)
    left_out = {
        scene: beside_baselines(scored(models[f"fold{fold}"], data_of(root, f"fold{fold}", "eth_ucy")), "f1")
        for fold, scene in enumerate(SCENES)
    }
    yield from ((f"{scene} left out, whole recordings, f1", scores) for scene, scores in left_out.items())
    yield "ETH/UCY mean, whole recordings, f1", np.mean(list(left_out.values()), axis=0).tolist()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("root", type=Path, metavar="DIR")
    parser.add_argument("--runs", type=Path, default=Path("runs/crowd_accuracy"))
    parser.add_argument("--seeds", type=int, nargs="+", default=(0, 1, 2))
    parser.add_argument("--only-train", nargs="*", choices=RUNS, help="train these runs, or all, and score nothing")
    options = parser.parse_args()
    set_up_process()
    for seed in options.seeds:
        for run in options.only_train or RUNS:
            if not (workdir := options.runs / f"seed{seed}" / run).joinpath("report", "metrics.json").exists():
                gadjax.train_and_evaluate(config_of(options.root, run, seed=seed), workdir)
    if options.only_train is not None:
        return

    seeds = []
    for seed in options.seeds:
        models = {run: load_trained(options.runs / f"seed{seed}" / run) for run in RUNS}
        seeds.append(rows := {})
        for name, values in itertools.chain(crowd_rows(options.root, models), conversation_rows(options.root, models)):
            rows[name] = values
            print(f"Seed {seed}: {name}: {' '.join(f'{value:.4g}' for value in values)}", file=sys.stderr, flush=True)
    print("| | mean | each seed | distance rule | untuned rule | everyone alone |\n" + "| --- " * 6 + "|")
    for name, (_, *baselines) in seeds[0].items():
        own = [rows[name][0] for rows in seeds]
        cells = [[np.mean(own)], own, *([value] for value in baselines)]
        print(f"| {name} | {' | '.join(', '.join(f'{value:.4g}' for value in cell) for cell in cells)} |")


if __name__ == "__main__":
    main()
