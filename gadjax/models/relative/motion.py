"""A motion holds tracks in a form that no longer shows their ids, order, origin, scale or frame rate."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int

from data_pipelines.geometry.neighbours import spread, wrapped
from data_pipelines.scene import Scene

X, Y, HEIGHT, WIDTH = range(4)
"""These are the columns of a body. Its x and y are those of the feet."""

TIME_STEP_SECONDS = 0.5
_LONGEST_BRIDGED_SECONDS = 2.5
_LONGEST_BRIDGED_SPACINGS = 1.5  # so that tracks sparser than that are not cut at every row
_VELOCITY_REACHES = (1, 4)  # time steps before and after, for the short and the long velocity
_FACING_REACH = 4  # time steps before and after, for the long mean
_LEAST_HEIGHT = 0.01  # body heights
_TIME_TOLERANCE = 1e-6  # time steps
# Lengths are rounded to a grid, so that a shift or a rescaling leaves the very same numbers.
_GRID_CELLS_PER_HEIGHT = 4096
_GRID_OFFSET = 0.1234567  # keeps round inputs away from the cells' borders


@dataclass(frozen=True)
class Motion:
    """The R rows run by person and then by time step. Lengths are in the scene's median body height."""

    people: Int[np.ndarray, " N"]
    """Each person's place in the scene's ids."""
    person: Int[np.ndarray, " R"]
    time: Int[np.ndarray, " R"]
    """Each row's place in `seconds`."""
    seconds: Float[np.ndarray, " T"]
    step_seconds: float
    """The length of a time step."""
    body: Float[np.ndarray, "R 4"]
    """The columns are X, Y, HEIGHT and WIDTH."""
    velocity: Float[np.ndarray, "R 2 3"]
    """Over a short and over a long stretch, that of x, y and the height, in the person's own heights a second."""
    facing: Float[np.ndarray, "R 2 2"]
    """Over a short and over a long stretch, the mean of the unit vectors that the person faces along. 0 is unknown."""
    steps_before: Int[np.ndarray, " R"]
    steps_after: Int[np.ndarray, " R"]
    """This many rows before and after are the same person's, with no gap."""
    period: float
    """The width of a panorama, and 0 for any other scene."""
    on_ground: bool
    start_seconds: float
    """The scene's own time at which `seconds` is 0."""


class _CanonicalRows(NamedTuple):
    """These are the scene's own rows, in the order and units of a `Motion`."""

    people: Int[np.ndarray, " N"]
    person: Int[np.ndarray, " R"]
    seconds: Float[np.ndarray, " R"]
    body: Float[np.ndarray, "R 4"]
    angle: Float[np.ndarray, " R"] | None
    period: float


def motion_of(scene: Scene, is_live: bool = False) -> Motion:
    """The scene must have a row. If it `is_live`, each row's velocity and facing come from its past alone."""
    rows = _canonical(scene)
    same_person, elapsed = np.diff(rows.person) == 0, np.diff(rows.seconds)
    spacing = float(np.median(elapsed[same_person])) if same_person.any() else 0
    step_seconds = max(TIME_STEP_SECONDS, spacing / 2)

    # A run is a stretch of one track with no gap too long to interpolate across.
    longest_gap = max(_LONGEST_BRIDGED_SECONDS, _LONGEST_BRIDGED_SPACINGS * spacing)
    starts_run = np.append(True, ~same_person | (elapsed > longest_gap))
    columns = rows.body
    if rows.angle is not None:
        rows_in_half_a_step = int(step_seconds / 2 / spacing) if spacing else 0
        columns = np.column_stack([columns, _mean_direction(starts_run, rows.angle, rows_in_half_a_step)])
    run, steps, columns = _resample(starts_run, rows.seconds / step_seconds, columns)
    body, (before, after) = columns[:, : WIDTH + 1], _steps_around(run)
    facing, ahead = np.zeros((len(run), 2, 2), np.float32), np.zeros_like(after) if is_live else after
    if rows.angle is not None:
        facing[:, 0] = columns[:, WIDTH + 1 :]
        facing[:, 1] = _moving_mean(facing[:, 0], before, ahead, _FACING_REACH)
    changes = [_change_per_step(body, before, ahead, reach) for reach in _VELOCITY_REACHES]
    occupied_steps, time = np.unique(steps, return_inverse=True)
    return Motion(
        people=rows.people,
        person=rows.person[starts_run][run],
        time=time,
        seconds=occupied_steps * step_seconds,
        step_seconds=step_seconds,
        body=body,
        velocity=np.stack(changes, axis=1) / np.float32(step_seconds),
        facing=facing,
        steps_before=before,
        steps_after=after,
        period=rows.period,
        on_ground=scene.on_ground,
        start_seconds=float(scene.seconds[scene.row_time[0]]),
    )


