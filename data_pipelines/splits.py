"""Which recordings train, and which are held out."""

import dataclasses
from collections.abc import Sequence

import numpy as np

from data_pipelines.errors import InputError, check_choice
from data_pipelines.scene import DataSet, recordings


def parts_by_name(names: Sequence[str], validation: Sequence[str], test: Sequence[str]) -> dict[str, str]:
    """Each scene's split. Those not named for validation or test are for training."""
    for name in (*validation, *test):
        check_choice("A scene in data.validation or data.test", name, names)
    if both := set(validation) & set(test):
        raise InputError(f"{', '.join(sorted(both))} can't be in both data.validation and data.test.")
    return {name: "test" if name in test else "validation" if name in validation else "train" for name in names}


def train_on_validation(data: DataSet) -> DataSet:
    splits = {**data.splits, "train": data.splits["train"] + data.splits["validation"], "validation": []}
    return dataclasses.replace(data, splits=splits)


def hold_out_fold(data: DataSet, fold: int, folds: int) -> DataSet:
    """Validate on one part of the training split, and put the usual held-out splits aside.

    Recordings are dealt to the folds in turn. Where there are too few for that, each is cut into stretches of time.
    """
    clips = data.splits["train"]
    whole = recordings(clips)
    if len(whole) >= 2 * folds:
        held = set(whole[fold::folds])
        is_held = [(clip.recording or clip) in held for clip in clips]
    else:
        stretches = [
            (clip.cut(times[0], times[-1] + 1), place == fold)
            for clip in clips
            for place, times in enumerate(np.array_split(np.arange(len(clip.frames)), folds))
            if len(times)
        ]
        clips, is_held = [clip for clip, _ in stretches], [one for _, one in stretches]
    train, validation = ([clip for clip, one in zip(clips, is_held, strict=True) if one == side] for side in (0, 1))
    notes = (*data.notes, f"Validation is fold {fold} of the training split's {folds}, counted from 0.")
    return dataclasses.replace(
        data, splits={"train": train, "validation": validation, "test": []}, notes=notes, protocol=""
    )
