"""What an earlier `predict` left in a folder. Only files that are still as it left them may be replaced."""

import dataclasses
import os
from dataclasses import dataclass
from pathlib import Path

from data_pipelines.datasets.scene_folder import OVERLAY, TRACK_FILES, USERS_TRACKS
from data_pipelines.errors import InputError
from data_pipelines.footage.base import FRAME_FOLDER
from data_pipelines.footage.hard_links import has_another_name
from data_pipelines.formats.camera_csv import CAMERA_FILE
from data_pipelines.formats.fingerprints import (
    GROUPS_FILE,
    fingerprint,
    is_unchanged,
    refuse_to_replace,
    written_by_predict,
)
from data_pipelines.formats.ground_points import GROUND_FILE
from data_pipelines.formats.table_boxes_csv import TABLES_FILE
from data_pipelines.output import check_writable
from data_pipelines.scene import Scene
from gadjax.results.csv_tables import EPISODES_FILE, PEOPLE_FILE
from gadjax.results.earlier_pixels import earlier_pixels, refuse_to_lose
from gadjax.results.groups_json import LABELS_FILE, is_as_written
from gadjax.results.presentation import Presentation

SEQINFO = "seqinfo.ini"
REVIEW_PAGE = "review.html"
_RESULTS = (PEOPLE_FILE, EPISODES_FILE, REVIEW_PAGE, "report.html", "figures.json", OVERLAY)


