"""NumPy, SciPy and XLA let go of Python's lock, so threads share their work among the cores."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from numpy.typing import ArrayLike

_MOST_THREADS = 4  # each holds a part's working memory


def in_threads[Part, Result](function: Callable[[Part], Result], parts: Iterable[Part]) -> list[Result]:
    if len(parts := list(parts)) < 2:
        return [function(part) for part in parts]
    with ThreadPoolExecutor(min(os.cpu_count() or 1, _MOST_THREADS)) as threads:
        return list(threads.map(function, parts))


def map_in_threads(function: Callable[[np.ndarray], ArrayLike], rows: np.ndarray, at_once: int) -> np.ndarray:
    """The function treats each row alone, and is given `at_once` of them."""
    parts = np.split(rows, range(at_once, len(rows), at_once))
    return np.concatenate(in_threads(lambda part: np.asarray(function(part)), parts))
