"""What is kept for the gradient and what is computed again, where XLA's own choice is the costlier one."""

from collections.abc import Callable

import jax
from jaxtyping import Array

from gadjax.ops.precision import true_float32


def stored[Arrays](arrays: Arrays) -> Arrays:
    """An accelerator's later kernels read these arrays. XLA would have each compute them anew, from more bytes."""
    return jax.lax.platform_dependent(arrays, cpu=lambda same: same, default=jax.lax.optimization_barrier)


def recomputed(function: Callable[..., Array]) -> Callable[..., Array]:
    """A CPU keeps only the arguments for the gradient. The first should be small, and all else should depend on it.

    `jax.checkpoint` doesn't do that, since XLA merges its second pass with the first. An accelerator is short of
    bandwidth before it is short of memory, so it keeps what the function computes.
    """

    @true_float32
    def backward(arguments: tuple[Array, ...], cotangent: Array) -> tuple[Array, ...]:
        first, *others = arguments
        # The compiler can't know that this adds zero, so it has to wait for the cotangent and compute anew.
        return jax.vjp(function, first + 0 * cotangent.ravel()[0], *others)[1](cotangent)

    wrapped = jax.custom_vjp(lambda *arguments: function(*arguments))
    wrapped.defvjp(lambda *arguments: (function(*arguments), arguments), backward)
    return lambda *arguments: jax.lax.platform_dependent(*arguments, cpu=wrapped, default=function)
