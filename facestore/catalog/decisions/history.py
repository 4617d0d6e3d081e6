"""The record of decisions, and undo.

SQLite reports each row that a decision changes, so a decision is plain SQL and needs no inverse of its own. Undo puts
those rows back, provided that they are as the decision left them. Imports and removals are not decisions and are never
undone: undo passes over faces that are gone, and keeps a person whom a later import or another program has used.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

import apsw

from facestore.catalog.decisions import showing
from facestore.catalog.decisions.changes import (
    DECIDED,
    KEPT_BY_TRIGGERS,
    OF_SIDECARS,
    TABLES,
    Change,
    Effects,
    Values,
    current,
    recording,
    restore,
)
from facestore.catalog.file.connection import Database
from facestore.catalog.lookup import GIVEN, column, given, whole_number
from facestore.catalog.results import Decision
from facestore.catalog.rows import Rows, fetch, insert_rows
from facestore.common.words import counted, sample
from facestore.errors import ConflictError, NotFoundError


@dataclass
class Draft:
    """A decision being made. Its block fills in the summary, and `result` is there once the block has ended."""

    db: apsw.Connection
    summary: str = ""
    person_id: int | None = None
    from_person_id: int | None = None
    face_ids: Collection[int] = ()  # the faces that it is said of; any other that it leaves alone is reported
    overruled: dict[str, set[int]] = field(default_factory=dict)
    notices: list[str] = field(default_factory=list)
    result: Decision = Decision("")  # noqa: RUF009

    def overrule(self, what: str, face_ids: Collection[int]) -> None:
        """Note for the reply that an earlier decision no longer holds for these faces."""
        if face_ids:
            self.overruled.setdefault(what, set()).update(face_ids)


def history(file: Database, limit: int | None) -> Rows:
    with file.reading() as db:
        count = -1 if limit is None else whole_number(limit, "limit")
        return fetch(db, "SELECT id, made, action, summary FROM history ORDER BY id DESC LIMIT ?", [count])


def undo(file: Database, discard: bool, history_id: int | None) -> Decision:
    with file.writing() as db:
        latest = db.execute("SELECT id, summary, person_id FROM history ORDER BY id DESC LIMIT 1").get
        if latest is None:
            raise NotFoundError("there is nothing to undo")
        entry, summary, person_id = latest
        if history_id is not None and whole_number(history_id, "a history id") != entry:
            raise ConflictError(f'nothing was undone: the latest decision is {entry}, "{summary}", not {history_id}')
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
        with recording(db) as effects:
            yield draft
        if not any(change.table in DECIDED for change in effects.changes):
            draft.result = Decision("Nothing changed.", None, draft.person_id)
            return
        db.execute(
            "INSERT INTO history (action, summary, person_id, from_person_id) VALUES (?, ?, ?, ?)",
            [action, draft.summary, draft.person_id, draft.from_person_id],
        )
        entry = db.last_insert_rowid()
        rows = [(entry, *change.as_stored()) for change in effects.changes]
        insert_rows(db, "history_rows", ["history_id", "table_name", "old_row", "new_row"], rows)
        draft.result = Decision(draft.summary, entry, draft.person_id, tuple(_notices(draft, effects)))


def last_confirmation_notices(db: apsw.Connection, people: Iterable[int]) -> tuple[str, ...]:
    """A sentence for each of these people who now has no confirmed face."""
    query = f"""SELECT name FROM people WHERE id IN {GIVEN}
                AND NOT EXISTS (SELECT 1 FROM confirmations WHERE person_id = people.id)"""
    return tuple(
        f"That took the last confirmation of {name}, who will not be suggested until a face is confirmed."
        for name in column(db, query, given(people))
    )


def _notices(draft: Draft, effects: Effects) -> Iterator[str]:
    """What a decision overruled, and which faces it cost."""
    yield from draft.notices
    for what, faces in draft.overruled.items():
        yield f"That overrules {what}: face {sample(sorted(faces))}."
    bystanders = effects.no_longer_as_shown.difference(draft.face_ids)
    query = f"""SELECT face_id FROM suggestions WHERE face_id IN {GIVEN} AND status = 'withheld'
                AND face_id NOT IN (SELECT face_id FROM confirmations)
                AND face_id NOT IN (SELECT face_id FROM ignored_faces) ORDER BY 1"""
    if lost := column(draft.db, query, given(bystanders)):
        yield f"It rules out {counted(len(lost), 'other face')}, now alone: face {sample(lost)}."
    losers = {change.old[1] for change in effects.changes if change.table == "confirmations" and change.old}
    yield from last_confirmation_notices(draft.db, losers)


def _of_surviving_faces(db: apsw.Connection, changes: list[Change]) -> list[Change]:
    """The changes without those of faces that are gone. A person's cover goes with its face."""
    faces = {face for change in changes for face in change.faces() | change.values("cover_face_id")} - {None}
    gone = set(column(db, f"SELECT value FROM {GIVEN} WHERE value NOT IN (SELECT id FROM faces)", given(faces)))

    def uncovered(person: Values | None) -> Values | None:
        return (*person[:-1], None) if person and person[-1] in gone else person

    return [
        change._replace(old=uncovered(change.old), new=uncovered(change.new)) if change.table == "people" else change
        for change in changes
        if not change.faces() & gone
    ]


