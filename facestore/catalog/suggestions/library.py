"""Reading faces, and what the user decided about them, into the arrays that the engine works on.

Only the user's tables are read, so a regroup never depends on an earlier one or on the history.
"""

from __future__ import annotations

import apsw
import numpy as np

from facestore.catalog.arrays import (
    AMONG,
    SIZE,
    columns,
    distinct,
    embedding_model,
    listed,
    look_up,
    read_vectors,
    rows_of,
)
from facestore.records import Array, Library, Mark

# The time on the photographer's clock. Applying an offset could move a photograph to the eve of a birth date.
_LOCAL_DAY = "coalesce({})".format(", ".join(f"julianday(substr(taken, 1, {end}))" for end in (19, 16, 10)))
NOT_IGNORED_SINGLY = """(face_id NOT IN (SELECT face_id FROM ignored_faces)
                          OR face_id IN (SELECT face_id FROM ignored_cluster_faces))"""
_MEMBERS = "marked_faces LEFT JOIN confirmations USING (face_id) WHERE mark_id = ? AND side = ?"


def read_library(db: apsw.Connection, only: Array | None = None) -> tuple[Array, Library, list[int]]:
    """Face ids, the library that they make, and the faces left out for an unsound vector.

    With `only`, an array of face ids, it reads just those faces and what bears on them.
    """
    model, dimension = embedding_model(db)
    scope, parameters = among("id", only)
    size = f"coalesce(CAST({SIZE} * 1e9 + 0.999 AS INTEGER), -1)"
    known, image, billionths = by_id(columns(db, ["id", "image_id", size], f"faces WHERE {scope}", parameters))
    wanted = f"{among('face_id', only)[0]} AND {NOT_IGNORED_SINGLY}"
    length = np.empty(len(known), np.float32)
    face_ids, vectors, unsound = read_vectors(db, dimension, len(known), wanted, parameters, length)
    image, billionths = look_up(known, image, face_ids), look_up(known, billionths, face_ids)
    images = None if only is None else distinct(image)
    marks, implied = _marks(db, face_ids, only)
    rejected = np.unique(np.concatenate([_rejected(db, face_ids, only), *implied]) @ [1 << 32, 1])
    library = Library(
        vectors=vectors,
        length=length[: len(face_ids)],
        image=image,
        crop_px=np.where(billionths < 0, np.nan, billionths / 1e9).astype(np.float32),
        confirmed=read_confirmed(db, face_ids, only),
        affirmed=read_flags(db, "affirmations", face_ids, only),
        ignored=read_flags(db, "ignored_cluster_faces", face_ids, only),
        rejected=np.column_stack(np.divmod(rejected, 1 << 32)),
        absent=read_absent(db, face_ids, images),
        marks=marks,
        taken=read_days_taken(db, image, images),
        born=read_birth_days(db),
        model=model,
    )
    return face_ids, library, unsound


def read_part(db: apsw.Connection, column: str, value: int | None) -> tuple[Array, Library]:
    """The ids and library of the faces that have a value in one column of `face_identities`."""
    (only,) = columns(db, ["face_id"], f"face_identities WHERE {column} = ?", [value])
    return read_library(db, only)[:2]


def read_birth_days(db: apsw.Connection) -> dict[int, float]:
    return dict(db.execute("SELECT id, julianday(born) FROM people WHERE born IS NOT NULL"))


def read_confirmed(db: apsw.Connection, face_ids: Array, only: Array | None = None) -> Array:
    """The person whom each face is confirmed as, or -1."""
    scope, parameters = _covering(db, "confirmations", "face_id", only)
    faces, people = by_id(columns(db, ["face_id", "person_id"], f"confirmations WHERE {scope}", parameters))
    return look_up(faces, people, face_ids)


def read_flags(db: apsw.Connection, table: str, face_ids: Array, only: Array | None = None) -> Array:
    """Whether each face has a row in a table."""
    scope, parameters = _covering(db, table, "face_id", only)
    return np.isin(face_ids, columns(db, ["face_id"], f"{table} WHERE {scope}", parameters)[0])


def by_id(table: list[Array]) -> list[Array]:
    """Columns, sorted by the first."""
    order = np.argsort(table[0], kind="stable")
    return [column[order] for column in table]


