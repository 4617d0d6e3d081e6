"""Whole columns of the catalog as numpy arrays, with no Python code run for each row."""

from __future__ import annotations

import json
from collections.abc import Iterator
from itertools import islice
from typing import Any

import apsw
import numpy as np

from facestore.catalog.rows import Parameters
from facestore.common.vectors import unit_rows
from facestore.records import Array

SIZE = "min(coalesce(crop_px, sharp_px), coalesce(sharp_px, crop_px))"  # of a row of `faces`, as grouping sees it
_BLOCK_BYTES = 1 << 19  # small enough to stay in the processor's cache while it is copied and scaled
AMONG = "IN (SELECT value FROM json_each(?))"
"""Completes a condition on an id; bind `listed(ids)` to it."""


def listed(ids: Array) -> str:
    return json.dumps(ids.tolist())


def columns(
    db: apsw.Connection, expressions: list[str], source: str, parameters: Parameters = (), dtype: Any = np.int64
) -> list[Array]:
    """`SELECT expressions FROM source` as one array for each expression. None of them may be NULL."""
    joined = ", ".join(f"group_concat({expression})" for expression in expressions)
    texts = db.execute(f"SELECT {joined} FROM {source}", parameters).fetchall()[0]
    return [np.fromstring(str(text or ""), dtype=dtype, sep=",") for text in texts]


def distinct(*parts: Array) -> Array:
    """The ids in any of these, rising, each once. `np.unique` hashes them first, and takes many times as long."""
    ids = np.sort(np.concatenate(parts))
    return ids[np.diff(ids, prepend=ids[:1] - 1) != 0]


def rows_of(sorted_ids: Array, ids: Array) -> Array:
    """Where each of `ids` stands in `sorted_ids`, or -1."""
    if not len(sorted_ids):
        return np.full(np.shape(ids), -1, np.int64)
    rows = np.minimum(np.searchsorted(sorted_ids, ids), len(sorted_ids) - 1)
    return np.where(sorted_ids[rows] == ids, rows, -1)


def look_up(sorted_ids: Array, values: Array, ids: Array, missing: Any = -1) -> Array:
    """The value that goes with each of `ids`."""
    return np.append(values, np.array(missing, values.dtype))[rows_of(sorted_ids, ids)]


def is_sound(vectors: Array) -> Array:
    """Which (n, d) float32 rows have a direction: they are finite and not all zero."""
    with np.errstate(all="ignore"):
        squares = np.einsum("ij,ij->i", vectors, vectors)
    sound = (squares > 0) & np.isfinite(squares)
    doubtful = vectors[~sound]  # their squares may only have been too large or too small for float32
    sound[~sound] = np.isfinite(doubtful).all(axis=1) & doubtful.any(axis=1)
    return sound


def unit_length(vectors: Array, out: Array) -> Array:
    """Scale (n, d) float32 rows into `out`, and say which are sound: finite and not all zero."""
    with np.errstate(all="ignore"):
        lengths = np.sqrt(np.einsum("ij,ij->i", vectors, vectors))
        np.divide(vectors, lengths[:, None], out=out)
        sound = (lengths > 1e-15) & (lengths < 1e15)
        if not sound.all():  # their squares may only have been too large or too small for float32
            doubtful = np.flatnonzero(~sound)
            out[doubtful] = unit_rows(vectors[doubtful])
            sound[doubtful] = is_sound(vectors[doubtful])
    return sound


def vector_blocks(
    db: apsw.Connection, dimension: int, condition: str = "1", parameters: Parameters = ()
) -> Iterator[tuple[Array, Array]]:
    """Face ids, rising, with their stored (n, d) float32 vectors. A BLOB of the wrong length comes as zeros."""
    size = 4 * dimension
    cursor = db.execute(
        f"SELECT face_id, iif(length(embedding) = {size}, embedding, zeroblob({size})) FROM vectors"
        f" WHERE {condition} ORDER BY face_id",
        parameters,
    )
    while block := list(islice(cursor, _BLOCK_BYTES // max(size, 512))):
        ids, blobs = zip(*block, strict=True)
        yield np.array(ids, np.int64), np.frombuffer(b"".join(blobs), "<f4").reshape(len(ids), dimension)


def read_vectors(
    db: apsw.Connection,
    dimension: int,
    at_most: int,
    condition: str = "1",
    parameters: Parameters = (),
    lengths: Array | None = None,
) -> tuple[Array, Array, list[int]]:
    """The ids and unit vectors of the faces that meet a condition, and the ids of those left out as unsound.

    `lengths`, (at_most,) float32, is filled with the vectors' stored lengths.
    """
    face_ids = np.empty(at_most, np.int64)
    vectors = np.empty((at_most, dimension), np.float32)  # rows that are never written take no memory
    unsound: list[int] = []
    filled = 0
    for ids, block in vector_blocks(db, dimension, condition, parameters):
        place = vectors[filled : filled + len(ids)]
        sound = unit_length(block, out=place)
        if not sound.all():
            unsound += ids[~sound].tolist()
            ids, block = ids[sound], block[sound]
            place[: len(ids)] = place[sound]
        if lengths is not None:
            lengths[filled : filled + len(ids)] = np.einsum("ij,ij->i", block, place[: len(ids)])
        face_ids[filled : filled + len(ids)] = ids
        filled += len(ids)
    return face_ids[:filled], vectors[:filled], unsound


def embedding_model(db: apsw.Connection) -> tuple[str | None, int]:
    """The model's name and dimension, which is 0 before the first vector."""
    name, dimension = db.execute("SELECT name, coalesce(dimension, 0) FROM embedding_model").get
    return name, dimension
