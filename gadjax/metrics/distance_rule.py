"""The baseline beside every score: people who stay close together are a group."""

from collections.abc import Sequence

import numpy as np
from jaxtyping import Float

from data_pipelines.grouping import Group, Grouping
from data_pipelines.scene import Scene

DEFAULT_THRESHOLD = 0.7


def affinities(scene: Scene) -> Float[np.ndarray, "N N"]:
    """exp(−distance), where distance is between the feet, in box heights, and averaged over shared frames."""
    x1, y1, x2, y2 = np.moveaxis(scene.boxes().astype(float), -1, 0)
    feet, heights = (x1 + x2) / 2 + 1j * y2, np.maximum(y2 - y1, 1e-6)
    distances = 2 * np.abs(feet[:, :, None] - feet[:, None]) / (heights[:, :, None] + heights[:, None])
    shared = ~np.isnan(distances)
    return np.exp(-distances.sum(0, where=shared) / np.maximum(shared.sum(0), 1)) * shared.any(0)


def distance_groupings(scene: Scene, thresholds: Sequence[float], activity: str = "") -> list[Grouping]:
    """For each threshold, the groups of two or more that average linkage makes at affinity exp(−threshold).

    The rule sees no activity, so every group gets the one given. A group's score is its last merge's affinity.
    """
    from scipy.cluster.hierarchy import linkage

    people = np.arange(len(scene.ids))
    merges = linkage(1 - affinities(scene)[people[:, None] < people], "average").tolist() if len(people) > 1 else []
    groupings = []
    for threshold in thresholds:
        clusters = {number: Group((track,), activity) for number, track in enumerate(scene.ids)}
        for number, (first, second, gap, _) in enumerate(merges, len(people)):
            if 1 - gap < np.exp(-threshold):
                break
            clusters[number] = Group(clusters.pop(first).members + clusters.pop(second).members, activity, 1 - gap)
        groupings.append(Grouping.among(scene.ids, (group for group in clusters.values() if len(group.members) > 1)))
    return groupings
