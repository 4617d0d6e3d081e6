"""Pooled linkage: again and again, merge the two clusters whose representatives are closest.

Each cluster remembers only its nearest allowed partner among the clusters older than itself. Every pair is then the
concern of its younger member, a merge asks one search of the new cluster and nothing of the others, and no matrix of
distances is kept. A cluster's older partners can only disappear, so a remembered gap is always a lower bound. If the
least of them all still has its partner, that is the closest pair; if not, that one cluster searches again.
"""

from collections.abc import Callable, Sequence
from inspect import signature
from typing import Any, TypeAlias

import numpy as np
from scipy.sparse import coo_array
from scipy.spatial.distance import squareform

from facestore.engine.hierarchy import kernels
from facestore.engine.hierarchy.metrics import Metric, distances
from facestore.engine.hierarchy.spaces import HEIGHT_OF_GAP, EuclideanSpace, Space
from facestore.records import Array, Progress, silent

Rule: TypeAlias = Callable[[int, Array, Array], None]
"""Given a cluster and each point's cluster, sets the flags of the clusters that it may not merge with."""

Pooling: TypeAlias = Callable[[int, int], Array]
"""Given two clusters that are about to merge, returns the representative of both."""

BLOCK = 1 << 20  # distances measured in one call
PHASE = "Building the hierarchy"


def rivalry(group: Array, pairs: Array) -> Rule:
    """Keep the groups of each of the (m, 2) pairs of points apart. `group` is (n,) int64, below n."""
    ends = group[np.concatenate([pairs, pairs[:, ::-1]])]
    links = coo_array((np.ones(len(ends), bool), tuple(ends.T)), shape=(len(group), len(group))).tocsr()
    starts, rivals = links.indptr.astype(np.int64), links.indices.astype(np.int64)
    return lambda cluster, owner, barred: kernels.bar_rivals(cluster, owner, group, starts, rivals, barred)


def companionship(image: Array, confirmed: Array) -> Rule:
    """Keep the faces of one photograph apart, and those confirmed as different people."""
    photograph, person = np.unique(image, return_inverse=True)[1].astype(np.int64), np.array(confirmed, np.int64)
    return lambda cluster, owner, barred: kernels.bar_companions(cluster, owner, photograph, person, barred)


class Tree:
    """A hierarchy as it grows. Arrays have one entry for each of the 2n - 1 clusters, unless they say otherwise."""

    def __init__(self, points: Array, metric: Metric, pooling: str | Callable[..., Any], rules: Sequence[Rule]) -> None:
        self.count, clusters = len(points), 2 * len(points) - 1
        self.rules = rules
        self.rows: list[tuple[int, int, float, int]] = []
        self.live = np.arange(self.count, dtype=np.int64)  # the clusters not yet merged, oldest first
        self.owner = self.live.copy()  # each point's cluster
        self.size = (np.arange(clusters) < self.count).astype(np.int64)  # 0 unless live
        self.gap = np.full(clusters, np.inf)
        self.partner = np.arange(clusters, dtype=np.int64)
        self.current = np.zeros(clusters, bool)  # False when the gap is only a lower bound
        self.representatives = np.zeros((clusters, points.shape[1]))
        self.representatives[: self.count] = points
        compiled = isinstance(pooling, str) and metric in HEIGHT_OF_GAP
        self.space = (EuclideanSpace if compiled else Space)(self.representatives, self.count, metric)
        self.pool = POOLINGS[pooling](self) if isinstance(pooling, str) else delegate(self, pooling, points)

    def search(self, position: int) -> None:
        cluster, others = self.live[position], self.live[:position]
        if self.rules:
            barred = np.zeros(len(self.size), bool)
            for rule in self.rules:
                rule(cluster, self.owner, barred)
            others = others[~barred[others]]
        self.gap[cluster], self.partner[cluster] = self.space.nearest(cluster, others)
        self.current[cluster] = True

    def closest_pair(self) -> tuple[int, int, float]:
        """The older and the younger of the closest allowed pair and their gap; with none, the two oldest clusters."""
        while True:
            position = kernels.most_promising(self.live, self.size, self.gap, self.partner, self.current)
            cluster = self.live[position]
            if self.gap[cluster] == np.inf:
                return int(self.live[0]), int(self.live[1]), np.inf
            if self.current[cluster]:
                return int(self.partner[cluster]), int(cluster), self.gap[cluster]
            self.search(position)

    def merge(self, first: int, second: int, gap: float) -> int:
        merged, size = self.count + len(self.rows), self.size
        size[merged] = size[first] + size[second]
        larger, smaller = (second, first) if size[second] > size[first] else (first, second)
        self.rows.append((larger, smaller, gap, size[merged]))
        self.representatives[merged] = self.pool(first, second)
        size[first] = size[second] = 0
        kernels.replace_pair(self.live, self.owner, first, second, merged)
        self.live = self.live[:-1]
        if len(self.live) > 1:
            self.space.add(merged, self.live)
        return merged


