"""Reading faces, and what the user decided about them, into the arrays that the engine works on.

Only the user's tables are read, so a regroup never depends on an earlier one or on the history.
"""

from __future__ import annotations

import apsw
import numpy as np

from facestore.catalog.arrays import AMONG, columns, embedding_model, listed, look_up, read_vectors, rows_of
from facestore.records import Array, Library, Mark

# The time on the photographer's clock. Applying an offset could move a photograph to the eve of a birth date.
_LOCAL_DAY = "coalesce({})".format(", ".join(f"julianday(substr(taken, 1, {end}))" for end in (19, 16, 10)))
_SIZE = "min(coalesce(crop_px, sharp_px), coalesce(sharp_px, crop_px))"
_REJECTED = """(
    SELECT face_id, person_id FROM rejections
    UNION
    SELECT member.face_id, confirmation.person_id FROM face_pairs AS pair
    CROSS JOIN confirmations AS confirmation ON confirmation.face_id = pair.face_id AND verdict = 'detached'
    CROSS JOIN suggestions AS anchor ON anchor.face_id = pair.other_face_id AND anchor.status = 'grouped'
    CROSS JOIN suggestions AS member ON member.cluster_id = anchor.cluster_id AND member.status = 'grouped'
    UNION
    SELECT pair.face_id, other.person_id
    FROM (SELECT face_id, other_face_id FROM face_pairs WHERE verdict <> 'same'
          UNION ALL SELECT other_face_id, face_id FROM face_pairs WHERE verdict <> 'same') AS pair
    CROSS JOIN confirmations AS other ON other.face_id = pair.other_face_id
    WHERE NOT EXISTS (SELECT 1 FROM confirmations WHERE face_id = pair.face_id AND person_id = other.person_id))"""


def read_library(db: apsw.Connection, only: Array | None = None) -> tuple[Array, Library, list[int]]:
    """Face ids, the library that they make, and the faces left out for an unsound vector.

    With `only`, an array of face ids, it reads just those faces and what bears on them.
    """
    model, dimension = embedding_model(db)
    scope, parameters = _scope("id", only)
    size = f"coalesce(CAST({_SIZE} * 1e9 + 0.999 AS INTEGER), -1)"
    known, image, billionths = by_id(columns(db, ["id", "image_id", size], f"faces WHERE {scope}", parameters))
    wanted = f"{_scope('face_id', only)[0]} AND (face_id NOT IN ignored_faces OR face_id IN ignored_cluster_faces)"
    length = np.empty(len(known), np.float32)
    face_ids, vectors, unsound = read_vectors(db, dimension, len(known), wanted, parameters, length)
    image, billionths = look_up(known, image, face_ids), look_up(known, billionths, face_ids)
    images = None if only is None else np.unique(image)
    library = Library(
        vectors=vectors,
        length=length[: len(face_ids)],
        image=image,
        crop_px=np.where(billionths < 0, np.nan, billionths / 1e9).astype(np.float32),
        confirmed=read_confirmed(db, face_ids, only),
        affirmed=read_flags(db, "affirmations", face_ids, only),
        ignored=read_flags(db, "ignored_cluster_faces", face_ids, only),
        rejected=_rejected(db, face_ids, only),
        absent=_absent(db, face_ids, images),
        marks=_marks(db, face_ids, only),
        taken=_days_taken(db, image, images),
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
    scope, parameters = _scope("face_id", only)
    faces, people = by_id(columns(db, ["face_id", "person_id"], f"confirmations WHERE {scope}", parameters))
    return look_up(faces, people, face_ids)


def read_flags(db: apsw.Connection, table: str, face_ids: Array, only: Array | None = None) -> Array:
    """Whether each face has a row in a table."""
    scope, parameters = _scope("face_id", only)
    return np.isin(face_ids, columns(db, ["face_id"], f"{table} WHERE {scope}", parameters)[0])


def by_id(table: list[Array]) -> list[Array]:
    """Columns, sorted by the first."""
    order = np.argsort(table[0], kind="stable")
    return [column[order] for column in table]


def _scope(column: str, ids: Array | None) -> tuple[str, list[str]]:
    """A condition that a column is one of these ids, or with None anything, and its parameters."""
    return ("true", []) if ids is None else (f"{column} {AMONG}", [listed(ids)])


def _rejected(db: apsw.Connection, face_ids: Array, only: Array | None) -> Array:
    scope, parameters = _scope("face_id", only)
    faces, people = columns(db, ["face_id", "person_id"], f"{_REJECTED} WHERE {scope}", parameters)
    rejected = np.column_stack([rows_of(face_ids, faces), people])
    return rejected[rejected[:, 0] >= 0]


def _absent(db: apsw.Connection, face_ids: Array, images: Array | None) -> Array:
    scope, parameters = _scope("image_id", images)
    source = f"confirmations JOIN faces ON id = face_id WHERE {scope}"
    faces, *places = columns(db, ["face_id", "image_id", "person_id"], source, parameters)
    return np.column_stack(places)[rows_of(face_ids, faces) < 0]


def _marks(db: apsw.Connection, face_ids: Array, only: Array | None) -> list[Mark]:
    pairs = db.execute("SELECT verdict, face_id, other_face_id FROM face_pairs")
    found = [(verdict, rows_of(face_ids, np.array(pair))) for verdict, *pair in pairs]
    return [Mark(verdict, rows[:1], rows[1:]) for verdict, rows in found if rows.min() >= 0]


def _days_taken(db: apsw.Connection, image: Array, images: Array | None) -> Array:
    scope, parameters = _scope("id", images)
    seconds = f"coalesce(CAST({_LOCAL_DAY} * 86400 + 0.5 AS INTEGER), -1)"
    dated, taken = by_id(columns(db, ["id", seconds], f"images WHERE taken IS NOT NULL AND {scope}", parameters))
    return look_up(dated, np.where(taken < 0, np.nan, taken / 86400), image, np.nan)
