"""The files that make a result a scene folder, to correct and to train on."""

import dataclasses
from collections import Counter
from pathlib import Path

from data_pipelines.footage.base import FRAME_FOLDER
from data_pipelines.formats.camera_csv import CAMERA_FILE, write_camera_path
from data_pipelines.formats.ground_points import GROUND_FILE, write_ground_points
from data_pipelines.formats.groups_csv import write_groups
from data_pipelines.formats.seqinfo import SceneInfo, write_seqinfo
from data_pipelines.formats.table_boxes_csv import TABLES_FILE, write_table_boxes
from data_pipelines.formats.tracks import write_tracks
from data_pipelines.grouping import Group, Grouping
from data_pipelines.scene import Scene
from gadjax.results.earlier_pixels import earlier_pixels
from gadjax.results.folder import SEQINFO, ResultFolder


def write_scene(draft: Path, scene: Scene, result: ResultFolder) -> list[str]:
    """This returns notes for the user."""
    if scene.camera is not None and result.has_new_camera_path:
        write_camera_path(draft / CAMERA_FILE, scene.camera)
    if scene.tables is not None and result.has_new_tables:
        write_table_boxes(draft / TABLES_FILE, scene.tables)
    if scene.ground is not None and result.has_new_ground:
        write_ground_points(draft / GROUND_FILE, scene.ground)
    pixels, is_video, notes = _write_pixels(draft, scene, result)
    if result.has_users_seqinfo:
        return notes
    if result.is_the_input:
        scale, columns = scene.reading.metres_per_unit, scene.reading.columns
    else:
        write_tracks(draft / "tracks.txt", scene)
        scale, columns = scene.reading.metres_per_unit and 1, None  # the copy is in metres, and in the usual columns

    # Where the rate varies, only the video can tell it.
    fps = scene.fps if scene.clock is None else None
    write_seqinfo(draft / SEQINFO, SceneInfo(fps, scene.image_size, scale, scene.panorama, pixels, columns), is_video)
    return notes


def _write_pixels(draft: Path, scene: Scene, result: ResultFolder) -> tuple[str | None, bool, list[str]]:
    """This returns the name that the pixels have in the folder, whether they are a video, and notes."""
    staying = [path for path in earlier_pixels(result.path) if path not in result.unblurred_pixels()]
    if (footage := scene.footage) is None:
        name = staying[0].name if staying else None
        note = f"An earlier run's {name} stays in the folder. Remove it if these tracks are not of it."
        return name, name != FRAME_FOLDER, [note] * bool(name and not result.is_the_input)
    if result.gets_new_pixels:
        return footage.copy_to(draft), footage.path.is_file(), []
    name = footage.path.name
    is_users = result.blurs and result.pixels_are_inside and not result.blurred_input
    note = f"{name} is your own, so it stays in the folder, and is not blurred. Leave it out of what you share."
    return name, footage.path.is_file(), [note] * is_users


def write_group_labels(path: Path, scene: Scene, found: Grouping) -> None:
    write_groups(path, group_labels(scene, found))


def group_labels(scene: Scene, found: Grouping) -> list[Group]:
    """An episode, which has a name, keeps its span.

    A group for the whole recording goes without, since a span would mark its members as alone before and after.
    """
    memberships = Counter(member for group in found.groups for member in group.members)
    groups = list(found.groups)
    lifelong = {
        place: dataclasses.replace(group, frames=None)
        for place, group in enumerate(groups)
        if not group.name and all(memberships[member] == 1 for member in group.members)
    }
    for (place, group), time_together in zip(lifelong.items(), scene.together(lifelong.values()), strict=True):
        if groups[place].frames == time_together:
            groups[place] = group
    return groups
