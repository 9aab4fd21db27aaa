import dataclasses
from pathlib import Path

import numpy as np
import pytest

from data_pipelines.errors import InputError
from gadjax import load_config, train_and_evaluate
from gadjax.backbones.resnet import ARCHITECTURES
from gadjax.config.activity import METHODS
from gadjax.config.files import SHIPPED
from gadjax.config.parsing import flatten, settings_of
from gadjax.config.settings import BACKBONES, FORMATS
from gadjax.config.vit import VITS
from gadjax.data.readers import READERS
from gadjax.models.activity.methods import table


@pytest.mark.parametrize("path", sorted(SHIPPED.glob("*.py")), ids=lambda path: path.stem)
def test_shipped_configs_load_by_path_and_by_name(path):
    assert load_config(path).to_dict() == load_config(path.stem).to_dict()


def test_the_released_run_differs_from_the_paper_in_three_settings():
    paper, released = (set(flatten(load_config(name).to_dict()).items()) for name in ("cafe", "cafe_released"))
    expected = {"data.train_on_validation": True, "loss.consistency": 0.15, "train.micro_batch_size": 8}
    assert dict(released - paper) == expected


@pytest.mark.parametrize(
    ("name", "sizes", "image"),
    [
        ("cafe", (5, 12, 6, 4), (1280, 720)),
        ("custom", (5, 12, 6, 4), (1280, 720)),
        ("social_cad", (1, 10, 3, 8), (720, 480)),
        ("jrdb_act", (2, 12, 6, 4), (3760, 480)),
    ],
)
def test_the_cafe_papers_settings(name, sizes, image):
    config = load_config(name)
    model, loss, train = config.model, config.loss, config.train
    assert ((model.frames, model.tokens, model.layers, model.heads), config.data.image_size) == (sizes, image)
    assert (model.width, model.feed_forward, model.dropout, model.distance_limit) == (256, 512, 0.1, 0.2)
    assert (model.method, bool(model.proposals), model.frozen_backbone, config.data.flip) == (
        "grouping_transformer",
        *[False] * 3,
    )
    assert (model.backbone, model.min_group_size) == (("none", 1) if name == "social_cad" else ("resnet18", 2))
    assert (loss.action, loss.activity, loss.membership, loss.consistency) == (1, 1, 5, 2)
    assert (loss.rarity_power, loss.focal_gamma, train.batch_size) == (0, 0, 4 if name == "custom" else 16)
    assert (train.optimiser, train.epochs, train.warmup_epochs, train.weight_decay) == ("adam", 30, 5, 1e-4)
    assert (train.learning_rate, train.lowest_rate_share) == (1e-4, 0.1)


@pytest.mark.parametrize(
    ("name", "edges", "x_scale", "epochs", "drops"),
    [("panda", (0.1, 0.2, 0.3), 1, 200, (50, 100, 150)), ("jrdb_group", (0.5, 0.75, 0.001), 8, 20, ())],
)
def test_the_crowd_papers_settings(name, edges, x_scale, epochs, drops):
    config = load_config(name)
    train = config.train
    assert (config.edges.training_distance, config.edges.distance, config.edges.overlap) == edges
    assert (config.model.x_scale, config.model.groups_in_sample, train.epochs) == (x_scale, 8, epochs)
    assert (train.optimiser, train.learning_rate, train.batch_size, train.rate_drops) == ("sgd", 0.1, 10, drops)


