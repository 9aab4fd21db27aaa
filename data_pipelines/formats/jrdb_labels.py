"""JRDB-PAR's files of actions and activities: `sequence frame x1 y1 x2 y2 1 class difficulty track` for each label."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from data_pipelines.formats.jrdb_text import LAYOUT, SPELLINGS, in_key_frame
from data_pipelines.formats.tables import read_table
from data_pipelines.grouping import TrackId
from data_pipelines.scene import Scene

ClassesByTrack = Mapping[TrackId, tuple[str, ...]]
LabelSets = Mapping[str, ClassesByTrack]
"""The keys are the clips' names, `<sequence>/<frame>`."""
_ANY_GROUP, _NO_DIFFICULTY = 1, 0


def read_label_sets(path: Path, classes: Sequence[str]) -> LabelSets:
    """A track's names come in the order of `classes`, which the file numbers from 1."""
    table = read_table(path, LAYOUT, SPELLINGS)
    if not len(table):
        return {}
    keys = (table.integers(name).tolist() for name in ("sequence", "frame", "track"))
    rows = zip(*keys, table.integers("action", 1, len(classes)).tolist(), strict=True)
    label_sets: dict[str, dict[TrackId, tuple[str, ...]]] = {}
    for sequence, frame, track, number in sorted(set(rows)):
        by_track = label_sets.setdefault(f"{sequence}/{frame}", {})
        by_track[track] = (*by_track.get(track, ()), classes[number - 1])
    return label_sets


def write_label_sets(
    path: Path, clips: Sequence[Scene], labels: Sequence[ClassesByTrack], classes: Sequence[str]
) -> None:
    """The format has no number for a name that is not among `classes`, so that is left out."""
    with path.open("w") as file:
        for clip, by_track in zip(clips, labels, strict=True):
            rows = in_key_frame(clip)
            for box, person in zip(clip.row_box[rows], clip.row_person[rows], strict=True):
                start, track = (*clip.name.split("/"), *(f"{corner:.10g}" for corner in box)), clip.ids[person]
                for number in (classes.index(name) + 1 for name in by_track.get(track, ()) if name in classes):
                    print(*start, _ANY_GROUP, number, _NO_DIFFICULTY, track, file=file)
