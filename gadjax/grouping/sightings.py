"""Time is cut into short intervals, and a model judges the people who are in view in each."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int

from data_pipelines.geometry.neighbours import Pairs, spread
from data_pipelines.scene import Scene

_LONGEST_BREAK_SECONDS = 5
_LARGEST_MISS = 0.5  # body heights
_SHORTEST_SECONDS_FOR_A_VELOCITY = 0.5


class Sightings(NamedTuple):
    """A sighting is one person in one interval. They run by interval, and then by person."""

    interval: Int[np.ndarray, " S"]
    person: Int[np.ndarray, " S"]
    first_row: Int[np.ndarray, " S"]
    last_row: Int[np.ndarray, " S"]
    seconds: Float[np.ndarray, " S"]
    """The instant to judge, on the scene's own clock."""


class SightingScores(NamedTuple):
    edges: Pairs
    """Each edge joins two sightings of one interval. They run by interval."""
    affinity: Float[np.ndarray, " E"]
    """From 0 to 1. For a trained model it is the probability that the two are together."""
    activities: Float[np.ndarray, "S C"]
    """The probability of each of the model's activities. All are 0 where the tracks show none."""


def sightings_of(
    scene: Scene, first: Int[np.ndarray, " I"], focus: Int[np.ndarray, " I"], last: Int[np.ndarray, " I"]
) -> Sightings:
    """Each interval has a first and a last frame, and one to be judged at. They are places in the scene's frames."""
    start, stop = scene.row_time.searchsorted(first), scene.row_time.searchsorted(last, "right")
    interval, place = spread(stop - start)
    rows = start[interval] + place
    keys = interval * len(scene.ids) + scene.row_person[rows]
    order = keys.argsort(kind="stable")
    keys, rows, interval = keys[order], rows[order], interval[order]
    begins, ends = np.diff(keys, prepend=-1) != 0, np.diff(keys, append=-1) != 0

    first_row, last_row, interval = rows[begins], rows[ends], interval[begins]
    # Whoever comes or goes within the interval is judged at their nearest frame.
    judged = focus[interval].clip(scene.row_time[first_row], scene.row_time[last_row])
    return Sightings(interval, scene.row_person[first_row], first_row, last_row, scene.seconds[judged])


class Seen(NamedTuple):
    """This is where and when someone is first and last seen within a stretch of time."""

    first_frame: int
    last_frame: int
    first_seconds: float
    last_seconds: float
    first_place: complex
    last_place: complex
    height: float

    def goes_on_as(self, later: "Seen") -> bool:
        """The later track starts soon after this one ends, and where it was heading: they are one broken track."""
        gap, length = later.first_seconds - self.last_seconds, self.last_seconds - self.first_seconds
        velocity = (self.last_place - self.first_place) / max(length, _SHORTEST_SECONDS_FOR_A_VELOCITY)
        miss = abs(self.last_place + velocity * gap - later.first_place)
        return 0 < gap <= _LONGEST_BREAK_SECONDS and miss <= _LARGEST_MISS * self.height


def seen_between(
    scene: Scene, first_row: Int[np.ndarray, " S"], last_row: Int[np.ndarray, " S"], start_seconds: float = 0
) -> Float[np.ndarray, "S 9"]:
    """This is a compact table of what `seen_in` unpacks. The scene's clock starts at `start_seconds`."""
    times = scene.row_time[first_row], scene.row_time[last_row]
    columns = [*(scene.frames[time] for time in times), *(scene.seconds[time] + start_seconds for time in times)]
    feet = scene.feet
    return np.column_stack([*columns, feet[first_row], feet[last_row], scene.heights[last_row]])


def seen_in(table: Float[np.ndarray, "S 9"]) -> list[Seen]:
    first_frame, last_frame, start, end, first_x, first_y, last_x, last_y, height = table.T
    frames, places = (first_frame.astype(int), last_frame.astype(int)), (first_x + 1j * first_y, last_x + 1j * last_y)
    return list(map(Seen, *(column.tolist() for column in (*frames, start, end, *places, height)), strict=True))
