"""Erasing a person from the file's bytes.

Deleted rows are overwritten as they go, and the rollback journal is unlinked at the commit. But another client may have
left old copies in free pages, and vec0 keeps the slots of deleted faces, so the index and then the file are rebuilt.
The copy that a migration made is deleted, since nobody asked for it. Backups that the user asked for are only named.
"""

from __future__ import annotations

import apsw

from facestore.catalog.contents.faces import delete_faces
from facestore.catalog.contents.markers import digest
from facestore.catalog.decisions.changes import Change
from facestore.catalog.file.backups import migration_backup, noted_backups
from facestore.catalog.file.connection import Database
from facestore.catalog.file.migrations import MIGRATIONS
from facestore.catalog.lookup import GIVEN, Person, column, find_person, given, name_of, people_named
from facestore.catalog.maintenance.tasks import vacuum
from facestore.catalog.neighbours.upkeep import rebuild_indexes
from facestore.catalog.results import Erasure
from facestore.catalog.rows import BOX, BOX_COLUMNS, insert_rows
from facestore.common.words import fold
from facestore.errors import CatalogError, NotFoundError

Recorded = list[tuple[int, int, Change]]  # newest first, each with its rowid and its history entry
_NAMED_IN_XMP = """
    SELECT DISTINCT path FROM xmp_names JOIN faces ON faces.id = face_id JOIN images ON images.id = image_id
    WHERE person_id = ? AND how <> 'withdrawn' ORDER BY path"""


def forget(file: Database, person: Person, suggested: bool, dry_run: bool) -> Erasure:
    if not dry_run:
        file.require_no_transaction("forget")
    unasked = tuple(copy for version in MIGRATIONS if (copy := migration_backup(file.path, version)).is_file())
    with file.reading() if dry_run else file.writing() as db:
        changes = _recorded_changes(db)
        person_id, name = _find_living_or_deleted(db, person, changes)
        theirs = "SELECT face_id FROM face_identities WHERE person_id = ? AND status = ? ORDER BY face_id"
        confirmed, guessed = (column(db, theirs, [person_id, status]) for status in ("confirmed", "suggested"))
        selves = _selves(db, person_id, name, changes)
        confirmed = sorted(confirmed + _confirmed_when_deleted(db, selves, changes))
        guessed = sorted(set(guessed).difference(confirmed))
        faces = confirmed + guessed if suggested else confirmed
        misnamed = _once_called(db, person_id, name)
        entries, rows = _traces(db, selves, misnamed, set(faces), changes)
        taken = len(faces) - len(confirmed)
        kept = len(guessed) - taken
        elsewhere = unasked, tuple(noted_backups(file.path)), tuple(column(db, _NAMED_IN_XMP, [person_id]))
        erasure = Erasure(person_id, name, faces, len(confirmed), taken, kept, len(entries), not dry_run, *elsewhere)
        if dry_run:
            return erasure
        db.executemany("DELETE FROM former_names WHERE person_id = ? AND name = ?", misnamed)
        _erase(db, person_id, faces, entries, rows)
    stuck = []
    for copy in unasked:
        try:
            copy.unlink(missing_ok=True)
        except OSError as error:
            stuck.append(f"; they are still in {copy}, which cannot be deleted ({error.strerror})")
    try:
        vacuum(file)
    except CatalogError as error:
        message = f"the person is deleted, but traces may stay until compact has run: {error}{''.join(stuck)}"
        raise type(error)(message) from error
    if stuck:
        raise CatalogError(f"the person is erased from the catalog{''.join(stuck)}")
    return erasure


def _recorded_changes(db: apsw.Connection) -> Recorded:
    stored = db.execute("SELECT rowid, history_id, table_name, old_row, new_row FROM history_rows ORDER BY rowid DESC")
    return [(row, entry, Change.stored(*values)) for row, entry, *values in stored]


def _find_living_or_deleted(db: apsw.Connection, person: Person, changes: Recorded) -> tuple[int, str]:
    """An id and a name. Someone who was deleted lives on in the history, for undo, and can be forgotten there."""
    try:
        return (person_id := find_person(db, person)), name_of(db, person_id)
    except NotFoundError as error:
        wanted, deletions = fold(person) if isinstance(person, str) else person, _deletions(db)
        for _, entry, change in changes:
            if (
                entry in deletions
                and change.table == "people"
                and (old := change.old)
                and wanted in (old[0], fold(old[1]))
            ):
                return old[0], old[1]
        for bearer, former in list(db.execute("SELECT person_id, name FROM former_names")):
            if fold(former) == wanted:
                now = f"{name_of(db, bearer)} (person {bearer})"
                raise NotFoundError(f"{error} any more: {former} is now {now}, so forget that person") from None
        raise


