"""One state of the catalog, as a regroup needs it: the library, the stored result, and what has changed since."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import NamedTuple

import apsw
import numpy as np

from facestore.catalog.arrays import columns, look_up, rows_of
from facestore.catalog.suggestions.library import by_id, read_library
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


class Marker(NamedTuple):
    """Two numbers that differ whenever the catalog differs in a way that a regroup cares about."""

    revision: int
    regroup_id: int  # the last regroup's, or 0


@dataclass(frozen=True)
class Snapshot:
    """One state of the catalog. Every array with n entries lines up with `library`."""

    face_ids: Array  # (n,) int64, rising
    library: Library
    unsound: list[int]  # ids of faces left out because their vector is zero, not finite or of the wrong length
    cluster: Array  # (n,) int64 id of the cluster that the views show the face in, or -1
    person: Array  # (n,) int64 id of that cluster's person, or -1
    confidence: Array  # (n,) float32; 0 outside a cluster
    touched: Array  # (m,) rows changed since the last regroup, or in a changed photograph, or withheld
    touched_clusters: Array  # (m,) ids of clusters that have lost a face since, or whose person's birth date changed
    marker: Marker
    stored: Stored
    started: str

    @property
    def revision(self) -> int:
        return self.marker.revision


def now() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def read_marker(db: apsw.Connection) -> Marker:
    query = "SELECT revision, coalesce((SELECT max(id) FROM regroups), 0) FROM catalog_revision"
    return Marker(*db.execute(query).get)


def read_snapshot(db: apsw.Connection) -> Snapshot:
    started = now()
    face_ids, library, unsound = read_library(db)
    stored = read_stored(db)
    shown = stored.status != WITHHELD
    cluster = look_up(stored.face_ids, np.where(shown, stored.cluster, -1), face_ids)
    since = db.execute("SELECT revision FROM regroups ORDER BY id DESC LIMIT 1").get or 0
    changed_faces, changed_clusters, changed_images = (
        read_changes(db, column, since) for column in ("face_id", "cluster_id", "image_id")
    )
    touched = np.isin(face_ids, np.append(changed_faces, stored.face_ids[~shown]))
    left = ~shown | (rows_of(face_ids, stored.face_ids) < 0)
    return Snapshot(
        face_ids=face_ids,
        library=library,
        unsound=unsound,
        cluster=cluster,
        person=look_up(stored.cluster_ids, stored.cluster_person, cluster),
        confidence=(look_up(stored.face_ids, stored.millionths * shown, face_ids, 0) / MILLION).astype(np.float32),
        touched=np.flatnonzero(touched | np.isin(library.image, changed_images)),
        touched_clusters=np.union1d(changed_clusters, stored.cluster[left]),
        marker=read_marker(db),
        stored=stored,
        started=started,
    )


def read_changes(db: apsw.Connection, column: str, since: int) -> Array:
    """The ids in one column of `changes` after a revision, rising, each once."""
    ids = np.sort(columns(db, [column], "changes WHERE revision > ?", [since])[0])
    return ids[np.diff(ids, prepend=0) != 0]


def read_stored(db: apsw.Connection) -> Stored:
    status = "CASE status {} END".format(" ".join(f"WHEN '{name}' THEN {code}" for code, name in enumerate(STATUSES)))
    millionths = f"CAST(confidence * {MILLION} + 0.5 AS INTEGER)"
    return Stored(
        *by_id(columns(db, ["face_id", "cluster_id", status, millionths], "suggestions NOT INDEXED")),
        *by_id(columns(db, ["id", "coalesce(person_id, -1)", "ignored"], "clusters")),
    )
