"""The head learns from single crops of the labelled episodes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np
import optax
from jaxtyping import Array, Float, Int, Key

from gadjax.config.naming import NamingSettings
from gadjax.models.naming.network import NamingNetwork
from gadjax.ops.arrays import Tensor
from gadjax.ops.dealing import Peers, micro_batches


class Crops(NamedTuple):
    embedding: Float[Tensor, "B D"]
    activity: Int[Tensor, " B"]


@dataclass(frozen=True)
class NamingObjective:
    config: NamingSettings
    activities: Sequence[int]
    """Each labelled episode's, as a column of the head."""
    embeddings: Sequence[Float[np.ndarray, "F D"]]
    """Those of each labelled episode's crops."""
    epoch_size: ClassVar[int] = 640
    """Crops are drawn at random, so a few labels get as many steps as many do."""

    def batches(self, steps: range) -> Iterator[list[Crops]]:
        """Every activity is drawn equally often, since the rare one is often the one that is looked for."""
        counts = [len(own) for own in self.embeddings]
        crops = Crops(np.concatenate(self.embeddings), np.repeat(np.array(self.activities, np.int32), counts))
        weights = 1 / np.bincount(self.activities)[crops.activity] / np.repeat(counts, counts)
        for step in steps:
            rng = np.random.default_rng([self.config.seed, step])
            drawn = rng.choice(len(weights), self.config.train.batch_size, p=weights / weights.sum())
            batch = Crops(crops.embedding[drawn], crops.activity[drawn])
            yield micro_batches(batch, self.config.train.micro_batch_size)

    def batch_shapes(self) -> list[Crops]:
        count = self.config.train.examples_at_once
        return [Crops(np.zeros((count, self.config.model.embedding_width), np.float32), np.zeros(count, np.int32))]

    def losses(
        self, network: NamingNetwork, batch: Crops, keys: Key[Array, " B"], peers: Peers | None
    ) -> dict[str, Float[Array, " B"]]:
        return {"loss": optax.softmax_cross_entropy_with_integer_labels(network(batch.embedding), batch.activity)}
