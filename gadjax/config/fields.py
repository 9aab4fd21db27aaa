"""What is known of a setting stands once, on its field. Values from every source are checked against that."""

import ast
import contextlib
import dataclasses
import enum
import functools
import math
import numbers
import os
import types
import typing
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import ClassVar, cast

from data_pipelines.errors import InputError, check_choice, check_local

Scalar = bool | int | float | str
Value = Scalar | tuple[Scalar, ...] | None

_TRUTH = {"true": True, "1": True, "false": False, "0": False}
_EXPECTED: dict[object, str] = {bool: "true or false", int: "a whole number", float: "a number", str: "text"}


class PathUse(enum.Enum):
    """A report may be shared, so it lists no path. What an export keeps depends on the path's use."""

    DATA = enum.auto()
    """A workdir stores it in full, and an export has the default."""
    START = enum.auto()
    """Only the start of training reads it, so an export keeps just the file's name."""
    NEEDED = enum.auto()
    """The trained model still reads it, so an export keeps it."""


@dataclass(frozen=True)
class Rules:
    least: float | None = None
    above: float | None = None
    below: float | None = None
    choices: tuple[str, ...] = ()
    plugin: str = ""
    """The sort of plug-in whose names are further choices. Its settings are in the section of that name."""
    path: PathUse | None = None
    on_resume: bool = False
    """A run may be resumed with another value."""
    in_evaluation: bool = False
    """A trained model may be evaluated with another value."""
    has_no_effect: bool = False
    """Runs that differ only in this give the same result."""


def setting[Default](
    default: Default,
    *,
    least: float | None = None,
    above: float | None = None,
    below: float | None = None,
    choices: Iterable[str] = (),
    plugin: str = "",
    path: PathUse | None = None,
    on_resume: bool = False,
    in_evaluation: bool = False,
    has_no_effect: bool = False,
) -> Default:
    """A field of a `Section`, with its `Rules`. A field that needs none is just given its default."""
    rules = Rules(least, above, below, tuple(choices), plugin, path, on_resume, in_evaluation, has_no_effect)
    return cast(Default, dataclasses.field(default=default, metadata={"rules": rules}))


@dataclass(frozen=True)
class Field:
    name: str
    annotation: object
    default: Value
    rules: Rules

    def checked(self, value: object, key: str) -> Value:
        """The value in this field's type. It may be a Python value, or text as on the command line."""
        try:
            converted = _converted(value, self.annotation)
        except KeyError, TypeError, ValueError, OverflowError:
            raise InputError(f"{key} must be {_expectation(self.annotation)}, not {value!r}.") from None
        if self.rules.path is not None:
            check_local(str(converted))
        for item in converted if isinstance(converted, tuple) else [converted]:
            if isinstance(item, int | float):
                _check_bounds(key, item, self.rules)
            elif isinstance(item, str) and self.rules.choices and not self.rules.plugin:
                check_choice(key, item, self.rules.choices)
        return converted


@dataclass(frozen=True)
class Section:
    """A part of a config. Its fields are booleans, numbers, text or tuples of those, and all have defaults."""

    changes_in_evaluation: ClassVar[bool] = False
    """Every field has `in_evaluation`."""

    def __post_init__(self) -> None:
        for field in fields_of(type(self)):
            object.__setattr__(self, field.name, field.checked(getattr(self, field.name), field.name))


def _read_fields(section: type[Section]) -> tuple[Field, ...]:
    annotations, fields = typing.get_type_hints(section), []
    for field in dataclasses.fields(section):
        if field.default is dataclasses.MISSING:
            raise TypeError(f"{section.__name__}.{field.name} needs a default, for stored configs that lack it.")
        rules = field.metadata.get("rules", Rules())
        rules = dataclasses.replace(rules, in_evaluation=rules.in_evaluation or section.changes_in_evaluation)
        fields.append(Field(field.name, annotations[field.name], field.default, rules))
    return tuple(fields)


# The cast is for mypy, which doesn't see that a dataclass's class is hashable.
fields_of = typing.cast(Callable[[type[Section]], tuple[Field, ...]], functools.cache(_read_fields))


def _converted(value: object, annotation: object) -> Value:
    origin, arguments = typing.get_origin(annotation), typing.get_args(annotation)
    if origin in (types.UnionType, typing.Union):  # the one union is an optional value
        is_unset = value is None or (isinstance(value, str) and value.lower() in ("", "none"))
        return None if is_unset else _converted(value, arguments[0])
    if origin is tuple:
        items = tuple(_scalar(item, arguments[0]) for item in _items(value))
        if Ellipsis not in arguments and len(items) != len(arguments):
            raise ValueError
        return items
    return _scalar(value, annotation)


def _items(value: object) -> list[object]:
    """Text may be `a,b` or a tuple as Python writes it."""
    if not isinstance(value, str):
        return list(value) if isinstance(value, Iterable) else [value]
    if value.startswith(("(", "[")):
        with contextlib.suppress(SyntaxError, ValueError, TypeError):
            return list(ast.literal_eval(value))
    return [part.strip() for part in value.strip("()[]").split(",") if part.strip()]


def _scalar(value: object, annotation: object) -> Scalar:
    if annotation is bool:
        return _TRUTH[str(value).lower()]
    if isinstance(value, bool):
        raise TypeError
    if annotation is int and isinstance(value, str | numbers.Integral):
        return int(value)
    if annotation is int and isinstance(value, float) and value.is_integer():
        return int(value)
    if annotation is float and isinstance(value, str | numbers.Real) and math.isfinite(number := float(value)):
        return number
    if annotation is str and isinstance(value, str | os.PathLike | numbers.Integral):
        return str(value)
    raise TypeError


def _expectation(annotation: object) -> str:
    origin, arguments = typing.get_origin(annotation), typing.get_args(annotation)
    if origin is tuple:
        count = "values" if Ellipsis in arguments else f"{len(arguments)} values"
        return f"{count} with commas between them, each {_expectation(arguments[0])}"
    return f"none or {_expectation(arguments[0])}" if origin else _EXPECTED.get(annotation, "a bool, int, float or str")


def _check_bounds(key: str, number: float, rules: Rules) -> None:
    if rules.least is not None and number < rules.least:
        raise InputError(f"{key} must be at least {rules.least}, not {number}.")
    if rules.above is not None and number <= rules.above:
        raise InputError(f"{key} must be above {rules.above}, not {number}.")
    if rules.below is not None and number >= rules.below:
        raise InputError(f"{key} must be below {rules.below}, not {number}.")
