"""The settings of GroupTransformer. The model's defaults are the paper's for large scenes."""

from dataclasses import dataclass, field

from gadjax.config.fields import setting
from gadjax.config.whole_recordings import CropModelSettings, TrackEdgeSettings


@dataclass(frozen=True)
class GroupTransformerModelSettings(CropModelSettings):
    kind: str = setting("group_transformer", choices=["group_transformer"])
    occlusion_encoder: bool = True
    """false gives every crop the weight 1."""
    spatial_transformer: bool = True
    """false leaves only the spatial branches' linear layers."""
    dropout: float = setting(0.1, least=0, below=1)


@dataclass(frozen=True)
class GroupTransformerSettings(TrackEdgeSettings):
    title = "GroupTransformer"

    model: GroupTransformerModelSettings = field(default_factory=GroupTransformerModelSettings)
