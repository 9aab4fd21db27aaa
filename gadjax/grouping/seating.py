"""People at one table are likelier to be together than their tracks say. Other tables and passers-by are less so."""

import numpy as np
from jaxtyping import Bool, Float, Int

from data_pipelines.geometry.neighbours import Pairs, Presence
from data_pipelines.scene import Scene
from data_pipelines.scene.scene import USUAL_FPS
from data_pipelines.scene.table_boxes import TableBoxes

NO_TABLE, ON_FOOT = -1, -2
"""Someone with no table may be at one that the detector missed. Someone on foot is at none."""

_ODDS = 30
"""Sharing a table multiplies a pair's odds by this. It divides them if one is at a table, and the other elsewhere."""
_ELBOWS = 0.6
"""A table's top is this far down the box of someone who sits at it."""
_REACH = 0.6
"""This is about an arm's length, in units of the square root of the area of a person's box."""
_FORESHORTENING = np.array([1, 2])
"""A camera that looks down by 30° halves the distances that run away from it."""
_UPRIGHT = 2.2
"""Only someone who stands has a box that is this many times as tall as it is wide."""
_STAY_SECONDS, _MOST_MOTION = 2, 0.5  # before and after; in the box's heights


def table_of_rows(scene: Scene, tables: TableBoxes) -> Int[np.ndarray, " R"]:
    """Whoever neither walks nor stands is at the nearest table within reach. Each row gets its place in `tables`."""
    left, top, right, bottom = scene.corners(slice(None)).T
    middle, width, height = (left + right) / 2, right - left, bottom - top
    may_sit = _stays(scene, np.column_stack([middle, top]), height) & (height < _UPRIGHT * width)
    table_of = np.where(may_sit, NO_TABLE, ON_FOOT)
    least_gap = np.where(may_sit, _REACH * np.sqrt(abs(width * height)), -np.inf)
    elbows = np.column_stack([middle, top + _ELBOWS * height])
    for table, (box, (first, last)) in enumerate(zip(tables.box, tables.frames, strict=True)):
        rows = scene.rows_between(scene.frames.searchsorted(first), scene.frames.searchsorted(last, "right"))
        gap = _gap_to_table(elbows[rows], box)
        table_of[rows] = np.where(gap < least_gap[rows], table, table_of[rows])
        least_gap[rows] = np.minimum(gap, least_gap[rows])
    return table_of


def _stays(scene: Scene, heads: Float[np.ndarray, "R 2"], height: Float[np.ndarray, " R"]) -> Bool[np.ndarray, " R"]:
    """Heads are followed, since a table hides the feet."""
    seconds = (scene.seconds if scene.fps else scene.frames / USUAL_FPS)[scene.row_time]
    stays = np.ones(len(heads), bool)
    for rows in scene.rows_by_person().values():
        for shift in (-_STAY_SECONDS, _STAY_SECONDS):
            then = rows[seconds[rows].searchsorted(seconds[rows] + shift).clip(max=len(rows) - 1)]
            stays[rows] &= np.linalg.norm(heads[then] - heads[rows], axis=1) < _MOST_MOTION * height[rows]
    return stays


def _gap_to_table(points: Float[np.ndarray, "N 2"], box: Float[np.ndarray, " 4"]) -> Float[np.ndarray, " N"]:
    """A table seen at an angle leaves its box's corners empty, so it counts as the ellipse in its box.

    The gap runs towards the centre, and is negative inside.
    """
    centre, radii = (box[:2] + box[2:]) / 2, (box[2:] - box[:2]) / 2 * _FORESHORTENING
    offsets = (points - centre) * _FORESHORTENING
    directions = np.arctan2(offsets[:, 1], offsets[:, 0])
    to_the_edge = 1 / np.hypot(np.cos(directions) / radii[0], np.sin(directions) / radii[1])
    return np.linalg.norm(offsets, axis=1) - to_the_edge


def weighed_by_tables(
    scene: Scene, unit_of_row: Int[np.ndarray, " R"], edges: Pairs, affinity: Float[np.ndarray, " E"]
) -> Float[np.ndarray, " E"]:
    """The edges join units, which are people or sightings. The evidence is the mean over a pair's shared frames."""
    if scene.tables is None:
        return affinity
    table_of, evidence = table_of_rows(scene, scene.tables), np.zeros(len(edges))
    presence = Presence(unit_of_row, scene.row_time, max(unit_of_row.max(initial=0), edges.max(initial=0)) + 1)
    for shared in presence.shared(edges.astype(np.int64)):
        one, two = table_of[shared.first], table_of[shared.second]
        is_telling = (np.maximum(one, two) >= 0) & (one != NO_TABLE) & (two != NO_TABLE)
        votes = is_telling * np.where(one == two, 1.0, -1.0)
        evidence[shared.pairs] = shared.reduce(np.add, votes) / np.maximum(shared.counts, 1)
    raised = affinity * _ODDS**evidence
    return np.where(evidence == 0, affinity, raised / (raised + 1 - affinity)).astype(affinity.dtype)
