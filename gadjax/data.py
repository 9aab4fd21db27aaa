"""Opening the data set that a config names."""

import dataclasses
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from ml_collections import ConfigDict

from data_pipelines.errors import check_choice
from data_pipelines.readers.cafe import read_cafe
from data_pipelines.readers.cafe_text import check_against_truth
from data_pipelines.readers.scene_folder import read_scene_folders
from data_pipelines.readers.social_cad import read_social_cad
from data_pipelines.scene import DataSet
from data_pipelines.synthetic import generate_cafe
from data_pipelines.terminal import console
from gadjax.activity.limits import check_people

if TYPE_CHECKING:
    from data_pipelines.records import Records


def _read_cafe(root: Path, data: ConfigDict, pixels: bool) -> DataSet:
    if data.generate and not any(root.glob("*")):
        console.print(f"Generating a synthetic café in {root}")
        generate_cafe(root)
    cafe = read_cafe(root, data.split, pixels)
    if data.truth_file:
        shared = check_against_truth(cafe.clips, Path(data.truth_file).expanduser())
        console.print(f"The labels of {shared:,} clips agree with {data.truth_file}")
    return cafe


READERS: dict[str, Callable[[Path, ConfigDict, bool], DataSet]] = {
    "cafe": _read_cafe,
    "social_cad": lambda root, data, pixels: read_social_cad(root, data.split, pixels),
    "scenes": lambda root, data, pixels: read_scene_folders(
        root, data.validation, data.test, data.clip_seconds, pixels
    ),
}


def read_data(config: ConfigDict) -> DataSet:
    check_choice("data.format", config.data.format, READERS)
    data = READERS[config.data.format](Path(config.data.root).expanduser(), config.data, _needs_pixels(config))
    check_people(data.clips)
    if config.data.train_on_validation:
        splits = {**data.splits, "train": data.splits["train"] + data.splits["validation"], "validation": []}
        return dataclasses.replace(data, splits=splits)
    return data


def open_records(config: ConfigDict, data: DataSet) -> "Records | None":
    """Built if need be. A model of positions alone has none, and never imports TensorFlow."""
    if not _needs_pixels(config):
        return None
    from data_pipelines.records import Records

    return Records(data.clips, Path(config.data.records).expanduser(), config.data.image_size, config.data.jpeg_quality)


def _needs_pixels(config: ConfigDict) -> bool:
    return config.model.backbone != "none"
