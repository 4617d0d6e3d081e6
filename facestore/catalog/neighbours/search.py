"""The faces nearest to a face or a vector.

The index only proposes candidates. Every cosine comes from the stored vectors, so the order is always true, and the
only possible mistake is to miss a face.
"""

from __future__ import annotations

from numbers import Integral
from typing import Any

import apsw
import numpy as np

from facestore.catalog.arrays import AMONG, SIZE, columns, embedding_model, listed, read_vectors, unit_length
from facestore.catalog.lookup import column, find_faces
from facestore.catalog.neighbours import codes, index
from facestore.catalog.neighbours.vec_tables import LARGEST_QUERY
from facestore.catalog.rows import Rows
from facestore.catalog.statuses import faces_by_status
from facestore.common.probability import UNKNOWN_CROP_PX, sigmoid
from facestore.errors import InputError
from facestore.records import Array, Calibration

CANDIDATES = 1200
"""The fewest faces asked of the index. tools/benchmark_catalog.py --recall measures what that finds."""

MARGIN = 0.7
"""How far past the farthest code among the best faces a better face may hide, in square roots of a code's bits."""

_COLUMNS = ("face_id", "cosine", "probability", "image_id", "path", "cluster_id", "person_id", "name", "status")


def search(
    db: apsw.Connection, face_or_vector: Any, k: int, person_id: int | None, status: str | None, exact: bool
) -> Rows:
    face_id, vector = _query(db, face_or_vector)
    among = _allowed(db, person_id, status)
    found = None if exact else _score_candidates(db, vector, k + 1, among)
    ids, cosines = found or _score(db, vector, among)
    ids, cosines = ids[ids != face_id], cosines[ids != face_id]
    best = np.lexsort((ids, -cosines))[:k]
    return _describe(db, face_id, ids[best], cosines[best])


def _query(db: apsw.Connection, face_or_vector: Any) -> tuple[int, Array]:
    """The face's id, or 0 for a vector, and the unit vector."""
    dimension = embedding_model(db)[1]
    if isinstance(face_or_vector, Integral) and not isinstance(face_or_vector, bool):
        (face_id,) = find_faces(db, face_or_vector)
        _, vectors, unsound = read_vectors(db, dimension, 1, "face_id = ?", [face_id])
        if not len(vectors):
            raise InputError(f"face {face_id} has {'a vector that is zero or not finite' if unsound else 'no vector'}")
        return face_id, vectors[0]
    try:
        given = np.squeeze(np.asarray(face_or_vector, np.float32))
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError("neighbours needs a face id or a vector of numbers") from error
    if given.ndim != 1:
        raise InputError(f"neighbours needs one face id or one vector, not an array of shape {given.shape}")
    if dimension not in (0, len(given)):
        raise InputError(f"the vector has {len(given)} dimensions, and the catalog's have {dimension}")
    vector = np.empty_like(given)
    if not len(given) or not unit_length(given[None], out=vector[None])[0]:
        raise InputError("the vector is zero or not finite")
    return 0, vector


def _allowed(db: apsw.Connection, person_id: int | None, status: str | None) -> Array | None:
    """The ids of the faces that pass the filters; None when there is no filter."""
    if status is None and person_id is None:
        return None
    faces = " UNION ALL ".join(faces_by_status(status, person_id).values())
    return columns(db, ["face_id"], f"({faces})")[0]


