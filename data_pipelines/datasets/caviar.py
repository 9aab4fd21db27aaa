"""CAVIAR (EC project IST 2001 37540): acted sequences under a fisheye camera, with groups in every frame."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path

from data_pipelines.dataset import DataSet
from data_pipelines.datasets.frame_labels import row_motions
from data_pipelines.datasets.splits import read_named_scenes
from data_pipelines.datasets.timed_truth import with_listed_groups
from data_pipelines.errors import InputError
from data_pipelines.formats.groups_by_frame import GROUPS_BY_FRAME, read_groups_by_frame
from data_pipelines.formats.tracks import read_tracks
from data_pipelines.scene import Scene, truth_of

_FPS, _IMAGE_SIZE = 25.0, (384, 288)
_MOTION_OF_SITUATION = {"moving": "walking", "interacting": "standing"}
_HOW_TO_GET = f"""CAVIAR is at https://homepages.inf.ed.ac.uk/rbf/CAVIARDATA1
Pass --config.data.root=DIR, where each folder in DIR holds a tracks.csv and a {GROUPS_BY_FRAME}."""


def read_caviar(root: Path, validation: Sequence[str] = (), test: Sequence[str] = ()) -> DataSet:
    folders = {path.parent.name: path.parent for path in sorted(root.glob("*/tracks.csv"))}
    if not folders:
        raise InputError(f"Found no CAVIAR sequence in {root}.\n{_HOW_TO_GET}")
    return DataSet.of_recordings("CAVIAR", read_named_scenes(root, folders, _read_sequence, validation, test))


def _read_sequence(folder: Path) -> Scene:
    scene = read_tracks(folder / "tracks.csv")
    if scene.on_ground:
        raise InputError(f"{folder / 'tracks.csv'} needs boxes, as frame,id,x,y,w,h.")
    # Its orientation is a box's main axis, and not where the person faces.
    scene = dataclasses.replace(scene, name=folder.name, fps=_FPS, image_size=_IMAGE_SIZE, row_angle=None)
    listed = read_groups_by_frame(folder / GROUPS_BY_FRAME, scene.ids)
    scene = with_listed_groups(scene, listed, labels_every_frame=True)
    return dataclasses.replace(scene, row_motion=row_motions(scene, truth_of(scene), _MOTION_OF_SITUATION))
