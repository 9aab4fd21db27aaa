"""Where a batch's frames come from: records, a frozen backbone's stored feature maps, or a scene's own footage."""

import functools
import hashlib
import itertools
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx
from jaxtyping import Array, Float16, UInt8

from data_pipelines.dataset import DataSet
from data_pipelines.feeding.frame_features import FrameFeatures
from data_pipelines.feeding.sampling import ClipSample
from data_pipelines.footage.base import Footage, Size
from data_pipelines.scene import Scene
from gadjax.backbones.base import Backbone
from gadjax.backbones.table import build_backbone
from gadjax.config.activity import ActivitySettings
from gadjax.models.activity.methods.base import SomeMethod
from gadjax.ops.processes import from_lead

if TYPE_CHECKING:
    from data_pipelines.feeding.records import Records

Sampler = Callable[[int], ClipSample]
"""A step -> its clips and their frames."""
FrameSource = Callable[[Sampler, range], Iterator[np.ndarray | None]]
"""It yields the `Clips.frames` of each of these steps."""


def open_records(config: ActivitySettings, data: DataSet) -> "Records | None":
    """A frozen backbone stores its feature maps instead, once its weights are known."""
    if not config.trains_backbone:
        return None
    from data_pipelines.feeding.records import Records

    folder = Path(config.data.records).expanduser()
    return Records(data.clips, folder, config.data.image_size, config.data.jpeg_quality, once=from_lead)


def no_frames(sample: Sampler, steps: range) -> Iterator[None]:
    return itertools.repeat(None, len(steps))


def stored_frames(
    config: ActivitySettings, network: SomeMethod, clips: Sequence[Scene], records: "Records | None", flips: bool
) -> FrameSource:
    """For a data set's clips."""
    if network.backbone is None:
        return no_frames
    if records is None:
        return _FrozenMaps(config, network.backbone, clips, flips)
    from data_pipelines.feeding.stream import stream_frames

    return functools.partial(stream_frames, records)


def footage_frames(
    footage: Footage, size: Size, sample: Sampler, steps: range
) -> Iterator[UInt8[np.ndarray, "B T H W 3"]]:
    """For the windows of one recording, in one pass over its video."""
    samples = [sample(step) for step in steps]
    wanted = [
        int(frame)
        for one in samples
        for clip, times, real in zip(one.clips, one.times, one.real, strict=True)
        for frame in clip.frames[times[real]]
    ]
    images, (width, height) = footage.read(wanted, size), size
    for one in samples:
        frames = np.zeros((*one.real.shape, height, width, 3), np.uint8)
        frames[one.real] = [np.asarray(next(images)) for _ in range(one.real.sum())]
        yield frames


def feature_map_shape(config: ActivitySettings) -> tuple[int, ...]:
    width, height = config.data.image_size
    frame = jnp.zeros((1, height, width, 3), jnp.uint8)
    return jax.eval_shape(lambda: build_backbone(config, jnp.float32, nnx.Rngs(0))(frame, None)).shape[1:]


class _FrozenMaps:
    """The feature maps are computed when they are first asked for, unless an earlier run stored them."""

    def __init__(self, config: ActivitySettings, backbone: Backbone, clips: Sequence[Scene], flips: bool) -> None:
        self._config, self._clips, self._flips = config, clips, flips
        self._graph, weights = nnx.split(backbone)
        # A training step uses up the network's arrays, so these are copies.
        self._weights = jax.tree.map(np.array, weights)

    def __call__(self, sample: Sampler, steps: range) -> Iterator[Float16[np.ndarray, "B T h w C"]]:
        data, frames = self._config.data, self._config.model.frames
        name = hashlib.sha256(b"".join(leaf.tobytes() for leaf in jax.tree.leaves(self._weights))).hexdigest()
        name += str(self._config.plugins.get("backbone", ""))
        if self._config.model.backbone_heads:  # the one size that the weights don't show
            name += f" {self._config.model.backbone_heads} heads"
        encode = functools.partial(_feature_maps, self._graph, jax.device_put(self._weights))
        folder, shape = Path(data.records).expanduser(), feature_map_shape(self._config)
        maps = FrameFeatures(self._clips, folder, data.image_size, frames, self._flips, name, shape, encode)
        return (maps.of(sample(step)) for step in steps)


@functools.partial(jax.jit, static_argnums=0)
def _feature_maps(
    graph: nnx.GraphDef, variables: nnx.State, frames: UInt8[Array, "F H W 3"]
) -> Float16[Array, "F h w C"]:
    return nnx.merge(graph, variables)(frames, None).astype(np.float16)