def average(tree: Tree) -> Pooling:
    """The mean of the members."""
    means, size = tree.representatives, tree.size
    return lambda first, second: (
        (means[first] * size[first] + means[second] * size[second]) / (size[first] + size[second])
    )


def medoid(tree: Tree) -> Pooling:
    """The first member with the least distance to the others. Each pair is measured once, when it comes together."""
    totals, points_of = np.zeros(tree.count), dict(enumerate(np.arange(tree.count, dtype=np.int64)[:, None]))

    def pool(first: int, second: int) -> Array:
        few, many = sorted((points_of.pop(first), points_of.pop(second)), key=len)
        step = max(1, BLOCK // len(many))
        for start in range(0, len(few), step):
            block = tree.space.between(few[start : start + step], many)
            totals[few[start : start + step]] += block.sum(axis=1)
            totals[many] += block.sum(axis=0)
        members = points_of[tree.count + len(tree.rows) - 1] = np.sort(np.concatenate([many, few]), kind="stable")
        return tree.representatives[members[totals[members].argmin()]]

    return pool


def delegate(tree: Tree, function: Callable[..., Any], points: Array) -> Pooling:
    """The caller's function, with the arguments that pyannote gives one."""
    pairwise = distances(points, None, tree.space.metric)
    if "d" in signature(function).parameters:
        pairwise = squareform(pairwise)
    return lambda first, second: function(
        first, second, X=points, d=pairwise, K=tree.owner, S=tree.size, C=tree.representatives
    )


POOLINGS = {"average": average, "centroid": medoid}


def grow(
    points: Array,
    metric: Metric,
    pooling: str | Callable[..., Any] = "average",
    rules: Sequence[Rule] = (),
    joined: Sequence[Sequence[int]] = (),
    progress: Progress = silent,
) -> Array:
    """The (n - 1, 4) linkage matrix of (n, d) finite points. Each list of points in `joined` merges first, at 0."""
    if len(points) < 2:
        return np.empty((0, 4))
    tree = Tree(points, metric, pooling, rules)
    for cluster, *others in joined:
        for point in others:
            cluster = tree.merge(cluster, point, 0.0)
    starting = len(tree.live)
    for position in range(starting):
        tree.search(position)
        progress(PHASE, position + 1, 2 * starting)
    while len(tree.live) > 1:
        tree.merge(*tree.closest_pair())
        tree.search(len(tree.live) - 1)
        progress(PHASE, 2 * starting - len(tree.live) + 1, 2 * starting)
    linkage = np.array(tree.rows, np.float64)
    linkage[:, 2] = tree.space.heights(linkage[:, 2])
    return linkage


def face_tree(
    vectors: Array,
    image: Array,
    confirmed: Array,
    apart: Sequence[tuple[Array, Array]] = (),
    progress: Progress = silent,
) -> Array:
    """The linkage matrix of (n, d) faces by the cosine distance of clusters' means, under a catalog's constraints.

    `image` is (n,) and equal within a photograph, `confirmed` is (n,) person ids or -1, and `apart` lists two sets of
    rows at a time, of which no cluster may hold both.
    """

    def opposition(cluster: int, owner: Array, barred: Array) -> None:
        for sides in apart:
            for one, other in (sides, sides[::-1]):
                barred[owner[other]] |= cluster in owner[one]

    return grow(vectors, "cosine", rules=[companionship(image, confirmed), opposition], progress=progress)
