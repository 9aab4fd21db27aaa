"""All that the trainer knows of a model."""

from collections.abc import Iterator, Sequence
from typing import Any, Protocol

from flax import nnx
from jaxtyping import Array, Float, Key

from data_pipelines.grouping import Grouping
from data_pipelines.scene import Scene

Batch = Any
"""A tree of NumPy arrays whose first axis is B. An example of all zeros must be harmless padding."""


class Task(Protocol):
    min_group_size: int

    def build(self, seed: int) -> nnx.Module:
        """The network at the start of training."""

    def outline(self) -> nnx.Module:
        """The network with shapes in place of arrays, for a checkpoint to fill."""

    def training_batches(
        self, clips: Sequence[Scene], records: Any, batch_size: int, seed: int, steps: range
    ) -> Iterator[Batch]:
        """Each step's batch, which must depend on nothing but the seed and the step."""

    def evaluation_batches(self, clips: Sequence[Scene], records: Any, batch_size: int) -> Iterator[Batch]:
        """Every clip once, in order."""

    def losses(
        self, network: Any, batch: Batch, keys: Key[Array, " B"], axis_name: str | None
    ) -> dict[str, Float[Array, " B"]]:
        """`loss` and its parts for each example, in training mode."""

    def scores(self, network: Any, batch: Batch) -> Any:
        """A tree of arrays whose first axis is B."""

    def decode(self, scores: Any, clip: Scene) -> Grouping:
        """One clip's groups, those of one person included."""
