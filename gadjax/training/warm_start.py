"""Starting from another model's weights."""

from collections.abc import Callable
from typing import Any

import jax
from flax import nnx

from data_pipelines.terminal import console
from gadjax.exported import named_arrays

Adapt = Callable[[str, jax.Array, jax.Array], jax.Array]
"""An array's name, its new values and the other model's -> the values to start from."""


def take_weights(network: nnx.Module, source: nnx.Module, adapt: Adapt = lambda name, new, old: old) -> None:
    """Every array that has the same name and shape in both. The others are listed."""
    state, theirs = nnx.state(network), named_arrays(nnx.state(source))
    ours: dict[str, Any] = named_arrays(state)
    offered = {name: adapt(name, new, theirs[name]) for name, new in ours.items() if name in theirs}
    taken = {name: array for name, array in offered.items() if array.shape == ours[name].shape}
    # The step overwrites its arrays in place, so none may be shared.
    arrays = [jax.numpy.array(taken[name], new.dtype) if name in taken else new for name, new in ours.items()]
    nnx.update(network, jax.tree.unflatten(jax.tree.structure(state), arrays))
    console.print(f"Starting from {len(taken)} of the other model's {len(theirs)} arrays")
    for title, names in (("Started anew", ours.keys() - taken.keys()), ("Left behind", theirs.keys() - ours.keys())):
        if names:
            console.print(f"{title}: {', '.join(sorted(names))}")
