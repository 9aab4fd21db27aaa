"""The settings of the activity model: Café's Grouping Transformer and its baselines. The defaults are the paper's."""

import math
from dataclasses import dataclass, field

from data_pipelines.errors import InputError
from gadjax.config.fields import PathUse, Section, setting
from gadjax.config.relative import RelativeModelSettings
from gadjax.config.settings import FLOAT32_ON_CPU, PRECISIONS, DataSettings, Settings
from gadjax.config.vit import VitModelSettings

METHODS = ("grouping_transformer", "arg", "joint", "jrdb_base", "hgc", "par", "prograd")
_BUNDLED = RelativeModelSettings()


@dataclass(frozen=True)
class ClipDataSettings(DataSettings):
    clip_seconds: float = setting(6.0, above=0)
    """The window that longer scenes are cut into."""
    across_windows: bool = False
    """In evaluation: score whole recordings, as the pair models do, by following the groups from window to window."""
    flip: bool = False
    """Mirror half of the training clips."""
    image_size: tuple[int, int] = setting((1280, 720), least=32)
    """The width and the height that frames are resized to."""
    jpeg_quality: int = setting(92, above=0)
    """That of the records."""


@dataclass(frozen=True)
class ActivityModelSettings(VitModelSettings):
    kind: str = setting("activity", choices=["activity"])
    method: str = setting("grouping_transformer", choices=METHODS, plugin="method")
    frozen_backbone: bool = False
    """Its feature maps are then computed once and stored, unless it has prompts."""
    crop_size: int = setting(5, above=0)
    """RoIAlign cuts this many cells along each side of a person's box."""
    frames: int = setting(5, above=0)
    tokens: int = setting(12, least=2)
    layers: int = setting(6, above=0)
    heads: int = setting(4, above=0)
    width: int = setting(256, above=0)
    feed_forward: int = setting(512, above=0)
    dropout: float = setting(0.1, least=0, below=1)
    distance_limit: float = setting(0.2, least=0)
    """Actors whose normalised centres are further apart don't attend to each other."""
    self_attention: bool = True
    """This and the next two are the paper's ablations."""
    grouping_attention: bool = True
    cross_attention: bool = True
    similarity_graphs: bool = True
    """For arg: its graphs read normalised features, and start as their similarity. Without that it hardly groups."""
    proposals: str = setting("", path=PathUse.START)
    """bundled, or another relative model, whose groups the tokens start from."""
    proposal_members: int = setting(_BUNDLED.members, above=0)
    """This and the next three describe that model, which a checkpoint needs room for."""
    proposal_width: int = setting(_BUNDLED.width, above=0)
    proposal_rounds: int = setting(_BUNDLED.rounds, least=0)
    proposal_has_time: bool = _BUNDLED.has_time
    membership_threshold: float = setting(0.5, least=0, below=1, on_resume=True, in_evaluation=True)
    """A person joins their most probable token if its probability is above this."""
    min_group_size: int = setting(2, above=0)
    multi_label: bool = False
    """A group may have several activities at once, so each class has a sigmoid of its own."""
    actions: tuple[str, ...] = ()
    """With multi_label, the action head names these. With none, it names the activities of each person's group."""
    label_threshold: float = setting(0.5, least=0, below=1, on_resume=True, in_evaluation=True)
    """With multi_label, the likeliest class is named, and every other whose probability is above this."""
    precision: str = setting("auto", choices=(*PRECISIONS, FLOAT32_ON_CPU), on_resume=True, in_evaluation=True)
    """auto is bfloat16 on accelerators and on CPUs that have it. float32_on_cpu is bfloat16 only on accelerators."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.method == "hgc" and self.backbone == "none":
            raise InputError("HGC reads only the frames, so it needs a model.backbone.")
        if self.method == "prograd" and self.backbone == "none":
            raise InputError("ProGraD knows people only by their pixels, so it needs a model.backbone.")
        if self.method == "hgc" and self.multi_label:
            raise InputError("HGC gives each group one activity, so it can't have model.multi_label.")
        if self.proposals and self.method != "grouping_transformer":
            raise InputError("model.proposals is for the Grouping Transformer.")
        if self.width % math.lcm(4, self.heads):
            raise InputError("model.width must be a multiple of 4 and of model.heads.")

    @property
    def stores_maps(self) -> bool:
        """Nothing in the backbone trains, so its feature maps never change."""
        return self.frozen_backbone and not self.prompts

    @property
    def action_names(self) -> tuple[str, ...]:
        return self.actions if self.multi_label else ()

    def action_classes(self, activities: int) -> int:
        """The action head has this many outputs."""
        return len(self.action_names) or activities + 1

    @property
    def crowd(self) -> RelativeModelSettings:
        """These are the sizes of the relative model that makes the proposals."""
        context = _BUNDLED.context_seconds * self.proposal_has_time
        return RelativeModelSettings(
            members=self.proposal_members,
            width=self.proposal_width,
            rounds=self.proposal_rounds,
            context_seconds=context,
        )


@dataclass(frozen=True)
class LossSettings(Section):
    action: float = setting(1.0, least=0)
    """This and the next three weigh the Grouping Transformer's and ProGraD's losses. The baselines have their own."""
    activity: float = setting(1.0, least=0)
    membership: float = setting(5.0, least=0)
    consistency: float = setting(2.0, least=0)
    temperature: float = setting(0.2, above=0)
    """τ of the consistency loss."""
    activity_cost: float = setting(1.0, least=0)
    """This and the next weigh the two terms of the cost by which tokens are matched to true groups."""
    membership_cost: float = setting(1.0, least=0)
    no_group_weight: float = setting(1.0, least=0)
    """The cross-entropy of an outlier, and of a token that has no true group, is multiplied by this."""
    rarity_power: float = setting(0.0, least=0)
    """An activity weighs its number of groups to the minus this."""
    focal_gamma: float = setting(0.0, least=0)
    matcher: str = setting("scipy", choices=("scipy", "device"), on_resume=True)
    """device suits TPUs, and lets the compiled step be cached."""


@dataclass(frozen=True)
class ClusterCountSettings(Section):
    changes_in_evaluation = True

    clusters: str = "4"
    """For arg, joint, jrdb_base and par: a number, true for the true one, or auto."""

    def __post_init__(self) -> None:
        super().__post_init__()
        is_count = self.clusters.isdecimal() and int(self.clusters) > 0
        if not is_count and self.clusters not in ("auto", "true"):
            raise InputError("clustering.clusters must be a number above 0, true or auto.")


@dataclass(frozen=True)
class ActivitySettings(Settings):
    data: ClipDataSettings = field(default_factory=ClipDataSettings)
    model: ActivityModelSettings = field(default_factory=ActivityModelSettings)
    loss: LossSettings = field(default_factory=LossSettings)
    clustering: ClusterCountSettings = field(default_factory=ClusterCountSettings)

    @property
    def trains_backbone(self) -> bool:
        return self.needs_pixels and not self.model.stores_maps
