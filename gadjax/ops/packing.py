"""A tree's arrays packed into a few flat buffers.

A GPU launches a kernel for each array that it adds or sums across devices, and a gradient has hundreds of them.
"""

import bisect
import math
from collections import defaultdict
from dataclasses import dataclass, field

import jax
import jax.numpy as jnp
from jaxtyping import Array, Shaped

Shape = tuple[int, ...]
Places = tuple[int, ...]

# Arrays of like size share a buffer, so that no small one is ever cut out of a large buffer.
_SIZE_CLASSES = (1 << 16, 1 << 18, 1 << 20)


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Packed[Tree]:
    """It is a tree itself, whose leaves are the buffers."""

    buffers: list[Shaped[Array, " _"]]
    contents: tuple[tuple[tuple[Shape, Places], ...], ...] = field(metadata={"static": True})
    """For each buffer, the shapes in it, each with the places of those arrays among the tree's leaves."""
    structure: jax.tree_util.PyTreeDef = field(metadata={"static": True})

    @classmethod
    def of(cls, tree: Tree) -> "Packed[Tree]":
        leaves, structure = jax.tree.flatten(tree)
        places: dict[tuple[int, str], dict[Shape, Places]] = defaultdict(lambda: defaultdict(tuple))
        for place, leaf in enumerate(leaves):
            places[bisect.bisect(_SIZE_CLASSES, leaf.size), leaf.dtype.name][leaf.shape] += (place,)
        buffers = [
            jnp.concatenate([leaves[place].ravel() for alike in by_shape.values() for place in alike])
            for by_shape in places.values()
        ]
        return cls(buffers, tuple(tuple(by_shape.items()) for by_shape in places.values()), structure)

    def unpacked(self) -> Tree:
        leaves: dict[int, Array] = {}
        for buffer, content in zip(self.buffers, self.contents, strict=True):
            start = 0
            for shape, places in content:
                stop = start + len(places) * math.prod(shape)
                # Cut from one stack, arrays of one shape get one kernel between them from XLA.
                leaves.update(zip(places, jnp.unstack(buffer[start:stop].reshape(len(places), *shape)), strict=True))
                start = stop
        return jax.tree.unflatten(self.structure, [leaves[place] for place in sorted(leaves)])
