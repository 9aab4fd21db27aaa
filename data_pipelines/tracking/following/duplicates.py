"""A detector often boxes one person twice. This module finds such boxes within a frame."""

import numpy as np
from jaxtyping import Bool, Float

from data_pipelines.geometry.overlap import area, iou, shared_sides

_SAME_BOX_IOU = 0.55
_INSIDE, _MOSTLY_INSIDE = 0.88, 0.75  # of the smaller box's area
_SAME_TOP = 0.1  # of the larger height
_SAME_SHOULDERS = 0.55  # of the larger width


def distinct(boxes: Float[np.ndarray, "N 4"], is_sure: Bool[np.ndarray, " N"]) -> Bool[np.ndarray, " N"]:
    """Of boxes that show one person, only the first is kept."""
    kept = np.ones(len(boxes), bool)
    for earlier, later in np.argwhere(np.triu(_same_person(boxes, is_sure), 1)):
        if kept[earlier]:
            kept[later] = False
    return kept


def _same_person(boxes: Float[np.ndarray, "N 4"], is_sure: Bool[np.ndarray, " N"]) -> Bool[np.ndarray, "N N"]:
    """Entry (i, j) says whether box j shows the person of box i again."""
    left, top, right, bottom = boxes.T
    width, height = right - left, bottom - top
    shared_width, shared_height = np.moveaxis(shared_sides(boxes[:, None], boxes), -1, 0)
    shared_area, smaller_area = shared_width * shared_height, np.minimum.outer(area(boxes), area(boxes))

    nearly_equal = iou(boxes[:, None], boxes) > _SAME_BOX_IOU
    # A child in front of a parent is inside their box too, but doesn't share its head and shoulders.
    upper_body = (
        (shared_area > _INSIDE * smaller_area)
        & (np.abs(top[:, None] - top) < _SAME_TOP * np.maximum.outer(height, height))
        & (shared_width > _SAME_SHOULDERS * np.maximum.outer(width, width))
    )
    # A doubtful box on a surer one is often a part of someone, or two people in one.
    doubtful = ~is_sure & (shared_area > _MOSTLY_INSIDE * smaller_area)
    return nearly_equal | upper_body | doubtful
