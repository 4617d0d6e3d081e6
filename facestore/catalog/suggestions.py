"""A regroup's dealings with the file: read a snapshot, and later write the difference that the outcome makes.

No lock is held in between. The write cannot reach the user's tables, because its connection refuses.
"""

from __future__ import annotations

import json
import time
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any

import apsw
import numpy as np

from facestore.catalog import meanwhile
from facestore.catalog.arrays import AMONG, columns, embedding_model, listed, look_up
from facestore.catalog.connection import Database
from facestore.catalog.difference import Difference, Written, difference, millionths
from facestore.catalog.snapshot import (
    MILLION,
    STATUSES,
    Snapshot,
    now,
    read_library,
    read_marker,
    read_snapshot,
    read_stored,
)
from facestore.errors import BusyError
from facestore.records import Array, Calibration, Fit, Library, Outcome

PATIENCE = 3
"""How many times `timeout` a finished regroup keeps trying to write, having more to lose than other calls."""

_ATTEMPT_SECONDS = 0.3  # while it waits for readers to leave it keeps everyone else out, so each try is short


@dataclass(frozen=True)
class Regroup:
    """A row of `regroups`."""

    id: int
    kind: str
    options: dict[str, Any]
    engine_version: str
    faces: int
    written: Written
    current: bool  # nothing that matters to grouping has changed since it read its snapshot


class Suggestions(Database):
    def _snapshot(self) -> Snapshot:
        with self._reading() as db:
            return read_snapshot(db)

    def _library_of(self, person_id: int | None = None, cluster_id: int | None = None) -> tuple[Array, Library]:
        """The ids and library of the faces that the views show as one person, or in one cluster."""
        column, value = ("person_id", person_id) if cluster_id is None else ("cluster_id", cluster_id)
        with self._reading() as db:
            (only,) = columns(db, ["face_id"], f"face_identities WHERE {column} = ?", [value])
            return read_library(db, only)[:2]

    def _last_regroup(self) -> Regroup | None:
        """The regroup whose result the catalog holds. This reads no vector."""
        with self._reading() as db:
            for *head, options, version, faces, counts, current in db.execute(
                """SELECT id, kind, options, engine_version, faces, counts,
                          revision = (SELECT revision FROM catalog_revision)
                   FROM regroups ORDER BY id DESC LIMIT 1"""
            ).fetchall():
                written = Written(**json.loads(counts))
                return Regroup(head[0], head[1], json.loads(options), version, faces, written, bool(current))
        return None

    def _load_fit(self) -> Fit | None:
        with self._reading() as db:
            for *numbers, trustworthy, note, faces, evidence, parameters, pinned in db.execute(
                """SELECT slope, intercept, size_weight, trustworthy, note, faces, evidence, parameters, pinned
                   FROM calibration"""
            ).fetchall():
                learnt = json.loads(evidence), json.loads(parameters)
                return Fit(Calibration(*numbers), bool(trustworthy), note, faces, *learnt, bool(pinned))
        return None

    def _store_fit(self, fit: Fit | None) -> None:
        """Replace the calibration, pinned or not. None removes it."""
        with self._writing(derived_only=True) as db:
            db.execute("DELETE FROM calibration")
            if fit is not None:
                _insert_fit(db, fit)

    def _store_outcome(
        self,
        snapshot: Snapshot,
        outcome: Outcome,
        *,
        engine_version: str,
        options: Mapping[str, Any],
        fit: Fit | None = None,
        reworked: Array | None = None,
        dry_run: bool = False,
    ) -> Written:
        """Store an outcome for all of the snapshot's faces, with its fit unless one is pinned, and record the regroup.

        `reworked` makes it a quick regroup. It holds the rows whose runners-up the outcome replaces; the outcome
        also replaces the lookalikes of the clusters that those faces are in. All others stay.
        """
        job = _Job(snapshot, outcome, engine_version, options, fit, reworked)
        if dry_run:
            with self._reading() as db:
                return job.run(db, write=False)
        written = self._write_patiently(job)
        self._catch_up()
        return written

    def _write_patiently(self, job: _Job) -> Written:
        deadline = time.monotonic() + PATIENCE * self.timeout
        blocked = False
        while True:
            try:
                if blocked:  # see that the way is clear before holding others up with the whole write again
                    with self._connected(timeout=_ATTEMPT_SECONDS) as db:
                        db.execute("BEGIN EXCLUSIVE; COMMIT")
                with self._writing(derived_only=True, timeout=min(_ATTEMPT_SECONDS, self.timeout)) as db:
                    return job.run(db, write=True)
            except BusyError as error:
                if time.monotonic() >= deadline or self._in_transaction():
                    raise BusyError(
                        f"{self.path} is busy: another program held it for over {PATIENCE * self.timeout:g} s,"
                        " so the regroup was not stored; try again"
                    ) from error
                blocked = True
                time.sleep(min(_ATTEMPT_SECONDS, self.timeout))


