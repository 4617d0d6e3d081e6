"""The record that a regroup leaves: its counts, and the faces whose person or cluster it changed."""

from __future__ import annotations

import json
from dataclasses import replace
from itertools import repeat
from typing import TYPE_CHECKING

import apsw

from facestore.catalog.rows import Row, Rows, fetch, insert_rows
from facestore.records import Written

if TYPE_CHECKING:
    from facestore.catalog.suggestions.snapshot import Stored
    from facestore.records import Array

KEPT_CHANGES = 100_000
"""The most rows that `regrouped_faces` holds. The oldest regroups' go first, a whole regroup at a time."""

_COUNTS = (
    *("clusters", "confirmed", "suggested", "grouped", "alone", "ignored", "new_clusters", "removed_clusters"),
    *("moved_faces", "new_suggestions", "withdrawn_suggestions", "rows", "overtaken"),
)
_CHANGE_COLUMNS = ("regroup_id", "face_id", "person_id", "old_person_id", "cluster_id", "old_cluster_id")
_CHANGES = """
    SELECT value ->> 0 AS face_id, nullif(value ->> 1, -1) AS person_id, nullif(value ->> 2, -1) AS old_person_id,
           nullif(value ->> 3, -1) AS cluster_id, nullif(value ->> 4, -1) AS old_cluster_id
    FROM json_each(:changes)"""


def count_faces(db: apsw.Connection) -> int:
    """The faces that have a vector and are not ignored singly."""
    singly = (
        "ignored_faces JOIN vectors USING (face_id) WHERE face_id NOT IN (SELECT face_id FROM ignored_cluster_faces)"
    )
    return int(db.execute(f"SELECT (SELECT count(*) FROM vectors) - (SELECT count(*) FROM {singly})").get)


def with_the_rest(db: apsw.Connection, written: Written, stored: Stored) -> Written:
    """The counts of a regroup of a part, whose rows were `stored`, with those of the rest of the library added."""
    from facestore.catalog.suggestions.snapshot import STATUSES

    statuses = ("suggested", "grouped", "ignored")
    tallies = ", ".join(f"count(*) FILTER (WHERE status = '{status}')" for status in statuses)
    confirmed, clusters, *everywhere = db.execute(
        f"""SELECT (SELECT count(*) FROM confirmations CROSS JOIN vectors INDEXED BY vectors_by_face USING (face_id)),
                   (SELECT count(*) FROM clusters WHERE NOT ignored), {tallies} FROM suggestions"""
    ).get
    counts = {
        status: getattr(written, status) + total - int((stored.status == STATUSES.index(status)).sum())
        for status, total in zip(statuses, everywhere, strict=True)
    }
    clusters += written.clusters - int((stored.cluster_ignored == 0).sum())
    alone = count_faces(db) - confirmed - sum(counts.values())
    return replace(written, clusters=clusters, confirmed=confirmed, alone=alone, **counts)


def counts_as_json(written: Written) -> str:
    return json.dumps({name: getattr(written, name) for name in _COUNTS}, sort_keys=True)


def counts_from_json(text: str) -> Written:
    """The counts of a row of `regroups`, which another version may have written with more or fewer of them."""
    return Written(**{name: count for name, count in json.loads(text).items() if name in _COUNTS})


def store_changes(db: apsw.Connection, regroup_id: int, changes: Array) -> None:
    """Record the (m, 5) rows of `Difference.identities`, and drop the oldest regroups' beyond the limit."""
    kept = _within_limit(changes)
    cells = kept.astype(object)
    cells[kept < 0] = None
    insert_rows(db, "regrouped_faces", _CHANGE_COLUMNS, list(zip(repeat(regroup_id), *cells.T.tolist())))
    db.execute(
        """DELETE FROM regrouped_faces WHERE regroup_id <= (
               SELECT regroup_id FROM regrouped_faces ORDER BY regroup_id DESC LIMIT 1 OFFSET ?)""",
        [KEPT_CHANGES],
    )


def foreseen_changes(db: apsw.Connection, changes: Array) -> tuple[Row, ...]:
    """The rows that `identity_changes` would gain, with no regroup's id."""
    rows: Rows = fetch(
        db,
        f"""SELECT NULL AS regroup_id, face_id, path, person_id, name, old_person_id, cluster_id, old_cluster_id
            FROM ({_CHANGES}) AS moved
            CROSS JOIN faces ON faces.id = moved.face_id
            CROSS JOIN images ON images.id = faces.image_id
            LEFT JOIN people ON people.id = moved.person_id ORDER BY face_id""",
        {"changes": json.dumps(_within_limit(changes).tolist())},
    )
    return tuple(rows)


def _within_limit(changes: Array) -> Array:
    """As many changes as are kept. Changes of person come before changes of cluster alone."""
    order = (changes[:, 1] == changes[:, 2]).argsort(kind="stable")[:KEPT_CHANGES]
    order.sort()
    return changes[order]
