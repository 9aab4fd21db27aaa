"""Each video gets a result folder of its own, and keeps it from run to run."""

import itertools
import os
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from data_pipelines.terminal import printable
from gadjax.results.receipt import Receipt
from gadjax.results.summary_csv import DWELL_TABLE, SUMMARY_PAGE, SUMMARY_TABLE

_MOST_BYTES = 200
"""File systems allow 255 in a name, and a number may still be added."""


def result_folders(videos: Sequence[Path], out: Path) -> list[Path]:
    """A folder has its video's stem, and more only where that is ambiguous or holds another video's result."""
    receipts = {folder: receipt for folder in sorted(out.glob("*/")) if (receipt := Receipt.read(folder))}
    chosen = _from_earlier_runs(videos, receipts)

    wanted = Counter(_key(name) for video in videos for name in set(_plain_names(video)))
    taken = {_key(name) for name in (SUMMARY_PAGE, SUMMARY_TABLE, DWELL_TABLE, *(folder.name for folder in receipts))}
    inputs = {place for video in map(Path, map(os.path.realpath, videos)) for place in (video, *video.parents)}

    def is_free(name: str) -> bool:
        folder = out / name
        is_a_file = os.path.lexists(folder) and not folder.is_dir()
        return _key(name) not in taken and not is_a_file and folder.resolve() not in inputs

    for video in videos:
        if video not in chosen:
            plain = _plain_names(video)
            unambiguous = [name for name in plain if wanted[_key(name)] == 1]
            name = next(filter(is_free, itertools.chain(unambiguous, _numbered(plain[0]))))
            taken.add(_key(name))
            chosen[video] = out / name
    return [chosen[video] for video in videos]


def _from_earlier_runs(videos: Sequence[Path], receipts: dict[Path, Receipt]) -> dict[Path, Path]:
    """A video is known by its path. One that has moved is known by its name, size and time."""
    by_path = {receipt.video: folder for folder, receipt in receipts.items()}
    of_the_moved = {one.video_version: folder for folder, one in receipts.items() if not os.path.exists(one.video)}
    chosen = {}
    for video in videos:
        if folder := by_path.get(os.path.realpath(video)) or of_the_moved.pop(Receipt.version_of(video), None):
            chosen[video] = folder
    return chosen


def _plain_names(video: Path) -> list[str]:
    """For day1/cam.mp4 these are cam, day1-cam and cam-mp4."""
    video = Path(os.path.abspath(video))
    stem, ending = (video.name, "frames") if video.is_dir() else (video.stem, video.suffix.removeprefix("."))
    return [_as_folder_name(name) for name in (stem, f"{video.parent.name}-{stem}", f"{stem}-{ending}")]


def _as_folder_name(text: str) -> str:
    """It is neither hidden nor `..`, and UTF-8 can hold it."""
    name = printable(text).replace("\\", "_").encode()[:_MOST_BYTES].decode(errors="ignore")
    return name.strip(". ") or "video"


def _numbered(name: str) -> Iterator[str]:
    return (f"{name}-{number}" for number in itertools.count(2))


def _key(name: str) -> str:
    """On macOS and Windows, names that differ only in case or in how an accent is stored are one folder."""
    return unicodedata.normalize("NFC", name).casefold()
