"""The table of readers, which `data.format` chooses from."""

import contextlib
import dataclasses
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from data_pipelines.dataset import SPLITS, DataSet
from data_pipelines.datasets.cafe import SYNTHETIC_MARK, read_cafe
from data_pipelines.datasets.caviar import read_caviar
from data_pipelines.datasets.collective import read_cad_dense, read_new_cad
from data_pipelines.datasets.eth_ucy import read_eth_ucy
from data_pipelines.datasets.jrdb import read_jrdb
from data_pipelines.datasets.jrdb_par import read_jrdb_par
from data_pipelines.datasets.panda import read_panda
from data_pipelines.datasets.scene_folder import read_scene_folders
from data_pipelines.datasets.social_cad import read_social_cad
from data_pipelines.errors import InputError, check_choice
from data_pipelines.formats.cafe_text import check_against_truth
from data_pipelines.output import is_whole, visible_entries
from data_pipelines.synthetic.cafe import generate_cafe
from data_pipelines.terminal import console
from gadjax.config.fields import Section
from gadjax.config.plugins import Plugin, plugin_named
from gadjax.config.settings import FORMATS, DataSettings, Settings

Reader = Callable[[Path, DataSettings, bool], DataSet]
"""The root, the settings, and whether the pixels are needed -> the data set."""


@dataclass(frozen=True)
class ReaderPlugin[Own: Section](Plugin[Own]):
    section = "reader"
    built_in = FORMATS

    read: Callable[[Path, DataSettings, bool, Own], DataSet]
    """A `Reader` that also takes the plug-in's settings."""


def read_format(settings: Settings, pixels: bool) -> DataSet:
    """It has all three splits, some of which may be empty."""
    root, name = Path(settings.data.root).expanduser(), settings.data.format
    if name in READERS:
        return marked_if_synthetic(READERS[name](root, settings.data, pixels), root)
    plugin = plugin_named(ReaderPlugin, name)
    data = plugin.read(root, settings.data, pixels, plugin.own_settings(settings))
    for split in data.splits:
        check_choice(f"A split of the reader {name}", split, SPLITS)
    return dataclasses.replace(data, splits={split: list(data.splits.get(split, ())) for split in SPLITS})


def marked_if_synthetic(data: DataSet, root: Path) -> DataSet:
    """A generated stand-in has the layout of the real set, and a file that says what it is."""
    if data.synthetic or not (root / SYNTHETIC_MARK).exists():
        return data
    # A reader's notes would count what this lacks of the real set.
    return dataclasses.replace(data, name=f"Stand-in for {data.name}", synthetic=True, notes=(), protocol="")


def _read_cafe(root: Path, data: DataSettings, pixels: bool) -> DataSet:
    if not data.split:
        raise InputError(
            "The checkpoint's name doesn't say which of Café's splits it trained on, and each split tests on the "
            "other's training videos. Pass --config.data.split=view or place."
        )
    if data.generate:
        _generate_once(root, data.hard_cafe)
    cafe = read_cafe(root, data.split, pixels, data.hard_cafe if data.generate or data.hard_cafe else None)
    if data.truth_file:
        shared = check_against_truth(cafe.clips, Path(data.truth_file).expanduser())
        console.print(f"The labels of {shared:,} clips agree with {data.truth_file}")
    return cafe


def _generate_once(root: Path, hard: bool) -> None:
    if is_whole(root) and visible_entries(root):
        return
    console.print(f"Generating a synthetic café in {root}")
    with contextlib.suppress(InputError):  # another process has generated it meanwhile
        generate_cafe(root, hard=hard)


READERS: dict[str, Reader] = {
    "cafe": _read_cafe,
    "social_cad": lambda root, data, pixels: read_social_cad(root, data.split, pixels),
    "scenes": lambda root, data, pixels: read_scene_folders(root, data.validation, data.test, pixels, data.fps),
    "panda": lambda root, data, pixels: read_panda(root, data.validation, data.test, pixels),
    "jrdb": lambda root, data, pixels: read_jrdb(root, pixels),
    "jrdb_act": lambda root, data, pixels: read_jrdb(root, pixels, key_frames=True),
    "jrdb_par": lambda root, data, pixels: read_jrdb_par(root, pixels),
    "eth_ucy": lambda root, data, pixels: read_eth_ucy(root, data.validation, data.test),
    "caviar": lambda root, data, pixels: read_caviar(root, data.validation, data.test),
    "new_cad": lambda root, data, pixels: read_new_cad(root, data.validation, data.test),
    "cad_dense": lambda root, data, pixels: read_cad_dense(root),
}
