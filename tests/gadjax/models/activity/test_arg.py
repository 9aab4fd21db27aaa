"""ARG's graphs, which no loss teaches who is together."""

import numpy as np
from flax import nnx

from data_pipelines.feeding.sampling import evaluation_sample
from gadjax.config.parsing import parse
from gadjax.config.upgrades import as_resumed, upgraded
from gadjax.grouping.spectral import spectral_labels
from gadjax.models.activity.batches import clip_inputs
from tests.builders import random_clip, settings_for, tiny_model

LOOKS = np.array([0, 1, 0, 2, 1, 0])


def test_untrained_graphs_link_people_who_look_alike_however_large_their_features(monkeypatch):
    network = tiny_model(model__method="arg", model__backbone="none", model__width=64, model__distance_limit=2).network
    clips, rng = clip_inputs(evaluation_sample([random_clip(0, 6, 0)], 1, 2, 0)), np.random.default_rng(0)
    features = np.zeros((2, 16, 64), np.float32)
    features[:, :6] = rng.normal(size=(3, 64))[LOOKS] + 0.3 * rng.normal(size=(2, 6, 64))

    @nnx.jit
    def affinity(network, features):
        monkeypatch.setattr(type(network), "actor_features", lambda *_: features)
        return network(clips).affinity[0, :6, :6]

    np.testing.assert_allclose(affinity(network, 30 * features), affinity(network, features), atol=1e-4)
    for clusters in (3, None):
        labels = spectral_labels(np.asarray(affinity(network, features)), clusters)
        assert ((labels[:, None] == labels) == (LOOKS[:, None] == LOOKS)).all()


def test_an_arg_of_format_4_keeps_its_graphs_when_it_is_opened_or_resumed():
    today = settings_for("demo", {"model.method": "arg"})
    values = {key: value for key, value in today.by_key().items() if key != "model.similarity_graphs"}
    stored = parse(upgraded(values, 4))
    assert today.model.similarity_graphs and not stored.model.similarity_graphs
    assert as_resumed(today, stored) == stored
    assert parse(upgraded(values | {"model.method": "joint"}, 4)).model.similarity_graphs
