"""Which clips and frames make each batch: a pure function of the seed and the step, so resuming needs no more."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from jaxtyping import Bool, Int

from data_pipelines.scene import Scene


@dataclass(frozen=True)
class ClipSample:
    clips: Sequence[Scene]
    times: Int[np.ndarray, "B T"]
    """Places in each clip's `frames`."""
    real: Bool[np.ndarray, "B T"]
    """False for the padding of a clip with fewer than T frames."""
    flipped: Bool[np.ndarray, " B"]

    def only(self, kept: Bool[np.ndarray, " B"]) -> "ClipSample":
        clips = [clip for clip, keep in zip(self.clips, kept, strict=True) if keep]
        return ClipSample(clips, self.times[kept], self.real[kept], self.flipped[kept])


def choose_times(clip: Scene, count: int, rng: np.random.Generator | None = None) -> Int[np.ndarray, " T"]:
    """One frame from each of `count` equal segments: a random one, or with no `rng` the middle one.

    A count of 1 takes the key frame, and a short clip gives all the frames it has.
    """
    if count == 1 and clip.key_frame is not None:
        return np.abs(clip.frames - clip.key_frame).argmin(keepdims=True)
    length = len(clip.frames) // count
    if length == 0:
        return np.arange(len(clip.frames))
    return length * np.arange(count) + (length // 2 if rng is None else rng.integers(length, size=count))


def _sample(clips: Sequence[Scene], frames: int, rng: np.random.Generator | None) -> ClipSample:
    times, real = np.zeros((len(clips), frames), int), np.zeros((len(clips), frames), bool)
    for place, clip in enumerate(clips):
        chosen = choose_times(clip, frames, rng)
        times[place, : len(chosen)], real[place, : len(chosen)] = chosen, True
    return ClipSample(clips, times, real, np.zeros(len(clips), bool))


@functools.lru_cache(maxsize=8)
def _order(seed: int, epoch: int, count: int) -> Int[np.ndarray, " clips"]:
    return np.random.default_rng([seed, 0, epoch]).permutation(count)


def clip_at[Clip](clips: Sequence[Clip], seed: int, position: int) -> Clip:
    """Epochs follow each other without a gap, so every batch is full and each clip comes once an epoch."""
    epoch, place = divmod(position, len(clips))
    return clips[_order(seed, epoch, len(clips))[place]]


def training_sample(
    clips: Sequence[Scene],
    batch_size: int,
    frames: int,
    seed: int,
    step: int,
    flips: bool = False,
    fixed_frames: bool = False,
) -> ClipSample:
    chosen = [clip_at(clips, seed, position) for position in range(step * batch_size, (step + 1) * batch_size)]
    rng = np.random.default_rng([seed, 1, step])
    sample = _sample(chosen, frames, None if fixed_frames else rng)
    return replace(sample, flipped=flips & (rng.random(batch_size) < 0.5))


def evaluation_sample(clips: Sequence[Scene], batch_size: int, frames: int, step: int) -> ClipSample:
    """The clips in their own order. The last batch may be short."""
    return _sample(clips[step * batch_size : (step + 1) * batch_size], frames, None)
