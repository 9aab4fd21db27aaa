"""Who walks, sits or stands in JRDB, from the exports of JRDB-PAR (Han et al., ECCV 2022)."""

import dataclasses
from pathlib import Path

import numpy as np
import pandas as pd
from jaxtyping import Int

from data_pipelines.datasets.frame_labels import instant_groups, motion_numbers, true_row_groups
from data_pipelines.formats.jrdb_text import LAYOUT, SPELLINGS
from data_pipelines.formats.tables import read_table
from data_pipelines.scene import Scene

_MOTION_OF_CLASS = {1: "walking", 4: "sitting", 2: "standing"}
"""Both files number these alike. Of several, the first counts."""
_NO_RANK = len(_MOTION_OF_CLASS)
_KEY = ["sequence", "frame", "track"]


class JrdbMotions:
    """A group's motion is in `gt_activity.txt`, and that of someone alone in `gt_action.txt`. Either may be absent."""

    def __init__(self, root: Path) -> None:
        self._of_groups, self._of_people = (_read_ranks(root / name) for name in ("gt_activity.txt", "gt_action.txt"))

    def added_to(self, scene: Scene, sequence: int) -> Scene:
        if self._of_groups is None and self._of_people is None:
            return scene
        group = instant_groups(scene.row_time, true_row_groups(scene))
        sizes = np.bincount(group)
        of_group = np.full(len(sizes), _NO_RANK)
        np.minimum.at(of_group, group, _row_ranks(self._of_groups, scene, sequence))
        rank = np.where(sizes[group] > 1, of_group[group], _row_ranks(self._of_people, scene, sequence))
        return dataclasses.replace(scene, row_motion=motion_numbers([*_MOTION_OF_CLASS.values(), ""])[rank])


def _read_ranks(path: Path) -> pd.Series | None:
    """For each sequence, frame and track, this is the place of its first class in `_MOTION_OF_CLASS`."""
    if not path.is_file():
        return None
    table = read_table(path, LAYOUT, SPELLINGS)
    rows = pd.DataFrame({name: table.integers(name) for name in (*_KEY, "action")})
    rows["rank"] = rows["action"].map({number: rank for rank, number in enumerate(_MOTION_OF_CLASS)})
    return rows.groupby(_KEY)["rank"].min()


def _row_ranks(ranks: pd.Series | None, scene: Scene, sequence: int) -> Int[np.ndarray, " R"]:
    rows = len(scene.row_box)
    if ranks is None:
        return np.full(rows, _NO_RANK)
    keys = [np.full(rows, sequence), scene.frames[scene.row_time], np.array(scene.ids, int)[scene.row_person]]
    return ranks.reindex(pd.MultiIndex.from_arrays(keys)).fillna(_NO_RANK).to_numpy(int)
