"""From a config to the clips that its model trains on and is scored on."""

import dataclasses
from pathlib import Path

from data_pipelines.dataset import DataSet
from data_pipelines.datasets.splits import hold_out_fold, train_on_validation
from data_pipelines.datasets.tracklets import with_detections
from gadjax.config.settings import Settings
from gadjax.data.mixture import read_mixture
from gadjax.data.readers import read_format
from gadjax.models.clips import as_clips


def read_data(settings: Settings, to_show: bool = False) -> DataSet:
    """`to_show` opens the pixels of scene folders even for a model that needs none."""
    chosen = settings.data
    if chosen.format == "mixture":
        data = read_mixture(chosen)
    else:
        data = read_format(settings, pixels=settings.needs_pixels or (to_show and chosen.format == "scenes"))
        data = train_on_validation(data) if chosen.train_on_validation else data
        data = data if chosen.fold is None else hold_out_fold(data, chosen.fold, chosen.folds)
    data = as_clips(settings, data)
    if chosen.detections:
        data = with_detections(data, Path(chosen.detections).expanduser())
    return dataclasses.replace(data, benchmark=chosen.benchmark, protocol="") if chosen.benchmark else data
