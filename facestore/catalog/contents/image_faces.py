"""The stored faces of one photograph and their boxes, as scans, XMP and crops need them."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

from facestore.catalog.contents.faces import delete_faces
from facestore.catalog.file.connection import Database
from facestore.catalog.lookup import column, find_faces, fold
from facestore.catalog.rows import BOX, NO_BOX
from facestore.errors import NotFoundError

_FACES = f"""
    SELECT face.id, embedding, person.name, face.id IN unconfirmed_faces,
           face.key IS NULL AND person.id IS NULL AND face.id NOT IN ignored_faces AND face.id NOT IN unconfirmed_faces
           AND NOT EXISTS (SELECT 1 FROM rejections WHERE face_id = face.id)
           AND NOT EXISTS (SELECT 1 FROM face_pairs WHERE face_id = face.id OR other_face_id = face.id),
           {BOX}
    FROM faces AS face
    LEFT JOIN vectors AS vector ON vector.face_id = face.id
    LEFT JOIN confirmations AS confirmation ON confirmation.face_id = face.id
    LEFT JOIN people AS person ON person.id = confirmation.person_id
    WHERE image_id = (SELECT id FROM images WHERE path = ?) ORDER BY face.id"""
_REJECTED_NAMES = """
    SELECT name FROM rejections JOIN people ON id = person_id WHERE face_id = ?1
    UNION SELECT name FROM rejections JOIN former_names USING (person_id) WHERE face_id = ?1"""


class StoredFace(NamedTuple):
    id: int
    vector: bytes | None
    name: str | None  # confirmed
    unconfirmed: bool
    disposable: bool  # no decision and no app's key hangs on it
    box: Any  # four fractions, or None


def faces_in(file: Database, path: str) -> list[StoredFace]:
    with file.reading() as db:
        rows = db.execute(_FACES, [path]).fetchall()
    return [StoredFace._make([*row[:5], None if row[5] is None else row[5:]]) for row in rows]


def denies(file: Database, face: StoredFace, name: str) -> bool:
    """Whether the user has decided against a name for a face."""
    with file.reading() as db:
        return face.unconfirmed or fold(name) in map(fold, column(db, _REJECTED_NAMES, [face.id]))


def place_faces(file: Database, boxes: Mapping[int, Sequence[float] | None], removed: Collection[int]) -> None:
    with file.writing() as db:
        rows = [(*(box or NO_BOX), face) for face, box in boxes.items()]
        db.executemany(f"UPDATE faces SET ({BOX}) = (?, ?, ?, ?) WHERE id = ?", rows)
        delete_faces(db, list(removed))


def place_of(file: Database, face_id: int) -> tuple[str, list[float]]:
    """A face's path and box."""
    with file.reading() as db:
        query = f"SELECT path, {BOX} FROM faces JOIN images ON images.id = image_id WHERE faces.id = ?"
        path, *box = db.execute(query, find_faces(db, [face_id])).get
    if box[0] is None:
        raise NotFoundError(f"face {face_id} has no box")
    return path, box
