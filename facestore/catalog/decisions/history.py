"""The record of decisions, and undo.

SQLite reports each row that a decision changes, so a decision is plain SQL and needs no inverse of its own. Undo puts
those rows back, provided that they are as the decision left them. Imports and removals are not decisions and are never
undone: undo passes over faces that are gone, and keeps a person whom a later import or another program has used.
"""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple

import apsw

from facestore.catalog.file.connection import Database
from facestore.catalog.lookup import GIVEN, column, given, whole_number
from facestore.catalog.results import Decision
from facestore.catalog.rows import Rows, fetch, insert_rows
from facestore.errors import ConflictError, NotFoundError


class Table(NamedTuple):
    columns: tuple[str, ...]
    key_length: int  # how many leading columns identify a row


TABLES = {
    "people": Table(("id", "name", "born", "hidden"), 1),
    "confirmations": Table(("face_id", "person_id"), 1),
    "rejections": Table(("face_id", "person_id"), 2),
    "ignored_faces": Table(("face_id",), 1),
    "face_pairs": Table(("face_id", "other_face_id", "verdict"), 2),
    "unconfirmed_faces": Table(("face_id",), 1),
    "former_names": Table(("person_id", "name"), 2),
    "suggestions": Table(("face_id", "cluster_id"), 1),  # derived: put back only as far as no regroup has moved them
}
_KEPT_BY_TRIGGERS = ("unconfirmed_faces", "former_names")
_DECIDED = ("people", "confirmations", "rejections", "ignored_faces", "face_pairs")

Values = tuple[Any, ...]


class Change(NamedTuple):
    table: str
    old: Values | None
    new: Values | None

    @classmethod
    def stored(cls, table: str, old: str | None, new: str | None) -> Change:
        return cls(table, tuple(json.loads(old)) if old else None, tuple(json.loads(new)) if new else None)

    @property
    def key(self) -> Values:
        return (self.old or self.new or ())[: TABLES[self.table].key_length]

    def values(self, *columns: str) -> set[Any]:
        """What those of the columns that its table has held, before and after."""
        places = [place for place, name in enumerate(TABLES[self.table].columns) if name in columns]
        return {row[place] for row in (self.old, self.new) if row for place in places}

    def faces(self) -> set[int]:
        return self.values("face_id", "other_face_id")


@dataclass
class Draft:
    """A decision being made. Its block fills in the summary, and `result` is there once the block has ended."""

    db: apsw.Connection
    summary: str = ""
    person_id: int | None = None
    from_person_id: int | None = None
    result: Decision = Decision("")  # noqa: RUF009


def history(file: Database, limit: int | None) -> Rows:
    with file.reading() as db:
        count = -1 if limit is None else whole_number(limit, "limit")
        return fetch(db, "SELECT id, made, action, summary FROM history ORDER BY id DESC LIMIT ?", [count])


def undo(file: Database, discard: bool) -> Decision:
    with file.writing() as db:
        latest = db.execute("SELECT id, summary, person_id FROM history ORDER BY id DESC LIMIT 1").get
        if latest is None:
            raise NotFoundError("there is nothing to undo")
        entry, summary, person_id = latest
        rows = db.execute("SELECT table_name, old_row, new_row FROM history_rows WHERE history_id = ?", [entry])
        changes = [Change.stored(*row) for row in rows]
        notices = () if discard else _take_back(db, _of_surviving_faces(db, changes), summary)
        db.execute("DELETE FROM history WHERE id = ?", [entry])
        verb = "Left standing, and dropped from the history" if discard else "Undone"
        return Decision(f"{verb}: {summary}", entry, person_id, notices)


@contextmanager
def deciding(file: Database, action: str) -> Iterator[Draft]:
    """One transaction, which enters the history if it changes any of the user's rows."""
    with file.writing() as db:
        draft = Draft(db)
        with _recording(db) as changes:
            yield draft
        if not any(change.table in _DECIDED for change in changes):
            draft.result = Decision("Nothing changed.", None, draft.person_id)
            return
        db.execute(
            "INSERT INTO history (action, summary, person_id, from_person_id) VALUES (?, ?, ?, ?)",
            [action, draft.summary, draft.person_id, draft.from_person_id],
        )
        entry = db.last_insert_rowid()
        rows = [(entry, table, old and json.dumps(old), new and json.dumps(new)) for table, old, new in changes]
        insert_rows(db, "history_rows", ["history_id", "table_name", "old_row", "new_row"], rows)
        losers = {change.old[1] for change in changes if change.table == "confirmations" and change.old}
        draft.result = Decision(draft.summary, entry, draft.person_id, last_confirmation_notices(db, losers))


def last_confirmation_notices(db: apsw.Connection, people: Iterable[int]) -> tuple[str, ...]:
    """A sentence for each of these people who now has no confirmed face."""
    query = f"""SELECT name FROM people WHERE id IN {GIVEN}
                AND NOT EXISTS (SELECT 1 FROM confirmations WHERE person_id = people.id)"""
    return tuple(
        f"That took the last confirmation of {name}, who will not be suggested until a face is confirmed."
        for name in column(db, query, given(people))
    )


