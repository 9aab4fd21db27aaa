"""Where the tables of a recording stand."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from jaxtyping import Float, Int


@dataclass(frozen=True, eq=False)
class TableBoxes:
    """Tables get moved, so one table has a row for each stretch of time."""

    box: Float[np.ndarray, "M 4"]
    """Corners x1, y1, x2, y2, in the pixels of the people's boxes."""
    frames: Int[np.ndarray, "M 2"]
    """Each box holds from the first of these frames to the second."""
    file: Path | None = None
    """They were read from this, unless they were just detected."""
