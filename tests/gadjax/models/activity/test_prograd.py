"""ProGraD against its released program's numbers, settings and checkpoints."""

import json

import jax
import numpy as np
import pytest
from flax import nnx
from safetensors.numpy import save_file

import gadjax
from data_pipelines.datasets import cafe, social_cad
from gadjax.models.activity.decoding import decode
from gadjax.models.activity.released.prograd import ProGraDCheckpoint
from gadjax.models.kinds import outline_of
from gadjax.models.loading import stored_settings
from gadjax.training.optimiser import learning_rate
from tests.builders import TINY, settings_for
from tests.gadjax.models.activity import prograd_oracle as oracle
from tests.margins import assert_all_hold


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return oracle.load_model(oracle.released_tensors(), tmp_path_factory.mktemp("prograd"))


def test_the_clip_without_padding_gets_the_released_scores_and_groups(model):
    assert_all_hold(oracle.margins(oracle.score_clip(model)))
    clip = oracle.CLIPS["cafe"][oracle.UNPADDED]
    (group,) = decode(model.score_clip(clip["frames"], clip["boxes"]), range(14), model.activities).groups
    classes, scores = (oracle.EXPECTED[f"cafe/decoded_{name}"][oracle.UNPADDED] for name in ("class", "score"))
    (member,) = np.flatnonzero(classes < len(model.activities))
    assert (group.members, group.activity) == ((member,), model.activities[int(classes[member])])
    assert group.score == pytest.approx(scores[member], abs=1e-3)


def test_with_padding_fed_in_as_people_so_do_both_clips_and_the_prompts_gradient(model):
    assert_all_hold(oracle.margins(oracle.training(model)))


def test_a_social_cad_checkpoint_gains_a_class_for_no_group_and_keeps_its_scores(tmp_path, capsys):
    model = oracle.load_model(oracle.released_tensors("social_cad"), tmp_path)
    assert (model.activities, model.min_group_size, model.config.model.frames) == (social_cad.ACTIVITIES, 1, 1)
    assert model.config.model.tokens == 8  # the file's, and not the shipped config's
    assert "misplaced boxes" in " ".join(capsys.readouterr().out.split())
    assert_all_hold(oracle.margins(oracle.score_clip(model, "social_cad")))


def test_at_full_size_it_has_the_released_numbers_of_parameters():
    network = outline_of(settings_for("prograd"), cafe.ACTIVITIES)
    counts = [sum(leaf.size for leaf in jax.tree.leaves(nnx.state(network, kind))) for kind in (..., nnx.Param)]
    assert counts == [97_322_510, 10_742_030]


def test_the_schedules_are_the_released_ones():
    on_cafe, on_social_cad = (settings_for(name).train for name in ("prograd", "prograd_social_cad"))
    assert (on_cafe.batch_size, on_cafe.epochs, on_cafe.optimiser, on_cafe.clip_norm) == (32, 30, "adamw", 0)
    np.testing.assert_allclose(jax.jit(learning_rate(on_cafe, 32))(np.arange(30)), 1e-4, rtol=1e-5)
    steps = np.array([0, 9 * 2547 // 32 - 1, on_social_cad.steps - 1])
    np.testing.assert_allclose(jax.jit(learning_rate(on_social_cad, 2547))(steps), [8e-6, 8e-5, 1.952e-5], rtol=1e-5)


@pytest.mark.parametrize(
    ("width", "backbone", "heads"), [(768, "dinov2_base", 12), (384, "dinov2_small", 6), (1024, "dinov2_base", 16)]
)
def test_the_backbone_is_read_off_the_shapes(tmp_path, width, backbone, heads):
    shapes = json.loads((oracle.FOLDER / "shapes.json").read_text())
    shapes |= {"module.backbone.0.group_prompts": [12, 5, width]}
    tensors = {key: np.zeros(shape) for key, shape in shapes.items()}
    settings = ProGraDCheckpoint(tmp_path / "best_place.pth", tensors).settings({})
    model, sizes = settings.model, settings.model.vit_sizes
    assert (model.backbone, sizes.width, sizes.heads, sizes.layers, sizes.grid) == (backbone, width, heads, 12, 11)
    assert (model.prompts, model.tokens, model.frames, model.feed_forward) == (5, 5, 7, 96)
    assert settings.data.split == "place"


def test_what_does_not_fit_is_named(tmp_path):
    tensors, path = oracle.released_tensors(), tmp_path / "changed.safetensors"
    del tensors["module.group_transformer.decoder.norm_ffn1.bias"]
    save_file(tensors | {"module.extra": np.zeros(1)}, path)
    with pytest.raises(gadjax.InputError, match=r"(?s)missing: \S+norm_ffn1.bias.*unexpected: module.extra"):
        gadjax.load(path)
    with pytest.raises(gadjax.InputError, match="35 group tokens"):
        stored_settings(path, {"model.frames": 2})


@pytest.mark.parametrize(
    ("changes", "cause"),
    [({"model.backbone": "none"}, "needs a model.backbone"), ({"model.heads": 3, "model.width": 12}, "must divide")],
)
def test_it_needs_a_backbone_that_its_heads_divide(changes, cause):
    with pytest.raises(gadjax.InputError, match=cause):
        outline_of(settings_for("demo", TINY | {"model.method": "prograd", **changes}), cafe.ACTIVITIES)
