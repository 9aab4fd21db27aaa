"""DETR's weights, from the names and the layout in which `transformers` saves them."""

from pathlib import Path

from flax import nnx
from jax.typing import DTypeLike
from safetensors.numpy import load_file

from data_pipelines.errors import InputError
from gadjax.backbones.imagenet import torchvision_key
from gadjax.detection.checkpoint import DetrConfig
from gadjax.detection.network import Detr
from gadjax.storage.torch_layout import LEAF_NAMES, VariablePath, fill_from_torch

_SAVED_NAMES = {
    "to_cells": "model.input_projection",
    "encoder": "model.encoder.layers",
    "decoder": "model.decoder.layers",
    "queries": "model.query_position_embeddings.weight",
    "decoder_norm": "model.decoder.layernorm",
    "classes": "class_labels_classifier",
    "box_layers": "bbox_predictor.layers",
    "attention": "self_attn",
    "attention_norm": "self_attn_layer_norm",
    "image_attention": "encoder_attn",
    "image_norm": "encoder_attn_layer_norm",
    "query": "q_proj",
    "key": "k_proj",
    "value": "v_proj",
    "output": "out_proj",
    "widen": "fc1",
    "narrow": "fc2",
    "last_norm": "final_layer_norm",
    **LEAF_NAMES,
}


def _saved_key(path: VariablePath) -> str:
    if path[0] == "backbone":
        return f"model.backbone.conv_encoder.model.{torchvision_key(path[1:])}"
    return ".".join(_SAVED_NAMES[part] if isinstance(part, str) else str(part) for part in path)


def load_detr(config: DetrConfig, file: Path, dtype: DTypeLike) -> Detr:
    """Only the network's shapes are built before the file fills it, so no random weights are drawn."""
    try:
        tensors = load_file(file)
    except Exception as error:  # a damaged file can raise nearly anything
        raise InputError(f"{file} can't be read as safetensors: {error}") from None
    network = nnx.eval_shape(lambda: Detr(config, dtype, nnx.Rngs(0)))
    fill_from_torch(network, tensors, _saved_key, file)
    return network
