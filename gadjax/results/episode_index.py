"""Which episode each person is in at a given frame, for whatever lists or draws them."""

from collections.abc import Sequence

import numpy as np
from jaxtyping import Int

from data_pipelines.grouping import Group
from data_pipelines.scene import Scene

ALONE = -1


class EpisodeIndex:
    """An episode's number is its place in `groups`. It holds until the tracked frame after its last is due."""

    def __init__(self, scene: Scene, groups: Sequence[Group]) -> None:
        self._frames, self._step = scene.frames, scene.frame_step
        place_of = {track: person for person, track in enumerate(scene.ids)}
        whole = (scene.frames.min(initial=0), scene.frames.max(initial=0))
        # The first stay is nobody's, so that every search finds one.
        stays = [(-1, 0, 0, ALONE)] + [
            (place_of[member], *(group.frames or whole), number)
            for number, group in enumerate(groups)
            for member in group.members
            if member in place_of
        ]
        self._person, first, self._last, self._number = np.array(sorted(stays)).T
        self._keys = self._key(self._person, np.asarray(scene.frames.searchsorted(first)))

    def _key(self, person: Int[np.ndarray, " N"], time: Int[np.ndarray, " N"]) -> Int[np.ndarray, " N"]:
        return person.astype(np.int64) * (len(self._frames) + 1) + time

    def at(self, person: Int[np.ndarray, " N"], frame: Int[np.ndarray, " N"] | int) -> Int[np.ndarray, " N"]:
        """The people are places in the scene's ids, and whoever is in no episode gets `ALONE`."""
        if not len(person):
            return np.zeros(0, int)
        latest_time = np.asarray(self._frames.searchsorted(frame, "right") - 1)
        stay = self._keys.searchsorted(self._key(person, latest_time), "right") - 1
        last = self._last[stay]
        holds = (frame <= last) | ((self._frames[latest_time] <= last) & (frame < last + self._step))
        return np.where((self._person[stay] == person) & holds, self._number[stay], ALONE)
