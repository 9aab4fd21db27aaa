"""The settings that GroupTransformer and its baselines share. All give each person one group for a recording."""

from dataclasses import dataclass, field
from typing import ClassVar

from gadjax.config.fields import PathUse, Section, setting
from gadjax.config.settings import BACKBONES, PRECISIONS, BackboneModelSettings, Settings


@dataclass(frozen=True)
class EdgeClusteringSettings(Section):
    changes_in_evaluation = True

    method: str = setting("label_propagation", choices=("label_propagation", "spectral"))
    threshold: float | None = setting(0.6, least=0, below=1)
    """τ: weaker edges are dropped first. Unset, it is the one that gives the best F1 on the training scenes."""
    tuned_threshold: float | None = setting(None, least=0, below=1, on_resume=True, has_no_effect=True)
    """Training notes here the one that it found."""
    max_size: int = setting(6, above=0)
    """Label propagation splits larger groups."""
    step: float = setting(1e-4, above=0, below=1)
    """It does so by raising the bar by this share of what is left to 1."""


@dataclass(frozen=True)
class WholeRecordingSettings(Settings):
    title: ClassVar[str]
    """The model's name in the papers."""

    clustering: EdgeClusteringSettings = field(default_factory=EdgeClusteringSettings)


@dataclass(frozen=True)
class CropModelSettings(BackboneModelSettings):
    backbone: str = setting("resnet50", choices=BACKBONES, plugin="backbone")
    """It is frozen. With none, the model reads positions alone."""
    weights: str = setting("imagenet", path=PathUse.NEEDED, on_resume=True)
    """imagenet, random, or a file. A checkpoint doesn't hold them."""
    crop_precision: str = setting("auto", choices=PRECISIONS, on_resume=True, in_evaluation=True)
    """It is the backbone's. auto is bfloat16 on a CPU that has it, and float32 on any other device."""
    x_scale: float = setting(1.0, above=0)
    """It multiplies the normalised x."""
    groups_in_sample: int = setting(8, above=0)


@dataclass(frozen=True)
class EdgeSettings(Section):
    training_distance: float = setting(0.1, least=0)
    """δ in training: the root mean square of the normalised corners' differences."""
    distance: float = setting(0.2, least=0, in_evaluation=True)
    """δ in testing."""
    overlap: float = setting(0.3, least=0, in_evaluation=True)
    """γ: the shared frames, over the frames with either person."""


@dataclass(frozen=True)
class TrackEdgeSettings(WholeRecordingSettings):
    """GroupTransformer and G2L score the edges between near tracks, from their boxes and their crops."""

    model: CropModelSettings = field(default_factory=CropModelSettings)
    edges: EdgeSettings = field(default_factory=EdgeSettings)
