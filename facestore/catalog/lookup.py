"""From what a caller passes (names, ids, dates) to what the tables hold."""

from __future__ import annotations

import json
import os
import unicodedata
from collections.abc import Iterable
from datetime import date, datetime
from numbers import Integral, Real
from typing import Any, TypeAlias
from uuid import UUID

import apsw

from facestore.catalog.rows import ImageId
from facestore.common.words import fold, sample
from facestore.errors import InputError, NotFoundError

MAX_NAME_LENGTH = 200
MAX_PATH_LENGTH = 4096
Ids: TypeAlias = Any  # one int, an iterable of them or a numpy array
Person: TypeAlias = str | int  # a name or an id
Key: TypeAlias = str | int | UUID  # the app's own id for a face or an image
Image: TypeAlias = Key | os.PathLike[str]  # a path, the app's key or an ImageId

GIVEN = "(SELECT value FROM json_each(:ids))"
"""A list of values inside a statement; bind it with `given`."""

_FOLDED = "INSERT INTO folded_names (person_id, folded) VALUES (?, ?)"


def given(ids: Iterable[Any], **others: Any) -> dict[str, Any]:
    return {"ids": json.dumps(list(ids)), **others}


def column(db: apsw.Connection, query: str, parameters: Any = ()) -> list[Any]:
    return [row[0] for row in db.execute(query, parameters).fetchall()]


def whole_number(value: Any, what: str) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or not 0 <= int(value) < 2**63:
        raise InputError(f"{what} must be a whole number from 0, not {value!r:.60}")
    return int(value)


def checked_confidence(value: Any) -> float:
    if not isinstance(value, Real) or value < 0 or not value <= 1:
        raise InputError(f"min_confidence is a probability from 0 to 1, not {value!r:.60}")
    return float(value)


def several(values: Any) -> list[Any]:
    """One value, an iterable or a numpy array, as a list of plain values."""
    values = values.tolist() if hasattr(values, "tolist") else values
    return list(values) if isinstance(values, Iterable) and not isinstance(values, str | bytes) else [values]


def find_faces(db: apsw.Connection, face_ids: Ids) -> list[int]:
    """The ids in their order, each once. All must exist."""
    ids = list(dict.fromkeys(whole_number(value, "a face id") for value in several(face_ids)))
    if missing := column(db, f"SELECT value FROM {GIVEN} WHERE value NOT IN (SELECT id FROM faces)", given(ids)):
        raise NotFoundError(f"no face has the id {sample(missing)}")
    return ids


def find_cluster(db: apsw.Connection, cluster: int) -> tuple[int, int | None]:
    """A cluster's id and its person's."""
    found = db.execute("SELECT id, person_id FROM clusters WHERE id = ?", [whole_number(cluster, "a cluster id")]).get
    if found is None:
        raise NotFoundError(f"no cluster has the id {cluster}; a regroup may have replaced it")
    return found[0], found[1]


def clean_name(name: Any) -> str:
    if not isinstance(name, str):
        raise InputError(f"a name is text, not {name!r:.60}")
    name = unicodedata.normalize("NFC", name.strip())
    if not 1 <= len(name) <= MAX_NAME_LENGTH:
        raise InputError(f"a name has 1 to {MAX_NAME_LENGTH} characters, not {len(name):,}")
    return _storable(name, "a name")


def people_named(db: apsw.Connection, name: str) -> list[int]:
    """The ids of the people of that name, rising. SQL cannot fold a name, so other clients' are folded here."""
    wanted, unfolded = fold(name), []
    if db.execute("SELECT (SELECT count(*) FROM people) <> (SELECT count(*) FROM folded_names)").get:
        query = "SELECT id, name FROM people WHERE id NOT IN (SELECT person_id FROM folded_names)"
        unfolded = [(person, fold(known)) for person, known in db.execute(query)]
    found = column(db, "SELECT person_id FROM folded_names WHERE folded = ?", [wanted])
    if unfolded and db.txn_state("main") == apsw.SQLITE_TXN_WRITE:
        db.executemany(_FOLDED, unfolded)
    return sorted(found + [person for person, folded in unfolded if folded == wanted])


def find_person(db: apsw.Connection, person: Person, create: bool = False) -> int:
    """The id of the one person with that name or id. `create` makes a person of a new name."""
    if not isinstance(person, str):
        person_id = whole_number(person, "a person is a name or an id, which")
        if not db.execute("SELECT 1 FROM people WHERE id = ?", [person_id]).get:
            raise NotFoundError(f"no person has the id {person_id}")
        return person_id
    name = clean_name(person)
    ids = people_named(db, name)
    if len(ids) > 1:
        raise InputError(f"{len(ids)} people are named {name}: give one of the ids {', '.join(map(str, ids))}")
    if not ids and not create:
        raise NotFoundError(f"no person is named {name}")
    return ids[0] if ids else insert_person(db, name)


def insert_person(db: apsw.Connection, name: str) -> int:
    db.execute("INSERT INTO people (name) VALUES (?)", [name])
    person_id = db.last_insert_rowid()
    db.execute(_FOLDED, [person_id, fold(name_of(db, person_id))])  # as stored: a trigger of an app's may change it
    return person_id


def name_of(db: apsw.Connection, person_id: int) -> str:
    return str(db.execute("SELECT name FROM people WHERE id = ?", [person_id]).get)


def identifier(value: Any, what: str) -> str:
    """A path or an app's key as the text that stands for it. 17 and "17" are one key."""
    if not isinstance(value, str):
        if isinstance(value, ImageId):
            raise InputError(f"{what} cannot be the catalog's id of an image, {value}: give the row's path")
        if isinstance(value, UUID):
            return str(value)
        if isinstance(value, int | Integral) and not isinstance(value, bool):
            return str(int(value))
        if not isinstance(value, os.PathLike):
            raise InputError(f"{what} is text or a whole number, or a UUID, not {value!r:.60}")
        value = os.fsdecode(value)
    if not 1 <= len(value) <= MAX_PATH_LENGTH:
        raise InputError(f"{what} has 1 to {MAX_PATH_LENGTH:,} characters, not {len(value):,}")
    return _storable(value, what)


def are_identifiers(values: list[Any]) -> bool:
    """Whether all are text that is not blank and that `identifier` leaves as it is. Far quicker than asking it."""
    if set(map(type, values)) != {str} or not all(map(str.strip, values)):
        return False
    return max(map(len, values)) <= MAX_PATH_LENGTH and _is_storable("".join(values))


def iso_time(value: Any, what: str) -> str:
    """A date, or a date and time, in the ISO 8601 form that SQLite reads."""
    text = value.isoformat() if isinstance(value, date) else value
    try:
        text = text.strip()
        moment = date.fromisoformat(text) if len(text) <= 10 else datetime.fromisoformat(text)
    except (AttributeError, TypeError, ValueError):
        raise InputError(f"{what} is an ISO 8601 date or time, such as 2019-07-14, not {value!r:.60}") from None
    offset = moment.utcoffset() if isinstance(moment, datetime) else None
    if isinstance(moment, datetime) and offset and (offset.seconds % 60 or abs(offset.total_seconds()) > 14 * 3600):
        moment = moment.replace(tzinfo=None)  # SQLite reads no such offset, and the local time is what counts
    return moment.isoformat()


def _storable(text: str, what: str) -> str:
    if not _is_storable(text):
        raise InputError(f"{what} must be valid Unicode with no NUL character, unlike {text!r:.80}")
    return str(text)


def _is_storable(text: str) -> bool:
    try:
        return b"\0" not in text.encode()
    except UnicodeEncodeError:
        return False
