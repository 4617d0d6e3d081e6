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
from facestore.catalog.file.guards import INDEX_TABLE
from facestore.catalog.lookup import column
from facestore.catalog.neighbours import codes
from facestore.records import Array

LARGEST_QUERY = 4096  # vec0's limit on k
_CHUNK = 256
_CENTRE_SAMPLE = 2000
_SAMPLED_PER_CHUNK = 6
_STALE = "face_id IN stale_vectors"
_SHADOW_TABLES = [f"{INDEX_TABLE}_{suffix}" for suffix in ("info", "chunks", "rowids", "vector_chunks00")]


class Index(NamedTuple):
    centre: Array  # (d,) float32
    faces: int  # how many it was built from
    changes: int  # how many it has added or removed since


def describe(db: apsw.Connection) -> Index | None:
    """The index, unless there is no whole one for the present dimension. vec0 crashes if it lacks a table."""
    row = db.execute(
        """SELECT centre, faces, changes FROM neighbour_index JOIN embedding_model USING (dimension)
           WHERE length(centre) = 4 * dimension"""
    ).get
    if row is None or len(_tables(db)) <= len(_SHADOW_TABLES):
        return None
    return Index(np.frombuffer(row[0], "<f4"), *row[1:])


def update(db: apsw.Connection, stale: int) -> None:
    """Take in the stale vectors, of which there are that many."""
    index = describe(db)
    if index is None or index.changes + stale >= index.faces:
        rebuild(db)
        return
    known = db.execute(f"SELECT face_id FROM stale_vectors CROSS JOIN {INDEX_TABLE} ON {INDEX_TABLE}.rowid = face_id")
    db.executemany(f"DELETE FROM {INDEX_TABLE} WHERE rowid = ?", known.fetchall())
    _insert(db, list(_coded(db, index.centre, _STALE)))
    db.execute("UPDATE neighbour_index SET changes = changes + ?; DELETE FROM stale_vectors", [stale])


def rebuild(db: apsw.Connection) -> None:
    """Build the index from nothing, so that no trace of a deleted vector stays in it."""
    _drop(db)
    dimension = embedding_model(db)[1]
    if not db.execute("SELECT EXISTS (SELECT 1 FROM vectors)").get:
        return
    centre = _centre(db, dimension)
    bits = codes.bit_count(dimension)
    db.execute(f"CREATE VIRTUAL TABLE {INDEX_TABLE} USING vec0(code bit[{bits}], chunk_size={_CHUNK})")
    rows = list(_coded(db, centre, "1"))
    _insert(db, rows)
    db.execute(
        "INSERT INTO neighbour_index (id, dimension, faces, changes, centre) VALUES (1, ?, ?, 0, ?)",
        [dimension, len(rows), centre.tobytes()],
    )


def _tables(db: apsw.Connection) -> set[str]:
    found = {name for (name,) in db.execute("SELECT name FROM sqlite_master WHERE name GLOB ?", [f"{INDEX_TABLE}*"])}
    return found & {INDEX_TABLE, *_SHADOW_TABLES}


def _drop(db: apsw.Connection) -> None:
    if INDEX_TABLE in _tables(db):
        for shadow in _SHADOW_TABLES:  # vec0 cannot drop itself unless it finds them all
            db.execute(f"CREATE TABLE IF NOT EXISTS {shadow} (lost)")
    for table in (INDEX_TABLE, *_SHADOW_TABLES):
        db.execute(f"DROP TABLE IF EXISTS {table}")
    db.execute("DELETE FROM neighbour_index; DELETE FROM stale_vectors")


def nearest(db: apsw.Connection, index: Index, vector: Array, wanted: int, among: Array | None) -> Array:
    """The ids of the `wanted` faces, or at least three quarters as many, with codes nearest to a unit vector's.

    vec0 spends most of a search on keeping its best k in order. So a sample first says how far away the last of
    them lies, and the search itself passes over everything beyond that.
    """
    (code,) = codes.encode(vector[None], index.centre)
    if among is not None:
        return _nearest_among(db, code, wanted, among)
    sampled = int(1.3 * wanted * _SAMPLED_PER_CHUNK / _CHUNK) + 1
    radius, step = int(np.sort(_sample_distances(db, code))[:sampled].max(initial=0)), 4
    while len(found := _search(db, code, wanted, radius)) < wanted * 3 // 4 and radius < 8 * len(code):
        radius, step = radius + step, 2 * step
    return found


