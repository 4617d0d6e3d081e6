"""Reading the catalog into the arrays that the engine works on."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import NamedTuple

import apsw
import numpy as np

from facestore.catalog.arrays import AMONG, columns, embedding_model, listed, look_up, read_vectors, rows_of
from facestore.records import Array, Library

GROUPED, SUGGESTED, CONFIRMED, WITHHELD = range(4)
STATUSES = ("grouped", "suggested", "confirmed", "withheld")
MILLION = 1_000_000

# The time on the photographer's clock. Applying an offset could move a photograph to the eve of a birth date.
_LOCAL_DAY = "coalesce({})".format(", ".join(f"julianday(substr(taken, 1, {end}))" for end in (19, 16, 10)))

# A face set apart from a confirmed face is, in effect, rejected as that person. So is the rest of an unnamed cluster
# from which that face was detached, since the other face of the pair only stands for it.
_REJECTED = """(
    SELECT face_id, person_id FROM rejections
    UNION
    SELECT member.face_id, parted.person_id
    FROM (SELECT DISTINCT anchor.cluster_id, confirmation.person_id
          FROM face_pairs AS pair
          CROSS JOIN confirmations AS confirmation ON confirmation.face_id = pair.face_id
          CROSS JOIN suggestions AS anchor ON anchor.face_id = pair.other_face_id AND anchor.status = 'grouped'
          WHERE verdict = 'detached') AS parted
    CROSS JOIN suggestions AS member ON member.cluster_id = parted.cluster_id AND member.status = 'grouped'
    UNION
    SELECT pair.face_id, other.person_id
    FROM (SELECT face_id, other_face_id FROM face_pairs WHERE verdict <> 'same'
          UNION ALL SELECT other_face_id, face_id FROM face_pairs WHERE verdict <> 'same') AS pair
    CROSS JOIN confirmations AS other ON other.face_id = pair.other_face_id
    WHERE NOT EXISTS (SELECT 1 FROM confirmations WHERE face_id = pair.face_id AND person_id = other.person_id))"""


class Stored(NamedTuple):
    """The rows of `suggestions` and of `clusters`, by rising id. All are int64, with -1 for NULL."""

    face_ids: Array
    cluster: Array
    status: Array  # an index into STATUSES
    millionths: Array  # the confidence
    cluster_ids: Array
    cluster_person: Array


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
    detached: Array  # (m, 2) the rows of `library.apart` that are said of the first face alone, not of its cluster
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
        detached=_pairs(db, face_ids, "verdict = 'detached'"),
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
        *_by_id(columns(db, ["face_id", "cluster_id", status, millionths], "suggestions NOT INDEXED")),
        *_by_id(columns(db, ["id", "coalesce(person_id, -1)"], "clusters")),
    )


def read_library(db: apsw.Connection, only: Array | None = None) -> tuple[Array, Library, list[int]]:
    """Face ids, the library that they make, and the faces left out for an unsound vector."""
    model, dimension = embedding_model(db)
    scope, parameters = ("faces", []) if only is None else (f"faces WHERE id {AMONG}", [listed(only)])
    known, image, billionths = _by_id(
        columns(
            db,
            ["id", "image_id", "coalesce(CAST(crop_px * 1e9 + 0.999 AS INTEGER), -1)"],
            scope,
            parameters,
        )
    )
    wanted = "face_id NOT IN ignored_faces" + ("" if only is None else f" AND face_id {AMONG}")
    face_ids, vectors, unsound = read_vectors(db, dimension, len(known), wanted, parameters)
    image, billionths = look_up(known, image, face_ids), look_up(known, billionths, face_ids)
    confirmed, absent = _confirmations(db, face_ids)
    rejected_faces, rejected_people = columns(db, ["face_id", "person_id"], _REJECTED)
    rejected = np.column_stack([rows_of(face_ids, rejected_faces), rejected_people])
    library = Library(
        vectors=vectors,
        image=image,
        crop_px=np.where(billionths < 0, np.nan, billionths / 1e9).astype(np.float32),
        confirmed=confirmed,
        rejected=rejected[rejected[:, 0] >= 0],
        absent=absent,
        apart=_pairs(db, face_ids, "verdict <> 'same'"),
        together=_pairs(db, face_ids, "verdict = 'same'"),
        taken=_days_taken(db, image),
        born=read_birth_days(db),
        model=model,
    )
    return face_ids, library, unsound


def read_part(db: apsw.Connection, column: str, value: int | None) -> tuple[Array, Library]:
    """The ids and library of the faces that have a value in one column of `face_identities`."""
    (only,) = columns(db, ["face_id"], f"face_identities WHERE {column} = ?", [value])
    return read_library(db, only)[:2]


def read_birth_days(db: apsw.Connection) -> dict[int, float]:
    return dict(db.execute("SELECT id, julianday(born) FROM people WHERE born IS NOT NULL"))


def read_confirmed(db: apsw.Connection, face_ids: Array) -> Array:
    """The person whom each face is confirmed as, or -1."""
    return _confirmations(db, face_ids)[0]


def _confirmations(db: apsw.Connection, face_ids: Array) -> tuple[Array, Array]:
    confirmed_faces, people = _by_id(columns(db, ["face_id", "person_id"], "confirmations"))
    elsewhere = confirmed_faces[rows_of(face_ids, confirmed_faces) < 0]
    source = f"confirmations CROSS JOIN faces ON id = face_id WHERE face_id {AMONG}"
    absent = np.column_stack(columns(db, ["image_id", "person_id"], source, [listed(elsewhere)]))
    return look_up(confirmed_faces, people, face_ids), absent


def _pairs(db: apsw.Connection, face_ids: Array, condition: str) -> Array:
    pairs = np.column_stack(columns(db, ["face_id", "other_face_id"], f"face_pairs WHERE {condition}"))
    rows = rows_of(face_ids, pairs)
    return rows[(rows >= 0).all(axis=1)]


def _days_taken(db: apsw.Connection, image: Array) -> Array:
    seconds = f"coalesce(CAST({_LOCAL_DAY} * 86400 + 0.5 AS INTEGER), -1)"
    dated, seconds_taken = _by_id(columns(db, ["id", seconds], "images WHERE taken IS NOT NULL"))
    return look_up(dated, np.where(seconds_taken < 0, np.nan, seconds_taken / 86400), image, np.nan)


def _by_id(table: list[Array]) -> list[Array]:
    order = np.argsort(table[0], kind="stable")
    return [column[order] for column in table]
