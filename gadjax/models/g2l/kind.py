"""G2L's entry in the table of kinds."""

from flax import nnx

from data_pipelines.dataset import DataSet
from data_pipelines.feeding.crop_features import CropFeatures
from gadjax.config.crowd_baselines import G2LSettings
from gadjax.models.base import Kind, OpenModel
from gadjax.models.clips import training_recordings
from gadjax.models.g2l.model import G2LModel, scoring_programs
from gadjax.models.g2l.network import G2LNetwork
from gadjax.models.g2l.objective import G2LObjective
from gadjax.models.group_transformer.appearance import feature_width
from gadjax.models.group_transformer.crop_model import stored_crop_features
from gadjax.models.warm_start import warm_started


def _network(config: G2LSettings, activities: tuple[str, ...], seed: int) -> G2LNetwork:
    return G2LNetwork(feature_width(config), config.model.width, config.model.dropout, nnx.Rngs(seed))


def _first_network(config: G2LSettings, activities: tuple[str, ...], open_model: OpenModel) -> G2LNetwork:
    return warm_started(_network(config, activities, config.seed), config, open_model)


def _objective(config: G2LSettings, network: G2LNetwork, data: DataSet, features: CropFeatures | None) -> G2LObjective:
    return G2LObjective(config, training_recordings(data.training_clips), features)


G2L: Kind[G2LSettings, G2LNetwork, CropFeatures] = Kind(
    _network, _first_network, _objective, G2LModel, scoring_programs, stored_crop_features
)
