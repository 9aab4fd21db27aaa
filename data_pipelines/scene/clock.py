"""When a scene's frames are shown."""

import numpy as np
from jaxtyping import Float, Int

from data_pipelines.errors import InputError
from data_pipelines.scene.fields import SceneFields


class SceneClock(SceneFields):
    def frame_rate(self) -> float:
        if self.fps is None:
            raise InputError(f"{self.name}: the frame rate is unknown. Give --fps, or frameRate in seqinfo.ini.")
        return self.fps

    @property
    def seconds(self) -> Float[np.ndarray, " T"]:
        """Since the first tracked frame."""
        return (
            (self.frames - self.frames[:1]) / self.frame_rate() if self.clock is None else self.clock - self.clock[:1]
        )

    @property
    def frame_step(self) -> int:
        """Frame numbers usually go up by this much from one tracked frame to the next."""
        return int(np.median(np.diff(self.frames))) if len(self.frames) > 1 else 1

    def video_seconds(self, frames: Int[np.ndarray, "*S"]) -> Float[np.ndarray, "*S"]:
        """The frames are shown so long after the video's first. Without pixels, that is frame 1, or 0 if it is used."""
        if self.clock is not None:
            return np.interp(frames, self.frames, self.clock)
        first = self.footage.numbers[0] if self.footage else int(not self.counts_from_zero)
        return (frames - first) / self.frame_rate()

    @property
    def counts_from_zero(self) -> bool:
        return self.reading.counts_from_zero or 0 in self.frames
