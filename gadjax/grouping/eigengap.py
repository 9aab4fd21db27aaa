"""PAR's clustering: cosine k-means on the leading eigenvectors of the affinities, as many as their eigengap shows."""

import numpy as np
from jaxtyping import Float, Int

_SMALLEST_EIGENVALUE = 0.01
_FEWEST_CLUSTERS_A_PERSON = 0.6
_MOST_ROUNDS = 300
_TINY = 1e-10


def eigengap_labels(affinity: Float[np.ndarray, "N N"], clusters: int | None = None) -> Int[np.ndarray, " N"]:
    """The matrix must be symmetric. Without a number of `clusters`, there are at least 0.6 for each person."""
    if len(affinity) < 2:
        return np.zeros(len(affinity), int)
    rising_values, rising_vectors = np.linalg.eigh(affinity.astype(float))
    count = clusters or _count_of_clusters(rising_values[::-1])
    return _cosine_k_means(rising_vectors[:, -count:])


def _count_of_clusters(falling_values: Float[np.ndarray, " N"]) -> int:
    larger, smaller = falling_values[:-1], falling_values[1:]
    gaps = np.where(larger >= _SMALLEST_EIGENVALUE, larger / (smaller + _TINY), 0)
    return max(int(gaps.argmax()) + 1, int(_FEWEST_CLUSTERS_A_PERSON * len(falling_values)))


def _cosine_k_means(points: Float[np.ndarray, "N K"]) -> Int[np.ndarray, " N"]:
    """It starts from the K points that a pivoted QR finds most independent, and so needs no random numbers."""
    from scipy import linalg

    count = points.shape[1]
    centres = points[linalg.qr(points.T, mode="r", pivoting=True)[1][:count]]
    labels = np.full(len(points), -1)
    for _ in range(_MOST_ROUNDS):
        directions = centres / (np.linalg.norm(centres, axis=1, keepdims=True) + _TINY)
        before, labels = labels, (points @ directions.T).argmax(1)
        if (labels == before).all():
            break
        centres = (labels == np.arange(count)[:, None]) @ points
    return labels
