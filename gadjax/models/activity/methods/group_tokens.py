"""What the Grouping Transformer and ProGraD share: learned group tokens, the heads, and the Café paper's losses."""

import jax
from flax import nnx
from jaxtyping import Array, Float

from gadjax.models.activity.batches import ClipLabels, Clips
from gadjax.models.activity.decoding import ClipScores
from gadjax.models.activity.losses import Criterion, Outputs, clip_losses, weighted
from gadjax.models.activity.methods.base import Method
from gadjax.models.activity.methods.layers import linear, mean_over_frames, unit


class TokenMethod(Method[Outputs, ClipScores]):
    """A subclass adds the tokens and the heads, and passes actors and tokens through a transformer of its own."""

    def add_tokens(self, width: int, rngs: nnx.Rngs) -> None:
        self.tokens = nnx.Param(jax.random.normal(rngs.params(), (self.settings.tokens * self.settings.frames, width)))

    def add_heads(self, width: int, activities: int, rngs: nnx.Rngs) -> None:
        self.action_head = linear(width, self.settings.action_classes(activities), rngs)
        self.activity_head = linear(width, activities + 1, rngs)
        self.actor_projection = linear(width, width, rngs)
        self.group_projection = linear(width, width, rngs)

    @property
    def most_groups(self) -> int:
        return self.settings.tokens

    def tokens_by_frame(self) -> Float[Array, "T K D"]:
        """Each frame has tokens of its own."""
        return self.tokens[...].reshape(self.settings.tokens, self.settings.frames, -1).swapaxes(0, 1)

    def apply_heads(self, actors: Float[Array, "T N D"], groups: Float[Array, "T K D"], clip: Clips) -> Outputs:
        actors, groups = mean_over_frames(actors, clip.present), mean_over_frames(groups, clip.real_frames[:, None])
        affinity = self.group_projection(unit(groups)) @ self.actor_projection(unit(actors)).T
        return Outputs(self.action_head(actors), self.activity_head(groups), affinity, unit(actors))

    def losses(
        self, outputs: Outputs, clips: Clips, labels: ClipLabels, criterion: Criterion
    ) -> dict[str, Float[Array, " B"]]:
        parts = clip_losses(outputs, labels, clips.seen, criterion)
        return weighted(parts, {name: getattr(criterion.settings, name) for name in parts})

    def scores(self, outputs: Outputs, clips: Clips) -> ClipScores:
        return ClipScores(
            membership=jax.nn.softmax(outputs.membership_logits, axis=1),
            activity=self.probabilities(outputs.activity_logits),
            action=self.probabilities(outputs.action_logits),
            seen=clips.seen,
        )

    @staticmethod
    def clip_scores(scores: ClipScores, clusters: int | None) -> ClipScores:
        return scores
