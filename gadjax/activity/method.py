"""What the Grouping Transformer and the baselines share: their inputs, and the features of people and frames."""

import abc
from dataclasses import dataclass
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from flax import nnx
from jaxtyping import Array, Bool, Float, Int, Key, UInt8

from gadjax.activity.decoding import ClipScores
from gadjax.backbones.batch_norm import Population
from gadjax.backbones.resnet import ARCHITECTURES, ResNet
from gadjax.ops.roi_align import roi_align

CROP_CELLS = 5


@dataclass(frozen=True)
class NetworkSettings:
    activities: int
    backbone: str
    frozen_backbone: bool
    frames: int
    tokens: int
    layers: int
    heads: int
    width: int
    feed_forward: int
    dropout: float
    distance_limit: float
    self_attention: bool
    grouping_attention: bool
    cross_attention: bool
    has_proposals: bool
    precision: str


@dataclass(frozen=True)
class LossSettings:
    weights: dict[str, float]
    """Of the Grouping Transformer's losses. The baselines have their own."""
    class_weights: tuple[float, ...]
    """For each activity, and last for "no group"."""
    focal_gamma: float
    matcher: str = "scipy"


class Proposal(NamedTuple):
    chance: Float[Array, "B N N"]
    """That two people are together, and 0 for those who are never near."""
    seeds: Bool[Array, "B K N"]
    speeds: Float[Array, "B N 3"]
    """Each person's mean along x, along y and in height."""


class Clips(NamedTuple):
    frames: UInt8[Array, "B T H W 3"] | Float[Array, "B T h w C"] | None
    """Pixels, or a frozen backbone's stored maps of them."""
    boxes: Float[Array, "B T N 4"]
    """Normalised corners."""
    present: Bool[Array, "B T N"]
    real_frames: Bool[Array, "B T"]
    wraps: Bool[Array, " B"] | None = None
    """Which clips are panoramas."""
    proposal: Proposal | None = None


class Labels(NamedTuple):
    members: Bool[Array, "B G N"]
    """A row with no member is padding."""
    activity: Int[Array, "B G"]


class Frozen(nnx.BatchStat):
    """A weight that the optimiser never sees."""


def freeze(network: nnx.Module) -> None:
    for _, module in nnx.iter_modules(network):
        for name, value in list(vars(module).items()):
            if isinstance(value, nnx.Param):
                setattr(module, name, Frozen(value[...]))


def mean_over_frames(values: Float[Array, "T N D"], counted: Bool[Array, "T #N"]) -> Float[Array, "N D"]:
    return values.sum(0, where=counted[..., None]) / jnp.maximum(counted.sum(0), 1)[..., None]


def unit(vectors: Float[Array, "... D"]) -> Float[Array, "... D"]:
    return vectors * jax.lax.rsqrt(jnp.maximum(jnp.square(vectors).sum(-1, keepdims=True), 1e-12))


def linear(inputs: int, outputs: int, rngs: nnx.Rngs, dtype: str = "float32") -> nnx.Linear:
    kaiming = nnx.initializers.variance_scaling(2, "fan_in", "normal")
    return nnx.Linear(inputs, outputs, kernel_init=kaiming, dtype=dtype, rngs=rngs)


def centres_of(boxes: Float[Array, "... 4"]) -> Float[Array, "... 2"]:
    return (boxes[..., :2] + boxes[..., 2:]) / 2


def offsets(points: Float[Array, "*S N 2"], wraps: Bool[Array, ""] | None) -> Float[Array, "*S N N 2"]:
    """In a panorama, the short way round."""
    x, y = jnp.unstack(points[..., :, None, :] - points[..., None, :, :], axis=-1)
    return jnp.stack([x if wraps is None else x - wraps * jnp.rint(x), y], axis=-1)


