"""The whole model against the released program's numbers."""

import jax
import numpy as np
import pytest
from flax import nnx
from safetensors.numpy import save_file

import gadjax
from data_pipelines.datasets.cafe import ACTIVITIES
from gadjax.models.activity.released.cafe import released_key
from gadjax.models.kinds import outline_of
from tests.builders import settings_for
from tests.gadjax.models.activity import oracle
from tests.margins import assert_all_hold


@pytest.fixture(scope="module")
def tensors():
    return oracle.released_tensors()


@pytest.fixture(scope="module")
def model(tensors, tmp_path_factory):
    return oracle.load_model(tensors, tmp_path_factory.mktemp("released"), "float32")


def test_parameter_count(model):
    assert sum(leaf.size for leaf in jax.tree.leaves(nnx.state(model.network, nnx.Param))) == 22_774_606


@pytest.mark.parametrize("run", [oracle.inference, oracle.score_clip, oracle.training])
def test_it_gives_the_released_numbers(model, run):
    assert_all_hold(oracle.margins(run(model), "float32"))


def test_keys_that_do_not_match_are_all_named(tensors, tmp_path):
    changed = {**tensors, "module.extra.weight": np.zeros(1), "module.class_emb.bias": np.zeros(3)}
    del changed["module.fc_emb.bias"]
    save_file(changed, tmp_path / "changed.safetensors")
    with pytest.raises(gadjax.InputError) as error:
        gadjax.load(tmp_path / "changed.safetensors")
    for fault in ("missing: module.fc_emb.bias", "unexpected: module.extra", "wrong shape: module.class_emb.bias"):
        assert fault in str(error.value)


def small_checkpoint(path, **settings):
    """In the released keys and layouts, with the head that cafe_place.pth has and that nothing uses."""
    sizes = {"model.width": 16, "model.layers": 2, "model.feed_forward": 24, "model.crop_size": 3}
    network = outline_of(settings_for("cafe", sizes | {f"model.{key}": n for key, n in settings.items()}), ACTIVITIES)
    tensors = {
        f"module.bbox_emb.layers.{n}.{part}": np.zeros(4, np.float16) for n in "012" for part in ("weight", "bias")
    }
    for keys, variable in nnx.to_flat_state(nnx.state(network)):
        shape = variable.get_value().shape
        tensors[released_key(keys)] = np.zeros(shape[::-1] if keys[-1] == "kernel" else shape, np.float16)
    save_file(tensors, path)
    return path


@pytest.mark.parametrize(("name", "split"), [("cafe_place", "place"), ("Cafe-View", "view"), ("review_epoch30", "")])
def test_a_checkpoint_gives_its_sizes_and_its_split_and_says_what_is_assumed(tmp_path, capsys, name, split):
    config = gadjax.load(small_checkpoint(tmp_path / f"{name}.safetensors", tokens=4)).config
    model = config.model
    assert (model.width, model.layers, model.feed_forward, model.crop_size, model.tokens) == (16, 2, 24, 3, 4)
    assert config.data.split == split and "model.heads=4" in capsys.readouterr().out


def test_an_unknown_split_is_not_guessed_in_evaluation(tmp_path, cafe):
    with pytest.raises(gadjax.InputError, match=r"--config\.data\.split=view or place"):
        gadjax.evaluate_model(small_checkpoint(tmp_path / "epoch30.safetensors"), overrides={"data.root": cafe})


def test_frames_and_tokens_that_the_file_cannot_tell_apart_must_be_stated(tmp_path):
    path = small_checkpoint(tmp_path / "mine.safetensors", frames=1, tokens=10, backbone="resnet34")
    for overrides in ({}, {"model.frames": 3}):
        with pytest.raises(gadjax.InputError, match=r"10 group tokens.*model\.frames"):
            gadjax.load(path, overrides=overrides)
    for overrides in ({"model.frames": 1}, {"model.tokens": "10"}):
        model = gadjax.load(path, overrides=overrides | {"model.heads": 8}).config.model
        assert (model.frames, model.tokens, model.heads, model.backbone) == (1, 10, 8, "resnet34")
