"""The settings of a naming model: a relative model that stays as it is, and a head on SigLIP's embeddings."""

from dataclasses import dataclass, field

from data_pipelines.errors import InputError
from gadjax.config.fields import PathUse, Value, setting
from gadjax.config.relative import RelativeModelSettings, RelativeSettings
from gadjax.config.settings import Settings

NAMING = "naming"
USUAL_NAMING_MODEL = "google/siglip-base-patch16-224"
_OF_THE_GROUPING = ("model.members", "model.width", "model.rounds", "model.context_seconds", "model.activities")


@dataclass(frozen=True)
class NamingModelSettings(RelativeModelSettings):
    """Those that it inherits describe the relative model."""

    kind: str = setting(NAMING, choices=[NAMING])
    naming_model: str = setting(USUAL_NAMING_MODEL, path=PathUse.NEEDED, on_resume=True, in_evaluation=True)
    """A SigLIP's name on huggingface.co, or its folder."""
    embedding_width: int = setting(768, above=0)
    """That model's hidden_size."""


@dataclass(frozen=True)
class NamingSettings(RelativeSettings):
    model: NamingModelSettings = field(default_factory=NamingModelSettings)

    @property
    def needs_pixels(self) -> bool:
        return True


def grouping_settings(settings: Settings) -> dict[str, Value]:
    """A naming model takes these from the model that it starts from, with its weights."""
    if not isinstance(settings, RelativeSettings):
        raise InputError(
            f"A naming model starts from the bundled model or another relative one, not from one of the kind "
            f"{settings.model.kind}."
        )
    return {key: value for key, value in settings.by_key().items() if key in _OF_THE_GROUPING}
