"""After Ehsanpour et al.: Joint (ECCV 2020), and JRDB-base (CVPR 2022), which builds on it."""

import jax
import jax.numpy as jnp
from flax import nnx
from jaxtyping import Array, Bool, Float

from data_pipelines.geometry.overlap import generalised_iou
from gadjax.models.activity.batches import ClipLabels, Clips
from gadjax.models.activity.losses import Criterion, masked_mean, weighted
from gadjax.models.activity.methods.attention import Attention, masked_softmax
from gadjax.models.activity.methods.base import Blueprint
from gadjax.models.activity.methods.clustering import ClusteringMethod, Relations
from gadjax.models.activity.methods.layers import centres_of, linear, mean_over_frames, offsets, unit

_HEADS = 8
_WEIGHTS = {"activity": 1, "action": 5, "edges": 2, "eigenvalue": 1, "count": 1}


class Joint(ClusteringMethod):
    def __init__(self, blueprint: Blueprint, rngs: nnx.Rngs) -> None:
        super().__init__(blueprint, rngs)
        settings = blueprint.settings
        width = settings.width
        if self.backbone is not None:
            self.crop_attention = Attention(self.backbone.channels, 1, self.dtype, rngs)
        self.projection = linear(width, _HEADS * width, rngs)
        self.sides = nnx.Param(jax.random.normal(rngs.params(), (2, _HEADS, width)) / width**0.5)

    def refine_crops(self, crops: Float[Array, "T N C y x"], dropout: nnx.Dropout) -> Float[Array, "T N C y x"]:
        cells = jax.lax.collapse(jax.lax.collapse(crops, 3), 0, 2).mT
        return crops + self.crop_attention(cells, cells, cells, dropout).mT.reshape(crops.shape)

    def read_clip(self, clip: Clips, dropout: nnx.Dropout) -> Relations:
        actors, near = mean_over_frames(self.actor_features(clip, dropout), clip.present), self._ever_near(clip)
        projected = self.projection(actors).reshape(len(actors), _HEADS, -1)
        own, other = jnp.einsum("shd,nhd->shn", self.sides[...], projected)
        logits = jax.nn.leaky_relu(own[:, :, None] + other[:, None], 0.2)
        received = jnp.einsum("hij,jhd->id", dropout(masked_softmax(logits, near)), projected) / _HEADS
        context = jnp.zeros(self.settings.width)
        if clip.frames is not None:
            context = mean_over_frames(
                self.memory_projection(jnp.mean(clip.frames, (1, 2)))[:, None], clip.real_frames[:, None]
            )[0]
        affinity = jax.nn.sigmoid(logits.mean(0))
        return Relations((affinity + affinity.T) / 2 * near, actors + jax.nn.elu(received), context)

    def _ever_near(self, clip: Clips) -> Bool[Array, "N N"]:
        return (self.near(clip) & clip.present[..., None]).any(0)

    def losses(
        self, outputs: Relations, clips: Clips, labels: ClipLabels, criterion: Criterion
    ) -> dict[str, Float[Array, " B"]]:
        return weighted(self._parts(outputs, clips, labels, criterion), _WEIGHTS)

    def _parts(
        self, outputs: Relations, clips: Clips, labels: ClipLabels, criterion: Criterion
    ) -> dict[str, Float[Array, " B"]]:
        together = (labels.members[..., None] & labels.members[:, :, None]).any(1)
        errors = -jnp.log(jnp.where(together, outputs.affinity, 1 - outputs.affinity) + 1e-6)
        judged = jax.vmap(self._ever_near)(clips) & ~jnp.eye(together.shape[1], dtype=bool)
        edges = masked_mean(jax.lax.collapse(errors, 1), jax.lax.collapse(judged, 1))
        return self.class_losses(outputs, clips, labels, criterion) | {"edges": edges}


class JrdbBase(Joint):
    def __init__(self, blueprint: Blueprint, rngs: nnx.Rngs) -> None:
        super().__init__(blueprint, rngs)
        settings = blueprint.settings
        # It starts with near and alike people together, since three weights move too slowly to find that.
        self.edge = nnx.Param(jnp.array([-0.2, -1.0, 0.5]))
        self.count_head = linear(settings.width, 1, rngs)

    def read_clip(self, clip: Clips, dropout: nnx.Dropout) -> Relations:
        relations, both = super().read_clip(clip, dropout), clip.present[:, None] & clip.present[..., None]
        directions = unit(relations.features)
        centres = centres_of(clip.boxes)
        round_the_seam = offsets(centres, clip.wraps) - offsets(centres, None)
        overlap = generalised_iou(clip.boxes[:, :, None] + jnp.tile(round_the_seam, 2), clip.boxes[:, None])
        apart = ((1 - overlap) / 2).sum(0, where=both) / jnp.maximum(both.sum(0), 1)
        unlike = (1 - directions @ directions.T) / 2
        affinity = jax.nn.sigmoid(10 * (self.edge[0] * unlike + self.edge[1] * apart + self.edge[2]))
        count = jax.nn.sigmoid(self.count_head(directions)[:, 0]).sum(where=clip.seen)
        return relations._replace(affinity=affinity * self._ever_near(clip), count_of_clusters=count)

    def _parts(
        self, outputs: Relations, clips: Clips, labels: ClipLabels, criterion: Criterion
    ) -> dict[str, Float[Array, " B"]]:
        assert outputs.count_of_clusters is not None
        seen = clips.seen
        members, identity = seen[:, None] & labels.members, jnp.eye(seen.shape[1])
        laplacian = identity * outputs.affinity.sum(-1, keepdims=True) - outputs.affinity
        # ‖L(I − eeᵀ)‖² = ‖L‖² − ‖Le‖², for a unit vector e.
        along = jnp.square(unit(members.astype(float)) @ laplacian).sum(-1)
        eigenvalue = along + jnp.exp(along - jnp.square(laplacian).sum((1, 2))[:, None])
        clusters = members.any(-1).sum(-1) + (seen & ~members.any(1)).sum(-1)
        return super()._parts(outputs, clips, labels, criterion) | {
            "eigenvalue": masked_mean(eigenvalue, members.any(-1)),
            "count": jnp.abs(outputs.count_of_clusters - clusters) / jnp.maximum(seen.sum(-1), 1),
        }
