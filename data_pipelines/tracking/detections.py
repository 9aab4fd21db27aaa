"""Boxes that have no ids yet."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int

from data_pipelines.scene import Scene
from data_pipelines.tracking.looking.confidence import SURE_IN_A_FILE


class Pieces(NamedTuple):
    """These are short tracks that are unlikely to hold two people. They count from 0."""

    of_box: Int[np.ndarray, " R"]
    """It is negative for a second box on one person, and for a doubtful box that joins no sure one."""
    colours: Float[np.ndarray, "P D"] | None
    cuts: Int[np.ndarray, " C"]
    """The video shows another place from each of these frames on."""


class Detections(NamedTuple):
    scene: Scene
    """Each box is a person of its own, whose id is its place in `confidence`. Surer ones come first."""
    confidence: Float[np.ndarray, " R"]
    """From 0 to 1."""
    sure: float = SURE_IN_A_FILE
    """Boxes of a lower confidence can only continue a track."""
    pieces: Pieces | None = None
    """They are there if the people were followed while they were detected."""
    furniture: Float[np.ndarray, "M 7"] | None = None
    """Each row has a frame's number, and then a row of that frame's `Found.furniture`, in the scene's pixels."""
    looked_at: Int[np.ndarray, " L"] | None = None
    """The detector ran on these frames, if that is known."""

    @classmethod
    def of(
        cls, name: str, frame: Int[np.ndarray, " R"], box: Float[np.ndarray, "R 4"], confidence: Float[np.ndarray, " R"]
    ) -> "Detections":
        order = surest_first(box, confidence)
        order = order[np.argsort(frame[order], kind="stable")]
        return cls(Scene.from_rows(name, frame[order], np.arange(len(order)), box[order]), confidence[order])


def surest_first(box: Float[np.ndarray, "R 4"], confidence: Float[np.ndarray, " R"]) -> Int[np.ndarray, " S"]:
    """This order of the boxes doesn't depend on the one they came in, and leaves out those that have no area."""
    order = np.lexsort((*box.T, -confidence))
    return order[(box[order, 2:] > box[order, :2]).all(1)]
