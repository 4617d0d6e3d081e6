"""`facestore.cluster`: the exact engine on a caller's arrays."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from facestore.common.vectors import unit_rows
from facestore.engine import DEFAULT_PROBABILITY
from facestore.engine.arguments import checked_calibration, checked_probability
from facestore.engine.exact.confidence import MATCH_PROBABILITY, confidences
from facestore.engine.exact.grouping import grow
from facestore.engine.exact.pairs import Faces
from facestore.engine.workers import Workers, spans
from facestore.errors import InputError
from facestore.records import Array, Calibration, Progress


class Grouping(NamedTuple):
    labels: Array  # (n,) int64 group, numbered from the largest; a face on its own has its own label
    confidence: Array  # (n,) float32; 0 for a face on its own


def cluster(
    embeddings: Any,
    images: Any = None,
    *,
    calibration: Calibration,
    min_probability: float = DEFAULT_PROBABILITY,
    crop_px: Any = None,
    confirmed: Any = None,
    threads: int | None = None,
    progress: Progress | None = None,
) -> Grouping:
    """Group (n, d) face embeddings by constrained average link, exactly.

    `images` (n,) are equal for faces in one photograph, which never share a group; None puts each face in its own.
    `crop_px` (n,) are face sizes, NaN where unknown. `confirmed` (n,) holds a person id for each face, or -1.
    """
    calibration, min_probability = checked_calibration(calibration), checked_probability(min_probability)
    vectors = _unit_vectors(embeddings)
    count = len(vectors)
    faces = Faces.of(
        vectors, _photographs(images, count), calibration, _sizes(crop_px, count), _people(confirmed, count)
    )
    if not count:
        return Grouping(np.empty(0, np.int64), np.empty(0, np.float32))
    with Workers(threads, progress) as workers:
        floor = MATCH_PROBABILITY - 1e-6 if (faces.confirmed >= 0).any() else 1.0
        tree = grow(faces, min_probability, workers, floor)
        labels = tree.cut()
        return Grouping(labels, confidences(tree, labels, workers))


def _array(values: Any, name: str, dtype: Any = None) -> Array:
    try:
        return np.asarray(values, dtype)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} is not a regular array of the right kind: {error}") from error


def _column(values: Any, name: str, count: int, dtype: Any = None) -> Array:
    column = _array(values, name, dtype)
    if column.shape != (count,):
        raise InputError(f"{name} needs one entry for each of the {count} faces, but has shape {column.shape}")
    return column


def _unit_vectors(embeddings: Any) -> Array:
    given = _array(embeddings, "embeddings")
    if given.shape == (0,):
        given = given.reshape(0, 1)
    if given.ndim != 2 or given.dtype.kind not in "fiu":
        raise InputError(f"embeddings must be numbers of shape (faces, dimensions), not {given.dtype} {given.shape}")
    vectors = np.empty(given.shape, np.float32)
    for span in spans(len(given), 256):
        with np.errstate(invalid="ignore"):
            vectors[span] = unit_rows(given[span])
        if (bad := np.flatnonzero(~(np.abs(vectors[span]).sum(axis=1) > 0))).size:
            raise InputError(f"row {span.start + bad[0]}: the vector is zero or not finite")
    return vectors


def _photographs(images: Any, count: int) -> Array:
    if images is None:
        return np.arange(count)
    numbers: dict[Any, int] = {}
    return np.array([numbers.setdefault(image, len(numbers)) for image in _column(images, "images", count).tolist()])


def _sizes(crop_px: Any, count: int) -> Array | None:
    if crop_px is None:
        return None
    sizes = _column(crop_px, "crop_px", count, np.float64)
    if (bad := np.flatnonzero((sizes <= 0) | np.isinf(sizes))).size:
        raise InputError(f"row {bad[0]}: crop_px must be a positive number, or NaN when unknown, not {sizes[bad[0]]}")
    return sizes


def _people(confirmed: Any, count: int) -> Array | None:
    if confirmed is None:
        return None
    people = _column(confirmed, "confirmed", count)
    if count and people.dtype.kind not in "iu":
        raise InputError(f"confirmed must hold whole numbers, a person id or -1, not {people.dtype}")
    return people
