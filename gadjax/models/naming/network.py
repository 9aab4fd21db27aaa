"""The weights of a naming model. SigLIP's own stay in its files."""

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx
from jaxtyping import Array, Float

from gadjax.config.naming import NamingModelSettings
from gadjax.models.relative.network import Ensemble
from gadjax.naming.namer import Head
from gadjax.ops.arrays import Tensor
from gadjax.ops.frozen import Frozen, freeze


class NamingNetwork(nnx.Module):
    """The labels teach it a change to the head that words alone give, so weight decay draws it back to that."""

    def __init__(self, settings: NamingModelSettings, classes: int) -> None:
        self.crowd = Ensemble(settings, jax.random.key(0))
        freeze(self.crowd)
        shape = (settings.embedding_width, classes)
        self.words, self.change = Frozen(jnp.zeros(shape)), nnx.Param(jnp.zeros(shape))

    def __call__(self, embeddings: Float[Tensor, "B D"]) -> Float[Array, "B C"]:
        return jnp.matmul(embeddings, self.words[...] + self.change[...])

    def head(self, names: tuple[str, ...], with_change: bool = True) -> Head:
        return Head(names, np.asarray(self.words[...]) + np.asarray(self.change[...]) * with_change)
