"""The paper's four losses (section 4.2), each as one value for each clip."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, Bool, Float, Int

from gadjax.config.activity import LossSettings
from gadjax.models.activity.batches import ClipLabels
from gadjax.ops.arrays import Tensor
from gadjax.ops.matching import hungarian_match
from gadjax.ops.precision import true_float32

# Stands for minus infinity in a log-sum-exp, whose gradient would be NaN where every term is left out.
_LEFT_OUT = -1e30


class Outputs(NamedTuple):
    action_logits: Float[Array, "B N C+1"]
    activity_logits: Float[Array, "B K C+1"]
    membership_logits: Float[Array, "B K N"]
    """Their softmax over K is each actor's distribution over group tokens (eq. 6)."""
    actor_embeddings: Float[Array, "B N D"]
    """Of unit length."""


@dataclass(frozen=True)
class Criterion:
    """The losses' settings, with what they need to know of the training set. The default is the paper's."""

    settings: LossSettings = dataclasses.field(default_factory=LossSettings)
    activity_weights: tuple[float, ...] = ()
    """With none, every activity weighs 1."""

    def class_weights(self, classes: int) -> Float[Array, " C+1"]:
        return jnp.array([*(self.activity_weights or [1.0] * (classes - 1)), self.settings.no_group_weight])


_PAPERS_CRITERION = Criterion()


def weighted(parts: dict[str, Array], weights: Mapping[str, float]) -> dict[str, Array]:
    return {"loss": jnp.stack([weights[name] * part for name, part in parts.items()]).sum(0), **parts}


def masked_mean(values: Float[Array, "B N"], counted: Bool[Tensor, "B N"]) -> Float[Array, " B"]:
    return values.sum(-1, where=counted) / jnp.maximum(counted.sum(-1), 1)


def class_loss(
    logits: Float[Array, "B X C+1"],
    belongs: Bool[Tensor, "B X G"],
    activity: Int[Tensor, "B G"] | Bool[Tensor, "B G C"],
    criterion: Criterion = _PAPERS_CRITERION,
) -> Float[Array, "B X"]:
    """Cross-entropy against the activity of each actor's or token's group, or else the last class, "no group"."""
    if activity.dtype == bool:
        return _multi_label_loss(logits, belongs, activity, criterion)
    classes = jnp.where(belongs.any(-1), (belongs * activity[:, None]).sum(-1), logits.shape[-1] - 1)
    loss = optax.softmax_cross_entropy_with_integer_labels(logits, classes)
    return _focal(loss, criterion) * criterion.class_weights(logits.shape[-1])[classes]


def _multi_label_loss(
    logits: Float[Array, "B X C+1"], belongs: Bool[Tensor, "B X G"], named: Bool[Tensor, "B G C"], criterion: Criterion
) -> Float[Array, "B X"]:
    """It sums each class's binary cross-entropy. Where there is no group, only the class "no group" is judged."""
    in_a_group, weights = belongs.any(-1), criterion.class_weights(named.shape[-1] + 1)
    of_activities, of_no_group = jnp.split(logits, [named.shape[-1]], axis=-1)
    targets = (belongs[..., None] & named[:, None]).any(2)
    activities = (_binary_loss(of_activities, targets, criterion) * weights[:-1]).sum(-1)
    no_group = _binary_loss(of_no_group, ~in_a_group[..., None], criterion).sum(-1)
    return jnp.where(in_a_group, activities + no_group, weights[-1] * no_group)


def _binary_loss(logits: Float[Array, "*S"], targets: Bool[Tensor, "*#S"], criterion: Criterion) -> Float[Array, "*S"]:
    return _focal(optax.sigmoid_binary_cross_entropy(logits, targets), criterion)


def _focal(loss: Float[Array, "*S"], criterion: Criterion) -> Float[Array, "*S"]:
    gamma = criterion.settings.focal_gamma
    return loss * jnp.maximum(-jnp.expm1(-loss), 1e-12) ** gamma if gamma else loss


def action_loss(
    logits: Float[Array, "B N A"], labels: ClipLabels, actors: Bool[Tensor, "B N"], criterion: Criterion
) -> Float[Array, " B"]:
    """Where the labels have no actions, a person's target is their group's activity."""
    if labels.actions is None:
        return masked_mean(class_loss(logits, labels.members.swapaxes(1, 2), labels.activity, criterion), actors)
    return masked_mean(_binary_loss(logits, labels.actions, criterion).sum(-1), actors & labels.actions.any(-1))