@dataclass
class _Job:
    snapshot: Snapshot
    outcome: Outcome
    engine_version: str
    options: Mapping[str, Any]
    fit: Fit | None
    reworked: Array | None

    def run(self, db: apsw.Connection, write: bool) -> Written:
        snapshot, outcome, fit, marker = self.snapshot, self.outcome, self.fit, read_marker(db)
        stored, confirmed = snapshot.stored, snapshot.library.confirmed
        overtaken = marker.revision != snapshot.revision
        if marker != snapshot.marker:
            if self._is_superseded(db):
                return Written(overtaken=overtaken, superseded=True)
            stored = read_stored(db)
            outcome, confirmed, present = meanwhile.amend(db, snapshot, outcome)
            if 2 * present.sum() < len(present):  # what it was fitted to is gone, perhaps for another model's vectors
                fit = None
        next_id = 1 + (db.execute("SELECT seq FROM sqlite_sequence WHERE name = 'clusters'").get or 0)
        plan = difference(stored, snapshot.face_ids, confirmed, outcome, next_id)
        written = replace(plan.written, overtaken=overtaken)
        if write:
            _write_clusters_and_suggestions(db, plan)
            self._write_alternatives(db, outcome, plan)
            if overtaken:
                meanwhile.settle(db, snapshot)
            if fit is not None and not db.execute("SELECT pinned FROM calibration").get:
                _insert_fit(db, fit)
            self._record(db, written)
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

    def _record(self, db: apsw.Connection, written: Written) -> None:
        snapshot, kind = self.snapshot, "full" if self.reworked is None else "quick"
        db.execute(
            """INSERT INTO regroups (kind, started, finished, options, engine_version, revision, faces, clusters, counts)
               VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)""",
            [
                *(kind, snapshot.started, now(), _json(self.options), self.engine_version, snapshot.revision),
                *(len(snapshot.face_ids), written.clusters, _json(asdict(written))),
            ],
        )
        if kind == "full":  # a quick one leaves them, for a full regroup that may be running on an earlier snapshot
            db.execute("DELETE FROM changes WHERE revision <= ?", [snapshot.revision])


def _write_clusters_and_suggestions(db: apsw.Connection, plan: Difference) -> None:
    wanted = plan.wanted
    db.executemany(
        "INSERT INTO clusters (id, person_id) VALUES (?1, nullif(?2, -1))"
        " ON CONFLICT (id) DO UPDATE SET person_id = excluded.person_id",
        _rows(wanted.cluster_ids[plan.changed_clusters], wanted.cluster_person[plan.changed_clusters]),
    )
    db.execute(f"DELETE FROM suggestions WHERE face_id {AMONG}", [listed(plan.removed_faces)])
    face_ids, cluster, status, confidence = (column[plan.changed] for column in wanted[:4])
    person = look_up(wanted.cluster_ids, wanted.cluster_person, cluster)
    db.executemany(
        """INSERT OR REPLACE INTO suggestions (face_id, cluster_id, person_id, confidence, status)
            VALUES (?1, ?2, iif(?5 = 'withheld', NULL, nullif(?3, -1)), ?4, ?5)""",
        _rows(face_ids, cluster, person, confidence / MILLION, np.array(STATUSES, object)[status]),
    )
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
    gone = {row[:2] for row in old} - {row[:2] for row in new}
    db.executemany(f"DELETE FROM {table} WHERE {first} = ? AND {second} = ?", gone)
    db.executemany(
        f"""INSERT INTO {table} ({first}, {second}, probability) VALUES (?, ?, ?)
            ON CONFLICT DO UPDATE SET probability = excluded.probability""",
        [row for row in new if row not in old],
    )


def _insert_fit(db: apsw.Connection, fit: Fit) -> None:
    db.execute(
        """INSERT OR REPLACE INTO calibration
               (id, slope, intercept, size_weight, trustworthy, note, faces, evidence, parameters, pinned)
           VALUES (1, ?, ?, ?, ?, ?, ?, ?, ?, ?)""",
        [
            *(*map(float, fit.calibration), bool(fit.trustworthy), fit.note, int(fit.faces)),
            *(_json(fit.evidence), _json(fit.parameters), bool(fit.pinned)),
        ],
    )


def _rows(*table: Array) -> list[tuple[Any, ...]]:
    return list(zip(*(column.tolist() for column in table), strict=True))


def _json(value: Any) -> str:
    return json.dumps(value, sort_keys=True, default=lambda array: array.tolist())
