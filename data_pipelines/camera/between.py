"""How the background moved between any two frames that are close in time."""

import numpy as np
from jaxtyping import Float, Int

from data_pipelines.camera.path import CameraPath


def camera_between(
    path: CameraPath | None, start: Int[np.ndarray, " N"], end: Int[np.ndarray, " N"]
) -> Float[np.ndarray, "N 2 3"]:
    """Each result takes the background from the frame `start` to the frame `end`, earlier or later.

    Only the steps between them are multiplied. One view for a whole video would shrink to nothing as a camera advances.
    """
    product = np.tile(np.eye(3), (len(start), 1, 1))
    if path is None or not len(start):
        return product[:, :2]
    start, end = ((path.frames.searchsorted(frames, "right") - 1).clip(0) for frames in (start, end))
    place, remaining = np.minimum(start, end), np.abs(end - start)
    first, last = place.min(), (place + remaining).max()
    # A leap takes 1, 2, 4, ... steps from each frame, and each span is made of the leaps that its binary digits name.
    leaps = np.tile(np.eye(3), (last - first, 1, 1))
    leaps[:, :2] = path.steps[first + 1 : last + 1]
    length = 1
    while length <= remaining.max():
        takes = (remaining & length) > 0
        product[takes] = leaps[place[takes] - first] @ product[takes]
        place[takes] += length
        leaps, length = leaps[length:] @ leaps[:-length], 2 * length
    product[end < start] = np.linalg.inv(product[end < start])
    return product[:, :2]
