"""Where a transformer's group tokens and actors look. A program of its own finds that, so training keeps no weights."""

from dataclasses import dataclass
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx
from jaxtyping import Array, Bool, Float, Int

from data_pipelines.feeding.sampling import ClipSample
from gadjax.models.activity.batches import Clips
from gadjax.models.activity.decoding import ClipScores
from gadjax.models.activity.frame_threads import maps_frame_by_frame
from gadjax.models.activity.methods.attention import Attention
from gadjax.models.activity.methods.base import SomeMethod
from gadjax.models.activity.methods.group_tokens import TokenMethod
from gadjax.ops.flat_network import FlatNetwork
from gadjax.ops.precision import true_float32

TO_ACTORS, TO_FRAME = "grouping_attention", "memory_attention"
"""Both transformers call these layers so."""


class AttentionMaps(NamedTuple):
    """One clip's attention weights. Those of a kind of layer that the model lacks are None."""

    times: Int[np.ndarray, " T"]
    """The places, among the clip's frames, of those that the model saw."""
    tokens_to_frame: Float[np.ndarray, "T layers heads K h w"] | None
    """Each map sums to 1."""
    actors_to_frame: Float[np.ndarray, "T layers heads N h w"] | None
    """The map of someone who is absent from that frame is all zeros."""
    tokens_to_actors: Float[np.ndarray, "T layers heads K N"] | None
    """Each row sums to 1 over those who are present."""
    extent: tuple[float, float] | None
    """The shares of the frame's width and height that a map covers, from the top left."""
    scores: ClipScores
    """They say which token is which group."""


def has_attention(network: SomeMethod, role: str) -> bool:
    return isinstance(network, TokenMethod) and bool(_layers_with(network, role))


def _layers_with(network: SomeMethod, role: str) -> list[nnx.Module]:
    return [layer for _, layer in nnx.iter_modules(network) if isinstance(getattr(layer, role, None), Attention)]


def attention_maps(network: FlatNetwork[SomeMethod], sample: ClipSample, inputs: Clips) -> AttentionMaps:
    """The sample and its inputs are a batch of one clip."""
    real, people = sample.real[0], len(sample.clips[0].ids)
    maps = None if inputs.frames is None else maps_frame_by_frame(network, np.asarray(inputs.frames))
    weights, scores = jax.device_get(_weights_and_scores(network, inputs._replace(frames=maps)))

    tokens_to_frame = actors_to_frame = extent = None
    if TO_FRAME in weights:
        assert maps is not None and inputs.frames is not None
        (rows, columns), (height, width) = maps.shape[2:4], inputs.frames.shape[2:4]
        on_grid = weights[TO_FRAME][real].reshape(-1, *weights[TO_FRAME].shape[1:-1], rows, columns)
        actors, tokens_to_frame = np.split(on_grid, [inputs.present.shape[-1]], axis=3)
        actors_to_frame = (actors * inputs.present[0, real][:, None, None, :, None, None])[:, :, :, :people]
        stride = network.merged().backbone.stride  # type: ignore[union-attr]
        extent = stride * columns / width, stride * rows / height
    tokens_to_actors = weights[TO_ACTORS][real, ..., :people] if TO_ACTORS in weights else None
    own_scores = jax.tree.map(lambda array: array[0], scores).of_first(people)
    return AttentionMaps(sample.times[0, real], tokens_to_frame, actors_to_frame, tokens_to_actors, extent, own_scores)


@dataclass(frozen=True)
class _Watched:
    """It stands in for an attention layer, and notes its weights."""

    attention: Attention
    noted: list[Float[Array, "T heads Q S"]]

    def __call__(
        self,
        queries: Float[Array, "T Q D"],
        keys: Float[Array, "T S D"],
        values: Float[Array, "T S D"],
        dropout: nnx.Dropout,
        visible: Bool[Array, "T #Q S"] | None = None,
        bias: Float[Array, "Q S"] | float = 0.0,
    ) -> Float[Array, "T Q D"]:
        self.noted.append(self.attention.weights(queries, keys, visible, bias))
        return self.attention(queries, keys, values, dropout, visible, bias)


@jax.jit
@true_float32
def _weights_and_scores(
    flat: FlatNetwork[SomeMethod], clips: Clips
) -> tuple[dict[str, Float[Array, "T layers heads Q S"]], ClipScores]:
    network = flat.merged()
    noted: dict[str, list[Array]] = {}
    for role in (TO_ACTORS, TO_FRAME):
        for layer in _layers_with(network, role):
            setattr(layer, role, _Watched(getattr(layer, role), noted.setdefault(role, [])))
    # The network's own call would map over the clips, and nothing that is noted inside a map can leave it.
    outputs = network.read_clip(jax.tree.map(lambda array: array[0], clips), nnx.Dropout(0, deterministic=True))
    scores = network.scores(jax.tree.map(lambda array: array[None], outputs), clips)
    return {role: jnp.stack(layers, axis=1) for role, layers in noted.items()}, scores
