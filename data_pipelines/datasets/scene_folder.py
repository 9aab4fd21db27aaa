"""gadjax scene folders: a MOTChallenge sequence with a `groups.csv` or a `groups_by_frame.csv`."""

import dataclasses
import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from data_pipelines.camera.measuring import with_measured_camera
from data_pipelines.dataset import DataSet
from data_pipelines.datasets.placing import with_ground
from data_pipelines.datasets.recording import Pixels, assembled
from data_pipelines.datasets.splits import read_named_scenes
from data_pipelines.datasets.timed_truth import with_listed_groups
from data_pipelines.errors import InputError
from data_pipelines.footage.base import FRAME_FOLDER, VIDEO_SUFFIXES, Size
from data_pipelines.footage.hard_links import notes_on_changes
from data_pipelines.formats.camera_csv import CAMERA_FILE, read_camera_path
from data_pipelines.formats.ground_points import GROUND_FILE, read_ground_points
from data_pipelines.formats.groups_by_frame import GROUPS_BY_FRAME, read_groups_by_frame
from data_pipelines.formats.groups_csv import read_groups
from data_pipelines.formats.seqinfo import SceneInfo, read_seqinfo
from data_pipelines.formats.table_boxes_csv import TABLES_FILE, read_table_boxes
from data_pipelines.formats.track_columns import Columns, stated_text
from data_pipelines.formats.track_tools import saved_frames
from data_pipelines.formats.tracks import TrackSource, is_written_by_predict, read_boxes, read_tracks
from data_pipelines.grouping import Grouping, TrackId
from data_pipelines.scene import Scene, truth_of
from data_pipelines.terminal import console, printable
from data_pipelines.tracking.detector import Detector

TRACK_FILES = ("gt/gt.txt", "tracks.txt")
USERS_TRACKS = "tracks.csv"
"""It is read too, but it is always the user's own: predict neither writes nor replaces one."""
_TRACK_SOURCES = (*TRACK_FILES, USERS_TRACKS)
OVERLAY = "groups.mp4"
_MOST_READINGS, _MOST_NOTES = 3, 10
"""How many lines a data set gets, however many scenes it has."""
_LAYOUT = """Pass --config.data.root=DIR, where DIR is a scene folder or a folder of them. A scene folder holds:
  gt/gt.txt or tracks.txt   frame,id,x,y,w,h; or a tracks.csv with a header
  groups.csv                track,group[,activity,first_frame,last_frame]; or a groups_by_frame.csv of frame,members
  img1/ or one video file   the pixels, unless model.backbone is none
  seqinfo.ini               frameRate, imWidth and imHeight, unless a video gives them"""


def read_scene(
    tracks: str | TrackSource | None = None,
    video: str | Path | ArrayLike | None = None,
    *,
    fps: float | None = None,
    image_size: Size | None = None,
    metres_per_unit: float | None = None,
    panorama: bool = False,
    detector: Detector | None = None,
    columns: Columns | None = None,
) -> Scene:
    """A scene from tracks, a video, or both. Boxes without ids are linked, and with no boxes `detector` finds them.

    `tracks` is a file, a scene folder, a DataFrame, an array of a file's rows, pixel corners [T, N, 4] that are NaN
    where a person is absent, or a tracker's results for each frame. `columns` states their layout, where it is no
    usual one. `video` is a file, a folder of frames, or RGB frames as uint8 [T, H, W, 3]. `metres_per_unit` scales
    ground positions. A `panorama` joins its right edge to its left, so it needs a size. If the video shows that the
    camera moves, the scene's `camera` has its path.
    """
    boxes = Path(tracks).expanduser() if isinstance(tracks, str | os.PathLike) else tracks
    pixels = None if video is None else _path_or_array(video)
    settings = SceneInfo(fps, image_size, metres_per_unit, panorama, columns=stated_text(columns))
    if boxes is None and isinstance(pixels, Path) and tracks_in(pixels):
        boxes, pixels = pixels, None
    if isinstance(boxes, Path) and boxes.is_dir() and (tracks_in(boxes) or not saved_frames(boxes)):
        scene = _read_folder(boxes, settings, pixels, wants_pixels=True)
        if pixels is None:
            scene = _with_stored_camera(scene, boxes)
            # A result of predict holds the path that its groups were found with, if there was one.
            if scene.camera is not None or is_written_by_predict(scene.reading.file):
                return scene
        return with_measured_camera(scene)
    settings = settings.over(_settings_beside(boxes, pixels))
    found = None if boxes is None else read_boxes(boxes, columns=settings.columns)
    scene = assembled(found, pixels, settings, detector)
    if not isinstance(found, Scene):  # the camera was measured for linking
        return scene
    if isinstance(boxes, Path) and (folder := folder_of(boxes)):
        scene = _with_stored_floor(scene, folder)
        if pixels is None:
            return _with_stored_camera(scene, folder)
    return with_measured_camera(scene)


