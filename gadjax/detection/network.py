"""DETR (Carion et al., 2020), for inference: a ResNet, an encoder over its cells, and a decoder of learnt queries.

The factors of each product are in the network's precision. Sums, norms, softmaxes and the heads are in float32.
"""

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx
from jax.typing import DTypeLike
from jaxtyping import Array, Float, UInt8

from gadjax.backbones.resnet import ARCHITECTURES, Architecture, ResNet
from gadjax.detection.checkpoint import RESNET_BLOCKS, DetrConfig
from gadjax.ops.precision import true_float32

Tokens = Float[Array, "F N D"]

_NORM_EPSILON = 1e-5
_LONGEST_WAVE = 10_000


class Projection(nnx.Module):
    """Flax's linear layer would round its bias to the factors' precision."""

    def __init__(self, inputs: int, outputs: int, dtype: DTypeLike) -> None:
        self.kernel, self.bias = nnx.Param(jnp.zeros((inputs, outputs), dtype)), nnx.Param(jnp.zeros(outputs))

    def __call__(self, tokens: Float[Array, "F N I"]) -> Float[Array, "F N O"]:
        kernel = self.kernel[...]
        return jnp.dot(tokens.astype(kernel.dtype), kernel, preferred_element_type=jnp.float32) + self.bias[...]


def _norm(width: int, rngs: nnx.Rngs) -> nnx.LayerNorm:
    return nnx.LayerNorm(width, epsilon=_NORM_EPSILON, use_fast_variance=False, rngs=rngs)


class DetrAttention(nnx.Module):
    def __init__(self, width: int, heads: int, dtype: DTypeLike) -> None:
        self.query, self.key, self.value, self.output = (Projection(width, width, dtype) for _ in range(4))
        self.heads, self.dtype = heads, dtype

    def __call__(self, asking: Tokens, keyed: Float[Array, "F M D"], valued: Float[Array, "F M D"]) -> Tokens:
        def by_head(tokens: Tokens) -> Float[Array, "F heads N d"]:
            return tokens.reshape(*tokens.shape[:2], self.heads, -1).swapaxes(1, 2).astype(self.dtype)

        head_width = asking.shape[-1] // self.heads
        queries, keys = by_head(self.query(asking) * head_width**-0.5), by_head(self.key(keyed))
        logits = jnp.einsum("fhnd,fhmd->fhnm", queries, keys, preferred_element_type=jnp.float32)
        weights = jax.nn.softmax(logits).astype(self.dtype)
        mixed = jnp.matmul(weights, by_head(self.value(valued)), preferred_element_type=jnp.float32)
        return self.output(mixed.swapaxes(1, 2).reshape(asking.shape))


class DetrEncoderLayer(nnx.Module):
    def __init__(self, width: int, heads: int, hidden: int, dtype: DTypeLike, rngs: nnx.Rngs) -> None:
        self.attention, self.attention_norm = DetrAttention(width, heads, dtype), _norm(width, rngs)
        self.widen, self.narrow = Projection(width, hidden, dtype), Projection(hidden, width, dtype)
        self.last_norm = _norm(width, rngs)

    def among_themselves(self, tokens: Tokens, places: Float[Array, "N D"]) -> Tokens:
        """Places steer the attention, and are no part of what it carries."""
        placed = tokens + places
        return self.attention_norm(tokens + self.attention(placed, placed, tokens))

    def each_alone(self, tokens: Tokens) -> Tokens:
        return self.last_norm(tokens + self.narrow(jax.nn.relu(self.widen(tokens))))


class DetrDecoderLayer(DetrEncoderLayer):
    def __init__(self, width: int, heads: int, hidden: int, dtype: DTypeLike, rngs: nnx.Rngs) -> None:
        super().__init__(width, heads, hidden, dtype, rngs)
        self.image_attention, self.image_norm = DetrAttention(width, heads, dtype), _norm(width, rngs)

    def with_image(
        self, tokens: Tokens, places: Float[Array, "N D"], cells: Float[Array, "F M D"], at: Float[Array, "M D"]
    ) -> Tokens:
        return self.image_norm(tokens + self.image_attention(tokens + places, cells + at, cells))


def _cell_places(rows: int, columns: int, width: int) -> Float[np.ndarray, "rows*columns width"]:
    """Half of the channels are waves along the rows, and half along the columns, with sine and cosine in turn."""
    frequencies = _LONGEST_WAVE ** -np.linspace(0, 1, width // 4, endpoint=False)
    row, column = np.indices((rows, columns)).reshape(2, -1) + 1
    angles = 2 * np.pi * np.stack([row / rows, column / columns], 1)[..., None] * frequencies
    return np.stack([np.sin(angles), np.cos(angles)], -1).reshape(rows * columns, width).astype(np.float32)


def _resnet(name: str) -> Architecture:
    return ARCHITECTURES.get(name) or Architecture(
        ARCHITECTURES["resnet50"].channels, RESNET_BLOCKS[name], bottleneck=True
    )


class Detr(nnx.Module):
    def __init__(self, config: DetrConfig, dtype: DTypeLike, rngs: nnx.Rngs) -> None:
        width = config.d_model
        self.backbone = ResNet(_resnet(config.backbone), dtype, rngs)
        self.to_cells = Projection(self.backbone.channels, width, dtype)
        self.encoder = nnx.List(
            DetrEncoderLayer(width, config.encoder_attention_heads, config.encoder_ffn_dim, dtype, rngs)
            for _ in range(config.encoder_layers)
        )
        self.queries = nnx.Param(jnp.zeros((config.num_queries, width)))
        self.decoder = nnx.List(
            DetrDecoderLayer(width, config.decoder_attention_heads, config.decoder_ffn_dim, dtype, rngs)
            for _ in range(config.decoder_layers)
        )
        self.decoder_norm = _norm(width, rngs)
        self.classes = Projection(width, len(config.labels) + 1, jnp.float32)
        self.box_layers = nnx.List(Projection(width, outputs, jnp.float32) for outputs in (width, width, 4))

    @true_float32
    def __call__(self, frames: UInt8[Array, "F H W 3"]) -> tuple[Float[Array, "F Q classes+1"], Float[Array, "F Q 4"]]:
        """Each query gets logits, whose last is for no object, and a box's centre and size as shares of the image."""
        maps = self.backbone(frames, None)
        count, rows, columns, channels = maps.shape
        cells = self.to_cells(maps.reshape(count, rows * columns, channels))
        cell_places = jnp.asarray(_cell_places(rows, columns, cells.shape[-1]))
        for layer in self.encoder:
            cells = layer.each_alone(layer.among_themselves(cells, cell_places))

        queries = self.queries[...]
        objects = jnp.zeros((count, *queries.shape))
        for layer in self.decoder:
            objects = layer.among_themselves(objects, queries)
            objects = layer.each_alone(layer.with_image(objects, queries, cells, cell_places))
        objects = self.decoder_norm(objects)

        first, second, last = self.box_layers
        return self.classes(objects), jax.nn.sigmoid(last(jax.nn.relu(second(jax.nn.relu(first(objects))))))
