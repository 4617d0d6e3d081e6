"""From a path to an SQLite connection with facestore's settings."""

from __future__ import annotations

import os
import time
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

import apsw

from facestore.catalog.file import locks, wal
from facestore.errors import CatalogError

SETTINGS = """
    PRAGMA foreign_keys = ON;
    PRAGMA secure_delete = ON;  -- or deleted vectors and names stay readable in the file
    PRAGMA temp_store = MEMORY; -- or each statement that fires a trigger journals to a file
    PRAGMA synchronous = EXTRA; -- or a power cut just after a commit can bring back the journal, which undoes it
    PRAGMA fullfsync = ON;      -- on macOS a plain fsync stops at the drive's cache
"""
_LEAST_CACHE, _MOST_CACHE = 32 << 20, 160 << 20  # bytes


class Patience:
    """A busy handler with one allowance for a whole transaction. SQLite's own starts afresh at every statement."""

    def __init__(self) -> None:
        self.seconds = 0.0

    def __call__(self, tries: int) -> bool:
        if self.seconds <= 0:
            return False
        start = time.monotonic()
        time.sleep(min(0.001 * (tries + 1), 0.01))
        self.seconds -= time.monotonic() - start
        return True


def check_path(path: Path, create: bool) -> None:
    if path.is_dir():
        raise CatalogError(f"{path} is a folder, not a catalog")
    if path.exists():
        if not path.is_file():
            raise CatalogError(f"{path} is not a regular file")
    elif not create:
        raise CatalogError(f"there is no catalog at {path}; import or scan creates one")
    elif not path.parent.is_dir():
        raise CatalogError(f"cannot create {path}: there is no folder {path.parent}")


def connect(path: Path, create: bool, read_only: bool, immutable: bool, patience: Patience) -> apsw.Connection:
    name, flags = str(path), apsw.SQLITE_OPEN_READWRITE | (apsw.SQLITE_OPEN_CREATE if create else 0)
    if immutable:
        name, flags = f"{path.as_uri()}?immutable=1", apsw.SQLITE_OPEN_READONLY | apsw.SQLITE_OPEN_URI
    elif read_only and not wal.is_on(path):  # in WAL mode, only a writable connection removes the files that it made
        flags = apsw.SQLITE_OPEN_READONLY
    db = apsw.Connection(name, flags=flags, vfs=locks.VFS_NAME)
    try:
        db.config(apsw.SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, read_only)  # in case it is never closed
        db.set_busy_handler(patience)
        db.set_progress_handler(lambda: False, 1_000_000)  # Python notices Ctrl-C only while it runs code of its own
        db.enable_load_extension(True)
        db.load_extension(_vec0_path())
        db.enable_load_extension(False)
        db.execute(f"PRAGMA query_only = {read_only}; PRAGMA cache_size = -{_cache_kib(path)}; {SETTINGS}").fetchall()
    except BaseException:
        disconnect(db, path, may_write=False)
        raise
    return db


def _cache_kib(path: Path) -> int:
    """Room for the faces and images of a large library, which a query about one person visits in no order."""
    return min(max(path.stat().st_size // 6, _LEAST_CACHE), _MOST_CACHE) // 1024


def disconnect(db: apsw.Connection, path: Path, may_write: bool) -> None:
    """Close a connection. The last one to leave a file in WAL mode moves the log into it, if it may, and removes it."""
    try:
        db.config(apsw.SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, not may_write and wal.size(path) > 0)
    finally:
        with suppress(apsw.Error, OSError):  # then the log stays, and nothing is lost
            db.close(force=True)


def _vec0_path() -> str:
    """What `sqlite_vec.loadable_path()` gives, without importing that package, which imports numpy."""
    package = find_spec("sqlite_vec")
    if package is None or package.origin is None:
        raise CatalogError("the sqlite-vec package is missing: install facestore again")
    return os.fspath(Path(package.origin).with_name("vec0"))
