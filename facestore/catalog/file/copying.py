"""Copying a live catalog, page by page, through SQLite."""

from __future__ import annotations

import os
from contextlib import closing
from pathlib import Path

import apsw

from facestore.common.paths import replacing
from facestore.errors import CatalogError


def copy_pages(source: apsw.Connection, target: apsw.Connection) -> None:
    """Replace all of `target`, in one transaction of its own."""
    with target.backup("main", source, "main") as backup:
        backup.step()


def copy_to_new_file(source: apsw.Connection, destination: Path) -> None:
    """Copy a catalog to a file, which appears only when it is whole and is as private as the original."""
    source.pragma("schema_version")  # takes the lock now, so that what fails below is the destination's fault
    try:
        with replacing(destination) as draft:
            draft.chmod(os.stat(source.filename).st_mode & 0o666 | 0o200)
            with closing(apsw.Connection(str(draft))) as target:
                target.pragma("journal_mode", "OFF")  # a draft that fails is thrown away
                copy_pages(source, target)
            Path(f"{destination}-journal").unlink(missing_ok=True)  # an earlier file's: SQLite would replay it here
    except (OSError, apsw.Error) as error:
        cause = error.strerror if isinstance(error, OSError) else error
        raise CatalogError(f"cannot copy {source.filename} to {destination}: {cause}") from error
