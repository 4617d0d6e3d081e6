"""What scanning and XMP ask of the catalog: moved files, and the faces of one photograph."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

from facestore.catalog.contents.faces import BOX, NO_BOX, delete_faces
from facestore.catalog.contents.images import follow_with_markers, images_at
from facestore.catalog.contents.matching import digest
from facestore.catalog.file.connection import Database
from facestore.catalog.lookup import GIVEN, column, find_faces, fold, given, whole_number
from facestore.errors import ConflictError, NotFoundError

_DECIDED_PATHS = """
    SELECT DISTINCT path FROM faces JOIN images ON images.id = image_id WHERE faces.id IN (
        SELECT face_id FROM confirmations UNION SELECT face_id FROM unconfirmed_faces
        UNION SELECT face_id FROM rejections)"""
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
_MARKERS = "(image_id = (SELECT id FROM images WHERE path = :path) OR (image_id IS NULL AND path_digest = :digest))"


class StoredFace(NamedTuple):
    id: int
    vector: bytes | None
    name: str | None  # confirmed
    unconfirmed: bool
    disposable: bool  # no decision and no app's key hangs on it
    box: Any  # four fractions, or None


class Scans(Database):
    def _paths_under(self, folder: str | None, decided_only: bool = False) -> list[str]:
        """The paths of the images at or under `folder`; if asked, only of those with a decision about a name."""
        with self._reading() as db:
            paths = column(db, _DECIDED_PATHS if decided_only else "SELECT path FROM images")
            return sorted(paths if folder is None else set(paths).intersection(images_at(db, folder).values()))

    def _follow_moves(self, moves: Mapping[str, str]) -> None:
        """Give images their new paths all at once, since files may have swapped names.

        An image whose file was overwritten by a moved one is set aside under another path, with its decisions.
        """
        with self._writing() as db:
            involved = given({*moves, *moves.values()})
            ids = dict(db.execute(f"SELECT path, id FROM images WHERE path IN {GIVEN}", involved))
            aside = {image: f"{path} (replaced, image {image})" for path, image in ids.items()}
            arrived = {ids[old]: new for old, new in moves.items() if old in ids}
            db.executemany("UPDATE images SET path = ?2 WHERE id = ?1", [*aside.items(), *arrived.items()])
            follow_with_markers(db, aside | arrived)

    def _require_model(self, model: str) -> None:
        """Vectors that nobody gave a model's name are from another model too."""
        with self._reading() as db:
            name, has_vectors = db.execute("SELECT name, EXISTS (SELECT 1 FROM vectors) FROM embedding_model").get
        if (name or has_vectors) and (name or "").casefold() != model:
            raise ConflictError(
                f"the catalog's model is {name or 'undeclared'}, and this scan's is {model}. Scan with the same"
                f" --recogniser as before, or move the catalog over, keeping every decision, with change-model {model}"
            )

    def _faces_in(self, path: str) -> list[StoredFace]:
        with self._reading() as db:
            rows = db.execute(_FACES, [path]).fetchall()
        return [StoredFace._make([*row[:5], None if row[5] is None else row[5:]]) for row in rows]

    def _denies(self, face: StoredFace, name: str) -> bool:
        """Whether the user has decided against a name for a face."""
        with self._reading() as db:
            return face.unconfirmed or fold(name) in map(fold, column(db, _REJECTED_NAMES, [face.id]))

    def _place_faces(self, boxes: Mapping[int, Sequence[float] | None], removed: Collection[int]) -> None:
        with self._writing() as db:
            rows = [(*(box or NO_BOX), face) for face, box in boxes.items()]
            db.executemany(f"UPDATE faces SET ({BOX}) = (?, ?, ?, ?) WHERE id = ?", rows)
            delete_faces(db, list(removed))

    def _forgotten_boxes(self, path: str) -> list[Any]:
        with self._reading() as db:
            query = f"SELECT {BOX} FROM forgotten_faces WHERE box_left IS NOT NULL AND {_MARKERS}"
            return db.execute(query, {"path": path, "digest": digest(path)}).fetchall()

    def _move_forgotten_boxes(self, path: str, boxes: Sequence[Sequence[float]]) -> None:
        with self._writing() as db:
            query = f"UPDATE forgotten_faces SET ({BOX}) = (NULL, NULL, NULL, NULL) WHERE {_MARKERS}"
            db.execute(query, {"path": path, "digest": digest(path)})
            db.executemany(
                f"""INSERT INTO forgotten_faces (image_id, path_digest, {BOX})
                    SELECT id, ?, ?, ?, ?, ? FROM images WHERE path = ?""",
                [(digest(path), *box, path) for box in boxes],
            )

    def _path_of(self, image_id: int) -> str:
        with self._reading() as db:
            path = db.execute("SELECT path FROM images WHERE id = ?", [whole_number(image_id, "an image id")]).get
        if path is None:
            raise NotFoundError(f"no image has the id {image_id}")
        return str(path)

    def _place_of(self, face_id: int) -> tuple[str, list[float]]:
        """A face's path and box."""
        with self._reading() as db:
            query = f"SELECT path, {BOX} FROM faces JOIN images ON images.id = image_id WHERE faces.id = ?"
            path, *box = db.execute(query, find_faces(db, [face_id])).get
        if box[0] is None:
            raise NotFoundError(f"face {face_id} has no box")
        return path, box
