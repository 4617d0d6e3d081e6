"""Making and dropping sqlite-vec tables, also ones that another client has broken."""

from __future__ import annotations

import apsw

from facestore.catalog.file.guards import lifted

LARGEST_QUERY = 4096  # vec0's limit on k
_PARTS = ("", "_info", "_chunks", "_rowids", "_vector_chunks00")  # the table, and those in which vec0 keeps it


def definition(db: apsw.Connection, table: str) -> str | None:
    """The statement that made a table, unless a part of it is missing. vec0 crashes on a table like that."""
    found = _parts(db, table)
    return found[table] if len(found) == len(_PARTS) else None


def create(db: apsw.Connection, statement: str) -> None:
    with lifted(db):
        db.execute(statement)


def drop(db: apsw.Connection, table: str) -> None:
    found = _parts(db, table)
    with lifted(db):
        if table in found:
            for lost in {table + part for part in _PARTS} - set(found):  # vec0 cannot drop itself without them
                db.execute(f"CREATE TABLE {lost} (lost)")
        for part in _PARTS if found else ():
            db.execute(f"DROP TABLE IF EXISTS {table}{part}")


def count_unreachable(db: apsw.Connection, table: str, column: str, kind: str, ids: list[int]) -> int:
    """How many of some evenly spread rows a search misses. It walks other storage than a look-up by rowid does."""
    if not (tried := ids[:: len(ids) // LARGEST_QUERY + 1]):
        return 0
    query = f"""SELECT rowid FROM {table} WHERE rowid IN (SELECT value FROM json_each(?)) AND k = {len(tried)}
                AND {column} MATCH vec_{kind}(?)"""
    any_vector = db.execute(f"SELECT {column} FROM {table} WHERE rowid = ?", tried[:1]).get
    return len(tried) - len(db.execute(query, [str(tried), any_vector]).fetchall())


def _parts(db: apsw.Connection, table: str) -> dict[str, str]:
    query = f"SELECT name, sql FROM sqlite_master WHERE name IN ({', '.join('?' * len(_PARTS))})"
    return dict(db.execute(query, [table + part for part in _PARTS]))