def _take_back(db: apsw.Connection, changes: list[Change], summary: str) -> tuple[str, ...]:
    decided = sorted((change for change in changes if change.table in DECIDED), key=_safe_order)
    for change in decided:
        if current(db, change) != change.new:
            what = f"face {min(change.faces())}" if change.faces() else f"id {change.key[0]}"
            raise ConflictError(_refusal(summary, f"another program has since changed {change.table} for {what}"))
    created = [change for change in decided if change.table == "people" and not change.old]
    restored = [change for change in decided if change.table != "people" or change.old]
    try:
        with recording(db) as effects:
            for _ in range(2):  # twice, since a trigger of an app's own may change a row that was put back
                restore(db, restored)
    except apsw.ConstraintError as error:
        raise ConflictError(_refusal(summary, f"a later change stands in the way ({error})")) from error
    restore(db, [change for change in (*effects.changes, *changes) if change.table in KEPT_BY_TRIGGERS])
    restore(db, [change for change in changes if change.table in OF_SIDECARS and current(db, change) == change.new])
    _overrule_sidecars(db, [change.key[0] for change in decided if change.table == "confirmations" and not change.old])
    _show_as_before(db, changes)
    return tuple(notice for change in created if (notice := _remove_unless_used(db, change)))


def _overrule_sidecars(db: apsw.Connection, face_ids: list[int]) -> None:
    """A name that is taken back may have been written to a sidecar, which must not bring it in again."""
    db.execute(
        f"""INSERT INTO unconfirmed_faces (face_id) SELECT faces.id FROM faces JOIN images ON images.id = faces.image_id
            WHERE faces.id IN {GIVEN} AND sidecar_stamp IS NOT NULL ON CONFLICT DO NOTHING""",
        given(face_ids),
    )


def _refusal(summary: str, cause: str) -> str:
    return f'cannot undo "{summary}": {cause}. To leave it standing and go on, pass discard=True (--discard)'


def _safe_order(change: Change) -> tuple[bool, bool, bool, int, Values]:
    """People first, then deletions, updates and insertions, so that no step contradicts a row still to be undone.

    Rows are inserted after those that they depend on, and deleted before them.
    """
    rank = list(TABLES).index(change.table)
    return change.table != "people", bool(change.old), not change.new, rank if change.old else -rank, change.key


def _show_as_before(db: apsw.Connection, changes: list[Change]) -> None:
    """Move faces back to their clusters, and give the clusters back what they were."""
    homes = defaultdict(list)
    for change in changes:
        if change.table == "suggestions" and change.old and current(db, change) == change.new:
            homes[change.old[1]].append(change.old[0])
    for cluster, face_ids in homes.items():
        showing.move_faces(db, face_ids, cluster)
    for change in changes:
        if change.table == "clusters" and change.old:
            cluster, person_id, ignored = change.old
            if person_id:
                showing.show_as(db, cluster, person_id)
            elif ignored:
                showing.show_as_ignored(db, cluster)
            elif current(db, change) == change.new:
                showing.show_by_the_rules(db, cluster)


def _remove_unless_used(db: apsw.Connection, creation: Change) -> str | None:
    query = """SELECT name, EXISTS (SELECT 1 FROM confirmations WHERE person_id = people.id)
                            OR EXISTS (SELECT 1 FROM rejections WHERE person_id = people.id) FROM people WHERE id = ?"""
    name, used = db.execute(query, creation.key).get or (None, False)
    if not used:
        with suppress(apsw.ConstraintError):  # a table of an app's own may refer to the person
            restore(db, [creation])
            return None
    return f"{name} stays, because an import or another program has since used this person."
