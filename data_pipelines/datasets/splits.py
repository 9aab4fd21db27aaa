"""Which recordings train, and which are held out."""

import dataclasses
import itertools
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import numpy as np

from data_pipelines.dataset import SPLITS, DataSet
from data_pipelines.datasets.frame_labels import labelled_times
from data_pipelines.datasets.timed_truth import cut_keeping_time
from data_pipelines.errors import Faults, InputError, check_choice
from data_pipelines.scene import Scene


def parts_by_name(names: Sequence[str], validation: Sequence[str], test: Sequence[str]) -> dict[str, str]:
    """Each scene's split. Those not named for validation or test are for training."""
    for name in (*validation, *test):
        check_choice("A scene in data.validation or data.test", name, names)
    if both := set(validation) & set(test):
        raise InputError(f"{', '.join(sorted(both))} can't be in both data.validation and data.test.")
    return {name: "test" if name in test else "validation" if name in validation else "train" for name in names}


def read_named_scenes(
    root: Path, paths: Mapping[str, Path], read: Callable[[Path], Scene], validation: Sequence[str], test: Sequence[str]
) -> dict[str, list[Scene]]:
    """Each scene goes to the split that names it. The faults of all are raised together."""
    parts, faults = parts_by_name(list(paths), validation, test), Faults()
    splits: dict[str, list[Scene]] = {split: [] for split in SPLITS}
    for name, path in paths.items():
        with faults.gather():
            splits[parts[name]].append(read(path))
    faults.raise_any(root)
    return splits


def hold_out_named(data: DataSet, split_of_scene: Mapping[str, str]) -> DataSet:
    splits = {split: [scene for scene in data.clips if split_of_scene[scene.name] == split] for split in SPLITS}
    return dataclasses.replace(data, splits=splits)


def train_on_validation(data: DataSet) -> DataSet:
    splits = {**data.splits, "train": data.splits["train"] + data.splits["validation"], "validation": []}
    return dataclasses.replace(data, splits=splits)


def hold_out_fold(data: DataSet, fold: int, folds: int) -> DataSet:
    """Validate on one part of the training split, and put the usual held-out splits aside.

    Videos, or the places that they show, are dealt to the folds in turn. Where whole recordings are too few for that,
    each is cut into stretches of time.
    """
    clips = data.splits["train"]
    source_of_clip = [data.places.get(clip.video, clip.video) for clip in clips]
    sources = list(dict.fromkeys(source_of_clip))
    if data.benchmark == "groups" and len(sources) < 2 * folds:
        parts = [part for clip in clips for part in _stretches(clip, folds)]
    elif len(sources) >= folds:
        fold_of = {source: place % folds for place, source in enumerate(sources)}
        parts = [(clip, fold_of[source]) for clip, source in zip(clips, source_of_clip, strict=True)]
    else:
        raise InputError(
            f"{data.name} trains on {len(sources)} {'places' if data.places else 'videos'}, too few for {folds} folds. "
            "Lower data.folds."
        )
    splits = {
        "train": [clip for clip, number in parts if number != fold],
        "validation": [clip for clip, number in parts if number == fold],
        "test": [],
    }
    if clips and not (splits["train"] and splits["validation"]):
        raise InputError(f"{data.name} has too few frames for {folds} folds. Lower data.folds.")
    notes = (*data.notes, f"Validation is fold {fold} of the training split's {folds}, counted from 0.")
    return dataclasses.replace(data, splits=splits, notes=notes, protocol="")


def hold_out_stretch(data: DataSet, fold: int, folds: int) -> DataSet:
    """One stretch of time of each training recording joins the validation split."""
    parts = [part for clip in data.splits["train"] for part in _stretches(clip, folds)]
    train = [clip for clip, number in parts if number != fold]
    validation = data.splits["validation"] + [clip for clip, number in parts if number == fold]
    notes = (*data.notes, f"Validation has stretch {fold} of each training recording's {folds}, counted from 0.")
    return dataclasses.replace(data, splits={**data.splits, "train": train, "validation": validation}, notes=notes)


def _stretches(recording: Scene, folds: int) -> list[tuple[Scene, int]]:
    """Its consecutive parts have equal shares of its labelled instants, and come with their folds."""
    shares = [times for times in np.array_split(labelled_times(recording), folds) if len(times)]
    if not shares:
        return []
    halfway = [(earlier[-1] + later[0] + 1) // 2 for earlier, later in itertools.pairwise(shares)]
    bounds = itertools.pairwise([0, *halfway, len(recording.frames)])
    return [(cut_keeping_time(recording, start, stop), fold) for fold, (start, stop) in enumerate(bounds)]
