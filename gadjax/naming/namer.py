"""Episodes get names: the mean embedding of an episode's crops goes through one linear layer."""

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from data_pipelines.grouping import Group, Grouping
from data_pipelines.scene import Scene
from gadjax.naming.budget import affordable_crops, shared_frames
from gadjax.naming.crops import group_crops, telling_frames
from gadjax.naming.features import Embedding, embedded
from gadjax.naming.siglip import Siglip, open_siglip
from gadjax.naming.words import OTHER, prompt_for

CAUTION = "The activities were named from a few pictures, and are often wrong. Base no decision about people on them."
_SHARPNESS = 100  # it makes logits of cosines, and is near the factor that SigLIP learned


class Head(NamedTuple):
    names: tuple[str, ...]
    """The last is `OTHER`."""
    kernel: Float[np.ndarray, "D C"]

    @classmethod
    def from_words(cls, siglip: Siglip, names: Sequence[str]) -> "Head":
        """It needs no labels: a name's logit is the likeness of its text to the crops."""
        names = (*names, OTHER)
        texts = siglip.embed_texts([prompt_for(name) for name in names])
        return cls(names, _SHARPNESS * texts.T)

    def name_of(self, embeddings: Sequence[Embedding] | Float[np.ndarray, "F D"]) -> str:
        """With no crop, there is no name."""
        if not len(embeddings):
            return ""
        return self.names[(np.mean(embeddings, axis=0) @ self.kernel).argmax()]


@dataclass(frozen=True)
class Namer:
    siglip: Siglip
    names: tuple[str, ...]
    head: Callable[[], Head]
    """It is asked for only if there is an episode to name."""
    crops_per_second: float | None

    @classmethod
    def from_words(cls, source: str, names: tuple[str, ...], crops_per_second: float | None) -> "Namer":
        (siglip := open_siglip(source)).checkpoint.check_words(names)
        return cls(siglip, (*names, OTHER), lambda: Head.from_words(siglip, names), crops_per_second)

    def named(self, scene: Scene, found: Grouping) -> Grouping:
        """Nothing changes but the episodes' activities."""
        found = dataclasses.replace(found, activities=self.names)
        if not (groups := found.groups):
            return found
        wanted = telling_frames(scene, groups)
        frames = shared_frames(scene, groups, wanted, affordable_crops(scene, self.crops_per_second))
        crops = [group_crops(scene, group, own) for group, own in zip(groups, frames, strict=True)]
        with ThreadPoolExecutor(1) as thread:  # reading either tower's weights keeps only one core busy
            coming_head = thread.submit(self.head)
            known = dict(embedded(self.siglip, scene, {crop for own in crops for crop in own}))
        head = coming_head.result()
        names = _with_borrowed_names(scene, found, [head.name_of([known[crop] for crop in own]) for own in crops])
        notes = (*found.notes, CAUTION, *_notes_on_unseen(wanted, frames, names))
        return dataclasses.replace(found, groups=with_names(groups, names), notes=notes)


def with_names(groups: Sequence[Group], names: Sequence[str]) -> tuple[Group, ...]:
    return tuple(dataclasses.replace(group, activity=name) for group, name in zip(groups, names, strict=True))


def _with_borrowed_names(scene: Scene, found: Grouping, names: Sequence[str]) -> list[str]:
    """An episode that got no crop takes the name of its group's nearest one in time."""
    middles = [sum(span or (0, 0)) / 2 for span in scene.spans(found.groups)]
    seen: dict[int, dict[float, str]] = {number: {} for number in found.numbers}
    for number, middle, name in zip(found.numbers, middles, names, strict=True):
        if name:
            seen[number][middle] = name
    listed = zip(found.numbers, middles, names, strict=True)
    return [name or _nearest(seen[number], middle) for number, middle, name in listed]


def _nearest(name_at: Mapping[float, str], frame: float) -> str:
    return name_at[min(name_at, key=lambda other: abs(other - frame))] if name_at else ""


def _notes_on_unseen(wanted: Sequence[list[int]], frames: Sequence[list[int]], names: Sequence[str]) -> list[str]:
    if not (unseen := sum(not own for own in frames)):
        return []
    unnamed = names.count("")
    note = (
        f"{unseen:,} of the {len(frames):,} episodes were not looked at: {unseen - unnamed:,} have the name of another "
        f"episode of their group, and {unnamed:,} have none. "
    )
    is_for_cost = unseen > sum(not own for own in wanted)
    return [note + ("A higher --crops-per-second looks at more." if is_for_cost else "Their frames are missing.")]