def _canonical(scene: Scene) -> _CanonicalRows:
    """People are numbered by when and where they appear, and lengths start from the first one's feet."""
    heights, widths = scene.heights, scene.row_box[:, 2] - scene.row_box[:, 0]
    unit = float(np.median(heights))
    body, period = np.column_stack([scene.feet, heights, widths]) / unit, scene.period / unit
    seen, first_row, person = np.unique(scene.row_person, return_index=True, return_inverse=True)
    order = _order_of_people(body, person, first_row, scene.row_time[first_row])
    body[:, :HEIGHT] -= body[first_row[order[0]], :HEIGHT]

    person = order.argsort()[person]
    rows = person.argsort(kind="stable")
    body = body[rows]
    if period:
        # A track that crosses a panorama's seam goes on beyond it.
        body[:, X] = wrapped(np.diff(body[:, X], prepend=0), period).cumsum()
    body = _rounded(body)
    body[:, HEIGHT] = np.maximum(body[:, HEIGHT], _LEAST_HEIGHT)
    seconds = scene.seconds[scene.row_time[rows]] - scene.seconds[scene.row_time[0]]
    angle = None if scene.row_angle is None else scene.row_angle[rows]
    return _CanonicalRows(seen[order], person[rows], seconds, body, angle, float(np.float32(period)))


def _order_of_people(
    body: Float[np.ndarray, "R 4"],
    person: Int[np.ndarray, " R"],
    first_row: Int[np.ndarray, " N"],
    first_time: Int[np.ndarray, " N"],
) -> Int[np.ndarray, " N"]:
    """The order depends on the tracks alone: on their first time, then their length, first box and later path."""
    first_body = body[first_row]
    x, y, height, width = _rounded(first_body - first_body.min(0)).T
    path_totals = [np.bincount(person, column) for column in _rounded(body - first_body[person]).T]
    # The last key counts most.
    return np.lexsort((*path_totals, width, x, height, y, np.bincount(person), first_time))


def _rounded(lengths: Float[np.ndarray, "*S"]) -> Float[np.ndarray, "*S"]:
    return np.rint(lengths * _GRID_CELLS_PER_HEIGHT + _GRID_OFFSET) / _GRID_CELLS_PER_HEIGHT


def _resample(
    starts_run: Bool[np.ndarray, " R"], time_in_steps: Float[np.ndarray, " R"], columns: Float[np.ndarray, "R D"]
) -> tuple[Int[np.ndarray, " S"], Int[np.ndarray, " S"], Float[np.ndarray, "S D"]]:
    """Each run is sampled at the whole time steps within it, or at the nearest one if it spans none.

    The result is each new row's run, time step and columns.
    """
    first_row = np.flatnonzero(starts_run)
    last_row = np.append(first_row[1:], len(time_in_steps)) - 1
    start, end = time_in_steps[first_row], time_in_steps[last_row]
    first_step, last_step = np.ceil(start - _TIME_TOLERANCE), np.floor(end + _TIME_TOLERANCE)
    spans_none, nearest_step = first_step > last_step, np.rint((start + end) / 2)
    first_step = np.where(spans_none, nearest_step, first_step).astype(int)
    last_step = np.where(spans_none, nearest_step, last_step).astype(int)
    run, place_in_run = spread(last_step - first_step + 1)
    steps = first_step[run] + place_in_run

    # With the runs laid end to end, one interpolation serves them all.
    shift = (end - start + 1).cumsum() - end
    wanted = steps.clip(start[run], end[run]) + shift[run]
    known = time_in_steps + shift[starts_run.cumsum() - 1]
    return run, steps, np.column_stack([np.interp(wanted, known, column) for column in columns.T])


def _steps_around(run: Int[np.ndarray, " R"]) -> tuple[Int[np.ndarray, " R"], Int[np.ndarray, " R"]]:
    """Each row has this many rows of its run before it, and after it."""
    lengths = np.bincount(run)
    _, before = spread(lengths)
    return before, lengths[run] - 1 - before


def _change_per_step(
    body: Float[np.ndarray, "R 4"], before: Int[np.ndarray, " R"], after: Int[np.ndarray, " R"], reach: int
) -> Float[np.ndarray, "R 3"]:
    """This is a central difference of x, y and the height, in the row's own height. It stops at the ends of a run."""
    rows = np.arange(len(body))
    first, last = rows - np.minimum(before, reach), rows + np.minimum(after, reach)
    change = body.take(last, 0)[:, :WIDTH] - body.take(first, 0)[:, :WIDTH]
    return (change / (np.maximum(last - first, 1) * body[:, HEIGHT])[:, None]).astype(np.float32)


def _mean_direction(
    starts_run: Bool[np.ndarray, " R"], angle: Float[np.ndarray, " R"], reach: int
) -> Float[np.ndarray, "R 2"]:
    """A tracker's angles are noisy, so all the rows of a time step count."""
    direction = np.nan_to_num(np.column_stack([np.cos(angle), np.sin(angle)]))
    return _moving_mean(direction, *_steps_around(starts_run.cumsum() - 1), reach)


def _moving_mean(
    values: Float[np.ndarray, "R D"], before: Int[np.ndarray, " R"], after: Int[np.ndarray, " R"], reach: int
) -> Float[np.ndarray, "R D"]:
    rows = np.arange(len(values))
    start, stop = rows - np.minimum(before, reach), rows + np.minimum(after, reach) + 1
    totals = np.vstack([np.zeros_like(values[:1]), values]).cumsum(0, dtype=float)
    return (totals[stop] - totals[start]) / (stop - start)[:, None]
