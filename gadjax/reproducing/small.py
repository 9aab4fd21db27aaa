"""--small tries a table in minutes: tiny models take a few steps on generated data. The scores mean nothing."""

from collections.abc import Callable, Iterable
from pathlib import Path

from data_pipelines.output import drafted
from data_pipelines.terminal import console
from gadjax.config.settings import Settings

_SIZES = {
    "data.generate": False,
    "data.image_size": (64, 36),
    "model.weights": "random",
    "model.precision": "float32",
    "model.crop_precision": "float32",
    "loss.matcher": "device",  # so that the compiled step is cached
    "train.batch_size": 4,
    "train.epochs": 1,
    "train.warmup_epochs": 0,
    "train.rate_drops": (),
}
_ACTIVITY_SIZES = {
    "model.frames": 2,
    "model.layers": 1,
    "model.width": 16,
    "model.feed_forward": 16,
    "model.crop_size": 2,
    "model.dropout": 0.0,  # its random numbers are slow to compile
}
_TRACKER = "cafe_tracker"


def data_folder(home: Path) -> Path:
    return home / "generated"


def sizes(settings: Settings, home: Path, with_detections: bool) -> dict[str, object]:
    """A kind of model takes those of the keys that it has."""
    own: dict[str, object] = {"data.records": data_folder(home) / "records"}
    if settings.needs_pixels:
        own["model.backbone"] = "tiny"
    if settings.model.kind == "activity":
        own |= _ACTIVITY_SIZES
    if with_detections:
        own["data.detections"] = data_folder(home) / _TRACKER
    return _SIZES | own


def generate_data(home: Path, runs: Iterable[Settings]) -> None:
    """This writes those of the runs' data sets that are missing. Each appears only when it is whole."""
    from data_pipelines.synthetic import stand_ins

    folder = data_folder(home)
    writers: dict[str, Callable[[Path], None]] = {
        "cafe": stand_ins.write_cafe,
        _TRACKER: lambda path: stand_ins.write_tracker_output(path, folder / "cafe"),
        "social_cad": stand_ins.write_social_cad,
        "jrdb": stand_ins.write_jrdb,
        "panda": stand_ins.write_panda,
    }
    wanted: set[str] = set()
    for data in (settings.data for settings in runs):
        wanted |= {Path(data.root).name, Path(data.detections).name, *(data.sets if data.format == "mixture" else ())}
    for name, write in writers.items():
        if name in wanted and not (folder / name).exists():
            with drafted(folder, tuple) as draft:
                if not (folder / name).exists():  # another process may have written it meanwhile
                    console.print(f"Generating synthetic data in {folder / name}")
                    write(draft / name)