def _deletions(db: apsw.Connection) -> dict[int, int]:
    """The person whom each such history entry deleted."""
    return dict(db.execute("SELECT id, person_id FROM history WHERE action = 'delete_person'"))


def _confirmed_when_deleted(db: apsw.Connection, selves: set[int], changes: Recorded) -> list[int]:
    """The faces that these people had when they were deleted, without those since removed or confirmed again."""
    deletions = _deletions(db)
    lost = [c.key[0] for _, entry, c in changes if deletions.get(entry) in selves and c.table == "confirmations"]
    query = f"SELECT id FROM faces WHERE id IN {GIVEN} AND id NOT IN (SELECT face_id FROM confirmations) ORDER BY id"
    return column(db, query, given(lost))


def _once_called(db: apsw.Connection, person_id: int, name: str) -> list[tuple[int, str]]:
    """Others' rows of `former_names` with this name. While a namesake bears it, it gives nobody away."""
    if set(people_named(db, name)) - {person_id}:
        return []
    former = db.execute("SELECT person_id, name FROM former_names WHERE person_id <> ?", [person_id])
    return [(bearer, spelling) for bearer, spelling in former if fold(spelling) == fold(name)]


def _traces(
    db: apsw.Connection, selves: set[int], misnamed: list[tuple[int, str]], faces: set[int], changes: Recorded
) -> tuple[set[int], list[int]]:
    """The history entries that speak of a person or use their name, and other entries' rows that must go with them."""
    about = f"SELECT id FROM history WHERE person_id IN {GIVEN} OR from_person_id IN {GIVEN}"
    entries = set(column(db, about, given(selves)))
    entries |= {entry for _, entry, change in changes if change.people() & selves}
    for bearer, name in misnamed:
        using = "SELECT id FROM history WHERE ? IN (person_id, from_person_id) AND instr(summary, ?)"
        entries.update(column(db, using, [bearer, name]))
        entries |= {entry for _, entry, change in changes if name in change.values("name")}
    # An earlier change to a row cannot be undone once a later one is erased.
    overwritten, rows = set(), []
    for row, entry, change in changes:
        if entry in entries:
            overwritten.add((change.table, change.key))
        elif (change.table, change.key) in overwritten or change.faces() & faces:
            rows.append(row)
    dropped = set(rows)
    standing = {entry for row, entry, _ in changes if row not in dropped}
    return entries | ({entry for _, entry, _ in changes} - standing), rows


def _selves(db: apsw.Connection, person_id: int, name: str, changes: Recorded) -> set[int]:
    """The person's id, with those of people who were merged into them, or deleted under one of their names."""
    former = column(db, "SELECT name FROM former_names WHERE person_id = ?", [person_id])
    names = set(map(fold, [name, *former]))
    merged_into = dict(db.execute("SELECT from_person_id, person_id FROM history WHERE action = 'merge' ORDER BY id"))
    others = {*column(db, "SELECT id FROM people"), *merged_into}
    people = [row for _, _, change in changes if change.table == "people" for row in (change.old, change.new) if row]
    selves = {person_id} | {row[0] for row in people if fold(row[1]) in names and row[0] not in others}
    for source, target in reversed(merged_into.items()):  # newest first, so a chain is followed in one pass
        if target in selves:
            selves.add(source)
    return selves


def _erase(db: apsw.Connection, person_id: int, faces: list[int], entries: set[int], rows: list[int]) -> None:
    found = db.execute(
        f"""SELECT image_id, path, key, embedding, {BOX} FROM faces
            JOIN images ON images.id = image_id LEFT JOIN vectors ON face_id = faces.id WHERE faces.id IN {GIVEN}""",
        given(faces),
    )
    markers = [(image, digest(path), digest(key), digest(vector), *box) for image, path, key, vector, *box in found]
    insert_rows(
        db, "forgotten_faces", ["image_id", "path_digest", "key_digest", "vector_digest", *BOX_COLUMNS], markers
    )
    delete_faces(db, faces)
    db.execute("DELETE FROM people WHERE id = ?", [person_id])
    db.execute(f"DELETE FROM history_rows WHERE rowid IN {GIVEN}", given(rows))
    db.execute(f"DELETE FROM history WHERE id IN {GIVEN}", given(entries))
    db.execute("DELETE FROM regrouped_faces")
    rebuild_indexes(db)
