"""The rows that a decision changes: noting them as SQLite reports them, storing them, and putting them back."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from functools import cache, partial
from itertools import groupby
from typing import Any, NamedTuple

import apsw

from facestore.catalog.lookup import column


class Table(NamedTuple):
    columns: tuple[str, ...]  # `history_rows` stores them in this order, which is part of the format
    key_length: int  # how many leading columns are its primary key


# Each comes after the tables that it depends on.
TABLES = {
    "people": Table(("id", "name", "born", "hidden", "cover_face_id"), 1),
    "marks": Table(("id", "verdict", "person_id", "inferred", "made"), 1),
    "marked_faces": Table(("mark_id", "face_id", "side"), 2),
    "merges": Table(("id", "person_id", "born", "gave_born"), 1),
    "merged_faces": Table(("merge_id", "face_id", "fact"), 2),
    "confirmations": Table(("face_id", "person_id"), 1),
    "affirmations": Table(("face_id", "person_id"), 2),
    "rejections": Table(("face_id", "person_id"), 2),
    "ignored_faces": Table(("face_id",), 1),
    "ignored_cluster_faces": Table(("face_id",), 1),
    "unconfirmed_faces": Table(("face_id",), 1),
    "former_names": Table(("person_id", "name"), 2),
    "xmp_names": Table(("face_id", "person_id", "how"), 1),
    "clusters": Table(("id", "person_id", "ignored"), 1),
    "suggestions": Table(("face_id", "cluster_id"), 1),
}
KEPT_BY_TRIGGERS = ("unconfirmed_faces", "former_names")
DERIVED = ("clusters", "suggestions")  # put back only as far as no regroup has changed them
OF_SIDECARS = ("xmp_names",)  # put back only as far as no sidecar has been read or written since
DECIDED = tuple(table for table in TABLES if table not in KEPT_BY_TRIGGERS + OF_SIDECARS + DERIVED)

Values = tuple[Any, ...]
Extras = tuple[tuple[str, Any], ...]


class Change(NamedTuple):
    table: str
    old: Values | None
    new: Values | None
    extras: Extras = ()  # what a deleted row held in an app's own columns

    @classmethod
    def stored(cls, table: str, old_row: str | None, new_row: str | None) -> Change:
        """The change that a row of `history_rows` holds."""
        width = len(TABLES[table].columns)
        old, new = (tuple(json.loads(row, object_hook=_as_blob)) if row else None for row in (old_row, new_row))
        return cls(table, old and old[:width], new, tuple(map(tuple, (old or ())[width:])))

    def as_stored(self) -> tuple[str, str | None, str | None]:
        old = json.dumps(self.old + self.extras, default=lambda blob: {"blob": blob.hex()}) if self.old else None
        return self.table, old, json.dumps(self.new) if self.new else None

    @property
    def key(self) -> Values:
        return (self.old or self.new or ())[: TABLES[self.table].key_length]

    def values(self, column: str) -> set[Any]:
        """What a column has held, before and after, if its table has it."""
        columns = TABLES[self.table].columns
        return {row[columns.index(column)] for row in (self.old, self.new) if row and column in columns}

    def faces(self) -> set[int]:
        return self.values("face_id")

    def people(self) -> set[int]:
        return self.values("id" if self.table == "people" else "person_id") - {None}


@dataclass
class Effects:
    """What a block did, filled in when it ends. `changes` has each row that differs from how the block found it."""

    changes: list[Change] = field(default_factory=list)
    no_longer_as_shown: set[int] = field(default_factory=set)  # faces that were shown in a cluster, and changed status


@contextmanager
def recording(db: apsw.Connection) -> Iterator[Effects]:
    """Note what a block changes, triggers included, through SQLite's session extension."""
    effects = Effects()
    with closing(apsw.Session(db, "main")) as session:
        for table in TABLES:
            session.attach(table)
        yield effects
        changeset = session.changeset()
    names = cache(partial(_column_names, db))
    for row in apsw.Changeset.iter(changeset):
        old, new = (_by_name(names(row.name), values) for values in (row.old, row.new))
        if row.name == "suggestions" and old.get("status", "withheld") != "withheld":
            effects.no_longer_as_shown.add(old["face_id"])
        if change := _change(db, row.name, old, new):
            effects.changes.append(change)


def _by_name(names: list[str], values: Values | None) -> dict[str, Any]:
    """A row of a changeset. Of an update, it holds only the key and the columns that changed."""
    return {name: value for name, value in zip(names, values or (), strict=False) if value is not apsw.no_change}


def _change(db: apsw.Connection, table: str, old: dict[str, Any], new: dict[str, Any]) -> Change | None:
    """The change to facestore's own columns, if there is one."""
    columns, key_length = TABLES[table]
    if not old:
        return Change(table, None, tuple(new[name] for name in columns))
    if not new:
        extras = () if table in DERIVED else tuple(item for item in old.items() if item[0] not in columns)
        return Change(table, tuple(old[name] for name in columns), None, extras)
    if new.keys().isdisjoint(columns):
        return None
    now = current(db, Change(table, tuple(old[name] for name in columns[:key_length]), None)) or ()
    return Change(table, tuple(old.get(name, value) for name, value in zip(columns, now, strict=True)), now)


def current(db: apsw.Connection, change: Change) -> Values | None:
    """The changed row as it is now."""
    query = f"SELECT {', '.join(TABLES[change.table].columns)} FROM {change.table} WHERE {_matching(change.table)}"
    return next(iter(db.execute(query, change.key).fetchall()), None)


def restore(db: apsw.Connection, changes: Iterable[Change]) -> None:
    """Make each row in turn what it was before its change, whatever it is now. A run of insertions goes at once."""
    for (table, inserted), run in groupby(changes, lambda change: (change.table, change.old is None)):
        if inserted:
            key = _key_columns(table)
            values = ", ".join(f"value ->> {position}" for position in range(len(key)))
            query = f"DELETE FROM {table} WHERE ({', '.join(key)}) IN (SELECT {values} FROM json_each(?))"
            db.execute(query, [json.dumps([change.key for change in run])])
        else:
            for change in run:
                _write_old_row(db, change)


def _write_old_row(db: apsw.Connection, change: Change) -> None:
    table, old, now = change.table, change.old or (), current(db, change)
    if old == now:
        return
    row = dict(zip(TABLES[table].columns, old, strict=True))
    if now:
        differing = {name: value for (name, value), held in zip(row.items(), now, strict=True) if value != held}
        assignments = ", ".join(f"{name} = ?" for name in differing)
        db.execute(
            f"UPDATE {table} SET {assignments} WHERE {_matching(change.table)}", (*differing.values(), *change.key)
        )
        return
    row |= {name: value for name, value in change.extras if name in _column_names(db, table)}
    names = ", ".join('"{}"'.format(name.replace('"', '""')) for name in row)
    db.execute(f"INSERT INTO {table} ({names}) VALUES ({', '.join('?' * len(row))})", tuple(row.values()))


def _column_names(db: apsw.Connection, table: str) -> list[str]:
    """A table's stored columns. An app may have added its own, even before one of facestore's."""
    return column(db, "SELECT name FROM pragma_table_info(?, 'main')", [table])


def _as_blob(value: dict[str, str]) -> bytes:
    return bytes.fromhex(value["blob"])


def _key_columns(table: str) -> tuple[str, ...]:
    return TABLES[table].columns[: TABLES[table].key_length]


@cache
def _matching(table: str) -> str:
    return " AND ".join(f"{name} = ?" for name in _key_columns(table))
