"""`cluster_index`: the means of `cluster_vectors` in a vec0 table, for SQL that asks for the clusters nearest to one.

Triggers delete rows of `cluster_vectors` and cannot touch vec0. So the index may hold a cluster for a while after that
table has let it go, but it never lacks a mean or holds another.
"""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator
from itertools import islice

import apsw
import numpy as np

from facestore.catalog.arrays import AMONG, embedding_model, is_sound
from facestore.catalog.lookup import column
from facestore.catalog.neighbours import vec_tables


def update_cluster_index(db: apsw.Connection, cluster_ids: Iterable[int]) -> None:
    """Copy these clusters' means from `cluster_vectors`, and drop those that have none. Call it inside the write."""
    ids = sorted(set(map(int, cluster_ids)))
    if not _exists(db):
        rebuild(db)
        return
    try:
        _delete(db, ids)
        _insert(db, _means(db, f"cluster_id {AMONG}", [json.dumps(ids)]))
    except apsw.SQLError:  # the index is damaged, which must not stand in the way of the write
        if not db.in_transaction:
            raise
        rebuild(db)


def prune(db: apsw.Connection) -> None:
    """Drop the means that `cluster_vectors` no longer has."""
    if _exists(db):
        gone = "SELECT rowid FROM cluster_index WHERE +rowid NOT IN (SELECT cluster_id FROM cluster_vectors)"
        update_cluster_index(db, column(db, gone))
    else:
        rebuild(db)


def rebuild(db: apsw.Connection) -> None:
    """Build the index from nothing, so that no trace of a deleted mean stays in it."""
    vec_tables.drop(db, "cluster_index")
    if embedding_model(db)[1]:
        vec_tables.create(db, _definition(db))
        _insert(db, _means(db, "1", []))


def count_faults(db: apsw.Connection) -> int:
    """How many means the index lacks or has wrong."""
    held = dict(db.execute("SELECT rowid, mean FROM cluster_index")) if _exists(db) else {}
    faults = sum(held.get(cluster_id) != mean for cluster_id, mean in _means(db, "1", []))
    return faults or vec_tables.count_unreachable(db, "cluster_index", "mean", "f32", sorted(held))


def _definition(db: apsw.Connection) -> str:
    layout = f"mean float[{embedding_model(db)[1]}] distance_metric=cosine, chunk_size=32"
    return f"CREATE VIRTUAL TABLE cluster_index USING vec0({layout})"


def _exists(db: apsw.Connection) -> bool:
    return vec_tables.definition(db, "cluster_index") == _definition(db)


def _means(db: apsw.Connection, condition: str, parameters: list[str]) -> Iterator[tuple[int, bytes]]:
    """Cluster ids with their means, without any that has no direction: vec0 would let it hide true neighbours."""
    size = 4 * embedding_model(db)[1]
    query = f"SELECT cluster_id, mean FROM cluster_vectors WHERE length(mean) = {size} AND {size} AND {condition}"
    rows = db.execute(query, parameters)
    while block := list(islice(rows, 256)):
        means = np.frombuffer(b"".join(mean for _, mean in block), "<f4").reshape(len(block), -1)
        yield from (row for row, sound in zip(block, is_sound(means), strict=True) if sound)


def _insert(db: apsw.Connection, rows: Iterable[tuple[int, bytes]]) -> None:
    db.executemany("INSERT INTO cluster_index (rowid, mean) VALUES (?, ?)", rows)


def _delete(db: apsw.Connection, ids: list[int]) -> None:
    db.executemany("DELETE FROM cluster_index WHERE rowid = ?", [(cluster_id,) for cluster_id in ids])
