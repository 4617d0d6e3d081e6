"""Letting what happened while the engine ran win over its outcome.

Before the outcome is written, faces that are gone or have another vector are taken out of it, and so are people who
no longer have a claim to a cluster. After it is written, the schema's own routines take in each decision again, just
as if it had been made a moment later.
"""

from __future__ import annotations

import apsw
import numpy as np

from facestore.catalog.arrays import AMONG, columns, listed, look_up, read_vectors, rows_of
from facestore.catalog.suggestions.library import read_birth_days, read_confirmed, read_flags
from facestore.catalog.suggestions.snapshot import Snapshot, Stored, read_changes
from facestore.records import Array, Outcome


def only_gained_faces(db: apsw.Connection, snapshot: Snapshot) -> bool:
    """Whether nothing has happened since the snapshot but that faces new to it got a vector."""
    others = """SELECT 1 FROM changes WHERE revision > ?
                AND (face_id IS NULL OR cluster_id OR image_id OR face_id IN (SELECT face_id FROM suggestions)
                     OR face_id NOT IN (SELECT face_id FROM vectors)) LIMIT 1"""
    changed = read_changes(db, "face_id", snapshot.revision)
    return not db.execute(others, [snapshot.revision]).get and not np.isin(changed, snapshot.face_ids).any()


def follow_moves(snapshot: Snapshot, stored: Stored, outcome: Outcome) -> tuple[Outcome, Array]:
    """Repeat in the outcome what a split or a joining of clusters has done since, and give the moved faces' ids.

    Each moved face goes where the outcome puts most of its new companions, or with them into a cluster of their own.
    """
    before, after = (look_up(state.face_ids, state.cluster, snapshot.face_ids) for state in (snapshot.stored, stored))
    moved = (before != after) & (after >= 0)
    labels, person = outcome.labels.copy(), outcome.person
    for cluster in np.unique(after[moved]):
        hosts = outcome.labels[(after == cluster) & ~moved & (outcome.labels >= 0)]
        labels[(after == cluster) & moved] = np.bincount(hosts).argmax() if len(hosts) else len(person)
        person = np.append(person, look_up(stored.cluster_ids, stored.cluster_person, cluster))
    more = (0, len(person) - len(outcome.person))
    ignored, kept = np.pad(outcome.ignored, more), np.pad(outcome.kept, more, constant_values=-1)
    return outcome._replace(labels=labels, person=person, ignored=ignored, kept=kept), snapshot.face_ids[moved]


def amend(db: apsw.Connection, snapshot: Snapshot, outcome: Outcome) -> tuple[Outcome, Array, Array, Array]:
    """The outcome as far as it still holds, and for each face now: its confirmed person, whether it is ignored as one
    of a cluster, and whether it is still there."""
    present = _still_present(db, snapshot)
    confirmed = np.where(present, read_confirmed(db, snapshot.face_ids), -1)
    flagged = present & read_flags(db, "ignored_cluster_faces", snapshot.face_ids)
    (people,) = columns(db, ["id"], "people")
    labels = np.where(present, outcome.labels, -1)
    kept = present[outcome.runners_up[:, 0]] & np.isin(outcome.runners_up[:, 1], people)
    amended = outcome._replace(
        labels=labels,
        person=np.where(_claimed(labels, outcome.person, confirmed), outcome.person, -1),
        runners_up=outcome.runners_up[kept],
        runner_up_probability=outcome.runner_up_probability[kept],
        ignored=_still_ignored(labels, outcome, snapshot.library.ignored, flagged),
    )
    if len(outcome.doubts):
        doubts, faces = outcome.doubts.copy(), outcome.doubts[:, 0]
        doubts[~np.isin(doubts[:, 1], people), 1] = -1
        standing = confirmed[faces] == snapshot.library.confirmed[faces]
        amended = amended._replace(doubts=doubts[standing], doubt_probability=outcome.doubt_probability[standing])
    return amended, confirmed, flagged, present


def settle(db: apsw.Connection, snapshot: Snapshot, moved: Array) -> None:
    """Apply the changes since the snapshot to the rows just written."""
    db.execute("INSERT INTO routine_recheck SELECT value FROM json_each(?)", [listed(moved)])
    for person_id, day in read_birth_days(db).items():
        if snapshot.library.born.get(person_id) != day:
            db.execute("INSERT INTO routine_assign SELECT id, person_id FROM clusters WHERE person_id = ?", [person_id])
    db.execute(
        """INSERT INTO routine_settle
           SELECT face_id FROM changes WHERE revision > ? AND face_id IS NOT NULL
             AND (face_id IN (SELECT face_id FROM suggestions) OR face_id IN (SELECT face_id FROM confirmations))
           GROUP BY face_id ORDER BY min(revision)""",
        [snapshot.revision],
    )


def _still_present(db: apsw.Connection, snapshot: Snapshot) -> Array:
    """Whether each face still has the vector that the engine saw."""
    rows = rows_of(snapshot.face_ids, read_changes(db, "face_id", snapshot.revision))
    rows = rows[rows >= 0]
    seen = snapshot.library.vectors
    present = np.ones(len(seen), bool)
    present[rows] = False
    for start in range(0, len(rows), 4096):
        ids = snapshot.face_ids[rows[start : start + 4096]]
        ids, vectors, _ = read_vectors(db, seen.shape[1], len(ids), f"face_id {AMONG}", [listed(ids)])
        found = rows_of(snapshot.face_ids, ids)
        present[found] = np.abs(vectors - seen[found]).max(axis=1) < 1e-6
    return present


def _claimed(labels: Array, person: Array, confirmed: Array) -> Array:
    """Whether each cluster holds a face confirmed as its person."""
    anchors = (labels >= 0) & (confirmed >= 0) & (confirmed == np.append(person, -1)[labels])
    return np.bincount(labels[anchors], minlength=len(person)) > 0


def _still_ignored(labels: Array, outcome: Outcome, flagged_before: Array, flagged: Array) -> Array:
    """Which clusters are ignored: those that were and still hold such a face, and those mostly ignored since."""

    def count(faces: Array) -> Array:
        return np.bincount(labels[faces & (labels >= 0)], minlength=len(outcome.person))

    return (outcome.ignored & (count(flagged) > 0)) | (2 * count(flagged & ~flagged_before) > count(labels >= 0))
