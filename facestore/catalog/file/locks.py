"""File locks that hold against another copy of SQLite in the same process.

SQLite locks with POSIX record locks, which belong to a process. Each copy of the library keeps its own list of who
holds them, so apsw and Python's sqlite3, side by side, would each believe that it had the file to itself. This VFS
takes the same lock bytes with Linux's open file description locks. Those belong to a descriptor and conflict with
POSIX locks, even the process's own, so every client sees every other.

One hazard remains: closing any descriptor on a file drops all the POSIX locks that the process has on it. So a
descriptor is closed only at a moment when the file has no lock at all. Until then it is parked, and reused.
"""

from __future__ import annotations

import errno
import os
import struct
import sys
import threading
from functools import partial
from typing import Any

import apsw

if sys.platform == "linux":
    import fcntl

# The bytes that every SQLite locks, as (start, length).
PENDING = (0x40000000, 1)
RESERVED = (0x40000001, 1)
SHARED = (0x40000002, 510)
EVERYTHING = (0, 0)

_FLOCK = struct.Struct("hhqqi4x")
_guard = threading.RLock()
_in_use: set[LockingFile] = set()
_parked: list[int] = []


def _try_lock(descriptor: int, kind: int, span: tuple[int, int]) -> bool:
    try:
        fcntl.fcntl(descriptor, fcntl.F_OFD_SETLK, _FLOCK.pack(kind, os.SEEK_SET, *span, 0))
    except (BlockingIOError, PermissionError):
        return False
    return True


def _locked_by_another(descriptor: int, span: tuple[int, int]) -> bool:
    answer = fcntl.fcntl(descriptor, fcntl.F_OFD_GETLK, _FLOCK.pack(fcntl.F_WRLCK, os.SEEK_SET, *span, 0))
    return bool(_FLOCK.unpack(answer)[0] != fcntl.F_UNLCK)


def _is_writable(descriptor: int) -> bool:
    return fcntl.fcntl(descriptor, fcntl.F_GETFL) & os.O_ACCMODE == os.O_RDWR


def _borrow(path: str, create: bool) -> int:
    """A descriptor on the file: a parked one if there is one, and a writable one if that is allowed."""
    with _guard:
        if os.path.exists(path):
            wanted, writable = os.stat(path), os.access(path, os.W_OK)
            for descriptor in _parked:
                if os.path.samestat(os.fstat(descriptor), wanted) and _is_writable(descriptor) == writable:
                    _parked.remove(descriptor)
                    return descriptor
    try:
        return os.open(path, os.O_RDWR | (os.O_CREAT if create else 0), 0o644)
    except OSError as error:
        if error.errno not in (errno.EACCES, errno.EPERM, errno.EROFS) or not os.path.exists(path):
            raise
        return os.open(path, os.O_RDONLY)


def _give_back(descriptor: int) -> None:
    """Park a descriptor, then close every parked one whose file nobody has locked."""
    with _guard:
        _parked.append(descriptor)
        for parked in list(_parked):
            if parked in _parked and _is_safe_to_close(parked):
                _parked.remove(parked)
                os.close(parked)


def _is_safe_to_close(descriptor: int) -> bool:
    # Holding the whole file until the close keeps another thread from locking it in between.
    if _is_writable(descriptor):
        return _try_lock(descriptor, fcntl.F_WRLCK, EVERYTHING)
    return not _locked_by_another(descriptor, EVERYTHING)


def _disown_after_fork() -> None:
    """Give up the descriptors that a child inherits. It must neither use its parent's locks nor keep them alive."""
    global _guard
    _guard = threading.RLock()
    for file in _in_use:
        _parked.append(file.descriptor)
        file.descriptor = -1
    _in_use.clear()
    while _parked:
        os.close(_parked.pop())