def group_loss(logits: Float[Array, "B G C"], labels: ClipLabels, criterion: Criterion) -> Float[Array, " B"]:
    """The logits are those of the true groups, in their order."""
    clips, groups, _ = logits.shape
    each_its_own = jnp.broadcast_to(jnp.eye(groups, dtype=bool), (clips, groups, groups))
    return masked_mean(class_loss(logits, each_its_own, labels.activity, criterion), labels.members.any(-1))


def _activity_probability(logits: Float[Array, "B K C+1"], labels: ClipLabels) -> Float[Array, "B K G"]:
    """Each token gives each true group's activity this probability, or the mean over its several."""
    if labels.activity.dtype != bool:
        return jnp.take_along_axis(jax.nn.softmax(logits), labels.activity[:, None], axis=-1)
    shares = labels.activity / jnp.maximum(labels.activity.sum(-1, keepdims=True), 1)
    return jax.nn.sigmoid(-logits[..., -1:]) * (jax.nn.sigmoid(logits[..., :-1]) @ shares.mT)


def match_groups(
    outputs: Outputs, labels: ClipLabels, actors: Bool[Tensor, "B N"], criterion: Criterion = _PAPERS_CRITERION
) -> Bool[Array, "B K G"]:
    """Pairs of tokens and true groups (eq. 4). With more groups than tokens, the costliest stay unmatched."""
    probability = _activity_probability(outputs.activity_logits, labels)
    errors = jax.nn.softmax(outputs.membership_logits, axis=1)[:, :, None] - labels.members[:, None]
    distance = jnp.sqrt(jnp.square(errors).sum(-1, where=actors[:, None, None]))
    settings = criterion.settings
    costs = settings.membership_cost * distance - settings.activity_cost * probability
    return hungarian_match(costs, jnp.any(labels.members, -1), settings.matcher)


def membership_loss(
    logits: Float[Array, "B K N"], targets: Bool[Array, "B K N"], actors: Bool[Tensor, "B N"]
) -> Float[Array, " B"]:
    """Binary cross-entropy (eq. 8). For the likeliest token, 1 − p is the others' sum, which never rounds to 0."""
    log_inside = jax.nn.log_softmax(logits, axis=1)
    is_top = jnp.arange(logits.shape[1])[:, None] == logits.argmax(1, keepdims=True)
    beside_top = jax.nn.logsumexp(jnp.where(is_top, _LEFT_OUT, log_inside), axis=1, keepdims=True)
    log_outside = jnp.where(is_top, beside_top, jnp.log1p(-jnp.exp(jnp.where(is_top, _LEFT_OUT, log_inside))))
    return masked_mean(-jnp.where(targets, log_inside, log_outside).mean(1), actors)


@true_float32
def consistency_loss(
    embeddings: Float[Array, "B N D"], members: Bool[Tensor, "B G N"], actors: Bool[Tensor, "B N"], temperature: float
) -> Float[Array, " B"]:
    """Each actor's embedding should be closer to its group mates' than to anyone else's (eq. 9)."""
    similarity = jnp.einsum("bnd,bmd->bnm", embeddings, embeddings) / temperature
    others = actors[:, None] & ~jnp.eye(actors.shape[1], dtype=bool)
    mates = others & (members[..., None] & members[:, :, None]).any(1)
    among_others, among_mates = (
        jax.nn.logsumexp(jnp.where(mask, similarity, _LEFT_OUT), -1) for mask in (others, mates)
    )
    return masked_mean(among_others - among_mates, jnp.any(mates, -1))


def clip_losses(
    outputs: Outputs, labels: ClipLabels, actors: Bool[Tensor, "B N"], criterion: Criterion = _PAPERS_CRITERION
) -> dict[str, Float[Array, " B"]]:
    """`actors` marks those who are present in a sampled frame. Nobody else counts, as a member or otherwise."""
    labels = labels._replace(members=labels.members & actors[:, None])
    matches = match_groups(outputs, labels, actors, criterion)
    targets = (matches[..., None] & labels.members[:, None]).any(2)
    return {
        "action": action_loss(outputs.action_logits, labels, actors, criterion),
        "activity": class_loss(outputs.activity_logits, matches, labels.activity, criterion).mean(-1),
        "membership": membership_loss(outputs.membership_logits, targets, actors),
        "consistency": consistency_loss(
            outputs.actor_embeddings, labels.members, actors, criterion.settings.temperature
        ),
    }
