"""Sharing the clips to score among several processes."""

import dataclasses
import json
from collections.abc import Callable, Sequence

import jax

from data_pipelines.dataset import recordings
from data_pipelines.grouping import Group, Grouping
from data_pipelines.scene import Scene
from gadjax.ops.processes import gathered


def shared_out(group: Callable[[list[Scene]], list[Grouping]], clips: Sequence[Scene]) -> list[Grouping]:
    """Each process groups its part of the recordings, and all get every clip's groups."""
    if (count := jax.process_count()) == 1:
        return group(list(clips))
    owner = {recording: place % count for place, recording in enumerate(recordings(clips))}
    owners = [owner[clip.recording or clip] for clip in clips]
    own = [clip for clip, process in zip(clips, owners, strict=True) if process == jax.process_index()]
    # JSON's keys are text, and an id may be a number.
    found = [dataclasses.asdict(one) | {"actions": [*one.actions.items()]} for one in (group(own) if own else [])]
    messages = gathered(json.dumps(found))

    def restored(fields: dict) -> Group | Grouping:
        fields = {key: tuple(value) if isinstance(value, list) else value for key, value in fields.items()}
        if "actions" in fields:
            fields["actions"] = {person: tuple(names) for person, names in fields["actions"]}
        return (Grouping if "groups" in fields else Group)(**fields)

    parts = [iter(json.loads(message, object_hook=restored)) for message in messages]
    return [next(parts[process]) for process in owners]
