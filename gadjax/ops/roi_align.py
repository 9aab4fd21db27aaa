"""RoIAlign as matrix products: the Café model's, with one sample in each cell, and torchvision's adaptive one."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from gadjax.ops.precision import true_float32


def _sampling_weights(
    start: Float[Array, " N"], end: Float[Array, " N"], length: int, cells: int
) -> Float[Array, "N cells length"]:
    start, end = start[:, None] * length, end[:, None] * length
    samples = (start + (jnp.arange(cells) + 0.5) * (end - start) / cells - 0.5)[..., None]
    inside = (samples >= 0) & (samples <= length - 1)
    return jnp.where(inside, jax.nn.relu(1 - jnp.abs(samples - jnp.arange(length))), 0)


@true_float32
def roi_align(features: Float[Array, "H W C"], boxes: Float[Array, "N 4"], cells: int) -> Float[Array, "N C y x"]:
    """Crops at normalised corners x1, y1, x2, y2. A sample outside the map is 0, and no gradient reaches the boxes."""
    x1, y1, x2, y2 = jax.lax.stop_gradient(boxes).T
    rows = _sampling_weights(y1, y2, features.shape[0], cells).astype(features.dtype)
    columns = _sampling_weights(x1, x2, features.shape[1], cells).astype(features.dtype)
    height, _, channels = features.shape
    # Each way makes one large array on the way, and a GPU takes that whose array is the smaller.
    on_gpu = _at_once if cells * height < channels else _by_axis
    return jax.lax.platform_dependent(features, rows, columns, cuda=on_gpu, default=_by_axis)


@true_float32
def roi_average(features: Float[Array, "H W C"], boxes: Float[Array, "N 4"]) -> Float[Array, "N C"]:
    """Each box's mean feature, as torchvision's RoIAlign gives it with one cell, unaligned and adaptive.

    The corners are normalised, as for `roi_align`, but the samples have no half-pixel shift.
    """
    x1, y1, x2, y2 = jax.lax.stop_gradient(boxes).T
    rows, columns = _averaging_weights(y1, y2, features.shape[0]), _averaging_weights(x1, x2, features.shape[1])
    return jnp.einsum("nhw,hwc->nc", (rows[:, :, None] * columns[:, None]).astype(features.dtype), features)


def _averaging_weights(start: Float[Array, " N"], end: Float[Array, " N"], length: int) -> Float[Array, "N length"]:
    """A box spans at least one cell, and gets a sample for each cell that it spans, rounded up."""
    start, end = start[:, None] * length, end[:, None] * length
    extent = jnp.maximum(end - start, 1)
    count = jnp.ceil(extent)
    spacing = extent / count
    # A box may be far larger than the map, so only the samples from just before the map to just after it are taken.
    skipped = jnp.maximum(jnp.floor((-1 - start) / spacing - 0.5), 0)
    numbers = skipped + jnp.arange(length + 4)
    samples = start + (numbers + 0.5) * spacing
    counted = (numbers < count) & (samples >= -1) & (samples <= length)
    bilinear = jax.nn.relu(1 - jnp.abs(jnp.clip(samples, 0, length - 1)[..., None] - jnp.arange(length)))
    return bilinear.sum(1, where=counted[..., None]) / count


def _by_axis(
    features: Float[Array, "H W C"], rows: Float[Array, "N y H"], columns: Float[Array, "N x W"]
) -> Float[Array, "N C y x"]:
    return jnp.einsum("nywc,nxw->ncyx", jnp.einsum("nyh,hwc->nywc", rows, features), columns)


def _at_once(
    features: Float[Array, "H W C"], rows: Float[Array, "N y H"], columns: Float[Array, "N x W"]
) -> Float[Array, "N C y x"]:
    weights = rows[:, :, None, :, None] * columns[:, None, :, None, :]
    return jnp.einsum("nyxhw,hwc->ncyx", weights, features)