@dataclass(frozen=True)
class ResultFolder:
    path: Path
    tracks: Path | None = None
    pixels: Path | None = None
    """These two are the inputs."""
    tracks_as_read: tuple[str, ...] | None = None
    """Where the folder is the input, these are its tracks' fingerprints from before they were read."""
    has_new_camera_path: bool = False
    """The scene's camera path, or its lack of one, is not what this folder has stored."""
    has_new_tables: bool = False
    has_new_ground: bool = False
    """The same holds for its tables, and for its ground points."""
    blurs: bool = False
    """Then no unblurred pixels of gadjax's own may stay."""
    keeps_its_labels: bool = False
    """The results are made from its `groups.csv`, which is the user's to edit."""

    def checked(self) -> "ResultFolder":
        """This raises now, before any slow work, if the results couldn't be written."""
        check_writable(self.path, self.replaced)
        return dataclasses.replace(self, tracks_as_read=self._track_fingerprints()) if self.is_the_input else self

    def for_scene(self, scene: Scene) -> "ResultFolder":
        """The inputs become the files that the scene was in fact read from."""
        return dataclasses.replace(
            self,
            tracks=scene.reading.file,
            pixels=scene.footage.path if scene.footage else None,
            has_new_camera_path=scene.camera is None or not self.holds(scene.camera.file, CAMERA_FILE),
            has_new_tables=scene.tables is None or not self.holds(scene.tables.file, TABLES_FILE),
            has_new_ground=scene.ground is None or not self.holds(scene.ground.file, GROUND_FILE),
        )

    def holds(self, source: Path | None, *names: str) -> bool:
        return source is not None and source.resolve() in [(self.path / name).resolve() for name in names]

    @property
    def is_the_input(self) -> bool:
        """Then it is a scene folder already, whose tracks stay as they are."""
        if self.tracks is None:
            return self.holds(self.pixels, "") and self._has_tracks
        return self.holds(self.tracks, "", *TRACK_FILES, USERS_TRACKS)

    @property
    def _keeps_its_tracks(self) -> bool:
        """Other tracks are replaced, and so are those that would be read in place of the user's `tracks.csv`."""
        return self.is_the_input and not (self.holds(self.tracks, USERS_TRACKS) and self._has_tracks)

    @property
    def _has_tracks(self) -> bool:
        return any((self.path / name).is_file() for name in TRACK_FILES)

    @property
    def has_users_seqinfo(self) -> bool:
        """Then the user has described the scene, and the folder gets only the results."""
        path = self.path / SEQINFO
        return (
            self.is_the_input and path.exists() and not is_unchanged(path, written_by_predict(self.path).get(SEQINFO))
        )

    @property
    def pixels_are_inside(self) -> bool:
        return self.pixels is not None and self.holds(self.pixels, self.pixels.name)

    def unblurred_pixels(self) -> list[Path]:
        """These are an earlier run's unblurred pixels, where this run blurs."""
        return self._sharp_copies() if self.blurs else []

    def _sharp_copies(self) -> list[Path]:
        copies = earlier_pixels(self.path)
        return [] if copies and Presentation.stored_in(self.path).blur else copies

    @property
    def blurred_input(self) -> Path | None:
        """The input is this blurred copy, which an earlier run made and which stays."""
        if not (self.pixels and self.pixels_are_inside and Presentation.stored_in(self.path).blur):
            return None
        return self.pixels if is_unchanged(self.pixels, written_by_predict(self.path).get(self.pixels.name)) else None

    @property
    def gets_new_pixels(self) -> bool:
        if self.pixels is None:
            return False
        if self.pixels_are_inside:
            return any(self.holds(self.pixels, path.name) for path in self.unblurred_pixels())
        return not self.has_users_seqinfo or bool(self.unblurred_pixels())

    def replaced(self) -> list[Path]:
        """These are the files that this run writes again or removes. It raises if any holds someone's work."""
        if self.holds(self.pixels, OVERLAY):
            raise InputError(f"The result would replace the input {self.pixels}. Choose another --out.")
        if self.tracks_as_read is not None and self.tracks_as_read != self._track_fingerprints():
            raise InputError(f"The tracks in {self.path} changed while their groups were found. Run the command again.")
        paths = [
            self.path / name for name in dict.fromkeys(self._replaced_names()) if os.path.lexists(self.path / name)
        ]
        if (groups := self.path / GROUPS_FILE).exists() and not is_as_written(groups):
            refuse_to_replace([groups], f"Corrections go in {LABELS_FILE}." * self.keeps_its_labels)
        # `predict` replaces one recording's result with another's, but `render` must lose nothing.
        is_protected = self.blurs or (self.keeps_its_labels and self.gets_new_pixels)
        for copy in self._sharp_copies() if is_protected else ():
            refuse_to_lose(copy, self.pixels)
        written = written_by_predict(self.path)
        links = [*filter(has_another_name, earlier_pixels(self.path))]  # changed or not, their originals stay
        changed = [path for path in paths if path not in links and not is_unchanged(path, written.get(path.name))]
        has_new_tracks = any(self.holds(path, *TRACK_FILES) for path in changed)
        refuse_to_replace(changed, f"To use the tracks that are there, pass --scene {self.path}." * has_new_tracks)
        return [*paths, groups]

    def _replaced_names(self) -> list[str]:
        names = [*_RESULTS, *(() if self._keeps_its_tracks else TRACK_FILES)]
        if not self.keeps_its_labels:
            names.insert(0, LABELS_FILE)
        if self.has_new_camera_path:
            names.append(CAMERA_FILE)
        if self.has_new_tables:
            names.append(TABLES_FILE)
        if self.has_new_ground:
            names.append(GROUND_FILE)
        # Without new pixels, the earlier copy stays: it may be the last one.
        if self.pixels is not None and self.gets_new_pixels and not self.holds(self.pixels, ""):
            suffix = ".mp4" if self.blurs else self.pixels.suffix.lower()
            names.append(f"video{suffix}" if self.pixels.is_file() else FRAME_FOLDER)
            names += [path.name for path in earlier_pixels(self.path)]
        names += [path.name for path in self.unblurred_pixels()]
        return names if self.has_users_seqinfo else [*names, SEQINFO]

    def _track_fingerprints(self) -> tuple[str, ...]:
        files = (self.path / name for name in (*TRACK_FILES, USERS_TRACKS))
        return tuple(fingerprint(file) for file in files if file.is_file())
