"""Config files: Python programs whose `get_config()` returns a `ConfigDict`."""

import contextlib
import inspect
import runpy
from collections.abc import Callable, Collection, Iterator, Mapping
from pathlib import Path

from ml_collections import ConfigDict

from data_pipelines.errors import InputError, path_suggestion, suggestion
from gadjax.config.fields import PathUse
from gadjax.config.naming import NAMING, grouping_settings
from gadjax.config.parsing import as_config, changed, flatten, parse, settings_of
from gadjax.config.settings import Settings

# The wheel carries the configs inside the package. A checkout has them beside it.
_PACKAGE = Path(__file__).parents[1]
SHIPPED = _PACKAGE / "configs" if (_PACKAGE / "configs").is_dir() else _PACKAGE.parent / "configs"
_DATA_OF_THE_MODEL = ("data.image_size", "data.clip_seconds")


def default_config(kind: str) -> ConfigDict:
    """Every setting of this kind of model at its default, for a config file to start from."""
    return as_config(parse({"model.kind": kind}))


def load_config(
    name: str | Path, overrides: Mapping[str, object] | None = None, start: Settings | None = None
) -> ConfigDict:
    """The config in a file, or the shipped one of that name, with these dotted keys changed.

    `start` is the config of a model to fine-tune, for a file that `serves_every_kind`.
    """
    overrides = overrides or {}
    with _get_config(name) as get_config:
        values = flatten(_called(get_config, overrides, start).to_dict())
    settings = changed(parse(values), overrides)
    check_paths(settings, overrides)
    return as_config(settings)


def serves_every_kind(name: str | Path) -> bool:
    """Such a file has a `get_config(kind, fine_tuning)`, and takes the sizes of the model that it starts from."""
    with _get_config(name) as get_config:
        return _takes_a_kind(get_config)


def _takes_a_kind(get_config: Callable[..., ConfigDict]) -> bool:
    return "fine_tuning" in inspect.signature(get_config).parameters


@contextlib.contextmanager
def _get_config(name: str | Path) -> Iterator[Callable[..., ConfigDict]]:
    path = _find(name)
    try:
        yield runpy.run_path(str(path))["get_config"]
    except InputError:
        raise
    except Exception as error:  # the file is the user's own program
        raise InputError(f"{path} must define a get_config() that works: {type(error).__name__}: {error}") from None


def check_paths(settings: Settings, overrides: Collection[str]) -> None:
    """A mistyped path gets its suggestion at once. Without one, the reader has more to say."""
    written = ("data.records", "data.root") if settings.data.generate else ("data.records",)
    for key, value, _, rules in settings.entries():
        is_input = rules.path is PathUse.DATA and key in overrides and key not in written
        if is_input and not (path := Path(str(value)).expanduser()).exists() and (hint := path_suggestion(path)):
            raise InputError(f"{key} is {path}, which doesn't exist. {hint}")


def _find(name: str | Path) -> Path:
    if (path := Path(name).expanduser()).is_file():
        return path
    shipped = {file.stem: file for file in sorted(SHIPPED.glob("*.py"))}
    if path.stem not in shipped or path.parent not in (Path(), Path("configs")):
        raise InputError(f"There is no config {name}. {path_suggestion(path) or suggestion(path.stem, shipped)}")
    return shipped[path.stem]


def shipped_config(name: str) -> ConfigDict:
    """The shipped config of this name, even where the current folder has a file that is named so too."""
    return load_config(SHIPPED / f"{name}.py")


def _called(
    get_config: Callable[..., ConfigDict], overrides: Mapping[str, object], start: Settings | None
) -> ConfigDict:
    if not _takes_a_kind(get_config):
        return get_config()
    if start is None:
        return get_config(overrides["model.kind"]) if "model.kind" in overrides else get_config()
    of_the_model = {
        key: value
        for key, value in start.by_key().items()
        if key.startswith(("model.", "edges.", "clustering.", "method.", "backbone.")) or key in _DATA_OF_THE_MODEL
    }
    if overrides.get("model.kind", start.model.kind) == NAMING:
        of_the_model |= {**grouping_settings(start), "model.kind": NAMING}
    elif not of_the_model.get("model.context_seconds", True):
        del of_the_model["model.context_seconds"]  # it grows the layers for time, which start out changing nothing
    return as_config(changed(settings_of(get_config(of_the_model["model.kind"], fine_tuning=True)), of_the_model))
