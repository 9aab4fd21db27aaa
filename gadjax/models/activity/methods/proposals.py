"""`model.proposals`: the Grouping Transformer's tokens start from the groups that a relative crowd model finds.

Learned tokens alone must find out from the labels how to share the people out, and a few sequences can't teach that.
"""

from typing import NamedTuple

import jax.numpy as jnp
from flax import nnx
from jaxtyping import Array, Float

from gadjax.config.activity import ActivityModelSettings
from gadjax.models.activity.batches import Clips
from gadjax.models.activity.methods.layers import linear
from gadjax.models.relative.network import Ensemble
from gadjax.ops.frozen import freeze

_SURE = 6.0  # a logit


class Proposed(NamedTuple):
    actors: Float[Array, "T N D"]
    tokens: Float[Array, "T K D"]
    affinity: Float[Array, "N N"]
    """Log probabilities, which bias the attention among actors."""
    membership: Float[Array, "K N"]
    """Logits, which bias the grouping attention and the membership."""
    no_group: Float[Array, " K"]
    """A bias on each token's logit for that class."""


class Proposals(nnx.Module):
    def __init__(self, settings: ActivityModelSettings, rngs: nnx.Rngs) -> None:
        # It runs on the host. It is held here so that a checkpoint needs no other file.
        self.crowd = Ensemble(settings.crowd, rngs.params())
        freeze(self.crowd)
        self.actor = linear(4, settings.width, rngs)
        self.token = linear(settings.width + 2, settings.width, rngs)

    def __call__(self, clip: Clips, actors: Float[Array, "T N D"]) -> Proposed:
        assert clip.proposal is not None
        probability, seeds, speeds = map(jnp.asarray, clip.proposal)
        actors += self.actor(jnp.column_stack([jnp.arcsinh(10 * speeds), probability.max(1)]))

        seeds = (seeds & clip.seen).astype(float)
        size = seeds.sum(1, keepdims=True)
        # The mean probability that each person is with those members of each seed whom they are ever near.
        pull = seeds @ probability / jnp.maximum(seeds @ (probability > 0), 1)
        cohesion = (pull * seeds).sum(1, keepdims=True) / jnp.maximum(size, 1)
        about_seed = 3 * jnp.column_stack([jnp.log1p(size), cohesion])

        present_members = seeds * clip.present[:, None]
        mean_member = present_members @ actors / jnp.maximum(present_members.sum(-1, keepdims=True), 1)
        in_every_frame = jnp.broadcast_to(about_seed, (len(actors), *about_seed.shape))
        # Tokens with no seed share whoever is in none.
        spare = -jnp.log(jnp.maximum((size == 0).sum(), 1))
        return Proposed(
            actors,
            tokens=self.token(jnp.concatenate([mean_member, in_every_frame], -1)),
            affinity=jnp.log(probability + jnp.eye(len(probability)) + 0.02),
            membership=jnp.where(size > 0, jnp.where(seeds > 0, _SURE, _SURE * (pull - 1)), spare),
            no_group=jnp.where(size[:, 0] > 0, -_SURE, _SURE) / 2,
        )
