"""The rows of `forgotten_faces`: digests and boxes by which a forgotten face is known when it comes again."""

from __future__ import annotations

import hashlib
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import apsw

from facestore.catalog.file.connection import Database
from facestore.catalog.lookup import GIVEN, column, given
from facestore.catalog.rows import BOX, BOX_COLUMNS, insert_rows
from facestore.common.boxes import Box
from facestore.common.matching import same_place

_MARKERS = "(image_id = (SELECT id FROM images WHERE path = :path) OR (image_id IS NULL AND path_digest = :digest))"


def digest(value: str | bytes | None) -> bytes | None:
    return None if value is None else hashlib.sha256(value.encode() if isinstance(value, str) else value).digest()


class Markers:
    """The markers of forgotten faces, held in memory for one import."""

    def __init__(self, db: apsw.Connection) -> None:
        self.keys: set[bytes] = set()
        self.vectors: set[bytes] = set()
        self.images: set[int] = set()
        self._boxes: dict[int | bytes, list[Box]] = defaultdict(list)
        rows = db.execute(f"SELECT image_id, path_digest, key_digest, vector_digest, {BOX} FROM forgotten_faces")
        for image_id, path, key, vector, *box in rows:
            self.images |= {image_id} - {None}
            self.keys |= {key} - {None}
            self.vectors |= {vector} - {None}
            if box[0] is not None:
                self._boxes[image_id or path].append(tuple(box))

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
