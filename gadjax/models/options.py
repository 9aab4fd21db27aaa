"""What a user can ask of any model's prediction."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from data_pipelines.errors import InputError
from data_pipelines.grouping import TrackId, id_order
from data_pipelines.scene import Scene


@dataclass(frozen=True)
class Options:
    whole_recording: bool = False
    threshold: float | None = None
    min_seconds: float | None = None
    ignore: frozenset[TrackId] = frozenset()
    activities: tuple[str, ...] = ()
    naming_model: str | None = None
    crops_per_second: float | None = None

    def __post_init__(self) -> None:
        if self.threshold is not None and not (_is_number(self.threshold) and 0 < self.threshold < 1):
            raise InputError(f"The threshold is a probability, above 0 and below 1, not {self.threshold!r}.")
        if self.min_seconds is not None and not (_is_number(self.min_seconds) and 0 <= self.min_seconds < math.inf):
            raise InputError(f"The least number of seconds must be 0 or more, not {self.min_seconds!r}.")
        if (rate := self.crops_per_second) is not None and not (_is_number(rate) and 0 < rate < math.inf):
            raise InputError(f"The crops for each second must be a number above 0, not {rate!r}.")

    def check_names_nothing(self) -> None:
        if self.naming_model is not None or self.crops_per_second is not None:
            raise InputError("A naming model and its crops per second are for naming activities. Give --activities.")

    def check_against(self, scene: Scene) -> None:
        if not isinstance(scene, Scene):
            raise InputError(f"predict takes a Scene, not a {type(scene).__name__}. Make one with gadjax.read_scene.")
        if unknown := sorted(self.ignore.difference(scene.ids), key=id_order):
            raise InputError(f"{scene.name} has nobody with the id {', '.join(map(repr, unknown))} to ignore.")
        if self.min_seconds:
            scene.frame_rate()


def as_ids(ignore: Iterable[TrackId] | TrackId) -> frozenset[TrackId]:
    """One id may stand for a list of it, so that a name isn't taken for its letters."""
    return frozenset([ignore] if isinstance(ignore, str | int | np.integer) else ignore)


def _is_number(value: object) -> bool:
    return isinstance(value, int | float | np.number) and not isinstance(value, bool)
