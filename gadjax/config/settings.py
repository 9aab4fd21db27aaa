"""The settings that every kind of model has. The defaults are the Café paper's."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from data_pipelines.errors import InputError
from gadjax.config.fields import PathUse, Rules, Section, Value, fields_of, setting

FORMATS = (
    "cafe",
    "social_cad",
    "scenes",
    "panda",
    "jrdb",
    "jrdb_act",
    "jrdb_par",
    "eth_ucy",
    "caviar",
    "new_cad",
    "cad_dense",
    "mixture",
)
MIXTURE_SETS = ("jrdb", "social_cad", "eth_ucy", "conversations", "new_cad")
CONVERSATION_FOLDS = 5
BACKBONES = ("resnet18", "resnet34", "resnet50", "dinov2_small", "dinov2_base", "tiny", "none")
PRECISIONS = ("auto", "float32", "bfloat16")
FLOAT32_ON_CPU = "float32_on_cpu"
LAST = "last"
"""The `train.select_by` that validates nothing, and takes the last checkpoint."""


@dataclass(frozen=True)
class DataSettings(Section):
    changes_in_evaluation = True

    format: str = setting("cafe", choices=FORMATS, plugin="reader")
    root: str = setting("data", path=PathUse.DATA, on_resume=True)
    split: str = "view"
    """For cafe, view or place. For social_cad, all or paper. For mixture, the data set that is scored."""
    validation: tuple[str, ...] = ()
    """Where a data set has no splits of its own: the names of the scenes that choose the checkpoint."""
    test: tuple[str, ...] = ()
    """The names of those that are scored."""
    train_on_validation: bool = False
    fold: int | None = setting(None, least=0)
    """Validate on this part of the training split, counted from 0."""
    folds: int = setting(4, least=0)
    sets: tuple[str, ...] = setting(("jrdb", "social_cad", "eth_ucy"), choices=MIXTURE_SETS)
    """For mixture: the data sets that train."""
    conversation_fold: int | None = setting(None, least=0, below=CONVERSATION_FOLDS)
    """For mixture: validate on this fifth of each conversation, counted from 0. `fold` holds for the other sets."""
    fps: float | None = setting(None, above=0)
    """For scenes: the frame rate of the folders that don't give theirs."""
    whole_recording: bool = setting(False, on_resume=True)
    """Give each person one group for a whole recording, even where the labels have time."""
    truth_file: str = setting("", path=PathUse.DATA, on_resume=True)
    """For cafe: a gt_tracks.txt to check the labels against."""
    generate: bool = setting(False, on_resume=True)
    """For cafe: write a synthetic one if the root is missing or empty."""
    hard_cafe: bool = False
    """The synthetic café is the hard one, in which neighbouring groups share an activity. It needs its own root."""
    detections: str = setting("", path=PathUse.DATA)
    """A folder of a tracker's files, to use in place of the true tracklets."""
    box_noise: float = setting(0.0, least=0, on_resume=True)
    """Noise on the scored boxes, as a share of their size."""
    dropped_share: float = setting(0.0, least=0, below=1, on_resume=True)
    """The share of the scored boxes that is dropped."""
    records: str = setting("data/records", path=PathUse.DATA, on_resume=True)
    """Where resized frames and frozen backbones' features are stored."""
    benchmark: str = setting("", choices=[""], plugin="benchmark")
    """A plug-in's metrics, in place of the data set's own."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.fold is not None and (self.folds < 2 or self.fold >= self.folds):
            raise InputError("data.folds must be at least 2, and data.fold below it.")
        if self.conversation_fold is not None and self.format != "mixture":
            raise InputError("data.conversation_fold is for data.format=mixture. Pass data.fold and data.folds=5.")
        if not self.sets:
            raise InputError(f"data.sets needs at least one of {', '.join(MIXTURE_SETS)}.")


@dataclass(frozen=True)
class ModelSettings(Section):
    kind: str = ""


@dataclass(frozen=True)
class BackboneModelSettings(ModelSettings):
    """Those of a model that can read pixels."""

    backbone: str = setting("resnet18", choices=BACKBONES, plugin="backbone")
    """With none, the model reads positions alone."""
    weights: str = setting("imagenet", path=PathUse.START, on_resume=True)
    """The backbone's first weights: imagenet for its pretrained ones, random, or a file."""


