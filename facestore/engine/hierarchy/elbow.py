"""Cutting a hierarchy where its within-cluster sum of squares bends.

A cut's sum of squares adds up over its clusters, and raising the cut past a merge swaps two clusters for one. So each
merge's increase is found once, and the curve is their running total in the order in which a rising cut admits them.
"""

from collections.abc import Callable

import numpy as np
from scipy.cluster.hierarchy import fcluster, leaves_list, maxdists

from facestore.engine.hierarchy.metrics import Metric, distances, estimates
from facestore.records import Array


def cut_at_elbow(points: Array, tree: Array, metric: Metric) -> Array:
    """Flat cluster numbers for (n, d) points, n > 2, and their linkage matrix."""
    count, heights, options = len(points), tree[:, 2], estimates(points, metric)

    def squares(members: Array) -> Array:
        return distances(members.mean(axis=0, keepdims=True), members, metric, **options)[0] ** 2

    def mean_square(height: float) -> float:
        labels = fcluster(tree, height, "distance")
        clusters = np.split(points[np.argsort(labels, kind="stable")], np.bincount(labels).cumsum()[1:-1])
        return np.concatenate([squares(members) for members in clusters]).mean()

    increases = euclidean_increases(points, tree) if metric == "euclidean" else any_increases(points, tree, squares)
    admitted_at = maxdists(tree)  # above its own height, where a merge lies lower than one inside it
    order = np.argsort(admitted_at, kind="stable")
    admitted = np.searchsorted(admitted_at[order], heights, side="right")
    curve = np.append(0, increases[order].cumsum())[admitted] / count
    # When no point lies under the chord, its two ends tie and rounding picks one, so measure those directly.
    curve += mean_square(heights[0]) - curve[0]
    for end in (0, -1):
        curve[admitted == admitted[end]] = mean_square(heights[end])
    highest_allowed = heights[np.isfinite(heights)].max(initial=0)
    return fcluster(tree, min(heights[elbow(curve)], highest_allowed), "distance")


def elbow(curve: Array) -> int:
    """The merge at which the curve lies farthest under its chord.

    The distances are taken, as pyannote takes them, from a parallel to the chord that passes above the whole curve.
    """
    merges, first, last = len(curve), curve[0], curve[-1]
    slope, offset = (last - first) / (1 - merges), (first - merges * last) / (merges - 1)
    return int(np.argmax(np.abs(slope * np.arange(1, merges + 1) + curve + offset) / np.sqrt(slope**2 + 1)))


def euclidean_increases(points: Array, tree: Array) -> Array:
    """Ward's identity: a merge adds ab / (a + b) times the squared gap between the means of its a and b points."""
    clusters = {point: (mean, 1) for point, mean in enumerate(points.astype(np.float64))}
    increases = np.empty(len(tree))
    for merge, (first, second) in enumerate(tree[:, :2].astype(int).tolist()):
        (mean, size), (other_mean, other_size) = clusters.pop(first), clusters.pop(second)
        gap, share = other_mean - mean, other_size / (size + other_size)
        increases[merge] = size * share * (gap @ gap)
        clusters[len(points) + merge] = (mean + share * gap, size + other_size)
    return increases


def any_increases(points: Array, tree: Array, squares: Callable[[Array], Array]) -> Array:
    """Measure each cluster once. In the order of the leaves, its points are one slice."""
    leaves = leaves_list(tree)
    ordered = points[leaves]
    clusters = {
        leaf: (start, start + 1, squares(ordered[start : start + 1]).sum())
        for start, leaf in enumerate(leaves.tolist())
    }
    increases = np.empty(len(tree))
    for merge, (first, second) in enumerate(tree[:, :2].astype(int).tolist()):
        (start, _, left), (_, stop, right) = clusters.pop(first), clusters.pop(second)
        whole = squares(ordered[start:stop]).sum()
        increases[merge] = whole - left - right
        clusters[len(points) + merge] = (start, stop, whole)
    return increases