class LockingFile:
    """A database file, as SQLite's VFS interface wants it. An OSError raised here fails the statement."""

    def __init__(self, path: str, flags: list[int]) -> None:
        self.path = path
        self.level = apsw.SQLITE_LOCK_NONE
        self.descriptor = _borrow(path, create=bool(flags[0] & apsw.SQLITE_OPEN_CREATE))
        _in_use.add(self)
        flags[1] = flags[0]
        if not _is_writable(self.descriptor):
            flags[1] = flags[0] & ~(apsw.SQLITE_OPEN_READWRITE | apsw.SQLITE_OPEN_CREATE) | apsw.SQLITE_OPEN_READONLY

    def xClose(self) -> None:
        if self in _in_use:
            _in_use.remove(self)
            self.xUnlock(apsw.SQLITE_LOCK_NONE)
            _give_back(self.descriptor)

    def xRead(self, amount: int, offset: int) -> bytes:
        return os.pread(self.descriptor, amount, offset)

    def xWrite(self, data: Any, offset: int) -> None:
        written = os.pwrite(self.descriptor, data, offset)
        if written < len(data):
            self.xWrite(data[written:], offset + written)

    def xTruncate(self, size: int) -> None:
        os.ftruncate(self.descriptor, size)

    def xSync(self, flags: int) -> None:
        os.fdatasync(self.descriptor)

    def xFileSize(self) -> int:
        return os.fstat(self.descriptor).st_size

    # SQLite cannot fail these two calls, so a Ctrl-C that landed in Python code here would be lost.
    xSectorSize = staticmethod(partial(int, 4096))
    xDeviceCharacteristics = staticmethod(partial(int, apsw.SQLITE_IOCAP_POWERSAFE_OVERWRITE))

    def xFileControl(self, operation: int, pointer: int) -> bool:
        return False

    def xCheckReservedLock(self) -> bool:
        return self.level > apsw.SQLITE_LOCK_SHARED or _locked_by_another(self.descriptor, RESERVED)

    def xLock(self, level: int) -> None:
        if level <= self.level:
            return
        if level == apsw.SQLITE_LOCK_SHARED:
            self._take(fcntl.F_RDLCK, PENDING)  # a writer that is waiting for readers to leave lets no more in
            try:
                self._take(fcntl.F_RDLCK, SHARED)
            finally:
                self._take(fcntl.F_UNLCK, PENDING)
        elif level == apsw.SQLITE_LOCK_RESERVED:
            self._take(fcntl.F_WRLCK, RESERVED)
        else:
            if self.level == apsw.SQLITE_LOCK_RESERVED:
                self._take(fcntl.F_WRLCK, PENDING)
                self.level = apsw.SQLITE_LOCK_PENDING
            self._take(fcntl.F_WRLCK, SHARED)
        self.level = level

    def xUnlock(self, level: int) -> None:
        if level == apsw.SQLITE_LOCK_NONE:
            self._take(fcntl.F_UNLCK, EVERYTHING)
        elif level < self.level:
            self._take(fcntl.F_RDLCK, SHARED)
            self._take(fcntl.F_UNLCK, (PENDING[0], 2))
        self.level = min(level, self.level)

    def _take(self, kind: int, span: tuple[int, int]) -> None:
        if not _try_lock(self.descriptor, kind, span):
            raise apsw.BusyError()


class LockingVFS(apsw.VFS):
    """SQLite's own VFS for journals and temporary files, which are never locked, and `LockingFile` for databases."""

    def xOpen(self, name: Any, flags: Any) -> Any:
        if flags[0] & apsw.SQLITE_OPEN_MAIN_DB and name is not None:
            return LockingFile(name if isinstance(name, str) else name.filename(), flags)
        return apsw.VFSFile("", name, flags)


VFS_NAME: str | None = None
"""What to pass to `apsw.Connection`. Off Linux it is None: SQLite's own locking."""

if sys.platform == "linux":
    VFS_NAME = "facestore"
    _vfs = LockingVFS(VFS_NAME, base="")
    os.register_at_fork(after_in_child=_disown_after_fork)


def read_start(path: str, length: int) -> bytes:
    """The first bytes of a database file, read without dropping anyone's locks."""
    if VFS_NAME is None:
        file: Any = apsw.VFSFile("", path, [apsw.SQLITE_OPEN_MAIN_DB | apsw.SQLITE_OPEN_READONLY, 0])
    else:
        file = LockingFile(path, [apsw.SQLITE_OPEN_READONLY, 0])
    try:
        return bytes(file.xRead(length, 0))
    finally:
        file.xClose()


def raised_here(error: OSError) -> bool:
    """Whether an error came from a database file, rather than from the caller's own work inside a transaction."""
    frame = error.__traceback__
    while frame is not None and frame.tb_frame.f_globals is not globals():
        frame = frame.tb_next
    return frame is not None