def among(column: str, ids: Array | None) -> tuple[str, list[str]]:
    """A condition that a column is one of these ids, or with None anything, and its parameters."""
    return ("true", []) if ids is None else (f"{column} {AMONG}", [listed(ids)])


def _covering(db: apsw.Connection, table: str, column: str, ids: Array | None) -> tuple[str, list[str]]:
    """Like `among`, but it lets any row pass if the table has fewer than there are ids: reading all is then quicker."""
    if ids is not None and db.execute(f"SELECT 1 FROM {table} LIMIT 1 OFFSET ?", [len(ids)]).get:
        return among(column, ids)
    return among(column, None)


def _rejected(db: apsw.Connection, face_ids: Array, only: Array | None) -> Array:
    scope, parameters = _covering(db, "rejections", "face_id", only)
    faces, people = columns(db, ["face_id", "person_id"], f"rejections WHERE {scope}", parameters)
    rejected = np.column_stack([rows_of(face_ids, faces), people])
    return rejected[rejected[:, 0] >= 0]


def read_absent(db: apsw.Connection, face_ids: Array, images: Array | None) -> Array:
    scope, parameters = _covering(db, "confirmations", "image_id", images)
    source = f"confirmations JOIN faces ON id = face_id WHERE {scope}"
    face, image, person = columns(db, ["face_id", "image_id", "person_id"], source, parameters)
    wanted = images is None or np.isin(image, images)
    return np.column_stack([image, person])[(rows_of(face_ids, face) < 0) & wanted]


def marks_on(db: apsw.Connection, faces: Array | None) -> Array:
    """The ids of the marks on any of these faces, or with None on any face."""
    scope, parameters = _covering(db, "marked_faces", "face_id", faces)
    mark, face = columns(db, ["mark_id", "face_id"], f"marked_faces WHERE {scope}", parameters)
    return distinct(mark if faces is None else mark[np.isin(face, faces)])


def _marks(db: apsw.Connection, face_ids: Array, only: Array | None) -> tuple[list[Mark], list[Array]]:
    """The marks with a face on each side, and the (m, 2) rejections that marks imply, as in `ruled_out`."""
    query = f"SELECT id, verdict, person_id FROM marks WHERE id {AMONG} ORDER BY id"
    marks, implied = [], []
    for mark_id, verdict, person_id in list(db.execute(query, [listed(marks_on(db, only))])):
        (one, ones), (other, others) = (_side(db, mark_id, side, face_ids) for side in (1, 2))
        if verdict != "same":
            implied += [_pairs(one, np.setdiff1d(others, ones)), _pairs(other, np.setdiff1d(ones, others))]
            implied.append(_pairs(one, np.array([person_id or -1])))
            # Confirmations of one person on both sides outrank the mark, so those on the side with fewer leave it.
            for person in np.intersect1d(ones[ones >= 0], others):
                rows, people = (one, ones) if np.sum(ones == person) <= np.sum(others == person) else (other, others)
                rows[people == person] = -1
        if np.any(one >= 0) and np.any(other >= 0):
            marks.append(Mark(verdict, one[one >= 0], other[other >= 0]))
    return marks, implied


def _side(db: apsw.Connection, mark_id: int, side: int, face_ids: Array) -> tuple[Array, Array]:
    """The row of each face on one side of a mark, and its confirmed person, each -1 for none."""
    faces, people = by_id(columns(db, ["face_id", "coalesce(person_id, -1)"], _MEMBERS, [mark_id, side]))
    return rows_of(face_ids, faces), people


def _pairs(rows: Array, people: Array) -> Array:
    """Each row with each person, as (m, 2), leaving out the -1s."""
    rows, people = rows[rows >= 0], people[people >= 0]
    return np.column_stack([np.repeat(rows, len(people)), np.tile(people, len(rows))])


def read_days_taken(db: apsw.Connection, image: Array, images: Array | None) -> Array:
    scope, parameters = among("id", images)
    seconds = f"coalesce(CAST({_LOCAL_DAY} * 86400 + 0.5 AS INTEGER), -1)"
    dated, taken = by_id(columns(db, ["id", seconds], f"images WHERE taken IS NOT NULL AND {scope}", parameters))
    return look_up(dated, np.where(taken < 0, np.nan, taken / 86400), image, np.nan)
