"""What a plan needs to know of a data set that isn't there."""

from data_pipelines.datasets import cafe, jrdb_par, social_cad
from gadjax.config.activity import ActivitySettings
from gadjax.config.settings import Settings

# The training clips and the validation clips, from tables S1 and S2 of Café's paper.
_CAFE_CLIPS = {"view": (5146, 2576), "place": (6709, 1423)}


def known_epoch_size(settings: Settings) -> int | None:
    data = settings.data
    is_whole_cafe = data.format == "cafe" and not data.generate and data.fold is None
    if not (isinstance(settings, ActivitySettings) and is_whole_cafe and data.split in _CAFE_CLIPS):
        return None
    training, validation = _CAFE_CLIPS[data.split]
    return training + validation if data.train_on_validation else training


def likely_activities(settings: Settings) -> tuple[str, ...]:
    """Café's stand in for any that only the data would name. Their number sets the size of two small layers."""
    known = {"social_cad": social_cad.ACTIVITIES, "jrdb_par": jrdb_par.ACTIVITIES}
    return known.get(settings.data.format, cafe.ACTIVITIES)
