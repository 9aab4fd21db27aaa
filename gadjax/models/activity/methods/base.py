"""What the Grouping Transformer and the baselines share: their inputs, and the features of people and frames."""

import abc
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from flax import nnx
from jaxtyping import Array, Bool, Float, Key

from gadjax.backbones.base import Backbone
from gadjax.backbones.batch_norm import Population
from gadjax.config.activity import ActivityModelSettings
from gadjax.models.activity.batches import ClipLabels, Clips
from gadjax.models.activity.decoding import ClipScores
from gadjax.models.activity.losses import Criterion
from gadjax.models.activity.methods.layers import centres_of, linear, offsets
from gadjax.ops.dealing import Peers
from gadjax.ops.precision import true_float32
from gadjax.ops.roi_align import roi_align


class Blueprint(NamedTuple):
    """What every method is built from."""

    settings: ActivityModelSettings
    activities: int
    backbone: Backbone | None
    dtype: str
    """The type that the backbone and the wide layers compute in."""


class Method[Predicted, Scored](nnx.Module):
    """A subclass sees one clip at a time in `read_clip`: there, no array of `Clips` has its B axis.

    `Predicted` is what it computes for a batch of clips, and takes its losses from. `Scored` is what it sends to the
    host, to find the groups there.

    Its heads over the activities should be named `action_head` and `activity_head`, with "no group" last. An activity
    then keeps its weights by name in fine-tuning.
    """

    def __init_subclass__(cls, **options: bool) -> None:
        """Users call these two from their own programs, so each method's own gets true float32 products."""
        super().__init_subclass__(**options)
        for name in {"losses", "scores"} & vars(cls).keys():
            setattr(cls, name, true_float32(vars(cls)[name]))

    def __init__(self, blueprint: Blueprint, rngs: nnx.Rngs) -> None:
        self.settings, self.backbone, self.dtype = blueprint.settings, blueprint.backbone, blueprint.dtype
        self.add_feature_layers(rngs)

    def add_feature_layers(self, rngs: nnx.Rngs) -> None:
        """These bring crops, boxes and feature maps to the model's width."""
        width = self.settings.width
        if self.backbone is not None:
            self.crop_embedding = linear(self.backbone.channels * self.settings.crop_size**2, width, rngs, self.dtype)
            self.memory_projection = linear(self.backbone.channels, width, rngs, self.dtype)
        self.box_embedding = nnx.List(linear(inputs, width, rngs) for inputs in (4, width, width))

    @property
    def most_groups(self) -> int | None:
        """How many groups a clip can hold, where the method limits that."""
        return None

    @true_float32
    def __call__(self, clips: Clips, keys: Key[Array, " B"] | None = None, peers: Peers | None = None) -> Predicted:
        """With a dropout key for each clip, it runs in training mode."""
        if self.backbone is not None and clips.frames is not None and clips.frames.dtype == jnp.uint8:
            learns = keys is not None and not self.settings.stores_maps
            population = Population(jnp.ravel(clips.real_frames), peers) if learns else None
            maps = self.backbone(jax.lax.collapse(jnp.asarray(clips.frames), 0, 2), population)
            clips = clips._replace(frames=maps.reshape(*clips.real_frames.shape, *maps.shape[1:]))
        elif clips.frames is not None:
            clips = clips._replace(frames=clips.frames.astype(self.dtype))

        def read(clip: Clips, key: Key[Array, ""] | None) -> Predicted:
            rngs = None if key is None else nnx.Rngs(dropout=key)
            return self.read_clip(clip, nnx.Dropout(self.settings.dropout, deterministic=key is None, rngs=rngs))

        return jax.vmap(read)(clips, keys)

    @abc.abstractmethod
    def read_clip(self, clip: Clips, dropout: nnx.Dropout) -> Predicted:
        """The method's own outputs. `clip.frames` are the backbone's feature maps."""

    @abc.abstractmethod
    def losses(
        self, outputs: Predicted, clips: Clips, labels: ClipLabels, criterion: Criterion
    ) -> dict[str, Float[Array, " B"]]:
        """`loss`, and its unweighted parts."""

    @abc.abstractmethod
    def scores(self, outputs: Predicted, clips: Clips) -> Scored:
        """What `clip_scores` needs."""

    @abc.abstractmethod
    def clip_scores(self, scores: Scored, clusters: int | None) -> ClipScores:
        """One clip's, on the host. A method that clusters makes that many, or with None as many as it finds."""

    def probabilities(self, logits: Float[Array, "*S C"]) -> Float[Array, "*S C"]:
        return jax.nn.sigmoid(logits) if self.settings.multi_label else jax.nn.softmax(logits)

    def actor_features(self, clip: Clips, dropout: nnx.Dropout) -> Float[Array, "T N D"]:
        boxes = jnp.asarray(clip.boxes)
        actors = self.box_embedding[0](self.box_inputs(boxes))
        for layer in self.box_embedding[1:]:
            actors = layer(jax.nn.relu(actors))
        if clip.frames is None:
            return actors
        crops = jax.vmap(roi_align, (0, 0, None))(jnp.asarray(clip.frames), boxes, self.settings.crop_size)
        crops = self.refine_crops(crops, dropout)
        return actors + dropout(jax.nn.relu(self.crop_embedding(jax.lax.collapse(crops, 2))))

    def box_inputs(self, boxes: Float[Array, "T N 4"]) -> Float[Array, "T N 4"]:
        return jnp.concatenate([centres_of(boxes), boxes[..., 2:] - boxes[..., :2]], axis=-1)

    def refine_crops(self, crops: Float[Array, "T N C y x"], dropout: nnx.Dropout) -> Float[Array, "T N C y x"]:
        return crops

    def near(self, clip: Clips) -> Bool[Array, "T N N"]:
        """Whom each actor may attend to."""
        distances = jnp.linalg.norm(offsets(centres_of(clip.boxes), clip.wraps), axis=-1)
        return (distances <= self.settings.distance_limit) & clip.present[:, None]


SomeMethod = Method[Any, Any]
