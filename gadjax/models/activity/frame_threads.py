"""On a CPU, large frames pass through the backbone in threads of their own.

XLA shares each layer among the cores, and then waits for them all. With a frame for each core, none waits.
"""

import functools
from collections.abc import Sequence
from typing import cast

import jax
import numpy as np
from jaxtyping import Array, Float, UInt8

from gadjax.backbones.base import Backbone
from gadjax.config.vit import VITS
from gadjax.models.activity.methods.base import SomeMethod
from gadjax.ops.flat_network import FlatNetwork
from gadjax.ops.precision import true_float32
from gadjax.ops.threads import map_in_threads

_LARGE_FRAME_PIXELS = 1 << 18
_VIT_WORK = 3
"""The small DINOv2 does at least this many times ResNet-18's arithmetic for each pixel."""


def are_quicker_apart(frames: np.ndarray, devices: Sequence[jax.Device], backbone: str) -> bool:
    clips, count, height, width, _ = frames.shape
    is_one_cpu = [device.platform for device in devices] == ["cpu"]
    is_large = height * width * (_VIT_WORK if backbone in VITS else 1) >= _LARGE_FRAME_PIXELS
    return is_one_cpu and frames.dtype == np.uint8 and clips * count > 1 and is_large


def maps_frame_by_frame(
    network: FlatNetwork[SomeMethod], frames: UInt8[np.ndarray, "B T H W 3"]
) -> Float[np.ndarray, "B T h w C"]:
    maps = map_in_threads(functools.partial(_backbone_maps, network), frames.reshape(-1, *frames.shape[2:]), 1)
    return maps.reshape(*frames.shape[:2], *maps.shape[1:])


@jax.jit
@true_float32
def _backbone_maps(network: FlatNetwork[SomeMethod], frames: UInt8[Array, "F H W 3"]) -> Float[Array, "F h w C"]:
    return cast(Backbone, network.merged().backbone)(frames, None)
