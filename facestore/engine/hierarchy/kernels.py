"""The inner loops of pooled linkage. Each call makes one pass over the clusters, so Ctrl-C is heard between calls.

Clusters go by their number in the linkage matrix: the n points first, then one number for each merge.
"""

import numba
import numpy as np

from facestore.engine.jit import kernel
from facestore.records import Array

RADIUS = 16_000  # of the screen: differences fit in int16, and squared distances in int32


@numba.njit(fastmath={"reassoc", "contract"})  # the sum may be taken in any order, which lets it use vector lanes
def exact_gap(points: Array, first: int, second: int) -> float:
    total = 0.0
    for axis in range(points.shape[1]):
        total += (points[first, axis] - points[second, axis]) ** 2
    return np.sqrt(total)


@kernel
def rough_squares(screen: Array, cluster: int, others: Array) -> Array:
    squares, centre = np.empty(len(others), np.int32), screen[cluster]
    for position in range(len(others)):
        other, total = np.uint64(others[position]), np.int32(0)
        for axis in range(len(centre)):
            difference = np.int16(centre[axis] - screen[other, axis])
            total = np.int32(total + np.int32(difference) * np.int32(difference))
        squares[position] = total
    return squares


@kernel
def nearest_point(points: Array, screen: Array, scale: float, cluster: int, others: Array) -> tuple[float, int]:
    """The Euclidean distance from `cluster` to the nearest of `others` (rising int64), and the first at that distance.

    `screen` is `points` (float64) shifted, multiplied by `scale` to lie within RADIUS, and cut to int16. That moves a
    point by under 1 on each of d axes, and a distance by under 2 sqrt(d). So whatever the screen puts past `limit` is
    farther than the best so far, and the rest is measured exactly.
    """
    slack = 2 * np.sqrt(points.shape[1])
    best, partner, limit = np.inf, cluster, np.inf
    squares = rough_squares(screen, cluster, others)
    for position in range(len(others)):
        if squares[position] <= limit:
            other = others[position]
            gap = exact_gap(points, cluster, other)
            if gap < best:
                best, partner, limit = gap, other, (gap * scale + slack) ** 2
                if gap == 0:
                    break
    return best, partner


@kernel
def gaps_between(points: Array, rows: Array, columns: Array) -> Array:
    """The (rows, columns) Euclidean distances between two lists of `points`."""
    gaps = np.empty((len(rows), len(columns)))
    for column in range(len(columns)):
        for row in range(len(rows)):
            gaps[row, column] = exact_gap(points, rows[row], columns[column])
    return gaps


@kernel
def most_promising(live: Array, size: Array, gap: Array, partner: Array, current: Array) -> int:
    """The position in `live` of the cluster with the least (gap, partner, number).

    A cluster whose partner has been merged away stops being `current`. Its gap is still a lower bound, and only a
    later partner can equal it, so the partner moves up to the next live cluster. That keeps identical points, which
    all share one partner, from all searching again after every merge.
    """
    best = 0
    for position in range(len(live)):
        cluster, leader = live[position], live[best]
        if gap[cluster] > gap[leader]:
            continue
        while size[partner[cluster]] == 0:
            partner[cluster] += 1
            current[cluster] = False
        if gap[cluster] < gap[leader] or partner[cluster] < partner[leader]:
            best = position
    return best


@kernel
def replace_pair(live: Array, owner: Array, first: int, second: int, merged: int) -> None:
    """Give two clusters' points to `merged`, and put it last in `live`, of which one entry falls out of use."""
    kept = 0
    for cluster in live:
        if cluster != first and cluster != second:
            live[kept] = cluster
            kept += 1
    live[kept] = merged
    for point in range(len(owner)):
        owner[point] = merged if (owner[point] == first) | (owner[point] == second) else owner[point]


@kernel
def bar_rivals(cluster: int, owner: Array, group: Array, starts: Array, rivals: Array, barred: Array) -> None:
    """Mark the owners of points whose group is a rival of a group in `cluster`.

    Group g has the rivals `rivals[starts[g]:starts[g + 1]]`.
    """
    seen = np.zeros(len(owner), np.bool_)
    hostile = np.zeros(len(owner), np.bool_)
    for point in range(len(owner)):
        if owner[point] == cluster and not seen[group[point]]:
            seen[group[point]] = True
            for link in range(starts[group[point]], starts[group[point] + 1]):
                hostile[rivals[link]] = True
    for point in range(len(owner)):
        if hostile[group[point]]:
            barred[owner[point]] = True


@kernel
def bar_companions(cluster: int, owner: Array, photograph: Array, person: Array, barred: Array) -> None:
    """Mark the owners of faces that are confirmed as someone else than `cluster` is, or share a photograph with it.

    Two faces of one photograph that are both confirmed are judged by their people alone: it may be a mirror.
    """
    present = np.zeros(len(owner), np.bool_)
    unconfirmed = np.zeros(len(owner), np.bool_)
    known = -1
    for face in range(len(owner)):
        if owner[face] == cluster:
            present[photograph[face]] = True
            unconfirmed[photograph[face]] |= person[face] < 0
            known = max(known, person[face])
    for face in range(len(owner)):
        if person[face] < 0:
            barred[owner[face]] |= present[photograph[face]]
        else:
            barred[owner[face]] |= unconfirmed[photograph[face]] or (known >= 0 and known != person[face])
