"""The paper's four losses (section 4.2), each as one value for each clip."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, Bool, Float, Int

from gadjax.activity.network import Outputs
from gadjax.ops.matching import hungarian_match

_TEMPERATURE = 0.2
# Stands for minus infinity in a log-sum-exp, whose gradient would be NaN where every term is left out.
_LEFT_OUT = -1e30


class Labels(NamedTuple):
    members: Bool[Array, "B G N"]
    """A row with no member is padding."""
    activity: Int[Array, "B G"]


def _mean(values: Float[Array, "B N"], counted: Bool[Array, "B N"]) -> Float[Array, " B"]:
    return values.sum(-1, where=counted) / jnp.maximum(counted.sum(-1), 1)


def _cross_entropy(
    logits: Float[Array, "B X C+1"], belongs: Bool[Array, "B X G"], activity: Int[Array, "B G"]
) -> Float[Array, "B X"]:
    """Against the activity of the group that each actor or token belongs to, or else the last class, "no group"."""
    classes = jnp.where(belongs.any(-1), (belongs * activity[:, None]).sum(-1), logits.shape[-1] - 1)
    return optax.softmax_cross_entropy_with_integer_labels(logits, classes)


def match_groups(outputs: Outputs, labels: Labels, actors: Bool[Array, "B N"]) -> Bool[Array, "B K G"]:
    """Pairs of tokens and true groups (eq. 4). With more groups than tokens, the costliest stay unmatched."""
    probability = jnp.take_along_axis(jax.nn.softmax(outputs.activity_logits), labels.activity[:, None], axis=-1)
    errors = jax.nn.softmax(outputs.membership_logits, axis=1)[:, :, None] - labels.members[:, None]
    distance = jnp.sqrt(jnp.square(errors).sum(-1, where=actors[:, None, None]))
    return hungarian_match(distance - probability, labels.members.any(-1))


def membership_loss(
    logits: Float[Array, "B K N"], targets: Bool[Array, "B K N"], actors: Bool[Array, "B N"]
) -> Float[Array, " B"]:
    """Binary cross-entropy (eq. 8). log(1 − p) is the log of the other tokens' sum, which stays finite as p nears 1."""
    log_inside = jax.nn.log_softmax(logits, axis=1)
    others = ~jnp.eye(logits.shape[1], dtype=bool)[..., None]
    log_outside = jax.nn.logsumexp(jnp.where(others, log_inside[:, None], _LEFT_OUT), axis=2)
    return _mean(-jnp.where(targets, log_inside, log_outside).mean(1), actors)


def consistency_loss(
    embeddings: Float[Array, "B N D"], members: Bool[Array, "B G N"], actors: Bool[Array, "B N"]
) -> Float[Array, " B"]:
    """Each actor's embedding should be closer to its group mates' than to anyone else's (eq. 9)."""
    similarity = jnp.einsum("bnd,bmd->bnm", embeddings, embeddings) / _TEMPERATURE
    others = actors[:, None] & ~jnp.eye(actors.shape[1], dtype=bool)
    mates = others & (members[..., None] & members[:, :, None]).any(1)
    among_others, among_mates = (
        jax.nn.logsumexp(jnp.where(mask, similarity, _LEFT_OUT), -1) for mask in (others, mates)
    )
    return _mean(among_others - among_mates, mates.any(-1))


def clip_losses(outputs: Outputs, labels: Labels, actors: Bool[Array, "B N"]) -> dict[str, Float[Array, " B"]]:
    """`actors` marks those who are present in a sampled frame. Nobody else counts, as a member or otherwise."""
    labels = labels._replace(members=labels.members & actors[:, None])
    matches = match_groups(outputs, labels, actors)
    targets = (matches[..., None] & labels.members[:, None]).any(2)
    return {
        "action": _mean(_cross_entropy(outputs.action_logits, labels.members.swapaxes(1, 2), labels.activity), actors),
        "activity": _cross_entropy(outputs.activity_logits, matches, labels.activity).mean(-1),
        "membership": membership_loss(outputs.membership_logits, targets, actors),
        "consistency": consistency_loss(outputs.actor_embeddings, labels.members, actors),
    }
