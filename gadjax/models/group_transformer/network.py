"""GroupTransformer is an occlusion encoder, two spatio-temporal blocks and an edge classifier.

The attributes' names are those of the stored weights.
"""

import functools
import math

import jax
import jax.numpy as jnp
from flax import nnx
from jaxtyping import Array, Bool, Float, Int, Key

from gadjax.backbones.batch_norm import BatchNorm, Population, frame_moments
from gadjax.models.group_transformer.rows import Rows
from gadjax.ops.arrays import Tensor
from gadjax.ops.dealing import Peers
from gadjax.ops.dropout import dropout
from gadjax.ops.precision import true_float32

WIDTH = 128
TRAJECTORY_WIDTH = 5
_SIMILARITY_WIDTH = 1024
_APPEARANCE_WIDTH = 512
_GROWTH = 64  # the channels that a hidden convolution adds to the next one's input
_KERNEL_SIZE = 3
_HEADS = 4
_ENCODER_LAYERS = 2
_MASKED_LOGIT = -1e30
_ATTENTION_WEIGHTS_AT_ONCE = 1 << 18  # for each head, which bounds the memory
_BLOCK_WIDTH = 1024
TORCH_DEFAULT = nnx.initializers.variance_scaling(1 / 3, "fan_in", "uniform")


def _linear(inputs: int, outputs: int, rngs: nnx.Rngs) -> nnx.Linear:
    return nnx.Linear(inputs, outputs, kernel_init=nnx.initializers.normal(0.02), rngs=rngs)


def _layer_norm(rngs: nnx.Rngs) -> nnx.LayerNorm:
    return nnx.LayerNorm(WIDTH, epsilon=1e-12, use_fast_variance=False, rngs=rngs)


def of_stored(layer: nnx.Linear, features: Float[Array, "*R D"]) -> Float[Array, "*R U"]:
    """The layer reads 16-bit features. On a GPU, one product takes far fewer kernels than the blocks do."""
    return jax.lax.platform_dependent(features, cuda=layer, default=functools.partial(_in_blocks, layer))


def _in_blocks(layer: nnx.Linear, features: Float[Array, "*R D"]) -> Float[Array, "*R U"]:
    """The features are widened a block at a time, since a copy of them all costs a fifth more."""
    assert layer.bias is not None
    width = math.gcd(layer.in_features, _BLOCK_WIDTH)

    def add(total: Array, part: tuple[Array, Array]) -> tuple[Array, None]:
        start, kernel = part
        block = jax.lax.dynamic_slice_in_dim(features, start, width, -1).astype(jnp.float32)
        return total + block @ kernel, None

    bias = jnp.broadcast_to(layer.bias[...], (*features.shape[:-1], layer.out_features))
    starts = jnp.arange(0, layer.in_features, width)
    kernels = layer.kernel[...].reshape(-1, width, layer.out_features)
    total, _ = jax.lax.scan(add, bias, (starts, kernels))
    return total


class OcclusionEncoder(nnx.Module):
    """The paper's f embeds a crop for comparison with the person's other crops, and its g gives the crop's value."""

    def __init__(self, inputs: int, weighs: bool, rngs: nnx.Rngs) -> None:
        self.f = nnx.Linear(inputs, _SIMILARITY_WIDTH, kernel_init=TORCH_DEFAULT, rngs=rngs) if weighs else None
        self.g = nnx.Linear(inputs, _APPEARANCE_WIDTH, kernel_init=TORCH_DEFAULT, rngs=rngs)

    @true_float32
    def __call__(self, features: Float[Array, "*R D"]) -> tuple[Float[Array, "*R U"], Float[Array, "*R 512"]]:
        """Each crop gets a unit vector u and a value g(x). Without the weighing, all of u are alike."""
        look = jnp.ones((*features.shape[:-1], 1)) if self.f is None else jax.nn.relu(of_stored(self.f, features))
        # The tiny term gives the norm of all zeros a gradient.
        length = jnp.sqrt(jnp.square(look).sum(-1, keepdims=True) + 1e-30)
        return look / (length + 1e-8), jax.nn.relu(of_stored(self.g, features))


