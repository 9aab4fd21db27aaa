"""S3R2's two stages as the trainer sees them. An example is a window, and an epoch shows each once."""

import abc
import functools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int, Key

from data_pipelines.errors import InputError
from data_pipelines.feeding.sampling import clip_at
from data_pipelines.scene import Scene, truth_of
from gadjax.backbones.batch_norm import Population
from gadjax.config.crowd_baselines import WindowSettings
from gadjax.models.clips import example_positions
from gadjax.models.s3r2.network import WindowNetwork
from gadjax.models.s3r2.trunk import RecoveryNetwork
from gadjax.models.s3r2.windows import (
    CODE_WIDTH,
    FRAMES,
    Window,
    corrupted,
    room_for,
    window_at,
    window_starts,
)
from gadjax.ops.arrays import Tensor
from gadjax.ops.dealing import Peers, stack
from gadjax.ops.padding import padded

_CROSS_ENTROPY_WEIGHT, _POSITIVE_WEIGHT, _LOG_FLOOR = 0.001, 10, 1e-6
_USUAL_CROWDS = (16, 64, 256, 1024)


class WindowBatch(NamedTuple):
    windows: Window
    group: Int[Tensor, "*B N"]
    """Only the members of one group share a number."""
    true_code: Float[Tensor, "*B N T 32"]
    """The position code before any corruption."""


def grouping_loss(logits: Float[Array, "N N"], group: Int[Tensor, " N"], real: Bool[Tensor, " N"]) -> Float[Array, ""]:
    """A member of a group is together with themselves, and a person alone is not."""
    pairs = jnp.asarray(real)[:, None] & real
    alike = pairs & (group[:, None] == group)
    together, probability = alike & (alike.sum(1) > 1), pairs * jax.nn.sigmoid(logits)
    # The tiny term keeps the loss and its gradient finite in a window without groups.
    cosine = (probability * together).sum() * jax.lax.rsqrt(jnp.square(probability).sum() * together.sum() + 1e-16)
    # XLA may add 1 and the floor first, which rounds the floor, so the complement is a sigmoid of its own.
    likelihoods = jnp.log(jax.nn.sigmoid(jnp.where(together, logits, -logits)) + _LOG_FLOOR)
    cross_entropy = -(jnp.where(together, _POSITIVE_WEIGHT, pairs) * likelihoods).sum() / jnp.maximum(pairs.sum(), 1)
    return 1 - cosine + _CROSS_ENTROPY_WEIGHT * cross_entropy


@dataclass(frozen=True)
class _WindowObjective(abc.ABC):
    config: WindowSettings
    scenes: Sequence[Scene]

    @abc.abstractmethod
    def _shown(self, window: Window, position: int) -> Window: ...

    @functools.cached_property
    def _windows(self) -> list[tuple[Scene, int]]:
        if not (windows := [(scene, int(start)) for scene in self.scenes for start in window_starts(scene)]):
            raise InputError("No frame of the training scenes has two people, so there is nothing to learn.")
        return windows

    @property
    def epoch_size(self) -> int:
        return len(self._windows)

    def batches(self, steps: range) -> Iterator[list[WindowBatch]]:
        for micro_batches in example_positions(self.config.train, steps):
            yield [stacked_windows([*map(self._example, positions)]) for positions in micro_batches]

    def batch_shapes(self) -> Iterator[WindowBatch]:
        for people in _USUAL_CROWDS:
            size = self.config.train.examples_at_once, people
            code, real = np.zeros((*size, FRAMES, CODE_WIDTH), np.float32), np.zeros(size, bool)
            skeleton, present = code if self.config.needs_skeletons else None, np.zeros((*size, FRAMES), bool)
            windows = Window(code[..., :2], code, skeleton, present, np.zeros(size, np.float32), real)
            yield WindowBatch(windows, np.zeros(size, np.int32), code)

    def _example(self, position: int) -> WindowBatch:
        scene, start = clip_at(self._windows, self.config.seed, position)
        people, window = window_at(scene, start, self.config)
        group = truth_of(scene).labels([scene.ids[person] for person in people])
        return WindowBatch(self._shown(window, position), np.array(group, np.int32), window.code)


def stacked_windows(examples: Sequence[WindowBatch]) -> WindowBatch:
    room = room_for(max(len(example.group) for example in examples))
    return stack(jax.tree.map(lambda array: padded(array, room), examples))


class RecoveryObjective(_WindowObjective):
    """Stage 1 uses no label."""

    def _shown(self, window: Window, position: int) -> Window:
        return corrupted(window, np.random.default_rng([self.config.seed, 1, position]))

    def losses(
        self, network: RecoveryNetwork, batch: WindowBatch, keys: Key[Array, " B"], peers: Peers | None
    ) -> dict[str, Float[Array, " B"]]:
        recovered = network(batch.windows, Population(jnp.ravel(batch.windows.real), peers))
        return {"loss": (jnp.square(recovered - batch.true_code).sum((2, 3)) * batch.windows.real).sum(1)}


class GroupingObjective(_WindowObjective):
    """This is stage 2, and all of the GNN's training."""

    def _shown(self, window: Window, position: int) -> Window:
        return window

    def losses(
        self, network: WindowNetwork, batch: WindowBatch, keys: Key[Array, " B"], peers: Peers | None
    ) -> dict[str, Float[Array, " B"]]:
        logits = network(batch.windows, Population(jnp.ravel(batch.windows.real), peers))
        return {"loss": jax.vmap(grouping_loss)(logits, batch.group, batch.windows.real)}
