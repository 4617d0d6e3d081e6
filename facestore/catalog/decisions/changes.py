"""The rows that a decision changes: noting them as SQLite reports them, storing them, and putting them back."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import apsw

from facestore.catalog.lookup import GIVEN, given


class Table(NamedTuple):
    columns: tuple[str, ...]  # `history_rows` stores them in this order, which is part of the format
    key_length: int  # how many leading columns identify a row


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
    "clusters": Table(("id", "person_id", "ignored"), 1),
    "suggestions": Table(("face_id", "cluster_id"), 1),
}
KEPT_BY_TRIGGERS = ("unconfirmed_faces", "former_names")
DERIVED = ("clusters", "suggestions")  # put back only as far as no regroup has changed them
DECIDED = tuple(table for table in TABLES if table not in KEPT_BY_TRIGGERS + DERIVED)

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
    """What a block did. `changes` is filled when it ends, with each row that differs from how the block found it."""

    changes: list[Change] = field(default_factory=list)
    was_shown: dict[int, bool] = field(default_factory=dict)  # each face whose suggestion changed: was it shown before?


@contextmanager
def recording(db: apsw.Connection) -> Iterator[Effects]:
    layouts, effects = _layouts(db), Effects()
    places = {name: [layout[column] for column in TABLES[name].columns] for name, layout in layouts.items()}
    seen: dict[tuple[str, Values], Change] = {}

    def note(update: apsw.PreUpdate) -> None:
        table = update.table_name
        if table not in places or update.database_name != "main":
            return
        before: Values | None = update.old
        after: Values | None = update.new
        old, new = (tuple(row[place] for place in places[table]) if row else None for row in (before, after))
        if table == "suggestions" and before and old:
            effects.was_shown.setdefault(old[0], before[layouts[table]["status"]] != "withheld")
        if old != new:
            change = Change(table, old, new, _extras(table, layouts[table], before) if before and not after else ())
            earlier = seen.get((table, change.key))
            seen[table, change.key] = change._replace(old=earlier.old) if earlier else change

    db.preupdate_hook(note)
    try:
        yield effects
    finally:
        db.preupdate_hook(None)
    effects.changes += [change for change in seen.values() if change.old != change.new]


def current(db: apsw.Connection, change: Change) -> Values | None:
    """The changed row as it is now."""
    query = f"SELECT {', '.join(TABLES[change.table].columns)} FROM {change.table} WHERE {_matching(change)}"
    return next(iter(db.execute(query, change.key).fetchall()), None)


def restore(db: apsw.Connection, change: Change) -> None:
    """Make a row what it was before the change, whatever it is now."""
    table, old, now = change.table, change.old, current(db, change)
    if old == now:
        return
    if old is None:
        db.execute(f"DELETE FROM {table} WHERE {_matching(change)}", change.key)
        return
    row = dict(zip(TABLES[table].columns, old, strict=True))
    if now:
        differing = {name: value for (name, value), held in zip(row.items(), now, strict=True) if value != held}
        assignments = ", ".join(f"{name} = ?" for name in differing)
        db.execute(f"UPDATE {table} SET {assignments} WHERE {_matching(change)}", (*differing.values(), *change.key))
        return
    row |= {name: value for name, value in change.extras if name in _layouts(db)[table]}
    names = ", ".join('"{}"'.format(name.replace('"', '""')) for name in row)
    db.execute(f"INSERT INTO {table} ({names}) VALUES ({', '.join('?' * len(row))})", tuple(row.values()))


def _layouts(db: apsw.Connection) -> dict[str, dict[str, int]]:
    """Where each stored column stands in its table. An app may have added its own, even before one of facestore's."""
    layouts: dict[str, dict[str, int]] = defaultdict(dict)
    query = f"SELECT value, name, cid FROM {GIVEN}, pragma_table_xinfo(value, 'main') WHERE NOT hidden"
    for table, name, place in db.execute(query, given(TABLES)):
        layouts[table][name] = place
    return layouts


def _extras(table: str, layout: dict[str, int], row: Values) -> Extras:
    own = TABLES[table].columns
    return () if table in DERIVED else tuple((name, row[place]) for name, place in layout.items() if name not in own)


def _as_blob(value: dict[str, str]) -> bytes:
    return bytes.fromhex(value["blob"])


def _matching(change: Change) -> str:
    return " AND ".join(f"{name} = ?" for name in TABLES[change.table].columns[: len(change.key)])
