"""Three networks score the pairs of a window. The attributes' names are those of the stored weights."""

import math

import jax
import jax.numpy as jnp
from flax import nnx
from jaxtyping import Array, Float, Int

from gadjax.backbones.batch_norm import Population
from gadjax.models.s3r2.adjacency import adjacency_of, for_each_person, in_blocks, shared_frames
from gadjax.models.s3r2.layers import linear
from gadjax.models.s3r2.trunk import WIDTH, Trunk
from gadjax.models.s3r2.windows import CODE_WIDTH, Window
from gadjax.ops.precision import true_float32

_RELATIONS = 8
_EDGE_WIDTH = _RELATIONS + 1  # and A


def _layer_norm(width: int, rngs: nnx.Rngs) -> nnx.LayerNorm:
    return nnx.LayerNorm(width, epsilon=1e-5, use_fast_variance=False, reduction_axes=1, feature_axes=1, rngs=rngs)


def _of_columns(layer: nnx.Linear, values: Float[Array, "*T D E"]) -> Float[Array, "*T U E"]:
    """The pairs are the last axis. Their nine features would fill a CPU's vectors badly."""
    assert layer.bias is not None
    return layer.kernel[...].T @ values + layer.bias[...][:, None]


class GatedRecurrence(nnx.Module):
    """This is PyTorch's GRU, from a state of zeros. Flax's lacks the bias inside the reset gate."""

    def __init__(self, width: int, rngs: nnx.Rngs) -> None:
        self.of_input, self.of_state = linear(width, 3 * width, rngs), linear(width, 3 * width, rngs)

    def __call__(self, inputs: Float[Array, "T D E"], reverse: bool) -> Float[Array, "T D E"]:
        def step(state: Float[Array, "D E"], now: Float[Array, "D E"]) -> tuple[Array, Array]:
            input_reset, input_update, input_new = jnp.split(_of_columns(self.of_input, now), 3)
            state_reset, state_update, state_new = jnp.split(_of_columns(self.of_state, state), 3)
            reset, update = jax.nn.sigmoid(input_reset + state_reset), jax.nn.sigmoid(input_update + state_update)
            state = (1 - update) * jnp.tanh(input_new + reset * state_new) + update * state
            return state, state

        return jax.lax.scan(step, jnp.zeros_like(inputs[0]), inputs, reverse=reverse)[1]


class RelationHead(nnx.Module):
    """It follows each pair's likeness and nearness through time. Both are symmetric, and so are the logits."""

    def __init__(self, rngs: nnx.Rngs) -> None:
        self.thetas = linear(WIDTH, _RELATIONS * WIDTH, rngs)
        self.norm1, self.norm2 = _layer_norm(_EDGE_WIDTH, rngs), _layer_norm(_RELATIONS, rngs)
        self.forwards, self.backwards = GatedRecurrence(_EDGE_WIDTH, rngs), GatedRecurrence(_EDGE_WIDTH, rngs)
        self.hidden = linear(_EDGE_WIDTH, _RELATIONS, rngs)
        self.classifier = linear(_RELATIONS, 1, rngs)

    def __call__(self, thetas: Float[Array, "N T 2048"], window: Window) -> Float[Array, "N N"]:
        """It takes what `thetas` makes of the people's features."""
        people, frames, _ = thetas.shape
        views = thetas.reshape(people, frames, _RELATIONS, WIDTH).transpose(1, 2, 0, 3)

        def rows(block: Int[Array, " P"]) -> Float[Array, "P N"]:
            own = jax.lax.dynamic_slice_in_dim(views, block[0], len(block), axis=2)
            likeness = jnp.einsum("tkpd,tknd->tkpn", own, views) / math.sqrt(WIDTH)
            nearness = jax.vmap(adjacency_of, (None, 0), 1)(window, block)[:, None]
            edges = self.norm1(jax.lax.collapse(jnp.concatenate([likeness, nearness], axis=1), 2))
            states = (self.forwards(edges, reverse=False) + self.backwards(edges, reverse=True)) / 2
            hidden = jax.nn.elu(self.norm2(_of_columns(self.hidden, states)))
            return _of_columns(self.classifier, hidden).mean(0).reshape(len(block), people)

        return in_blocks(rows, people)


class S3R2Network(nnx.Module):
    def __init__(self, reads_skeletons: bool, rngs: nnx.Rngs) -> None:
        self.trunk, self.head = Trunk(reads_skeletons, rngs), RelationHead(rngs)

    @true_float32
    def __call__(self, windows: Window, population: Population | None = None) -> Float[Array, "B N N"]:
        """Each pair gets a logit. With a population, the network is in training mode."""
        return jax.vmap(self.head.__call__)(self.head.thetas(self.trunk(windows, population)), windows)


class GnnGruNetwork(nnx.Module):
    """It is S3R2 with one linear layer in the trunk's place."""

    def __init__(self, rngs: nnx.Rngs) -> None:
        self.embedding, self.head = linear(CODE_WIDTH, WIDTH, rngs), RelationHead(rngs)

    @true_float32
    def __call__(self, windows: Window, population: Population | None = None) -> Float[Array, "B N N"]:
        # The embedding and the thetas are both linear. As one layer, they take an eighth of the products.
        thetas, of_no_code = self.head.thetas, self.embedding(jnp.zeros(CODE_WIDTH))
        joined = self.embedding.kernel[...] @ thetas.kernel[...]
        return jax.vmap(self.head.__call__)(jnp.asarray(windows.code) @ joined + thetas(of_no_code), windows)


class DistanceMatrix(nnx.Module):
    """Dis.Mat+ has no weights. A pair's score is their mean A in the frames that they share."""

    def __call__(self, windows: Window, population: Population | None = None) -> Float[Array, "B N N"]:
        def matrix(window: Window) -> Float[Array, "N N"]:
            def row(person: Int[Array, ""]) -> Float[Array, " N"]:
                shared = shared_frames(window, person)
                return adjacency_of(window, person).sum(0, where=shared) / jnp.maximum(shared.sum(0), 1)

            return for_each_person(row, len(window.real))

        return jax.vmap(matrix)(windows)


WindowNetwork = S3R2Network | GnnGruNetwork | DistanceMatrix
