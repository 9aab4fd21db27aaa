"""The pre-norm transformer encoder of DINOv2 and of SigLIP's two towers, and the layer that makes tokens of an image.

The factors of each product are in the network's precision. The tokens between layers, and the norms, are in float32.
"""

import math
from dataclasses import dataclass

import jax
import jax.numpy as jnp
from flax import nnx
from jax.typing import DTypeLike
from jaxtyping import Array, Float

from gadjax.ops.long_attention import attend
from gadjax.ops.precision import activation_type, true_float32

Tokens = Float[Array, "F N D"]

FIRST_DEVIATION = 0.02
"""That of the random weights."""
_NORM_EPSILON = 1e-6
_MOST_CPU_ROWS = 640


@dataclass(frozen=True)
class EncoderShape:
    width: int
    layers: int
    heads: int
    hidden: int
    """The width inside each feed-forward network."""
    tanh_gelu: bool = False
    layer_scale: bool = False
    """Each channel of what a layer adds to the tokens has a learnt factor."""


def layer_norm(width: int, rngs: nnx.Rngs) -> nnx.LayerNorm:
    return nnx.LayerNorm(width, epsilon=_NORM_EPSILON, use_fast_variance=False, rngs=rngs)


class Dense(nnx.Module):
    """Flax's linear layer would round its result and its bias to the factors' precision on a CPU too."""

    def __init__(self, inputs: int | tuple[int, ...], outputs: int, dtype: DTypeLike, rngs: nnx.Rngs) -> None:
        shape = (inputs, outputs) if isinstance(inputs, int) else (*inputs, outputs)
        self.kernel = nnx.Param(FIRST_DEVIATION * jax.random.normal(rngs.params(), shape))
        self.bias = nnx.Param(jnp.zeros(outputs))
        self.dtype, self.result_type = dtype, activation_type(dtype)

    @true_float32
    def __call__(self, rows: Float[Array, "*B I"]) -> Float[Array, "*B O"]:
        kernel = jax.lax.collapse(self.kernel[...], 0, -1).astype(self.dtype)
        products = jnp.dot(rows.astype(self.dtype), kernel, preferred_element_type=self.result_type)
        return products + self.bias[...].astype(self.result_type)


class PatchEmbedding(Dense):
    """A convolution whose stride is its size. Pixels that are left over at the bottom and the right are dropped."""

    def __init__(self, size: int, width: int, dtype: DTypeLike, rngs: nnx.Rngs) -> None:
        super().__init__((size, size, 3), width, dtype, rngs)
        self.size = size

    def __call__(self, images: Float[Array, "F H W 3"]) -> Float[Array, "F h w D"]:
        size, (frames, height, width, _) = self.size, images.shape
        rows, columns = height // size, width // size
        patches = images[:, : rows * size, : columns * size].reshape(frames, rows, size, columns, -1).swapaxes(2, 3)
        return super().__call__(jax.lax.collapse(patches, 3))


class EncoderAttention(nnx.Module):
    def __init__(self, width: int, heads: int, dtype: DTypeLike, rngs: nnx.Rngs) -> None:
        self.query, self.key, self.value, self.output = (Dense(width, width, dtype, rngs) for _ in range(4))
        self.heads, self.dtype = heads, dtype

    def __call__(self, asking: Tokens, sources: Float[Array, "F S D"]) -> Tokens:
        projected = self.query(asking), self.key(sources), self.value(sources)
        mixed = attend(*(tokens.reshape(*tokens.shape[:2], self.heads, -1).astype(self.dtype) for tokens in projected))
        return self.output(mixed.reshape(asking.shape))