class Method(nnx.Module):
    """A subclass sees one clip at a time in `read_clip`: there, no array of `Clips` has its B axis."""

    def __init__(self, settings: NetworkSettings, rngs: nnx.Rngs) -> None:
        self.settings, width = settings, settings.width
        on_cpu = jax.default_backend() == "cpu"
        self.dtype = settings.precision if settings.precision != "auto" else "float32" if on_cpu else "bfloat16"
        has_pixels = settings.backbone != "none"
        self.backbone = ResNet(ARCHITECTURES[settings.backbone], self.dtype, rngs) if has_pixels else None
        if self.backbone is not None:
            self.crop_embedding = linear(self.backbone.channels * CROP_CELLS**2, width, rngs, self.dtype)
            self.memory_projection = linear(self.backbone.channels, width, rngs, self.dtype)
        if self.backbone is not None and settings.frozen_backbone:
            freeze(self.backbone)
        self.box_embedding = nnx.List(linear(inputs, width, rngs) for inputs in (4, width, width))

    def __call__(self, clips: Clips, keys: Key[Array, " B"] | None = None, axis_name: str | None = None) -> Any:
        """With a dropout key for each clip, it runs in training mode."""
        if self.backbone is not None and clips.frames is not None and clips.frames.dtype == jnp.uint8:
            learns = keys is not None and not self.settings.frozen_backbone
            population = Population(clips.real_frames.ravel(), axis_name) if learns else None
            maps = self.backbone(jax.lax.collapse(clips.frames, 0, 2), population)
            clips = clips._replace(frames=maps.reshape(*clips.real_frames.shape, *maps.shape[1:]))
        elif clips.frames is not None:
            clips = clips._replace(frames=clips.frames.astype(self.dtype))

        def read(clip: Clips, key: Key[Array, ""] | None) -> Any:
            rngs = None if key is None else nnx.Rngs(dropout=key)
            return self.read_clip(clip, nnx.Dropout(self.settings.dropout, deterministic=key is None, rngs=rngs))

        return jax.vmap(read)(clips, keys)

    @abc.abstractmethod
    def read_clip(self, clip: Clips, dropout: nnx.Dropout) -> Any:
        """The method's own outputs. `clip.frames` are the backbone's maps."""

    @abc.abstractmethod
    def losses(
        self, outputs: Any, clips: Clips, labels: Labels, settings: LossSettings
    ) -> dict[str, Float[Array, " B"]]:
        """`loss`, and its unweighted parts."""

    @abc.abstractmethod
    def scores(self, outputs: Any, clips: Clips) -> Any:
        """What `clip_scores` needs."""

    @staticmethod
    @abc.abstractmethod
    def clip_scores(scores: Any, clusters: int | None) -> ClipScores:
        """One clip's, on the host. A method that clusters makes that many, or with None as many as it finds."""

    def actor_features(self, clip: Clips, dropout: nnx.Dropout) -> Float[Array, "T N D"]:
        boxes = clip.boxes
        actors = self.box_embedding[0](self.box_inputs(boxes))
        for layer in self.box_embedding[1:]:
            actors = layer(jax.nn.relu(actors))
        if clip.frames is None:
            return actors
        crops = self.refine_crops(jax.vmap(roi_align, (0, 0, None))(clip.frames, boxes, CROP_CELLS), dropout)
        return actors + dropout(jax.nn.relu(self.crop_embedding(jax.lax.collapse(crops, 2))))

    def box_inputs(self, boxes: Float[Array, "T N 4"]) -> Float[Array, "T N 4"]:
        return jnp.concatenate([centres_of(boxes), boxes[..., 2:] - boxes[..., :2]], axis=-1)

    def refine_crops(self, crops: Float[Array, "T N C y x"], dropout: nnx.Dropout) -> Float[Array, "T N C y x"]:
        return crops

    def near(self, clip: Clips) -> Bool[Array, "T N N"]:
        """Whom each actor may attend to."""
        distances = jnp.linalg.norm(offsets(centres_of(clip.boxes), clip.wraps), axis=-1)
        return (distances <= self.settings.distance_limit) & clip.present[:, None]
