"""The table of people by frame, which has a row for each row of the tracks."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
from jaxtyping import Float, Int

from data_pipelines.formats.track_precision import sure_decimals
from data_pipelines.geometry.chunks import row_chunks
from data_pipelines.geometry.zones import Zones
from data_pipelines.grouping import Grouping, joined_activities
from data_pipelines.scene import Scene
from gadjax.results.clock_times import clock_times
from gadjax.results.episode_index import ALONE, EpisodeIndex
from gadjax.results.presentation import Presentation

MILLI = 3
"""Seconds and metres are rounded to so many decimals."""
_PIECE_ROWS = 1 << 16


class PeopleRows:
    """This gives any stretch of the table, so that a long recording's need never be whole in memory."""

    def __init__(self, scene: Scene, found: Grouping, presentation: Presentation) -> None:
        self._scene, self._presentation = scene, presentation
        self._episodes = EpisodeIndex(scene, found.groups)
        self._seconds = seconds_of(scene, scene.frames)
        self._decimals = sure_decimals(scene.row_box)
        self._ids = pd.CategoricalDtype(list(scene.ids))
        # Each of these has one more entry, the last, which is where ALONE points.
        self._numbers = pd.array([*found.numbers, None], "Int64")
        self._activities = as_categories([*(group.activity or None for group in found.groups), None])
        self._actions = None
        if found.actions:
            self._actions = as_categories([joined_activities(found.actions.get(one, ())) or None for one in scene.ids])

    def episodes(self, rows: slice) -> Int[np.ndarray, " S"]:
        """Each row gets its episode's place in the grouping's `groups`, or `ALONE`."""
        return self._episodes.at(self._scene.row_person[rows], self._scene.frames[self._scene.row_time[rows]])

    def table(self, rows: slice) -> pd.DataFrame:
        scene, start_time, zones = self._scene, self._presentation.start_time, self._presentation.zones
        time, episode = scene.row_time[rows], self.episodes(rows)
        (x, y), (w, h) = self._corner_and_size(rows)
        columns = {
            "frame": scene.frames[time],
            "seconds": self._seconds[time],
            "id": pd.Categorical.from_codes(scene.row_person[rows], dtype=self._ids),
            **({"x": x, "y": y} if scene.on_ground else {"x": x, "y": y, "w": w, "h": h}),
            "group": self._numbers[episode],
            "activity": self._activities[episode],
        }
        if self._actions is not None:
            columns["actions"] = self._actions[scene.row_person[rows]]
        if scene.ground is not None:
            columns["ground_x"], columns["ground_y"] = scene.ground_positions(rows).round(MILLI).T
        if start_time is not None:
            columns["time"] = clock_times(start_time, columns["seconds"])
        if zones is not None:
            columns["zone"] = pd.Categorical.from_codes(scene.zones_of(zones, rows), zones.names)
        return pd.DataFrame(columns, copy=False)

    def _corner_and_size(self, rows: slice) -> Float[np.ndarray, "2 2 S"]:
        """These are the very numbers of `tracks.txt`."""
        start, end = np.split(self._scene.corners(rows).T, 2)
        return np.stack([start, end - start]).round(self._decimals)

    def pieces(self) -> Iterator[pd.DataFrame]:
        """There is at least one."""
        starts = range(0, max(len(self._scene.row_time), 1), _PIECE_ROWS)
        return (self.table(slice(start, start + _PIECE_ROWS)) for start in starts)

    def zones_of_episodes(self, zones: Zones) -> list[str | None]:
        """An episode is where most of its members' rows are, which may be in no zone."""
        choices = [*zones.names, None]  # NO_ZONE points to the last
        counts = np.zeros((len(self._numbers), len(choices)), np.int64)
        for rows in row_chunks(len(self._scene.row_time)):
            np.add.at(counts, (self.episodes(rows), self._scene.zones_of(zones, rows)), 1)
        return [choices[row.argmax()] if row.any() else None for row in counts[:ALONE]]


def people_table(scene: Scene, found: Grouping, presentation: Presentation) -> pd.DataFrame:
    """The columns are frame, seconds, id, x, y, w and h for boxes, group, activity, and what options add."""
    return PeopleRows(scene, found, presentation).table(slice(None))


def as_categories(names: Sequence[str | None]) -> pd.Categorical:
    """The categories are text, even if there are none."""
    return pd.Categorical(names, pd.Index(sorted({*filter(None, names)}), str))


def seconds_of(scene: Scene, frames: Int[np.ndarray, "*S"]) -> Float[np.ndarray, "*S"]:
    """They count from the video's first frame, and are NaN without a frame rate."""
    return scene.video_seconds(frames).round(MILLI) if scene.fps and frames.size else np.full(frames.shape, np.nan)
