"""Only pairs of neighbours are judged. This module finds them, and the triangles that they form."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int

from data_pipelines.geometry.neighbours import Pairs, Presence, chunks, spread, tree_of
from gadjax.models.relative.motion import HEIGHT, WIDTH, Motion
from gadjax.ops.threads import in_threads

TRIANGLES = 6
"""An edge receives messages from at most this many triangles."""
REACH = 2.5
"""People who are this many body heights apart are no neighbours."""
_NEIGHBOURS = 8
_LEAST_SHARE_NEAR = 0.3
_CHUNK_ROWS = 1 << 14


class Neighbourhood(NamedTuple):
    """Each row has its K nearest rows of the same time step."""

    rows: Int[np.ndarray, "R K"]
    distance: Float[np.ndarray, "R K"]
    """It is in the pair's mean height, and `REACH` where there is no neighbour."""


def neighbourhood_of(motion: Motion) -> Neighbourhood:
    radius = REACH * motion.body[:, HEIGHT].max()
    # People of unlike height are at unlike depth. Time is an axis too, whose steps are longer than any search.
    points = np.column_stack([motion.body[:, :WIDTH], motion.time * (2 * radius)])
    by_time, rows_per_step = motion.time.argsort(kind="stable"), np.bincount(motion.time)
    bounds = np.append(0, rows_per_step.cumsum())

    shape = len(points), _NEIGHBOURS + 1
    found = Neighbourhood(np.empty(shape, np.int32), np.empty(shape, np.float32))

    def search(steps: slice) -> None:
        rows = by_time[bounds[steps.start] : bounds[steps.stop]]
        distance, found.rows[rows] = _nearest_rows(motion, points, rows, radius)
        found.distance[rows] = np.minimum(distance, REACH)

    in_threads(search, chunks(rows_per_step, _CHUNK_ROWS))
    return found


def lasting_edges(
    motion: Motion, neighbourhood: Neighbourhood, presence: Presence
) -> tuple[Pairs, Float[np.ndarray, " E"]]:
    """The edges join people of whom one is among the other's nearest for a fair share of their time, which is given."""
    people, pair_keys, steps_near = len(motion.people), [], []
    for start in range(0, len(motion.person), _CHUNK_ROWS):
        row, rank = np.nonzero(neighbourhood.distance[start : start + _CHUNK_ROWS] < REACH)
        keys = motion.person[start + row] * people + motion.person[neighbourhood.rows[start + row, rank]]
        keys, counts = np.unique(keys, return_counts=True)
        pair_keys.append(keys)
        steps_near.append(counts)
    return _lasting_pairs(np.concatenate(pair_keys), np.concatenate(steps_near), presence, people)


def _nearest_rows(
    motion: Motion, points: Float[np.ndarray, "R 4"], rows: Int[np.ndarray, " S"], radius: float
) -> tuple[Float[np.ndarray, "S K"], Int[np.ndarray, "S K"]]:
    """Each row gets the distances to its neighbours, in the pair's mean height, and their rows.

    The distance is infinite where there is no neighbour.
    """
    tree, height = tree_of(points[rows], motion.period), motion.body[:, HEIGHT]
    # Each row finds itself too.
    distance, found = tree.query(tree.data, _NEIGHBOURS + 1, distance_upper_bound=radius)
    neighbour = rows.take(found, mode="clip")
    distance /= (height[rows, None] + height[neighbour]) / 2
    distance[neighbour == rows[:, None]] = np.inf
    return distance, neighbour


def _lasting_pairs(
    keys: Int[np.ndarray, " S"], steps_near: Int[np.ndarray, " S"], presence: Presence, people: int
) -> tuple[Pairs, Float[np.ndarray, " E"]]:
    """A pair is kept if it is near for long enough, as seen from either person. Its share is the mean of both views.

    A key is `person * people + neighbour`, and may come more than once.
    """
    directed_keys, place = np.unique(keys, return_inverse=True)
    total_near = np.bincount(place, steps_near, len(directed_keys))
    pairs = np.sort(np.stack(np.divmod(directed_keys, people), axis=1))
    overlap = presence.last[pairs].min(1) - presence.first[pairs].max(1) + 1
    share = total_near / np.minimum(overlap, presence.counts[pairs].min(1))

    kept = share >= _LEAST_SHARE_NEAR
    edge_keys, edge = np.unique(pairs[kept] @ [people, 1], return_inverse=True)
    return np.stack(np.divmod(edge_keys, people), axis=1), np.bincount(edge, share[kept], len(edge_keys)) / 2


def triangles(
    edges: Pairs, distance: Float[np.ndarray, " E"]
) -> tuple[Int[np.ndarray, "E TRIANGLES 2"], Bool[np.ndarray, "E TRIANGLES"]]:
    """Each edge gets the other two edges of the tightest triangles that it is in, and a mask of those that exist."""
    edge, sides = _all_triangles(edges)
    sides = sides[np.lexsort((distance[sides].sum(1), edge))]
    _, rank = spread(np.bincount(edge))
    kept = rank < TRIANGLES
    table, real = np.zeros((len(edges), TRIANGLES, 2), np.int32), np.zeros((len(edges), TRIANGLES), bool)
    table[edge[kept], rank[kept]] = sides[kept]
    real[edge[kept], rank[kept]] = True
    return table, real


def _all_triangles(edges: Pairs) -> tuple[Int[np.ndarray, " S"], Int[np.ndarray, "S 2"]]:
    """A triangle is listed once for each of its edges, in the edges' order, with its other two sides."""
    people = int(edges.max(initial=0)) + 1
    # This adjacency list holds each edge in both directions, as `person * people + neighbour`.
    keys = np.concatenate([edges, edges[:, ::-1]]) @ [people, 1]
    order = keys.argsort()
    keys, edge_of_key = keys[order], order % max(len(edges), 1)
    degree = np.bincount(edges.ravel(), minlength=people)
    first_key = degree.cumsum() - degree

    # Searching from the end with fewer edges keeps someone whom thousands pass from costing their square.
    quiet, busy = np.take_along_axis(edges, degree[edges].argsort(axis=1, kind="stable"), 1).T
    edge, neighbour_number = spread(degree[quiet])
    quiet_side = first_key[quiet][edge] + neighbour_number
    third_person = keys[quiet_side] % people
    wanted = busy[edge] * people + third_person
    busy_side = np.minimum(keys.searchsorted(wanted), len(keys) - 1)
    closed = keys[busy_side] == wanted
    return edge[closed], edge_of_key[np.stack([quiet_side[closed], busy_side[closed]], axis=1)]
