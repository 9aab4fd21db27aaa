"""A user's name for a model becomes that model, whether or not it has weights."""

from collections.abc import Mapping
from pathlib import Path

from data_pipelines.errors import InputError
from gadjax.models.base import Model
from gadjax.models.distance import DistanceModel
from gadjax.models.loading import load_trained
from gadjax.storage.sources import DISTANCE


def load_model(
    path: str | Path | None, precision: str | None = None, overrides: Mapping[str, object] | None = None
) -> Model:
    if path != DISTANCE:
        return load_trained(path, overrides, precision)
    if overrides:
        raise InputError(f"The distance rule has no {next(iter(overrides))}, nor any other setting.")
    return DistanceModel()
