"""How a camera moved through a recording."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from jaxtyping import Float, Int

from data_pipelines.camera.similarity import Similarity, identity, similarities
from data_pipelines.camera.steadying import Steadier
from data_pipelines.errors import InputError


@dataclass(frozen=True, eq=False)
class CameraPath:
    """It is kept as steps, since their product grows without limit for a camera that goes forward."""

    frames: Int[np.ndarray, " F"]
    """The camera was measured in these frames. They rise, and need not be those of the tracks."""
    steps: Float[np.ndarray, "F 2 3"]
    """Each takes the background from the frame before to its own, in the scene's pixels. The first is the identity."""
    file: Path | None = None
    """It was read from here, and not measured."""

    def __post_init__(self) -> None:
        if self.steps.shape != (len(self.frames), 2, 3) or not np.isfinite(self.steps).all():
            raise InputError("A camera's path needs one finite step of [2, 3] for each of its frames.")
        if (np.diff(self.frames) <= 0).any():
            raise InputError("The frames of a camera's path must rise.")
        if (np.linalg.det(self.steps[:, :, :2]) <= 0).any():
            raise InputError("A step of a camera's path must neither mirror the picture nor shrink it to nothing.")

    @classmethod
    def from_steps(
        cls, frames: Sequence[int] | Int[np.ndarray, " F"], steps: Sequence[Similarity] | Float[np.ndarray, "F 2 3"]
    ) -> "CameraPath":
        """There is a step for each frame, as `CameraEstimator.update` gives them. The first one's is ignored."""
        stacked = np.array(steps, float).reshape(-1, 2, 3)
        stacked[:1] = identity()
        return cls(np.asarray(frames, int), stacked)

    @property
    def moves(self) -> bool:
        return bool((self.steps != identity()).any())

    def corrections(
        self, frames: Int[np.ndarray, " T"], fps: float, image_size: tuple[int, int]
    ) -> Float[np.ndarray, "T 2 3"]:
        """Each takes one of these frames to a `Steadier`'s view. Between measured frames, they are interpolated."""
        steadier = Steadier(image_size)
        measured = np.empty_like(self.steps)
        for place, frame in enumerate(self.frames.tolist()):
            measured[place] = steadier.update(self.steps[place], frame / fps)
        return self._at(frames, measured)

    def to_first_frame(self, frames: Int[np.ndarray, " T"]) -> Float[np.ndarray, "T 2 3"]:
        """Each takes one of these frames to the first that was measured. The steps' errors add up in it."""
        linear, offset = (self.steps[:, 0, ::2] + 1j * self.steps[:, 1, ::2]).T
        with np.errstate(all="ignore"):  # a camera that goes forward for long enough overflows
            undone = 1 / np.cumprod(linear)
            return self._at(frames, similarities(undone, -np.cumsum(offset * undone)))

    def _at(self, frames: Int[np.ndarray, " T"], measured: Float[np.ndarray, "F 2 3"]) -> Float[np.ndarray, "T 2 3"]:
        columns = [np.interp(frames, self.frames, column) for column in measured.reshape(-1, 6).T]
        return np.stack(columns, axis=1).reshape(-1, 2, 3)
