"""Opening a model that has weights."""

import dataclasses
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, cast

from data_pipelines.errors import InputError
from gadjax.config.activity import ActivitySettings
from gadjax.config.parsing import changed
from gadjax.config.settings import Settings
from gadjax.models.base import SomeModel
from gadjax.models.kinds import kind_of, outline_of
from gadjax.storage.origin import origin_of
from gadjax.storage.sources import model_source
from gadjax.storage.workdir import Workdir

if TYPE_CHECKING:
    from flax import nnx

Overrides = Mapping[str, object]


def stored_settings(name: str | Path | None, overrides: Overrides) -> Settings:
    """Its config. That of a released checkpoint depends on the overrides, which say what the file can't."""
    if isinstance(source := model_source(name), Path):
        from gadjax.models.activity.released import read_released

        return read_released(source).settings(overrides)
    return source.read().settings()


def load_trained(
    name: str | Path | None, overrides: Overrides | None = None, precision: str | None = None
) -> SomeModel:
    """A workdir gives its best checkpoint on validation, or else its latest. Only an activity model has a precision."""
    source, overrides = model_source(name), overrides or {}
    if precision and (isinstance(source, Path) or isinstance(source.read().settings(), ActivitySettings)):
        overrides = {"model.precision": precision, **overrides}
    if isinstance(source, Path):
        from gadjax.models.activity.released import read_released

        return cast(SomeModel, read_released(source).model(overrides))

    stored = source.read()
    settings = changed(stored.settings(), overrides, is_stored=True)
    network, step = outline_of(settings, stored.activities), None
    if settings != stored.settings():
        _check_same_arrays(source.path, network, outline_of(stored.settings(), stored.activities), overrides)
    if isinstance(source, Workdir):
        from gadjax.storage.checkpoints import restore_network

        step = restore_network(source, network)
    else:
        source.fill(network)
    kind = kind_of(settings)
    model = kind.model(settings, network, stored.activities if kind.names_activities else (), step)
    return dataclasses.replace(model, origin=stored.origin())


def model_before_fine_tuning(model: SomeModel) -> SomeModel | None:
    """This is the model that its training started from, set to the same data, if that is still there unchanged."""
    config = model.config
    if not config.train.init or origin_of(config)["train.init"] != model.origin.get("train.init"):
        return None
    try:
        start = load_trained(config.train.init)
    except InputError:
        return None
    if start.config.needs_pixels and not config.needs_pixels:
        return None
    return dataclasses.replace(start, config=dataclasses.replace(start.config, data=config.data))


def reconfigured(model: SomeModel, settings: Settings) -> SomeModel:
    """The same weights under other settings, such as another precision. Those must keep every array's shape."""
    from flax import nnx

    nnx.update(network := outline_of(settings, model.activities), nnx.state(model.network))
    return dataclasses.replace(model, config=settings, network=network)


def _check_same_arrays(path: Path, network: "nnx.Module", as_stored: "nnx.Module", overrides: Overrides) -> None:
    from gadjax.storage.arrays import shapes_of

    if shapes_of(network) != shapes_of(as_stored):
        raise InputError(f"With {', '.join(overrides)} changed, the network no longer fits the weights in {path}.")
