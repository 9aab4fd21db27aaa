"""The frozen backbone that turns crops into GroupTransformer's appearance features."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import cast

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx
from jaxtyping import Array, Float, UInt8

from data_pipelines.feeding.crop_features import BATCH_SIZE, CropFeatures
from data_pipelines.footage.crops import CROP_SIZE
from gadjax.backbones.base import Backbone
from gadjax.backbones.inference import for_inference
from gadjax.backbones.table import build_backbone, load_first_weights
from gadjax.config.whole_recordings import TrackEdgeSettings
from gadjax.ops.flat_network import FlatNetwork
from gadjax.ops.outlines import outline_on
from gadjax.ops.padding import padded
from gadjax.ops.precision import automatic_precision, target_platform, true_float32
from gadjax.ops.threads import map_in_threads

_NORMALISATION = (0.5, 0.5, 0.5), (0.25, 0.25, 0.25)


def _precision(config: TrackEdgeSettings) -> str:
    if config.model.crop_precision != "auto":
        return config.model.crop_precision
    return automatic_precision("cpu") if target_platform() == "cpu" else "float32"


def _backbone(config: TrackEdgeSettings) -> Backbone:
    return build_backbone(config, _precision(config), nnx.Rngs(0), _NORMALISATION)


def feature_width(config: TrackEdgeSettings) -> int:
    """That of a crop's flattened feature map, and 0 without appearance."""
    if not config.needs_pixels:
        return 0
    crop = np.zeros((1, *CROP_SIZE[::-1], 3), np.uint8)
    return jax.eval_shape(lambda: _backbone(config)(jnp.asarray(crop), None)).size


def crop_encoder(
    config: TrackEdgeSettings,
) -> Callable[[UInt8[np.ndarray, "B H W 3"]], Float[np.ndarray, "B D"]]:
    is_loaded = config.model.weights != "random"
    backbone = nnx.eval_shape(lambda: _backbone(config)) if is_loaded else _backbone(config)
    load_first_weights(backbone, config)
    encode = functools.partial(_encode, FlatNetwork.of(for_inference(cast(nnx.Module, backbone))))
    # In a thread each, the halves of a batch keep a CPU's cores busier than the whole does.
    return functools.partial(map_in_threads, encode, at_once=BATCH_SIZE // (2 if target_platform() == "cpu" else 1))


def open_features(folder: Path, config: TrackEdgeSettings) -> CropFeatures:
    """The backbone is loaded only if some features are missing."""
    encoder = functools.cache(lambda: crop_encoder(config))

    def encode(crops: UInt8[np.ndarray, "B H W 3"]) -> Float[np.ndarray, "B D"]:
        return encoder()(padded(crops, BATCH_SIZE))[: len(crops)]

    file = Path(config.model.weights).expanduser()
    weights = (file.resolve(), file.stat().st_mtime_ns) if file.is_file() else config.model.weights
    name = f"{config.model.backbone} {weights}{config.plugins.get('backbone', '')}"
    if _precision(config) != "float32":
        name += f" in {_precision(config)}"
    return CropFeatures(folder, name, feature_width(config), encode)


@jax.jit
@true_float32
def _encode(backbone: FlatNetwork[nnx.Module], crops: UInt8[Array, "B H W 3"]) -> Float[Array, "B D"]:
    """Channel first, as the released weights expect."""
    maps = cast(Backbone, backbone.merged())(crops, None).astype(jnp.float32)
    return jnp.moveaxis(maps, -1, 1).reshape(len(crops), -1)


def encoding_program(config: TrackEdgeSettings, device: jax.Device) -> jax.stages.Lowered:
    backbone, (width, height) = cast(nnx.Module, nnx.eval_shape(lambda: _backbone(config))), CROP_SIZE
    crops = jax.ShapeDtypeStruct((BATCH_SIZE, height, width, 3), np.uint8)
    return _encode.lower(*outline_on(device, (FlatNetwork.of(backbone), crops)))
