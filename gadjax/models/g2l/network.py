"""G2L embeds whole tracks, and looks at the crops of the pairs that leave it in doubt.

The attributes' names are those of the stored weights.
"""

import jax
import jax.numpy as jnp
from flax import nnx
from jaxtyping import Array, Bool, Float, Int, Key

from gadjax.models.g2l.tracks import PaddedTracks
from gadjax.models.group_transformer.network import TORCH_DEFAULT, TRAJECTORY_WIDTH, of_stored
from gadjax.ops.arrays import Tensor
from gadjax.ops.dropout import dropout
from gadjax.ops.precision import true_float32

EMBEDDING_WIDTH = 512
MARGIN = 0.2
"""In training, a stranger must be this much farther away than a companion."""
_LAYERS = 2
_LOOK_WIDTH = 128


def _standardised(values: Float[Array, "*R D"], epsilon: float) -> Float[Array, "*R D"]:
    return jax.nn.standardize(values, variance=values.var(-1, keepdims=True), epsilon=epsilon)


class LongShortMemory(nnx.Module):
    """One direction of an LSTM's layer. Unlike Flax's, it takes its inputs of all the steps in one product."""

    def __init__(self, inputs: int, width: int, rngs: nnx.Rngs) -> None:
        self.of_input = nnx.Linear(inputs, 4 * width, rngs=rngs)
        self.of_state = nnx.Linear(width, 4 * width, use_bias=False, kernel_init=TORCH_DEFAULT, rngs=rngs)

    def __call__(
        self, inputs: Float[Array, "T N D"], real: Bool[Array, "T N"], reverse: bool
    ) -> tuple[tuple[Float[Array, "N W"], Float[Array, "N W"]], Float[Array, "T N W"]]:
        """These are the last hidden and cell states, and every step's hidden state. Padding changes neither."""

        def step(before: tuple[Array, Array], now: tuple[Array, Array]) -> tuple[tuple[Array, Array], Array]:
            (hidden, cell), (gates, is_real) = before, now
            write, keep, news, show = jnp.split(gates + self.of_state(hidden), 4, axis=-1)
            cell = jnp.where(is_real, jax.nn.sigmoid(keep) * cell + jax.nn.sigmoid(write) * jnp.tanh(news), cell)
            hidden = jnp.where(is_real, jax.nn.sigmoid(show) * jnp.tanh(cell), hidden)
            return (hidden, cell), hidden

        zeros = jnp.zeros((inputs.shape[1], self.of_state.in_features))
        return jax.lax.scan(step, (zeros, zeros), (self.of_input(inputs), real[..., None]), reverse=reverse)


class TrackEncoder(nnx.Module):
    def __init__(self, width: int, rate: float, rngs: nnx.Rngs) -> None:
        inputs = (TRAJECTORY_WIDTH, *[2 * width] * (_LAYERS - 1))
        self.forwards = nnx.List(LongShortMemory(count, width, rngs) for count in inputs)
        self.backwards = nnx.List(LongShortMemory(count, width, rngs) for count in inputs)
        self.output = nnx.Linear(4 * _LAYERS * width, EMBEDDING_WIDTH, kernel_init=TORCH_DEFAULT, rngs=rngs)
        self.rate = rate

    @true_float32
    def __call__(self, tracks: PaddedTracks, keys: Key[Array, " N"]) -> Float[Array, "N 512"]:
        """Each track has a dropout of its own. An embedding's length is ½, so that distances run from 0 to 1."""
        dropped = jax.vmap(dropout, (0, None, 0))(jnp.asarray(tracks.trajectory), self.rate, keys)
        values, real, last_states = dropped.swapaxes(0, 1), jnp.transpose(tracks.real), list[Array]()
        for forwards, backwards in zip(self.forwards, self.backwards, strict=True):
            (at_end, so_far), (at_start, to_come) = forwards(values, real, False), backwards(values, real, True)
            values, last_states = jnp.concatenate([so_far, to_come], axis=-1), [*last_states, *at_end, *at_start]
        return _standardised(self.output(jnp.hstack(last_states)), epsilon=1e-8) / (2 * EMBEDDING_WIDTH**0.5)


class CropJudge(nnx.Module):
    """The local stage compares two people's crops, frame by frame."""

    def __init__(self, inputs: int, rngs: nnx.Rngs) -> None:
        self.look = nnx.Linear(inputs, _LOOK_WIDTH, kernel_init=TORCH_DEFAULT, rngs=rngs)
        self.classifier = nnx.Linear(2 * _LOOK_WIDTH, 1, kernel_init=nnx.initializers.zeros, rngs=rngs)

    @true_float32
    def looks(self, stored: Float[Array, "*R D"]) -> Float[Array, "*R 128"]:
        """They are standardised, so that the backbone's scale doesn't matter."""
        return _standardised(of_stored(self.look, stored), epsilon=1e-5)

    @true_float32
    def frame_logits(self, looks: Float[Array, "R 128"], pairs: Int[Tensor, "S 2"]) -> Float[Array, " S"]:
        one, other = looks[pairs[:, 0]], looks[pairs[:, 1]]
        return self.classifier(jnp.hstack([jnp.abs(one - other), one * other]))[:, 0]


class G2LNetwork(nnx.Module):
    def __init__(self, appearance: int, width: int, rate: float, rngs: nnx.Rngs) -> None:
        """`appearance` is the width of the crops' features. With 0 there is only the global stage."""
        self.encoder = TrackEncoder(width, rate, rngs)
        self.judge = CropJudge(appearance, rngs) if appearance else None
