"""What a model needs of an image backbone."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

from flax import nnx
from jax.typing import DTypeLike
from jaxtyping import Array, Float, UInt8

from gadjax.backbones.batch_norm import Population
from gadjax.config.fields import Section
from gadjax.config.plugins import Plugin
from gadjax.config.settings import BACKBONES


class Backbone(Protocol):
    """It is a Flax module, too."""

    channels: int
    stride: int
    """How many pixels one cell of the feature map spans, along each side."""

    def __call__(self, frames: UInt8[Array, "F H W 3"], training: Population | None) -> Float[Array, "F h w C"]:
        """The feature maps of RGB frames. In training, `training` says which frames are real and not padding."""


@dataclass(frozen=True)
class BackbonePlugin[Own: Section](Plugin[Own]):
    section = "backbone"
    built_in = BACKBONES

    build: Callable[[Own, DTypeLike, nnx.Rngs], Backbone]
    """Its settings, the type to compute in, and random keys -> the module with random weights."""
    load_weights: Callable[[Backbone, str], None] | None = None
    """It fills the module from what `model.weights` names, unless that is random."""
