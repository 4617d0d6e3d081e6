"""SciPy's distances, and the angular one that it lacks."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from scipy.spatial.distance import cdist, pdist

from facestore.errors import InputError
from facestore.records import Array

Metric: TypeAlias = str | Callable[..., float]

BY_DIRECTION = ("cosine", "angular")


def distances(first: Array, second: Array | None, metric: Metric, **options: Any) -> Array:
    """The distances between the rows of two arrays or, with no second array, the condensed ones within the first."""
    known = "cosine" if metric == "angular" else metric
    try:
        found = pdist(first, known, **options) if second is None else cdist(first, second, known, **options)
    except ValueError as error:
        raise InputError(f"cannot measure with metric {metric!r}: {error}") from error
    if not np.isfinite(found).all():
        raise undefined(metric)
    return np.arccos(np.clip(1 - found, -1, 1)) if metric == "angular" else found


def undefined(metric: Metric) -> InputError:
    return InputError(f"metric {metric!r} is undefined for some of these points, or for the pool of a cluster of them")


def estimates(points: Array, metric: Metric) -> dict[str, Array]:
    """What SciPy would estimate from these points for this metric, as options for `distances`."""
    if metric == "seuclidean":
        return {"V": np.var(points, axis=0, ddof=1)}
    if metric == "mahalanobis":
        covariance = np.atleast_2d(np.cov(points, rowvar=False))
        if np.linalg.matrix_rank(covariance) < len(covariance):
            raise InputError("metric 'mahalanobis' needs points that span all their dimensions")
        return {"VI": np.linalg.inv(covariance)}
    return {}
