"""Linux's file locks that hold against any other copy of SQLite in the same process.

SQLite locks with POSIX record locks, which belong to a process. Each copy of the library keeps its own list of who
holds them, so apsw and Python's sqlite3, side by side, would each believe that it had the file to itself. This VFS
takes the same lock bytes with Linux's open file description locks. Those belong to a descriptor and conflict with
POSIX locks, even the process's own, so every client sees every other.

One hazard remains: closing any descriptor on a file drops all the POSIX locks that the process has on it. So a
descriptor is closed only at a moment when the file has no lock at all. Until then it is parked, and reused.

A write-ahead log also needs shared memory, which apsw lets no Python code provide. That comes from the base VFS.
"""

from __future__ import annotations

import errno
import fcntl
import os
import struct
import threading
from functools import partial
from typing import Any

import apsw

# The bytes that every SQLite locks, as (start, length).
PENDING = (0x40000000, 1)
RESERVED = (0x40000001, 1)
SHARED = (0x40000002, 510)
EVERYTHING = (0, 0)
IN_USE = (128, 1)  # of the shared memory's file: whoever finds it unlocked empties that file

HOLD_SHARED_MEMORY = 0x66616365  # a file control of our own

_FLOCK = struct.Struct("hhqqi4x")
_guard = threading.RLock()
_in_use: set[LockingFile] = set()
_parked: list[LockingFile] = []
_inherited: list[LockingFile] = []  # from before a fork, and never to be closed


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


def _open(path: str, flags: int) -> int:
    """A descriptor on the file, and a writable one if that is asked for and allowed."""
    if flags & apsw.SQLITE_OPEN_READWRITE:
        try:
            return os.open(path, os.O_RDWR | (os.O_CREAT if flags & apsw.SQLITE_OPEN_CREATE else 0), 0o644)
        except OSError as error:
            if error.errno not in (errno.EACCES, errno.EPERM, errno.EROFS) or not os.path.exists(path):
                raise
    return os.open(path, os.O_RDONLY)


def _borrow(base: str, path: str, flags: int) -> LockingFile:
    """The file at a path: a parked one if there is one."""
    with _guard:
        if os.path.exists(path):
            wanted, writable = os.stat(path), bool(flags & apsw.SQLITE_OPEN_READWRITE) and os.access(path, os.W_OK)
            for file in _parked:
                same = file.path == path and os.path.samestat(os.fstat(file.descriptor), wanted)
                if same and _is_writable(file.descriptor) == writable:
                    _parked.remove(file)
                    _in_use.add(file)
                    return file
    _in_use.add(file := LockingFile(base, path, flags))
    return file


def _give_back(file: LockingFile) -> None:
    """Park a file, then close every parked one that nobody has locked."""
    with _guard:
        _parked.append(file)
        for parked in list(_parked):
            if parked in _parked and _is_safe_to_close(parked.descriptor):
                _parked.remove(parked)
                apsw.VFSFile.xClose(parked)
                os.close(parked.descriptor)


def _is_safe_to_close(descriptor: int) -> bool:
    # Holding the whole file until the close keeps another thread from locking it in between.
    if _is_writable(descriptor):
        return _try_lock(descriptor, fcntl.F_WRLCK, EVERYTHING)
    return not _locked_by_another(descriptor, EVERYTHING)


def _disown_after_fork() -> None:
    """Give up the descriptors that a child inherits. It must neither use its parent's locks nor keep them alive."""
    global _guard
    _guard = threading.RLock()
    for file in (*_in_use, *_parked):
        os.close(file.descriptor)
        file.descriptor = -1
        _inherited.append(file)
    _in_use.clear()
    _parked.clear()


os.register_at_fork(after_in_child=_disown_after_fork)


class LockingFile(apsw.VFSFile):
    """A database file, as SQLite's VFS interface wants it. An OSError raised here fails the statement."""

    def __init__(self, base: str, path: str, flags: int) -> None:
        self.base, self.path = base, path
        self.level = apsw.SQLITE_LOCK_NONE
        self.shared_memory: LockingFile | None = None
        self.descriptor = _open(path, flags)
        self.access = apsw.SQLITE_OPEN_READWRITE if _is_writable(self.descriptor) else apsw.SQLITE_OPEN_READONLY
        super().__init__(base, path, [apsw.SQLITE_OPEN_MAIN_DB | self.access, 0])

    def xClose(self) -> None:
        if self in _in_use:
            _in_use.remove(self)
            self.xUnlock(apsw.SQLITE_LOCK_NONE)
            _give_back(self)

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
        # Between transactions only a file in WAL mode is locked, and then the base has set its shared memory up.
        if operation == HOLD_SHARED_MEMORY and self.level == apsw.SQLITE_LOCK_SHARED and not self.shared_memory:
            self.shared_memory = _borrow(self.base, f"{self.path}-shm", apsw.SQLITE_OPEN_READWRITE)
            _try_lock(self.shared_memory.descriptor, fcntl.F_RDLCK, IN_USE)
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
            if self.shared_memory:
                self.shared_memory.xClose()
                self.shared_memory = None
        elif level < self.level:
            self._take(fcntl.F_RDLCK, SHARED)
            self._take(fcntl.F_UNLCK, (PENDING[0], 2))
        self.level = min(level, self.level)

    def _take(self, kind: int, span: tuple[int, int]) -> None:
        if not _try_lock(self.descriptor, kind, span):
            raise apsw.BusyError()


class LockingVFS(apsw.VFS):
    """`LockingFile` for databases, and apsw's own files for journals and logs, which are never locked."""

    def __init__(self, name: str, base: str) -> None:
        super().__init__(name, base="unix")
        self.base = base

    def xOpen(self, name: Any, flags: Any) -> Any:
        if not flags[0] & apsw.SQLITE_OPEN_MAIN_DB or name is None:
            return apsw.VFSFile("unix", name, flags)
        file = _borrow(self.base, name if isinstance(name, str) else name.filename(), flags[0])
        flags[1] = apsw.SQLITE_OPEN_MAIN_DB | file.access
        return file
