"""Where heads may be in any frame. Only people's boxes are known, so every guess errs on the side of too much."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int

from data_pipelines.scene import Scene
from data_pipelines.scene.scene import USUAL_FPS

_LEAST_SHARE_OF_HEIGHT = 1 / 3
_MARGIN = 0.15  # of the head region's size
_DRIFT = 0.5
"""A second or more away from any box, a person may be so many widths from where they are expected."""
_LEAD_SECONDS = 1.0
"""A tracker notices people late and loses them early, so they count as there for this long before and after."""
_LONGEST_BRIDGED_SECONDS = 30.0
_ROWS_FOR_A_VELOCITY = 5
_EDGE_SHARE = 0.005  # of the image's width
_FRAMES_AT_ONCE = 500


def head_regions(boxes: Float[np.ndarray, "N 4"], image_width: float | None = None) -> Float[np.ndarray, "N 4"]:
    """A region is the top of a box, as deep as the box is wide, so seated and close people get a larger share.

    A box that a side of the image cuts says nothing of its person's width, so it is taken whole.
    """
    left, top, right, bottom = np.asarray(boxes, float).reshape(-1, 4).T
    width, height = right - left, bottom - top
    depth = np.clip(width, _LEAST_SHARE_OF_HEIGHT * height, height)
    if image_width is not None:
        is_cut = np.minimum(left, image_width - right) < _EDGE_SHARE * image_width
        depth = np.where(is_cut, height, depth)
    across, down = _MARGIN * width, _MARGIN * depth
    return np.stack([left - across, top - down, right + across, top + depth + down], axis=1)


class _Sweeps(NamedTuple):
    """In each, a region moves evenly from the `start` frame to the `end` frame, which may be the earlier one."""

    start: Float[np.ndarray, " S"]
    end: Float[np.ndarray, " S"]
    start_region: Float[np.ndarray, "S 4"]
    end_region: Float[np.ndarray, "S 4"]
    end_is_seen: Int[np.ndarray, " S"]


class Heads:
    """This gives the regions to blur in any frame. It is quickest if frames are asked for in rising order."""

    def __init__(self, scene: Scene) -> None:
        self._scene, self._step, self._fps = scene, scene.frame_step, scene.fps or USUAL_FPS
        self._lead = max(_LEAD_SECONDS * self._fps, self._step)
        self._longest_gap = max(_LONGEST_BRIDGED_SECONDS * self._fps, 2 * self._step)
        self._prepared = range(0)

    def at(self, frame: int) -> Float[np.ndarray, "N 4"]:
        """The regions are in the pixels of the scene's boxes, and may leave the image."""
        if frame not in self._prepared:
            self._prepare(frame)
        holding = np.flatnonzero((self._first <= frame) & (frame <= self._last))
        start, end, start_region, end_region, end_is_seen = (column[holding] for column in self._sweeps)
        regions = start_region + ((frame - start) / (end - start))[:, None] * (end_region - start_region)

        unseen_frames = np.where(end_is_seen, np.minimum(frame - start, end - frame), np.abs(frame - start))
        drift = _DRIFT * np.minimum(unseen_frames / self._fps, 1) * (start_region[:, 2] - start_region[:, 0])
        regions += drift[:, None] * [-1, -1, 1, 1]
        if period := self._scene.period:
            regions -= (regions[:, :1] // period) * [period, 0, period, 0]
            regions = np.concatenate([regions, regions[regions[:, 2] > period] - [period, 0, period, 0]])
        return regions

    def _prepare(self, frame: int) -> None:
        """Only the rows around the next frames are held, however long the recording is."""
        scene, self._prepared = self._scene, range(frame, frame + _FRAMES_AT_ONCE)
        reach = self._longest_gap + self._lead
        rows = scene.rows_between(*scene.frames.searchsorted([frame - reach, self._prepared.stop + reach]))
        by_person = np.argsort(scene.row_person[rows], kind="stable")
        person, frames = scene.row_person[rows][by_person], scene.frames[scene.row_time[rows]][by_person].astype(float)
        regions = head_regions(scene.corners(rows)[by_person], None if scene.period else scene.size_of_image()[0])
        if scene.period:  # whoever crosses the seam goes on beyond it, and doesn't sweep over the whole image
            regions[:, ::2] += (np.unwrap(regions[:, 0], period=scene.period) - regions[:, 0])[:, None]

        gap = np.where(person[1:] == person[:-1], np.diff(frames), np.inf)
        row = np.flatnonzero(gap <= self._longest_gap)
        bridges = _Sweeps(frames[row], frames[row + 1], regions[row], regions[row + 1], np.ones(len(row), int))
        # A run is some of a person's rows without a long gap.
        breaks = np.flatnonzero(gap > self._lead)
        firsts, lasts = np.append(0, breaks + 1)[: len(frames)], np.append(breaks, len(gap))[: len(frames)]
        before = _leads(frames, regions, firsts, np.minimum(firsts + _ROWS_FOR_A_VELOCITY, lasts), -self._lead)
        after = _leads(frames, regions, lasts, np.maximum(lasts - _ROWS_FOR_A_VELOCITY, firsts), self._lead)

        sweeps = _Sweeps(*map(np.concatenate, zip(bridges, before, after, strict=True)))
        first, last = np.minimum(sweeps.start, sweeps.end), np.maximum(sweeps.start, sweeps.end)
        needed = (last >= frame) & (first < self._prepared.stop)
        self._sweeps = _Sweeps(*(column[needed] for column in sweeps))
        self._first, self._last = first[needed], last[needed]


def _leads(
    frames: Float[np.ndarray, " R"],
    regions: Float[np.ndarray, "R 4"],
    ends: Int[np.ndarray, " S"],
    inner: Int[np.ndarray, " S"],
    lead: float,
) -> _Sweeps:
    """Beyond the end of a run, a person may stay or go on as they did since its `inner` row. Both are covered."""
    elapsed = np.where(ends == inner, np.inf, frames[ends] - frames[inner])
    moved = regions[ends] + (regions[ends] - regions[inner]) * (lead / elapsed)[:, None]
    both = np.hstack([np.minimum(regions[ends], moved)[:, :2], np.maximum(regions[ends], moved)[:, 2:]])
    return _Sweeps(frames[ends], frames[ends] + lead, regions[ends], both, np.zeros(len(ends), int))
