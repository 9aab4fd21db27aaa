"""Which type a device computes in, and true float32 products."""

import contextlib
import functools
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from pathlib import Path

import jax
import jax.numpy as jnp
from jax.typing import DTypeLike

_CPU_FEATURES = Path("/proc/cpuinfo")
_BFLOAT16_INSTRUCTIONS = {"avx512_bf16", "amx_bf16"}
_OTHER_PLATFORM: ContextVar[str | None] = ContextVar("other_platform", default=None)


def automatic_precision(platform: str) -> str:
    """This is what `auto` means, for the activity model and the detector alike."""
    return "bfloat16" if platform != "cpu" or _cpu_has_bfloat16() else "float32"


def _cpu_has_bfloat16() -> bool:
    return _CPU_FEATURES.exists() and not _BFLOAT16_INSTRUCTIONS.isdisjoint(_CPU_FEATURES.read_text().split())


@contextlib.contextmanager
def building_for(platform: str) -> Iterator[None]:
    """The networks that are built meanwhile suit that platform, and not the one that JAX runs on."""
    token = _OTHER_PLATFORM.set(platform)
    try:
        yield
    finally:
        _OTHER_PLATFORM.reset(token)


def target_platform() -> str:
    return _OTHER_PLATFORM.get() or jax.default_backend()


def is_for_absent_device() -> bool:
    return _OTHER_PLATFORM.get() is not None


def activation_type(precision: DTypeLike) -> str:
    """A CPU rounds only the factors of the convolutions' products. XLA's other bfloat16 work is slower than float32."""
    return "float32" if target_platform() == "cpu" else jnp.dtype(precision).name


def true_float32[**Arguments, Result](function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """The function's products keep their factors' full precision, and so do their gradients.

    Unless told otherwise, a GPU rounds float32 factors to TF32, and a TPU to bfloat16.
    JAX traces a custom gradient after the function has returned, so such a rule needs this decorator itself.
    """

    @functools.wraps(function)
    def exact(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Result:
        with jax.default_matmul_precision("highest"):
            return function(*arguments, **keywords)

    return exact
