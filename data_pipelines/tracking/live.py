"""People are tracked in a stream, from its past alone and in bounded memory."""

import copy
import itertools
import math
from concurrent.futures import Future
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from jaxtyping import Float, Int

from data_pipelines.camera.steadying import Steadier
from data_pipelines.errors import InputError
from data_pipelines.footage.pictures import picture_of
from data_pipelines.tracking.detector import Detector
from data_pipelines.tracking.following.follower import PeopleFollower
from data_pipelines.tracking.following.motion import SHORTEST_STEP_SECONDS, FrameMotion
from data_pipelines.tracking.seam import Found
from data_pipelines.tracking.watching import Glance, Watcher

if TYPE_CHECKING:
    import av

_LEAST_SURE_LOOKS = 2
_MOST_MISSED_LOOKS = 1
_ANSWER_SECONDS = 0.6
_LONGEST_PAUSE_SECONDS = 10.0
"""After a longer one, such as a lost connection, nobody is known again."""


class Tracked(NamedTuple):
    ids: Int[np.ndarray, " N"]
    """They count from 1, and none is used again."""
    boxes: Float[np.ndarray, "N 4"]
    """These are corners in the upright frame's pixels."""
    steady_boxes: Float[np.ndarray, "N 4"]
    """The camera's motion is taken out of these."""


class _Awaited(NamedTuple):
    """The detector is at work on this frame."""

    glance: Glance
    answers: Future[list[Found]]
    follower: PeopleFollower
    """It has the people as they were in that frame."""
    since: list[tuple[float, FrameMotion]]

    def settle(self, watcher: Watcher) -> None:
        """The watcher goes back to that frame, takes its boxes, and catches up with the present."""
        watcher.linker.follower = self.follower
        watcher.take(self.glance, *self.answers.result())
        for seconds, motion in self.since:
            self.follower.advance(seconds, motion)


class LiveTracker:
    def __init__(self, detector: Detector) -> None:
        self._finder, self._rate = detector.finder(), detector.rate
        self._watcher: Watcher | None = None
        self._awaited: _Awaited | None = None
        self._seconds = -math.inf
        self._steadier = Steadier((1, 1))
        self._new_ids = itertools.count(1)
        self._ids: dict[int, int] = {}
        self._tracked = Tracked(np.zeros(0, int), np.zeros((0, 4)), np.zeros((0, 4)))

    def update(self, frame: "av.VideoFrame", seconds: float) -> Tracked:
        """Frames may come at any spacing. One that closely follows the last costs nothing, and gets its result."""
        elapsed = seconds - self._seconds
        if not (math.isfinite(seconds) and elapsed >= 0):
            raise InputError(f"A stream's times must rise, but {seconds} follows {self._seconds}.")
        if elapsed < min(SHORTEST_STEP_SECONDS, 0.5 / self._rate if self._rate else math.inf):
            return self._tracked
        picture = picture_of(frame)
        if self._watcher is None or self._watcher.size != picture.size or elapsed > _LONGEST_PAUSE_SECONDS:
            self._watcher, self._awaited, self._ids = Watcher(self._finder, picture.size, self._rate), None, {}
            self._steadier = Steadier(picture.size)
        watcher, self._seconds = self._watcher, seconds
        self._follow(watcher, watcher.glance(0, seconds, picture, picture.grey(watcher.grey_size)))

        people = watcher.linker.follower.people
        people = people.only(people.sure_looks >= _LEAST_SURE_LOOKS)
        self._ids = {own: self._ids.get(own) or next(self._new_ids) for own in people.id.tolist()}
        people = people.only(people.missed_looks <= _MOST_MISSED_LOOKS)
        ids = np.array([self._ids[own] for own in people.id.tolist()], int)
        self._tracked = Tracked(ids, people.box, self._steadier.steadied(people.box))
        return self._tracked

    def _follow(self, watcher: Watcher, glance: Glance) -> None:
        """Frames go on while the detector works. Its answer is taken at a set time, however fast the machine is."""
        motion = watcher.move(glance)
        assert motion is not None
        self._steadier.update(motion.camera, glance.seconds)
        if self._awaited is not None:
            self._awaited.since.append((glance.seconds, motion))
            if glance.image is not None or glance.seconds - self._awaited.glance.seconds >= _ANSWER_SECONDS:
                self._awaited.settle(watcher)
                self._awaited = None
        if glance.image is None:
            return
        answers = watcher.ask([glance])
        if self._finder.is_sized:
            self._awaited = _Awaited(glance, answers, copy.deepcopy(watcher.linker.follower), [])
        else:  # it has answered already
            watcher.take(glance, *answers.result())
