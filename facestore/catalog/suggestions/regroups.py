"""A regroup's dealings with the file: read a snapshot, and later write the difference that the outcome makes.

No lock is held in between. The write cannot reach the user's tables, because its connection refuses.
"""

from __future__ import annotations

import json
import time
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from facestore.catalog.file.connection import Database
from facestore.catalog.suggestions import fits, record, settings
from facestore.errors import BusyError
from facestore.records import Array, Calibration, Fit, Library, Outcome, Written

if TYPE_CHECKING:  # these import numpy, which a plain query should not wait for
    from facestore.catalog.suggestions.snapshot import Snapshot
    from facestore.catalog.suggestions.storing import Job

PATIENCE = 3
"""How many times `timeout` a finished regroup keeps trying to write, having more to lose than other calls."""

_ATTEMPT_SECONDS = 0.3  # while it waits for readers to leave it keeps everyone else out, so each try is short


@dataclass(frozen=True)
class Regroup:
    """A row of `regroups`."""

    kind: str
    options: dict[str, Any]
    engine_version: str
    faces: int
    written: Written
    revision: int  # the catalog's, when it read its snapshot
    followed: bool  # something that matters to grouping has changed since


def take_snapshot(file: Database, only: Array | None = None) -> Snapshot:
    from facestore.catalog.suggestions.snapshot import read_snapshot

    with file.reading() as db:
        return read_snapshot(db, only=only)


def library_of(file: Database, person_id: int | None = None, cluster_id: int | None = None) -> tuple[Array, Library]:
    """The ids and library of the faces that the views show as one person, or in one cluster."""
    from facestore.catalog.suggestions.library import read_part

    with file.reading() as db:
        return read_part(db, *(("person_id", person_id) if cluster_id is None else ("cluster_id", cluster_id)))


def last_regroup(file: Database) -> Regroup | None:
    """The regroup whose result the catalog holds. This reads no vector."""
    with file.reading() as db:
        row = db.execute(
            """SELECT kind, options, engine_version, faces, counts, revision,
                      revision <> (SELECT revision FROM catalog_revision)
               FROM regroups ORDER BY id DESC LIMIT 1"""
        ).get
    if row is None:
        return None
    kind, options, version, faces, counts, revision, followed = row
    return Regroup(kind, json.loads(options), version, faces, record.counts_from_json(counts), revision, bool(followed))


def is_current(file: Database, last: Regroup) -> bool:
    """Whether the catalog is as that regroup left it. A client that deletes suggestions does not raise the revision."""
    shown = "SELECT count(*) FROM suggestions WHERE status = 'suggested' OR status = 'grouped'"
    with file.reading() as db:
        return not last.followed and db.execute(shown).get == last.written.suggested + last.written.grouped


def load_fit(file: Database) -> Fit | None:
    with file.reading() as db:
        return fits.load(db)


def load_pin(file: Database) -> Calibration | None:
    with file.reading() as db:
        return settings.pinned(db)


def store_fit(file: Database, fit: Fit | None) -> None:
    """Replace the calibration, and pin or unpin it as the fit says. None removes both."""
    with file.writing() as db:
        settings.pin(db, fits.pin(fit))
        fits.store(db, fit)


def chosen_probability(file: Database) -> float | None:
    with file.reading() as db:
        return settings.min_probability(db)


def choose_probability(file: Database, probability: float | None) -> None:
    """Keep a probability for later regroups. None goes back to the default."""
    if probability != chosen_probability(file):
        with file.writing() as db:
            settings.choose_min_probability(db, probability)


def store_outcome(
    file: Database,
    snapshot: Snapshot,
    outcome: Outcome,
    fit: Fit | None = None,
    *,
    engine_version: str,
    options: Mapping[str, Any],
    dry_run: bool = False,
) -> Written:
    """Store an outcome for the snapshot's faces, and record the regroup: a quick one if they are only a part."""
    from facestore.catalog.suggestions.storing import Job

    job = Job(snapshot, outcome, engine_version, options, None if snapshot.scope else fit)
    if dry_run:
        with file.reading() as db:
            return job.run(db, write=False)
    written = _write_patiently(file, job)
    file.catch_up()
    return written


def _write_patiently(file: Database, job: Job) -> Written:
    deadline = time.monotonic() + PATIENCE * file.timeout
    blocked = False
    while True:
        try:
            if blocked:  # see that the way is clear before holding others up with the whole write again
                with file.connected(timeout=_ATTEMPT_SECONDS) as db:
                    db.execute("BEGIN EXCLUSIVE; COMMIT")
            with file.writing(derived_only=True, timeout=min(_ATTEMPT_SECONDS, file.timeout)) as db:
                return job.run(db, write=True)
        except BusyError as error:
            if time.monotonic() >= deadline or file.in_transaction():
                raise BusyError(
                    f"{file.path} is busy: another program held it for over {PATIENCE * file.timeout:g} s,"
                    " so the regroup was not stored; try again"
                ) from error
            blocked = True
            time.sleep(min(_ATTEMPT_SECONDS, file.timeout))
