"""Scoring a file of predictions against a file of truth, without JAX."""

import dataclasses
import functools
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from data_pipelines.dataset import DataSet
from data_pipelines.datasets import cafe, jrdb_par, social_cad
from data_pipelines.datasets.scene_folder import read_scene_folder
from data_pipelines.datasets.timed_truth import has_time, with_main_groups
from data_pipelines.datasets.tracker_scale import check_scale
from data_pipelines.datasets.tracklets import as_true_people, detected
from data_pipelines.errors import InputError, check_choice
from data_pipelines.formats.cafe_text import read_cafe_text
from data_pipelines.formats.groups_by_frame import GROUPS_BY_FRAME
from data_pipelines.formats.groups_csv import read_groups
from data_pipelines.formats.jrdb_text import read_jrdb_text
from data_pipelines.grouping import Group, Grouping, TrackId
from data_pipelines.scene import Scene, truth_of
from gadjax.evaluation.metrics.cafe import official_file_scores
from gadjax.evaluation.metrics.half import official_half_scores
from gadjax.evaluation.of_predictions import Evaluation, score_predictions

_SPLIT = "file"
_MISSING = "Warning: {} of {} true clips have no predictions, so their groups are missed."


def score_files(
    benchmark: str, truth: Path, predictions: Path, fps: float | None = None, whole_recording: bool = False
) -> Evaluation:
    """`fps` and `whole_recording` are for `groups`, and mean what those settings of `data` do."""
    scorers: dict[str, Callable[[Path, Path], Evaluation]] = {
        "cafe": _score_cafe,
        "jrdb": _score_jrdb,
        "jrdb_par": _score_jrdb_par,
        "social_cad": _score_social_cad,
        "groups": functools.partial(_score_groups, fps=fps, whole_recording=whole_recording),
    }
    check_choice("The benchmark", benchmark, scorers)
    return scorers[benchmark](truth, predictions)


def _align(true: Sequence[Scene], predicted: Sequence[Scene], path: Path) -> tuple[list[Grouping], tuple[str, ...]]:
    """The prediction for each true clip, and notes on the clips that only one side has."""
    by_name = {clip.name: clip for clip in predicted}
    shared = [clip for clip in true if clip.name in by_name]
    notes = _unshared(true, predicted, path)
    for clip in shared:
        if set(clip.ids) != set((other := by_name[clip.name]).ids):
            raise InputError(
                f"{path}: clip {clip.name} has other people than in the truth ({len(other.ids)} against "
                f"{len(clip.ids)}). Predictions need one row for each true person. In Café's format, a tracker's "
                "people are matched by their boxes if each row ends with an eleventh column, the box's confidence."
            )
    return [truth_of(by_name[clip.name]) if clip.name in by_name else Grouping() for clip in true], notes


def _unshared(true: Sequence[Scene], predicted: Sequence[Scene], path: Path) -> tuple[str, ...]:
    shared, notes = len({clip.name for clip in true} & {clip.name for clip in predicted}), []
    if predicted and not shared:
        raise InputError(f"{path} has none of the truth's clips. Are both files of the same split?")
    if missing := len(true) - shared:
        notes.append(_MISSING.format(missing, len(true)))
    if extra := len(predicted) - shared:
        notes.append(f"Warning: {extra} predicted clips are not in the truth, and are left out.")
    return tuple(notes)


def _score_jrdb(truth: Path, predictions: Path) -> Evaluation:
    """The predictions' boxes may be a detector's, and the baselines group the same ones."""
    true, predicted = read_jrdb_text(truth, is_truth=True), read_jrdb_text(predictions, is_truth=False)
    if not true:
        raise InputError(f"{truth} has no rows.")
    clips, groupings, notes = _tracked(true, predicted, predictions)
    data = DataSet(f"{predictions.name} against {truth.name}", "jrdb", ("",), {_SPLIT: clips}, notes=notes)
    return score_predictions(data, _SPLIT, groupings)


def _score_jrdb_par(truth: Path, predictions: Path) -> Evaluation:
    """Both are folders, and the predictions' says which sequences to score. People without labels are ignored."""
    found, data = jrdb_par.read_predictions(predictions), jrdb_par.read_jrdb_par(truth)
    numbers = {name.partition("/")[0] for name in found}
    sequences = {clip.video for clip in data.clips if clip.name.partition("/")[0] in numbers}
    if not (clips := [clip for clip in data.clips if clip.video in sequences]):
        raise InputError(f"{predictions} has none of the truth's sequences.")
    groupings = [found.get(clip.name, Grouping()).renamed({one: one for one in clip.ids}, clip.ids) for clip in clips]
    notes = data.notes
    if missing := sum(clip.name not in found for clip in clips):
        notes += (_MISSING.format(missing, len(clips)),)
    # The baselines choose their labels and threshold on the training sequences that are not scored.
    splits = {"train": [clip for clip in data.splits["train"] if clip.video not in sequences], _SPLIT: clips}
    name = f"{predictions.name} against {truth.name}"
    return score_predictions(dataclasses.replace(data, name=name, splits=splits, notes=notes), _SPLIT, groupings)


