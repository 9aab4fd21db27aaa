"""A watcher takes a video's frames in order, spends the detector on some, and follows the people through all."""

import math
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int

from data_pipelines.camera.similarity import identity
from data_pipelines.footage.base import Size
from data_pipelines.footage.pictures import Grey, Picture, Rgb
from data_pipelines.tracking.detections import surest_first
from data_pipelines.tracking.following.colours import clothes
from data_pipelines.tracking.following.duplicates import distinct
from data_pipelines.tracking.following.follower import Look, PeopleFollower
from data_pipelines.tracking.following.motion import FrameMotion, MotionMeter
from data_pipelines.tracking.looking.attention import LookPlan
from data_pipelines.tracking.looking.confidence import ConfidenceScale
from data_pipelines.tracking.looking.finding import Finder, Question
from data_pipelines.tracking.seam import Found, ScoredBoxes

NO_PIECE = -1


class Glance(NamedTuple):
    """This is all that is kept of a frame until its turn comes."""

    frame: int
    seconds: float
    grey: Grey | None
    image: Rgb | None
    """It is there if the frame has boxes, or is to get them."""


class Sighting(NamedTuple):
    """These are one frame's boxes, surest first."""

    people: ScoredBoxes
    is_sure: Bool[np.ndarray, " N"]
    piece: Int[np.ndarray, " N"]
    """A second box on one person has `NO_PIECE`."""
    colours: Float[np.ndarray, "N D"] | None


class WatchedFrame(NamedTuple):
    frame: int
    motion: FrameMotion | None
    sighting: Sighting | None = None
    furniture: Float[np.ndarray, "M 6"] | None = None


class Linker:
    """It follows people through frames whose boxes are given, with pixels or without."""

    def __init__(self, size: Size | None) -> None:
        self.follower, self._size = PeopleFollower(), size
        self.meter = None if size is None else MotionMeter(size)

    def move(self, glance: Glance) -> FrameMotion | None:
        """Everyone is carried on to this frame."""
        motion, known = None, self.follower.people
        if self.meter is not None and glance.grey is not None:
            motion = self.meter.measure(glance.grey, known.box[(known.sure_looks > 0) & (known.missed_looks == 0)])
        self.follower.advance(glance.seconds, motion)
        return motion

    def take(self, glance: Glance, people: ScoredBoxes, sure: float) -> Sighting:
        """These are the boxes of the frame that everyone was moved to. They are sure from the confidence `sure` on."""
        image = glance.image
        boxes, is_sure, colours = people[:, :4], people[:, 4] >= sure, None
        if image is not None and self._size is not None:
            colours = clothes(image, boxes * np.tile(np.divide(image.shape[1::-1], self._size), 2))
        kept, piece = distinct(boxes, is_sure), np.full(len(people), NO_PIECE)
        piece[kept] = self.follower.observe(
            Look(boxes[kept], is_sure[kept], None if colours is None else colours[kept])
        )
        return Sighting(people, is_sure, piece, colours)


class Watcher:
    """Which frames are looked at is settled before the detector runs, so that it can take several at once."""

    def __init__(self, finder: Finder, size: Size, rate: float | None, duration: float = math.inf) -> None:
        self.linker, self.size, self.finder = Linker(size), size, finder
        self._attention = LookPlan(size, finder.is_sized, rate, duration, finder.pace)
        self.confidence = ConfidenceScale(finder.is_sized)
        assert self.linker.meter is not None
        self.grey_size = self.linker.meter.grey_size

    def glance(self, frame: int, seconds: float, picture: Picture, grey: Grey) -> Glance:
        size = self._attention.size_for(seconds)
        return Glance(frame, seconds, grey, None if size is None else picture.rgb(size))

    def ask(self, glances: Sequence[Glance]) -> Future[list[Found]]:
        questions = [Question(glance.frame, glance.image) for glance in glances if glance.image is not None]
        return self.finder.ask(questions, self.size)

    def follow(self, glances: Sequence[Glance], answers: Sequence[Found]) -> Iterator[WatchedFrame]:
        """There is an answer for each glance that has an image."""
        remaining = iter(answers)
        for glance in glances:
            motion = self.move(glance)
            if glance.image is None:
                yield WatchedFrame(glance.frame, motion)
            else:
                found = next(remaining)
                yield WatchedFrame(glance.frame, motion, self.take(glance, found), found.furniture)

    def move(self, glance: Glance) -> FrameMotion | None:
        motion = self.linker.move(glance)
        camera_moves = motion is not None and bool((motion.camera != identity()).any())
        self._attention.notice(self.linker.follower.people, camera_moves)
        return motion

    def take(self, glance: Glance, found: Found) -> Sighting:
        """The people must have been moved up to this glance."""
        people = found.people[surest_first(found.people[:, :4], found.people[:, 4])]
        self.confidence.add(people[:, 4])
        sure = self.confidence.sure
        _, top, _, bottom, confidence = people.T
        self._attention.saw(glance.seconds, (bottom - top)[confidence >= sure] / self.size[1])
        return self.linker.take(glance, people, sure)
