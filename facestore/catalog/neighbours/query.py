"""Checking a neighbour query, and running it.

The search imports numpy, so it is imported only once there is work to do.
"""

from __future__ import annotations

from numbers import Integral
from typing import Any

from facestore.catalog.file.connection import Database
from facestore.catalog.lookup import Person, find_person
from facestore.catalog.neighbours.upkeep import count_stale
from facestore.catalog.rows import Rows
from facestore.errors import InputError
from facestore.records import STATUSES

MAX_NEIGHBOURS = 4096
_TOLERABLE_LAG = 200  # stale vectors are compared one by one, which costs less than a write while they are few


def neighbours(
    file: Database, face_or_vector: Any, k: int, person: Person | None, status: str | None, exact: bool
) -> Rows:
    if isinstance(k, bool) or not isinstance(k, Integral) or not 1 <= k <= MAX_NEIGHBOURS:
        raise InputError(f"k must be a whole number from 1 to {MAX_NEIGHBOURS}, not {k!r}")
    if status is not None and status not in STATUSES:
        raise InputError(f"status must be one of {', '.join(STATUSES)}, not {status!r}")
    from facestore.catalog.neighbours.search import search

    with file.reading() as db:
        lag = count_stale(db)
    if lag > _TOLERABLE_LAG and not file.in_transaction():
        file.catch_up()
    with file.reading() as db:
        person_id = None if person is None else find_person(db, person)
        return search(db, face_or_vector, int(k), person_id, status, exact)