def _score_candidates(db: apsw.Connection, vector: Array, k: int, among: Array | None) -> tuple[Array, Array] | None:
    """The ids and cosines of the faces that the index proposes. None if it can save no work."""
    described = index.describe(db)
    if described is None:
        return None
    faces = described.faces + described.changes if among is None else len(among)
    (stale,) = columns(db, ["face_id"], "stale_vectors")
    wanted = max(CANDIDATES, 20 * k, min(faces // 100, LARGEST_QUERY * 3 // 4)) + len(stale)
    if wanted > LARGEST_QUERY or faces <= 3 * wanted:
        return None
    try:
        ids, distances = index.nearest(db, described, vector, wanted, among)
    except apsw.SQLError:  # it is damaged, which `check` reports
        return None
    if len(stale):  # their codes say nothing, so they go first
        current, stale = ~np.isin(ids, stale), stale if among is None else stale[np.isin(stale, among)]
        ids, distances = np.append(stale, ids[current]), np.append(np.zeros_like(stale), distances[current])
    return _score_while_promising(db, vector, k, ids, distances, first=len(stale) + max(40, 3 * k))


def _score_while_promising(
    db: apsw.Connection, vector: Array, k: int, ids: Array, distances: Array, first: int
) -> tuple[Array, Array]:
    """Score candidates by rising Hamming distance, until the rest lie well beyond all of the best `k` so far."""
    margin = MARGIN * codes.bit_count(len(vector)) ** 0.5
    cosines = np.full(len(ids), -np.inf, np.float32)
    done, end = 0, min(first, len(ids))
    while done < end:
        rows = done + np.argsort(ids[done:end])
        scored, scores = _score(db, vector, ids[rows])
        cosines[rows[np.searchsorted(ids[rows], scored)]] = scores
        best = np.argsort(-cosines[:end])[:k]
        reach = distances[best].max() + margin
        done, end = end, int(np.searchsorted(distances, reach, "right"))
    return ids[cosines > -np.inf], cosines[cosines > -np.inf]


def _score(db: apsw.Connection, vector: Array, among: Array | None) -> tuple[Array, Array]:
    condition, parameters = ("1", []) if among is None else (f"face_id {AMONG}", [listed(among)])
    ids, cosines = [np.empty(0, np.int64)], [np.empty(0, np.float32)]
    for block_ids, vectors in index.sound_blocks(db, len(vector), condition, parameters):
        ids.append(block_ids)
        cosines.append(np.einsum("ij,j->i", vectors, vector))  # unlike BLAS, the same sum wherever a row stands
    return np.concatenate(ids), np.clip(np.concatenate(cosines), -1, 1)


def _describe(db: apsw.Connection, face_id: int, ids: Array, cosines: Array) -> Rows:
    query = f"SELECT face_id, {', '.join(_COLUMNS[3:])} FROM face_identities WHERE face_id = ?"
    identities = {row[0]: row[1:] for row in db.executemany(query, ids[:, None].tolist())}
    scored = zip(ids.tolist(), cosines.tolist(), _probabilities(db, face_id, ids, cosines), strict=True)
    return Rows(_COLUMNS, ((*scores, *identities[scores[0]]) for scores in scored if scores[0] in identities))


def _probabilities(db: apsw.Connection, face_id: int, ids: Array, cosines: Array) -> list[float | None]:
    terms = db.execute("SELECT slope, intercept, size_weight FROM calibration").get
    if terms is None:
        return [None] * len(ids)
    calibration = Calibration(*terms)
    sizes = _crop_sizes(db, np.append(ids, face_id)) if calibration.size_weight else np.ones(len(ids) + 1)
    log_odds = calibration.log_odds(cosines.astype(np.float64), np.log2(np.minimum(sizes[:-1], sizes[-1])))
    return list(sigmoid(log_odds).tolist())


def _crop_sizes(db: apsw.Connection, ids: Array) -> Array:
    """The faces' sizes in pixels. Unknown ones count as the median, which a large library takes from a sample."""
    known = dict(db.execute(f"SELECT id, {SIZE} FROM faces WHERE id {AMONG}", [listed(ids)]))
    sizes = np.array([known.get(face_id) for face_id in ids.tolist()], np.float64)
    if np.isnan(sizes).any():
        query = f"SELECT {SIZE} AS size FROM faces WHERE size IS NOT NULL"
        last = db.execute("SELECT max(id) FROM faces").get or 0
        sample = column(db, f"{query} AND id {AMONG}", [listed(np.arange(1, last + 1, last // 4000 + 1))])
        if len(sample) < 1000:
            sample = column(db, query)
        sizes[np.isnan(sizes)] = np.median(sample) if sample else UNKNOWN_CROP_PX
    return sizes
