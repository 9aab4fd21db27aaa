"""The settings of GroupTransformer's baselines: S3R2, the GNN with a GRU, Dis.Mat+ and G2L."""

from dataclasses import dataclass, field

from data_pipelines.errors import InputError
from gadjax.config.fields import Section, setting
from gadjax.config.settings import ModelSettings
from gadjax.config.whole_recordings import CropModelSettings, TrackEdgeSettings, WholeRecordingSettings


@dataclass(frozen=True)
class WindowModelSettings(ModelSettings):
    x_scale: float = setting(1.0, above=0)
    """It multiplies the normalised x."""


@dataclass(frozen=True)
class WindowSettings(WholeRecordingSettings):
    """S3R2 and its two baselines score the pairs in every window of 8 frames."""

    model: WindowModelSettings = field(default_factory=WindowModelSettings)

    @property
    def needs_skeletons(self) -> bool:
        return False


@dataclass(frozen=True)
class S3R2ModelSettings(WindowModelSettings):
    kind: str = setting("s3r2", choices=["s3r2"])
    skeletons: bool = False
    """It also reads 16 joints of each person, which are further columns of the tracks."""


@dataclass(frozen=True)
class PretrainingSettings(Section):
    """Stage 1 takes its other settings from `train`. A run that starts from another model has no stage 1."""

    epochs: int = setting(200, least=0)
    """With 0, stage 2 starts from random weights."""
    learning_rate: float = setting(1e-4, least=0)
    steps: int | None = setting(None, above=0)
    """Go on to stage 2 after this many steps, whatever the epochs."""


@dataclass(frozen=True)
class S3R2Settings(WindowSettings):
    title = "S3R2"

    model: S3R2ModelSettings = field(default_factory=S3R2ModelSettings)
    pretraining: PretrainingSettings = field(default_factory=PretrainingSettings)

    @property
    def needs_skeletons(self) -> bool:
        return self.model.skeletons


@dataclass(frozen=True)
class GnnGruModelSettings(WindowModelSettings):
    kind: str = setting("gnn_gru", choices=["gnn_gru"])


@dataclass(frozen=True)
class GnnGruSettings(WindowSettings):
    title = "The GNN with a GRU"

    model: GnnGruModelSettings = field(default_factory=GnnGruModelSettings)


@dataclass(frozen=True)
class DisMatModelSettings(WindowModelSettings):
    kind: str = setting("dis_mat", choices=["dis_mat"])


@dataclass(frozen=True)
class DisMatSettings(WindowSettings):
    title = "Dis.Mat+"

    model: DisMatModelSettings = field(default_factory=DisMatModelSettings)


@dataclass(frozen=True)
class G2LModelSettings(CropModelSettings):
    kind: str = setting("g2l", choices=["g2l"])
    width: int = setting(128, above=0)
    """That of each of the LSTM's two layers, in each direction."""
    dropout: float = setting(0.2, least=0, below=1)
    """It drops the LSTM's inputs, in training and in prediction alike."""
    passes: int = setting(10, above=0, in_evaluation=True)
    """An edge's distance is measured this many times, each with another dropout."""
    examined_share: float = setting(0.25, least=0, in_evaluation=True)
    """With pixels, this share of the edges is examined in the crops: those whose distance varies most."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.examined_share > 1:
            raise InputError(f"model.examined_share must be at most 1, not {self.examined_share}.")


@dataclass(frozen=True)
class G2LSettings(TrackEdgeSettings):
    title = "G2L"

    model: G2LModelSettings = field(default_factory=G2LModelSettings)
