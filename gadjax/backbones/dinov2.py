"""DINOv2 (Oquab et al., 2023) as a backbone, with the deep prompts that ProGraD trains, and its weights' names."""

import math
import re
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx
from jax.typing import DTypeLike
from jaxtyping import Array, Float, UInt8

from data_pipelines.errors import InputError
from gadjax.backbones.batch_norm import Population
from gadjax.backbones.resnet import IMAGENET_NORMALISATION
from gadjax.backbones.transformer_encoder import FIRST_DEVIATION, EncoderShape, PatchEmbedding, TransformerEncoder
from gadjax.config.vit import VitSizes
from gadjax.ops.convolution import map_frames
from gadjax.ops.frozen import Frozen, freeze
from gadjax.ops.precision import activation_type, true_float32
from gadjax.storage.tensor_files import read_tensors
from gadjax.storage.torch_layout import LEAF_NAMES, VariablePath, fill_from_torch

PATCH_SIZE = 14
_HIDDEN_RATIO = 4
_CUBIC_SHARPNESS = -0.75  # PyTorch's. jax.image.resize has -0.5, and treats the edges otherwise.
_HUB_NAMES = {
    "patches": "embeddings.patch_embeddings.projection",
    "class_token": "embeddings.cls_token",
    "mask_token": "embeddings.mask_token",
    "positions": "embeddings.position_embeddings",
    "layers": "encoder.layer",
    "norm": "layernorm",
    "query": "attention.query",
    "key": "attention.key",
    "value": "attention.value",
    "output": "output.dense",
    "layer_scale1": "layer_scale1.lambda1",
    "layer_scale2": "layer_scale2.lambda1",
    **LEAF_NAMES,
}


class Dinov2(nnx.Module):
    """With `prompts` learnt tokens for each layer, those are all that trains."""

    def __init__(self, sizes: VitSizes, dtype: DTypeLike, rngs: nnx.Rngs, prompts: int = 0) -> None:
        width = sizes.width
        self.channels, self.stride, self.grid, self.map_type = width, PATCH_SIZE, sizes.grid, activation_type(dtype)
        self.patches = PatchEmbedding(PATCH_SIZE, width, dtype, rngs)
        self.class_token, self.positions = (
            nnx.Param(FIRST_DEVIATION * jax.random.normal(rngs.params(), (1, count, width)))
            for count in (1, 1 + sizes.grid**2)
        )
        self.mask_token = Frozen(jnp.zeros((1, width)))  # only DINOv2's own training reads it
        shape = EncoderShape(width, sizes.layers, sizes.heads, _HIDDEN_RATIO * width, layer_scale=True)
        self.encoder = TransformerEncoder(shape, dtype, rngs)
        if prompts:
            freeze(self)
        self.prompts = _first_prompts((sizes.layers, prompts, width), rngs) if prompts else None

    @true_float32
    def __call__(self, frames: UInt8[Array, "F H W 3"], training: Population | None = None) -> Float[Array, "F h w C"]:
        """The map has a cell for each whole patch, so up to 13 pixels at the bottom and the right are dropped."""
        _, height, width, _ = frames.shape
        if min(height, width) < PATCH_SIZE:
            raise InputError(f"DINOv2 needs frames of at least {PATCH_SIZE} pixels a side, not {width}×{height}.")
        class_token = self.class_token[0] + self.positions[0, :1]
        positions = self._positions(height // PATCH_SIZE, width // PATCH_SIZE)
        prompts = None if self.prompts is None else self.prompts[...]

        def feature_maps(frames: UInt8[Array, "F H W 3"]) -> Float[Array, "F h w C"]:
            mean, deviation = jnp.array(IMAGENET_NORMALISATION)
            patches = self.patches((frames / 255 - mean) / deviation) + positions
            tokens = jnp.concatenate([jnp.tile(class_token, (len(frames), 1, 1)), jax.lax.collapse(patches, 1, 3)], 1)
            tokens = self.encoder(tokens, prompts, learns=training is not None)
            return tokens[:, 1:].reshape(patches.shape).astype(self.map_type)

        return map_frames(feature_maps, frames) if training is None else feature_maps(frames)

    def _positions(self, rows: int, columns: int) -> Float[Array, "h w C"]:
        learnt = self.positions[0, 1:].reshape(self.grid, self.grid, -1)
        return jnp.einsum("yi,xj,ijc->yxc", _cubic_weights(self.grid, rows), _cubic_weights(self.grid, columns), learnt)


def _first_prompts(shape: tuple[int, int, int], rngs: nnx.Rngs) -> nnx.Param:
    """They are drawn as Xavier's method would draw the patches' kernel."""
    bound = math.sqrt(6 / (3 * PATCH_SIZE**2 + shape[-1]))
    return nnx.Param(jax.random.uniform(rngs.params(), shape, minval=-bound, maxval=bound))


def _cubic_weights(old: int, new: int) -> Float[np.ndarray, "new old"]:
    """They resize one axis by Keys' cubic convolution, with no antialiasing. The edges are repeated."""
    sources = (np.arange(new)[:, None] + 0.5) * old / new - 0.5
    taps = np.floor(sources) + np.arange(-1, 3)
    distance, a = np.abs(sources - taps), _CUBIC_SHARPNESS
    weights = np.where(
        distance <= 1, np.polyval([a + 2, -a - 3, 0, 1], distance), a * np.polyval([1, -5, 8, -4], distance)
    )
    return np.einsum("nt,nto->no", weights, taps.clip(0, old - 1)[..., None] == np.arange(old)).astype(np.float32)


def hub_key(path: VariablePath) -> str:
    """("encoder", "layers", 2, "mlp", "fc1", "kernel") is "encoder.layer.2.mlp.fc1.weight". The prompts have none."""
    return ".".join(_HUB_NAMES.get(part, part) for part in map(str, path) if part != "encoder")


def load_dinov2(backbone: Dinov2, file: Path) -> None:
    """The file is as `transformers` saves it. A backbone with fewer layers takes the first, and prompts stay."""

    def is_wanted(key: str) -> bool:
        layer = re.match(r"encoder\.layer\.(\d+)\.", key)
        return layer is None or int(layer[1]) < len(backbone.encoder.layers)

    tensors = {key: tensor for key, tensor in read_tensors(file).items() if is_wanted(key)}
    if backbone.prompts is not None:
        tensors["prompts"] = np.asarray(backbone.prompts[...])
    fill_from_torch(backbone, tensors, hub_key, file)
