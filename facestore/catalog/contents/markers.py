"""The rows of `forgotten_faces`: digests and boxes by which a forgotten face is known when it comes again."""

from __future__ import annotations

import hashlib
from collections import defaultdict
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import apsw

from facestore.catalog.contents.keys import is_uuid, may_be_same_box
from facestore.catalog.file.connection import Database
from facestore.catalog.lookup import GIVEN, column, given
from facestore.catalog.rows import BOX, BOX_COLUMNS, insert_rows
from facestore.common.boxes import Box
from facestore.common.matching import Sighting, same_place

if TYPE_CHECKING:
    from facestore.catalog.contents.validation import Vectors

_MARKERS = "(image_id = (SELECT id FROM images WHERE path = :path) OR (image_id IS NULL AND path_digest = :digest))"


def digest(value: str | bytes | None) -> bytes | None:
    """What a marker keeps of a value: the SHA-256 of a path or a key, or the sketch of a vector's bytes."""
    if isinstance(value, bytes):
        from facestore.catalog.contents.sketches import sketch

        return sketch(value)
    return None if value is None else hashlib.sha256(value.encode()).digest()


class Markers:
    """The markers of forgotten faces, held in memory for one import."""

    def __init__(self, db: apsw.Connection) -> None:
        self.images: set[int] = set()
        self._keys: dict[bytes | None, list[tuple[int | bytes, Box | None]]] = defaultdict(list)
        self._sketches: list[bytes] = []
        self._exact_vectors: set[bytes] = set()  # format 1 kept a vector's SHA-256
        self._boxes: dict[int | bytes, list[Box]] = defaultdict(list)
        rows = db.execute(f"SELECT image_id, path_digest, key_digest, vector_digest, {BOX} FROM forgotten_faces")
        for image_id, path, key, vector, *sides in rows:
            box = None if sides[0] is None else tuple(sides)
            self.images |= {image_id} - {None}
            if key:
                self._keys[key].append((image_id or path, box))
            if vector and len(vector) == hashlib.sha256().digest_size:
                self._exact_vectors.add(vector)
            elif vector:
                self._sketches.append(vector)
            if box:
                self._boxes[image_id or path].append(box)

    def any_key(self) -> bool:
        return bool(self._keys)

    def has_key(self, key: str, image_id: int, path: str, face: Sighting) -> bool:
        """Whether this is the forgotten face of that key. In another image, a face's vector tells instead."""
        return any(
            is_uuid(key) or image in (image_id, digest(path)) or (not face.vector and may_be_same_box(box, face.box))
            for image, box in self._keys.get(digest(key), ())
        )

    def rows_with_vector(self, vectors: Vectors) -> set[int]:
        """The rows whose vector is a forgotten face's."""
        from facestore.catalog.contents.sketches import recognised

        rows = vectors.present.nonzero()[0]
        found = set(rows[recognised(vectors.matrix[rows], self._sketches)].tolist()) if self._sketches else set()
        for row in rows.tolist() if self._exact_vectors else ():
            if hashlib.sha256(vectors.matrix[row].tobytes()).digest() in self._exact_vectors:
                found.add(row)
        return found

    def extend(self, db: apsw.Connection, image_id: int, path: str, box: Box | None) -> None:
        """Mark the place of a face that was known by its key or vector alone, as in a copy of its photograph."""
        if box and not any(same_place(box, marker) for marker in self.boxes(image_id, path)):
            self._boxes[image_id].append(box)
            insert_rows(
                db, "forgotten_faces", ["image_id", "path_digest", *BOX_COLUMNS], [(image_id, digest(path), *box)]
            )

    def any_box(self) -> bool:
        return bool(self._boxes)

    def boxes(self, image_id: int, path: str) -> list[Box]:
        if not self._boxes:
            return []
        return self._boxes.get(image_id, []) + self._boxes.get(digest(path) or b"", [])


def forgotten_boxes(file: Database, path: str) -> list[Any]:
    with file.reading() as db:
        query = f"SELECT {BOX} FROM forgotten_faces WHERE box_left IS NOT NULL AND {_MARKERS}"
        return db.execute(query, {"path": path, "digest": digest(path)}).fetchall()


def move_forgotten_boxes(file: Database, path: str, boxes: Sequence[Sequence[float]]) -> None:
    with file.writing() as db:
        query = f"UPDATE forgotten_faces SET ({BOX}) = (NULL, NULL, NULL, NULL) WHERE {_MARKERS}"
        db.execute(query, {"path": path, "digest": digest(path)})
        db.executemany(
            f"""INSERT INTO forgotten_faces (image_id, path_digest, {BOX})
                SELECT id, ?, ?, ?, ?, ? FROM images WHERE path = ?""",
            [(digest(path), *box, path) for box in boxes],
        )


def follow_with_markers(db: apsw.Connection, paths: dict[int, str]) -> None:
    """Keep forgotten faces with images whose paths have changed."""
    marked = column(db, f"SELECT DISTINCT image_id FROM forgotten_faces WHERE image_id IN {GIVEN}", given(paths))
    rows = [(digest(paths[image]), image) for image in marked]
    db.executemany("UPDATE forgotten_faces SET path_digest = ? WHERE image_id = ?", rows)
