"""Labelled scenes in splits, with what a reader of their scores should know."""

import dataclasses
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field

from data_pipelines.errors import InputError
from data_pipelines.grouping import Group, Grouping
from data_pipelines.scene import Scene, truth_of

SPLITS = ("train", "validation", "test")


@dataclass(frozen=True)
class DataSet:
    name: str
    benchmark: str
    """Which metrics and file format go with it. With `groups` or `episodes`, its scenes are whole recordings."""
    activities: tuple[str, ...]
    """Every name that a true group has. Where the labels name none, that is the one empty name."""
    splits: dict[str, list[Scene]]
    """Labelled clips under `train`, `validation` and `test`."""
    synthetic: bool = False
    notes: tuple[str, ...] = ()
    """What a reader of the results should know about the data."""
    borrowed: tuple[Scene, ...] = ()
    """Training clips of other data sets. A model learns from them too, and nothing scores them."""
    protocol: str = ""
    """Where the held-out clips are all those of a published benchmark, its name and their split, as `view/test`."""
    places: Mapping[str, str] = field(default_factory=dict)
    """Where the held-out clips come from unseen places, each video's place. Folds then keep a place together."""
    whole_recording: bool = True
    """To be scored, each person gets one group for a whole recording. Otherwise groups are episodes, with spans."""
    multi_label: bool = False
    """A group may have several of the activities at once."""
    actions: tuple[str, ...] = ()
    """In multi-label data, these are the names that single people's actions have."""

    def __post_init__(self) -> None:
        for clips in self.splits.values():
            named = {name for clip in clips for group in truth_of(clip).groups for name in self.activities_of(group)}
            if unknown := named - set(self.activities):
                raise InputError(f"{self.name} lists the activities {self.activities}, but has {sorted(unknown)} too.")

    @classmethod
    def of_recordings(cls, name: str, splits: dict[str, list[Scene]], notes: tuple[str, ...] = ()) -> "DataSet":
        """Its activities are those that its true groups have."""
        named = {group.activity for scenes in splits.values() for scene in scenes for group in truth_of(scene).groups}
        return cls(name, "groups", tuple(sorted(named)) or ("",), splits, notes=notes)

    def activities_of(self, group: Group) -> tuple[str, ...]:
        return group.activities if self.multi_label else (group.activity,)

    def with_each(self, clips_of: Callable[[Scene], Iterable[Scene]]) -> "DataSet":
        """With each clip replaced by those that the function makes of it."""
        splits = {name: [new for clip in clips for new in clips_of(clip)] for name, clips in self.splits.items()}
        borrowed = tuple(new for clip in self.borrowed for new in clips_of(clip))
        return dataclasses.replace(self, splits=splits, borrowed=borrowed)

    @property
    def reported_split(self) -> str:
        """The first of test, validation and train that has any clips."""
        return next((split for split in ("test", "validation") if self.splits.get(split)), "train")

    @property
    def training_clips(self) -> list[Scene]:
        return [*self.splits["train"], *self.borrowed]

    @property
    def clips(self) -> list[Scene]:
        return [clip for split in self.splits.values() for clip in split] + list(self.borrowed)


def recordings(clips: Iterable[Scene]) -> list[Scene]:
    """The longest tracks that are known for these clips, each once."""
    return list(dict.fromkeys(clip.recording or clip for clip in clips))


def groups_in(clips: Iterable[Scene], found: Mapping[Scene, Grouping]) -> list[Grouping]:
    """Each clip gets its part of the groups that were found in its recording, as they are in its labelled frame."""
    return [
        found[clip.recording].at(_labelled_frame(clip)).within(clip.ids) if clip.recording else found[clip]
        for clip in clips
    ]


def _labelled_frame(clip: Scene) -> int:
    return int(clip.frames[-1]) if clip.key_frame is None else clip.key_frame
