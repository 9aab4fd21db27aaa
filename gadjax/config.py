"""Finding, loading, overriding and checking configs, before anything slow is imported."""

import ast
import contextlib
import inspect
import math
import runpy
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

from ml_collections import ConfigDict

from data_pipelines.errors import InputError, check_choice, path_suggestion, suggestion
from gadjax.kinds import needs_of
from gadjax.stored import description_in, model_path

# The wheel carries the configs inside the package. A checkout has them beside it.
_PACKAGE = Path(__file__).parent
SHIPPED = _PACKAGE / "configs" if (_PACKAGE / "configs").is_dir() else _PACKAGE.parent / "configs"

_POSITIVE = (
    *("model.members", "model.groups_in_sample", "model.x_scale", "clustering.max_size", "clustering.step"),
    *("data.clip_seconds", "data.jpeg_quality", "model.frames", "model.layers", "model.heads", "model.width"),
    *("model.feed_forward", "model.min_group_size", "train.batch_size", "train.micro_batch_size", "train.epochs"),
    *("train.steps", "train.log_every", "train.checkpoint_every", "train.validate_every_epochs"),
)
_SHARES = ("model.dropout", "data.dropped_share", "clustering.threshold", "clustering.step")


def load_config(name: str | Path, overrides: Mapping[str, str] | None = None) -> ConfigDict:
    """A locked config from a Python file with `get_config()`, or by the name of a shipped one."""
    path = Path(name)
    shipped = {file.stem: file for file in sorted(SHIPPED.glob("*.py"))}
    if not path.is_file():
        if path.stem not in shipped or path.parent not in (Path(), Path("configs")):
            raise InputError(f"There is no config {name}. {path_suggestion(path) or suggestion(path.stem, shipped)}")
        path = shipped[path.stem]
    try:
        config = _called(runpy.run_path(str(path))["get_config"], overrides or {}).lock()
    except InputError:
        raise
    except Exception as error:  # the file is the user's own program
        raise InputError(f"{path} must define a get_config() that works: {type(error).__name__}: {error}") from None
    return override(config, overrides or {})


def _called(get_config: Callable[..., ConfigDict], overrides: Mapping[str, str]) -> ConfigDict:
    """A `get_config(kind, fine_tuning)` serves every kind of model, and takes the sizes of the one it starts from."""
    if "fine_tuning" not in inspect.signature(get_config).parameters:
        return get_config()
    if not (start := overrides.get("train.init")):
        return get_config(overrides["model.kind"]) if "model.kind" in overrides else get_config()
    if (path := model_path(start)).is_dir():
        theirs = description_in(path)["config"]
    else:
        from gadjax.activity.released import released_config, released_tensors

        theirs = released_config(released_tensors(path)).to_dict()
    config = get_config(theirs["model"]["kind"], fine_tuning=True)
    config.update({section: theirs[section] for section in ("model", "edges", "clustering") if section in theirs})
    config.data.update({name: theirs["data"][name] for name in ("image_size", "clip_seconds") if name in config.data})
    return config


def override(config: ConfigDict, overrides: Mapping[str, str]) -> ConfigDict:
    """Set dotted keys from command-line text, and check the result."""
    keys = dict(flatten(config.to_dict()))
    for key, text in overrides.items():
        if key == "model.kind" and text != keys[key]:
            raise InputError(
                f"This run is of the kind {keys[key]}. Only --config custom, without --init, lets you choose another."
            )
        if key not in keys:
            same_name = [known for known in keys if known.endswith("." + key.rpartition(".")[2])]
            hint = f"Did you mean {' or '.join(same_name)}?" if same_name else suggestion(key, keys)
            raise InputError(f"The config has no {key}. {hint}")
        section, _, name = key.rpartition(".")
        parent = config[section] if section else config
        parent[name] = _parse(key, text, parent.get_type(name), keys[key])
    _check(config)
    for key in ("data.root", "data.truth_file", "data.detections"):
        is_wanted = overrides.get(key) and not (key == "data.root" and config.data.generate)
        if is_wanted and not (path := Path(overrides[key]).expanduser()).exists() and (hint := path_suggestion(path)):
            raise InputError(f"{key} is {path}, which doesn't exist. {hint}")
    return config


def flatten(nested: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in nested.items():
        if isinstance(value, Mapping):
            yield from flatten(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value


def _parse(key: str, text: str, kind: type, current: Any) -> Any:
    try:
        if kind is bool:
            return {"true": True, "1": True, "false": False, "0": False}[text.lower()]
        if kind is tuple:
            with contextlib.suppress(SyntaxError, ValueError):
                if text.startswith(("(", "[")):
                    text = ",".join(map(str, ast.literal_eval(text)))
            item = type(current[0]) if current else str
            return tuple(item(part.strip()) for part in text.strip("()[]").split(",") if part.strip())
        return kind(text)
    except (KeyError, TypeError, ValueError):
        expected = {bool: "true or false", int: "a whole number", float: "a number"}.get(kind, f"like {current}")
        raise InputError(f"{key} must be {expected}, not {text!r}.") from None


def _check(config: ConfigDict) -> None:
    for key, value in flatten(config.to_dict()):
        if isinstance(value, int | float) and (value < 0 or math.isnan(value) or (value == 0 and key in _POSITIVE)):
            raise InputError(f"{key} must be {'above 0' if key in _POSITIVE else 'at least 0'}, not {value}.")
        if key in _SHARES and value >= 1:
            raise InputError(f"{key} must be below 1, not {value}.")
    check_choice("train.optimiser", config.train.optimiser, ("adam", "adamw", "sgd"))
    if not all(str(epoch).isdecimal() for epoch in config.train.rate_drops):
        raise InputError("train.rate_drops must be epochs, such as 50,100.")
    if config.data.fold is not None and not config.data.fold < config.data.folds > 1:
        raise InputError("data.folds must be at least 2, and data.fold below it.")
    needs_of(config).check_config(config)
