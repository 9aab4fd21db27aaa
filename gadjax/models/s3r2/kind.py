"""The entries of S3R2, the GNN with a GRU and Dis.Mat+ in the table of kinds."""

import dataclasses
from typing import NoReturn

from flax import nnx

from data_pipelines.dataset import DataSet, recordings
from data_pipelines.errors import InputError
from gadjax.config.crowd_baselines import GnnGruSettings, S3R2Settings, WindowSettings
from gadjax.models.base import Kind, OpenModel, Pretraining
from gadjax.models.clips import training_recordings
from gadjax.models.s3r2.model import LogitModel, WindowModel, scoring_programs
from gadjax.models.s3r2.network import DistanceMatrix, GnnGruNetwork, S3R2Network, WindowNetwork
from gadjax.models.s3r2.objective import GroupingObjective, RecoveryObjective, WindowBatch
from gadjax.models.s3r2.trunk import RecoveryNetwork
from gadjax.models.s3r2.windows import check_skeletons
from gadjax.models.warm_start import warm_started


def _network(config: WindowSettings, activities: tuple[str, ...], seed: int) -> WindowNetwork:
    if isinstance(config, S3R2Settings):
        return S3R2Network(config.model.skeletons, nnx.Rngs(seed))
    return GnnGruNetwork(nnx.Rngs(seed)) if isinstance(config, GnnGruSettings) else DistanceMatrix()


def _first_network(config: WindowSettings, activities: tuple[str, ...], open_model: OpenModel) -> WindowNetwork:
    return warm_started(_network(config, activities, config.seed), config, open_model)


def _objective(config: WindowSettings, network: WindowNetwork, data: DataSet, store: None) -> GroupingObjective:
    return GroupingObjective(config, training_recordings(data.training_clips))


def _no_objective(config: WindowSettings, network: WindowNetwork, data: DataSet, store: None) -> NoReturn:
    raise InputError("Dis.Mat+ learns nothing, so it has no training step.")


def _checked(config: WindowSettings, data: DataSet) -> None:
    """Nothing is stored, but a scene that lacks skeletons is found before the training and not after it."""
    for scene in recordings(data.clips):
        check_skeletons(scene, config)


def _pretraining(config: WindowSettings, data: DataSet) -> Pretraining[RecoveryNetwork, WindowBatch] | None:
    if not isinstance(config, S3R2Settings) or not config.pretraining.epochs or config.train.init:
        return None
    train = dataclasses.replace(config.train, **dataclasses.asdict(config.pretraining), rate_drops=(), profile=())
    return Pretraining(
        dataclasses.replace(config, train=train),
        lambda: RecoveryNetwork(config.needs_skeletons, nnx.Rngs(config.seed)),
        RecoveryObjective(config, training_recordings(data.training_clips)),
    )


_LEARNED: Kind[WindowSettings, WindowNetwork, None] = Kind(
    _network, _first_network, _objective, LogitModel, scoring_programs, _checked, pretraining=_pretraining
)
WINDOW_KINDS = {
    "s3r2": _LEARNED,
    "gnn_gru": _LEARNED,
    "dis_mat": dataclasses.replace(_LEARNED, objective=_no_objective, model=WindowModel),
}
