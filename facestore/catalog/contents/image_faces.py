"""The stored faces of one photograph and their boxes, as scans, XMP and crops need them."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from facestore.catalog.contents.faces import delete_faces
from facestore.catalog.file.connection import Database
from facestore.catalog.lookup import GIVEN, find_faces, given
from facestore.catalog.rows import BOX, NO_BOX
from facestore.common.boxes import Box
from facestore.errors import NotFoundError

_IMAGE = "(SELECT id FROM images WHERE path = ?)"
_FACES = f"""
    SELECT face.id, embedding,
           face.key IS NULL AND face.id NOT IN (SELECT face_id FROM confirmations)
           AND face.id NOT IN (SELECT face_id FROM ignored_faces)
           AND face.id NOT IN (SELECT face_id FROM unconfirmed_faces)
           AND NOT EXISTS (SELECT 1 FROM rejections WHERE face_id = face.id)
           AND NOT EXISTS (SELECT 1 FROM marked_faces WHERE face_id = face.id),
           {BOX}
    FROM faces AS face
    LEFT JOIN vectors AS vector ON vector.face_id = face.id
    WHERE image_id = {_IMAGE} ORDER BY face.id"""
_FILES = """
    SELECT path, file_size, modified_ns, fingerprint, sidecar_stamp, width, height, taken, orientation
    FROM images LEFT JOIN turned_images ON image_id = id"""


class StoredFace(NamedTuple):
    id: int
    vector: bytes | None
    disposable: bool  # no decision and no app's key hangs on it
    box: Any  # four fractions, or None


class StoredFile(NamedTuple):
    """What the catalog knows of a photograph's file."""

    file_size: int | None = None
    modified_ns: int | None = None
    fingerprint: str | None = None
    sidecar_stamp: str | None = None
    width: int | None = None
    height: int | None = None
    taken: str | None = None
    orientation: int | None = None  # from a sidecar, in place of the file's own


def stored_files(file: Database, paths: Iterable[str] | None = None) -> dict[str, StoredFile]:
    """Those at `paths`, or all."""
    with file.reading() as db:
        rows = db.execute(_FILES) if paths is None else db.execute(f"{_FILES} WHERE path IN {GIVEN}", given(paths))
        return {row[0]: StoredFile._make(row[1:]) for row in rows}


def faces_in(file: Database, path: str) -> list[StoredFace]:
    with file.reading() as db:
        rows = db.execute(_FACES, [path]).fetchall()
    return [StoredFace._make([*row[:3], None if row[3] is None else row[3:]]) for row in rows]


def set_orientation(file: Database, path: str, orientation: int | None) -> None:
    with file.writing() as db:
        db.execute(f"DELETE FROM turned_images WHERE image_id = {_IMAGE}", [path])
        if orientation:
            db.execute(f"INSERT INTO turned_images (image_id, orientation) VALUES ({_IMAGE}, ?)", [path, orientation])


def move_boxes(file: Database, path: str, moved: Callable[[Box], Box]) -> None:
    """Move the boxes of a photograph's faces, the forgotten ones included."""
    with file.writing() as db:
        for table in "faces", "forgotten_faces":
            query = f"SELECT id, {BOX} FROM {table} WHERE image_id = {_IMAGE} AND box_left IS NOT NULL"
            rows = [(*moved(row[1:]), row[0]) for row in db.execute(query, [path])]
            db.executemany(f"UPDATE {table} SET ({BOX}) = (?, ?, ?, ?) WHERE id = ?", rows)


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
