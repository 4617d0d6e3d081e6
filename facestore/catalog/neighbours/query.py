"""Checking a neighbour query, and running it.

The search imports numpy, so it is imported only once there is work to do.
"""

from __future__ import annotations

from numbers import Integral
from typing import Any

import apsw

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

    def answer(db: apsw.Connection) -> Rows:
        return search(db, face_or_vector, int(k), None if person is None else find_person(db, person), status, exact)

    with file.reading() as db:
        if count_stale(db) <= _TOLERABLE_LAG:
            return answer(db)
    if not file.in_transaction():
        file.catch_up()
    with file.reading() as db:
        return answer(db)
