"""Hierarchical clustering under constraints, with the signatures and results of `pyannote.core.utils.hierarchy`."""

from collections.abc import Callable, Iterable
from itertools import product
from typing import Any, TypeAlias

import numpy as np
import scipy.cluster.hierarchy
from numpy.typing import ArrayLike
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from facestore.common.vectors import unit_rows
from facestore.engine.hierarchy.elbow import cut_at_elbow
from facestore.engine.hierarchy.metrics import BY_DIRECTION, Metric, distances
from facestore.errors import InputError
from facestore.records import Array

__all__ = ["fcluster_auto", "linkage", "pool", "propagate_constraints"]

Pairs: TypeAlias = "Iterable[Iterable[int]] | Array | None"

EUCLIDEAN_METHODS = ("centroid", "median", "ward")
METHODS = ("single", "complete", "average", "weighted", *EUCLIDEAN_METHODS, "pool")
LARGEST_VALUE = 1e150  # squares of anything larger overflow when they are summed


def linkage(X: ArrayLike, method: str = "single", metric: Metric = "euclidean", **kwargs: Any) -> Array:
    """The linkage matrix of the (n, d) points X by one of SciPy's methods, or by `pool`, which then gets `kwargs`.

    Centroid, median and ward need Euclidean distances: with any other metric they work on X at unit length.
    """
    _check_choice("method", method, METHODS)
    if method == "pool":
        return pool(X, metric=metric, **kwargs)
    points = _points(X, metric)
    if method in EUCLIDEAN_METHODS and metric != "euclidean":
        points, metric = unit_rows(points), "euclidean"
    if len(points) == 1:
        return np.empty((0, 4))
    return scipy.cluster.hierarchy.linkage(distances(points, None, metric), method, **kwargs)


def pool(
    X: ArrayLike,
    metric: Metric = "euclidean",
    pooling_func: str | Callable[..., Any] = "average",
    cannot_link: Pairs = None,
    must_link: Pairs = None,
    must_link_method: str = "both",
) -> Array:
    """The linkage matrix that comes of always merging the two clusters whose representatives are closest.

    A representative is the members' mean ("average"), the member nearest to the others ("centroid"), or what
    `pooling_func(u, v, X=, d=, K=, S=, C=)` returns. Clusters that hold the two ends of a `cannot_link` pair merge
    last, at infinite height. `must_link` pairs merge first at height 0 ("merge"), share their cannot-links
    ("propagate"), or "both".
    """
    from facestore.engine.hierarchy.pooled import POOLINGS, grow, rivalry

    _check_choice("must_link_method", must_link_method, ("merge", "propagate", "both"))
    if not callable(pooling_func):
        _check_choice("pooling_func", pooling_func, tuple(POOLINGS))
    points = _points(X, metric)
    apart, together = _pairs("cannot_link", cannot_link, len(points)), _pairs("must_link", must_link, len(points))
    group = _groups(together, len(points))
    _check_consistent(apart, group[apart])
    rules = [rivalry(group, apart)] if len(apart) else []
    joined = [] if must_link_method == "propagate" else sorted(_members(group, np.arange(len(points))))
    return grow(points, metric, pooling_func, rules, joined)


def propagate_constraints(cannot_link: Pairs, must_link: Pairs) -> list[tuple[int, int]]:
    """Every pair (lower index first) that cannot link, given that what must link shares its cannot-links."""
    apart, together = _pairs("cannot_link", cannot_link), _pairs("must_link", must_link)
    indices, rows = np.unique(np.concatenate([apart, together]).ravel(), return_inverse=True)
    rows = rows.reshape(-1, 2)
    group = _groups(rows[len(apart) :], len(indices))
    rivals = group[rows[: len(apart)]]
    _check_consistent(apart, rivals)
    members = _members(group, indices)
    return [
        (one, other) if one < other else (other, one)
        for first, second in dict.fromkeys(map(tuple, np.sort(rivals, axis=1).tolist()))
        for one, other in product(members[first], members[second])
    ]


