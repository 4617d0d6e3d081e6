"""Which locks each system gets, so that they also hold against Python's sqlite3 in the same process.

Windows needs nothing: its locks belong to a handle. A Unix shares Python's own file layer. Linux adds descriptor locks
on top, which hold against any further copy of SQLite too.
"""

from __future__ import annotations

import os
import sys
from pathlib import Path
from typing import Any

import apsw

from facestore.catalog.file import python_vfs

VFS_NAME = apsw.vfs_names()[0] if sys.platform == "win32" else python_vfs.lend()
"""What to pass to `apsw.Connection`."""

_descriptor_vfs: Any = None
if sys.platform == "linux":
    from facestore.catalog.file import descriptor_locks

    _descriptor_vfs = descriptor_locks.LockingVFS("facestore", base=VFS_NAME)
    VFS_NAME = "facestore"
elif not apsw.connections():  # an app's own apsw connections must join in too, but only if all of them can
    apsw.set_default_vfs(VFS_NAME)


def beside(path: Path, suffix: str) -> Path:
    """The "-journal", "-wal" or "-shm" file of a database. It stands by the file itself, not by a link to it."""
    return Path(os.path.realpath(path) + suffix)


def belong_to_process(path: Path) -> bool:
    """Whether SQLite lists this process's locks on an open file in memory, where a forked child would believe them."""
    return not _descriptor_vfs or beside(path, "-wal").exists()


def hold_shared_memory(db: apsw.Connection) -> None:
    """Keep a further copy of SQLite from emptying the shared memory of WAL mode. Call it between transactions."""
    if _descriptor_vfs:
        db.file_control("main", descriptor_locks.HOLD_SHARED_MEMORY, 0)


def read_start(path: str | Path, length: int) -> bytes:
    """The first bytes of a database file, read without dropping anyone's locks."""
    name, flags = os.path.realpath(path), [apsw.SQLITE_OPEN_MAIN_DB | apsw.SQLITE_OPEN_READONLY, 0]
    if os.access(name, os.W_OK):  # SQLite reuses a descriptor that it could not close only for the same access
        flags[0] = apsw.SQLITE_OPEN_MAIN_DB | apsw.SQLITE_OPEN_READWRITE
    file = _descriptor_vfs.xOpen(name, flags) if _descriptor_vfs else apsw.VFSFile(VFS_NAME, name, flags)
    try:
        return bytes(file.xRead(length, 0))
    finally:
        file.xClose()


def raised_here(error: OSError) -> bool:
    """Whether an error came from a database file, rather than from the caller's own work inside a transaction."""
    frame = error.__traceback__
    while frame is not None and frame.tb_frame.f_globals.get("__name__") != f"{__package__}.descriptor_locks":
        frame = frame.tb_next
    return frame is not None