def folder_of(tracks: Path) -> Path | None:
    """The result is the scene folder whose tracks these are."""
    whole = tracks.absolute()
    return next((folder for folder in whole.parents[:2] if tracks_in(folder) == whole), None)


def _with_stored_camera(scene: Scene, folder: Path) -> Scene:
    if not (folder / CAMERA_FILE).exists() or scene.on_ground or scene.panorama:
        return scene
    if scene.image_size is None:
        raise InputError(f"{folder / CAMERA_FILE} needs a video, --image-size, or imWidth and imHeight in seqinfo.ini.")
    return dataclasses.replace(scene, camera=read_camera_path(folder / CAMERA_FILE))


def _with_stored_floor(scene: Scene, folder: Path) -> Scene:
    """The folder may say where tables stand, and how its pixels lie on the ground."""
    if (folder / TABLES_FILE).exists() and not scene.on_ground:
        scene = dataclasses.replace(scene, tables=read_table_boxes(folder / TABLES_FILE))
    if (folder / GROUND_FILE).exists() and not scene.on_ground:
        scene = with_ground(scene, read_ground_points(folder / GROUND_FILE))
    return scene


def _path_or_array(video: str | Path | ArrayLike) -> Pixels:
    return Path(video).expanduser() if isinstance(video, str | os.PathLike) else np.asarray(video)


def _settings_beside(tracks: object, pixels: object) -> SceneInfo:
    """Those of the scene folder that these files belong to."""
    if isinstance(tracks, Path):
        for name in (*TRACK_FILES, "det/det.txt"):
            if (whole := tracks.absolute()).match(name):
                return read_seqinfo(whole.parents[name.count("/")] / "seqinfo.ini", _is_video(pixels))
        if tracks == tracks_in(tracks.parent):
            return read_seqinfo(tracks.parent / "seqinfo.ini", _is_video(pixels))
    if isinstance(pixels, Path):
        settings = read_seqinfo(pixels.absolute().parent / "seqinfo.ini", _is_video(pixels))
        if pixels.name == (settings.pixels or FRAME_FOLDER):
            return SceneInfo(settings.fps)
    return SceneInfo()


def _is_video(pixels: object) -> bool:
    return isinstance(pixels, Path) and pixels.is_file()


def tracks_in(folder: Path) -> Path | None:
    return next((folder / name for name in _TRACK_SOURCES if (folder / name).is_file()), None)


def _read_folder(
    folder: Path, settings: SceneInfo, pixels: Pixels | None, wants_pixels: bool, default_fps: float | None = None
) -> Scene:
    if (tracks := tracks_in(folder)) is None:
        raise InputError(f"{folder} has no {' or '.join(_TRACK_SOURCES)}")
    settings = settings.over(read_seqinfo(folder / "seqinfo.ini", _is_video(pixels)))
    scene = dataclasses.replace(read_tracks(tracks, settings.columns), name=folder.resolve().name)
    if pixels is None and (wants_pixels or not (settings.fps and settings.image_size)):
        pixels = _find_pixels(folder, settings.pixels or FRAME_FOLDER)
        scene = dataclasses.replace(scene, notes=scene.notes + (notes_on_changes(pixels) if pixels else ()))
    if scene.fps is None and not _is_video(pixels):
        settings = settings.over(SceneInfo(default_fps))
    return _with_stored_floor(assembled(scene, pixels, settings), folder)


def read_stored_scene(folder: Path, video: Path | None = None) -> Scene:
    """The scene is as the folder has it, without its labels. A `video` gives the pixels, and changes nothing else."""
    return _with_stored_camera(_read_folder(folder, read_seqinfo(folder / "seqinfo.ini"), video, True), folder)


