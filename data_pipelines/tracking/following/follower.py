"""The causal core of tracking: people are carried from frame to frame, and matched to each new frame's boxes."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int

from data_pipelines.camera.similarity import moved_boxes
from data_pipelines.geometry.overlap import centres_of, iou
from data_pipelines.tracking.following.colours import COLOUR_FEATURES
from data_pipelines.tracking.following.matching import Matches, colour_costs, match_costs, matched
from data_pipelines.tracking.following.motion import FrameMotion

_LOST_SECONDS, _LOST_LOOKS = 2.0, 2
"""Someone who is missed for longer than both of these is forgotten."""
_MARGIN_A_SECOND, _WIDEST_MARGIN = 1.0, 0.5  # of a box's size, where flow has lost it
_LONGEST_BLIND_SECONDS = 1.1
_VELOCITY_SECONDS = 0.3
_COLOUR_MEMORY = 0.7
_TOUCHING_IOU, _OVERLAPPING_IOU = 0.15, 0.3


@dataclass
class People:
    """These arrays have a row for each person who is being followed."""

    id: Int[np.ndarray, " K"]
    piece: Int[np.ndarray, " K"]
    """A track is cut into pieces wherever it may have passed to someone else."""
    box: Float[np.ndarray, "K 4"]
    velocity: Float[np.ndarray, "K 2"]
    """It is in pixels a second, against the background."""
    colours: Float[np.ndarray, "K D"]
    seen_at: Float[np.ndarray, " K"]
    missed_looks: Int[np.ndarray, " K"]
    sure_looks: Int[np.ndarray, " K"]
    is_held: Bool[np.ndarray, " K"]
    """Optical flow has followed the box ever since it was detected."""
    overlaps: Bool[np.ndarray, " K"]

    @classmethod
    def new(cls, ids: Int[np.ndarray, " K"], boxes: Float[np.ndarray, "K 4"]) -> "People":
        count = len(ids)
        piece, missed_looks, sure_looks = np.zeros((3, count), int)
        is_held, overlaps = np.zeros((2, count), bool)
        velocity, colours = np.zeros((count, 2)), np.zeros((count, COLOUR_FEATURES), np.float32)
        return cls(ids, piece, boxes, velocity, colours, np.zeros(count), missed_looks, sure_looks, is_held, overlaps)

    def only(self, kept: Bool[np.ndarray, " K"]) -> "People":
        return People(*(column[kept] for column in vars(self).values()))

    def plus(self, others: "People") -> "People":
        return People(*map(np.concatenate, zip(vars(self).values(), vars(others).values(), strict=True)))


class Look(NamedTuple):
    """This is what the detector saw in one frame, with one box for each person."""

    boxes: Float[np.ndarray, "N 4"]
    is_sure: Bool[np.ndarray, " N"]
    colours: Float[np.ndarray, "N D"] | None


class PeopleFollower:
    def __init__(self) -> None:
        self.people = People.new(np.zeros(0, int), np.zeros((0, 4)))
        self._seconds = -math.inf
        self._ids = self._pieces = 0

    def advance(self, seconds: float, motion: FrameMotion | None) -> None:
        """Everyone moves on to this time: by optical flow where it holds them, and else at their last velocity."""
        elapsed, self._seconds = seconds - self._seconds, seconds
        if motion is not None and motion.is_cut:
            self.people = self.people.only(np.zeros(len(self.people.id), bool))
        people = self.people
        if not len(people.id):
            return
        with_camera = people.box if motion is None else moved_boxes(people.box, motion.camera)
        own_shift = people.velocity * elapsed
        if motion is None:
            people.is_held[:] = False
        else:
            held = np.flatnonzero(people.is_held)
            camera_shift = centres_of(with_camera - people.box)[held]
            shift = motion.shifts(people.box[held], camera_shift + own_shift[held]) - camera_shift
            people.is_held[held] = is_followed = np.isfinite(shift).all(1)
            surprise = np.zeros_like(own_shift)
            surprise[held[is_followed]] = (shift - own_shift[held])[is_followed]
            own_shift += surprise
            people.velocity += surprise / max(elapsed, _VELOCITY_SECONDS / 2)
        people.box = with_camera + np.tile(own_shift, 2)

    def observe(self, look: Look) -> Int[np.ndarray, " N"]:
        """The boxes are of the frame that `advance` has reached. Each gets the number of its piece of a track."""
        people = self.people
        unseen_for = self._seconds - people.seen_at
        margins = np.where(people.is_held, 0, np.minimum(_MARGIN_A_SECOND * unseen_for, _WIDEST_MARGIN))
        costs = match_costs(people.box, margins, look.boxes)
        if look.colours is not None:
            costs += colour_costs(people.colours, look.colours)
        matches = matched(costs, people.sure_looks > 0, look.is_sure)
        overlaps = (iou(look.boxes[:, None], look.boxes[look.is_sure]) > _OVERLAPPING_IOU).sum(1) > look.is_sure

        piece = np.full(len(look.boxes), -1)
        goes_on = self._goes_on(matches, look, overlaps)
        piece[matches.box[goes_on]] = people.piece[matches.track[goes_on]]
        begins = piece < 0
        piece[begins] = self._pieces + np.arange(begins.sum())
        self._pieces += int(begins.sum())

        unheld = ~people.is_held[matches.track]
        track, box = matches.track[unheld], matches.box[unheld]
        surprise = centres_of(look.boxes[box] - people.box[track])
        people.velocity[track] += surprise / (unseen_for[track, None] + _VELOCITY_SECONDS)
        self._take(look, matches, piece, overlaps)
        return piece

    def _goes_on(self, matches: Matches, look: Look, overlaps: Bool[np.ndarray, " N"]) -> Bool[np.ndarray, " M"]:
        """A piece ends at a gap. Without flow, it also ends where boxes meet or part, or a neighbour comes or goes."""
        people, (track, box, is_clear) = self.people, matches
        is_gone = (people.missed_looks == 0) & (people.sure_looks > 0)
        has_come = look.is_sure.copy()
        is_gone[track], has_come[box[people.missed_looks[track] == 0]] = False, False
        changes = np.vstack([people.box[is_gone], look.boxes[has_come]])
        is_near_change = (iou(look.boxes[box, None], changes) > _TOUCHING_IOU).any(1)
        is_soon = self._seconds - people.seen_at[track] < _LONGEST_BLIND_SECONDS
        is_undisturbed = is_soon & ~is_near_change & (overlaps[box] == people.overlaps[track])
        return (people.missed_looks[track] == 0) & np.where(people.is_held[track], is_clear, is_undisturbed)

    def _take(
        self, look: Look, matches: Matches, piece: Int[np.ndarray, " N"], overlaps: Bool[np.ndarray, " N"]
    ) -> None:
        """Each box becomes its person's latest, or begins a new person."""
        track = np.full(len(look.boxes), -1)
        track[matches.box] = matches.track
        is_new = track < 0
        arrivals = np.arange(is_new.sum())
        track[is_new] = len(self.people.id) + arrivals
        people = self.people.plus(People.new(self._ids + arrivals, look.boxes[is_new]))
        self._ids += len(arrivals)

        people.missed_looks += 1
        people.missed_looks[track], people.seen_at[track], people.is_held[track] = 0, self._seconds, True
        people.box[track], people.piece[track], people.overlaps[track] = look.boxes, piece, overlaps
        people.sure_looks[track] += look.is_sure
        if look.colours is not None:
            people.colours[track] = _COLOUR_MEMORY * people.colours[track] + look.colours
        is_recent = (self._seconds - people.seen_at < _LOST_SECONDS) | (people.missed_looks < _LOST_LOOKS)
        self.people = people.only((people.missed_looks == 0) | (is_recent & (people.sure_looks > 0)))
