"""The settings of the relative model. The model's defaults are the bundled one's."""

from dataclasses import dataclass, field

from data_pipelines.errors import InputError
from gadjax.config.fields import Section, setting
from gadjax.config.settings import DataSettings, ModelSettings, Settings


@dataclass(frozen=True)
class RelativeDataSettings(DataSettings):
    generated_rooms: int = setting(0, least=0)
    """New synthetic scenes of seated people, added to each epoch."""
    generated_gatherings: int = setting(0, least=0)
    """New synthetic conversations, counters, queues and benches, added to each epoch."""
    people_on_the_ground: int = setting(0, least=0)
    """An epoch shows a scene of ground positions several times, until that amounts to this many people in view."""
    example_edges: int = setting(500, above=0)
    """A training example has this many pairs."""
    instants: float = setting(9.0, above=0)
    """An epoch shows this many of a scene's labelled instants, times the square root of their number per person."""


@dataclass(frozen=True)
class RelativeModelSettings(ModelSettings):
    kind: str = setting("relative", choices=["relative"])
    members: int = setting(2, above=0)
    """The networks whose probabilities are averaged."""
    width: int = setting(48, above=0)
    rounds: int = setting(3, least=0)
    """The rounds of message passing between pairs that share a person."""
    dropout: float = setting(0.2, least=0, below=1)
    context_seconds: float = setting(32.0, least=0)
    """How far it looks before and after an instant. With 0 it learns from whole recordings, and reads no facing."""
    activities: bool = False
    """It also learns to name walking, standing, sitting and queueing."""
    terms: str = setting("", on_resume=True)
    """The terms of use of its weights, which its results state."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.width % 2:
            raise InputError("model.width must be even.")
        if self.activities and not self.has_time:
            raise InputError("model.activities needs a model.context_seconds above 0.")

    @property
    def has_time(self) -> bool:
        return self.context_seconds > 0


@dataclass(frozen=True)
class LinkageSettings(Section):
    changes_in_evaluation = True

    threshold: float = setting(0.4, least=0, below=1)
    """The lowest mean probability at which two clusters merge."""


@dataclass(frozen=True)
class RelativeSettings(Settings):
    data: RelativeDataSettings = field(default_factory=RelativeDataSettings)
    model: RelativeModelSettings = field(default_factory=RelativeModelSettings)
    clustering: LinkageSettings = field(default_factory=LinkageSettings)
