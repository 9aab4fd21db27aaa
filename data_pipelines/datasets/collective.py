"""Choi and Savarese's two Collective Activity sets (ECCV 2012), with Bhargava's groups: `seq01.csv` and so on."""

import functools
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from data_pipelines.dataset import DataSet
from data_pipelines.datasets import social_cad
from data_pipelines.datasets.frame_labels import UNLABELLED, motion_numbers
from data_pipelines.datasets.splits import read_named_scenes
from data_pipelines.datasets.timed_truth import with_row_groups
from data_pipelines.errors import InputError
from data_pipelines.formats.tables import read_table
from data_pipelines.scene import Scene

_FPS = 30.0  # assumed: the labels don't give it
_NEW_IMAGE_SIZE = (720, 480)
_LAYOUT = ("frame", "id", "x", "y", "w", "h", "pose", "action", "group", "group_activity", "scene_activity")
_DENSE_ACTIVITIES = ("", "walking", "waiting", "queueing", "talking")
_NEW_ACTIVITIES = ("", "walking", "standing", "queueing", "talking", "gathering", "dismissal", "chasing", "running")
_MOTION_OF_ACTIVITY = {"waiting": "standing", "talking": "standing"}


def read_new_cad(root: Path, validation: Sequence[str] = (), test: Sequence[str] = ()) -> DataSet:
    read = functools.partial(_read_sequence, activities=_NEW_ACTIVITIES, image_size=_NEW_IMAGE_SIZE)
    return _data_set("New CAD", read_named_scenes(root, _files(root), read, validation, test))


def read_cad_dense(root: Path) -> DataSet:
    """These are Social-CAD's videos, so they keep its splits."""
    files = _files(root)
    validation, test = (
        [name for name, path in files.items() if _number(path) in social_cad.HELD_OUT[split]]
        for split in ("validation", "test")
    )

    def read(path: Path) -> Scene:
        return _read_sequence(path, _DENSE_ACTIVITIES, social_cad.image_size_of(_number(path)))

    return _data_set("Dense CAD", read_named_scenes(root, files, read, validation, test))


def _data_set(name: str, splits: dict[str, list[Scene]]) -> DataSet:
    """A sequence that has only its header is left out, as one of the published ones has."""
    empty = [scene.name for scenes in splits.values() for scene in scenes if not scene.ids]
    notes = (f"These sequences of {name} have no rows, and are left out: {', '.join(empty)}.",) if empty else ()
    splits = {split: [scene for scene in scenes if scene.ids] for split, scenes in splits.items()}
    return DataSet.of_recordings(name, splits, notes)


def _files(root: Path) -> dict[str, Path]:
    if not (files := sorted(root.glob("seq[0-9][0-9].csv"))):
        raise InputError(
            f"Found no sequence in {root}. Pass --config.data.root=DIR, where DIR holds seq01.csv and so on, with the "
            f"columns {','.join(_LAYOUT)}."
        )
    return {path.stem: path for path in files}


def _number(path: Path) -> int:
    return int(path.stem.removeprefix("seq"))


def _read_sequence(path: Path, activities: Sequence[str], image_size: tuple[int, int]) -> Scene:
    table = read_table(path, _LAYOUT)
    if not table.has_header and not len(table):
        raise InputError(f"{path} is empty.")
    frame, track, group = table.integers("frame", low=0), table.integers("id"), table.integers("group", low=0)
    x, y, width, height = (table.numbers(name) for name in "xywh")
    table.refuse((width <= 0) | (height <= 0), "a box needs a width and a height above 0.")
    table.refuse(table.cells.assign(frame=frame, id=track).duplicated(["frame", "id"]).to_numpy(), "it repeats an id.")
    activity = np.where(group == UNLABELLED, 0, table.integers("group_activity", 0, len(activities) - 1))
    boxes = np.stack([x, y, x + width, y + height], axis=1)
    motion = motion_numbers(activities, _MOTION_OF_ACTIVITY)[activity]
    scene = Scene.from_rows(path.stem, frame, track, boxes, row_motion=motion, image_size=image_size, fps=_FPS)
    in_scene_order = np.lexsort((track, frame))
    return with_row_groups(scene, group[in_scene_order], [activities[one] for one in activity[in_scene_order]])
