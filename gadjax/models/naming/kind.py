"""The naming model's entry in the table of kinds, with the weights that its training starts from."""

from collections.abc import Sequence
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx

from data_pipelines.dataset import DataSet
from data_pipelines.errors import InputError
from gadjax.config.naming import NamingSettings, grouping_settings
from gadjax.models.base import Kind, OpenModel
from gadjax.models.naming.model import NamingModel, siglip_for
from gadjax.models.naming.network import NamingNetwork
from gadjax.models.naming.objective import Crops, NamingObjective
from gadjax.naming.features import EmbeddingStore
from gadjax.naming.namer import Head
from gadjax.naming.words import OTHER, without_other
from gadjax.storage.arrays import fill_by_name, named_arrays


def _names(activities: Sequence[str]) -> tuple[str, ...]:
    """These are the head's columns, whether or not the labels have `OTHER` and unnamed episodes."""
    return (*without_other(activities), OTHER)


def _network(config: NamingSettings, activities: tuple[str, ...], seed: int) -> NamingNetwork:
    return NamingNetwork(config.model, len(_names(activities)))


def _first_network(config: NamingSettings, activities: tuple[str, ...], open_model: OpenModel) -> NamingNetwork:
    start, network = open_model(config.train.init or "bundled"), _network(config, activities, config.seed)
    ours, theirs = grouping_settings(config), grouping_settings(start.config)
    if changes := [f"--config.{key}={value}" for key, value in theirs.items() if ours[key] != value]:
        raise InputError(f"A naming model groups exactly as its starting model does. Pass {' '.join(changes)}.")
    crowd = start.network.crowd if isinstance(start, NamingModel) else start.network
    # The step overwrites its arrays in place, so none may be shared.
    fill_by_name(network.crowd, jax.tree.map(np.array, named_arrays(nnx.state(crowd))))

    head = Head.from_words(siglip_for(config), without_other(activities))
    network.words[...] = jnp.asarray(head.kernel)
    if isinstance(start, NamingModel) and start.config.model.naming_model == config.model.naming_model:
        learned = dict(zip(map(str.casefold, start.activities), np.asarray(start.network.change[...]).T, strict=True))
        nothing = np.zeros(config.model.embedding_width, np.float32)
        network.change[...] = jnp.asarray(np.column_stack([learned.get(one.casefold(), nothing) for one in head.names]))
    return network


def _objective(
    config: NamingSettings, network: NamingNetwork, data: DataSet, store: EmbeddingStore | None
) -> NamingObjective:
    """With no store there is no data, and it gives only its shapes."""
    if store is None:
        return NamingObjective(config, [], [])
    if not (labelled := store.of_labels(data.training_clips)):
        raise InputError(f"No training episode of {data.name} has both an activity and a frame with pixels.")
    columns = [name.casefold() for name in _names(data.activities)]
    return NamingObjective(
        config, [columns.index(name.casefold()) for name, _ in labelled], [own for _, own in labelled]
    )


def _model(
    config: NamingSettings, network: NamingNetwork, activities: tuple[str, ...], step: int | None
) -> NamingModel:
    return NamingModel(config, network, _names(activities), step)


def _scoring_programs(
    config: NamingSettings, network: NamingNetwork, batch: Crops, devices: Sequence[jax.Device]
) -> dict[str, jax.stages.Lowered]:
    raise InputError("There is nothing to plan for a naming model: its head trains in seconds on any machine.")


def _store(config: NamingSettings, data: DataSet) -> EmbeddingStore:
    return EmbeddingStore(Path(config.data.records).expanduser(), siglip_for(config))


NAMING: Kind[NamingSettings, NamingNetwork, EmbeddingStore] = Kind(
    _network, _first_network, _objective, _model, _scoring_programs, _store, names_activities=True
)