def move_faces(db: apsw.Connection, face_ids: list[int], cluster: int | None) -> int:
    """Show faces in another cluster, or in a new one, until the next regroup. Gives that cluster's id."""
    sources = column(db, f"SELECT DISTINCT cluster_id FROM suggestions WHERE face_id IN {GIVEN}", given(face_ids))
    db.execute("INSERT INTO clusters (id) VALUES (?) ON CONFLICT DO NOTHING", [cluster])
    cluster = cluster or db.last_insert_rowid()
    db.execute(
        f"""UPDATE suggestions SET cluster_id = :cluster, person_id = NULL, status = 'withheld'
                WHERE face_id IN {GIVEN};
            INSERT INTO routine_settle SELECT * FROM {GIVEN}""",
        given(face_ids, cluster=cluster),
    )
    members = "SELECT 1 FROM suggestions WHERE cluster_id = clusters.id"
    db.execute(
        f"""DELETE FROM clusters WHERE id IN {GIVEN} AND NOT EXISTS ({members});
            INSERT INTO routine_assign SELECT id, NULL FROM clusters
            WHERE id IN {GIVEN} AND person_id IS NOT NULL AND NOT EXISTS ({members} AND status = 'confirmed')""",
        given(sources),
    )
    return cluster


@contextmanager
def _recording(db: apsw.Connection) -> Iterator[list[Change]]:
    """A list that holds, once the block has ended, each row that differs from how the block found it."""
    seen: dict[tuple[str, Values], Change] = {}

    def note(update: apsw.PreUpdate) -> None:
        if table := TABLES.get(update.table_name):
            old, new, width = update.old, update.new, len(table.columns)
            old, new = old and old[:width], new and new[:width]
            if old != new:
                change = Change(update.table_name, old, new)
                place = change.table, change.key
                seen[place] = change._replace(old=seen[place].old) if place in seen else change

    changes: list[Change] = []
    db.preupdate_hook(note)
    try:
        yield changes
    finally:
        db.preupdate_hook(None)
    changes += [change for change in seen.values() if change.old != change.new]


def _of_surviving_faces(db: apsw.Connection, changes: list[Change]) -> list[Change]:
    faces = {face for change in changes for face in change.faces()}
    gone = set(column(db, f"SELECT value FROM {GIVEN} WHERE value NOT IN (SELECT id FROM faces)", given(faces)))
    return [change for change in changes if not change.faces() & gone] if gone else changes


def _take_back(db: apsw.Connection, changes: list[Change], summary: str) -> tuple[str, ...]:
    decided = [change for change in changes if change.table in _DECIDED]
    for change in decided:
        if _current(db, change) != change.new:
            what = f"{'person' if change.table == 'people' else 'face'} {change.key[0]}"
            raise ConflictError(_refusal(summary, f"another program has since changed {change.table} for {what}"))
    created = [change for change in decided if change.table == "people" and not change.old]
    try:
        with _recording(db) as effects:
            for change in sorted(set(decided) - set(created), key=_safe_order):
                _restore(db, change)
    except apsw.ConstraintError as error:
        raise ConflictError(_refusal(summary, f"a later change stands in the way ({error})")) from error
    for change in (*effects, *changes):
        if change.table in _KEPT_BY_TRIGGERS:
            _restore(db, change._replace(new=_current(db, change)))
    _overrule_sidecars(db, [change.key[0] for change in decided if change.table == "confirmations" and not change.old])
    _move_back(db, [change for change in changes if change.table == "suggestions"])
    return tuple(notice for change in created if (notice := _remove_unless_used(db, change)))


def _overrule_sidecars(db: apsw.Connection, face_ids: list[int]) -> None:
    """A name that is taken back may have been written to a sidecar, which must not bring it in again."""
    db.execute(
        f"""INSERT INTO unconfirmed_faces SELECT faces.id FROM faces JOIN images ON images.id = image_id
            WHERE faces.id IN {GIVEN} AND sidecar_stamp IS NOT NULL ON CONFLICT DO NOTHING""",
        given(face_ids),
    )


def _refusal(summary: str, cause: str) -> str:
    return f'cannot undo "{summary}": {cause}. To leave it standing and go on, pass discard=True (--discard)'


def _safe_order(change: Change) -> tuple[bool, bool, bool, Values, str]:
    """People first, then deletions, updates and insertions, so that no step contradicts a row still to be undone."""
    return change.table != "people", change.old is not None, change.new is None, change.key, change.table


def _matching(change: Change) -> str:
    return " AND ".join(f"{name} = ?" for name in TABLES[change.table].columns[: len(change.key)])


def _current(db: apsw.Connection, change: Change) -> Values | None:
    query = f"SELECT {', '.join(TABLES[change.table].columns)} FROM {change.table} WHERE {_matching(change)}"
    return next(iter(db.execute(query, change.key).fetchall()), None)


def _restore(db: apsw.Connection, change: Change) -> None:
    table, old, new = change
    columns, marks = ", ".join(TABLES[table].columns), ", ".join("?" * len(TABLES[table].columns))
    if old == new:
        return
    if old is None or (new and table == "face_pairs"):
        db.execute(f"DELETE FROM {table} WHERE {_matching(change)}", change.key)
        new = None
    if old and new:
        db.execute(f"UPDATE {table} SET ({columns}) = ({marks}) WHERE {_matching(change)}", old + change.key)
    elif old:
        db.execute(f"INSERT INTO {table} ({columns}) VALUES ({marks})", old)


def _move_back(db: apsw.Connection, changes: list[Change]) -> None:
    homes = defaultdict(list)
    for change in changes:
        if change.old and _current(db, change) == change.new:
            homes[change.old[1]].append(change.old[0])
    for cluster, face_ids in homes.items():
        move_faces(db, face_ids, cluster)


def _remove_unless_used(db: apsw.Connection, creation: Change) -> str | None:
    used = "SELECT name FROM people WHERE id = ?1 AND (EXISTS (SELECT 1 FROM confirmations WHERE person_id = ?1)"
    if name := db.execute(f"{used} OR EXISTS (SELECT 1 FROM rejections WHERE person_id = ?1))", creation.key).get:
        return f"{name} stays, because an import or another program has since used this person."
    _restore(db, creation)
    return None
