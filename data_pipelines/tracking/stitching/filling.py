"""A track's detected boxes become a box in every frame, since whoever is hidden or not looked at is still there."""

import dataclasses

import numpy as np
from jaxtyping import Bool, Float, Int

from data_pipelines.camera.between import camera_between
from data_pipelines.camera.similarity import moved_boxes
from data_pipelines.geometry.chunks import row_chunks
from data_pipelines.geometry.neighbours import spread
from data_pipelines.geometry.overlap import centres_of
from data_pipelines.scene import Scene

_SMOOTHING = 0.5
_LONGEST_SMOOTHED_SECONDS = 1.0  # from the box before to the box after
_LONGEST_REACH_SECONDS = 1.0
_DECIMALS = 3  # a tracks file keeps these, so it gives the same groups again


class SparseTracks:
    """Their rows are in order of person, and then of time. People count from 0, as they appear."""

    def __init__(self, scene: Scene, person: Int[np.ndarray, " R"]) -> None:
        _, first_rows, person = np.unique(person, return_index=True, return_inverse=True)
        rank_of_arrival = first_rows.argsort().argsort()
        order = np.argsort(rank_of_arrival[person], kind="stable")
        self._scene, self._seconds, self._people = scene, scene.seconds, len(first_rows)
        self._person, self._time = rank_of_arrival[person][order], scene.row_time[order]
        self._box = np.array(scene.row_box[order], float)

    def smooth(self) -> None:
        """A detector's boxes jitter, so each moves towards the line between its neighbours."""
        middle = 1 + np.flatnonzero(self._person[2:] == self._person[:-2])
        span = self._seconds[self._time[middle + 1]] - self._seconds[self._time[middle - 1]]
        middle = middle[span <= _LONGEST_SMOOTHED_SECONDS]
        self._box[middle] += _SMOOTHING * (
            self._on_line(middle - 1, middle + 1, self._time[middle]) - self._box[middle]
        )

    def lengthen(self, is_look: Bool[np.ndarray, " T"], cuts: Int[np.ndarray, " C"]) -> None:
        """A track goes on at its last velocity through the frames whose nearest look is its first or its last."""
        nearest = _nearest_looks(self._scene, is_look, cuts)
        is_first, is_last = (np.diff(self._person, **{side: -1}) != 0 for side in ("prepend", "append"))
        first, last = np.flatnonzero(is_first & ~is_last), np.flatnonzero(is_last & ~is_first)
        end, inner = np.concatenate([first, last]), np.concatenate([first + 1, last - 1])
        time = np.append(nearest.searchsorted(self._time[first]), nearest.searchsorted(self._time[last], "right") - 1)
        end, inner, time = (column[time != self._time[end]] for column in (end, inner, time))

        kept_size = self._seen_at(end, time)
        boxes = kept_size + np.tile(centres_of(self._on_line(inner, end, time) - kept_size), 2)
        person, time = np.append(self._person, self._person[end]), np.append(self._time, time)
        order = np.lexsort((time, person))
        self._person, self._time, self._box = person[order], time[order], np.vstack([self._box, boxes])[order]

    def filled(self) -> Scene:
        """People are numbered from 1."""
        # Each row is repeated until its person's next one. A person's last row is its own next.
        next_row = np.arange(len(self._person)) + (np.diff(self._person, append=-1) == 0)
        row, frames_after = spread(np.maximum(self._time[next_row] - self._time, 1))
        time = self._time[row] + frames_after
        by_time = np.argsort(time, kind="stable")
        row, time, boxes = row[by_time], time[by_time], np.empty((len(row), 4))
        for part in row_chunks(len(row)):
            boxes[part] = self._on_line(row[part], next_row[row[part]], time[part]).round(_DECIMALS)
        return dataclasses.replace(
            self._scene,
            ids=tuple(range(1, self._people + 1)),
            row_time=time,
            row_person=self._person[row],
            row_box=boxes,
        )

    def _on_line(
        self, one: Int[np.ndarray, " N"], other: Int[np.ndarray, " N"], time: Int[np.ndarray, " N"]
    ) -> Float[np.ndarray, "N 4"]:
        """These are the boxes at `time` of people who move evenly over the background from one row to the other."""
        start, end = self._seconds[self._time[one]], self._seconds[self._time[other]]
        progress = (self._seconds[time] - start) / np.where(end == start, 1, end - start)
        before, after = self._seen_at(one, time), self._seen_at(other, time)
        return before + progress[:, None] * (after - before)

    def _seen_at(self, rows: Int[np.ndarray, " N"], time: Int[np.ndarray, " N"]) -> Float[np.ndarray, "N 4"]:
        frames, path = self._scene.frames, self._scene.camera
        if path is None:
            return self._box[rows]
        return moved_boxes(self._box[rows], camera_between(path, frames[self._time[rows]], frames[time]))


def _nearest_looks(scene: Scene, is_look: Bool[np.ndarray, " T"], cuts: Int[np.ndarray, " C"]) -> Int[np.ndarray, " T"]:
    """Each frame gets the place of the nearest look, or its own place if a cut or a long time lies between them."""
    looks, seconds, shot = np.flatnonzero(is_look), scene.seconds, cuts.searchsorted(scene.frames, "right")
    nearest = looks[((seconds[looks[1:]] + seconds[looks[:-1]]) / 2).searchsorted(seconds)]
    is_near = (shot[nearest] == shot) & (np.abs(seconds[nearest] - seconds) <= _LONGEST_REACH_SECONDS)
    return np.where(is_near, nearest, np.arange(len(seconds)))