@pytest.mark.parametrize(
    ("key", "text", "value"),
    [
        ("train.steps", "7", 7),
        ("train.learning_rate", "1", 1.0),
        ("data.generate", "False", False),
        ("data.image_size", "(64, 48)", (64, 48)),
        ("data.image_size", "64,48", (64, 48)),
        ("data.test", "01,b c", ("01", "b c")),
        ("data.test", "('a',)", ("a",)),
        ("data.root", "123", "123"),
        ("train.rate_drops", "5,10", (5, 10)),
        ("train.steps", "none", None),
        ("train.steps", np.int64(7), 7),
        ("train.learning_rate", 1, 1.0),
        ("train.rate_drops", 5, (5,)),
        ("data.flip", True, True),
        ("data.image_size", [64, 48], (64, 48)),
        ("data.root", Path("a/b"), "a/b"),
        ("clustering.clusters", 3, "3"),
    ],
)
def test_overrides_take_the_settings_type(key, text, value):
    assert repr(load_config("demo", {key: text})[key]) == repr(value)


@pytest.mark.parametrize(
    ("name", "overrides", "message"),
    [
        ("caffe", {}, "Did you mean cafe"),
        ("cafe", {"train.step": "1"}, "Did you mean train.steps"),
        ("cafe", {"backbone": "none"}, "Did you mean model.backbone"),
        ("cafe", {"train.steps": "many"}, "whole number"),
        ("cafe", {"train.batch_size": "0"}, "above 0"),
        ("cafe", {"model.heads": "3"}, "multiple"),
        ("cafe", {"model.tokens": 2.5}, "model.tokens must be a whole number"),
        ("cafe", {"model.tokens": True}, "whole number"),
        ("cafe", {"model.dropout": 1}, "below 1"),
        ("cafe", {"train.learning_rate": "nan"}, "must be a number"),
        ("cafe", {"data.image_size": (1, 2, 3)}, "2 values"),
        ("cafe", {"data.flip": "perhaps"}, "true or false"),
        ("cafe", {"model.method": "jiont"}, "Did you mean joint"),
        ("panda", {"model.backbone": "resnet5"}, "Did you mean resnet50"),
        ("panda", {"train.backbone_learning_rate": 0.1}, "trains no backbone"),
        ("crowd", {"model.kind": "activity"}, "Only --config custom"),
        ("custom", {"model.kind": "crowd"}, "group_transformer"),
        ("custom", {"train.init": "distance"}, "has no weights"),
    ],
)
def test_mistakes_are_explained(name, overrides, message):
    with pytest.raises(InputError, match=message):
        load_config(name, overrides)


@pytest.mark.parametrize(
    ("key", "value", "message"),
    [("optimiser", "AdamW", "Did you mean adamw"), ("epochs", -1, "above 0"), ("epoch", 3, "no train.epoch")],
)
def test_a_config_changed_in_python_is_checked_before_anything_is_written(tmp_path, key, value, message):
    config = load_config("demo", {"data.root": tmp_path / "cafe"}).unlock()
    config.train[key] = value
    with pytest.raises(InputError, match=message):
        train_and_evaluate(config, tmp_path / "run")
    assert not any(tmp_path.iterdir())


def test_typed_settings_check_themselves():
    with pytest.raises(InputError, match="tokens must be at least 2"):
        dataclasses.replace(settings_of(load_config("cafe")).model, tokens=1)


def test_a_config_file_as_the_manual_writes_it_and_one_with_only_a_few_keys(tmp_path):
    start = "from gadjax.config import load_config\nfrom ml_collections import ConfigDict\ndef get_config():\n"
    (tmp_path / "a.py").write_text(f"{start} config = load_config('cafe')\n config.model.tokens = 8\n return config")
    (tmp_path / "b.py").write_text(
        start + " return ConfigDict({'data': {'root': 'data/cafe'}, 'model': {'tokens': 8}})"
    )
    expected = load_config("cafe", {"model.tokens": 8}).to_dict()
    assert load_config(tmp_path / "a.py").to_dict() == load_config(tmp_path / "b.py").to_dict() == expected


def test_the_names_that_the_settings_offer_are_those_that_can_be_built():
    assert set(METHODS) == set(table._BUILT_IN) and set(BACKBONES) == {*ARCHITECTURES, *VITS, "none"}
    assert set(FORMATS) == {*READERS, "mixture"}