def fcluster_auto(X: ArrayLike, Z: ArrayLike, metric: Metric = "euclidean") -> Array:
    """A cluster number from 1 for each point, from cutting Z at the elbow of the within-cluster sum of squares."""
    points = _points(X, metric)
    tree = _tree(Z, len(points))
    return np.ones(len(points), np.int32) if len(points) < 3 else cut_at_elbow(points, tree, metric)


def _tree(Z: ArrayLike, count: int) -> Array:
    """A sound linkage matrix. SciPy's own check passes NaNs and wrong sizes, on which its other functions crash."""
    try:
        tree = np.asarray(Z, np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"Z must be a linkage matrix: {error}") from error
    if tree.shape != (count - 1, 4):
        raise InputError(f"Z has shape {tree.shape}, but {count} points make a ({count - 1}, 4) linkage")
    sizes = dict.fromkeys(range(count), 1)
    for row, (first, second, height, size) in enumerate(tree.tolist()):
        if first == second or first not in sizes or second not in sizes:
            raise InputError(f"row {row} of Z must merge two clusters that are formed and not yet merged")
        sizes[count + row] = sizes.pop(first) + sizes.pop(second)
        if size != sizes[count + row] or not height >= 0:
            raise InputError(f"row {row} of Z must have a height from 0 and the size {sizes[count + row]}")
    return tree


def _check_choice(name: str, value: Any, choices: tuple[str, ...]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"{name} is {value!r}; choose from {', '.join(choices)}")


def _points(X: ArrayLike, metric: Metric) -> Array:
    if not isinstance(metric, str) and not callable(metric):
        raise InputError(f"metric is a name or a function, not {metric!r:.60}")
    try:
        points = np.asarray(X)
    except ValueError as error:
        raise InputError("the rows of X differ in length") from error
    if points.ndim != 2 or not points.size or points.dtype.kind not in "biuf":
        raise InputError(f"X must hold one row of numbers for each point, not {points.dtype} of shape {points.shape}")
    if points.dtype not in (np.float32, np.float64):
        points = points.astype(np.float64)
    largest = np.abs(points).max(axis=1).astype(np.float64)
    if not (sound := largest < LARGEST_VALUE).all():
        raise InputError(f"row {sound.argmin()} of X holds NaN, infinity or a value past {LARGEST_VALUE:g}")
    if metric in BY_DIRECTION and (zero := largest < 1 / LARGEST_VALUE).any():
        raise InputError(f"row {zero.argmax()} of X is a zero vector, which has no {metric} distance")
    return points


def _pairs(name: str, given: Pairs, count: int | None = None) -> Array:
    """The pairs as (m, 2) int64, checked to be indices of `count` points."""
    malformed = InputError(f"{name} must be pairs of integer indices")
    try:
        pairs = given if isinstance(given, np.ndarray) else np.array([tuple(pair) for pair in given or ()])
    except (TypeError, ValueError) as error:
        raise malformed from error
    if not pairs.size:
        return np.empty((0, 2), np.int64)
    if pairs.shape[1:] != (2,) or pairs.dtype.kind not in "iu":
        raise malformed
    outside = ((pairs < 0) | (pairs >= (count or 2**63))).any(axis=1)
    if outside.any():
        span = f"run from 0 to {count - 1}" if count else "start at 0"
        raise InputError(f"{name} pair {tuple(pairs[outside.argmax()].tolist())} is out of range: indices {span}")
    return pairs.astype(np.int64)


def _groups(together: Array, count: int) -> Array:
    """For each point, the number of the set that must-links tie it into."""
    links = coo_array((np.ones(len(together), bool), tuple(together.T)), shape=(count, count))
    return connected_components(links, directed=False)[1].astype(np.int64)


def _members(group: Array, indices: Array) -> list[list[int]]:
    members: list[list[int]] = [[] for _ in range(group.max(initial=-1) + 1)]
    for number, index in zip(group.tolist(), indices.tolist(), strict=True):
        members[number].append(index)
    return members


def _check_consistent(apart: Array, groups: Array) -> None:
    tied = groups[:, 0] == groups[:, 1]
    if tied.any():
        first, second = apart[tied.argmax()].tolist()
        cause = "they are one point" if first == second else "must_link ties them together"
        raise InputError(f"cannot_link pair ({first}, {second}) is a conflict: {cause}")
