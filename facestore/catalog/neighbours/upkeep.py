"""Keeping the neighbour index up to date. The index imports numpy, so it is imported only once there is work to do."""

from __future__ import annotations

from contextlib import suppress

import apsw

from facestore.catalog.file.connection import Database


def update_index(file: Database, db: apsw.Connection) -> None:
    """Put the changed vectors into the index. This is the last step of every write."""
    if not (lag := count_stale(db)):
        return
    from facestore.catalog.neighbours import clusters, index

    try:
        index.update(db, lag)
    except apsw.SQLError:  # the index is damaged, which must not stand in the way of the write
        file.require_unbroken(db)
        index.rebuild(db)
    with suppress(apsw.SQLError):  # a damaged one waits for `check`
        clusters.prune(db)


def rebuild_indexes(db: apsw.Connection) -> None:
    """Build both sqlite-vec tables from nothing, so that no trace of a deleted vector or mean stays in them."""
    from facestore.catalog.neighbours import clusters, index

    index.rebuild(db)
    clusters.rebuild(db)


def count_stale(db: apsw.Connection) -> int:
    """How many faces have changed since the index last saw them."""
    return int(db.execute("SELECT count(*) FROM stale_vectors").get)
