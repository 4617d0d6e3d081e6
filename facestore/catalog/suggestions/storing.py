"""Writing the difference that an outcome makes, inside a transaction that the caller holds."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import apsw
import numpy as np

from facestore.catalog.arrays import AMONG, embedding_model, listed
from facestore.catalog.neighbours.clusters import prune, update_cluster_index
from facestore.catalog.rows import insert_rows
from facestore.catalog.suggestions import fits, meanwhile, record, settings
from facestore.catalog.suggestions.difference import Difference, difference, millionths
from facestore.catalog.suggestions.library import among
from facestore.catalog.suggestions.snapshot import (
    MILLION,
    STATUSES,
    WITHHELD,
    Scope,
    Snapshot,
    Stored,
    now,
    read_marker,
    read_stored,
)
from facestore.records import Array, Fit, Outcome, Written

QUICK_SLACK = 1000
"""A quick regroup leaves a confidence that is within so many millionths. A decision nudges most of its person's."""

# Triggers keep these rows, but a client may have emptied the derived tables.
_PLACE_MARKED_FACES = """INSERT INTO routine_place SELECT DISTINCT face_id FROM marked_faces
                         WHERE (SELECT count(*) FROM mark_places) <> (SELECT count(*) FROM marked_faces)"""

# One statement, since SQLite copies every index page that a statement changes. It takes a JSON object from face id to
# one number, which is far quicker to take apart than an array: the cluster, 3 bits of status and 20 of millionths.
_INSERT_SUGGESTIONS = f"""
    INSERT INTO suggestions (face_id, cluster_id, person_id, confidence, status)
    SELECT key, value >> 23, iif(value >> 20 & 7 = {WITHHELD}, NULL, person_id), (value & 0xfffff) / {MILLION}.0,
           CASE value >> 20 & 7 {" ".join(f"WHEN {code} THEN '{name}'" for code, name in enumerate(STATUSES))} END
    FROM json_each(?) LEFT JOIN clusters ON clusters.id = value >> 23"""


