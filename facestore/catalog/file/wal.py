"""What differs for a catalog that an app has put in WAL mode."""

from __future__ import annotations

import os
from contextlib import suppress
from pathlib import Path

import apsw

from facestore.catalog.file import locks

_WAL_VERSION = b"\2"  # in byte 19 of the header


def is_on(path: Path) -> bool:
    return locks.read_start(path, 20)[19:] == _WAL_VERSION


def size(path: Path) -> int:
    """How many bytes a file's log has; 0 if it has none."""
    try:
        return locks.beside(path, "-wal").stat().st_size
    except OSError:
        return 0


def empty_log(db: apsw.Connection) -> bool:
    """Move the log into the file and cut it to nothing, so that neither keeps an old page. False if it is in use."""
    try:
        db.wal_checkpoint("main", apsw.SQLITE_CHECKPOINT_TRUNCATE)
    except apsw.BusyError:
        return False
    return True


def shelved_state(path: Path) -> tuple[int, int] | None:
    """The size and time of a file that is in WAL mode, has no log and may not be written. None for any other.

    SQLite would make a log to read it, and fail, or leave a read-only one behind. So it is read as immutable, with no
    lock, and a read counts only if this state is the same afterwards.
    """
    with suppress(FileNotFoundError):
        real, status = Path(os.path.realpath(path)), path.stat()
        writable = os.access(real, os.W_OK) and os.access(real.parent, os.W_OK)
        if not writable and not locks.beside(path, "-wal").exists() and is_on(path):
            return status.st_size, status.st_mtime_ns
    return None
