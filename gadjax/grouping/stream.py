"""Groups are found as the frames come, from the past alone."""

import dataclasses
import math
import operator
from collections import deque
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int
from numpy.typing import ArrayLike

from data_pipelines.errors import InputError
from data_pipelines.grouping import Group, Grouping, TrackId
from data_pipelines.scene import Scene
from gadjax.grouping.episodes import TIME_TOLERANCE, judged_piece
from gadjax.grouping.following import Episode, Follower, Interval
from gadjax.grouping.intervals import Judged, Pace, TimedScorer, intervals_of, steadied

_INTERVAL_SECONDS = 1.0
_PAIR_CHANGE_COST, _ACTIVITY_CHANGE_COST = 0.25, 1.0
_KEPT_FRAMES_A_SECOND = 8
_MOST_CONTEXT_SECONDS = 16
_STEADYING_INTERVALS = 12
_FORGOTTEN_AFTER_MEMORIES = 3


class _Frame(NamedTuple):
    number: int
    seconds: float
    person: Int[np.ndarray, " N"]
    box: Float[np.ndarray, "N 4"]
    angle: Float[np.ndarray, " N"]


class Stream:
    """`model.stream(fps)` makes one. It judges once a second, and keeps only the last half minute."""

    def __init__(
        self,
        scorer: TimedScorer,
        fps: float,
        threshold: float,
        min_seconds: float,
        ignore: Collection[TrackId],
        panorama_width: float,
    ) -> None:
        if isinstance(fps, bool) or not isinstance(fps, int | float | np.number) or not 0 < fps < math.inf:
            raise InputError(f"The frame rate must be a positive number, not {fps!r}.")
        if not 0 <= panorama_width < math.inf:
            raise InputError(f"A panorama's width must be a positive number, not {panorama_width!r}.")
        self._scorer, self._fps, self._threshold = scorer, float(fps), threshold
        self._min_seconds, self._ignore, self._width = min_seconds, ignore, round(panorama_width)
        self._frames: deque[_Frame] = deque()
        self._judged: deque[Judged] = deque(maxlen=_STEADYING_INTERVALS)
        self._follower, self._episodes = Follower(), list[Episode]()
        self._person_of: dict[TrackId, int] = {}
        self._people_numbered = 0
        self._first_frame: int | None = None
        self._last_frame = self._judged_seconds = -math.inf
        self._on_ground: bool | None = None

    def update(
        self, frame: int, ids: Sequence[TrackId] | ArrayLike, boxes: ArrayLike, facing: ArrayLike | None = None
    ) -> Grouping:
        """These are the groups among this frame's people. A group keeps its `name` while most of its people go on.

        `boxes` are corners [N, 4], or metres [N, 2]. `facing` is in radians, and NaN where it is unknown. Frame
        numbers must rise, and may skip.
        """
        frame, people, corners, angle = self._checked(frame, ids, boxes, facing)
        self._first_frame = frame if self._first_frame is None else self._first_frame
        self._last_frame, seconds = frame, (frame - self._first_frame) / self._fps
        is_due = seconds - self._judged_seconds >= _INTERVAL_SECONDS - TIME_TOLERANCE
        if is_due or seconds - self._frames[-1].seconds >= 1 / _KEPT_FRAMES_A_SECOND - TIME_TOLERANCE:
            kept = [place for place, track in enumerate(people) if track not in self._ignore]
            person = np.array([self._number_of(people[place]) for place in kept], int)
            self._frames.append(_Frame(frame, seconds, person, corners[kept], angle[kept]))
        if is_due:
            self._judge(seconds)
        return Grouping.among(people, self._groups(frame, seconds, set(people)))

    def _checked(
        self, frame: int, ids: Sequence[TrackId] | ArrayLike, boxes: ArrayLike, facing: ArrayLike | None
    ) -> tuple[int, list[TrackId], Float[np.ndarray, "N 4"], Float[np.ndarray, " N"]]:
        """Nothing is changed until the whole input is known to be good."""
        try:
            frame, values = operator.index(frame), np.array(boxes, float)
            people = [_as_id(track) for track in np.asarray(ids, object).tolist()]
            angle = np.full(len(people), np.nan) if facing is None else np.array(facing, float)
        except TypeError, ValueError:
            raise InputError(
                "update takes a whole frame number, ids that are whole numbers or text, and numbers."
            ) from None
        if frame <= self._last_frame:
            raise InputError(f"Frame {frame} comes after frame {self._last_frame}. Start a new stream for a new video.")
        if not people and not values.size:
            return frame, people, np.zeros((0, 4)), np.zeros(0)
        if values.shape not in ((len(people), 2), (len(people), 4)) or angle.shape != (len(people),):
            raise InputError(
                f"Frame {frame} has {len(people)} ids, so it needs as many boxes, as corners [N, 4] or metres [N, 2], "
                f"and any facing as [N]. They are {list(values.shape)} and {list(angle.shape)}."
            )
        on_ground = values.shape[1] == 2
        corners = np.tile(values, 2) if on_ground else values
        if len(set(people)) < len(people):
            raise InputError(f"Frame {frame} has an id twice.")
        if not np.isfinite(corners).all() or (corners[:, 2:] < corners[:, :2]).any() or np.isinf(angle).any():
            raise InputError(
                f"Frame {frame}: boxes must be finite, and corners x1, y1, x2, y2 with x1 ≤ x2 and y1 ≤ y2."
            )
        if self._on_ground not in (None, on_ground):
            raise InputError(f"Frame {frame} mixes boxes and ground positions in one stream.")
        self._on_ground = on_ground
        return frame, people, corners, angle

    def _number_of(self, track: TrackId) -> int:
        if track not in self._person_of:
            self._person_of[track] = self._people_numbered
            self._people_numbered += 1
        return self._person_of[track]

    def _judge(self, seconds: float) -> None:
        spacings = np.diff([frame.seconds for frame in self._frames])
        step = max(_INTERVAL_SECONDS, float(np.median(spacings)) if len(spacings) > 2 else 0)
        pace = Pace(step, _PAIR_CHANGE_COST, _ACTIVITY_CHANGE_COST)
        context_starts = seconds - min(self._scorer.context_seconds, _MOST_CONTEXT_SECONDS)
        while self._frames[0].seconds < context_starts - TIME_TOLERANCE:
            self._frames.popleft()
        piece = self._recent_scene()
        now = np.array([len(self._frames) - 1])
        first = np.array([sum(frame.seconds <= self._judged_seconds for frame in self._frames)])
        latest = judged_piece(piece, self._scorer, first, now, now, self._frames[0].seconds, is_live=True)
        self._judged.append(latest._replace(person=np.array(piece.ids, int)[latest.person]))
        self._judged_seconds = seconds

        interval, ids = Interval(seconds, {}, []), {person: track for track, person in self._person_of.items()}
        if len(latest.person):
            steady = steadied(Judged.joined(self._judged), self._threshold, pace)
            latest = self._judged[-1]._replace(
                affinity=steady.affinity[len(steady.affinity) - len(latest.affinity) :],
                activities=steady.activities[-len(latest.person) :],
            )
            (interval,) = intervals_of(latest, self._threshold, ids, self._scorer.activities)
        self._episodes = self._follower.follow(interval, pace.memory_seconds)
        self._follower.forget_before(seconds - _FORGOTTEN_AFTER_MEMORIES * pace.memory_seconds)
        self._person_of = {ids[int(person)]: int(person) for person in piece.ids}

    def _recent_scene(self) -> Scene:
        """Its ids are the stream's own numbers for people."""
        numbers, _, persons, boxes, angles = zip(*self._frames, strict=True)
        known, person = np.unique(np.concatenate(persons), return_inverse=True)
        time, angle = np.arange(len(numbers)).repeat([*map(len, persons)]), np.concatenate(angles)
        rows = time, person, np.concatenate(boxes)
        scene = Scene("stream", tuple(known.tolist()), np.array(numbers), *rows, fps=self._fps)
        return dataclasses.replace(
            scene,
            on_ground=bool(self._on_ground),
            row_angle=None if np.isnan(angle).all() else angle,
            panorama=self._width > 0,
            image_size=(self._width, 1) if self._width else None,  # no model that streams reads its height
        )

    def _groups(self, frame: int, seconds: float, in_view: set[TrackId]) -> list[Group]:
        groups = []
        for episode in self._episodes:
            group = episode.as_group()
            members = tuple(member for member in group.members if member in in_view)
            if len(members) > 1 and seconds - episode.named_seconds >= self._min_seconds - TIME_TOLERANCE:
                groups.append(dataclasses.replace(group, members=members, frames=(episode.first_frame, frame)))
        return groups


def _as_id(track: object) -> TrackId:
    """Trackers often give their ids as floats."""
    if isinstance(track, str):
        return track
    if isinstance(track, float | np.floating) and float(track).is_integer():
        return int(track)
    return operator.index(track)  # type: ignore[arg-type]
