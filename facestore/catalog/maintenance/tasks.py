"""Checking, repairing, copying and shrinking a catalog."""

from __future__ import annotations

import os
import time
from contextlib import suppress
from pathlib import Path

from facestore.catalog.file import wal
from facestore.catalog.file.backups import note_backups, noted_backups
from facestore.catalog.file.connection import Database
from facestore.catalog.file.copying import copy_over, copy_to_new_file
from facestore.catalog.neighbours.upkeep import rebuild_indexes
from facestore.catalog.results import CheckReport, CompactReport
from facestore.common.paths import checked_path
from facestore.errors import BusyError, CatalogError, ConflictError, InputError


def check(file: Database, repair: bool) -> CheckReport:
    from facestore.catalog.maintenance import checks

    with file.connected() as db:  # in no transaction, since one that meets damage cannot end well
        if damage := tuple(checks.find_damage(db)):
            return CheckReport(damage)
    with file.reading() as db:
        found = checks.find_problems(db)
    kinds = {problem.kind for problem in found}
    if not repair or "derived" not in kinds or "file" in kinds:
        return CheckReport(tuple(found))
    with file.writing() as db:
        checks.restore_schema(db)
        found += [problem for problem in checks.find_problems(db) if problem not in found]
        with file.writing(derived_only=True):
            checks.repair_rows(db)
        rebuild_indexes(db)
        remaining = checks.find_problems(db)
    return CheckReport(tuple(remaining), tuple(problem for problem in found if problem not in remaining))


def backup(file: Database, destination: str | os.PathLike[str], overwrite: bool) -> Path:
    file.require_no_transaction("backup")
    target = Path(checked_path(destination, "the destination")).absolute()
    if target.is_dir():
        target /= file.path.name
    if not target.exists():
        _back_up_to_new_file(file, target)
    elif target.samefile(file.path):
        raise InputError(f"{target} is the catalog itself: name another file for the backup")
    elif not overwrite:
        raise ConflictError(f"{target} exists: name another file, or pass overwrite=True (--overwrite)")
    else:
        with Database(target, timeout=file.timeout) as other:
            with other.connected() as copy, file.reading() as db:
                copy_over(db, copy)
            other.empty_log()
    if not file.read_only and os.access(file.path, os.W_OK):
        with suppress(OSError):  # the copy is made, even if the catalog's folder cannot be written
            is_restore = file.path.resolve() in map(Path.resolve, noted_backups(target))
            if not is_restore:
                note_backups(file.path, [target])
    return target


def compact(file: Database) -> CompactReport:
    file.require_no_transaction("compact")
    before = file.path.stat().st_size + wal.size(file.path)
    with file.writing() as db:
        rebuild_indexes(db)
    vacuum(file)
    return CompactReport(before, file.path.stat().st_size)


def vacuum(file: Database) -> None:
    """Write the file afresh, with no free page and no old page in its log."""
    with file.connected() as db:
        db.pragma("temp_store", "FILE")  # or the whole copy is built in memory
        try:
            db.execute("VACUUM")
        finally:
            db.pragma("temp_store", "MEMORY")
    deadline = time.monotonic() + file.timeout
    while not file.empty_log():
        if time.monotonic() >= deadline:
            raise BusyError(
                f"{file.path} is busy: another program has been reading its old pages for over {file.timeout:g} s,"
                " so they are still there; compact it again"
            )
        time.sleep(0.02)


def _back_up_to_new_file(file: Database, target: Path) -> None:
    if not target.parent.is_dir():
        raise CatalogError(f"cannot create {target}: there is no folder {target.parent}")
    with file.reading() as db:
        copy_to_new_file(db, target)