def _nearest_among(db: apsw.Connection, code: bytes, wanted: int, among: Array) -> Array:
    """Rank the given faces by Hamming distance in numpy. vec0 is several times slower over a long list of ids."""
    ids, held = _read_chunks(db, len(code))
    allowed = np.flatnonzero(np.isin(ids, among))
    if len(allowed) > wanted:
        allowed = allowed[np.argpartition(_distances(held[allowed], code), wanted)[:wanted]]
    return ids[allowed]


def _read_chunks(db: apsw.Connection, code_bytes: int) -> tuple[Array, Array]:
    """What a search walks: the face id in each slot, or 0 where it is free, and the slots' (n, code_bytes) codes."""
    rows = db.execute(
        f"""SELECT validity, rowids, vectors FROM {INDEX_TABLE}_chunks
            JOIN {INDEX_TABLE}_vector_chunks00 AS held ON held._rowid_ = chunk_id
            WHERE (length(validity), length(rowids), length(vectors)) = (?, ?, ?)""",
        [_CHUNK // 8, 8 * _CHUNK, code_bytes * _CHUNK],
    ).fetchall()
    validity, ids, held = (np.frombuffer(b"".join(row[part] for row in rows), np.uint8) for part in range(3))  # type: ignore[misc]
    return ids.view(np.int64) * np.unpackbits(validity, bitorder="little"), held.reshape(-1, code_bytes)


def _distances(held: Array, code: bytes) -> Array:
    """In how many bits each row of bytes differs from a code."""
    word = np.uint8 if len(code) % 8 else np.uint64
    return np.bitwise_count(held.view(word) ^ np.frombuffer(code, word)).sum(axis=1, dtype=np.int32)


def _sample_distances(db: apsw.Connection, code: bytes) -> Array:
    """How many bits differ from the first few codes of each chunk. Reading them is far cheaper than a search."""
    query = f"SELECT substr(vectors, 1, {_SAMPLED_PER_CHUNK * len(code)}) FROM {INDEX_TABLE}_vector_chunks00"
    sample = np.frombuffer(b"".join(column(db, query)), np.uint8)
    sample = sample[: len(sample) - len(sample) % len(code)].reshape(-1, len(code))
    return _distances(sample, code)


def count_faults(db: apsw.Connection) -> int:
    """How many faces the index has wrong, lacks or should not have, leaving aside those known to be stale."""
    index = describe(db)
    held: dict[int, bytes] = {}
    if index is not None:
        held = dict(db.execute(f"SELECT rowid, code FROM {INDEX_TABLE} WHERE rowid NOT IN stale_vectors"))
    dimension = embedding_model(db)[1]
    centre = np.zeros(dimension, np.float32) if index is None else index.centre
    faults = 0
    for face_id, code in _coded(db, centre, f"NOT {_STALE}"):
        found = held.pop(face_id, None)
        # Another machine may round a vector that lies on a plane to its other side.
        faults += found != code and (found is None or (int.from_bytes(found) ^ int.from_bytes(code)).bit_count() > 4)
    return faults + len(held) or (0 if index is None else _count_unreachable(db, codes.bit_count(dimension) // 8))


def _count_unreachable(db: apsw.Connection, code_bytes: int) -> int:
    """Count the faces on which vec0's list of ids and the chunks that a search walks disagree."""
    searched = set(_read_chunks(db, code_bytes)[0].tolist()) - {0}
    return len(searched ^ set(columns(db, ["rowid"], f"{INDEX_TABLE}_rowids")[0].tolist()))


def _search(db: apsw.Connection, code: bytes, k: int, radius: int) -> Array:
    query = f"SELECT rowid AS id FROM {INDEX_TABLE} WHERE code MATCH vec_bit(?) AND k = {k} AND distance <= {radius}"
    return columns(db, ["id"], f"({query})", [code])[0]


def _insert(db: apsw.Connection, rows: list[tuple[int, bytes]]) -> None:
    db.executemany(f"INSERT INTO {INDEX_TABLE} (rowid, code) VALUES (?, vec_bit(?))", rows)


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
