"""When 32 bits hold a long recording's boxes to a thousandth of a pixel or a metre, and which digits they keep."""

import numpy as np
from jaxtyping import Float

_MOST_DECIMALS = 6
_LARGEST_FRACTION = 2**13
"""Below this, neighbouring numbers of 32 bits are less than half a thousandth apart."""
_LARGEST_WHOLE_NUMBER = 2**22


def fits_32_bits(boxes: Float[np.ndarray, "R 4"]) -> bool:
    largest = np.abs(boxes).max(initial=0)
    return bool(largest < _LARGEST_FRACTION or (largest < _LARGEST_WHOLE_NUMBER and not (boxes % 1).any()))


def origin_near(points: Float[np.ndarray, "R 2"]) -> tuple[float, float]:
    """Positions on a map, such as UTM's, lie far from 0 for their spread. They get a round origin among them."""
    unit = 10 ** np.ceil(np.log10(np.ptp(points, axis=0).max() or 1))
    x, y = (np.round(points[0] / unit) * unit * (np.abs(points[0]) >= 10 * unit)).tolist()
    return x, y


def sure_decimals(boxes: Float[np.ndarray, "R 4"]) -> int:
    """Further decimals would show how the numbers were rounded, and not what the tracks said."""
    if boxes.dtype != np.float32:
        return _MOST_DECIMALS
    largest = max(boxes.max(initial=1), -boxes.min(initial=0))
    return int(np.clip(np.floor(-np.log10(2 * np.spacing(largest))), 0, _MOST_DECIMALS))
