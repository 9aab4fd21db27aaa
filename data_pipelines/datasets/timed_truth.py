"""Labels made frame by frame become a truth whose groups have spans, which a cut keeps or collapses."""

import dataclasses
from collections.abc import Iterable, Sequence

import numpy as np
from jaxtyping import Int

from data_pipelines.datasets.frame_labels import UNLABELLED, instant_groups, labelled_times, true_row_groups
from data_pipelines.formats.groups_by_frame import ListedGroup
from data_pipelines.grouping import Group, Grouping, TrackId, id_order
from data_pipelines.scene import Scene, truth_of


def has_time(scene: Scene) -> bool:
    return any(group.frames is not None for group in truth_of(scene).groups)


def has_a_group(scene: Scene) -> bool:
    """A group with a span counts only if two of its members are in view during that."""
    if not has_time(scene):
        return any(len(group.members) > 1 for group in truth_of(scene).groups)
    return bool(grouped_times(scene).size)


def grouped_times(scene: Scene) -> Int[np.ndarray, " S"]:
    """These are the places in the scene's frames of those that have a true group of two or more."""
    numbers = true_row_groups(scene)
    group = instant_groups(scene.row_time, numbers)
    return np.unique(scene.row_time[(np.bincount(group)[group] > 1) & (numbers != UNLABELLED)])


def with_listed_groups(scene: Scene, listed: Sequence[ListedGroup], labels_every_frame: bool = False) -> Scene:
    """In a labelled frame, whoever is not listed is alone. A member who has no row there is left out."""
    rows_of_frame = dict(zip(scene.frames.tolist(), scene.rows_by_frame(), strict=True))
    place_of = {track: person for person, track in enumerate(scene.ids)}
    is_labelled = np.isin(scene.frames, [group.frame for group in listed]) | labels_every_frame
    row_group = np.where(is_labelled[scene.row_time], scene.row_person + 1, UNLABELLED)
    row_activity = np.full(len(row_group), "", object)
    for number, (frame, members, activity) in enumerate(listed, len(scene.ids) + 1):
        if len(members) > 1 and (rows := rows_of_frame.get(frame)) is not None:
            is_member = np.isin(scene.row_person[rows], [place_of.get(member, -1) for member in members])
            row_group[rows][is_member] = number
            row_activity[rows][is_member] = activity
    return with_row_groups(scene, row_group, row_activity.tolist())


def with_row_groups(scene: Scene, row_group: Int[np.ndarray, " R"], row_activity: Sequence[str]) -> Scene:
    """A true group lasts while consecutive labelled instants give it the same members and activity."""
    scene = dataclasses.replace(scene, row_group=row_group)
    rows_by_frame = scene.rows_by_frame()
    groups: list[Group] = []
    running: dict[tuple[tuple[TrackId, ...], str], int] = {}
    for time in labelled_times(scene):
        frame, before, running = int(scene.frames[time]), running, {}
        for rows in _rows_of_each_group(row_group, rows_by_frame[time]):
            members = tuple(sorted((scene.ids[person] for person in scene.row_person[rows]), key=id_order))
            activity = row_activity[rows[0]]
            place = running[members, activity] = before.get((members, activity), len(groups))
            if place == len(groups):
                groups.append(Group(members, activity, frames=(frame, frame)))
            first, _ = groups[place].frames or (frame, frame)
            groups[place] = Group(members, activity, frames=(first, frame))
    return dataclasses.replace(scene, truth=Grouping.among(scene.ids, groups))


def _rows_of_each_group(row_group: Int[np.ndarray, " R"], frame: slice) -> Iterable[list[int]]:
    rows_of: dict[int, list[int]] = {}
    for row, number in enumerate(row_group[frame].tolist(), frame.start):
        if number != UNLABELLED:
            rows_of.setdefault(number, []).append(row)
    return (rows for rows in rows_of.values() if len(rows) > 1)


def cut_keeping_time(scene: Scene, start: int, stop: int) -> Scene:
    """This is `Scene.cut`, except that the true groups keep the part of their spans that lies inside."""
    if not has_time(scene):
        return scene.cut(start, stop)
    clip = dataclasses.replace(scene, truth=None).cut(start, stop)
    first, last = int(clip.frames[0]), int(clip.frames[-1])
    groups = []
    for group in truth_of(scene).within(clip.ids).groups:
        begins, ends = group.frames or (first, last)
        if begins <= last and first <= ends:
            groups.append(dataclasses.replace(group, frames=(max(begins, first), min(ends, last))))
    return dataclasses.replace(clip, truth=Grouping.among(clip.ids, groups))


def with_main_groups(scene: Scene) -> Scene:
    """Each person gets the one group in which they spend most of their labelled frames."""
    if scene.row_group is None or not has_time(scene):
        return dataclasses.replace(scene, truth=scene.main_groups(truth_of(scene)))
    return _with_main_groups_of(scene, truth_of(scene), scene.row_group)


def windows(scene: Scene, seconds: float) -> list[Scene]:
    """These are `Scene.clips`, except that unlabelled frames don't vote, and windows without labels are left out."""
    if scene.row_group is None or not has_time(scene):
        return scene.clips(seconds)
    return [
        _with_main_groups_of(clip, truth_of(scene), clip.row_group)
        for clip in dataclasses.replace(scene, truth=None).clips(seconds)
        if clip.row_group is not None and (clip.row_group != UNLABELLED).any()
    ]


def _with_main_groups_of(scene: Scene, truth: Grouping, row_group: Int[np.ndarray, " R"]) -> Scene:
    main = scene.only(row_group != UNLABELLED, truth=None).tidied().main_groups(truth)
    return dataclasses.replace(scene, truth=Grouping.among(scene.ids, main.groups), row_group=None)
