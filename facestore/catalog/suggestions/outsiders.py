"""Faces that are not in the catalog, as the engine would see them if they were."""

from __future__ import annotations

import apsw
import numpy as np

from facestore.catalog.arrays import embedding_model, unit_length
from facestore.catalog.contents.validation import checked
from facestore.catalog.lookup import GIVEN, given
from facestore.catalog.row_types import IdentityRow
from facestore.catalog.rows import Rows
from facestore.catalog.suggestions.library import read_absent, read_birth_days, read_days_taken
from facestore.errors import InputError
from facestore.records import Array, FaceBatch, Library


def as_library(db: apsw.Connection, batch: FaceBatch) -> Library:
    """An image that the catalog has brings its date and the people confirmed in it. Others get unused ids."""
    faces, (model, dimension) = checked(batch), embedding_model(db)
    matrix, present = faces.vectors
    if not present.all():
        raise InputError(f"{batch.place(int(present.argmin()))}: identify needs a vector for each face")
    if len(matrix) and dimension not in (0, matrix.shape[1]):
        raise InputError(f"the vectors have {matrix.shape[1]} dimensions, and the catalog's have {dimension}")
    vectors, count = np.empty_like(matrix), len(matrix)
    unit_length(matrix, out=vectors)
    ids = dict(db.execute(f"SELECT path, id FROM {GIVEN} CROSS JOIN images ON path = value", given(set(faces.paths))))
    known, last = np.array(list(ids.values()), np.int64), db.execute("SELECT coalesce(max(id), 0) FROM images").get
    image = np.array([ids.setdefault(path, last + 1 + len(ids)) for path in faces.paths], np.int64)
    no = np.zeros(count, bool)
    return Library(
        vectors=vectors,
        length=np.vecdot(matrix, vectors),
        image=image,
        crop_px=np.array(faces.crop_px, np.float32),
        confirmed=np.full(count, -1),
        affirmed=no,
        ignored=no,
        rejected=np.empty((0, 2), np.int64),
        absent=read_absent(db, known[:0], known),
        marks=[],
        taken=read_days_taken(db, image, known),
        born=read_birth_days(db) if len(known) else {},
        model=model,
    )


def identity_rows(db: apsw.Connection, person: Array, cluster: Array, confidence: Array) -> Rows[IdentityRow]:
    """Rows from arrays in which a number below 1 is nobody, or no cluster."""
    names = dict(db.execute(f"SELECT id, name FROM people WHERE id IN {GIVEN}", given(set(person.tolist()))))
    values = [
        (who if who in names else None, names.get(who), where if where > 0 else None, round(chance, 6))
        for who, where, chance in zip(person.tolist(), cluster.tolist(), confidence.tolist(), strict=True)
    ]
    return Rows(("person_id", "name", "cluster_id", "confidence"), values).of(IdentityRow)
