"""GroupTransformer's entry in the table of kinds."""

from flax import nnx

from data_pipelines.dataset import DataSet
from data_pipelines.feeding.crop_features import CropFeatures
from gadjax.config.group_transformer import GroupTransformerSettings
from gadjax.models.base import Kind, OpenModel
from gadjax.models.clips import training_recordings
from gadjax.models.group_transformer.appearance import feature_width
from gadjax.models.group_transformer.crop_model import stored_crop_features
from gadjax.models.group_transformer.inference import scoring_programs
from gadjax.models.group_transformer.model import GroupTransformerModel
from gadjax.models.group_transformer.network import CrowdNetwork
from gadjax.models.group_transformer.objective import GroupTransformerObjective
from gadjax.models.warm_start import warm_started


def _network(config: GroupTransformerSettings, activities: tuple[str, ...], seed: int) -> CrowdNetwork:
    model = config.model
    switches = model.occlusion_encoder, model.spatial_transformer
    return CrowdNetwork(feature_width(config), *switches, model.dropout, nnx.Rngs(seed))


def _first_network(
    config: GroupTransformerSettings, activities: tuple[str, ...], open_model: OpenModel
) -> CrowdNetwork:
    return warm_started(_network(config, activities, config.seed), config, open_model)


def _objective(
    config: GroupTransformerSettings, network: CrowdNetwork, data: DataSet, features: CropFeatures | None
) -> GroupTransformerObjective:
    return GroupTransformerObjective(config, training_recordings(data.training_clips), features)


GROUP_TRANSFORMER: Kind[GroupTransformerSettings, CrowdNetwork, CropFeatures] = Kind(
    _network, _first_network, _objective, GroupTransformerModel, scoring_programs, stored_crop_features
)
