"""DINOv2 against the released ProGraD's feature maps, and the three ways in which a model uses it."""

import jax
import numpy as np
import pytest
from flax import nnx
from huggingface_hub import try_to_load_from_cache
from safetensors.numpy import save_file

from gadjax import InputError
from gadjax.backbones import transformer_encoder
from gadjax.backbones.table import build_backbone, load_first_weights
from gadjax.models.activity.frames import feature_map_shape
from gadjax.models.kinds import outline_of
from tests.builders import ACTIVITIES, TINY, settings_for
from tests.gadjax.models.activity import prograd_oracle as oracle
from tests.oracles.prograd import recipe

SMALL = {f"model.backbone_{name}": size for name, size in {"width": 48, "layers": 3, "heads": 3, "grid": 11}.items()}
HUB_PREFIX, PROMPTS = "module.backbone.0.model.", "module.backbone.0.group_prompts"


def settings_with(**changes):
    changes = {f"model.{name}": value for name, value in changes.items()}
    return settings_for("demo", TINY | SMALL | {"model.backbone": "dinov2_small"} | changes)


def outline(settings):
    return nnx.eval_shape(lambda: build_backbone(settings, "float32", nnx.Rngs(0)))


@pytest.fixture(scope="module")
def hub_file(tmp_path_factory):
    tensors, path = oracle.released_tensors(), tmp_path_factory.mktemp("dinov2") / "model.safetensors"
    save_file({key.removeprefix(HUB_PREFIX): tensors[key] for key in tensors if key.startswith(HUB_PREFIX)}, path)
    return str(path)


@nnx.jit
def feature_maps(backbone, frames):
    return backbone(frames, None)


@pytest.mark.skipif(
    not isinstance(try_to_load_from_cache("facebook/dinov2-small", "model.safetensors"), str),
    reason="facebook/dinov2-small has not been downloaded",
)
def test_the_pretrained_weights_give_the_released_patches():
    changes = {"model.backbone": "dinov2_small", "model.prompts": 7}
    backbone = outline(settings := settings_for("cafe", changes))
    backbone.prompts = nnx.Param(recipe.weights({PROMPTS: [12, 7, 384]}, 0)[PROMPTS])
    load_first_weights(backbone, settings)
    maps = feature_maps(backbone, recipe.clip(1, 9)["frames"][:1])
    np.testing.assert_allclose(maps[0, ::4, ::4], oracle.EXPECTED["dinov2_small/patches"], atol=3e-4)


def test_a_file_in_the_hubs_layout_gives_the_released_patches(hub_file, monkeypatch):
    monkeypatch.setattr(transformer_encoder, "_MOST_CPU_ROWS", 50)  # the 127 tokens then pass as a large frame's do
    backbone = outline(settings := settings_with(weights=hub_file, prompts=7))
    backbone.prompts = nnx.Param(oracle.released_tensors()[PROMPTS])
    load_first_weights(backbone, settings)
    maps = feature_maps(backbone, oracle.CLIPS["cafe"][0]["frames"][-1:])
    np.testing.assert_allclose(maps[0], oracle.EXPECTED["cafe/patches"], atol=1e-4)


def test_fewer_layers_take_the_first_of_a_file_and_other_sizes_are_refused(hub_file):
    load_first_weights(backbone := outline(settings := settings_with(weights=hub_file, backbone_layers=2)), settings)
    saved = oracle.released_tensors()[f"{HUB_PREFIX}encoder.layer.1.mlp.fc1.weight"]
    np.testing.assert_array_equal(backbone.encoder.layers[-1].mlp.fc1.kernel[...], saved.T)
    with pytest.raises(InputError, match="no other sizes"):
        load_first_weights(backbone, settings_with(weights="imagenet"))


@pytest.mark.parametrize(
    ("changes", "trained", "stores_maps"),
    [
        ({}, {"class_token", "encoder", "patches", "positions"}, False),
        ({"frozen_backbone": True}, set(), True),
        ({"prompts": 2}, {"prompts"}, False),
        ({"prompts": 2, "frozen_backbone": True}, {"prompts"}, False),
    ],
)
def test_what_trains(changes, trained, stores_maps):
    settings = settings_with(backbone_layers=1, **changes)
    assert set(nnx.state(outline_of(settings, ACTIVITIES).backbone, nnx.Param)) == trained
    assert settings.trains_backbone != stores_maps


def test_leftover_pixels_are_dropped_and_a_frame_needs_one_patch():
    settings = settings_with(backbone_layers=1)
    assert feature_map_shape(settings) == (32 // 14, 48 // 14, 48)
    with pytest.raises(InputError, match="at least 14 pixels"):
        jax.eval_shape(lambda backbone: backbone(np.zeros((1, 13, 48, 3), np.uint8), None), outline(settings))


@pytest.mark.parametrize(
    ("changes", "cause"), [({"backbone": "tiny"}, "is for the backbones"), ({"backbone_heads": 5}, "a multiple of")]
)
def test_sizes_that_cannot_be_are_named(changes, cause):
    with pytest.raises(InputError, match=cause):
        settings_with(**changes)
