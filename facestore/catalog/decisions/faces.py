"""Decisions about single faces. Triggers show each one in the views at once."""

from __future__ import annotations

from facestore.catalog.decisions.history import Draft, deciding
from facestore.catalog.decisions.marks import unite
from facestore.catalog.file.connection import Database
from facestore.catalog.lookup import GIVEN, Ids, Person, column, find_faces, find_person, given, name_of
from facestore.catalog.results import Decision
from facestore.common.words import counted, sample


def confirm(file: Database, face_ids: Ids, person: Person) -> Decision:
    with deciding(file, "confirm") as draft:
        if ids := find_faces(draft.db, face_ids):
            draft.person_id = find_person(draft.db, person, create=True)
            _affirm(draft, ids, draft.person_id)
            confirm_faces(draft, ids, draft.person_id)
            draft.summary = f"Confirmed {counted(len(ids), 'face')} as {name_of(draft.db, draft.person_id)}."
    return draft.result


def unconfirm(file: Database, face_ids: Ids) -> Decision:
    with deciding(file, "unconfirm") as draft:
        draft.face_ids = find_faces(draft.db, face_ids)
        draft.db.execute(f"DELETE FROM confirmations WHERE face_id IN {GIVEN}", given(draft.face_ids))
        draft.summary = f"Unconfirmed {counted(draft.db.changes(), 'face')}."
    return draft.result


def reject(file: Database, face_ids: Ids, person: Person) -> Decision:
    with deciding(file, "reject") as draft:
        draft.face_ids = find_faces(draft.db, face_ids)
        draft.person_id = find_person(draft.db, person)
        withdraw(draft, "confirmations", "+person_id = :person", draft.face_ids, draft.person_id)
        draft.db.execute(
            f"""INSERT INTO rejections (face_id, person_id) SELECT value, :person FROM {GIVEN} WHERE true
                    ON CONFLICT DO NOTHING;
                UPDATE merged_faces SET fact = 'rejected by both' WHERE fact = 'rejected' AND face_id IN {GIVEN}
                    AND merge_id IN (SELECT id FROM merges WHERE person_id = :person)""",
            given(draft.face_ids, person=draft.person_id),
        )
        draft.summary = f"Rejected {counted(len(draft.face_ids), 'face')} as {name_of(draft.db, draft.person_id)}."
    return draft.result


def confirm_faces(draft: Draft, ids: list[int], person_id: int) -> None:
    """Confirm faces, and withdraw the earlier decisions that say the opposite."""
    unite(draft, ids, person_id)
    withdraw(draft, "ignored_faces", "true", ids)
    withdraw(draft, "rejections", "+person_id = :person", ids, person_id)
    others = f"SELECT face_id FROM confirmations WHERE face_id IN {GIVEN} AND person_id NOT IN (:person, :source)"
    parameters = given(ids, person=person_id, source=draft.from_person_id or 0)
    draft.overrule(_EARLIER["confirmations"], column(draft.db, others, parameters))
    draft.db.execute(
        f"""INSERT INTO confirmations (face_id, person_id) SELECT value, :person FROM {GIVEN} WHERE true
            ON CONFLICT DO UPDATE SET person_id = :person""",
        parameters,
    )


_EARLIER = {
    "confirmations": "an earlier confirmation",
    "rejections": "an earlier rejection",
    "ignored_faces": "an earlier decision to ignore",
}


def withdraw(draft: Draft, table: str, condition: str, ids: Ids, person_id: int | None = None) -> None:
    """Delete these faces' rows that meet a condition, and say so in the reply."""
    query = f"DELETE FROM {table} WHERE face_id IN {GIVEN} AND {condition} RETURNING face_id"
    draft.overrule(_EARLIER[table], column(draft.db, query, given(ids, person=person_id)))


def _affirm(draft: Draft, ids: list[int], person_id: int) -> None:
    query = f"""INSERT INTO affirmations (face_id, person_id) SELECT face_id, person_id FROM doubtful_confirmations
                WHERE face_id IN {GIVEN} AND person_id = :person RETURNING face_id"""
    if affirmed := sorted(column(draft.db, query, given(ids, person=person_id))):
        draft.notices.append(f"No regroup will doubt this again: face {sample(affirmed)}.")
