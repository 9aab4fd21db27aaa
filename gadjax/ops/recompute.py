"""Trading time for memory, where `jax.checkpoint` doesn't: XLA on a CPU merges its second pass with the first."""

from collections.abc import Callable

import jax
from jaxtyping import Array


def recomputed(function: Callable[..., Array]) -> Callable[..., Array]:
    """Only the arguments are kept for the gradient. The first should be small, and all else should depend on it."""

    def backward(arguments: tuple[Array, ...], cotangent: Array) -> tuple[Array, ...]:
        first, *others = arguments
        # The compiler can't know that this adds zero, so it has to wait for the cotangent and compute anew.
        return jax.vjp(function, first + 0 * cotangent.ravel()[0], *others)[1](cotangent)

    wrapped = jax.custom_vjp(lambda *arguments: function(*arguments))
    wrapped.defvjp(lambda *arguments: (function(*arguments), arguments), backward)
    return wrapped
