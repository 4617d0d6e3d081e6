"""Decisions about single faces. The schema's triggers show each one in the views at once."""

from __future__ import annotations

import apsw

from facestore.catalog.decisions.history import deciding
from facestore.catalog.decisions.pairs import hand_on_pairs, withdraw_differences
from facestore.catalog.file.connection import Database
from facestore.catalog.lookup import GIVEN, Ids, Person, find_faces, find_person, given, name_of
from facestore.catalog.results import Decision
from facestore.common.words import counted


def confirm(file: Database, face_ids: Ids, person: Person) -> Decision:
    with deciding(file, "confirm") as draft:
        if ids := find_faces(draft.db, face_ids):
            draft.person_id = find_person(draft.db, person, create=True)
            confirm_faces(draft.db, ids, draft.person_id)
            draft.summary = f"Confirmed {counted(len(ids), 'face')} as {name_of(draft.db, draft.person_id)}."
    return draft.result


def unconfirm(file: Database, face_ids: Ids) -> Decision:
    with deciding(file, "unconfirm") as draft:
        ids = given(find_faces(draft.db, face_ids))
        draft.db.execute(f"DELETE FROM confirmations WHERE face_id IN {GIVEN}", ids)
        draft.summary = f"Unconfirmed {counted(draft.db.changes(), 'face')}."
    return draft.result


def reject(file: Database, face_ids: Ids, person: Person) -> Decision:
    with deciding(file, "reject") as draft:
        ids = find_faces(draft.db, face_ids)
        draft.person_id = find_person(draft.db, person)
        reject_faces(draft.db, ids, draft.person_id)
        draft.summary = f"Rejected {counted(len(ids), 'face')} as {name_of(draft.db, draft.person_id)}."
    return draft.result


def ignore(file: Database, face_ids: Ids) -> Decision:
    with deciding(file, "ignore") as draft:
        ids = find_faces(draft.db, face_ids)
        ignore_faces(draft.db, ids)
        draft.summary = f"Ignored {counted(len(ids), 'face')}."
    return draft.result


def unignore(file: Database, face_ids: Ids) -> Decision:
    with deciding(file, "unignore") as draft:
        ids = given(find_faces(draft.db, face_ids))
        draft.db.execute(f"DELETE FROM ignored_faces WHERE face_id IN {GIVEN}", ids)
        draft.summary = f"Stopped ignoring {counted(draft.db.changes(), 'face')}."
    return draft.result


def confirm_faces(db: apsw.Connection, ids: list[int], person_id: int) -> None:
    """Confirm faces, and drop the earlier decisions that say the opposite."""
    withdraw_differences(db, ids, person_id)
    db.execute(
        f"""DELETE FROM ignored_faces WHERE face_id IN {GIVEN};
            DELETE FROM rejections WHERE face_id IN {GIVEN} AND +person_id = :person;
            INSERT INTO confirmations SELECT value, :person FROM {GIVEN} WHERE true
                ON CONFLICT DO UPDATE SET person_id = :person""",
        given(ids, person=person_id),
    )


def reject_faces(db: apsw.Connection, ids: list[int], person_id: int) -> None:
    db.execute(
        f"""DELETE FROM confirmations WHERE face_id IN {GIVEN} AND +person_id = :person;
            INSERT INTO rejections SELECT value, :person FROM {GIVEN} WHERE true ON CONFLICT DO NOTHING""",
        given(ids, person=person_id),
    )


def withdraw_splits(db: apsw.Connection, person_id: int, other_id: int | None, ids: list[int] | None = None) -> None:
    """Drop the rejections by which splits keep a person apart from another, or with None from unnamed clusters."""
    db.execute(
        f"""DELETE FROM rejections WHERE (:all OR face_id IN {GIVEN}) AND (face_id, person_id) IN (
                SELECT new_row ->> 0, new_row ->> 1 FROM history CROSS JOIN history_rows ON history_id = history.id
                WHERE action IN ('apply_split', 'detach') AND table_name = 'rejections'
                  AND (history.person_id, coalesce(from_person_id, 0)) IN (VALUES (:one, :other), (:other, :one)))""",
        given(ids or (), all=ids is None, one=person_id, other=other_id or 0),
    )


def ignore_faces(db: apsw.Connection, ids: list[int]) -> None:
    hand_on_pairs(db, ids)
    db.execute(
        f"""DELETE FROM confirmations WHERE face_id IN {GIVEN};
            INSERT INTO ignored_faces SELECT value FROM {GIVEN} WHERE true ON CONFLICT DO NOTHING""",
        given(ids),
    )
