"""One state of the catalog, as a regroup needs it: the library, and the stored result."""

from __future__ import annotations

from datetime import UTC, datetime
from typing import NamedTuple

import apsw
import numpy as np

from facestore.catalog.arrays import columns, distinct
from facestore.catalog.suggestions.library import among, by_id, read_library
from facestore.records import Array, Library

GROUPED, SUGGESTED, CONFIRMED, WITHHELD, IGNORED = range(5)
STATUSES = ("grouped", "suggested", "confirmed", "withheld", "ignored")
MILLION = 1_000_000


class Stored(NamedTuple):
    """The rows of `suggestions` and of `clusters`, by rising id. All are int64, with -1 for NULL."""

    face_ids: Array
    cluster: Array
    status: Array  # an index into STATUSES
    millionths: Array  # the confidence
    cluster_ids: Array
    cluster_person: Array
    cluster_ignored: Array

    @property
    def shown(self) -> Array:
        """The cluster that the views show each face in, or -1."""
        return np.where(self.status == WITHHELD, -1, self.cluster)


class Marker(NamedTuple):
    """Numbers that differ whenever the catalog differs in a way that a regroup cares about."""

    revision: int
    regroup_id: int  # the last regroup's, or 0


class Scope(NamedTuple):
    """A part of the library: whole clusters, with their faces and some that are in none. Both by rising id."""

    faces: Array
    clusters: Array


class Snapshot(NamedTuple):
    """One state of the catalog, or of a part of it."""

    face_ids: Array  # (n,) int64, rising; they line up with `library`
    library: Library
    unsound: list[int]  # ids of faces left out because their vector is zero, not finite or of the wrong length
    marker: Marker
    stored: Stored
    started: str
    scope: Scope | None  # None for the whole

    @property
    def revision(self) -> int:
        return self.marker.revision


def now() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def read_marker(db: apsw.Connection) -> Marker:
    query = "SELECT revision, coalesce((SELECT max(id) FROM regroups), 0) FROM catalog_revision"
    return Marker(*db.execute(query).get)


def read_snapshot(db: apsw.Connection, scope: Scope | None = None, only: Array | None = None) -> Snapshot:
    """With `only`, the library has just those faces, as if the others had no vector."""
    started = now()
    face_ids, library, unsound = read_library(db, scope.faces if scope else only)
    return Snapshot(face_ids, library, unsound, read_marker(db), read_stored(db, scope), started, scope)


def read_changes(db: apsw.Connection, column: str, since: int) -> Array:
    """The ids in one column of `changes` after a revision, rising, each once."""
    return distinct(*columns(db, [column], "changes WHERE revision > ?", [since]))


def read_stored(db: apsw.Connection, scope: Scope | None = None) -> Stored:
    status = "CASE status {} END".format(" ".join(f"WHEN '{name}' THEN {code}" for code, name in enumerate(STATUSES)))
    millionths = f"CAST(confidence * {MILLION} + 0.5 AS INTEGER)"
    faces, face_ids = among("face_id", scope.faces if scope else None)
    clusters, cluster_ids = among("id", scope.clusters if scope else None)
    of_faces = ["face_id", "cluster_id", status, millionths]
    return Stored(
        *by_id(columns(db, of_faces, f"suggestions NOT INDEXED WHERE {faces}", face_ids)),
        *by_id(columns(db, ["id", "coalesce(person_id, -1)", "ignored"], f"clusters WHERE {clusters}", cluster_ids)),
    )
