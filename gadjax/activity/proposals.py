"""`model.relative`: the Grouping Transformer's tokens start from groups that relative position and motion propose.

Learned tokens alone must find out from the labels how to share the people out, and a few sequences can't teach that.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import optax
from flax import nnx
from jaxtyping import Array, Bool, Float

from gadjax.activity.method import Clips, Neighbours, NetworkSettings, linear
from gadjax.relative.graph import LOG_SECONDS
from gadjax.relative.network import Ensemble

_MEMBERS, _PAIR_WIDTH, _ROUNDS, _PAIR_DROPOUT = 2, 32, 2, 0.1
_TOGETHER = 0.4
_SURE = 6.0  # a logit


class Proposed(NamedTuple):
    actors: Float[Array, "T N D"]
    tokens: Float[Array, "T K D"]
    affinity: Float[Array, "N N"]
    """Log chances, which bias the attention among actors."""
    membership: Float[Array, "K N"]
    """Logits, which bias the grouping attention and the membership."""
    pair_logits: Float[Array, "M rounds+1 E"]


class Proposals(nnx.Module):
    def __init__(self, settings: NetworkSettings, rngs: nnx.Rngs) -> None:
        self.count, self.min_size = settings.tokens, settings.min_group_size
        self.pairs = Ensemble(_MEMBERS, _PAIR_WIDTH, _ROUNDS, _PAIR_DROPOUT, rngs.params())
        self.actor = linear(_PAIR_WIDTH + 1, settings.width, rngs)
        self.token = linear(settings.width + 2, settings.width, rngs)

    def __call__(self, clip: Clips, actors: Float[Array, "T N D"], dropout: nnx.Dropout) -> Proposed:
        assert clip.neighbours is not None
        (evidence, links, people), seen = clip.neighbours, clip.present.any(0)
        key = None if dropout.deterministic or dropout.rngs is None else dropout.rngs()
        state = self.pairs.describe(evidence, key)
        logits = self.pairs.judge(state, links)

        ends = jax.nn.one_hot(people.T, len(seen)) * (links.real & seen[people].all(1))[:, None]
        chance, judged = (ends[0].T @ (value * ends[1]) for value in (jax.nn.sigmoid(logits[:, -1]).mean(0)[:, None], 1))
        chance, judged = jax.lax.stop_gradient((chance + chance.T, judged + judged.T))
        seeds = _seeds(chance, judged, seen, self.count, self.min_size)

        surroundings = ends.sum(0).T @ jax.lax.stop_gradient(state[0]) / jnp.maximum(judged.sum(1), 1)[:, None]
        actors += self.actor(jnp.column_stack([dropout(surroundings), chance.max(1)]))
        size, pull = seeds.sum(1, keepdims=True), seeds @ chance / jnp.maximum(seeds @ judged, 1)
        about = jnp.column_stack([jnp.log1p(size), (pull * seeds).sum(1, keepdims=True) / jnp.maximum(size, 1)])
        weights = seeds * clip.present[:, None]
        content = weights @ actors / jnp.maximum(weights.sum(-1, keepdims=True), 1)
        tokens = self.token(jnp.concatenate([content, jnp.broadcast_to(3 * about, (len(actors), *about.shape))], -1))
        # Tokens with no seed share whoever is in none.
        spare = -jnp.log(jnp.maximum((size == 0).sum(), 1))
        membership = jnp.where(size > 0, jnp.where(seeds > 0, _SURE, _SURE * (pull - 1)), spare)
        return Proposed(actors, tokens, jnp.log(chance + jnp.eye(len(seen)) + 0.02), membership, logits)

    @staticmethod
    def loss(
        logits: Float[Array, "M rounds+1 E"], neighbours: Neighbours, members: Bool[Array, "G N"]
    ) -> Float[Array, ""]:
        """Each of a large group's many pairs weighs less, and so does a pair that comes up in many frames."""
        shared = members[:, neighbours.people].all(-1) & neighbours.links.real
        weight = jnp.maximum(members.sum(1) @ shared.astype(int) - 1, 1) ** -0.5 * neighbours.links.real
        weight *= 3 * jnp.exp(-neighbours.evidence.summary[:, LOG_SECONDS])
        errors = optax.sigmoid_binary_cross_entropy(logits, shared.any(0)) * weight
        return errors.mean((0, 1)).sum() / jnp.maximum(neighbours.links.real.sum(), 32)


def _seeds(
    chance: Float[Array, "N N"], judged: Float[Array, "N N"], seen: Bool[Array, " N"], count: int, min_size: int
) -> Float[Array, "K N"]:
    """Average linkage over the judged pairs, and then the `count` largest clusters."""
    people = len(seen)

    def means(links: Float[Array, "2 N N"]) -> Float[Array, "N N"]:
        return jnp.triu(links[0] / jnp.maximum(links[1], 1), 1)

    def merge(state: tuple[Array, Array]) -> tuple[Array, Array]:
        links, label = state
        kept, gone = jnp.divmod(means(links).argmax(), people)
        links = links.at[:, kept].add(links[:, gone]).at[:, gone].set(0)
        links = links.at[:, :, kept].add(links[:, :, gone]).at[:, :, gone].set(0)
        return links, jnp.where(label == gone, kept, label)

    start = jnp.stack([chance, judged]), jnp.arange(people)
    label = jax.lax.while_loop(lambda state: means(state[0]).max() >= _TOGETHER, merge, start)[1]
    clusters = (label == jnp.arange(max(people, count))[:, None]) & seen
    sizes, largest = jax.lax.top_k(clusters.sum(1), count)
    return (clusters[largest] & (sizes >= min_size)[:, None]).astype(float)
