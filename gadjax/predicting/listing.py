"""Which videos the paths after `--video` stand for."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from data_pipelines.datasets.scene_folder import tracks_in
from data_pipelines.errors import InputError
from data_pipelines.footage.base import VIDEO_SUFFIXES
from data_pipelines.footage.frame_folder import IMAGE_SUFFIXES
from data_pipelines.formats.fingerprints import GROUPS_FILE
from data_pipelines.terminal import console

_FRAMES_FOR_EACH_STRAY_VIDEO = 10
_MOST_NAMED = 5


def is_one_video(path: Path) -> bool:
    """A file is one, and so is a scene folder or a folder of numbered frames."""
    if not path.is_dir() or tracks_in(path):
        return True
    files = [file for file in path.iterdir() if not file.name.startswith(".")]
    videos = [file for file in files if _is_video(file)]
    # IMG_0007.JPG beside IMG_0008.MOV is a photograph, and clip1.jpg beside clip1.mp4 is a thumbnail.
    series_of_videos = {_series(video) for video in videos}
    frames = sum(_is_numbered_image(file) and _series(file) not in series_of_videos for file in files)
    if frames <= len(videos):
        return False
    if len(videos) > 1 and frames < _FRAMES_FOR_EACH_STRAY_VIDEO * len(videos):
        raise InputError(
            f"{path} holds {len(videos)} videos and {frames} numbered images, so it could be many videos or the frames "
            f"of one. Name the videos, as in {path / ('*' + videos[0].suffix)}, or move them away."
        )
    if videos:
        console.print(f"The {frames:,} numbered images in {path} are one video. Left out: {_some(sorted(videos))}.")
    return True


def listed_videos(paths: Sequence[Path], out: Path) -> list[Path]:
    """They come in the order given, and a folder's in the order of their names. None comes twice."""
    videos: dict[Path, Path] = {}
    for path in paths:
        for video in [path] if is_one_video(path) else _videos_under(path, out):
            videos.setdefault(Path(os.path.realpath(video)), video)
    return list(videos.values())


def _videos_under(folder: Path, out: Path) -> list[Path]:
    files = sorted(_files_under(folder, out))
    if not (videos := [file for file in files if _is_video(file)]):
        raise InputError(
            f"{folder} holds no numbered images, such as 000001.jpg, and no videos, such as clip.mp4. For several "
            f"folders of frames, or videos with unusual endings, name each: --video {folder / '*'}"
        )
    if others := [file for file in files if not _is_video(file)]:
        console.print(f"Left out, as no videos by their endings: {_some(others)}.")
    return videos


def _files_under(top: Path, out: Path) -> Iterator[Path]:
    """Hidden entries are passed over, and so are results, whose overlays and copies are videos too."""

    def is_searched(folder: Path) -> bool:
        is_a_result = folder.resolve() == out.resolve() or (folder / GROUPS_FILE).exists()
        return not (folder.name.startswith(".") or is_a_result)

    def warn(error: OSError) -> None:
        console.print(f"Left out {error.filename}: {error.strerror}.")

    for folder, subfolders, files in os.walk(top, onerror=warn):
        subfolders[:] = [name for name in subfolders if is_searched(Path(folder, name))]
        yield from (Path(folder, name) for name in files if not name.startswith("."))


def _is_video(path: Path) -> bool:
    """A link that leads nowhere counts, so that the summary shows it as failed."""
    return path.suffix.lower() in VIDEO_SUFFIXES and (path.is_file() or not path.exists())


def _is_numbered_image(path: Path) -> bool:
    return path.suffix.lower() in IMAGE_SUFFIXES and re.search(r"\d", path.stem) is not None


def _series(path: Path) -> str:
    return re.sub(r"\d", "#", path.stem)


def _some(files: Sequence[Path]) -> str:
    rest = f" and {len(files) - _MOST_NAMED:,} more" if len(files) > _MOST_NAMED else ""
    return ", ".join(file.name for file in files[:_MOST_NAMED]) + rest
