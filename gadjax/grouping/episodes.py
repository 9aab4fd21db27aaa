"""A recording is worked through in pieces, and its episodes are found from their scores."""

import dataclasses
import itertools
from collections.abc import Collection, Iterator, Sequence

import numpy as np
from jaxtyping import Float, Int

from data_pipelines.grouping import Group, Grouping, TrackId
from data_pipelines.scene import Scene
from gadjax.grouping.following import Interval, followed
from gadjax.grouping.intervals import Judged, Pace, TimedScorer, intervals_of, steadied, steady_activities
from gadjax.grouping.sightings import seen_between, seen_in, sightings_of

_INTERVAL_SECONDS, _PEOPLE_FOR_AN_INTERVAL = 2.0, 4000
"""An interval grows by this much with each such crowd in view, which bounds the work for a second of video."""
_PAIR_CHANGE_COST, _ACTIVITY_CHANGE_COST = 0.5, 2.0
_PIECE_ROWS = 1 << 18
_CONTEXTS_IN_A_PIECE = 6
"""A piece is at least this long, since the context on either side is worked out twice."""
_SHORTEST_SECONDS = 1.0
"""Shorter episodes are left out by default."""
TIME_TOLERANCE = 1e-6


def episodes_at(
    scene: Scene, scores: Judged, threshold: float, activities: Sequence[str] = (), min_seconds: float | None = None
) -> Grouping:
    pace = pace_of(scene)
    intervals = intervals_of(steadied(scores, threshold, pace), threshold, scene.ids, activities)
    return Grouping.among(scene.ids, followed(intervals, pace.memory_seconds, least_span(scene, min_seconds)))


def across_windows(
    scene: Scene, windows: Sequence[tuple[Scene, Sequence[Group]]], window_seconds: float, min_seconds: float | None
) -> list[Group]:
    """These are the episodes of a model that groups each window of the scene by itself."""

    def interval(clip: Scene, groups: Sequence[Group]) -> Interval:
        start = float(scene.seconds[scene.frames.searchsorted(clip.frames[0])])
        sightings = sightings_of(clip, np.array([0]), np.array([0]), np.array([len(clip.frames) - 1]))
        seen = seen_in(seen_between(clip, sightings.first_row, sightings.last_row, start))
        return Interval(start, {clip.ids[one]: own for one, own in zip(sightings.person, seen, strict=True)}, groups)

    pace = Pace(max(window_seconds, _frame_seconds(scene)))
    return followed(itertools.starmap(interval, windows), pace.memory_seconds, least_span(scene, min_seconds))


def row_activities(scene: Scene, scorer: TimedScorer) -> Float[np.ndarray, "R C"]:
    """Each row gets the activities' probabilities that name its episode."""
    scores = judged(scene, scorer)
    return steady_activities(scores, pace_of(scene))[sighting_of_rows(scene, scores)]


def sighting_of_rows(scene: Scene, scores: Judged) -> Int[np.ndarray, " R"]:
    first, first_frames = _first_frames(scene), scores.seen[:, 0]
    of_row, of_sighting = (
        first.searchsorted(time, "right") for time in (scene.row_time, scene.frames.searchsorted(first_frames))
    )
    return (of_sighting * len(scene.ids) + scores.person).searchsorted(of_row * len(scene.ids) + scene.row_person)


def judged(scene: Scene, scorer: TimedScorer, ignore: Collection[TrackId] = ()) -> Judged:
    seconds, first = scene.seconds, _first_frames(scene)
    last = np.append(first[1:], len(seconds))[: len(first)] - 1
    focus, place = (first + last + 1) // 2, {track: person for person, track in enumerate(scene.ids)}
    unlabelled, parts = dataclasses.replace(scene, truth=None), [nobody(scorer)]
    for intervals in _pieces(scene, first, scorer.context_seconds):
        start = int(seconds.searchsorted(seconds[first[intervals][0]] - scorer.context_seconds))
        stop = int(seconds.searchsorted(seconds[last[intervals][-1]] + scorer.context_seconds, "right"))
        piece = without(unlabelled.cut(start, stop), ignore)
        own_first, own_focus, own_last = (times[intervals] - start for times in (first, focus, last))
        part = judged_piece(piece, scorer, own_first, own_focus, own_last, seconds[start])
        parts.append(part._replace(person=np.array([place[track] for track in piece.ids], np.int32)[part.person]))
    return Judged.joined(parts)


def judged_piece(
    piece: Scene,
    scorer: TimedScorer,
    first: Int[np.ndarray, " I"],
    focus: Int[np.ndarray, " I"],
    last: Int[np.ndarray, " I"],
    start_seconds: float,
    is_live: bool = False,
) -> Judged:
    """The intervals are given as to `sightings_of`. The piece's other frames are their context."""
    sightings = sightings_of(piece, first, focus, last)
    if not len(sightings.person):
        return nobody(scorer)
    edges, affinity, activities = scorer.sighting_scores(piece, sightings, is_live)
    seconds = piece.seconds[focus][sightings.interval] + start_seconds
    seen = seen_between(piece, sightings.first_row, sightings.last_row, start_seconds)
    return Judged(seconds, sightings.person, seen, edges.astype(np.int32), affinity.astype(np.float32), activities)


def nobody(scorer: TimedScorer) -> Judged:
    whole, real = np.zeros(0, np.int32), np.zeros(0, np.float32)
    return Judged(real, whole, real.reshape(0, 9), whole.reshape(0, 2), real, real.reshape(0, len(scorer.activities)))


def without(scene: Scene, ignore: Collection[TrackId]) -> Scene:
    """These people keep their ids, and lose their rows."""
    if not ignore:
        return scene
    return scene.only(np.array([track not in ignore for track in scene.ids], bool)[scene.row_person])


def least_span(scene: Scene, min_seconds: float | None) -> float:
    """A frame lasts until the next, so an episode's frames may span that much less. The default fits any clip."""
    if min_seconds is None:
        return min(_SHORTEST_SECONDS - _frame_seconds(scene), scene.seconds.max(initial=0)) - TIME_TOLERANCE
    return min_seconds - _frame_seconds(scene) - TIME_TOLERANCE


def _frame_seconds(scene: Scene) -> float:
    return float(np.median(np.diff(scene.seconds))) if len(scene.frames) > 1 else 0


def _interval_seconds(scene: Scene) -> float:
    people_in_view = len(scene.row_box) / max(len(scene.frames), 1)
    return _INTERVAL_SECONDS * (1 + people_in_view // _PEOPLE_FOR_AN_INTERVAL)


def pace_of(scene: Scene) -> Pace:
    return Pace(max(_interval_seconds(scene), _frame_seconds(scene)), _PAIR_CHANGE_COST, _ACTIVITY_CHANGE_COST)


def _first_frames(scene: Scene) -> Int[np.ndarray, " I"]:
    """Each interval starts at this place in the scene's frames."""
    return np.flatnonzero(np.diff((scene.seconds + TIME_TOLERANCE) // _interval_seconds(scene), prepend=-1))


def _pieces(scene: Scene, first: Int[np.ndarray, " I"], context_seconds: float) -> Iterator[slice]:
    rows_before = scene.row_time.searchsorted(first.astype(scene.row_time.dtype))
    seconds, start = scene.seconds[first], 0
    while start < len(first):
        full = rows_before.searchsorted(rows_before[start] + _PIECE_ROWS)
        long_enough = seconds.searchsorted(seconds[start] + _CONTEXTS_IN_A_PIECE * context_seconds)
        yield slice(start, start := max(int(full), int(long_enough), start + 1))
