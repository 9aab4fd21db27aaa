"""What a user asks of every recording, and the work on one of them."""

import functools
import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from data_pipelines.datasets.placing import with_ground
from data_pipelines.errors import InputError
from data_pipelines.footage.base import Size, digest, version_of_files
from data_pipelines.footage.video import Video
from data_pipelines.formats.fingerprints import files_in, fingerprint
from data_pipelines.geometry.ground_plane import GroundPlane
from data_pipelines.grouping import Grouping, id_order
from data_pipelines.output import check_writable, make_whole
from data_pipelines.scene import Scene
from data_pipelines.terminal import console
from data_pipelines.tracking.detector import Detector
from data_pipelines.tracking.seam import Detect, SizedDetect
from gadjax.config.naming import USUAL_NAMING_MODEL, NamingSettings
from gadjax.detection.choice import FlaxFirstDetector, read_scene
from gadjax.evaluation.of_predictions import installed_version
from gadjax.models.base import Model
from gadjax.models.choice import load_model
from gadjax.models.options import Options
from gadjax.naming.checkpoint import SiglipCheckpoint, open_checkpoint
from gadjax.report.prediction import prepared, write_prediction
from gadjax.results.folder import ResultFolder
from gadjax.results.presentation import Presentation
from gadjax.storage.exports import ExportFolder
from gadjax.storage.sources import DISTANCE, model_source
from gadjax.storage.workdir import Workdir


@dataclass(frozen=True)
class Request:
    """The model and the detector are loaded when they are first needed, and then serve every recording."""

    model_name: str
    overrides: Mapping[str, str] = field(default_factory=dict)
    options: Options = field(default_factory=Options)
    detector: Detector = field(default_factory=FlaxFirstDetector)
    fps: float | None = None
    image_size: Size | None = None
    metres_per_unit: float | None = None
    panorama: bool = False
    columns: str | None = None
    presentation: Presentation = field(default_factory=Presentation)
    ground: GroundPlane | None = None

    @functools.cached_property
    def model(self) -> Model:
        return load_model(self.model_name, overrides=self.overrides)

    @functools.cached_property
    def detect(self) -> Detect | SizedDetect:
        return self.detector._as_detect()

    @functools.cached_property
    def naming_model(self) -> SiglipCheckpoint | None:
        """It is opened before any work on a video, so that its faults and those of the words show at once."""
        source = _naming_model_of(self.model_name, self.overrides)
        if not (source or self.options.activities):
            self.options.check_names_nothing()
            return None
        checkpoint = open_checkpoint(self.options.naming_model or source or USUAL_NAMING_MODEL)
        checkpoint.check_words(self.options.activities)
        return checkpoint

    @functools.cached_property
    def version(self) -> str:
        """It changes with every option, with the weights behind a name, and with the release of gadjax."""
        asked = vars(self.options) | {"ignore": sorted(self.options.ignore, key=id_order)}
        reading = self.fps, self.image_size, self.metres_per_unit, self.panorama, self.columns
        model = _version_of_model(self.model_name), sorted(self.overrides.items())
        detector = _version_of_detector(str(self.detector.model)), self.detector.rate
        zones = self.presentation.zones
        shown = self.presentation.as_fields(), zones and zones.image_size
        ground = self.ground and np.hstack([self.ground.pixels, self.ground.metres]).tolist()
        naming = self.naming_model and self.naming_model.version
        return digest([installed_version("gadjax"), asked, reading, model, detector, shown, ground, naming])

    def predict(self, tracks: Path | None, video: Path | None, out: Path) -> tuple[Scene, Grouping]:
        """This writes one recording's result folder."""
        result = ResultFolder(out, tracks, video, blurs=self.presentation.blur).checked()
        names_from_pixels = self.options.activities or _naming_model_of(self.model_name, self.overrides)
        if names_from_pixels and video is None and not (tracks and tracks.is_dir()):
            raise InputError("Activities are named from pixels, and tracks alone have none. Give --video too.")
        _ = self.naming_model
        if tracks:
            make_whole(tracks if tracks.is_dir() else tracks.parent)
        scene = with_ground(self._scene(tracks, video, out), self.ground)
        result = result.for_scene(scene)
        check_writable(out, prepared(result, scene, self.presentation).result.replaced)  # now that the scene is known
        found = self.model.predict(scene, **vars(self.options))
        write_prediction(result, scene, found, Path(self.model_name).name, self.presentation)
        return scene, found

    def _scene(self, tracks: Path | None, video: Path | None, cache: Path) -> Scene:
        scene = read_scene(
            tracks,
            video,
            fps=self.fps,
            image_size=self.image_size,
            metres_per_unit=self.metres_per_unit,
            panorama=self.panorama,
            detector=_SharingDetector(self.detector.model, self.detector.rate, cache, request=self),
            columns=self.columns,
        )
        if scene.reading.summary:
            console.print(scene.reading.summary)
        own_rate = scene.footage.fps if isinstance(scene.footage, Video) else None
        if own_rate and not self.fps and not math.isclose(scene.frame_rate(), own_rate, rel_tol=0.01):
            return scene.noting(
                f"The frame rate is seqinfo.ini's {scene.fps:g}, and the video's own is {own_rate:g}. "
                "--fps replaces it."
            )
        return scene


@dataclass(frozen=True, kw_only=True)
class _SharingDetector(Detector):
    """Each recording has a cache of its own, and all use their request's one copy of the weights."""

    request: Request

    def _as_detect(self) -> Detect | SizedDetect:
        return self.request.detect


def _naming_model_of(name: str, overrides: Mapping[str, str]) -> str | None:
    """A model with a trained head names activities without being given any."""
    if name == DISTANCE or isinstance(source := model_source(name), Path):
        return None
    if not isinstance(settings := source.read().settings(), NamingSettings):
        return None
    return overrides.get("model.naming_model", settings.model.naming_model)


def _version_of_model(name: str) -> list[str]:
    if name == DISTANCE:
        return [name]
    source = model_source(name)
    if isinstance(source, Workdir):
        parts = [source.description, source.latest, source.best]
    else:
        parts = [source.description, source.weights] if isinstance(source, ExportFolder) else [source]
    return [fingerprint(part) for part in parts if part.exists()]


def _version_of_detector(name: str) -> str:
    folder = Path(name).expanduser()
    return version_of_files((), files_in(folder)) if folder.is_dir() else name
