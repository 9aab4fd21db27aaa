"""After Wu et al., "Learning Actor Relation Graphs for Group Activity Recognition", CVPR 2019."""

import jax
import jax.numpy as jnp
from flax import nnx
from jaxtyping import Array, Float

from gadjax.models.activity.batches import ClipLabels, Clips
from gadjax.models.activity.losses import Criterion, weighted
from gadjax.models.activity.methods.base import Blueprint
from gadjax.models.activity.methods.clustering import ClusteringMethod, Relations
from gadjax.models.activity.methods.layers import mean_over_frames
from gadjax.models.activity.methods.relation_graphs import RelationGraphs

_GRAPHS = 4


class ActorRelationGraphs(ClusteringMethod, RelationGraphs):
    """It inherits the graphs' layers, since stored models have them under its own name."""

    def __init__(self, blueprint: Blueprint, rngs: nnx.Rngs) -> None:
        ClusteringMethod.__init__(self, blueprint, rngs)
        width = blueprint.settings.width
        RelationGraphs.__init__(self, _GRAPHS, width, cue_width=width, relation_width=width, rngs=rngs)
        if blueprint.settings.similarity_graphs:
            # No loss tells the graphs who is together. With φ = θ they start by linking people who look alike.
            self.phi.kernel[...] = jnp.copy(self.theta.kernel[...])

    def read_clip(self, clip: Clips, dropout: nnx.Dropout) -> Relations:
        (frames, people), width = clip.present.shape, self.settings.width
        nodes = jax.lax.collapse(self.actor_features(clip, dropout), 0, 2)
        if self.settings.similarity_graphs:
            # As in ARG's own program. Unnormalised features saturate the softmax, which then gets no gradient.
            nodes = jax.nn.relu(jax.nn.standardize(nodes))
        near = self.near(clip._replace(boxes=clip.boxes.reshape(1, -1, 4), present=clip.present.reshape(1, -1)))
        graphs = self.relate(nodes, near)
        nodes += dropout(self.convolve(graphs, nodes))
        affinity = mean_over_frames(graphs.mean(0).reshape(frames, people, frames, people).sum(2), clip.present)
        features = mean_over_frames(nodes.reshape(frames, people, width), clip.present)
        affinity = (affinity + affinity.T) / 2
        if self.settings.similarity_graphs:
            affinity = _relative_to_self(affinity)
        return Relations(affinity, features, jnp.zeros(width))

    def losses(
        self, outputs: Relations, clips: Clips, labels: ClipLabels, criterion: Criterion
    ) -> dict[str, Float[Array, " B"]]:
        return weighted(self.class_losses(outputs, clips, labels, criterion), {"action": 1, "activity": 1})


def _relative_to_self(affinity: Float[Array, "N N"]) -> Float[Array, "N N"]:
    """The softmax gives each of k lookalikes 1/k. To count the clusters, the spectrum needs them near 1."""
    scale = jax.lax.rsqrt(jnp.maximum(jnp.diagonal(affinity), 1e-12))
    return jnp.minimum(scale[:, None] * affinity * scale, 1)
