"""The relative model's entry in the table of kinds."""

import jax

from data_pipelines.dataset import DataSet
from data_pipelines.scene import MOTIONS
from gadjax.config.relative import RelativeSettings
from gadjax.models.base import Kind, OpenModel
from gadjax.models.clips import training_recordings
from gadjax.models.relative.model import RelativeModel
from gadjax.models.relative.network import Ensemble
from gadjax.models.relative.objective import RelativeObjective
from gadjax.models.relative.scorer import scoring_programs
from gadjax.models.warm_start import warm_started


def _network(config: RelativeSettings, activities: tuple[str, ...], seed: int) -> Ensemble:
    return Ensemble(config.model, jax.random.key(seed))


def _first_network(config: RelativeSettings, activities: tuple[str, ...], open_model: OpenModel) -> Ensemble:
    return warm_started(_network(config, activities, config.seed), config, open_model)


def _objective(config: RelativeSettings, network: Ensemble, data: DataSet, store: None) -> RelativeObjective:
    return RelativeObjective(config, training_recordings(data.training_clips))


def _model(config: RelativeSettings, network: Ensemble, activities: tuple[str, ...], step: int | None) -> RelativeModel:
    """Its activities are its own, whatever the data calls theirs."""
    return RelativeModel(config, network, MOTIONS if config.model.activities else (), step)


RELATIVE: Kind[RelativeSettings, Ensemble, None] = Kind(_network, _first_network, _objective, _model, scoring_programs)
