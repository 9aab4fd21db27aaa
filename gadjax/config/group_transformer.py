"""The settings of GroupTransformer. The model's defaults are the paper's for large scenes."""

from dataclasses import dataclass, field

from gadjax.config.fields import PathUse, Section, setting
from gadjax.config.settings import BACKBONES, PRECISIONS, BackboneModelSettings, Settings


@dataclass(frozen=True)
class GroupTransformerModelSettings(BackboneModelSettings):
    kind: str = setting("group_transformer", choices=["group_transformer"])
    backbone: str = setting("resnet50", choices=BACKBONES, plugin="backbone")
    """It is frozen. none is the ablation without appearance."""
    weights: str = setting("imagenet", path=PathUse.NEEDED, on_resume=True)
    """imagenet, random, or a file. A checkpoint doesn't hold them."""
    crop_precision: str = setting("auto", choices=PRECISIONS, on_resume=True, in_evaluation=True)
    """It is the backbone's. auto is bfloat16 on a CPU that has it, and float32 on any other device."""
    occlusion_encoder: bool = True
    """false gives every crop the weight 1."""
    spatial_transformer: bool = True
    """false leaves only the spatial branches' linear layers."""
    dropout: float = setting(0.1, least=0, below=1)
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
class EdgeClusteringSettings(Section):
    changes_in_evaluation = True

    method: str = setting("label_propagation", choices=("label_propagation", "spectral"))
    threshold: float = setting(0.6, least=0, below=1)
    """τ: weaker edges are dropped first."""
    max_size: int = setting(6, above=0)
    """Label propagation splits larger groups."""
    step: float = setting(1e-4, above=0, below=1)
    """It does so by raising the bar by this share of what is left to 1."""


@dataclass(frozen=True)
class GroupTransformerSettings(Settings):
    model: GroupTransformerModelSettings = field(default_factory=GroupTransformerModelSettings)
    edges: EdgeSettings = field(default_factory=EdgeSettings)
    clustering: EdgeClusteringSettings = field(default_factory=EdgeClusteringSettings)
