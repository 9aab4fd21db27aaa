"""How results are shown, which changes no group."""

from dataclasses import dataclass

from data_pipelines.geometry.zones import Zones
from gadjax.results.clock_times import StartTime


@dataclass(frozen=True)
class Presentation:
    overlay: bool = True
    blur: bool = False
    start_time: StartTime | None = None
    """The clock showed this at the video's first frame."""
    zones: Zones | None = None
