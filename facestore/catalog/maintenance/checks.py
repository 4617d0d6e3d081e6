"""What can be wrong with a catalog, and the cure where only derived data is at fault."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import closing
from functools import cache
from typing import NamedTuple

import apsw

from facestore.catalog.arrays import embedding_model, is_sound, vector_blocks
from facestore.catalog.file import guards, migrations
from facestore.catalog.file.definitions import DERIVED_TABLES
from facestore.catalog.neighbours import clusters, index
from facestore.catalog.results import Kind, Problem
from facestore.catalog.rows import make_regroup_due
from facestore.common.words import fold, sample
from facestore.errors import CatalogError


class Rule(NamedTuple):
    complaint: str
    offenders: str  # a query for the ids of what breaks the rule
    cure: str | None = None  # SQL in which {} stands for that query; None when the rows are the user's


_PLACES = "SELECT face_id, mark_id, side, cluster_id, person_id, confirmed FROM mark_places"
_RULES = (
    Rule(
        "faces both confirmed and rejected as one person",
        "SELECT face_id FROM confirmations JOIN rejections USING (face_id, person_id)",
    ),
    Rule(
        "faces both confirmed and ignored",
        "SELECT face_id FROM confirmations JOIN ignored_faces USING (face_id)",
    ),
    Rule(
        "affirmed faces that are not confirmed",
        "SELECT face_id FROM affirmations EXCEPT SELECT face_id FROM confirmations",
    ),
    Rule(
        "faces ignored with their cluster that are not ignored",
        "SELECT face_id FROM ignored_cluster_faces EXCEPT SELECT face_id FROM ignored_faces",
    ),
    Rule(
        "marked faces whose place is recorded wrongly",
        f"""SELECT face_id FROM (SELECT * FROM marked_places EXCEPT {_PLACES})
            UNION SELECT face_id FROM ({_PLACES} EXCEPT SELECT * FROM marked_places)""",
        "INSERT INTO routine_place {}",
    ),
    Rule(
        "faces in a cluster with no vector",
        "SELECT face_id FROM suggestions WHERE face_id NOT IN (SELECT face_id FROM vectors)",
        "INSERT INTO routine_unlist SELECT face_id, cluster_id FROM suggestions WHERE face_id IN ({})",
    ),
    Rule(
        "faces whose suggestion contradicts a decision, its cluster or another face in the photograph",
        """SELECT face_id FROM suggestions AS stored JOIN suggestion_rules AS rule USING (face_id)
           WHERE iif(stored.status = 'withheld', stored.person_id IS NOT NULL,
                     stored.status <> rule.status OR stored.person_id IS NOT rule.person_id)""",
        """INSERT INTO changes (face_id) {0};
           INSERT INTO routine_recheck SELECT face_id FROM suggestions WHERE face_id IN ({0}) ORDER BY confidence""",
    ),
    Rule(
        "clusters with no face",
        "SELECT id FROM clusters WHERE NOT EXISTS (SELECT 1 FROM suggestions WHERE cluster_id = clusters.id)",
        "DELETE FROM clusters WHERE id IN ({})",
    ),
    Rule(
        "calibrations that cannot be read",
        "SELECT id FROM calibration WHERE NOT (json_valid(evidence) AND json_valid(parameters))",
        "DELETE FROM calibration WHERE id IN ({})",
    ),
    Rule(
        "regroup records that cannot be read",
        "SELECT id FROM regroups WHERE NOT (json_valid(options) AND json_valid(counts))",
        "DELETE FROM regroups WHERE id IN ({})",
    ),
)


def find_problems(db: apsw.Connection) -> list[Problem]:
    """List the problems of an undamaged file. An altered schema is reported alone, since it may falsify the rest."""
    return list(_schema_problems(db)) or [
        *_orphans(db),
        *_broken_rules(db),
        *_misfolded_names(db),
        *_unsound_vectors(db),
        *_index_problems(db),
        *_blocking_triggers(db),
    ]


def restore_schema(db: apsw.Connection) -> None:
    """Put back each view, trigger, index and derived table that is missing or altered."""
    while altered := [entry for entry in _altered(db) if entry[0] != "table" or entry[1] in DERIVED_TABLES]:
        kind, name, definition = altered[0]  # one at a time, since dropping a view drops its triggers
        db.execute(f"DROP {kind} IF EXISTS {name}; {definition}")


def repair_rows(db: apsw.Connection) -> None:
    """Cure the derived rows, and see to it that the next regroup runs."""
    make_regroup_due(db)
    db.execute("DELETE FROM folded_names")
    db.execute("UPDATE clusters SET person_id = NULL WHERE person_id NOT IN (SELECT id FROM people)")
    for table, column, parent, key in _references():
        if table in DERIVED_TABLES:
            orphaned = f"{column} IS NOT NULL AND {column} NOT IN (SELECT {key} FROM {parent})"
            if table == "suggestions":
                db.execute(f"INSERT INTO changes (face_id) SELECT face_id FROM suggestions WHERE {orphaned}")
            db.execute(f"DELETE FROM {table} WHERE {orphaned}")
    for rule in _RULES:
        if rule.cure:
            db.execute(rule.cure.format(rule.offenders))


def find_damage(db: apsw.Connection) -> Iterator[Problem]:
    try:
        findings = [finding for (finding,) in db.execute("PRAGMA integrity_check(5)") if finding != "ok"]
    except apsw.CorruptError as error:
        findings = [str(error)]
    if findings:
        yield Problem("file", f"the file is damaged, restore a backup: {' '.join('; '.join(findings).split())}")


def _schema_problems(db: apsw.Connection) -> Iterator[Problem]:
    for kind, name, _ in _altered(db):
        if kind == "table" and name not in DERIVED_TABLES:
            yield Problem("file", f"the table {name} is missing: restore a backup")
        else:
            yield Problem("derived", f"the {kind} {name} is missing or altered")


def _altered(db: apsw.Connection) -> list[tuple[str, str, str]]:
    """The definitions that are missing or changed. Tables need only exist: an app may add columns of its own."""
    found = set(_definitions(db))
    tables = {name for kind, name, _ in found if kind == "table"}
    return [entry for entry in _blank()[0] if entry not in found and entry[1] not in tables]


def _definitions(db: apsw.Connection) -> list[tuple[str, str, str]]:
    query = "SELECT type, name, sql FROM sqlite_master WHERE name NOT GLOB 'sqlite_*' ORDER BY rowid"
    return list(db.execute(query))


@cache
def _blank() -> tuple[list[tuple[str, str, str]], list[tuple[str, str, str, str]]]:
    """The definitions in a new catalog, and its foreign keys as table, column, parent and parent's column."""
    with closing(apsw.Connection(":memory:")) as db:
        migrations.create(db)
        references = """SELECT name, "from", "table", coalesce("to", 'rowid')
                        FROM sqlite_master, pragma_foreign_key_list(name) WHERE type = 'table'"""
        return _definitions(db), list(db.execute(references))