def occlusion_weights(
    looks: Float[Array, "R U"], person: Int[Tensor, " R"], present: Float[Tensor, " R"], people: int
) -> Float[Array, " R"]:
    """A crop's weight is its mean cosine similarity to that person's crops."""
    totals = jax.ops.segment_sum(looks * present[:, None], person, people)
    counts = jax.ops.segment_sum(present, person, people)
    mean_look = totals / jnp.maximum(counts, 1)[:, None]
    return (looks * mean_look[person]).sum(-1)


class TimeConvolution(nnx.Module):
    """A convolution over time finds each row's neighbours by index. BatchNorm and a ReLU follow it."""

    def __init__(self, inputs: int, outputs: int, rngs: nnx.Rngs) -> None:
        self.kernel = nnx.Param(TORCH_DEFAULT(rngs.params(), (_KERNEL_SIZE, inputs, outputs)))
        self.norm = BatchNorm(outputs)

    def __call__(
        self, cells: Float[Array, "C D"], adjacent: Int[Tensor, "C 2"], population: Population | None
    ) -> Float[Array, "C U"]:
        before, now, after = (cells @ tap for tap in self.kernel[...])
        previous_row, next_row = adjacent.T
        # BatchNorm takes feature maps, so each row becomes one of 1 × 1.
        feature_maps = (before[previous_row] + now + after[next_row])[:, None, None]
        normalised = self.norm(feature_maps, frame_moments(feature_maps), population)
        return jax.nn.relu(normalised).squeeze((1, 2))


class TemporalBranch(nnx.Module):
    """Three convolutions are densely connected: each reads the input and every earlier output."""

    def __init__(self, inputs: int, rngs: nnx.Rngs) -> None:
        self.layers = nnx.List(
            [
                TimeConvolution(inputs, _GROWTH, rngs),
                TimeConvolution(inputs + _GROWTH, _GROWTH, rngs),
                TimeConvolution(inputs + 2 * _GROWTH, WIDTH, rngs),
            ]
        )

    def __call__(
        self, cells: Float[Array, "B C D"], rows: Rows, population: Population | None
    ) -> Float[Array, "B C W"]:
        # The samples' rows form one list, since BatchNorm pools over them all.
        samples, rows_each, _ = cells.shape
        first_row = rows_each * jnp.arange(samples)
        adjacent = (rows.adjacent + first_row[:, None, None]).reshape(-1, 2)
        outputs = [jax.lax.collapse(cells, 0, 2)]
        for layer in self.layers:
            outputs.append(layer(jnp.concatenate(outputs, axis=1), adjacent, population))
        return outputs[-1].reshape(samples, rows_each, WIDTH)


