"""Neighbour queries, and keeping their index up to date.

The modules that do the work import numpy, so they are imported only once there is work to do.
"""

from __future__ import annotations

from numbers import Integral
from typing import Any

import apsw

from facestore.catalog.file.connection import Database
from facestore.catalog.lookup import Person, find_person
from facestore.catalog.rows import Rows
from facestore.errors import InputError
from facestore.records import STATUSES

MAX_NEIGHBOURS = 4096
_TOLERABLE_LAG = 200  # stale vectors are compared one by one, which costs less than a write while they are few


class Neighbours(Database):
    def neighbours(
        self,
        face_or_vector: Any,
        k: int = 10,
        person: Person | None = None,
        status: str | None = None,
        exact: bool = False,
    ) -> Rows:
        """The k most similar faces, best first, without the face itself. `person` and `status` choose among which.

        `exact` compares every vector instead of asking the index, which now and then misses a distant neighbour.
        """
        if isinstance(k, bool) or not isinstance(k, Integral) or not 1 <= k <= MAX_NEIGHBOURS:
            raise InputError(f"k must be a whole number from 1 to {MAX_NEIGHBOURS}, not {k!r}")
        if status is not None and status not in STATUSES:
            raise InputError(f"status must be one of {', '.join(STATUSES)}, not {status!r}")
        from facestore.catalog.neighbours.search import search

        with self._reading() as db:
            lag = _lag(db)
        if lag > _TOLERABLE_LAG and not self._in_transaction():
            self._take_in_outside_writes()
        with self._reading() as db:
            person_id = None if person is None else find_person(db, person)
            return search(db, face_or_vector, int(k), person_id, status, exact)

    def _before_commit(self, db: apsw.Connection) -> None:
        if not (lag := _lag(db)):
            return
        from facestore.catalog.neighbours import index

        try:
            index.update(db, lag)
        except apsw.SQLError:  # the index is damaged, which must not stand in the way of the write
            self._require_unbroken(db)
            index.rebuild(db)


def _lag(db: apsw.Connection) -> int:
    return int(db.execute("SELECT count(*) FROM stale_vectors").get)
