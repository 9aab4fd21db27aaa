"""torchvision's ResNet trunk, on uint8 frames."""

import functools
import itertools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import jax
import jax.numpy as jnp
from flax import nnx
from jax.typing import DTypeLike
from jaxtyping import Array, Float, UInt8

from gadjax.backbones.activation import activate
from gadjax.backbones.batch_norm import BatchNorm, Factor, Population, affine, frame_moments, moments_before_pooling
from gadjax.ops.convolution import Kernel, Maps, convolve, map_frames, max_pool
from gadjax.ops.precision import activation_type
from gadjax.ops.recompute import recomputed

Normalisation = tuple[tuple[float, ...], tuple[float, ...]]
"""The mean and the deviation of each colour, from 0 to 1."""
IMAGENET_NORMALISATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
_EXPANSION = 4


@dataclass(frozen=True)
class Architecture:
    channels: tuple[int, ...]
    blocks: tuple[int, ...]
    repository: str | None = None
    """Where huggingface.co has its ImageNet weights."""
    bottleneck: bool = False


ARCHITECTURES = {
    "resnet18": Architecture((64, 128, 256, 512), (2, 2, 2, 2), "timm/resnet18.tv_in1k"),
    "resnet34": Architecture((64, 128, 256, 512), (3, 4, 6, 3), "timm/resnet34.tv_in1k"),
    "resnet50": Architecture((256, 512, 1024, 2048), (3, 4, 6, 3), "timm/resnet50.tv_in1k", bottleneck=True),
    "tiny": Architecture((16, 32), (1, 1)),
}


class ConvNorm(nnx.Module):
    def __init__(self, inputs: int, outputs: int, size: int, stride: int, dtype: DTypeLike, rngs: nnx.Rngs) -> None:
        initializer = nnx.initializers.variance_scaling(2, "fan_out", "normal")
        self.kernel = nnx.Param(initializer(rngs.params(), (size, size, inputs, outputs)))
        self.norm = BatchNorm(outputs)
        self.stride, self.dtype = stride, dtype

    def __call__(self, maps: Maps, population: Population | None) -> Maps:
        return affine(*_chain([self], maps, population))


def _chain(layers: Sequence[ConvNorm], maps: Maps, population: Population | None) -> tuple[Maps, Factor, Factor]:
    """The last convolution's output, with its BatchNorm's gain and shift.

    There is a ReLU between each two, whose output a CPU computes again for the gradient.
    """
    maps = convolve(maps, layers[0].kernel[...].astype(layers[0].dtype), layers[0].stride)
    for before, layer in itertools.pairwise(layers):
        gain, shift = before.norm.gain_and_shift(frame_moments(maps), population)
        step = recomputed(functools.partial(_activate_and_convolve, stride=layer.stride))
        maps = step(gain, shift, maps, layer.kernel[...].astype(layer.dtype))
    return maps, *layers[-1].norm.gain_and_shift(frame_moments(maps), population)


def _activate_and_convolve(gain: Factor, shift: Factor, maps: Maps, kernel: Kernel, stride: int) -> Maps:
    return convolve(jax.nn.relu(affine(maps, gain, shift)), kernel, stride)


def _downsample(inputs: int, outputs: int, stride: int, dtype: DTypeLike, rngs: nnx.Rngs) -> ConvNorm | None:
    return None if (stride, inputs) == (1, outputs) else ConvNorm(inputs, outputs, 1, stride, dtype, rngs)


class BasicBlock(nnx.Module):
    def __init__(self, inputs: int, outputs: int, stride: int, dtype: DTypeLike, rngs: nnx.Rngs) -> None:
        self.conv1 = ConvNorm(inputs, outputs, 3, stride, dtype, rngs)
        self.conv2 = ConvNorm(outputs, outputs, 3, 1, dtype, rngs)
        self.downsample = _downsample(inputs, outputs, stride, dtype, rngs)

    def __call__(self, maps: Maps, population: Population | None) -> Maps:
        shortcut = maps if self.downsample is None else self.downsample(maps, population)
        return activate(*_chain([self.conv1, self.conv2], maps, population), shortcut)