@dataclass(frozen=True)
class TrainSettings(Section):
    init: str = setting("", path=PathUse.START)
    """A model to start from, as --init names it."""
    batch_size: int = setting(16, above=0)
    micro_batch_size: int = setting(4, above=0)
    """The examples that BatchNorm sees at once. It also bounds the memory."""
    optimiser: str = setting("adam", choices=("adam", "adamw", "sgd"))
    """adam and sgd add the weight decay to the gradient, as the papers do, and adamw keeps it apart."""
    weight_decay: float = setting(1e-4, least=0)
    clip_norm: float | None = setting(None, least=0)
    """A longer gradient is scaled down to this norm, and 0 turns that off. Unset, only adamw clips, at 1."""
    epochs: int = setting(30, above=0)
    warmup_epochs: int = setting(5, least=0)
    learning_rate: float = setting(1e-4, least=0)
    """The peak, in the last epoch of the warm-up."""
    backbone_learning_rate: float | None = setting(None, least=0)
    """The backbone's own peak, on the same schedule."""
    lowest_rate_share: float = setting(0.1, least=0)
    """The first and the last epoch's rate, as a share of the peak."""
    rate_drops: tuple[int, ...] = setting((), least=0)
    """The epochs at which the rate is divided by 5."""
    steps: int | None = setting(None, above=0, on_resume=True)
    """Stop here, without changing the schedule."""
    log_every: int = setting(10, above=0, on_resume=True, has_no_effect=True)
    checkpoint_every: int = setting(200, above=0, on_resume=True, has_no_effect=True)
    validate_every_epochs: int = setting(1, above=0, on_resume=True)
    profile: tuple[int, ...] = setting((), above=0, on_resume=True, has_no_effect=True)
    """The first and the last of the steps to trace, for TensorBoard or Perfetto."""
    select_by: str = "group_map_1.0"
    """The validation score that picks the checkpoint, or last for no validation."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.profile and (len(self.profile) != 2 or self.profile[0] > self.profile[1]):
            raise InputError("train.profile must be the first and the last step to trace, as in 10,12.")
        if self.backbone_learning_rate is not None and not self.learning_rate:
            raise InputError("train.backbone_learning_rate needs a train.learning_rate above 0.")

    @property
    def examples_at_once(self) -> int:
        """The size of a full micro-batch."""
        return min(self.micro_batch_size, self.batch_size)


@dataclass(frozen=True)
class SeedSettings(Section):
    """The one setting that stands outside any section."""

    seed: int = setting(0, least=0)


@dataclass(frozen=True)
class Settings:
    """A whole config. Each kind of model has a subclass, which narrows these sections and adds its own."""

    seed: int = 0
    data: DataSettings = field(default_factory=DataSettings)
    model: ModelSettings = field(default_factory=ModelSettings)
    train: TrainSettings = field(default_factory=TrainSettings)
    plugins: Mapping[str, Section] = field(default_factory=dict)
    """The sections of the plug-ins in use, under method, backbone, reader and benchmark."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "seed", SeedSettings(self.seed).seed)
        if self.train.backbone_learning_rate is not None and not self.trains_backbone:
            raise InputError("train.backbone_learning_rate is set, but this model trains no backbone.")

    @property
    def needs_pixels(self) -> bool:
        return isinstance(self.model, BackboneModelSettings) and self.model.backbone != "none"

    @property
    def trains_backbone(self) -> bool:
        return False

    def sections(self) -> dict[str, Section]:
        """By the prefix of their keys, which for the seed is empty."""
        own = {name: section for name, section in vars(self).items() if isinstance(section, Section)}
        return {"": SeedSettings(self.seed), **own, **self.plugins}

    def entries(self) -> Iterator["Entry"]:
        for prefix, section in self.sections().items():
            for one in fields_of(type(section)):
                yield Entry(dotted(prefix, one.name), getattr(section, one.name), one.default, one.rules)

    def by_key(self) -> dict[str, Value]:
        return {entry.key: entry.value for entry in self.entries()}


class Entry(NamedTuple):
    key: str
    """With its section, as in `model.tokens`."""
    value: Value
    default: Value
    rules: Rules


def dotted(prefix: str, name: str) -> str:
    return f"{prefix}.{name}" if prefix else name
