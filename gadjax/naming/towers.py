"""SigLIP (Zhai et al., 2023) is two towers, which put images and texts into one space. These are their ends.

The layers between are the shared encoder's. Every part takes what the one before it gives.
"""

import jax
import jax.numpy as jnp
from flax import nnx
from jax.typing import DTypeLike
from jaxtyping import Array, Float, Int, UInt8

from gadjax.backbones.transformer_encoder import (
    Dense,
    EncoderAttention,
    EncoderMlp,
    EncoderShape,
    PatchEmbedding,
    Tokens,
    layer_norm,
)
from gadjax.naming.checkpoint import TowerSizes


def encoder_shape(sizes: TowerSizes) -> EncoderShape:
    return EncoderShape(
        sizes.hidden_size, sizes.num_hidden_layers, sizes.num_attention_heads, sizes.intermediate_size, tanh_gelu=True
    )


class ImageStem(nnx.Module):
    def __init__(self, sizes: TowerSizes, dtype: DTypeLike, rngs: nnx.Rngs) -> None:
        self.patches = PatchEmbedding(sizes.patch_size, sizes.hidden_size, dtype, rngs)
        self.positions = nnx.Param(jnp.zeros(((sizes.image_size // sizes.patch_size) ** 2, sizes.hidden_size)))

    def __call__(self, images: UInt8[Array, "F H W 3"]) -> Tokens:
        return jax.lax.collapse(self.patches(images / 127.5 - 1), 1, 3) + self.positions[...]


class ImagePooling(nnx.Module):
    """One learnt token attends to the patches, and becomes the image's embedding."""

    def __init__(self, sizes: TowerSizes, dtype: DTypeLike, rngs: nnx.Rngs) -> None:
        width = sizes.hidden_size
        self.patch_norm, self.probe = layer_norm(width, rngs), nnx.Param(jnp.zeros((1, 1, width)))
        self.pooling = EncoderAttention(width, sizes.num_attention_heads, dtype, rngs)
        self.pooled_norm, self.pooled_mlp = layer_norm(width, rngs), EncoderMlp(encoder_shape(sizes), dtype, rngs)

    def __call__(self, tokens: Tokens) -> Float[Array, "F D"]:
        probes = jnp.tile(self.probe[...], (len(tokens), 1, 1))
        pooled = self.pooling(probes, self.patch_norm(tokens)).astype(jnp.float32)
        return (pooled + self.pooled_mlp(self.pooled_norm(pooled)))[:, 0]


class TextStem(nnx.Module):
    def __init__(self, sizes: TowerSizes, dtype: DTypeLike, rngs: nnx.Rngs) -> None:
        self.vocabulary = nnx.Param(jnp.zeros((sizes.vocab_size, sizes.hidden_size)))
        self.positions = nnx.Param(jnp.zeros((sizes.max_position_embeddings, sizes.hidden_size)))

    def __call__(self, tokens: Int[Array, "P L"]) -> Tokens:
        return self.vocabulary[...][tokens] + self.positions[...]


class TextPooling(nnx.Module):
    """The last token stands for the text, though it is nearly always padding."""

    def __init__(self, sizes: TowerSizes, dtype: DTypeLike, rngs: nnx.Rngs) -> None:
        self.text_norm = layer_norm(sizes.hidden_size, rngs)
        self.projection = Dense(sizes.hidden_size, sizes.hidden_size, dtype, rngs)

    def __call__(self, tokens: Tokens) -> Float[Array, "P D"]:
        return self.projection(self.text_norm(tokens[:, -1])).astype(jnp.float32)
