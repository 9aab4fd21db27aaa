"""JRDB-PAR (Han et al., ECCV 2022): JRDB's key frames, with several actions a person and several activities a group."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from data_pipelines.dataset import DataSet
from data_pipelines.datasets.jrdb import jrdb_folder, read_jrdb
from data_pipelines.errors import InputError
from data_pipelines.formats.jrdb_labels import LabelSets, read_label_sets, write_label_sets
from data_pipelines.formats.jrdb_text import LAYOUT, SPELLINGS, numbered_groups, write_jrdb_text
from data_pipelines.formats.tables import read_table
from data_pipelines.grouping import Grouping, joined_activities
from data_pipelines.scene import Scene, truth_of

ACTIONS = (
    *("walking", "standing", "holding sth", "sitting", "listening to someone", "talking to someone"),
    *("looking at robot", "looking into sth", "looking at sth", "cycling", "going upstairs", "bending", "typing"),
    *("interaction with door", "eating sth", "talking on the phone", "pointing at sth", "going downstairs", "reading"),
    *("pushing", "skating", "scootering", "greeting gestures", "running", "writing", "lying", "pulling"),
)
_OF_A_GROUP = {
    "walking": "walking together",
    "standing": "standing closely",
    "sitting": "sitting closely",
    "looking at robot": "looking at camera",
}
ACTIVITIES = (
    *(_OF_A_GROUP.get(action, action) for action in ACTIONS),
    *("chatting", "working together", "group evolution", "human object interaction", "complicated"),
)
"""The files number both lists from 1."""
_TRUE_ACTIVITIES, _TRUE_ACTIONS = "gt_activity.txt", "gt_action.txt"
_GROUPS, _ACTIVITIES, _ACTIONS = "group.txt", "activity.txt", "action.txt"
"""These files make a folder of predictions."""


def read_jrdb_par(root: Path, pixels: bool = False) -> DataSet:
    """As in PAR's protocol, a key frame keeps only the people who have both an action and an activity."""
    key_frames, folder = read_jrdb(root, pixels, key_frames=True), jrdb_folder(root)
    if missing := [name for name in (_TRUE_ACTIVITIES, _TRUE_ACTIONS) if not (folder / name).is_file()]:
        raise InputError(
            f"{folder} has no {' and no '.join(missing)}. JRDB-PAR's labels are at https://github.com/RuizeHan/PAR\n"
            "For the groups alone, pass --config.data.format=jrdb_act."
        )
    activities = read_label_sets(folder / _TRUE_ACTIVITIES, ACTIVITIES)
    actions = read_label_sets(folder / _TRUE_ACTIONS, ACTIONS)

    def labelled(clip: Scene) -> list[Scene]:
        people = [one for one in clip.ids if one in activities.get(clip.name, ()) and one in actions.get(clip.name, ())]
        truth = truth_of(clip).renamed({person: person for person in people}, people)
        kept = clip.only(np.isin(clip.ids, people)[clip.row_person], truth=None).tidied()
        return [dataclasses.replace(kept, truth=_named(truth, clip.name, activities, actions))] if people else []

    data = dataclasses.replace(
        key_frames,
        name="JRDB-PAR",
        benchmark="jrdb_par",
        activities=ACTIVITIES,
        multi_label=True,
        actions=ACTIONS,
        protocol="jrdb_par/validation" if key_frames.protocol else "",
    ).with_each(labelled)
    if not data.clips:
        raise InputError(f"No track of the groups in {folder} has a row in {_TRUE_ACTIVITIES} and in {_TRUE_ACTIONS}.")
    return data


def _named(grouping: Grouping, clip: str, activities: LabelSets, actions: LabelSets) -> Grouping:
    """A group has the activities of its first member."""
    of_groups, of_people = activities.get(clip, {}), actions.get(clip, {})
    groups = (
        dataclasses.replace(group, activity=joined_activities(of_groups.get(group.members[0], ())))
        for group in grouping.groups
    )
    own_actions = {person: of_people[person] for person in grouping.people if person in of_people}
    return Grouping(tuple(groups), actions=own_actions)


def write_predictions(folder: Path, clips: Sequence[Scene], groupings: Sequence[Grouping]) -> None:
    """The three files have the columns of JRDB-PAR's own."""
    folder.mkdir()
    write_jrdb_text(folder / _GROUPS, clips, groupings, is_truth=False, with_tracks=True)
    _write_labels(folder / _ACTIVITIES, folder / _ACTIONS, clips, groupings)


def write_true_labels(root: Path, clips: Sequence[Scene], truths: Sequence[Grouping]) -> None:
    _write_labels(root / _TRUE_ACTIVITIES, root / _TRUE_ACTIONS, clips, truths)


def _write_labels(activities: Path, actions: Path, clips: Sequence[Scene], groupings: Sequence[Grouping]) -> None:
    of_members = [{one: group.activities for group in found.groups for one in group.members} for found in groupings]
    write_label_sets(activities, clips, of_members, ACTIVITIES)
    write_label_sets(actions, clips, [found.actions for found in groupings], ACTIONS)


def read_predictions(folder: Path) -> dict[str, Grouping]:
    """Each key frame's groups come under its clip's name. A method that names no actions needs no file of them."""
    if missing := [name for name in (_GROUPS, _ACTIVITIES) if not (folder / name).is_file()]:
        raise InputError(f"{folder} must be a folder with {_GROUPS} and {_ACTIVITIES}, and it has no {missing[0]}.")
    activities = read_label_sets(folder / _ACTIVITIES, ACTIVITIES)
    actions = read_label_sets(folder / _ACTIONS, ACTIONS) if (folder / _ACTIONS).is_file() else {}
    table = read_table(folder / _GROUPS, LAYOUT, SPELLINGS)
    rows = zip(*(table.integers(name).tolist() for name in ("sequence", "frame", "track", "group")), strict=True)
    numbers: dict[str, dict[int, int]] = {}
    for sequence, frame, track, group in sorted(rows):
        if numbers.setdefault(f"{sequence}/{frame}", {}).setdefault(track, group) != group:
            raise InputError(f"{table.path}: track {track} is in two groups in frame {frame} of sequence {sequence}.")
    return {
        clip: _named(numbered_groups(list(group_of), np.array([*group_of.values()])), clip, activities, actions)
        for clip, group_of in numbers.items()
    }
