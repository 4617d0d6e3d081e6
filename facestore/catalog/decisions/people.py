"""Decisions about people."""

from __future__ import annotations

from datetime import date

from facestore.catalog.decisions.faces import withdraw_splits
from facestore.catalog.decisions.history import deciding
from facestore.catalog.file.connection import Database
from facestore.catalog.lookup import (
    Person,
    clean_name,
    column,
    find_person,
    insert_person,
    iso_time,
    name_of,
    people_named,
)
from facestore.catalog.results import Decision
from facestore.common.words import counted, sample
from facestore.errors import ConflictError

_CONTRADICTED = """
    SELECT face_id FROM rejections JOIN confirmations USING (face_id)
    WHERE rejections.person_id IN (:source, :target) AND confirmations.person_id IN (:source, :target)"""
_MERGE = """
    INSERT INTO rejections SELECT face_id, :target FROM rejections WHERE person_id = :source ON CONFLICT DO NOTHING;
    INSERT INTO former_names SELECT :target, name FROM former_names WHERE person_id = :source
        UNION SELECT :target, name FROM people WHERE id = :source ON CONFLICT DO NOTHING;
    UPDATE people SET born = (SELECT born FROM people WHERE id = :source) WHERE id = :target AND born IS NULL;
    UPDATE confirmations SET person_id = :target WHERE person_id = :source;
    DELETE FROM people WHERE id = :source"""


def add_person(file: Database, name: str) -> Decision:
    name = clean_name(name)
    with deciding(file, "add_person") as draft:
        draft.person_id = insert_person(draft.db, name)
        draft.summary = f"Added {name} as person {draft.person_id}."
    return draft.result


def rename(file: Database, person: Person, name: str) -> Decision:
    name = clean_name(name)
    with deciding(file, "rename") as draft:
        draft.person_id = find_person(draft.db, person)
        draft.summary = f"Renamed {name_of(draft.db, draft.person_id)} to {name}."
        draft.db.execute("UPDATE people SET name = ? WHERE id = ?", [name, draft.person_id])
        if len(namesakes := people_named(draft.db, name)) > 1:
            draft.summary += f" People {sample(namesakes)} now share that name; merge them if they are one."
    return draft.result


def merge(file: Database, person: Person, into: Person) -> Decision:
    with deciding(file, "merge") as draft:
        db = draft.db
        source, target = find_person(db, person), find_person(db, into)
        draft.from_person_id, draft.person_id, both = source, target, {"source": source, "target": target}
        if source != target:
            withdraw_splits(db, source, target)
            if faces := column(db, _CONTRADICTED, both):
                raise ConflictError(
                    f"face {sample(faces)} is confirmed as one of {name_of(db, source)} and {name_of(db, target)}"
                    " and rejected as the other: confirm or reject it as the other too, then merge"
                )
            draft.summary = f"Merged {name_of(db, source)} into {name_of(db, target)}."
            db.execute(_MERGE, both)
    return draft.result


def hide(file: Database, person: Person, hidden: bool) -> Decision:
    with deciding(file, "hide") as draft:
        draft.person_id = find_person(draft.db, person)
        draft.db.execute("UPDATE people SET hidden = ? WHERE id = ?", [bool(hidden), draft.person_id])
        draft.summary = f"{'Hid' if hidden else 'Stopped hiding'} {name_of(draft.db, draft.person_id)}."
    return draft.result


def set_birth_date(file: Database, person: Person, born: str | date | None) -> Decision:
    day = None if born is None else iso_time(born, "a birth date")[:10]
    with deciding(file, "set_birth_date") as draft:
        draft.person_id = find_person(draft.db, person)
        draft.db.execute("UPDATE people SET born = ? WHERE id = ?", [day, draft.person_id])
        draft.summary = f"Set the birth date of {name_of(draft.db, draft.person_id)} to {day or 'unknown'}."
    return draft.result


def delete_person(file: Database, person: Person) -> Decision:
    with deciding(file, "delete_person") as draft:
        draft.person_id = find_person(draft.db, person)
        count = draft.db.execute("SELECT count(*) FROM confirmations WHERE person_id = ?", [draft.person_id]).get
        draft.summary = f"Deleted {name_of(draft.db, draft.person_id)} and {counted(count, 'confirmation')}."
        draft.db.execute("DELETE FROM people WHERE id = ?", [draft.person_id])
    return draft.result
