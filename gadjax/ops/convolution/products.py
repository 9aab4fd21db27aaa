"""Matrix products in the form that XLA gives to its quick CPU kernels.

Those take bfloat16 only in a product of two row-major factors with a float32 result. XLA computes any other product,
and every convolution, in float32.
"""

import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Float, Float32

from gadjax.ops.precision import true_float32


@true_float32
def product(left: Float[Array, "... M K"], right: Float[Array, "... K N"]) -> Float32[Array, "... M N"]:
    return jnp.matmul(left, right, preferred_element_type=jnp.float32)


def transposed(array: Float[Array, "..."], axes: tuple[int, ...] = (1, 0)) -> Float[Array, "..."]:
    """The result is really row-major: XLA can't fold a transposition of integers, once flattened, into a product."""
    moved = lax.bitcast_convert_type(array, f"uint{8 * array.dtype.itemsize}").transpose(axes)
    return lax.bitcast_convert_type(lax.optimization_barrier(moved.ravel()), array.dtype).reshape(moved.shape)
