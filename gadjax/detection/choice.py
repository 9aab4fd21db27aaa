"""A name or a folder becomes the Flax DETR if it holds one, and otherwise goes to `transformers`."""

import functools
from pathlib import Path

from numpy.typing import ArrayLike

from data_pipelines.datasets import scene_folder
from data_pipelines.datasets.placing import with_ground
from data_pipelines.footage.base import Size
from data_pipelines.formats.ground_points import read_ground_points
from data_pipelines.formats.track_columns import Columns
from data_pipelines.formats.tracks import TrackSource
from data_pipelines.scene import Scene
from data_pipelines.tracking.detector import Detector
from data_pipelines.tracking.seam import Detect, SizedDetect
from gadjax.detection.checkpoint import plain_detr


class FlaxFirstDetector(Detector):
    """This is `gadjax.Detector`. `model` is a name on huggingface.co, a folder, a `Detect` or a function."""

    def _as_detect(self) -> Detect | SizedDetect:
        return self._in_flax or super()._as_detect()

    @functools.cached_property
    def _in_flax(self) -> Detect | None:
        """It is kept, so that many videos share one copy of the weights."""
        if not isinstance(self.model, str | Path) or (config := plain_detr(str(self.model))) is None:
            return None

        from gadjax.detection.flax_detr import FlaxDetr  # a run on tracks needs no JAX yet

        return FlaxDetr(str(self.model), config)


def read_scene(
    tracks: str | TrackSource | None = None,
    video: str | Path | ArrayLike | None = None,
    *,
    fps: float | None = None,
    image_size: Size | None = None,
    metres_per_unit: float | None = None,
    panorama: bool = False,
    detector: Detector | None = None,
    columns: Columns | None = None,
    ground_points: str | Path | None = None,
) -> Scene:
    """With a file of `ground_points`, pair models group the boxes by their places in metres."""
    ground = None if ground_points is None else read_ground_points(Path(ground_points).expanduser())
    scene = scene_folder.read_scene(
        tracks,
        video,
        fps=fps,
        image_size=image_size,
        metres_per_unit=metres_per_unit,
        panorama=panorama,
        detector=detector or FlaxFirstDetector(),
        columns=columns,
    )
    return with_ground(scene, ground)


read_scene.__doc__ = f"{scene_folder.read_scene.__doc__}\n{read_scene.__doc__}"
