"""The Café paper's model: the Grouping Transformer between the actors' features and the heads."""

import jax
import jax.numpy as jnp
from flax import nnx
from jaxtyping import Array, Float

from gadjax.models.activity.batches import Clips
from gadjax.models.activity.losses import Outputs
from gadjax.models.activity.methods.base import Blueprint
from gadjax.models.activity.methods.group_tokens import TokenMethod
from gadjax.models.activity.methods.proposals import Proposals
from gadjax.models.activity.methods.transformer import GroupingTransformer, position_code


class ActivityNetwork(TokenMethod):
    def __init__(self, blueprint: Blueprint, rngs: nnx.Rngs) -> None:
        super().__init__(blueprint, rngs)
        settings = blueprint.settings
        self.add_tokens(settings.width, rngs)
        self.transformer = GroupingTransformer(settings, self.dtype, rngs)
        self.add_heads(settings.width, blueprint.activities, rngs)
        self.proposals = Proposals(settings, rngs) if settings.proposals else None

    def box_inputs(self, boxes: Float[Array, "T N 4"]) -> Float[Array, "T N 4"]:
        inputs = super().box_inputs(boxes)
        # With no image to point into, a box's place and size would only help to learn scenes by heart.
        return 0 * inputs if self.proposals is not None and self.backbone is None else inputs

    def read_clip(self, clip: Clips, dropout: nnx.Dropout) -> Outputs:
        settings, actors, memory = self.settings, self.actor_features(clip, dropout), None
        if clip.frames is not None and settings.cross_attention:
            values = jax.lax.collapse(self.memory_projection(jnp.asarray(clip.frames)), 1, 3)
            memory = values + position_code(clip.frames.shape[1], clip.frames.shape[2], settings.width), values
        tokens = self.tokens_by_frame()
        proposed = None if self.proposals is None else self.proposals(clip, actors)
        if proposed is not None:
            actors, tokens = proposed.actors, tokens + proposed.tokens
        biases = None if proposed is None else (proposed.affinity, proposed.membership)
        actors, groups = self.transformer(
            actors, tokens, jnp.asarray(clip.present), self.near(clip), memory, dropout, biases
        )

        outputs = self.apply_heads(actors, groups, clip)
        if proposed is None:
            return outputs
        # The model learns by heart which proposals are false in training, so they count more after it.
        trust = 3 if dropout.deterministic else 1
        return outputs._replace(
            activity_logits=outputs.activity_logits.at[:, -1].add(trust * proposed.no_group),
            membership_logits=outputs.membership_logits + proposed.membership,
        )
