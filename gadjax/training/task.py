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
    activities: tuple[str, ...]
    """Those that the model tells apart: none, if it only groups."""

    def build(self, seed: int) -> nnx.Module:
        """The network at the start of training."""

    def build_from(self, model: Any, seed: int) -> nnx.Module:
        """The same, with the weights that fit from a loaded model of this kind."""

    def outline(self) -> nnx.Module:
        """The network with shapes in place of arrays, for a checkpoint to fill."""

    def epoch_size(self, clips: Sequence[Scene]) -> int:
        """How many examples make an epoch."""

    def prepare(self, variables: Any, clips: Sequence[Scene], records: Any) -> Any:
        """Called once before the first step of a run. Returns the records that `training_batches` gets."""

    def training_batches(self, clips: Sequence[Scene], records: Any, steps: range) -> Iterator[Sequence[Batch]]:
        """Each step's micro-batches, which must depend on nothing but the config and the step."""

    def losses(
        self, network: Any, batch: Batch, keys: Key[Array, " B"], axis_name: str | None
    ) -> dict[str, Float[Array, " B"]]:
        """`loss` and its parts for each example, in training mode."""

    def group(self, variables: Any, clips: Sequence[Scene], records: Any) -> list[Grouping]:
        """Each clip's groups under the network's variables. Groups of one may be among them."""