def _references() -> list[tuple[str, str, str, str]]:
    return _blank()[1]


def _orphans(db: apsw.Connection) -> Iterator[Problem]:
    for table, column, parent, key in _references():
        query = (
            f"SELECT {column} FROM {table} WHERE {column} IS NOT NULL AND {column} NOT IN (SELECT {key} FROM {parent})"
        )
        if ids := _ids(db, query):
            kind: Kind = "derived" if table in DERIVED_TABLES else "user"
            yield _listing(kind, f"values of {table}.{column} that are not in {parent}", ids)


def _broken_rules(db: apsw.Connection) -> Iterator[Problem]:
    for rule in _RULES:
        if ids := _ids(db, rule.offenders):
            yield _listing("derived" if rule.cure else "user", rule.complaint, ids)


def _misfolded_names(db: apsw.Connection) -> Iterator[Problem]:
    names = db.execute("SELECT id, name, folded FROM people JOIN folded_names ON person_id = id")
    if ids := [person for person, name, folded in names if fold(name) != folded]:
        yield _listing("derived", "people who cannot be found by their name", ids)


def _unsound_vectors(db: apsw.Connection) -> Iterator[Problem]:
    unsound = []
    for ids, vectors in vector_blocks(db, embedding_model(db)[1]):
        unsound += ids[~is_sound(vectors)].tolist()
    if unsound:
        complaint = "faces left out because their vector is zero, not finite or of the wrong length"
        yield _listing("user", complaint, unsound)


def _index_problems(db: apsw.Connection) -> Iterator[Problem]:
    for held, name, count in (("faces", "neighbour", index.count_faults), ("means", "cluster", clusters.count_faults)):
        try:
            if faults := count(db):
                yield Problem("derived", f"{held} that the {name} index has wrong: {faults:,}")
        except (apsw.SQLError, apsw.CorruptError) as error:
            yield Problem("derived", f"the {name} index cannot be read: {error}")


def _blocking_triggers(db: apsw.Connection) -> Iterator[Problem]:
    try:
        guards.try_derived_writes(db)
    except (CatalogError, apsw.SQLError) as error:
        yield Problem("user", f"an app's trigger stops regroups: {error}")


def _ids(db: apsw.Connection, query: str) -> list[int]:
    return sorted({value for (value,) in db.execute(query)})


def _listing(kind: Kind, complaint: str, ids: list[int]) -> Problem:
    return Problem(kind, f"{complaint}: {sample(ids)}")
