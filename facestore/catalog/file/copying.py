"""Copying a live catalog, page by page, through SQLite."""

from __future__ import annotations

import os
from contextlib import closing
from pathlib import Path

import apsw

from facestore.catalog.file import failures, locks
from facestore.common.paths import remove_abandoned_drafts, replacing
from facestore.errors import BusyError, CatalogError


def _copy_pages(source: apsw.Connection, target: apsw.Connection) -> None:
    """Replace all of `target`, in one transaction of its own."""
    with target.backup("main", source, "main") as backup:
        backup.step()


def copy_to_new_file(source: apsw.Connection, destination: Path) -> None:
    """Copy a catalog to a file, which appears only when it is whole and is as private as the original."""
    source.pragma("schema_version")  # takes the lock now, so that what fails below is the destination's fault
    remove_abandoned_drafts(destination)
    try:
        with replacing(destination) as draft:
            draft.chmod(os.stat(source.filename).st_mode & 0o666 | 0o200)
            with closing(apsw.Connection(str(draft))) as target:
                target.pragma("journal_mode", "OFF")  # a draft that fails is thrown away
                _copy_pages(source, target)
            for suffix in ("-journal", "-wal", "-shm"):  # an earlier file's: SQLite would replay them here
                locks.beside(destination, suffix).unlink(missing_ok=True)
    except (OSError, apsw.Error) as error:
        raise _failure(source, destination, error) from error


def copy_over(source: apsw.Connection, target: apsw.Connection) -> None:
    """Copy a catalog over another, which other programs may have open."""
    source.pragma("schema_version")
    try:
        _copy_pages(source, target)
    except apsw.BusyError as error:
        raise BusyError(f"{target.filename} is busy: another program holds it; try again") from error
    except (OSError, apsw.Error) as error:
        raise _failure(source, Path(target.filename), error) from error


def _failure(source: apsw.Connection, destination: Path, error: Exception) -> CatalogError:
    return CatalogError(f"cannot copy {source.filename} to {destination}: {failures.cause(error)}")
