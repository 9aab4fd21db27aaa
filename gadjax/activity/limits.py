"""What the activity model can take. It needs no JAX, so data sets are checked against it before any slow work."""

from collections.abc import Iterable

from data_pipelines.errors import InputError
from data_pipelines.scene import Scene

# Attention and the losses grow with the square of this, or faster.
MOST_PEOPLE = 512


def check_people(clips: Iterable[Scene]) -> None:
    if crowded := [f"{clip.name} has {len(clip.ids)}" for clip in clips if len(clip.ids) > MOST_PEOPLE]:
        raise InputError(f"The activity model takes at most {MOST_PEOPLE} people in a clip, but {', '.join(crowded)}.")
