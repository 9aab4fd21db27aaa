"""A tower's parts, filled from the names and the layout in which `transformers` saves them."""

from collections.abc import Iterator
from typing import cast

import jax
import numpy as np
from flax import nnx
from jax.typing import DTypeLike

from gadjax.backbones.transformer_encoder import PreNormLayer
from gadjax.naming.checkpoint import SiglipCheckpoint, TowerSizes
from gadjax.naming.towers import ImagePooling, ImageStem, TextPooling, TextStem, encoder_shape
from gadjax.ops.flat_network import FlatNetwork
from gadjax.storage.torch_layout import LEAF_NAMES, VariablePath, fill_from_torch

Part = ImageStem | TextStem | PreNormLayer | ImagePooling | TextPooling

_SAVED_NAMES = {
    "patches": "embeddings.patch_embedding",
    "vocabulary": "embeddings.token_embedding.weight",
    "positions": "embeddings.position_embedding.weight",
    "norm1": "layer_norm1",
    "norm2": "layer_norm2",
    "attention": "self_attn",
    "query": "q_proj",
    "key": "k_proj",
    "value": "v_proj",
    "output": "out_proj",
    "patch_norm": "post_layernorm",
    "probe": "head.probe",
    "pooling": "head.attention",
    "pooled_norm": "head.layernorm",
    "pooled_mlp": "head.mlp",
    "text_norm": "final_layer_norm",
    "projection": "head",
    **LEAF_NAMES,
}


def image_parts(checkpoint: SiglipCheckpoint, dtype: DTypeLike) -> Iterator[FlatNetwork[Part]]:
    return _parts(checkpoint, "vision_model", checkpoint.image, (ImageStem, ImagePooling), dtype)


def text_parts(checkpoint: SiglipCheckpoint, dtype: DTypeLike) -> Iterator[FlatNetwork[Part]]:
    return _parts(checkpoint, "text_model", checkpoint.text, (TextStem, TextPooling), dtype)


def _parts(
    checkpoint: SiglipCheckpoint,
    tower: str,
    sizes: TowerSizes,
    ends: tuple[type[ImageStem | TextStem], type[ImagePooling | TextPooling]],
    dtype: DTypeLike,
) -> Iterator[FlatNetwork[Part]]:
    """Each is read when it is asked for. Only shapes are built before, so no random weights are drawn."""

    def outlines() -> tuple[Part, Part, Part]:
        rngs = nnx.Rngs(0)
        return ends[0](sizes, dtype, rngs), PreNormLayer(encoder_shape(sizes), dtype, rngs), ends[1](sizes, dtype, rngs)

    stem, layer, pooling = nnx.eval_shape(outlines)
    yield _filled(stem, tower, checkpoint)
    for number in range(sizes.num_hidden_layers):
        yield _filled(layer, f"{tower}.encoder.layers.{number}", checkpoint)
    yield _filled(pooling, tower, checkpoint)


def _filled(part: Part, prefix: str, checkpoint: SiglipCheckpoint) -> FlatNetwork[Part]:
    def saved_key(path: VariablePath) -> str:
        return ".".join([prefix, *(_SAVED_NAMES.get(name, name) for name in map(str, path))])

    attributes = [saved_key((cast(str, name),)) for name in nnx.state(part)]
    fill_from_torch(part, _projections_apart(checkpoint.tensors(*attributes)), saved_key, checkpoint.weights)
    return jax.device_put(FlatNetwork.of(part), jax.local_devices()[0])


def _projections_apart(tensors: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """PyTorch's own attention, which pools the image, keeps its three projections in one tensor."""
    for key in [key for key in tensors if ".in_proj_" in key]:
        for name, third in zip(("q_proj.", "k_proj.", "v_proj."), np.array_split(tensors.pop(key), 3), strict=True):
            tensors[key.replace("in_proj_", name)] = third
    return tensors
