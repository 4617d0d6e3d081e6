"""Faces and their vectors, on the way in and out.

The modules that do the work import numpy, so they are imported only once there is work to do.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from typing import Any

import apsw

from facestore.catalog.decisions.history import last_confirmation_notices
from facestore.catalog.file.connection import Database
from facestore.catalog.lookup import GIVEN, Ids, clean_name, column, find_faces, given, several, whole_number
from facestore.catalog.results import ImportReport, Removal
from facestore.errors import ConflictError, InputError
from facestore.records import FaceBatch, Progress, silent

_INTEGER_KEY = re.compile("0|-?[1-9][0-9]{0,17}")
_EXPORTED = """
    SELECT face.id, image.path, face.key, person.name, person.id, image.taken, vector.embedding,
           face.crop_px, face.sharp_px, image.width, image.height, box_left, box_top, box_width, box_height
    FROM faces AS face
    JOIN images AS image ON image.id = face.image_id
    LEFT JOIN vectors AS vector ON vector.face_id = face.id
    LEFT JOIN confirmations AS confirmation ON confirmation.face_id = face.id
    LEFT JOIN people AS person ON person.id = confirmation.person_id
    WHERE face.id > ? ORDER BY face.id LIMIT ?"""


def add_faces(
    file: Database,
    embeddings: Any,
    images: Any,
    keys: Any,
    boxes: Any,
    crop_px: Any,
    model: str | None,
    names: Any,
    taken: Any,
    image_sizes: Any,
    append: bool,
) -> list[int | None]:
    batch = FaceBatch(images, embeddings, keys=keys, boxes=boxes, crop_px=crop_px, model=model)
    batch.names, batch.taken, batch.image_sizes = names, taken, image_sizes
    report = add_batches(file, [batch], append, refuse_corners=True)
    if report.conflicts:
        import warnings

        warnings.warn(f"{report} For one, {report.conflicts[0]}.", stacklevel=3)
    return report.ids


def add_batches(
    file: Database,
    batches: Iterable[FaceBatch],
    append: bool = False,
    progress: Progress = silent,
    refuse_corners: bool = False,
) -> ImportReport:
    """Import batches. `refuse_corners` is for boxes that a user laid out, unlike those of a detector or of XMP."""
    from facestore.catalog.contents.importing import Import

    with file.writing() as db:
        job = Import(db, append)
        for batch in batches if isinstance(batches, Iterable) else [batches]:
            if not isinstance(batch, FaceBatch):
                raise InputError(f"each batch is a FaceBatch, not {batch!r:.60}")
            job.add(batch)
            progress("Importing faces", len(job.ids), 0)
        if refuse_corners:
            job.corners.refuse()
        return job.finish()


def face_batches(file: Database, size: int = 4096) -> Iterator[FaceBatch]:
    """Each batch is read in a transaction of its own, which has ended before the caller gets it."""
    last: Any = 0
    while True:
        with file.reading() as db:
            model, dimension = db.execute("SELECT name, dimension FROM embedding_model").get
            rows = db.execute(_EXPORTED, [last, max(whole_number(size, "size"), 1)]).fetchall()
            if not last:  # faces that the caller adds meanwhile must not keep it going
                newest = db.execute("SELECT max(id) FROM faces").get
        if not (rows := [row for row in rows if row[0] <= newest]):
            return
        last = rows[-1][0]
        yield _as_batch(rows, model, dimension)


def remove_faces(file: Database, face_ids: Ids) -> Removal:
    with file.writing() as db:
        ids = find_faces(db, face_ids)
        return Removal(0, len(ids), delete_faces(db, ids))


def change_model(file: Database, model: str | None) -> int:
    name = None if model is None else clean_name(model)
    with file.writing() as db:
        current, vectors = db.execute("SELECT name, (SELECT count(*) FROM vectors) FROM embedding_model").get
        if name and current and name.casefold() == current.casefold():
            return 0
        db.execute("DELETE FROM runners_up; DELETE FROM lookalikes; DELETE FROM clusters; DELETE FROM vectors")
        db.execute("UPDATE embedding_model SET name = ?, dimension = NULL", [name])
        return int(vectors)


def set_embeddings(file: Database, face_ids: Ids, embeddings: Any, model: str | None) -> None:
    from facestore.catalog.contents.importing import check_model, store_vectors
    from facestore.catalog.contents.validation import checked_vectors

    batch = FaceBatch(several(face_ids), embeddings)
    vectors = checked_vectors(batch)
    with file.writing() as db:
        ids = find_faces(db, batch.images)
        if len(ids) != len(batch.images) or not vectors.present.all():
            raise InputError("give each face id once, with one vector for each")
        check_model(db, model, vectors, batch.place)
        store_vectors(db, ((face_id, vectors.blob(row)) for row, face_id in enumerate(ids)))


def require_model(file: Database, model: str) -> None:
    """Refuse a catalog that has another model, or vectors whose model was never named."""
    with file.reading() as db:
        name, has_vectors = db.execute("SELECT name, EXISTS (SELECT 1 FROM vectors) FROM embedding_model").get
    if (name or has_vectors) and (name or "").casefold() != model:
        raise ConflictError(
            f"the catalog's model is {name or 'undeclared'}, and this scan's is {model}. Scan with the same"
            f" --recogniser as before, or move the catalog over, keeping every decision, with change-model {model}"
        )


def delete_faces(db: apsw.Connection, ids: list[int]) -> tuple[str, ...]:
    """Delete faces. Gives a notice for each person left with no confirmation."""
    people = column(db, f"SELECT DISTINCT person_id FROM confirmations WHERE face_id IN {GIVEN}", given(ids))
    db.execute(f"DELETE FROM faces WHERE id IN {GIVEN}", given(ids))
    return last_confirmation_notices(db, people)


def _as_batch(rows: list[Any], model: str | None, dimension: int | None) -> FaceBatch:
    import numpy as np

    from facestore.catalog.arrays import is_sound

    _, paths, keys, names, people, taken, blobs, *_ = zip(*rows, strict=True)
    numbers = np.array([row[7:] for row in rows], np.float64)
    batch = FaceBatch(list(map(_as_given, paths)), keys=list(map(_as_given, keys)), model=model)
    batch.names, batch.person_keys, batch.taken = list(names), list(people), list(taken)
    batch.crop_px, batch.sharp_px = numbers[:, 0], numbers[:, 1]
    batch.image_sizes, batch.boxes = numbers[:, 2:4], numbers[:, 4:]
    if dimension:
        blank = bytes(4 * dimension)
        joined = b"".join(blob if blob and len(blob) == len(blank) else blank for blob in blobs)
        vectors = np.frombuffer(joined, "<f4").reshape(len(rows), dimension)
        # A vector with no direction, which only another client can have written, could not be imported again.
        batch.embeddings, batch.has_vector = vectors, is_sound(vectors)
    return batch


def _as_given(key: str | None) -> Any:
    return int(key) if key and _INTEGER_KEY.fullmatch(key) else key
