"""A step's micro-batches, dealt to the lanes and put on the devices."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import jax
import numpy as np
from jaxtyping import Float, Int

from gadjax.backbones.batch_norm import MOMENTUM
from gadjax.ops.arrays import Tensor
from gadjax.ops.dealing import Lanes, on_devices, part_of, size_of
from gadjax.ops.outlines import dealt_outline


class Round[MicroBatch](NamedTuple):
    """What the devices differentiate at once. Every array has a first axis of this process's devices."""

    examples: MicroBatch
    places: Int[Tensor, " B"]
    """Each example's place in the whole batch, which its dropout depends on."""
    weights: Float[Tensor, " B"]
    """Its share of the batch's loss: 0 for padding."""
    shares_of_statistics: Float[Tensor, " B"]
    """They add up, over a micro-batch, to how much of its change to the running statistics outlasts the later ones."""


def rounds_of[MicroBatch](
    batch: Sequence[MicroBatch], lanes: Lanes, devices: Sequence[jax.Device]
) -> list[Round[MicroBatch]]:
    """Only micro-batches of one shape can run side by side."""
    by_shape: dict[tuple[tuple[int, ...], ...], list[Round[MicroBatch]]] = {}
    for described in _described(batch):
        shape = tuple(array.shape[1:] for array in jax.tree.leaves(described))
        by_shape.setdefault(shape, []).append(described)
    count = len(lanes.widths)
    together = [alike[first : first + count] for alike in by_shape.values() for first in range(0, len(alike), count)]
    return [_dealt(micro_batches, lanes, devices) for micro_batches in together]


def round_outline[MicroBatch](micro_batch: MicroBatch, lanes: Lanes) -> Round[MicroBatch]:
    """The shapes of a round of such micro-batches, where one process has all the devices."""
    return dealt_outline(next(_described([micro_batch])), sum(lanes.widths), lanes.room)


def _described[MicroBatch](batch: Sequence[MicroBatch]) -> Iterator[Round[MicroBatch]]:
    sizes = [size_of(micro_batch) for micro_batch in batch]
    for number, (micro_batch, size) in enumerate(zip(batch, sizes, strict=True)):
        lasting = MOMENTUM ** (len(batch) - 1 - number)
        yield Round(
            micro_batch,
            places=sum(sizes[:number]) + np.arange(size, dtype=np.int32),
            weights=np.full(size, 1 / sum(sizes), np.float32),
            shares_of_statistics=np.full(size, lasting / size, np.float32),
        )


def _dealt[MicroBatch](
    side_by_side: Sequence[Round[MicroBatch]], lanes: Lanes, devices: Sequence[jax.Device]
) -> Round[MicroBatch]:
    shares = lanes.shares([size_of(micro_batch) for micro_batch in side_by_side])
    parts = {
        # A lane without a micro-batch gets no example of the last one, and so only padding.
        device: part_of(side_by_side[min(lane, len(side_by_side) - 1)], examples)
        for device, (lane, examples) in zip(devices, shares, strict=True)
        if device.process_index == jax.process_index()
    }
    room = max(lanes.room, *(examples.stop - examples.start for _, examples in shares))
    return on_devices(list(parts.values()), room, list(parts))
