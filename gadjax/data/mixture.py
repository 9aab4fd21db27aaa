"""Several data sets, in folders of their names: a model trains on all of them, and is scored on one."""

import dataclasses
from collections.abc import Callable
from pathlib import Path

from data_pipelines.dataset import DataSet
from data_pipelines.datasets.caviar import read_caviar
from data_pipelines.datasets.collective import read_new_cad
from data_pipelines.datasets.eth_ucy import read_eth_ucy
from data_pipelines.datasets.jrdb import read_jrdb
from data_pipelines.datasets.scene_folder import read_scene_folders
from data_pipelines.datasets.social_cad import read_social_cad
from data_pipelines.datasets.splits import (
    hold_out_fold,
    hold_out_named,
    hold_out_stretch,
    parts_by_name,
    train_on_validation,
)
from data_pipelines.errors import InputError, check_choice
from gadjax.config.settings import CONVERSATION_FOLDS, DataSettings
from gadjax.data.readers import marked_if_synthetic

_CONVERSATIONS_FPS = 15.0
_READERS: dict[str, Callable[[Path], DataSet]] = {
    "jrdb": read_jrdb,
    "jrdb_act": lambda folder: read_jrdb(folder, key_frames=True),
    # Its validation sequences are part of its published training split.
    "social_cad": lambda folder: train_on_validation(read_social_cad(folder)),
    "eth_ucy": read_eth_ucy,
    "conversations": lambda folder: read_scene_folders(folder, (), (), pixels=False, fps=_CONVERSATIONS_FPS),
    "new_cad": read_new_cad,
    "caviar": read_caviar,
}
_FOLDERS = {"jrdb_act": "jrdb"}
"""These are other views of a set's labels, which take its place when they are scored."""
_WITH_NAMED_SCENES = ("eth_ucy", "conversations")


def read_mixture(settings: DataSettings) -> DataSet:
    """`data.sets` names those that train, and `data.split` the one that is scored."""
    check_choice("data.split", settings.split, _READERS)
    scored_folder = _FOLDERS.get(settings.split, settings.split)
    reader_of_folder = {name: name for name in settings.sets} | {scored_folder: settings.split}
    parts = _read_sets(Path(settings.root).expanduser(), reader_of_folder)
    named = [name for name in _WITH_NAMED_SCENES if name in parts]
    scenes = [scene.name for name in named for scene in parts[name].clips]
    split_of_scene = parts_by_name(scenes, settings.validation, settings.test)
    parts |= {name: hold_out_named(parts[name], split_of_scene) for name in named}
    if settings.conversation_fold is not None and "conversations" not in parts:
        raise InputError("data.conversation_fold needs conversations in data.sets or as data.split.")
    parts = {name: _folded(name, part, settings) for name, part in parts.items()}

    scored = parts.pop(scored_folder)
    if scored_folder not in settings.sets:
        scored = _only_scored(scored)
    *others, last = [part.name for part in parts.values()] or [""]
    verb = "also used" if scored_folder in settings.sets else "used only"
    notes = (f"Training {verb} {', '.join(others)}{' and ' * bool(others)}{last}.",) if parts else ()
    borrowed = tuple(clip for part in parts.values() for clip in part.splits["train"])
    return dataclasses.replace(scored, borrowed=borrowed, notes=(*scored.notes, *notes))


def _read_sets(root: Path, reader_of_folder: dict[str, str]) -> dict[str, DataSet]:
    if missing := [name for name in reader_of_folder if not (root / name).is_dir()]:
        raise InputError(
            f"{root} has no {' or '.join(missing)}. Pass --config.data.root=DIR, where DIR holds the folders "
            f"{', '.join(reader_of_folder)}, or name fewer in data.sets. docs/data.md says where their labels are."
        )
    return {
        name: marked_if_synthetic(_READERS[reader](root / name), root / name)
        for name, reader in reader_of_folder.items()
    }


def _folded(name: str, data: DataSet, settings: DataSettings) -> DataSet:
    if name == "conversations":
        fold = settings.conversation_fold
        return data if fold is None else hold_out_stretch(data, fold, CONVERSATION_FOLDS)
    if settings.fold is None or name not in settings.sets:
        return data
    return hold_out_fold(data, settings.fold, settings.folds)


def _only_scored(data: DataSet) -> DataSet:
    """Nothing of it trains. If it holds nothing out, all of it is the test split."""
    test = data.splits["train" if data.reported_split == "train" else "test"]
    return dataclasses.replace(data, splits={**data.splits, "train": [], "test": test})
