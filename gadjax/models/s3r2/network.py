"""Three networks score the pairs of a window. The attributes' names are those of the stored weights."""

import math

import jax
import jax.numpy as jnp
from flax import nnx
from jaxtyping import Array, Float, Int

from gadjax.backbones.batch_norm import Population
from gadjax.models.s3r2.adjacency import adjacency_of, for_each_person, shared_frames
from gadjax.models.s3r2.layers import linear
from gadjax.models.s3r2.trunk import WIDTH, Trunk
from gadjax.models.s3r2.windows import CODE_WIDTH, Window
from gadjax.ops.precision import true_float32

_RELATIONS = 8
_EDGE_WIDTH = _RELATIONS + 1  # and A


def _layer_norm(width: int, rngs: nnx.Rngs) -> nnx.LayerNorm:
    return nnx.LayerNorm(width, epsilon=1e-5, use_fast_variance=False, rngs=rngs)


class GatedRecurrence(nnx.Module):
    """This is PyTorch's GRU, from a state of zeros. Flax's lacks the bias inside the reset gate."""

    def __init__(self, width: int, rngs: nnx.Rngs) -> None:
        self.of_input, self.of_state = linear(width, 3 * width, rngs), linear(width, 3 * width, rngs)

    def __call__(self, inputs: Float[Array, "T N D"], reverse: bool) -> Float[Array, "T N D"]:
        def step(state: Float[Array, "N D"], now: Float[Array, "N D"]) -> tuple[Array, Array]:
            input_reset, input_update, input_new = jnp.split(self.of_input(now), 3, axis=-1)
            state_reset, state_update, state_new = jnp.split(self.of_state(state), 3, axis=-1)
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

    def __call__(self, features: Float[Array, "N T 256"], window: Window) -> Float[Array, "N N"]:
        people, frames, _ = features.shape
        views = self.thetas(features).reshape(people, frames, _RELATIONS, WIDTH).transpose(1, 2, 0, 3)

        def row(person: Int[Array, ""]) -> Float[Array, " N"]:
            likeness = jnp.einsum("tkd,tknd->tnk", views[:, :, person], views) / math.sqrt(WIDTH)
            edges = self.norm1(jnp.concatenate([likeness, adjacency_of(window, person)[..., None]], axis=-1))
            states = (self.forwards(edges, reverse=False) + self.backwards(edges, reverse=True)) / 2
            return self.classifier(jax.nn.elu(self.norm2(self.hidden(states))))[..., 0].mean(0)

        return for_each_person(row, people)


class S3R2Network(nnx.Module):
    def __init__(self, reads_skeletons: bool, rngs: nnx.Rngs) -> None:
        self.trunk, self.head = Trunk(reads_skeletons, rngs), RelationHead(rngs)

    @true_float32
    def __call__(self, windows: Window, population: Population | None = None) -> Float[Array, "B N N"]:
        """Each pair gets a logit. With a population, the network is in training mode."""
        return jax.vmap(self.head.__call__)(self.trunk(windows, population), windows)


class GnnGruNetwork(nnx.Module):
    """It is S3R2 with one linear layer in the trunk's place."""

    def __init__(self, rngs: nnx.Rngs) -> None:
        self.embedding, self.head = linear(CODE_WIDTH, WIDTH, rngs), RelationHead(rngs)

    @true_float32
    def __call__(self, windows: Window, population: Population | None = None) -> Float[Array, "B N N"]:
        return jax.vmap(self.head.__call__)(self.embedding(jnp.asarray(windows.code)), windows)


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
