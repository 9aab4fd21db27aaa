"""Dealing a batch among devices. A batch is a tree of NumPy arrays whose first axis is B."""

import itertools
import math
import operator
from collections.abc import Sequence
from dataclasses import dataclass

import jax
import numpy as np
from jaxtyping import Bool

from gadjax.ops.padding import padded

AXIS = "devices"
"""The name of pmap's axis."""


def size_of(batch: object) -> int:
    return len(jax.tree.leaves(batch)[0])


def stack[Batch](examples: Sequence[Batch]) -> Batch:
    return jax.tree.map(lambda *arrays: np.stack(arrays), *examples)


def micro_batches[Batch](batch: Batch, size: int) -> list[Batch]:
    return [part_of(batch, slice(start, start + size)) for start in range(0, size_of(batch), size)]


def part_of[Batch](batch: Batch, examples: slice) -> Batch:
    return jax.tree.map(operator.itemgetter(examples), batch)


def on_devices[Batch](parts: Sequence[Batch], room: int, devices: Sequence[jax.Device]) -> Batch:
    """One part on each of this process's devices, as pmap takes them. Only a part that needs padding is copied here."""
    sharding = jax.NamedSharding(jax.sharding.Mesh(np.array(devices), (AXIS,)), jax.P(AXIS))

    def placed(*arrays: np.ndarray) -> jax.Array:
        shards = [(array if len(array) == room else padded(array, room))[None] for array in arrays]
        shape = len(devices), *shards[0].shape[1:]
        return jax.make_array_from_single_device_arrays(shape, sharding, jax.device_put(shards, list(devices)))

    return jax.tree.map(placed, *parts)


@dataclass(frozen=True)
class Peers:
    """Inside pmap, the devices that share a micro-batch."""

    lanes: tuple[tuple[int, ...], ...]

    def sum[Summed](self, values: Summed) -> Summed:
        return jax.lax.psum(values, AXIS, axis_index_groups=self.lanes if len(self.lanes) > 1 else None)


@dataclass(frozen=True)
class Lanes:
    """How devices share a training batch. Each lane is some devices that take one micro-batch between them.

    The lanes run side by side, in as many rounds as the micro-batches need.
    """

    sizes: tuple[int, ...]
    """Those of a batch's micro-batches."""
    widths: tuple[int, ...]
    """How many devices each lane has. The first lane has the first devices."""

    @classmethod
    def of(cls, batch_size: int, micro_batch_size: int, devices: Sequence[jax.Device]) -> "Lanes":
        """The layout that leaves the fewest devices idle, then is the quickest, then needs the fewest collectives."""
        sizes = tuple(min(micro_batch_size, batch_size - start) for start in range(0, batch_size, micro_batch_size))
        counts = range(min(len(sizes), len(devices)), 0, -1)
        layouts = [cls(sizes, _widths(sizes[:count], len(devices))) for count in counts]
        if devices[0].platform == "tpu":  # its collectives need groups of one size
            layouts = [lanes for lanes in layouts if len(set(lanes.widths)) == 1]
        return min(layouts, key=lambda lanes: (lanes.idle_turns, lanes.rounds * lanes.room))

    @property
    def rounds(self) -> int:
        return math.ceil(len(self.sizes) / len(self.widths))

    @property
    def room(self) -> int:
        """The examples that each device holds in a round, padding included."""
        return max(math.ceil(size / width) for size, width in zip(self.sizes, self.widths, strict=False))

    @property
    def idle_turns(self) -> int:
        """How often in a step a device gets only padding."""
        busy = sum(min(size, width) for size, width in zip(self.sizes, itertools.cycle(self.widths), strict=False))
        return self.rounds * sum(self.widths) - busy

    @property
    def peers(self) -> Peers | None:
        """None where each micro-batch fits one device, so that BatchNorm needs no collective."""
        bounds = itertools.pairwise(itertools.accumulate(self.widths, initial=0))
        return Peers(tuple(tuple(range(*lane)) for lane in bounds)) if max(self.widths) > 1 else None

    def shares(self, sizes: Sequence[int]) -> list[tuple[int, slice]]:
        """For a round of micro-batches of these sizes, each device's lane and its examples of that micro-batch."""
        shares = []
        for lane, (width, size) in enumerate(itertools.zip_longest(self.widths, sizes, fillvalue=0)):
            bounds = [math.ceil(size * seat / width) for seat in range(width + 1)]
            shares += [(lane, slice(*examples)) for examples in itertools.pairwise(bounds)]
        return shares

    def own_examples(self, devices: Sequence[jax.Device]) -> Bool[np.ndarray, " B"]:
        """Those that this process trains on, where all the micro-batches have one shape."""
        own = [np.zeros(size, bool) for size in self.sizes]
        for first in range(0, len(self.sizes), len(self.widths)):
            shares = self.shares(self.sizes[first : first + len(self.widths)])
            for device, (lane, examples) in zip(devices, shares, strict=True):
                if device.process_index == jax.process_index() and first + lane < len(own):
                    own[first + lane][examples] = True
        return np.concatenate(own)


def _widths(sizes: Sequence[int], devices: int) -> tuple[int, ...]:
    """Each further device goes to the lane whose devices have the most examples each."""
    widths = [1] * len(sizes)
    for _ in range(devices - len(sizes)):
        widths[max(range(len(sizes)), key=lambda lane: sizes[lane] / widths[lane])] += 1
    return tuple(widths)
