"""Decisions about people."""

from __future__ import annotations

from datetime import date

from facestore.catalog.decisions.faces import confirm_faces
from facestore.catalog.decisions.history import deciding
from facestore.catalog.file.connection import Database
from facestore.catalog.lookup import (
    Person,
    clean_name,
    column,
    find_faces,
    find_person,
    insert_person,
    iso_time,
    name_of,
    people_named,
    whole_number,
)
from facestore.catalog.results import Decision
from facestore.common.words import counted, sample
from facestore.errors import ConflictError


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


def set_cover(file: Database, person: Person, face_id: int | None) -> Decision:
    with deciding(file, "set_cover") as draft:
        db, draft.person_id = draft.db, find_person(draft.db, person)
        name = name_of(db, draft.person_id)
        draft.summary = f"Left the cover of {name} to facestore."
        if face_id is not None:
            (face_id,) = find_faces(db, whole_number(face_id, "a face id"))
            if column(db, "SELECT person_id FROM face_identities WHERE face_id = ?", [face_id]) != [draft.person_id]:
                raise ConflictError(f"face {face_id} does not belong to {name}: confirm it first")
            confirm_faces(draft, [face_id], draft.person_id)
            draft.summary = f"Made face {face_id} the cover of {name}."
        db.execute("UPDATE people SET cover_face_id = ? WHERE id = ?", [face_id, draft.person_id])
    return draft.result


def delete_person(file: Database, person: Person) -> Decision:
    with deciding(file, "delete_person") as draft:
        draft.person_id = find_person(draft.db, person)
        count = draft.db.execute("SELECT count(*) FROM confirmations WHERE person_id = ?", [draft.person_id]).get
        draft.summary = f"Deleted {name_of(draft.db, draft.person_id)} and {counted(count, 'confirmation')}."
        draft.db.execute("DELETE FROM people WHERE id = ?", [draft.person_id])
    return draft.result
