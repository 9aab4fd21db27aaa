"""GroupTransformer and G2L read the same stored features of people's crops."""

import contextlib
import dataclasses
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

from flax import nnx

from data_pipelines.dataset import DataSet, recordings
from data_pipelines.feeding.crop_features import CropFeatures
from data_pipelines.grouping import Grouping, TrackId
from data_pipelines.scene import Scene
from gadjax.config.whole_recordings import TrackEdgeSettings
from gadjax.models.base import Predictor
from gadjax.models.group_transformer.appearance import open_features
from gadjax.models.options import Options
from gadjax.models.whole_recordings import WholeRecordingModel


@dataclasses.dataclass(frozen=True, eq=False)
class CropModel[Config: TrackEdgeSettings, Net: nnx.Module](WholeRecordingModel[Config, Net, CropFeatures]):
    records: str | Path | None = None
    """The crops' features are kept in this folder."""

    def predict(
        self,
        scene: Scene,
        records: str | Path | None = None,
        *,
        whole_recording: bool = True,
        threshold: float | None = None,
        min_seconds: float | None = None,
        ignore: Iterable[TrackId] = (),
        activities: str | Iterable[str] | None = None,
        naming_model: str | Path | None = None,
        crops_per_second: float | None = None,
    ) -> Grouping:
        """As published, it always judges the whole recording. The crops' features are kept in the folder `records`."""
        return Predictor.predict(
            dataclasses.replace(self, records=records),
            scene,
            whole_recording=whole_recording,
            threshold=threshold,
            min_seconds=min_seconds,
            ignore=ignore,
            activities=activities,
            naming_model=naming_model,
            crops_per_second=crops_per_second,
        )

    def find(self, scene: Scene, options: Options) -> Grouping:
        with self._features(self.records) as features:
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
