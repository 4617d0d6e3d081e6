"""Who is this? For vectors that are not in the catalog. Nothing is written."""

from __future__ import annotations

from typing import Any

import numpy as np

from facestore.catalog.arrays import look_up
from facestore.catalog.file.connection import Database
from facestore.catalog.row_types import IdentityRow
from facestore.catalog.rows import Rows
from facestore.catalog.suggestions import outsiders, surroundings
from facestore.engine.people import identify as scoring
from facestore.engine.people import pipeline
from facestore.engine.people.unsupervised import Method
from facestore.engine.workers import Workers
from facestore.errors import InputError
from facestore.jobs import computing, nearby
from facestore.records import Array, FaceBatch, Library

REGROUPED_AT_ONCE = 1000  # faces. With fewer, grouping them all again is quick, and better than a thin basis
_NONE = np.empty(0, np.int64)


def identify(file: Database, embeddings: Any, images: Any, crop_px: Any) -> Rows[IdentityRow]:
    if not _is_list(embeddings):
        raise InputError("identify needs a vector, or an array with one in each row")
    if len(embeddings) and np.ndim(embeddings[0]) == 0:  # one vector
        embeddings = [embeddings]
        images, crop_px = (value if value is None or _is_list(value) else [value] for value in (images, crop_px))
    images = [f"\n{row}" for row in range(len(embeddings))] if images is None else images
    with file.reading() as db:
        library = outsiders.as_library(db, FaceBatch(images, embeddings, crop_px=crop_px))
        method = computing.configured(file, Workers(1))
        if not len(library.vectors):
            return outsiders.identity_rows(db, *np.empty((3, 0), np.int64))
        if basis := computing.basis(file, thin_from=REGROUPED_AT_ONCE):
            atlas = nearby.atlas_of(file, db, basis.learnt, method.workers)
            found = atlas.near(library.vectors, method.workers)
            hosts = surroundings.read_surroundings(db, np.unique(nearby.hosts_among(found, _NONE)[1]))
            around = nearby.around(db, atlas, found.ids, hosts, _NONE, method.workers)
            around, suggested = surroundings.with_photographs(db, around, library.image, _NONE)
    if not basis:
        answer = _by_regrouping(file, library, method)
    else:
        library = library._replace(absent=np.r_[library.absent, suggested])
        place, confidence = scoring.identify(library, around, basis.learnt, method)
        place[np.append(around.ignored, False)[place]] = -1
        answer = np.append(around.person, -1)[place], np.append(around.ids, -1)[place], confidence * (place >= 0)
    with file.reading() as db:
        return outsiders.identity_rows(db, *answer)


def _is_list(value: Any) -> bool:
    return hasattr(value, "__len__") and not isinstance(value, str | bytes) and getattr(value, "ndim", 1) > 0


def _by_regrouping(file: Database, outside: Library, method: Method) -> tuple[Array, Array, Array]:
    """With no regroup to build on, group the whole library with these faces in it."""
    snapshot, _ = computing.comparable(file)
    inside, count = snapshot.library, len(snapshot.face_ids)
    if not count:
        return np.full(len(outside.image), -1), np.full(len(outside.image), -1), np.zeros(len(outside.image))
    per_face = ("vectors", "length", "image", "crop_px", "confirmed", "affirmed", "ignored", "taken")
    joined: Any = {name: np.concatenate([getattr(inside, name), getattr(outside, name)]) for name in per_face}
    both = inside._replace(**joined)
    with Workers() as workers:
        outcome, _ = pipeline.full(both, method._replace(workers=workers))
    labels = np.where(np.append(outcome.ignored, False)[outcome.labels], -1, outcome.labels)
    stored = look_up(snapshot.stored.face_ids, snapshot.stored.shown, snapshot.face_ids)
    cluster = np.full(len(outcome.person) + 1, -1)
    for label in np.setdiff1d(labels[count:], -1):
        theirs = stored[(labels[:count] == label) & (stored >= 0)]
        cluster[label] = np.bincount(theirs).argmax() if len(theirs) else -1
    person, cluster = np.append(outcome.person, -1)[labels[count:]], cluster[labels[count:]]
    return person, cluster, outcome.confidence[count:] * ((person >= 0) | (cluster >= 0))
