import pytest

from data_pipelines.errors import InputError
from gadjax.config import SHIPPED, flatten, load_config


@pytest.mark.parametrize("path", sorted(SHIPPED.glob("*.py")), ids=lambda path: path.stem)
def test_shipped_configs_load_by_path_and_by_name(path):
    assert load_config(path).to_dict() == load_config(path.stem).to_dict()


def test_the_released_run_differs_from_the_paper_in_three_settings():
    paper, released = (set(flatten(load_config(name).to_dict())) for name in ("cafe", "cafe_released"))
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
    ],
)
def test_overrides_take_the_settings_type(key, text, value):
    assert load_config("demo", {key: text})[key] == value


@pytest.mark.parametrize(
    ("name", "overrides", "message"),
    [
        ("caffe", {}, "Did you mean cafe"),
        ("cafe", {"train.step": "1"}, "Did you mean train.steps"),
        ("cafe", {"backbone": "none"}, "Did you mean model.backbone"),
        ("cafe", {"train.steps": "many"}, "whole number"),
        ("cafe", {"train.batch_size": "0"}, "above 0"),
        ("cafe", {"model.heads": "3"}, "multiple"),
    ],
)
def test_mistakes_are_explained(name, overrides, message):
    with pytest.raises(InputError, match=message):
        load_config(name, overrides)
