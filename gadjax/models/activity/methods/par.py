"""PAR: Han et al., "Panoramic Human Activity Recognition", ECCV 2022. docs/par.md lists the differences."""

import math
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx
from jaxtyping import Array, Bool, Float

from gadjax.grouping.eigengap import eigengap_labels
from gadjax.models.activity.batches import ClipLabels, Clips
from gadjax.models.activity.decoding import ClipScores
from gadjax.models.activity.losses import Criterion, action_loss, group_loss, masked_mean, weighted
from gadjax.models.activity.methods.base import Blueprint, Method
from gadjax.models.activity.methods.layers import layer_norm, linear, mean_over_frames
from gadjax.models.activity.methods.par_geometry import CODE_WIDTH, MAP_WIDTH, foot_geometry
from gadjax.models.activity.methods.par_layers import AttentionPool, HiddenLayers
from gadjax.models.activity.methods.relation_graphs import RelationGraphs
from gadjax.ops.arrays import Tensor
from gadjax.ops.precision import true_float32
from gadjax.ops.roi_align import roi_align

_WEIGHTS = {"action": 5, "relation": 4, "activity": 3}
_NARROWING = 4
"""The relations' projections and the heads' last hidden layers are this many times narrower than the model."""


class RelatedPeople(NamedTuple):
    features: Float[Array, "B N D"]
    relation: Float[Array, "B N N"]
    """This is the paper's R, from 0 to 1. It is not symmetric."""
    seen: Bool[Array, "B N"]
    head_dropout: Float[Array, "B 2 N d"]
    """The heads run only once the groups are known, so the factors of their dropout are drawn ahead."""


class PanoramicActivity(Method[RelatedPeople, RelatedPeople]):
    def __init__(self, blueprint: Blueprint, rngs: nnx.Rngs) -> None:
        super().__init__(blueprint, rngs)
        width, heads = self.settings.width, self.settings.heads
        narrow = width // _NARROWING
        self.graphs = RelationGraphs(heads, width, cue_width=CODE_WIDTH + width, relation_width=narrow, rngs=rngs)
        self.members_pool, self.people_pool, self.groups_pool = (
            AttentionPool(heads, width, narrow, rngs) for _ in range(3)
        )
        self.person_layers, self.group_layers = (HiddenLayers(width, narrow, rngs) for _ in range(2))
        self.action_head = linear(narrow, self.settings.action_classes(blueprint.activities), rngs)
        # A cluster is always a group, so the last class is only there to keep every method's heads alike.
        self.activity_head = linear(narrow, blueprint.activities + 1, rngs)
        if self.settings.multi_label:
            # Most labels are rare. From even odds, a short schedule is spent on learning that.
            for head in (self.action_head, self.activity_head):
                head.bias = nnx.Param(jnp.full(head.out_features, -math.log(head.out_features), jnp.float32))

    def add_feature_layers(self, rngs: nnx.Rngs) -> None:
        """Without pixels, a person's feature embeds their position code."""
        inputs = CODE_WIDTH if self.backbone is None else self.backbone.channels * self.settings.crop_size**2
        self.embedding = linear(inputs, self.settings.width, rngs, self.dtype)
        self.embedding_norm = layer_norm(self.settings.width, rngs)

    def read_clip(self, clip: Clips, dropout: nnx.Dropout) -> RelatedPeople:
        """Each frame is read alone, and a clip of several gets their means."""
        if clip.aspect is None:
            raise ValueError("PAR measures distances in the image, so it needs Clips.aspect.")
        boxes, present = jnp.asarray(clip.boxes), jnp.asarray(clip.present)
        geometry = foot_geometry(boxes, clip.aspect, clip.wraps)
        inputs = geometry.code
        if clip.frames is not None:
            crops = jax.vmap(roi_align, (0, 0, None))(jnp.asarray(clip.frames), boxes, self.settings.crop_size)
            inputs = jax.lax.collapse(crops, 2)
        people = jax.nn.relu(self.embedding_norm(self.embedding(inputs)))

        near = (geometry.distance <= self.settings.distance_limit * MAP_WIDTH) & present[:, None]
        graphs = jax.vmap(self.graphs.relate)(jnp.concatenate([geometry.code, people], -1), near)
        people += jax.vmap(self.graphs.convolve)(graphs, people)
        relation, both = (graphs.mean(1) + geometry.closeness) / 2, present[:, None] & present[..., None]
        return RelatedPeople(
            features=dropout(mean_over_frames(people, present)),
            relation=relation.sum(0, where=both) / jnp.maximum(both.sum(0), 1),
            seen=clip.seen,
            head_dropout=dropout(jnp.ones((2, present.shape[1], self.activity_head.in_features))),
        )

    def logits(
        self, people: RelatedPeople, members: Bool[Tensor, "G N"]
    ) -> tuple[Float[Array, "N A"], Float[Array, "G C"]]:
        """These are one clip's actions and activities. Both see the whole scene, which depends on its groups."""
        groups = self.members_pool(people.features, members)
        is_a_group = members.sum(-1) >= self.settings.min_group_size
        scene = self.people_pool(people.features, people.seen[None]) + self.groups_pool(groups, is_a_group[None])
        for_people, for_groups = people.head_dropout
        actions = self.action_head(for_people * self.person_layers(people.features + scene))
        activities = self.activity_head(for_groups[: len(groups)] * self.group_layers(groups + scene))
        return actions, activities[:, :-1]

    def losses(
        self, outputs: RelatedPeople, clips: Clips, labels: ClipLabels, criterion: Criterion
    ) -> dict[str, Float[Array, " B"]]:
        """The heads learn from the true groups."""
        seen = clips.seen
        labels = labels._replace(members=labels.members & seen[:, None])
        actions, activities = jax.vmap(self.logits)(outputs, labels.members)
        together = (labels.members[..., None] & labels.members[:, :, None]).any(1) | jnp.eye(seen.shape[1], dtype=bool)
        errors = -jnp.log(jnp.where(together, outputs.relation, 1 - outputs.relation) + 1e-6)
        parts = {
            "action": action_loss(actions, labels, seen, criterion),
            "activity": group_loss(activities, labels, criterion),
            "relation": masked_mean(jax.lax.collapse(errors, 1), jax.lax.collapse(seen[:, None] & seen[..., None], 1)),
        }
        if self.settings.multi_label:  # PAR's weights are for means over the classes
            parts["action"] /= actions.shape[-1]
            parts["activity"] /= activities.shape[-1]
        return weighted(parts, _WEIGHTS)

    def scores(self, outputs: RelatedPeople, clips: Clips) -> RelatedPeople:
        return outputs

    def clip_scores(self, scores: RelatedPeople, clusters: int | None) -> ClipScores:
        seen, relation = np.asarray(scores.seen), np.asarray(scores.relation)
        labels = np.full(len(seen), -1)
        labels[seen] = eigengap_labels((relation + relation.T)[seen][:, seen] / 2, clusters)
        # Every clip gets as many rows as it has room for people, so that one program serves them all.
        members = labels == np.arange(len(seen))[:, None]
        action, activity = jax.device_get(_probabilities(self, scores, members))
        used = members.any(1)
        never_no_group = np.pad(activity[used], ((0, 0), (0, 1)))
        return ClipScores(members[used].astype(np.float32), never_no_group, action, seen)


@jax.jit
@true_float32
def _probabilities(
    network: PanoramicActivity, people: RelatedPeople, members: Bool[Tensor, "G N"]
) -> tuple[Float[Array, "N A"], Float[Array, "G C"]]:
    actions, activities = network.logits(people, members)
    return network.probabilities(actions), network.probabilities(activities)
