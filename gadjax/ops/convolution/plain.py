"""XLA's own convolution, which the other paths build on."""

from collections.abc import Sequence

from jax import lax
from jaxtyping import Array, Float

from gadjax.ops.precision import true_float32

Maps = Float[Array, "F H W C"]
Kernel = Float[Array, "k k C_in C_out"]


@true_float32
def xla_convolve(maps: Maps, kernel: Kernel, stride: int, padding: Sequence[tuple[int, int]] = ()) -> Maps:
    padding = padding or [(len(kernel) // 2,) * 2] * 2
    return lax.conv_general_dilated(maps, kernel, (stride, stride), padding, dimension_numbers=("NHWC", "HWIO", "NHWC"))
