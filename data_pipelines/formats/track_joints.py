"""People's skeletons, where the tracks have columns for their joints."""

import itertools
import re

import numpy as np
from jaxtyping import Float

from data_pipelines.formats.headers import plain
from data_pipelines.formats.tables import Table
from data_pipelines.scene.fields import JOINTS

_COLUMNS = [(f"{joint}_x", f"{joint}_y") for joint in JOINTS]
JOINT_SPELLINGS = {
    column: (plain(re.sub("^(r)ight|^(l)eft", r"\1\2", column)),) for column in itertools.chain(*_COLUMNS)
}
"""MPII writes r and l for right and left."""


def find_joint_columns(table: Table) -> tuple[str, ...]:
    """Any of the joints may be left out, as COCO's skeleton has only 12 of them."""
    return tuple(column for x, y in _COLUMNS if table.has(x, y) for column in (x, y))


def read_joints(table: Table, corners: Float[np.ndarray, "R 4"]) -> Float[np.ndarray, "R 16 2"]:
    """The joints are in the boxes' unit, and become shares of their boxes. One that is unknown is NaN."""
    cells = [[table.numbers(column, default=np.nan) for column in joint] for joint in _COLUMNS]
    points, start, end = np.moveaxis(np.array(cells), -1, 0), corners[:, None, :2], corners[:, None, 2:]
    # Pose estimators put a joint that they didn't see at (0, 0) or at (-1, -1).
    is_unknown = np.isnan(points).any(2) | (points == 0).all(2) | (points == -1).all(2) | (end <= start).any(2)
    return np.divide(points - start, end - start, out=np.full(points.shape, np.nan), where=~is_unknown[..., None])
