"""G2L at its smallest, with made-up features in place of a backbone's."""

import dataclasses
from types import SimpleNamespace

import jax
import numpy as np
import pytest
from flax import nnx

from data_pipelines.dataset import DataSet
from data_pipelines.errors import InputError
from data_pipelines.synthetic.crowd import generate_crowd
from gadjax.evaluation.thresholds import tuned
from gadjax.models.g2l.model import G2LModel
from gadjax.models.g2l.network import MARGIN, G2LNetwork
from gadjax.models.g2l.objective import G2LObjective, triplet_loss
from gadjax.storage.arrays import fill_by_name, shapes_of
from tests.builders import members, settings_for

SCENE = generate_crowd(10, 12, presence=0.8, square_metres_each=30)
CROPS = SimpleNamespace(of=lambda scene: np.eye(10, dtype=np.float16)[scene.row_person])


@pytest.fixture(scope="module")
def model():
    settings = settings_for("g2l", {"model.backbone": "none", "model.width": 4, "train.batch_size": 1})
    network, rng = nnx.eval_shape(lambda: G2LNetwork(10, 4, 0.2, nnx.Rngs(0))), np.random.default_rng(0)
    fill_by_name(network, {name: rng.normal(size=shape).astype("f4") for name, shape in shapes_of(network).items()})
    return G2LModel(settings, network)


def test_the_triplet_loss_by_hand():
    together, apart = np.zeros((2, 4, 4), bool)
    together[0, 1] = apart[0, 2] = apart[0, 3] = True
    loss = jax.jit(triplet_loss)(np.array([[0], [0.3], [-0.4], [0.9]]), together, apart)
    assert loss == pytest.approx((0.3 - 0.4 + MARGIN) / 2)


def test_padding_reaches_neither_loss(model):
    objective = G2LObjective(model.config, [SCENE], CROPS)
    ((batch,),) = objective.batches(range(1))
    tracks = batch.tracks._replace(trajectory=np.where(batch.tracks.real[..., None], batch.tracks.trajectory, 7))
    littered = batch._replace(tracks=tracks, appearance=batch.appearance + ~batch.appearance.any(2, keepdims=True))
    losses = jax.jit(lambda one: objective.losses(model.network, one, jax.random.key(0)[None], None))
    assert losses(littered) == losses(batch) and min(losses(batch).values()) > 0


def test_only_the_pairs_in_most_doubt_are_examined_in_the_crops(model):
    alone, with_crops = (model.scorer(store).pair_scores(SCENE) for store in (None, CROPS))
    variance, examined = model.scorer(None).distances(SCENE, alone.edges).var(1), alone.affinity != with_crops.affinity
    assert examined.sum() == np.ceil(len(examined) / 4) and variance[examined].min() > variance[~examined].max()


def test_the_threshold_is_tuned_on_the_training_scenes_alone(model):
    with pytest.raises(InputError, match="no threshold"):
        model.predict(SCENE)
    truth = model.predict(SCENE, threshold=np.sort(model.scorer(None).pair_scores(SCENE).affinity)[-3])
    splits = {"train": [dataclasses.replace(SCENE, truth=truth)], "validation": [SCENE], "test": [SCENE]}
    assert members(tuned(model, DataSet("", "groups", ("",), splits), None).predict(SCENE)) == members(truth) != set()