@dataclass
class Job:
    """An outcome on its way into the file. Running it again after a failure starts afresh."""

    snapshot: Snapshot
    outcome: Outcome
    engine_version: str
    options: Mapping[str, Any]
    fit: Fit | None

    def run(self, db: apsw.Connection, write: bool) -> Written:
        snapshot, outcome, fit, marker = self.snapshot, self.outcome, self.fit, read_marker(db)
        stored, confirmed, moved = snapshot.stored, snapshot.library.confirmed, snapshot.face_ids[:0]
        flagged, overtaken = snapshot.library.ignored, marker.revision != snapshot.revision
        if marker != snapshot.marker and self._is_superseded(db):
            return Written(overtaken=overtaken, superseded=True)
        if snapshot.scope:
            clusters = np.union1d(snapshot.scope.clusters, outcome.kept[outcome.kept >= 0])
            stored = Stored(*stored[:4], *read_stored(db, Scope(clusters[:0], clusters))[4:])
        elif marker != snapshot.marker:
            stored = read_stored(db)
            if marker.regroup_id == snapshot.marker.regroup_id:  # so decisions alone have moved faces
                outcome, moved = meanwhile.follow_moves(snapshot, stored, outcome)
            outcome, confirmed, flagged, present = meanwhile.amend(db, snapshot, outcome)
            if 2 * present.sum() < len(present):  # what it was fitted to is gone, perhaps for another model's vectors
                fit = None
        next_id = 1 + (db.execute("SELECT seq FROM sqlite_sequence WHERE name = 'clusters'").get or 0)
        slack = QUICK_SLACK if snapshot.scope else 0
        plan = difference(stored, snapshot.face_ids, confirmed, flagged, outcome, next_id, slack)
        written = record.with_the_rest(db, plan.written, stored) if snapshot.scope else plan.written
        written = replace(written, overtaken=overtaken)
        if not write:
            return replace(written, changes=record.foreseen_changes(db, plan.identities))
        db.execute(_PLACE_MARKED_FACES)
        _write_clusters_and_suggestions(db, plan)
        self._write_means(db, outcome, plan)
        self._write_alternatives(db, outcome, plan)
        self._write_doubts(db, outcome, plan)
        if overtaken:
            meanwhile.settle(db, snapshot, moved)
        if fit is not None and fits.pin(fit) == settings.pinned(db):  # or it was pinned or unpinned meanwhile
            fits.store(db, fit)
        self._record(db, written, plan)
        return written

    def _is_superseded(self, db: apsw.Connection) -> bool:
        """A quick regroup builds on all that was stored, so it yields to any regroup or decision. A full one yields
        only to a full one that saw a later catalog."""
        snapshot, (name, dimension) = self.snapshot, embedding_model(db)
        if snapshot.library.model not in (None, name) or snapshot.library.vectors.shape[1] not in (0, dimension):
            return True
        if snapshot.scope:
            regrouped = read_marker(db).regroup_id != snapshot.marker.regroup_id
            return regrouped or not meanwhile.only_gained_faces(db, snapshot)
        query = "SELECT count(*) FROM regroups WHERE kind = 'full' AND revision > ?"
        return bool(db.execute(query, [snapshot.revision]).get)

    def _among_faces(self) -> tuple[str, list[str]]:
        return among("face_id", self.snapshot.scope.faces if self.snapshot.scope else None)

    def _write_means(self, db: apsw.Connection, outcome: Outcome, plan: Difference) -> None:
        """A cluster that has lost or gained a face since it was summed up has no mean until the next regroup."""
        summaries, labels = outcome.summaries, self.outcome.labels
        filled = np.bincount(labels[labels >= 0], minlength=len(plan.ids)) > 0
        differing = np.r_[labels, outcome.labels][np.tile(labels != outcome.labels, 2)]
        outdated = plan.ids[np.unique(differing[differing >= 0])]
        sound = np.flatnonzero(filled & (plan.ids >= 0) & ~np.isin(plan.ids, outdated))
        numbers = _rows(plan.ids[sound], *(column[sound] for column in (*summaries[1:3], *summaries.flaws.T)))
        rows = [(*row, mean.tobytes()) for row, mean in zip(numbers, summaries.mean[sound].astype("<f4"), strict=True)]
        names = ("cluster_id", "shots", "cohesion", "faint", "small", "mean")
        old = set(
            db.execute(
                f"SELECT {', '.join(names)} FROM cluster_vectors WHERE cluster_id {AMONG}", [listed(plan.ids[sound])]
            )
        )
        rows = [row for row in rows if row not in old]
        changed = np.array([*(row[0] for row in rows), *outdated], np.int64)
        db.execute(f"DELETE FROM cluster_vectors WHERE cluster_id {AMONG}", [listed(changed)])
        insert_rows(db, "cluster_vectors", names, rows)
        update_cluster_index(db, np.r_[changed, plan.removed_clusters])
        if not self.snapshot.scope:
            prune(db)

    def _write_alternatives(self, db: apsw.Connection, outcome: Outcome, plan: Difference) -> None:
        runners_up = np.column_stack([self.snapshot.face_ids[outcome.runners_up[:, 0]], outcome.runners_up[:, 1]])
        keys = ("face_id", "person_id")
        _replace_pairs(db, "runners_up", keys, self._among_faces(), runners_up, outcome.runner_up_probability)
        pairs = np.sort(plan.ids[outcome.lookalikes], axis=1)
        kept = (pairs[:, 0] >= 0) & (pairs[:, 0] != pairs[:, 1])
        scope = among("cluster_id", None)
        if self.snapshot.scope:  # a cluster that only took faces in was not compared with all of its neighbours
            scope = (f"cluster_id {AMONG} OR other_cluster_id {AMONG}", [listed(plan.ids[outcome.kept < 0])] * 2)
        keys = ("cluster_id", "other_cluster_id")
        _replace_pairs(db, "lookalikes", keys, scope, pairs[kept], outcome.lookalike_probability[kept])

    def _write_doubts(self, db: apsw.Connection, outcome: Outcome, plan: Difference) -> None:
        condition, parameters = self._among_faces()
        db.execute(f"DELETE FROM doubts WHERE {condition}", parameters)
        faces, likelier_person, likelier_cluster = outcome.doubts.T
        doubted = self.snapshot.face_ids[faces], self.snapshot.library.confirmed[faces]
        probability = millionths(outcome.doubt_probability) / MILLION
        db.executemany(
            """INSERT INTO doubts (face_id, person_id, probability, likelier_person_id, likelier_cluster_id)
               VALUES (?, ?, ?, nullif(?, -1), nullif(?, -1))""",
            _rows(*doubted, probability, likelier_person, np.append(plan.ids, -1)[likelier_cluster]),
        )

    def _record(self, db: apsw.Connection, written: Written, plan: Difference) -> None:
        snapshot, kind = self.snapshot, "quick" if self.snapshot.scope else "full"
        db.execute(
            """INSERT INTO regroups
                   (kind, started, finished, options, engine_version, revision, faces, clusters, counts)
               VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)""",
            [
                *(kind, snapshot.started, now(), fits.to_json(self.options), self.engine_version, snapshot.revision),
                *(written.seen, written.clusters, record.counts_as_json(written)),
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
    db.execute(f"DELETE FROM suggestions WHERE face_id {AMONG}", [listed(np.append(plan.removed_faces, face_ids))])
    packed = cluster << 23 | status << 20 | confidence
    db.execute(_INSERT_SUGGESTIONS, [json.dumps(dict(zip(face_ids.tolist(), packed.tolist(), strict=True)))])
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
