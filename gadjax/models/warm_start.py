"""Starting from another model's weights."""

from collections.abc import Callable

import jax.numpy as jnp
from flax import nnx
from jaxtyping import Array

from data_pipelines.errors import InputError
from data_pipelines.terminal import console
from gadjax.config.settings import Settings
from gadjax.models.base import OpenModel, SomeModel
from gadjax.storage.arrays import fill_by_name, named_arrays

Adapt = Callable[[str, Array, Array], Array]
"""An array's name, its new values and the other model's -> the values to start from."""


def starting_model(settings: Settings, open_model: OpenModel) -> SomeModel | None:
    """The one that `train.init` names."""
    if not settings.train.init:
        return None
    start = open_model(settings.train.init)
    if (kind := start.config.model.kind) != settings.model.kind:
        raise InputError(f"{settings.train.init} is a model of the kind {kind}. Fine-tune it with --config custom.")
    return start


def warm_started[Net: nnx.Module](network: Net, settings: Settings, open_model: OpenModel) -> Net:
    """The network, with the weights that fit it from the starting model, if there is one."""
    if (start := starting_model(settings, open_model)) is not None:
        take_weights(network, start.network)
    return network


def take_weights(
    network: nnx.Module, source: nnx.Module, adapt: Adapt = lambda name, new, old: old, quietly: bool = False
) -> None:
    """Take every array that has the same name and shape in both, and list the others."""
    ours, theirs = named_arrays(nnx.state(network)), named_arrays(nnx.state(source))
    taken = {}
    for name in ours.keys() & theirs.keys():
        offered = adapt(name, jnp.asarray(ours[name]), jnp.asarray(theirs[name]))
        if offered.shape == ours[name].shape:
            # The step overwrites its arrays in place, so none may be shared.
            taken[name] = jnp.array(offered, ours[name].dtype)
    fill_by_name(network, {**ours, **taken})
    if quietly:
        return
    console.print(f"Starting from {len(taken)} of the other model's {len(theirs)} arrays")
    for title, names in (("Started anew", ours.keys() - taken.keys()), ("Left behind", theirs.keys() - ours.keys())):
        if names:
            console.print(f"{title}: {', '.join(sorted(names))}")
