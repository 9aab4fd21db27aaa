"""GroupTransformer and G2L read the same stored features of people's crops."""

import contextlib
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TypeVar

from data_pipelines.dataset import DataSet, recordings
from data_pipelines.feeding.crop_features import CropFeatures
from data_pipelines.grouping import Grouping, TrackId
from data_pipelines.scene import Scene
from gadjax.config.whole_recordings import TrackEdgeSettings
from gadjax.models.base import Net
from gadjax.models.group_transformer.appearance import open_features
from gadjax.models.options import Options, as_ids
from gadjax.models.whole_recordings import WholeRecordingModel

CropConfig = TypeVar("CropConfig", bound=TrackEdgeSettings)


class CropModel(WholeRecordingModel[CropConfig, Net, CropFeatures]):
    def predict(
        self,
        scene: Scene,
        records: str | Path | None = None,
        *,
        whole_recording: bool = True,
        threshold: float | None = None,
        min_seconds: float | None = None,
        ignore: Iterable[TrackId] = (),
    ) -> Grouping:
        """As published, it always judges the whole recording. The crops' features are kept in the folder `records`."""
        options = Options(whole_recording, threshold, min_seconds, as_ids(ignore))
        options.check_against(scene)
        return self.find(scene, options, records)

    def find(self, scene: Scene, options: Options, records: str | Path | None = None) -> Grouping:
        with self._features(records) as features:
            return self.find_with(features, scene, options)

    @contextlib.contextmanager
    def _features(self, records: str | Path | None) -> Iterator[CropFeatures | None]:
        if not self.config.needs_pixels:
            yield None
            return
        with tempfile.TemporaryDirectory() as scratch:
            yield open_features(Path(records or scratch).expanduser(), self.config)


def stored_crop_features(config: TrackEdgeSettings, data: DataSet) -> CropFeatures | None:
    if not config.needs_pixels:
        return None
    features = open_features(Path(config.data.records).expanduser(), config)
    for scene in recordings(data.clips):
        features.of(scene)
    return features
