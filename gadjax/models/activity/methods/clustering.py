"""What ARG, Joint and JRDB-base share: they cluster an affinity matrix, and classify each cluster's pooled features."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx
from jaxtyping import Array, Bool, Float
from scipy.special import expit, softmax

from gadjax.grouping.spectral import spectral_labels
from gadjax.models.activity.batches import ClipLabels, Clips
from gadjax.models.activity.decoding import ClipScores
from gadjax.models.activity.losses import Criterion, action_loss, group_loss
from gadjax.models.activity.methods.base import Blueprint, Method
from gadjax.models.activity.methods.layers import centres_of, linear, mean_over_frames, offsets

_TIE_BREAK = 1e-4


class Relations(NamedTuple):
    affinity: Float[Array, "B N N"]
    """Symmetric, from 0 to 1."""
    features: Float[Array, "B N D"]
    context: Float[Array, "B D"]
    """What every group's feature adds."""
    count_of_clusters: Float[Array, " B"] | None = None


class RelationScores(NamedTuple):
    relations: Relations
    activity_head: tuple[Float[Array, "B D C"], Float[Array, "B C"]]
    """A cluster is only known on the host, so the head goes there too."""
    action: Float[Array, "B N C+1"]
    seen: Bool[Array, "B N"]


class ClusteringMethod(Method[Relations, RelationScores]):
    def __init__(self, blueprint: Blueprint, rngs: nnx.Rngs) -> None:
        super().__init__(blueprint, rngs)
        settings = blueprint.settings
        self.action_head = linear(settings.width, settings.action_classes(blueprint.activities), rngs)
        # A cluster is always a group, so the last class is only there to keep every method's heads alike.
        self.activity_head = linear(settings.width, blueprint.activities + 1, rngs)

    def class_losses(
        self, relations: Relations, clips: Clips, labels: ClipLabels, criterion: Criterion
    ) -> dict[str, Float[Array, " B"]]:
        """Activities are learned from the true groups."""
        seen = clips.seen
        members = seen[:, None] & labels.members
        pooled = jnp.where(members[..., None], relations.features[:, None], -1e4).max(2) * members.any(-1)[..., None]
        logits = self.activity_head(pooled + relations.context[:, None])[..., :-1]
        labels = labels._replace(members=members)
        return {
            "action": action_loss(self.action_head(relations.features), labels, seen, criterion),
            "activity": group_loss(logits, labels, criterion),
        }

    def scores(self, relations: Relations, clips: Clips) -> RelationScores:
        assert self.activity_head.bias is not None
        head = self.activity_head.kernel[...][:, :-1], self.activity_head.bias[...][:-1]
        head = jax.tree.map(lambda array: jnp.broadcast_to(array, (len(clips.present), *array.shape)), head)
        # With fewer clusters than unconnected parts, the nearest should merge, and not whoever is listed first.
        apart = jax.vmap(offsets)(jax.vmap(mean_over_frames)(centres_of(clips.boxes), clips.present), clips.wraps)
        affinity = relations.affinity + _TIE_BREAK * jnp.exp(-jnp.linalg.norm(apart, axis=-1))
        action = self.probabilities(self.action_head(relations.features))
        return RelationScores(relations._replace(affinity=affinity), head, action, clips.seen)

    def clip_scores(self, scores: RelationScores, clusters: int | None) -> ClipScores:
        relations, (kernel, bias), action, seen = jax.tree.map(np.asarray, scores)
        if not seen.any():
            return ClipScores(np.zeros((0, len(seen))), np.zeros((0, len(bias) + 1)), action, seen)
        if clusters is None and relations.count_of_clusters is not None:
            clusters = max(round(float(relations.count_of_clusters)), 1)
        labels = np.full(len(seen), -1)
        labels[seen] = spectral_labels(relations.affinity[seen][:, seen], clusters)
        membership = labels == np.unique(labels[seen])[:, None]
        pooled = np.where(membership[..., None], relations.features, -np.inf).max(1)
        logits = (pooled + relations.context) @ kernel + bias
        activity = expit(logits) if self.settings.multi_label else softmax(logits, axis=1)
        never_no_group = np.pad(activity, ((0, 0), (0, 1)))
        return ClipScores(membership.astype(np.float32), never_no_group, action, seen)
