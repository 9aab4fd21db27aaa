"""A receipt in a result folder says which video the result is of and what was asked, so that it isn't done again."""

import dataclasses
import json
from dataclasses import dataclass
from pathlib import Path

from data_pipelines.footage.base import version_of_files
from data_pipelines.formats.fingerprints import GROUPS_FILE, OWN_FINGERPRINT, files_in
from data_pipelines.grouping import Grouping
from data_pipelines.output import replace_file
from data_pipelines.scene import Scene
from gadjax.results.groups_json import LABELS_FILE, load_prediction
from gadjax.results.summary_csv import REPORT, Outcome

_RECEIPT = ".gadjax-receipt.json"


@dataclass(frozen=True)
class Receipt:
    video: str
    """This is its whole path, without links."""
    video_version: str
    request_version: str
    result_version: str
    outcome: Outcome

    @staticmethod
    def version_of(video: Path) -> str:
        """Names, sizes and times stand for the content, so that resuming reads no video."""
        return version_of_files((), files_in(video))

    @classmethod
    def read(cls, folder: Path) -> "Receipt | None":
        try:
            stored = json.loads((folder / _RECEIPT).read_bytes())
            return cls(**stored | {"outcome": Outcome(**stored["outcome"])})
        except OSError, ValueError, KeyError, TypeError:
            return None

    def write(self, folder: Path) -> None:
        replace_file(folder / _RECEIPT, json.dumps(dataclasses.asdict(self), indent=1).encode())

    def still_holds(self, folder: Path, video: Path, request_version: str) -> bool:
        """A result that the user has corrected still counts. One that another run has replaced doesn't."""
        now = self.version_of(video), request_version, result_version(folder)
        is_whole = all((folder / name).exists() for name in (LABELS_FILE, REPORT))
        return is_whole and now == (self.video_version, self.request_version, self.result_version)


def outcome_of(scene: Scene, found: Grouping, folder: Path) -> Outcome:
    notes = " ".join(load_prediction(folder).notes)
    return Outcome("done", _length(scene), len(scene.ids), len(set(found.numbers)), len(found.groups), notes)


def _length(scene: Scene) -> float | None:
    """The last frame is shown for one frame's time too."""
    if scene.fps is None or scene.footage is None:
        return None
    numbers, clock = scene.footage.numbers, getattr(scene.footage, "clock", None)
    last = clock[-1] if clock is not None and scene.clock is not None else (numbers[-1] - numbers[0]) / scene.fps
    return round(float(last) + 1 / scene.fps, 3)


def result_version(folder: Path) -> str:
    """It is the fingerprint that `groups.json` was written with, which editing leaves as it is."""
    try:
        return str(json.loads((folder / GROUPS_FILE).read_bytes())[OWN_FINGERPRINT])
    except OSError, ValueError, KeyError, TypeError:
        return ""
