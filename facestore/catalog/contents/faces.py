"""Faces and their vectors, on the way in and out.

The modules that do the work import numpy, so they are imported only once there is work to do.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from typing import Any

import apsw

from facestore.catalog.decisions.history import last_confirmation_notices
from facestore.catalog.decisions.pairs import add_to_history, hand_on_pairs
from facestore.catalog.file.connection import Database
from facestore.catalog.lookup import GIVEN, Ids, clean_name, column, find_faces, given, several
from facestore.catalog.results import ImportReport, Removal
from facestore.errors import InputError
from facestore.records import FaceBatch, Progress, silent

BOX_COLUMNS = ("box_left", "box_top", "box_width", "box_height")
BOX = ", ".join(BOX_COLUMNS)
NO_BOX = (None,) * 4
_INTEGER_KEY = re.compile("0|-?[1-9][0-9]{0,17}")
_EXPORTED = """
    SELECT face.id, image.path, face.key, person.name, person.id, image.taken, vector.embedding,
           face.crop_px, image.width, image.height, box_left, box_top, box_width, box_height
    FROM faces AS face
    JOIN images AS image ON image.id = face.image_id
    LEFT JOIN vectors AS vector ON vector.face_id = face.id
    LEFT JOIN confirmations AS confirmation ON confirmation.face_id = face.id
    LEFT JOIN people AS person ON person.id = confirmation.person_id
    WHERE face.id > ? ORDER BY face.id LIMIT ?"""


class Faces(Database):
    def add_faces(
        self,
        embeddings: Any,
        images: Any,
        keys: Any = None,
        boxes: Any = None,
        crop_px: Any = None,
        model: str | None = None,
        names: Any = None,
        taken: Any = None,
        image_sizes: Any = None,
        append: bool = False,
    ) -> list[int | None]:
        """Add faces, or update those that the catalog has. Gives their ids in row order, None for a forgotten face.

        `embeddings` is (n, d), or None for faces with no vector yet. The rest have one entry per face, as in a
        `FaceBatch`. A name that conflicts with a decision is left out with a warning; `add_batches` reports it.
        """
        batch = FaceBatch(images, embeddings, keys=keys, boxes=boxes, crop_px=crop_px, model=model)
        batch.names, batch.taken, batch.image_sizes = names, taken, image_sizes
        report = self.add_batches([batch], append)
        if report.conflicts:
            import warnings

            warnings.warn(f"{report} For one, {report.conflicts[0]}.", stacklevel=2)
        return report.ids

    def add_batches(
        self, batches: Iterable[FaceBatch], append: bool = False, progress: Progress | None = None
    ) -> ImportReport:
        """Take in batches as one import: all of them, or on any error none.

        A face is one that an earlier import left if it has the same key; failing that, an overlapping box in the same
        image; failing that, the same vector there. `append` admits a new face with neither key nor box to that image.
        """
        from facestore.catalog.contents.importing import Import

        with self._writing() as db:
            job = Import(db, append)
            for batch in batches:
                job.add(batch)
                (progress or silent)("Importing faces", len(job.ids), 0)
            return job.finish()

    def face_batches(self, size: int = 4096) -> Iterator[FaceBatch]:
        """Every face by rising id, with its confirmed name. Writers wait until the last batch has been taken."""
        with self._reading() as db:
            model, dimension = db.execute("SELECT name, dimension FROM embedding_model").get
            last: Any = 0
            while rows := db.execute(_EXPORTED, [last, max(size, 1)]).fetchall():
                last = rows[-1][0]
                yield _as_batch(rows, model, dimension)

    def remove_faces(self, face_ids: Ids) -> Removal:
        """Delete faces with their vectors and decisions. It cannot be undone, and an import may bring them back."""
        with self._writing() as db:
            ids = find_faces(db, face_ids)
            return Removal(0, len(ids), delete_faces(db, ids))

    def change_model(self, model: str | None) -> int:
        """Move to another embedding model, of any dimension. Gives the number of vectors dropped.

        Faces, people and decisions stay; vectors, suggestions and the calibration go. The next import or scan gives
        faces their new vectors by key or box, and `set_embeddings` does so by id.
        """
        name = None if model is None else clean_name(model)
        with self._writing() as db:
            current, vectors = db.execute("SELECT name, (SELECT count(*) FROM vectors) FROM embedding_model").get
            if name and current and name.casefold() == current.casefold():
                return 0
            db.execute("DELETE FROM runners_up; DELETE FROM lookalikes; DELETE FROM clusters; DELETE FROM vectors")
            db.execute("UPDATE embedding_model SET name = ?, dimension = NULL", [name])
            return int(vectors)

    def set_embeddings(self, face_ids: Ids, embeddings: Any, model: str | None = None) -> None:
        """Give faces their vectors, one row of (n, d) `embeddings` each, in place of any that they have."""
        from facestore.catalog.contents.importing import check_model, store_vectors
        from facestore.catalog.contents.incoming import checked_vectors

        batch = FaceBatch(several(face_ids), embeddings)
        vectors = checked_vectors(batch)
        with self._writing() as db:
            ids = find_faces(db, batch.images)
            if len(ids) != len(batch.images) or not vectors.present.all():
                raise InputError("give each face id once, with one vector for each")
            check_model(db, model, vectors, batch.place)
            store_vectors(db, ((face_id, vectors.blob(row)) for row, face_id in enumerate(ids)))


def delete_faces(db: apsw.Connection, ids: list[int]) -> tuple[str, ...]:
    """Gives a notice for each person left with no confirmation."""
    people = column(db, f"SELECT DISTINCT person_id FROM confirmations WHERE face_id IN {GIVEN}", given(ids))
    add_to_history(db, hand_on_pairs(db, ids))
    db.execute(f"DELETE FROM faces WHERE id IN {GIVEN}", given(ids))
    return last_confirmation_notices(db, people)


def _as_batch(rows: list[Any], model: str | None, dimension: int | None) -> FaceBatch:
    import numpy as np

    from facestore.catalog.arrays import is_sound

    _, paths, keys, names, people, taken, blobs, *_ = zip(*rows, strict=True)
    numbers = np.array([row[7:] for row in rows], np.float64)
    batch = FaceBatch(list(map(_as_given, paths)), keys=list(map(_as_given, keys)), model=model)
    batch.names, batch.person_keys, batch.taken = list(names), list(people), list(taken)
    batch.crop_px, batch.image_sizes, batch.boxes = numbers[:, 0], numbers[:, 1:3], numbers[:, 3:]
    if dimension:
        blank = bytes(4 * dimension)
        joined = b"".join(blob if blob and len(blob) == len(blank) else blank for blob in blobs)
        vectors = np.frombuffer(joined, "<f4").reshape(len(rows), dimension)
        # A vector with no direction, which only another client can have written, could not be imported again.
        batch.embeddings, batch.has_vector = vectors, is_sound(vectors)
    return batch


def _as_given(key: str | None) -> Any:
    return int(key) if key and _INTEGER_KEY.fullmatch(key) else key
