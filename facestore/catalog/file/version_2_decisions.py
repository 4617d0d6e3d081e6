"""Turning the decisions of format version 1 into complete facts, together with their history.

Version 1 held a decision about clusters as a few pairs of faces, and only its history told a rejection that a split
inferred from the user's own, or an ignored cluster from single faces.
"""

from __future__ import annotations

import json
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import apsw

Row = tuple[Any, ...]


class Event(NamedTuple):
    """A row of `history_rows` that inserted or deleted a row."""

    rowid: int
    entry: int
    action: str
    row: Row
    inserted: bool


@dataclass
class NewMark:
    verdict: str
    made_by: int | None = None  # the history entries that made it and withdrew it
    withdrawn_by: int | None = None
    standing: bool = False
    person_id: int | None = None  # only an inferred mark has one
    sides: dict[int, int] = field(default_factory=dict)  # by face


def convert(db: apsw.Connection) -> None:
    marks = sorted(_from_pairs(db) + _from_inferred_rejections(db), key=lambda mark: mark.made_by or 0)
    for mark in marks:
        _store(db, mark)
    makers = _makers(db, "ignored_faces", "face_id")
    ignored = [row for row, event in makers.items() if event and event.action == "ignore_cluster"]
    db.executemany("INSERT INTO ignored_cluster_faces (face_id) VALUES (?)", ignored)
    db.execute(
        """DELETE FROM history_rows WHERE table_name = 'face_pairs';
           UPDATE history_rows
               SET old_row = json_insert(old_row, '$[4]', NULL), new_row = json_insert(new_row, '$[4]', NULL)
               WHERE table_name = 'people';
           DROP TABLE face_pairs"""
    )


def _events(db: apsw.Connection, table: str) -> list[Event]:
    """What the history did to a table, oldest first."""
    query = """SELECT history_rows.rowid, history_id, action, old_row, new_row
               FROM history_rows JOIN history ON history.id = history_id WHERE table_name = ? ORDER BY 2, 1"""
    return [
        Event(rowid, entry, action, tuple(json.loads(row)), inserted)
        for rowid, entry, action, old, new in db.execute(query, [table])
        for row, inserted in ((old, False), (new, True))
        if row
    ]


def _makers(db: apsw.Connection, table: str, columns: str) -> dict[Row, Event | None]:
    """For each row of a table, the event that inserted it, if the history has that."""
    last = {event.row: event if event.inserted else None for event in _events(db, table)}
    return {row: last.get(row) for row in db.execute(f"SELECT {columns} FROM {table}")}


def _from_pairs(db: apsw.Connection) -> list[NewMark]:
    """A mark for the standing pairs of each decision, and one for each pair that undo may yet bring back."""
    makers = _makers(db, "face_pairs", "face_id, other_face_id, verdict")
    query = """SELECT face_id, cluster_id FROM suggestions WHERE status <> 'withheld'
               AND face_id IN (SELECT face_id FROM face_pairs UNION SELECT other_face_id FROM face_pairs)"""
    cluster = dict(db.execute(query))
    standing: dict[Row, NewMark] = {}
    for (face, other, verdict), event in makers.items():
        entry = event.entry if event else None
        first = None if verdict == "detached" else cluster.get(face, -face)
        key: Row = entry, verdict, first, cluster.get(other, -other)
        if key in standing and (standing[key].sides.get(face, 1), standing[key].sides.get(other, 2)) != (1, 2):
            key = face, other
        standing.setdefault(key, NewMark(verdict, entry, standing=True)).sides |= {face: 1, other: 2}
    for mark in standing.values():
        _widen(db, mark, cluster)
    past, alive = [], dict[Row, NewMark]()
    for event in _events(db, "face_pairs"):
        face, other, verdict = event.row
        if event == makers.get(event.row):
            continue
        if event.inserted:
            alive[event.row] = NewMark(verdict, event.entry, sides={face: 1, other: 2})
        else:
            past.append(alive.pop(event.row, NewMark(verdict, sides={face: 1, other: 2})))
            past[-1].withdrawn_by = event.entry
    return [*past, *standing.values()]


def _widen(db: apsw.Connection, mark: NewMark, cluster: dict[int, int]) -> None:
    """Add the faces that a mark's few stood for: the others in their clusters, each on the side of the nearest."""
    from facestore.catalog.arrays import embedding_model, read_vectors

    anchors = {face: side for face, side in mark.sides.items() if side == 2 or mark.verdict != "detached"}
    shown = "FROM suggestions WHERE cluster_id = ? AND status <> 'withheld'"
    for home in {cluster[face] for face in anchors if face in cluster}:
        size = db.execute(f"SELECT count(*) {shown}", [home]).get
        found, vectors, _ = read_vectors(
            db, embedding_model(db)[1], size, f"face_id IN (SELECT face_id {shown})", [home]
        )
        ids = found.tolist()
        if rows := [row for row, face in enumerate(ids) if face in anchors]:
            for face, nearest in zip(ids, (vectors @ vectors[rows].T).argmax(axis=1), strict=True):
                mark.sides.setdefault(face, anchors[ids[rows[nearest]]])


def _from_inferred_rejections(db: apsw.Connection) -> list[NewMark]:
    """A mark in place of the rejections that each split or move inferred."""
    faces = defaultdict(list)
    for (face, person_id), event in _makers(db, "rejections", "face_id, person_id").items():
        if event and event.action in ("apply_split", "detach"):
            faces[event.entry, person_id].append(face)
            db.execute("DELETE FROM rejections WHERE face_id = ? AND person_id = ?", [face, person_id])
            db.execute("DELETE FROM history_rows WHERE rowid = ?", [event.rowid])
    return [
        NewMark("different", entry, standing=True, person_id=person_id, sides=dict.fromkeys(ids, 1))
        for (entry, person_id), ids in faces.items()
    ]


def _store(db: apsw.Connection, mark: NewMark) -> None:
    """Write a mark's rows if it stands, and its history. One that does not stand still uses up an id."""
    (row,) = db.execute(
        """INSERT INTO marks (verdict, person_id, inferred, made)
           VALUES (?1, ?2, ?2 IS NOT NULL, (SELECT made FROM history WHERE id = ?3))
           RETURNING id, verdict, person_id, inferred, made""",
        [mark.verdict, mark.person_id, mark.made_by],
    ).fetchall()
    members = [(row[0], face, side) for face, side in mark.sides.items()]
    if mark.standing:
        db.executemany("INSERT INTO marked_faces (mark_id, face_id, side) VALUES (?, ?, ?)", members)
    else:
        db.execute("DELETE FROM marks WHERE id = ?", [row[0]])
    rows = [("marks", json.dumps(row)), *(("marked_faces", json.dumps(member)) for member in members)]
    for entry, column in (mark.made_by, "new_row"), (mark.withdrawn_by, "old_row"):
        if entry:
            insert = f"INSERT INTO history_rows (history_id, table_name, {column}) VALUES (?, ?, ?)"
            db.executemany(insert, [(entry, *values) for values in rows])
