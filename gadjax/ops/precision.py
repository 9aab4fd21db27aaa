"""True float32 products. Unless told otherwise, a GPU rounds their factors to TF32, and a TPU to bfloat16."""

import functools
from collections.abc import Callable
from typing import ParamSpec, TypeVar

import jax

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


def automatic_precision(platform: str) -> str:
    """This is what `auto` means, for the activity model and the detector alike."""
    return "float32" if platform == "cpu" else "bfloat16"


def true_float32(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """The function's products keep their factors' full precision, and so do their gradients.

    JAX traces a custom gradient after the function has returned, so such a rule needs this decorator itself.
    """

    @functools.wraps(function)
    def exact(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Result:
        with jax.default_matmul_precision("highest"):
            return function(*arguments, **keywords)

    return exact
