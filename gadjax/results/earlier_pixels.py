"""The video or frames that an earlier `predict` put in its folder: a hard link, a copy, or a blurred copy."""

from pathlib import Path

from data_pipelines.errors import InputError
from data_pipelines.footage.base import FRAME_FOLDER
from data_pipelines.footage.hard_links import has_another_name
from data_pipelines.formats.fingerprints import fingerprint, written_by_predict


def earlier_pixels(folder: Path) -> list[Path]:
    names = (name for name in written_by_predict(folder) if name == FRAME_FOLDER or Path(name).stem == "video")
    return [folder / name for name in names if name == Path(name).name and (folder / name).exists()]


def refuse_to_lose(copy: Path, source: Path | None) -> None:
    """This raises unless the same pixels are known to be elsewhere too."""
    if has_another_name(copy):
        return
    if source is None or not source.exists() or source.samefile(copy) or fingerprint(source) != fingerprint(copy):
        raise InputError(
            f"{copy} would be removed, and may be the last copy that isn't blurred. Give its original with --video, or "
            "move it out of the folder and give that."
        )
