"""gadjax scene folders: a MOTChallenge sequence with a `groups.csv`."""

import configparser
import dataclasses
import math
from collections.abc import Sequence
from pathlib import Path

from data_pipelines.errors import Faults, InputError
from data_pipelines.footage import VIDEO_SUFFIXES, Footage, FrameFolder, Size, Video
from data_pipelines.grouping import Grouping
from data_pipelines.readers.groups_csv import read_groups
from data_pipelines.readers.tracks import in_metres, read_tracks
from data_pipelines.scene import DataSet, Scene, truth_of
from data_pipelines.splits import parts_by_name
from data_pipelines.tables import read_text

_TRACK_FILES = ("gt/gt.txt", "tracks.txt")
_LAYOUT = """Pass --config.data.root=DIR, where DIR is a scene folder or a folder of them. A scene folder holds:
  gt/gt.txt or tracks.txt   frame,id,x,y,w,h
  groups.csv                track,group[,activity,first_frame,last_frame]
  img1/ or one video file   the pixels, unless model.backbone is none
  seqinfo.ini               frameRate, imWidth and imHeight, unless a video gives them"""


def read_scene(
    tracks: str | Path,
    video: str | Path | None = None,
    *,
    fps: float | None = None,
    image_size: Size | None = None,
    metres_per_unit: float | None = None,
    panorama: bool = False,
) -> Scene:
    """A scene from a tracks file, with the pixels of a video file or a folder of frames.

    `metres_per_unit` scales ground positions. A `panorama` joins its right edge to its left, so it needs a size.
    """
    for name, value in {"The frame rate": fps, "The scale": metres_per_unit}.items():
        if value is not None and not 0 < value < math.inf:
            raise InputError(f"{name} must be a positive number, not {value}.")
    scene = _with_pixels(read_tracks(Path(tracks)), Path(video) if video else None, fps, image_size)
    if panorama and (scene.on_ground or scene.image_size is None):
        raise InputError(f"{scene.name}: a panorama needs boxes, and a video or an image size.")
    return dataclasses.replace(in_metres(scene, metres_per_unit), panorama=panorama)


def _with_pixels(scene: Scene, pixels: Path | None, fps: float | None, image_size: Size | None) -> Scene:
    footage: Footage | None = None
    if pixels is not None and pixels.is_dir():
        footage = FrameFolder.numbered(pixels, first_frame=0 if 0 in scene.frames else 1)
        footage.check(scene.frames.tolist())
        image_size = image_size or next(footage.read([min(footage.names)])).size
    elif pixels is not None:
        footage = Video(pixels)
        own_fps = footage.fps()
        fps, image_size = fps or own_fps, image_size or next(footage.read([1])).size
    if (
        image_size
        and not scene.on_ground
        and (scene.row_box[:, :2] > image_size).any(1).sum() > 0.05 * len(scene.row_box)
    ):
        raise InputError(
            f"{scene.name}: many boxes lie outside the {image_size[0]}×{image_size[1]} image. If the tracks were made "
            "at another size, give that size as imWidth and imHeight in seqinfo.ini."
        )
    return dataclasses.replace(scene, footage=footage, fps=fps, image_size=image_size)


def read_scene_folder(folder: Path, pixels: bool = True) -> Scene:
    """Without `pixels`, frames and videos are opened only for what `seqinfo.ini` doesn't say."""
    tracks = next((folder / name for name in _TRACK_FILES if (folder / name).is_file()), None)
    if tracks is None:
        raise InputError(f"{folder} has no {' or '.join(_TRACK_FILES)}")
    scene = dataclasses.replace(read_tracks(tracks), name=folder.resolve().name)
    if (folder / "groups.csv").exists():
        scene = dataclasses.replace(scene, truth=read_groups(folder / "groups.csv", scene.ids))

    frame_folder, fps, image_size, metres_per_unit = _read_seqinfo(folder / "seqinfo.ini")
    source = _find_pixels(folder, frame_folder) if pixels or not (fps and image_size) else None
    return in_metres(_with_pixels(scene, source, fps, image_size), metres_per_unit)


def _find_pixels(folder: Path, frame_folder: str) -> Path | None:
    if (folder / frame_folder).is_dir():
        return folder / frame_folder
    videos = sorted(path for path in folder.glob("[!.]*") if path.suffix.lower() in VIDEO_SUFFIXES)
    if len(videos) > 1:
        raise InputError(f"{folder} holds several videos: {', '.join(path.name for path in videos)}. Keep one.")
    return videos[0] if videos else None


def _read_seqinfo(path: Path) -> tuple[str, float | None, Size | None, float | None]:
    parser = configparser.ConfigParser(interpolation=None, strict=False, allow_no_value=True)
    try:
        # The added section lets a file go without its own.
        parser.read_string("[Sequence]\n" + (read_text(path) if path.exists() else ""), str(path))
    except configparser.Error as error:
        raise InputError(f"{path} is not an INI file: {error}") from None
    fields = {key: value.strip("\"'") for section in parser.values() for key, value in section.items() if value}

    def number(key: str) -> float | None:
        if (text := fields.get(key.lower())) is None:
            return None
        try:
            if 0 < (value := float(text.replace(",", "."))) < math.inf:
                return value
        except ValueError:
            pass
        raise InputError(f"{path}: {key} is '{text}': expected a positive number.")

    width, height = number("imWidth"), number("imHeight")
    size = (int(width), int(height)) if width and height else None
    return fields.get("imdir", "img1"), number("frameRate"), size, number("metresPerUnit")


def read_scene_folders(root: Path, validation: Sequence[str], test: Sequence[str], pixels: bool = True) -> DataSet:
    """The scenes under `root`. Those not named for validation or test are for training."""

    def is_scene(folder: Path) -> bool:
        return any((folder / name).exists() for name in (*_TRACK_FILES, "groups.csv", "seqinfo.ini"))

    folders = [root.resolve()] if is_scene(root) else sorted(filter(is_scene, root.glob("*/")))
    if not folders:
        raise InputError(f"Found no scene folder in {root}.\n{_LAYOUT}")
    parts = parts_by_name([folder.name for folder in folders], validation, test)
    faults = Faults()
    spelled: dict[str, str] = {}
    splits: dict[str, list[Scene]] = {"train": [], "validation": [], "test": []}
    for folder in folders:
        with faults.gather():
            scene = read_scene_folder(folder, pixels)
            if pixels and scene.footage is None:
                raise InputError(f"{folder} has no img1/ and no video. Add one, or pass --config.model.backbone=none.")
            truth = truth_of(scene).at_least(2)
            groups = tuple(
                dataclasses.replace(group, activity=spelled.setdefault(group.activity.casefold(), group.activity))
                for group in truth.groups
            )
            scene = dataclasses.replace(scene, name=folder.name, truth=Grouping(groups, truth.outliers))
            splits[parts[folder.name]].append(scene)
    faults.raise_any(root)
    return DataSet(root.resolve().name, "groups", tuple(sorted(spelled.values())) or ("",), splits)
