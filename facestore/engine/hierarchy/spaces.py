"""Where clusters' representatives lie, and how the nearest is found.

A space ranks pairs by a "gap", which rises with the metric's distance; `heights` turns the one into the other.
"""

import math
from collections.abc import Callable

import numpy as np

from facestore.common.vectors import unit_rows
from facestore.engine.hierarchy import kernels
from facestore.engine.hierarchy.metrics import BY_DIRECTION, Metric, distances, estimates, undefined
from facestore.records import Array

# The metrics that rise with a Euclidean gap: between the points or, for the last two, between their directions.
HEIGHT_OF_GAP: dict[Metric, Callable[[Array], Array]] = {
    "euclidean": lambda gaps: gaps,
    "sqeuclidean": np.square,
    "cosine": lambda gaps: gaps**2 / 2,
    "angular": lambda gaps: np.where(np.isinf(gaps), np.inf, 2 * np.arcsin(np.minimum(gaps / 2, 1))),
}


class Space:
    """Any metric, measured by SciPy. `representatives` is (2n - 1, d) float64 with the n points in place."""

    def __init__(self, representatives: Array, count: int, metric: Metric) -> None:
        self.representatives = representatives
        self.metric = metric
        self.options = estimates(representatives[:count], metric)
        self.later_options: dict[int, dict[str, Array]] = {}

    def add(self, cluster: int, live: Array) -> None:
        """Take note of a new cluster's representative."""
        if self.metric == "seuclidean":  # as in pyannote, it scales by the variances of the clusters of its day
            self.later_options[cluster] = estimates(self.representatives[live], self.metric)

    def nearest(self, cluster: int, others: Array) -> tuple[float, int]:
        """The least gap from `cluster` to one of `others`, and the first at that gap; infinity and itself for none."""
        if not len(others):
            return np.inf, cluster
        options = self.later_options.get(cluster, self.options)
        [gaps] = distances(self.representatives[[cluster]], self.representatives[others], self.metric, **options)
        return gaps.min(), others[gaps.argmin()]

    def between(self, rows: Array, columns: Array) -> Array:
        """The metric's distances between two lists of points."""
        return distances(self.representatives[rows], self.representatives[columns], self.metric, **self.options)

    def heights(self, gaps: Array) -> Array:
        return gaps


class EuclideanSpace(Space):
    """The metrics of HEIGHT_OF_GAP, for representatives that stay within the points' convex hull."""

    def __init__(self, representatives: Array, count: int, metric: Metric) -> None:
        super().__init__(representatives, count, metric)
        self.points, self.centre, self.scale = representatives, np.zeros(representatives.shape[1]), 1.0 * kernels.RADIUS
        if metric in BY_DIRECTION:
            self.points = np.zeros(representatives.shape)
            self.points[:count] = unit_rows(representatives[:count])
        else:
            self.centre = representatives[:count].mean(axis=0)
            self.scale /= float(np.linalg.norm(representatives[:count] - self.centre, axis=1).max()) or 1
        self.screen = np.zeros(representatives.shape, np.int16)
        self.screen[:count] = (self.points[:count] - self.centre) * self.scale

    def add(self, cluster: int, live: Array) -> None:
        if self.metric in BY_DIRECTION:
            point = self.representatives[cluster]
            if not (length := math.sqrt(point @ point)):
                raise undefined(self.metric)
            self.points[cluster] = point / length
        self.screen[cluster] = (self.points[cluster] - self.centre) * self.scale

    def nearest(self, cluster: int, others: Array) -> tuple[float, int]:
        return kernels.nearest_point(self.points, self.screen, self.scale, cluster, others)

    def between(self, rows: Array, columns: Array) -> Array:
        return self.heights(kernels.gaps_between(self.points, rows, columns))

    def heights(self, gaps: Array) -> Array:
        return HEIGHT_OF_GAP[self.metric](gaps)
