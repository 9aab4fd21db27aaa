"""How results are shown, which changes no group. `groups.json` remembers it."""

import dataclasses
import json
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TypedDict

from numpy.typing import ArrayLike

from data_pipelines.datasets.placing import fitted_zones
from data_pipelines.datasets.scene_folder import folder_of
from data_pipelines.errors import InputError
from data_pipelines.formats.fingerprints import GROUPS_FILE
from data_pipelines.formats.tables import expected_fields
from data_pipelines.formats.zone_files import Json, read_zones, zones_as_json, zones_of_json
from data_pipelines.geometry.zones import Zones
from data_pipelines.scene import Scene
from gadjax.results.clock_times import StartTime, as_start_time

type ZoneSource = str | Path | Mapping[str, ArrayLike]


class PresentationFields(TypedDict):
    overlay: bool
    blur: bool
    start_time: str | None
    zones: Json


@dataclass(frozen=True)
class Presentation:
    overlay: bool = True
    blur: bool = False
    start_time: StartTime | None = None
    """The clock showed this at the video's first frame."""
    zones: Zones | None = None

    @classmethod
    def asked(
        cls, overlay: bool, blur: bool, start_time: str | StartTime | None, zones: ZoneSource | None
    ) -> "Presentation":
        """The zones are a file, or each name's corners."""
        read: Zones | None
        if isinstance(zones, str | os.PathLike):
            read = read_zones(Path(zones).expanduser())
        else:
            read = None if zones is None else zones_of_json(zones, Path("zones"))  # type: ignore[arg-type]
        return cls(overlay, blur, None if start_time is None else as_start_time(start_time), read)

    @classmethod
    def stored_in(cls, folder: Path) -> "Presentation":
        """A folder that is no result, or one of an earlier release, has the defaults."""
        try:
            stored = json.loads((path := folder / GROUPS_FILE).read_bytes())["presentation"]
        except OSError, ValueError, KeyError, TypeError:
            return cls()
        with expected_fields(path):
            start_time = as_start_time(stored["start_time"]) if stored["start_time"] else None
            zones = zones_of_json(stored["zones"], path) if stored["zones"] else None
            return cls(bool(stored["overlay"]), bool(stored["blur"]), start_time, zones)

    def as_fields(self) -> PresentationFields:
        start_time = None if self.start_time is None else self.start_time.isoformat()
        zones = None if self.zones is None else zones_as_json(self.zones)
        return PresentationFields(overlay=self.overlay, blur=self.blur, start_time=start_time, zones=zones)

    def over(self, earlier: "Presentation") -> "Presentation":
        """What is not asked for now stays as it was, and nothing takes the blur away."""
        start_time = earlier.start_time if self.start_time is None else self.start_time
        return Presentation(self.overlay, self.blur or earlier.blur, start_time, self.zones or earlier.zones)

    def for_scene(self, scene: Scene) -> "Presentation":
        """This adds what the scene's own result folder remembers, and raises if the scene can't be shown so."""
        folder = scene.reading.file and folder_of(scene.reading.file)
        whole = self.over(self.stored_in(folder)) if folder else self
        if whole.start_time is not None and scene.fps is None:
            raise InputError(f"{scene.name}: clock times need the frame rate. Give --fps, or frameRate in seqinfo.ini.")
        return dataclasses.replace(whole, zones=whole.zones and fitted_zones(scene, whole.zones))
