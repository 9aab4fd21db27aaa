"""The baseline beside every score: people who stay close together are a group."""

from collections.abc import Sequence

import numpy as np
from jaxtyping import Float

from data_pipelines.grouping import Group, Grouping
from data_pipelines.scene import Scene

DEFAULT_THRESHOLD = 0.7
_CHUNK_PAIRS = 1 << 20


def affinities(scene: Scene) -> Float[np.ndarray, "N N"]:
    """exp(−distance), where distance is between the feet, in box heights, and averaged over shared frames."""
    x1, y1, x2, y2 = np.moveaxis(scene.boxes().astype(float), -1, 0)
    feet, heights = (x1 + x2) / 2 + 1j * y2, np.maximum(y2 - y1, 1e-6)
    total, shared = np.zeros((2, len(scene.ids), len(scene.ids)))
    chunk = max(_CHUNK_PAIRS // max(total.size, 1), 1)
    for start in range(0, len(feet), chunk):
        foot, height = feet[start : start + chunk], heights[start : start + chunk]
        distances = 2 * np.abs(foot[:, :, None] - foot[:, None]) / (height[:, :, None] + height[:, None])
        both_present = ~np.isnan(distances)
        total += distances.sum(0, where=both_present)
        shared += both_present.sum(0)
    return np.exp(-total / np.maximum(shared, 1)) * (shared > 0)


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


def distance_rule(clips: Sequence[Scene], thresholds: Sequence[float], activity: str) -> list[list[Grouping]]:
    """For each threshold, every clip's groups. A clip of a single frame gets those of its whole recording."""
    recordings = dict.fromkeys(clip.recording or clip for clip in clips)
    found = {recording: distance_groupings(recording, thresholds, activity) for recording in recordings}
    return [
        [found[clip.recording][place].within(clip.ids) if clip.recording else found[clip][place] for clip in clips]
        for place in range(len(thresholds))
    ]
