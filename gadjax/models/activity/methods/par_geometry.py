"""What PAR takes from people's boxes. Lengths are in cells of its feature map, whatever the backbone."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from gadjax.models.activity.methods.layers import offsets
from gadjax.ops.arrays import Tensor

MAP_WIDTH = 467
CODE_WIDTH = 256
_LONGEST_WAVE = 1000


class FootGeometry(NamedTuple):
    code: Float[Array, "T N 256"]
    """For x and then y, it has the sine and the cosine of the feet's position at each frequency."""
    distance: Float[Array, "T N N"]
    closeness: Float[Array, "T N N"]
    """This is the paper's D. It falls from 1 to 0.5 as the distance outgrows the boxes, but is sigmoid(1) at 0."""


def foot_geometry(
    boxes: Float[Array, "T N 4"], aspect: Float[Tensor, ""], wraps: Bool[Tensor, ""] | None
) -> FootGeometry:
    cells = MAP_WIDTH * jnp.stack([1, aspect])
    left, top, right, bottom = jnp.unstack(boxes, axis=-1)
    feet = jnp.stack([(left + right) / 2, bottom], axis=-1)
    distance = jnp.linalg.norm(offsets(feet, wraps) * cells, axis=-1)
    area = jnp.abs((right - left) * (bottom - top)) * cells.prod()
    size = jnp.sqrt(area[:, None] + area[..., None])
    # The diagonal shifts every eigenvalue, and so the number of clusters depends on PAR's value for it.
    closeness = jax.nn.sigmoid(jnp.where(distance > 0, size / distance, 1))

    frequencies = CODE_WIDTH // 4
    angles = (feet * cells)[..., None] / _LONGEST_WAVE ** (jnp.arange(frequencies) / frequencies)
    code = jax.lax.collapse(jnp.stack([jnp.sin(angles), jnp.cos(angles)], axis=-1), 2)
    return FootGeometry(code, distance, closeness)