class Bottleneck(nnx.Module):
    def __init__(self, inputs: int, outputs: int, stride: int, dtype: DTypeLike, rngs: nnx.Rngs) -> None:
        self.conv1 = ConvNorm(inputs, outputs // _EXPANSION, 1, 1, dtype, rngs)
        self.conv2 = ConvNorm(outputs // _EXPANSION, outputs // _EXPANSION, 3, stride, dtype, rngs)
        self.conv3 = ConvNorm(outputs // _EXPANSION, outputs, 1, 1, dtype, rngs)
        self.downsample = _downsample(inputs, outputs, stride, dtype, rngs)

    def __call__(self, maps: Maps, population: Population | None) -> Maps:
        shortcut = maps if self.downsample is None else self.downsample(maps, population)
        return activate(*_chain([self.conv1, self.conv2, self.conv3], maps, population), shortcut)


def _through(stages: Iterable[nnx.List], maps: Maps, population: Population | None) -> Maps:
    for stage in stages:
        for block in stage:
            maps = block(maps, population)
    return maps


class ResNet(nnx.Module):
    def __init__(
        self,
        architecture: Architecture,
        dtype: DTypeLike,
        rngs: nnx.Rngs,
        normalisation: Normalisation = IMAGENET_NORMALISATION,
    ) -> None:
        self.normalisation = normalisation
        self.stride = 2 ** (len(architecture.channels) + 1)
        block = Bottleneck if architecture.bottleneck else BasicBlock
        self.channels = architecture.channels[0] // (_EXPANSION if architecture.bottleneck else 1)
        self.conv1 = ConvNorm(3, self.channels, 7, 2, activation_type(dtype), rngs)
        self.stages: nnx.List = nnx.List()
        for stage, (channels, count) in enumerate(zip(architecture.channels, architecture.blocks, strict=True)):
            first = block(self.channels, channels, 2 if stage else 1, dtype, rngs)
            others = [block(channels, channels, 1, dtype, rngs) for _ in range(count - 1)]
            self.stages.append(nnx.List([first, *others]))
            self.channels = channels

    def __call__(self, frames: UInt8[Array, "F H W 3"], training: Population | None = None) -> Float[Array, "F h w C"]:
        def early_stages(frames: UInt8[Array, "F H W 3"]) -> Maps:
            return _through(self.stages[:-1], self._stem(frames, training), training)

        # With fixed statistics a frame can pass alone, in the cache. In the last stage, the filters are what is large.
        maps = map_frames(early_stages, frames) if training is None else early_stages(frames)
        return _through(self.stages[-1:], maps, training)

    def _stem(self, frames: UInt8[Array, "F H W 3"], population: Population | None) -> Maps:
        """Convolution, BatchNorm, ReLU and max-pool, with the pooling first so that no full-size map is kept.

        BatchNorm and ReLU keep the order of a channel's values, or reverse it where the scale is negative.
        """
        dtype = self.conv1.dtype
        kernel = self.conv1.kernel[...].astype(dtype)
        direction = jnp.where(self.conv1.norm.scale[...] < 0, -1, 1).astype(dtype)

        def pooled_and_moments(frames: UInt8[Array, "F H W 3"]) -> tuple[Maps, Float[Array, "F 2 C"]]:
            mean, deviation = jnp.array(self.normalisation)
            images = (frames / 255 - mean) / deviation
            maps = convolve(images.astype(dtype), kernel, self.conv1.stride)
            return direction * max_pool(direction * maps), moments_before_pooling(maps)

        pooled, moments = map_frames(pooled_and_moments, frames)
        return activate(pooled, *self.conv1.norm.gain_and_shift(moments, population))
