"""Optical flow says where the people of one small grey frame are in the next."""

import numpy as np
from jaxtyping import Float

from data_pipelines.footage.pictures import Grey

# Points are followed on the head and trunk, which move as one and show little background. These are shares of a box.
_ACROSS, _DOWN = (0.35, 0.5, 0.65), (0.12, 0.22, 0.32, 0.42, 0.52)
_POINTS = np.stack(np.meshgrid(_ACROSS, _DOWN), -1).reshape(-1, 2)
_LEAST_POINTS = 4
_WINDOW = 9  # pixels around a point
_PYRAMID_LEVELS = 2
_ROUND_TRIP_PIXELS, _ROUND_TRIP_HEIGHTS = 0.7, 0.01
"""A point that is followed forward and back again must end within the sum of these of where it began."""

_THUMBNAIL = (24, 16)
_LEAST_LIKENESS = 0.6
_FLAT_DEVIATION = 3  # grey levels


def followed_shifts(
    before: Grey, after: Grey, boxes: Float[np.ndarray, "N 4"], guesses: Float[np.ndarray, "N 2"]
) -> Float[np.ndarray, "N 2"]:
    """Each box has moved by the median of its points' shifts, which is NaN where too few could be followed."""
    sizes = boxes[:, 2:] - boxes[:, :2]
    points = boxes[:, None, :2] + _POINTS * sizes[:, None]
    there = _lucas_kanade(before, after, points, points + guesses[:, None])
    back = _lucas_kanade(after, before, there, there - guesses[:, None])
    allowed = _ROUND_TRIP_PIXELS + _ROUND_TRIP_HEIGHTS * sizes[:, 1:]
    is_followed = np.linalg.norm(back - points, axis=-1) < allowed
    # NaN sorts last, so the median lies halfway through each box's count. `np.nanmedian` is many times slower.
    shifts, count = np.sort(np.where(is_followed[..., None], there - points, np.nan), axis=1), is_followed.sum(1)
    each = np.arange(len(boxes))
    median = (shifts[each, (count - 1) // 2] + shifts[each, count // 2]) / 2
    return np.where(count[:, None] >= _LEAST_POINTS, median, np.nan)


def _lucas_kanade(
    before: Grey, after: Grey, points: Float[np.ndarray, "N P 2"], guesses: Float[np.ndarray, "N P 2"]
) -> Float[np.ndarray, "N P 2"]:
    """A point that is lost, or was NaN, is NaN."""
    import cv2

    is_known = np.isfinite(points).all(-1)
    result = np.full(points.shape, np.nan)
    if is_known.any():
        found, status, _ = cv2.calcOpticalFlowPyrLK(
            before,
            after,
            points[is_known].astype(np.float32),
            guesses[is_known].astype(np.float32),
            winSize=(_WINDOW, _WINDOW),
            maxLevel=_PYRAMID_LEVELS,
            criteria=(cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 10, 0.03),
            flags=cv2.OPTFLOW_USE_INITIAL_FLOW,
        )
        result[is_known] = np.where(status.reshape(-1, 1) == 1, found.reshape(-1, 2), np.nan)
    return result


def look_unrelated(before: Grey, after: Grey) -> bool:
    """Their light and dark parts lie in other places. Two blank frames don't count as unrelated."""
    import cv2

    thumbnails = np.array(
        [cv2.resize(one, _THUMBNAIL, interpolation=cv2.INTER_AREA).ravel() for one in (before, after)]
    )
    is_blank = thumbnails.std(1) < _FLAT_DEVIATION
    if is_blank.any():
        return not is_blank.all()
    return bool(np.corrcoef(thumbnails)[0, 1] < _LEAST_LIKENESS)