def read_scene_folder(folder: Path, pixels: bool = True, fps: float | None = None) -> Scene:
    """With its labels. Without `pixels`, frames and videos are opened only for what `seqinfo.ini` doesn't say.

    `fps` holds where nothing in the folder gives the frame rate.
    """
    scene = _with_stored_camera(_read_folder(folder, SceneInfo(), None, pixels, fps), folder)
    if not any((folder / name).exists() for name in ("groups.csv", GROUPS_BY_FRAME)):
        return scene
    # A video that is cut off leaves out tracks that the labels may name.
    ids = (
        read_tracks(scene.reading.file, scene.reading.columns).ids if scene.notes and scene.reading.file else scene.ids
    )
    if (folder / GROUPS_BY_FRAME).exists():
        return _with_groups_by_frame(scene, folder, ids)
    truth = read_groups(folder / "groups.csv", ids)
    notes = (*scene.notes, *truth.notes)
    return dataclasses.replace(scene, truth=truth if ids == scene.ids else truth.within(scene.ids), notes=notes)


def _with_groups_by_frame(scene: Scene, folder: Path, ids: Sequence[TrackId]) -> Scene:
    listed = read_groups_by_frame(folder / GROUPS_BY_FRAME, ids)
    labelled = {group.frame for group in listed}
    untracked = labelled.difference(scene.frames.tolist())
    if untracked == labelled:
        raise InputError(f"{folder / GROUPS_BY_FRAME} labels no frame that the tracks have.")
    if untracked:
        scene = scene.noting(
            f"{scene.name} has no tracks in {len(untracked):,} of its {len(labelled):,} labelled frames."
        )
    if (folder / "groups.csv").exists():
        scene = scene.noting(f"The labels of {scene.name} are its {GROUPS_BY_FRAME}, and its groups.csv is ignored.")
    return with_listed_groups(scene, listed)


def _find_pixels(folder: Path, name: str) -> Path | None:
    if (folder / name).exists():
        return folder / name
    videos = sorted(
        path for path in folder.glob("[!.]*") if path.suffix.lower() in VIDEO_SUFFIXES and path.name != OVERLAY
    )
    if len(videos) > 1:
        raise InputError(f"{folder} holds several videos: {', '.join(path.name for path in videos)}. Keep one.")
    return videos[0] if videos else None


def read_scene_folders(
    root: Path, validation: Sequence[str], test: Sequence[str], pixels: bool = True, fps: float | None = None
) -> DataSet:
    """The scenes under `root`. Those not named for validation or test are for training."""

    def is_scene(folder: Path) -> bool:
        return any((folder / name).exists() for name in (*_TRACK_SOURCES, "groups.csv", GROUPS_BY_FRAME, "seqinfo.ini"))

    folders = [root.resolve()] if is_scene(root) else sorted(filter(is_scene, root.glob("*/")))
    if not folders:
        raise InputError(f"Found no scene folder in {root}.\n{_LAYOUT}")
    spelled: dict[str, str] = {}

    def read(folder: Path) -> Scene:
        scene = read_scene_folder(folder, pixels, fps)
        truth = truth_of(scene).at_least(2)
        groups = tuple(
            dataclasses.replace(group, activity=spelled.setdefault(group.activity.casefold(), group.activity))
            for group in truth.groups
        )
        return dataclasses.replace(scene, name=folder.name, truth=Grouping(groups, truth.outliers))

    splits = read_named_scenes(root, {folder.name: folder for folder in folders}, read, validation, test)
    scenes = [scene for split in splits.values() for scene in split]
    console.print(
        "\n".join(_first([f"{scene.name}: {scene.reading.summary}" for scene in scenes], _MOST_READINGS, "scenes"))
    )
    notes = _first([note for scene in scenes for note in scene.notes], _MOST_NOTES, "notes")
    return DataSet.of_recordings(printable(root.resolve().name), splits, notes)


def _first(lines: Sequence[str], count: int, things: str) -> tuple[str, ...]:
    return (*lines[:count], f"… and {len(lines) - count:,} more {things}.") if len(lines) > count + 1 else tuple(lines)
