"""A data set as each kind of model takes it. This imports no JAX, so that a mistake in the data is found at once."""

import dataclasses
from collections.abc import Iterable, Iterator, Sequence

from data_pipelines.dataset import DataSet, recordings
from data_pipelines.datasets.timed_truth import has_a_group, has_time, windows, with_main_groups
from data_pipelines.errors import InputError, check_choice
from data_pipelines.scene import Scene, truth_of
from gadjax.config.activity import ActivitySettings
from gadjax.config.naming import NamingSettings
from gadjax.config.settings import BackboneModelSettings, Settings, TrainSettings
from gadjax.config.whole_recordings import WholeRecordingSettings

# Attention and the losses grow with the square of this, or faster.
MOST_PEOPLE = 512


def as_clips(settings: Settings, data: DataSet) -> DataSet:
    if settings.needs_pixels and (blind := [clip.name for clip in data.clips if clip.footage is None]):
        or_else = ", or pass --config.model.backbone=none" * isinstance(settings.model, BackboneModelSettings)
        raise InputError(f"{blind[0]} has no img1/ and no video. Add one{or_else}.")
    if isinstance(settings, ActivitySettings):
        return _as_windows(settings, data)
    for scene in recordings(data.clips):
        if isinstance(settings, WholeRecordingSettings):
            scene.size_of_image()
        else:
            scene.frame_rate()
    return _as_recordings(data, _reason_for_whole_recordings(settings, data))


def _reason_for_whole_recordings(settings: Settings, data: DataSet) -> str:
    """It is empty where labels may keep their time."""
    if isinstance(settings, WholeRecordingSettings):
        return settings.title
    reasons = {
        "data.whole_recording": settings.data.whole_recording,
        "data.benchmark": bool(settings.data.benchmark),
        # A tracklet is matched to one true person for the whole recording.
        "data.detections": bool(settings.data.detections) and data.benchmark == "groups",
    }
    return next((reason for reason, holds in reasons.items() if holds), "")


def _as_recordings(data: DataSet, reason_for_whole: str) -> DataSet:
    """The scored set decides how it is scored. What is only trained on keeps its time either way."""

    def prepared(scene: Scene) -> list[Scene]:
        is_collapsed = bool(reason_for_whole) if has_time(scene) else data.benchmark == "groups"
        return [with_main_groups(scene) if is_collapsed else scene]

    new = data.with_each(prepared)
    if reason_for_whole:
        cause = f"{reason_for_whole} gives each person one group for a whole recording"
        return _noting_lost_groups(data, new, cause, "The relative model can train on them as they are.")
    if not any(clip.recording or has_time(clip) for clips in data.splits.values() for clip in clips):
        return new
    benchmark = "episodes" if data.benchmark == "groups" else data.benchmark
    return dataclasses.replace(new, benchmark=benchmark, whole_recording=False)


def _noting_lost_groups(data: DataSet, collapsed: DataSet, cause: str, remedy: str) -> DataSet:
    if any(map(has_a_group, collapsed.training_clips)) or not any(map(has_a_group, data.training_clips)):
        return collapsed
    note = f"The training labels have groups with time, but {cause}, and none lasts long enough for that. {remedy}"
    return dataclasses.replace(collapsed, notes=(*collapsed.notes, note))


def check_has_groups(settings: Settings, data: DataSet) -> None:
    """A model that is trained on no group learns to find none."""
    clips = data.training_clips
    if isinstance(settings, ActivitySettings) and settings.model.min_group_size == 1:
        has_groups = any(truth_of(clip).groups for clip in clips)
    else:
        has_groups = any(map(has_a_group, clips))
    if not has_groups:
        fault = (
            f"The training clips of {data.name} have no group of two or more people who are in view together, so a "
            "model would learn to find none. `gadjax prepare` shows the labels as they are read."
        )
        raise InputError("\n".join([fault, *data.notes]))


def fits_labels(settings: Settings, data: DataSet) -> bool:
    """An activity model learns a data set's own names, either one for a group or several. A naming model gives one."""
    if isinstance(settings, NamingSettings):
        return not data.multi_label
    return isinstance(settings, ActivitySettings) and settings.model.multi_label == data.multi_label


def check_can_learn_labels(settings: Settings, data: DataSet) -> None:
    if not isinstance(settings, ActivitySettings):
        return
    if not fits_labels(settings, data):
        has, value = ("several activities at once", "true") if data.multi_label else ("one activity", "false")
        raise InputError(f"In {data.name} a group has {has}. Pass --config.model.multi_label={value}.")
    for action in settings.model.action_names:
        check_choice("Each of model.actions", action, data.actions)


def _as_windows(settings: ActivitySettings, data: DataSet) -> DataSet:
    """Whole recordings are cut into windows. Café and Social-CAD come as clips."""
    if data.benchmark == "groups" and settings.data.across_windows:
        return _as_recordings(data, "data.across_windows")
    if data.benchmark == "groups":
        seconds = settings.data.clip_seconds
        cause = f"the activity model gives each person one group for each window of {seconds:g} s"
        cut = data.with_each(lambda scene: windows(scene, seconds))
        data = _noting_lost_groups(data, cut, cause, "Lower data.clip_seconds.")
    for clip in data.clips:
        clip.size_of_image()
        if settings.model.proposals:
            (clip.recording or clip).frame_rate()
    check_people(data.clips)
    return data


def check_people(clips: Iterable[Scene]) -> None:
    if crowded := [f"{clip.name} has {len(clip.ids)}" for clip in clips if len(clip.ids) > MOST_PEOPLE]:
        raise InputError(f"The activity model takes at most {MOST_PEOPLE} people in a clip, but {', '.join(crowded)}.")


def example_positions(train: TrainSettings, steps: range) -> Iterator[list[range]]:
    """For each step, these are the places of each micro-batch's examples among all of the run's."""
    for step in steps:
        positions, size = range(step * train.batch_size, (step + 1) * train.batch_size), train.micro_batch_size
        yield [positions[start : start + size] for start in range(0, len(positions), size)]


def training_recordings(clips: Sequence[Scene]) -> list[Scene]:
    """With no clips there are none, and an objective then gives only its shapes."""
    if (scenes := [scene for scene in recordings(clips) if len(scene.row_box)]) or not clips:
        return scenes
    raise InputError("The training scenes have no people.")
