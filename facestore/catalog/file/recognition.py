"""Whether a file is blank, a whole catalog that this facestore can read, or something else."""

from __future__ import annotations

import shlex
from pathlib import Path

import apsw

from facestore.catalog.file import definitions, failures, migrations, wal
from facestore.errors import CatalogError

_IN_EVERY_VERSION = {"embedding_model", "faces", "vectors", "confirmations", "suggestions", "stale_vectors"}


def is_blank(db: apsw.Connection, path: Path) -> bool:
    """Whether nothing was ever stored in the file. Turning WAL on gives a new file one page."""
    if db.pragma("schema_version") or db.pragma("application_id") or db.pragma("user_version"):
        return False
    return path.stat().st_size == 0 or db.pragma("journal_mode") == "wal"


def format_version(db: apsw.Connection, path: Path) -> int:
    """The format version of a whole catalog that this facestore can read. Any other file is refused."""
    version: int = db.pragma("user_version")
    newest = migrations.declared("user_version")
    if db.pragma("application_id") != migrations.declared("application_id"):
        raise CatalogError(_why_not_a_catalog(db, path))
    # The last pages may still be in a log.
    if not wal.size(path) and path.stat().st_size < db.pragma("page_count") * db.pragma("page_size"):
        raise CatalogError(failures.truncation(str(path)))
    if version > newest:
        raise CatalogError(f"{path} has format version {version}, newer than {newest}: upgrade facestore")
    if any(step not in migrations.MIGRATIONS for step in range(version, newest)):
        raise CatalogError(f"{path} has format version {version}, which facestore never wrote")
    return version


def _why_not_a_catalog(db: apsw.Connection, path: Path) -> str:
    tables = {found.name for found in definitions.stored(db).values() if found.kind == "table"}
    if not tables >= _IN_EVERY_VERSION:
        cause = "it is another program's file" if path.stat().st_size else "it is empty"
        return f"{path} is not a facestore catalog: {cause}"
    version = 2 if "cluster_vectors" in tables else 1
    marks = f"PRAGMA application_id = {migrations.declared('application_id')}; PRAGMA user_version = {version}"
    return (
        f"{path} has a catalog's tables but not its marks, as after restoring a .dump. To put them back, run:"
        f' sqlite3 {shlex.quote(str(path))} "{marks}"'
    )
