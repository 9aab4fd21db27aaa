"""The colours of people's clothes tell them apart."""

import numpy as np
from jaxtyping import Float

from data_pipelines.footage.pictures import Rgb

_LEVELS = 6  # of each of red, green and blue
_BINS = _LEVELS**3
COLOUR_FEATURES = 2 * _BINS
# The square root spends more levels on dark clothes, which are the commonest.
_LEVEL_OF_VALUE = (np.sqrt(np.arange(256) / 256) * _LEVELS).astype(int)
# The middle of a box shows little background. These are shares of its width and height.
_ACROSS, _DOWN = np.linspace(0.31, 0.69, 12), np.linspace(0.125, 0.875, 48)


def clothes(image: Rgb, boxes: Float[np.ndarray, "N 4"]) -> Float[np.ndarray, "N D"]:
    """Each box gets the colour histograms of its upper and lower body, side by side."""
    left, top, right, bottom = boxes.T[..., None]
    height, width, _ = image.shape
    columns = (left + _ACROSS * (right - left)).clip(0, width - 1).astype(int)
    rows = (top + _DOWN * (bottom - top)).clip(0, height - 1).astype(int)
    bins = _LEVEL_OF_VALUE[image[rows[:, :, None], columns[:, None]]] @ _LEVELS ** np.arange(3)
    halves = bins.reshape(2 * len(boxes), len(_DOWN) * len(_ACROSS) // 2)
    counts = np.bincount((halves + _BINS * np.arange(len(halves))[:, None]).ravel(), minlength=len(halves) * _BINS)
    return counts.reshape(len(boxes), COLOUR_FEATURES).astype(np.float32)


def unit_roots(histograms: Float[np.ndarray, "N D"]) -> Float[np.ndarray, "N D"]:
    """The product of two such rows is their histograms' Bhattacharyya coefficient."""
    return np.sqrt(histograms / np.maximum(histograms.sum(1, keepdims=True), 1e-9))


def hellinger(coefficient: Float[np.ndarray, "*S"]) -> Float[np.ndarray, "*S"]:
    """The distance runs from 0, for the same colours, to 1, for none in common."""
    return np.sqrt(np.maximum(1 - coefficient, 0))
