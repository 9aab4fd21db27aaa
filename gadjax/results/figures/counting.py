"""Who is in view, alone and in a group, in each frame and over any stretch of time.

Times are seconds of the video, or frame numbers where there is no frame rate.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from jaxtyping import Bool, Float, Int, Real

from data_pipelines.geometry.chunks import row_chunks
from data_pipelines.geometry.zones import Zones
from data_pipelines.grouping import Grouping
from data_pipelines.scene import Scene
from gadjax.results.episode_index import ALONE, EpisodeIndex


class FrameSpans(NamedTuple):
    start: Float[np.ndarray, " T"]
    length: Float[np.ndarray, " T"]


def frame_spans(scene: Scene) -> FrameSpans:
    """A tracked frame lasts until the next. Before a gap of two usual steps or more, and at the end, it lasts one."""
    if not len(scene.frames):
        return FrameSpans(np.zeros(0), np.zeros(0))
    start = scene.video_seconds(scene.frames) if scene.fps else scene.frames.astype(float)
    step = np.median(np.diff(start)) if len(start) > 1 else 1 / (scene.fps or 1)
    is_gap = np.diff(scene.frames) >= 2 * scene.frame_step
    return FrameSpans(start, np.append(np.where(is_gap, step, np.diff(start)), step))


@dataclass(frozen=True, eq=False)
class Tally:
    spans: FrameSpans
    people: Int[np.ndarray, " T"]
    alone: Int[np.ndarray, " T"]
    """So many of a frame's people are in no episode."""
    groups: Int[np.ndarray, " T"]
    """So many episodes have a member in the frame."""
    time_by_zone: Float[np.ndarray, "N Z"]
    """Each person is in view in each zone for so long. The last column is for outside all zones."""
    row_is_grouped: Bool[np.ndarray, " R"]


def tally(scene: Scene, found: Grouping, zones: Zones | None) -> Tally:
    """It goes through the rows once, a chunk at a time."""
    spans, index = frame_spans(scene), EpisodeIndex(scene, found.groups)
    people, alone, groups = np.zeros((3, len(scene.frames)), np.int32)
    time_by_zone = np.zeros((len(scene.ids), len(zones.names) + 1 if zones else 1))
    row_is_grouped = np.empty(len(scene.row_time), bool)
    for rows in _whole_frames(scene):
        time, person = scene.row_time[rows], scene.row_person[rows]
        episode = index.at(person, scene.frames[time])
        row_is_grouped[rows] = is_grouped = episode != ALONE

        place, times = time.astype(np.int64) - time[0], slice(time[0], time[-1] + 1)
        count = times.stop - times.start
        sightings = pd.unique(episode[is_grouped] * count + place[is_grouped])
        people[times] = np.bincount(place, minlength=count)
        alone[times] = np.bincount(place[~is_grouped], minlength=count)
        groups[times] = np.bincount(sightings % count, minlength=count)

        columns = time_by_zone.shape[1]
        zone = scene.zones_of(zones, rows) % columns if zones else 0  # NO_ZONE becomes the last
        np.add.at(time_by_zone.reshape(-1), person.astype(np.int64) * columns + zone, spans.length[time])
    return Tally(spans, people, alone, groups, time_by_zone, row_is_grouped)


def _whole_frames(scene: Scene) -> Iterator[slice]:
    """These chunks of rows split no frame."""
    starts = sorted({int(scene.row_time[rows.start]) for rows in row_chunks(len(scene.row_time))})
    return map(scene.rows_between, starts, [*starts[1:], len(scene.frames)], strict=False)


def totals_between(
    spans: FrameSpans, counts: Real[np.ndarray, " T"], edges: Float[np.ndarray, " B+1"]
) -> Float[np.ndarray, " B"]:
    """These are the count's integrals over time, such as person-seconds. An edge may split a frame."""
    before = np.append(0, np.cumsum(counts * spans.length))
    time = (spans.start.searchsorted(edges, "right") - 1).clip(0)
    return np.diff(before[time] + counts[time] * (edges - spans.start[time]).clip(0, spans.length[time]))
