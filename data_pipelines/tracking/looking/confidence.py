"""How confident a detector must be for a box to count as sure, judged from its boxes in this video."""

import numpy as np
from jaxtyping import Float

SURE_IN_A_FILE = 0.7
"""A file's confidences are already scaled so that its surer boxes have 1."""

_BINS = 1000
_CLEAR_QUANTILE = 0.9
_ODDS_BELOW_CLEAR = 20
_LOWEST_SHARE_OF_CLEAR, _HIGHEST = 0.7, 0.95
_LOWEST_AMONG_GUESSES = 0.7


class ConfidenceScale:
    """A detector that gives clear people 0.999 is guessing at 0.9, and one that gives them 0.9 is not."""

    def __init__(self, keeps_guesses: bool) -> None:
        """A detector that keeps its guesses has some even where there is nobody, so it never gets a low threshold."""
        self._lowest = _LOWEST_AMONG_GUESSES if keeps_guesses else 0
        self._counts = np.zeros(_BINS, int)

    def add(self, confidence: Float[np.ndarray, " N"]) -> None:
        self._counts += np.histogram(confidence.clip(0, 1), _BINS, (0, 1))[0]

    @property
    def sure(self) -> float:
        """A sure box has odds within a fixed factor of those of the clearest boxes so far."""
        below = self._counts.cumsum()
        clear = below.searchsorted(_CLEAR_QUANTILE * below[-1]) / _BINS
        odds = clear / (1 - clear) / _ODDS_BELOW_CLEAR
        return float(np.clip(odds / (1 + odds), max(_LOWEST_SHARE_OF_CLEAR * clear, self._lowest), _HIGHEST))