class EncoderLayer(nnx.Module):
    """In this post-norm Transformer layer, each person attends to the people of the same frame."""

    def __init__(self, rate: float, rngs: nnx.Rngs) -> None:
        self.query = _linear(WIDTH, WIDTH, rngs)
        self.key = _linear(WIDTH, WIDTH, rngs)
        self.value = _linear(WIDTH, WIDTH, rngs)
        self.output = _linear(WIDTH, WIDTH, rngs)
        self.linear1 = _linear(WIDTH, WIDTH, rngs)
        self.linear2 = _linear(WIDTH, WIDTH, rngs)
        self.norm1 = _layer_norm(rngs)
        self.norm2 = _layer_norm(rngs)
        self.rate = rate

    def __call__(self, state: Float[Array, "R W"], rows: Rows, key: Key[Array, ""] | None) -> Float[Array, "R W"]:
        state = self.norm1(state + self.output(self._attention(state, rows, key)))
        hidden = jax.nn.gelu(self.linear1(state), approximate=False)
        return self.norm2(state + self.linear2(hidden))

    def _attention(self, state: Float[Array, "R W"], rows: Rows, key: Key[Array, ""] | None) -> Float[Array, "R W"]:
        projections = [layer(state).reshape(len(state), _HEADS, -1) for layer in (self.query, self.key, self.value)]

        def attend(frame: tuple[Int[Array, " P"], Bool[Array, " P"], Key[Array, ""] | None]) -> Float[Array, "P W"]:
            seats, seated, dropout_key = frame
            queries, keys, values = (projection[seats].swapaxes(0, 1) for projection in projections)  # heads first
            logits = jnp.where(seated, queries @ keys.mT / math.sqrt(WIDTH // _HEADS), _MASKED_LOGIT)
            weights = dropout(jax.nn.softmax(logits), self.rate, dropout_key)
            return (weights @ values).swapaxes(0, 1).reshape(-1, WIDTH)

        frames, seats = rows.seats.shape
        dropout_keys = None if key is None else jax.random.split(key, frames)
        frames_at_once = min(max(_ATTENTION_WEIGHTS_AT_ONCE // seats**2, 1), frames)
        by_seat = jax.lax.map(attend, (rows.seats, rows.seated, dropout_keys), batch_size=frames_at_once)
        return by_seat.reshape(-1, WIDTH)[rows.seat]


class SpatialBranch(nnx.Module):
    def __init__(self, inputs: int, layers: int, rate: float, rngs: nnx.Rngs) -> None:
        self.embedding = _linear(inputs, WIDTH, rngs)
        self.layers = nnx.List(EncoderLayer(rate, rngs) for _ in range(layers))

    def __call__(self, inputs: Float[Array, "R D"], rows: Rows, key: Key[Array, ""] | None) -> Float[Array, "R W"]:
        state = self.embedding(inputs)
        for number, layer in enumerate(self.layers):
            state = layer(state, rows, None if key is None else jax.random.fold_in(key, number))
        return state


class CrowdNetwork(nnx.Module):
    def __init__(self, appearance: int, weighs: bool, attends: bool, rate: float, rngs: nnx.Rngs) -> None:
        """`appearance` is the width of the crops' features. It, `weighs` and `attends` are the paper's ablations."""
        layers = _ENCODER_LAYERS if attends else 0
        appearance_width = _APPEARANCE_WIDTH if appearance else 0
        self.occlusion = OcclusionEncoder(appearance, weighs, rngs) if appearance else None
        self.temporal1 = TemporalBranch(TRAJECTORY_WIDTH, rngs)
        self.temporal2 = TemporalBranch(WIDTH, rngs)
        self.spatial1 = SpatialBranch(WIDTH + appearance_width, layers, rate, rngs)
        self.spatial2 = SpatialBranch(2 * WIDTH, layers, rate, rngs)
        self.classifier = nnx.Linear(4 * WIDTH + TRAJECTORY_WIDTH, 1, kernel_init=TORCH_DEFAULT, rngs=rngs)

    @true_float32
    def __call__(
        self,
        rows: Rows,
        appearance: Float[Array, "B R 512"] | None,
        keys: Key[Array, " B"] | None = None,
        peers: Peers | None = None,
    ) -> Float[Array, "B R 517"]:
        """Each row gets its features Z, from the occlusion encoder's z. With keys, the network is in training mode."""
        population = None if keys is None else Population(jnp.ravel(rows.cells), peers)
        present = rows.trajectory.shape[1]
        absent = rows.cells.shape[1] - present
        cells = jnp.pad(rows.trajectory, [(0, 0), (0, absent), (0, 0)])
        motion1 = self.temporal1(cells, rows, population)
        motion2 = self.temporal2(motion1, rows, population)
        return jax.vmap(self._across_people)(motion1[:, :present], motion2[:, :present], appearance, rows, keys)

    def _across_people(
        self,
        motion1: Float[Array, "R W"],
        motion2: Float[Array, "R W"],
        appearance: Float[Array, "R 512"] | None,
        rows: Rows,
        key: Key[Array, ""] | None,
    ) -> Float[Array, "R 517"]:
        """The spatial branches read one sample's temporal features, and Z joins the outputs of all four branches."""
        key1, key2 = (None, None) if key is None else jax.random.split(key)
        context1 = self.spatial1(motion1 if appearance is None else jnp.hstack([motion1, appearance]), rows, key1)
        context2 = self.spatial2(jnp.hstack([motion2, context1]), rows, key2)
        return jnp.hstack([motion1, rows.trajectory, motion2, context1, context2])

    def frame_logits(self, features: Float[Array, "R 517"], pairs: Int[Tensor, "S 2"]) -> Float[Array, " S"]:
        """Each pair of rows, which are two people in one frame, gets the logit that they are together."""
        gap = jnp.abs(features[pairs[:, 0]] - features[pairs[:, 1]])
        assert self.classifier.bias is not None
        return (gap * self.classifier.kernel[:, 0]).sum(1) + self.classifier.bias[0]
