"""The vec0 table of bit codes that narrows a neighbour search to about a thousand faces.

It is derived from `vectors` and may lag behind: triggers list the faces that it has not seen in `stale_vectors`, since
a client without the extension cannot write to it. Once as many faces have changed as it was built from, it is built
again, which moves its centre to the library's and frees the slots of deleted faces.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import apsw
import numpy as np

from facestore.catalog.arrays import AMONG, columns, embedding_model, listed, unit_length, vector_blocks
from facestore.catalog.neighbours import codes, vec_tables
from facestore.records import Array

_CENTRE_SAMPLE = 2000
_SAMPLED = 64  # one face in this many is in the partition that tells a search how far to look
# Every 64th id would not do, since a library's rows may repeat with such a period. This is Knuth's hash.
_IS_SAMPLED = f"({{}} & 0x7fffffff) * 2654435761 & 0xffffffff < {2**32 // _SAMPLED}"
_STALE = "face_id IN (SELECT face_id FROM stale_vectors)"


class Index(NamedTuple):
    centre: Array  # (d,) float32
    faces: int  # how many it was built from
    changes: int  # how many it has added or removed since


def describe(db: apsw.Connection) -> Index | None:
    """The index, unless there is no whole one for the present dimension."""
    row = db.execute(
        """SELECT centre, faces, changes FROM neighbour_index JOIN embedding_model USING (dimension)
           WHERE length(centre) = 4 * dimension"""
    ).get
    if row is None or vec_tables.definition(db, "face_index") != _definition(len(row[0]) // 4):
        return None
    return Index(np.frombuffer(row[0], "<f4"), *row[1:])


def update(db: apsw.Connection, stale: int) -> None:
    """Take in the stale vectors, of which there are that many."""
    index = describe(db)
    if index is None or index.changes + stale >= index.faces:
        rebuild(db)
        return
    known = db.execute("SELECT face_id FROM stale_vectors CROSS JOIN face_index ON face_index.rowid = face_id")
    db.executemany("DELETE FROM face_index WHERE rowid = ?", known.fetchall())
    _insert(db, list(_coded(db, index.centre, _STALE)))
    db.execute("UPDATE neighbour_index SET changes = changes + ?; DELETE FROM stale_vectors", [stale])


def rebuild(db: apsw.Connection) -> None:
    """Build the index from nothing, so that no trace of a deleted vector stays in it."""
    vec_tables.drop(db, "face_index")
    db.execute("DELETE FROM neighbour_index; DELETE FROM stale_vectors")
    dimension = embedding_model(db)[1]
    if not db.execute("SELECT EXISTS (SELECT 1 FROM vectors)").get:
        return
    centre = _centre(db, dimension)
    vec_tables.create(db, _definition(dimension))
    rows = list(_coded(db, centre, "1"))
    _insert(db, rows)
    db.execute(
        "INSERT INTO neighbour_index (id, dimension, faces, changes, centre) VALUES (1, ?, ?, 0, ?)",
        [dimension, len(rows), centre.tobytes()],
    )


def _definition(dimension: int) -> str:
    layout = f"code bit[{codes.bit_count(dimension)}], sampled integer partition key, chunk_size=512"
    return f"CREATE VIRTUAL TABLE face_index USING vec0({layout})"


def nearest(db: apsw.Connection, index: Index, vector: Array, wanted: int, among: Array | None) -> tuple[Array, Array]:
    """The ids and Hamming distances, nearest first, of half or more of the `wanted` codes nearest to a vector's.

    vec0 spends most of a search on keeping its best k in order. So the sample first says how far away the last of
    them lies, and the search itself passes over everything beyond that.
    """
    (code,) = codes.encode(vector[None], index.centre)
    share = 1 if among is None else len(among) / (index.faces + index.changes)
    if among is not None and wanted / share <= vec_tables.LARGEST_QUERY:  # vec0 is slow over a long list of ids
        ids, distances = nearest(db, index, vector, int(wanted / share), None)
        if (allowed := np.isin(ids, among)).sum() >= wanted // 2:
            return ids[allowed], distances[allowed]
    sample, condition, parameters = "sampled = 1", "1", []
    if among is not None:
        sample += f" AND rowid IN (SELECT value FROM json_each(?) WHERE {_IS_SAMPLED.format('value')})"
        condition, parameters = f"rowid {AMONG}", [listed(among)]
    radius, step = int(_search(db, code, int(1.1 * wanted / _SAMPLED) + 1, sample, *parameters)[1].max(initial=0)), 4
    while True:
        ids, distances = _search(db, code, wanted, f"distance <= ? AND {condition}", radius, *parameters)
        if len(ids) >= wanted // 2 or radius >= 8 * len(code):
            return ids, distances
        radius, step = radius + step, 2 * step


def _search(db: apsw.Connection, code: bytes, k: int, condition: str, *parameters: int | str) -> list[Array]:
    source = f"face_index WHERE code MATCH vec_bit(?) AND k = ? AND {condition}"
    return columns(db, ["rowid", "CAST(distance AS INTEGER)"], source, [code, k, *parameters])


def count_faults(db: apsw.Connection) -> int:
    """How many faces the index has wrong, lacks or should not have, leaving aside those known to be stale."""
    index = describe(db)
    held: dict[int, bytes] = {}
    if index is not None:
        held = dict(
            db.execute("SELECT rowid, code FROM face_index WHERE rowid NOT IN (SELECT face_id FROM stale_vectors)")
        )
    dimension = embedding_model(db)[1]
    centre = np.zeros(dimension, np.float32) if index is None else index.centre
    faults, ids = 0, sorted(held)
    for face_id, code in _coded(db, centre, f"NOT {_STALE}"):
        found = held.pop(face_id, None)
        # Another machine may round a vector that lies on a plane to its other side.
        faults += found != code and (found is None or (int.from_bytes(found) ^ int.from_bytes(code)).bit_count() > 4)
    return faults + len(held) or vec_tables.count_unreachable(db, "face_index", "code", "bit", ids)


def _insert(db: apsw.Connection, rows: list[tuple[int, bytes]]) -> None:
    sampled = _IS_SAMPLED.format("?1")
    db.executemany(f"INSERT INTO face_index (rowid, code, sampled) VALUES (?1, vec_bit(?2), {sampled})", rows)


def _coded(db: apsw.Connection, centre: Array, condition: str) -> Iterator[tuple[int, bytes]]:
    for ids, vectors in sound_blocks(db, len(centre), condition):
        yield from zip(ids.tolist(), codes.encode(vectors, centre), strict=True)


def sound_blocks(
    db: apsw.Connection, dimension: int, condition: str, parameters: list[str] | None = None
) -> Iterator[tuple[Array, Array]]:
    """Face ids with their unit vectors, a block at a time, without the unsound ones."""
    for ids, block in vector_blocks(db, dimension, condition, parameters or []):
        vectors = np.empty_like(block)
        sound = unit_length(block, out=vectors)
        yield (ids, vectors) if sound.all() else (ids[sound], vectors[sound])


def _centre(db: apsw.Connection, dimension: int) -> Array:
    (ids,) = columns(db, ["id"], "faces")
    sample = listed(ids[:: max(1, len(ids) // _CENTRE_SAMPLE)])
    for condition, parameters in ((f"face_id {AMONG}", [sample]), ("1", [])):  # the sample may have no vectors
        total, count = np.zeros(dimension), 0
        for _, vectors in sound_blocks(db, dimension, condition, parameters):
            total, count = total + vectors.sum(axis=0), count + len(vectors)
        if count >= min(len(ids), 200):
            break
    return (total / max(count, 1)).astype("<f4")
