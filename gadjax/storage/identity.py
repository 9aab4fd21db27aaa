"""What makes a run the same run: its settings, and the labels and tracks that it learns from and is validated on."""

import hashlib
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from data_pipelines.dataset import DataSet
from data_pipelines.footage.base import digest
from data_pipelines.grouping import id_order
from data_pipelines.scene import Scene
from gadjax.config.fields import PathUse
from gadjax.config.settings import Settings

DataDigests = dict[str, dict[str, str]]
"""For each part of the data, such as `training labels`, this has a digest of each video."""
_MOST_NAMED = 5


def data_digests(data: DataSet) -> DataDigests:
    """The test split is left out, since it has no bearing on the model."""
    return _digests(data, {"training": data.training_clips, "validation": data.splits["validation"]})


def scored_digests(data: DataSet) -> DataDigests:
    """These say what a run's report was scored on."""
    return _digests(data, {"scored": data.splits[data.reported_split]})


def _digests(data: DataSet, splits: Mapping[str, Sequence[Scene]]) -> DataDigests:
    digests = {}
    parts = {"tracks": _tracks_digest, "labels": _labels_digest} | (
        {"actions": _actions_digest} if data.actions else {}
    )
    for split, clips in splits.items():
        scenes_by_video: dict[str, dict[Scene, None]] = {}
        for clip in clips:
            scenes = (scene for scene in (clip, clip.recording, clip.annotated) if scene is not None)
            scenes_by_video.setdefault(clip.video, {}).update(dict.fromkeys(scenes))
        for part, digest_of in parts.items():
            digests[f"{split} {part}"] = {
                video: digest([digest_of(scene) for scene in scenes]) for video, scenes in scenes_by_video.items()
            }
    return digests


def _tracks_digest(scene: Scene) -> str:
    content = hashlib.sha256()
    for integers in (scene.frames, scene.row_time, scene.row_person, scene.row_facing):
        content.update(b"" if integers is None else integers.astype("<i8").tobytes())
    # Single precision hides the last bits, which may differ between machines.
    for numbers in (scene.row_box, scene.clock, scene.fps, scene.image_size, scene.row_angle, scene.row_joints):
        content.update(b"" if numbers is None else np.asarray(numbers, "<f4").tobytes())
    return digest([content.hexdigest(), scene.panorama, scene.on_ground])


def _labels_digest(scene: Scene) -> str:
    """The order of the groups and their names don't count."""
    groups = scene.truth.groups if scene.truth else ()
    described = (
        f"{[str(member) for member in sorted(group.members, key=id_order)]} {group.activity} "
        f"{[int(frame) for frame in group.frames or ()]}"
        for group in groups
    )
    return digest(sorted(described))


def _actions_digest(scene: Scene) -> str:
    actions = scene.truth.actions if scene.truth else {}
    return digest(sorted(f"{person} {names}" for person, names in actions.items()))


def data_changes(then: DataDigests, now: DataDigests) -> Iterator[str]:
    for part, today in now.items():
        before = then.get(part, {})
        if Counter(before.values()) == Counter(today.values()):
            continue  # a scene folder may have been renamed
        videos = {
            "changed in": [video for video in today if video in before and before[video] != today[video]],
            "added for": [video for video in today if video not in before],
            "removed for": [video for video in before if video not in today],
        }
        yield from (f"{part} {change} {_listed(names)}" for change, names in videos.items() if names)


def _listed(names: Sequence[str]) -> str:
    rest = f" and {len(names) - _MOST_NAMED:,} more" if len(names) > _MOST_NAMED else ""
    return ", ".join(names[:_MOST_NAMED]) + rest


def fixed_settings(settings: Settings) -> dict[str, object]:
    """These can't change when a run is resumed. Data may move, so of its paths only their presence counts."""
    return {
        key: bool(value) if rules.path is PathUse.DATA else value
        for key, value, _, rules in settings.entries()
        if not rules.on_resume
    }


def value_changes(then: Mapping[str, object], now: Mapping[str, object]) -> Iterator[str]:
    for key in sorted(then.keys() | now.keys()):
        if then.get(key) != now.get(key):
            yield f"{key}: {then.get(key)!r} then, {now.get(key)!r} now"
