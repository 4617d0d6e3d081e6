"""Writing the difference that an outcome makes, inside a transaction that the caller holds."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import apsw
import numpy as np

from facestore.catalog.arrays import AMONG, embedding_model, listed, look_up
from facestore.catalog.rows import insert_rows
from facestore.catalog.suggestions import fits, meanwhile, record, settings
from facestore.catalog.suggestions.difference import Difference, difference, millionths
from facestore.catalog.suggestions.snapshot import MILLION, STATUSES, WITHHELD, Snapshot, now, read_marker, read_stored
from facestore.records import Array, Fit, Outcome, Written

# Triggers keep these rows, but a client may have emptied the derived tables.
_PLACE_MARKED_FACES = """INSERT INTO routine_place SELECT DISTINCT face_id FROM marked_faces
                         WHERE (SELECT count(*) FROM mark_places) <> (SELECT count(*) FROM marked_faces)"""


@dataclass
class Job:
    """An outcome on its way into the file. Running it again after a failure starts afresh."""

    snapshot: Snapshot
    outcome: Outcome
    engine_version: str
    options: Mapping[str, Any]
    fit: Fit | None
    reworked: Array | None

    def run(self, db: apsw.Connection, write: bool) -> Written:
        snapshot, outcome, fit, marker = self.snapshot, self.outcome, self.fit, read_marker(db)
        stored, confirmed, moved = snapshot.stored, snapshot.library.confirmed, snapshot.face_ids[:0]
        flagged = snapshot.library.ignored
        overtaken = marker.revision != snapshot.revision
        if marker != snapshot.marker:
            if self._is_superseded(db):
                return Written(overtaken=overtaken, superseded=True)
            stored = read_stored(db)
            if marker.regroup_id == snapshot.marker.regroup_id:  # so decisions alone have moved faces
                outcome, moved = meanwhile.follow_moves(snapshot, stored, outcome)
            outcome, confirmed, flagged, present = meanwhile.amend(db, snapshot, outcome)
            if 2 * present.sum() < len(present):  # what it was fitted to is gone, perhaps for another model's vectors
                fit = None
        next_id = 1 + (db.execute("SELECT seq FROM sqlite_sequence WHERE name = 'clusters'").get or 0)
        plan = difference(stored, snapshot.face_ids, confirmed, flagged, outcome, next_id)
        written = replace(plan.written, overtaken=overtaken)
        if not write:
            return replace(written, changes=record.foreseen_changes(db, plan.identities))
        db.execute(_PLACE_MARKED_FACES)
        _write_clusters_and_suggestions(db, plan)
        self._write_alternatives(db, outcome, plan)
        self._write_doubts(db, outcome, plan)
        if overtaken:
            meanwhile.settle(db, snapshot, moved)
        if fit is not None and fits.pin(fit) == settings.pinned(db):  # or it was pinned or unpinned meanwhile
            fits.store(db, fit)
        self._record(db, written, plan)
        return written

    def _is_superseded(self, db: apsw.Connection) -> bool:
        """A quick regroup builds on the result before it, so it yields to any other. A full one yields only to a
        full one that saw a later catalog."""
        library, (name, dimension) = self.snapshot.library, embedding_model(db)
        if library.model not in (None, name) or library.vectors.shape[1] not in (0, dimension):
            return True
        if self.reworked is not None:
            return read_marker(db).regroup_id != self.snapshot.marker.regroup_id
        query = "SELECT count(*) FROM regroups WHERE kind = 'full' AND revision > ?"
        return bool(db.execute(query, [self.snapshot.revision]).get)

    def _write_alternatives(self, db: apsw.Connection, outcome: Outcome, plan: Difference) -> None:
        face_ids = self.snapshot.face_ids
        runners_up = np.column_stack([face_ids[outcome.runners_up[:, 0]], outcome.runners_up[:, 1]])
        pairs = np.sort(plan.ids[outcome.lookalikes], axis=1)
        kept = (pairs[:, 0] >= 0) & (pairs[:, 0] != pairs[:, 1])
        of_faces: tuple[str, list[str]] = ("1", [])
        of_clusters = of_faces
        if self.reworked is not None:
            labels = outcome.labels[self.reworked]
            of_faces = (f"face_id {AMONG}", [listed(face_ids[self.reworked])])
            clusters = listed(np.unique(plan.ids[labels[labels >= 0]]))
            of_clusters = (f"cluster_id {AMONG} OR other_cluster_id {AMONG}", [clusters, clusters])
        _replace_pairs(db, "runners_up", ("face_id", "person_id"), of_faces, runners_up, outcome.runner_up_probability)
        keys = ("cluster_id", "other_cluster_id")
        _replace_pairs(db, "lookalikes", keys, of_clusters, pairs[kept], outcome.lookalike_probability[kept])

    def _write_doubts(self, db: apsw.Connection, outcome: Outcome, plan: Difference) -> None:
        face_ids = self.snapshot.face_ids
        if self.reworked is None:
            db.execute("DELETE FROM doubts")
        else:
            db.execute(f"DELETE FROM doubts WHERE face_id {AMONG}", [listed(face_ids[self.reworked])])
        if outcome.doubts is not None and outcome.doubt_probability is not None:
            faces, likelier_person, likelier_cluster = outcome.doubts.T
            doubted = face_ids[faces], self.snapshot.library.confirmed[faces]
            probability = millionths(outcome.doubt_probability) / MILLION
            db.executemany(
                """INSERT OR REPLACE INTO doubts
                       (face_id, person_id, probability, likelier_person_id, likelier_cluster_id)
                   VALUES (?, ?, ?, nullif(?, -1), nullif(?, -1))""",
                _rows(*doubted, probability, likelier_person, np.append(plan.ids, -1)[likelier_cluster]),
            )

    def _record(self, db: apsw.Connection, written: Written, plan: Difference) -> None:
        snapshot, kind = self.snapshot, "full" if self.reworked is None else "quick"
        db.execute(
            """INSERT INTO regroups
                   (kind, started, finished, options, engine_version, revision, faces, clusters, counts)
               VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)""",
            [
                *(kind, snapshot.started, now(), fits.to_json(self.options), self.engine_version, snapshot.revision),
                *(len(snapshot.face_ids), written.clusters, record.counts_as_json(written)),
            ],
        )
        record.store_changes(db, db.last_insert_rowid(), plan.identities)
        if kind == "full":  # a quick one leaves them, for a full regroup that may be running on an earlier snapshot
            db.execute("DELETE FROM changes WHERE revision <= ?", [snapshot.revision])


def _write_clusters_and_suggestions(db: apsw.Connection, plan: Difference) -> None:
    wanted = plan.wanted
    db.executemany(
        "INSERT INTO clusters (id, person_id, ignored) VALUES (?1, nullif(?2, -1), ?3)"
        " ON CONFLICT (id) DO UPDATE SET person_id = excluded.person_id, ignored = excluded.ignored",
        _rows(*(column[plan.changed_clusters] for column in wanted[4:])),
    )
    face_ids, cluster, status, confidence = (column[plan.changed] for column in wanted[:4])
    person = look_up(wanted.cluster_ids, wanted.cluster_person, cluster)
    db.execute(f"DELETE FROM suggestions WHERE face_id {AMONG}", [listed(np.append(plan.removed_faces, face_ids))])
    person = np.where((person < 0) | (status == WITHHELD), np.array(None), person)
    rows = _rows(face_ids, cluster, person, confidence / MILLION, np.array(STATUSES, object)[status])
    insert_rows(db, "suggestions", ("face_id", "cluster_id", "person_id", "confidence", "status"), rows)
    db.execute(f"DELETE FROM clusters WHERE id {AMONG}", [listed(plan.removed_clusters)])


def _replace_pairs(
    db: apsw.Connection,
    table: str,
    keys: tuple[str, str],
    scope: tuple[str, list[str]],
    pairs: Array,
    probability: Array,
) -> None:
    """Make the rows of a table that meet a condition equal to (m, 2) pairs of ids with their probabilities."""
    first, second = keys
    old = set(db.execute(f"SELECT {first}, {second}, probability FROM {table} WHERE {scope[0]}", scope[1]))
    new = _rows(pairs[:, 0], pairs[:, 1], millionths(probability) / MILLION)
    fresh = {row[:2]: row for row in new if row not in old}
    outdated = {row[:2] for row in old.difference(new)} | (fresh.keys() if scope[1] else set())
    db.executemany(f"DELETE FROM {table} WHERE {first} = ? AND {second} = ?", outdated)
    insert_rows(db, table, (*keys, "probability"), list(fresh.values()))


def _rows(*table: Array) -> list[tuple[Any, ...]]:
    return list(zip(*(column.tolist() for column in table), strict=True))