def _tracked(
    true: Sequence[Scene], predicted: Sequence[Scene], path: Path
) -> tuple[list[Scene], list[Grouping], tuple[str, ...]]:
    """Each true clip gets the predictions' own people and their groups. The notes are as in `_align`."""
    notes, by_name = _unshared(true, predicted, path), {clip.name: clip for clip in predicted}
    nobody = Scene.from_boxes("", np.zeros((1, 0, 4)), truth=Grouping())
    found = [by_name.get(clip.name, nobody) for clip in true]
    clips = [detected(clip, tracks) for clip, tracks in zip(true, found, strict=True)]
    check_scale(clips, path)
    # Someone who has no box in a true frame is no tracklet.
    groupings = [
        truth_of(tracks).renamed({person: person for person in clip.ids}, clip.ids)
        for clip, tracks in zip(clips, found, strict=True)
    ]
    return clips, groupings, notes


def _score_cafe(truth: Path, predictions: Path) -> Evaluation:
    true, predicted = read_cafe_text(truth), read_cafe_text(predictions)
    if not true:
        raise InputError(f"{truth} has no rows.")
    if any(clip.row_confidence is not None for clip in predicted):
        clips, groupings, notes = _tracked(true, predicted, predictions)
    else:
        clips, (groupings, notes) = true, _align(true, predicted, predictions)
    pairs = {
        clip.name: (truth_of(clip.annotated or clip), as_true_people(clip, grouping))
        for clip, grouping in zip(clips, groupings, strict=True)
    }
    in_file_order = [pairs[clip.name] for clip in predicted if clip.name in pairs]
    data = DataSet(f"{predictions.name} against {truth.name}", "cafe", cafe.ACTIVITIES, {_SPLIT: clips}, notes=notes)
    return score_predictions(data, _SPLIT, groupings, official_file_scores(in_file_order, cafe.ACTIVITIES))


def _score_social_cad(truth: Path, predictions: Path) -> Evaluation:
    """Two annotation files, or two folders of them, of which the predictions' says which sequences to score."""
    if truth.is_dir() != predictions.is_dir():
        raise InputError("--truth and --predictions must be two annotation files, or two folders of them.")
    true_files, files = {1: truth}, {1: predictions}
    if truth.is_dir():
        true_files, files = social_cad.annotation_files(truth), social_cad.annotation_files(predictions)
    true, predicted = (
        [clip for number, path in side.items() if number in files for clip in social_cad.read_annotations(path, number)]
        for side in (true_files, files)
    )
    groupings, notes = _align(true, predicted, predictions)
    name = f"{predictions.name} against {truth.name}"
    return score_predictions(
        DataSet(name, "social_cad", social_cad.ACTIVITIES, {_SPLIT: true}, notes=notes), _SPLIT, groupings
    )


def _score_groups(truth: Path, predictions: Path, fps: float | None, whole_recording: bool) -> Evaluation:
    """The truth is a `groups.csv`, or a scene folder, whose tracks the distance rule and labels with time need."""
    name, notes = f"{predictions.name} against {truth.name}", list[str]()
    if truth.is_dir():
        scene = read_scene_folder(truth, pixels=False, fps=fps)
        predicted = read_groups(predictions, scene.ids)
        if has_time(scene) and not whole_recording:
            data = DataSet.of_recordings(name, {_SPLIT: [scene]}, scene.notes)
            data = dataclasses.replace(data, benchmark="episodes", whole_recording=False)
            return score_predictions(data, _SPLIT, [predicted])
        true, predicted = truth_of(with_main_groups(scene)), scene.main_groups(predicted)
    elif truth.name == GROUPS_BY_FRAME:
        raise InputError(f"{truth} doesn't say who is in view. Give its scene folder as --truth.")
    else:
        sides = read_groups(truth), read_groups(predictions)
        people = tuple(dict.fromkeys(sides[0].people + sides[1].people))
        scene = Scene.from_boxes(truth.name, np.zeros((0, len(people), 4)), ids=people)
        true, predicted = _whole_groups(sides[0], people, truth), _whole_groups(sides[1], people, predictions)
        if not whole_recording and any(group.frames for group in sides[0].groups):
            notes.append("The groups' frames are ignored. A scene folder as the truth scores them at each instant.")
    predicted = _in_the_truths_words(predicted, true)
    activities = tuple(sorted({group.activity for group in (*true.groups, *predicted.groups)})) or ("",)
    clips = [dataclasses.replace(scene, truth=true)]
    data = DataSet(name, "groups", activities, {_SPLIT: clips}, notes=tuple(notes))
    return score_predictions(data, _SPLIT, [predicted], official_half_scores([(true, predicted)]))


def _in_the_truths_words(predicted: Grouping, true: Grouping) -> Grouping:
    """Letter case doesn't count in an activity's name, and labels without activities can't judge any."""
    spellings = {group.activity.casefold(): group.activity for group in true.groups}

    def spelled(activity: str) -> str:
        return spellings.get(activity.casefold(), activity) if any(spellings) else ""

    groups = (dataclasses.replace(group, activity=spelled(group.activity)) for group in predicted.groups)
    return dataclasses.replace(predicted, groups=tuple(groups))


def _whole_groups(grouping: Grouping, people: Sequence[TrackId], path: Path) -> Grouping:
    """Each named group with everyone who is ever in it."""
    first_stretch: dict[TrackId, Group] = {}
    for group in grouping.groups:
        for member in group.members:
            if first_stretch.setdefault(member, group).name != group.name:
                raise InputError(
                    f"{path}: track {member} changes group. Give the scene folder as --truth, so that its frames in "
                    "each group can be counted."
                )
    members: dict[str, list[TrackId]] = {}
    for member, group in first_stretch.items():
        members.setdefault(group.name, []).append(member)
    groups = (Group(tuple(tracks), first_stretch[tracks[0]].activity) for tracks in members.values())
    return Grouping.among(people, groups).at_least(2)
