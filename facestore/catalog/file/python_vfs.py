"""The file layer (VFS) of Python's own SQLite, lent to apsw.

SQLite's locks belong to a process, so each copy of the library keeps a list of its open files, to know which of its
connections holds what. Two copies that go through one VFS share one list. SQLite's own code then keeps their locks,
their shared memory and their closes in step, on any Unix.
"""

from __future__ import annotations

import ctypes
from contextlib import closing, suppress

import apsw

from facestore.errors import CatalogError

_NAME = b"facestore-sqlite3"


class _Vfs(ctypes.Structure):
    """Version 3 of `sqlite3_vfs`."""

    _fields_ = (
        ("version", ctypes.c_int),
        ("file_size", ctypes.c_int),
        ("longest_path", ctypes.c_int),
        ("next", ctypes.c_void_p),
        ("name", ctypes.c_char_p),
        ("data_and_methods", ctypes.c_void_p * 17),
    )


def lend() -> str:
    """Register Python's VFS with apsw, and give its name. A Python without sqlite3 leaves apsw its own."""
    try:
        theirs = _Vfs.from_address(exported_address() or connection_address())
    except ImportError:
        return apsw.vfs_names()[0]
    if theirs.version < 3 or not theirs.name.startswith(b"unix"):
        raise CatalogError("facestore cannot share files safely with the sqlite3 module of this build of Python")
    lent = _Vfs.from_buffer_copy(theirs)
    ctypes.pythonapi.Py_IncRef(ctypes.py_object((lent, _NAME)))  # SQLite uses both until the process ends
    first = _apsw_default()
    lent.version, lent.name, lent.next = 3, _NAME, first.next
    first.next = ctypes.addressof(lent)  # which is all that sqlite3_vfs_register does, and apsw does not export that
    return _NAME.decode()


def exported_address() -> int | None:
    """Where Python's VFS is, by SQLite's own function. A static build of Python may hide that."""
    import _sqlite3

    with suppress(AttributeError):
        find = ctypes.CDLL(_sqlite3.__file__ or "").sqlite3_vfs_find
        find.argtypes, find.restype = [ctypes.c_char_p], ctypes.c_void_p
        return int(find(None))
    return None


def connection_address() -> int:
    """The same from a connection, whose first field is its `sqlite3*`, whose first field is its VFS."""
    import _sqlite3

    with closing(_sqlite3.connect(":memory:")) as connection:
        handle = ctypes.c_size_t.from_address(id(connection) + object.__basicsize__).value
        return ctypes.c_size_t.from_address(handle).value


def _apsw_default() -> _Vfs:
    address = ctypes.c_size_t()
    with closing(apsw.Connection(":memory:")) as db:
        db.file_control("main", apsw.SQLITE_FCNTL_VFS_POINTER, ctypes.addressof(address))
    return _Vfs.from_address(address.value)
