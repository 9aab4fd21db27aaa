"""ETH (Pellegrini et al., ICCV 2009) and UCY (Lerner et al., 2007): ground positions, with a list of groups."""

import dataclasses
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from data_pipelines.dataset import DataSet
from data_pipelines.datasets.splits import read_named_scenes
from data_pipelines.errors import InputError
from data_pipelines.formats.tables import as_id, read_text
from data_pipelines.formats.tracks import read_tracks
from data_pipelines.grouping import Grouping, TrackId
from data_pipelines.scene import Scene

_SECONDS_BETWEEN_ROWS = 0.4
_HOW_TO_GET = """The ETH and UCY scenes are in https://github.com/crowdbotp/OpenTraj
Pass --config.data.root=DIR, where each folder in DIR holds an obsmat.txt and a groups.txt."""


def read_eth_ucy(root: Path, validation: Sequence[str] = (), test: Sequence[str] = ()) -> DataSet:
    folders = {path.parent.name: path.parent for path in sorted(root.glob("*/obsmat.txt"))}
    if not folders:
        raise InputError(f"Found no ETH or UCY scene in {root}.\n{_HOW_TO_GET}")
    return DataSet.of_recordings("ETH/UCY", read_named_scenes(root, folders, _read_scene, validation, test))


def _read_scene(folder: Path) -> Scene:
    scene = read_tracks(folder / "obsmat.txt")
    # The scenes number their frames at different rates, but all have a row every 0.4 s.
    step = float(np.median(np.diff(scene.frames))) if len(scene.frames) > 1 else 1
    truth = Grouping.joined(scene.ids, _read_lists(folder / "groups.txt"))
    return dataclasses.replace(scene, name=folder.name, fps=step / _SECONDS_BETWEEN_ROWS, truth=truth)


def _read_lists(path: Path) -> list[list[TrackId]]:
    lists: list[list[TrackId]] = []
    for number, line in enumerate(read_text(path).splitlines(), 1):
        members = [as_id(word) for word in re.findall(r'[^\s,;|"]+', line)]
        if all(isinstance(member, int) for member in members):
            lists.append(members)
            continue
        is_title = isinstance(members[0], str) and not any(lists)
        if not is_title:
            raise InputError(f"{path}, line {number}: expected the ids of one group, not '{line.strip()}'.")
    return lists