class EncoderMlp(nnx.Module):
    def __init__(self, shape: EncoderShape, dtype: DTypeLike, rngs: nnx.Rngs) -> None:
        self.fc1, self.fc2 = (
            Dense(shape.width, shape.hidden, dtype, rngs),
            Dense(shape.hidden, shape.width, dtype, rngs),
        )
        self.tanh_gelu = shape.tanh_gelu

    def __call__(self, tokens: Tokens) -> Tokens:
        if math.prod(tokens.shape[:-1]) < 2 * _MOST_CPU_ROWS:
            return self._at_once(tokens)
        return jax.lax.platform_dependent(tokens, cpu=self._in_blocks, default=self._at_once)

    def _in_blocks(self, tokens: Tokens) -> Tokens:
        """A block's hidden values stay in a CPU's cache."""
        rows = jax.lax.collapse(tokens, 0, -1)
        block = math.ceil(len(rows) / math.ceil(len(rows) / _MOST_CPU_ROWS))
        return jax.lax.map(self._at_once, rows, batch_size=block).reshape(tokens.shape)

    def _at_once(self, tokens: Float[Array, "*B D"]) -> Float[Array, "*B D"]:
        hidden = self.fc1(tokens).astype(jnp.float32)
        return self.fc2(jax.nn.gelu(hidden, approximate=True) if self.tanh_gelu else _exact_gelu(hidden))


def _exact_gelu(values: Float[Array, "*S"]) -> Float[Array, "*S"]:
    """JAX's own takes erfc, which is slower."""
    return 0.5 * values * (1 + jax.lax.erf(values / math.sqrt(2)))


class PreNormLayer(nnx.Module):
    def __init__(self, shape: EncoderShape, dtype: DTypeLike, rngs: nnx.Rngs) -> None:
        self.norm1, self.attention = (
            layer_norm(shape.width, rngs),
            EncoderAttention(shape.width, shape.heads, dtype, rngs),
        )
        self.norm2, self.mlp = layer_norm(shape.width, rngs), EncoderMlp(shape, dtype, rngs)
        self.layer_scale1, self.layer_scale2 = (
            nnx.Param(jnp.ones(shape.width)) if shape.layer_scale else None for _ in range(2)
        )

    def __call__(self, tokens: Tokens, prompts: Float[Array, "K D"] | None = None) -> Tokens:
        """The prompts' own outputs would be discarded, so they are only attended to."""
        asking = sources = self.norm1(tokens)
        if prompts is not None:
            sources = jnp.concatenate([asking, jnp.broadcast_to(self.norm1(prompts), (len(tokens), *prompts.shape))], 1)
        tokens += _scaled(self.attention(asking, sources), self.layer_scale1)
        return tokens + _scaled(self.mlp(self.norm2(tokens)), self.layer_scale2)


def _scaled(change: Tokens, scale: nnx.Variable | None) -> Tokens:
    return change if scale is None else change * scale[...]


class TransformerEncoder(nnx.Module):
    """It has the layers, and the norm that follows the last."""

    def __init__(self, shape: EncoderShape, dtype: DTypeLike, rngs: nnx.Rngs) -> None:
        self.layers = nnx.List(PreNormLayer(shape, dtype, rngs) for _ in range(shape.layers))
        self.norm = layer_norm(shape.width, rngs)

    def __call__(
        self, tokens: Tokens, prompts: Float[Array, "layers K D"] | None = None, learns: bool = False
    ) -> Tokens:
        """If it `learns`, only each layer's input is kept for the gradient, and the rest is computed again."""
        tokens = tokens.astype(jnp.float32)
        if learns:
            return self.norm(self._recomputing(tokens, prompts))
        for number, layer in enumerate(self.layers):
            tokens = layer(tokens, None if prompts is None else prompts[number])
        return self.norm(tokens)

    def _recomputing(self, tokens: Tokens, prompts: Float[Array, "layers K D"] | None) -> Tokens:
        """In a loop, XLA can't merge the second pass with the first, and it compiles one layer in place of all."""
        graph = nnx.graphdef(self.layers[0])
        weights = jax.tree.map(lambda *arrays: jnp.stack(arrays), *(nnx.state(layer) for layer in self.layers))

        def through_layer(tokens: Tokens, own: tuple[nnx.State, Float[Array, "K D"] | None]) -> tuple[Tokens, None]:
            own_weights, own_prompts = own
            return nnx.merge(graph, own_weights)(tokens, own_prompts), None

        return jax.lax.scan(jax.checkpoint(through_layer, prevent_cse=False), tokens, (weights, prompts))[0]
