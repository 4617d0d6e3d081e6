"""Marks: decisions that two sets of faces are one person, or are not. Each gives way to a later decision."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

import apsw

from facestore.catalog.decisions.history import Draft
from facestore.catalog.lookup import GIVEN, column, given


class StoredMark(NamedTuple):
    id: int
    verdict: str
    person_id: int | None
    inferred: bool
    one: set[int]
    other: set[int]


def add_mark(
    db: apsw.Connection,
    verdict: str,
    one: Collection[int],
    other: Collection[int],
    person_id: int | None = None,
    inferred: bool = False,
) -> None:
    """Store a mark, unless the same one stands. `person_id` is who the `other` faces are."""
    wanted = verdict, person_id, inferred, set(one), set(other)
    mirrored = wanted if verdict == "detached" or person_id else (*wanted[:3], set(other), set(one))
    if any(mark[1:] in (wanted, mirrored) for mark in marks_of(db, one, f"verdict = '{verdict}'")):
        return
    db.execute("INSERT INTO marks (verdict, person_id, inferred) VALUES (?, ?, ?)", [verdict, person_id, inferred])
    mark_id = db.last_insert_rowid()
    for side, faces in (2, other), (1, one):
        insert = f"INSERT INTO marked_faces (mark_id, face_id, side) SELECT :mark, value, :side FROM {GIVEN}"
        db.execute(insert, given(sorted(faces), mark=mark_id, side=side))


def marks_of(db: apsw.Connection, face_ids: Iterable[int], condition: str) -> Iterator[StoredMark]:
    """The marks that hold any of these faces and meet a condition, oldest first."""
    query = f"""SELECT id, verdict, person_id, inferred FROM marks
                WHERE id IN (SELECT mark_id FROM marked_faces WHERE face_id IN {GIVEN}) AND {condition} ORDER BY id"""
    side = "SELECT face_id FROM marked_faces WHERE mark_id = ? AND side = ?"
    for mark_id, verdict, person_id, inferred in list(db.execute(query, given(face_ids))):
        one, other = (set(column(db, side, [mark_id, number])) for number in (1, 2))
        yield StoredMark(mark_id, verdict, person_id, bool(inferred), one, other)


def withdraw_faces(db: apsw.Connection, mark: StoredMark, face_ids: set[int]) -> None:
    """Take faces out of a mark. A mark that is left saying nothing goes."""
    if mark.one <= face_ids or (mark.other <= face_ids and mark.person_id is None):
        db.execute("DELETE FROM marks WHERE id = ?", [mark.id])
    else:
        query = f"DELETE FROM marked_faces WHERE mark_id = :mark AND face_id IN {GIVEN}"
        db.execute(query, given(face_ids, mark=mark.id))


def unite(draft: Draft, face_ids: Collection[int], *people: int) -> None:
    """Withdraw what earlier marks say against these faces, and these people, all being one person."""
    db, said = draft.db, set(face_ids)
    for mark in marks_of(db, said, "verdict <> 'same'"):
        query = f"SELECT face_id, confirmed FROM mark_places WHERE mark_id = :mark AND person_id IN {GIVEN}"
        theirs = dict(db.execute(query, given(people, mark=mark.id)))
        certain = said | {face for face, confirmed in theirs.items() if confirmed}
        if leaving := _overruled(mark, certain, said | theirs.keys(), people):
            withdraw_faces(db, mark, leaving)
            if not mark.inferred:
                what = "an earlier detaching" if mark.verdict == "detached" else "an earlier mark of different people"
                draft.overrule(what, leaving)


def part(draft: Draft, one: Collection[int], other: Collection[int]) -> None:
    """Withdraw the faces of `one` from the earlier marks that make them one person with faces of `other`."""
    for mark in marks_of(draft.db, one, "verdict = 'same'"):
        faces = mark.one | mark.other
        if not faces.isdisjoint(other):
            withdraw_faces(draft.db, mark, leaving := faces.intersection(one))
            draft.overrule("an earlier mark of one person", leaving)


def _overruled(mark: StoredMark, certain: set[int], shown: set[int], people: tuple[int, ...]) -> set[int]:
    """The faces that must leave a mark of difference, so that it loses no more than the later decision contradicts.

    `certain` are the faces of that decision with the people's confirmed faces, and `shown` adds their suggested ones.
    """
    one = len(mark.one & shown) / max(len(mark.one), 1)  # the share of each side that is now the one person
    other = 1.0 if mark.person_id in people else len(mark.other & shown) / max(len(mark.other), 1)
    if not one or not other:
        return set()
    if mark.inferred and len(people) > 1:  # a merge ends what a split inferred
        return mark.one
    if min(one, other) > 0.5:  # both sides are that person
        return mark.one & shown if mark.verdict == "detached" else mark.one
    smaller = mark.one if one <= other else mark.other
    return smaller & certain
