"""SQLite's errors, said in facestore's words."""

from __future__ import annotations

import os

import apsw

from facestore.catalog.file.locks import read_start
from facestore.errors import BusyError, CatalogError, ConflictError, FacestoreError, InputError

_MAGIC = b"SQLite format 3\0"


def explain(error: Exception, path: str, timeout: float) -> FacestoreError:
    """The error to raise in place of one from SQLite, or from the system while SQLite was at work."""
    match error:
        case apsw.BusyError():
            return BusyError(f"{path} is busy: another program has held it for over {timeout:g} s; try again")
        case apsw.ConstraintError():
            return ConflictError(f"the catalog refuses that: {error}")
        case apsw.SQLError() | apsw.BindingsError() | apsw.MismatchError() | apsw.RangeError() | apsw.TooBigError():
            return InputError(f"SQL error: {error}")
        case apsw.ReadOnlyError() if getattr(error, "extendedresult", 0) == apsw.SQLITE_READONLY_ROLLBACK:
            return CatalogError(f"{path} holds an unfinished write: open it once with the right to write, to undo it")
        case apsw.ReadOnlyError():
            return CatalogError(f"{path} cannot be changed: the file or its folder is read-only")
        case apsw.FullError():
            return CatalogError(f"cannot write {path}: {cause(error)}")
        case apsw.CantOpenError() | apsw.CorruptError() | apsw.NotADBError():
            return CatalogError(_header_fault(path) or _unusable(error, path))
    return CatalogError(f"cannot use {path}: {cause(error)}")


def cause(error: Exception) -> str:
    """What went wrong, by the error's kind where it has one. The text of a failed backup says "not an error"."""
    match error:
        case apsw.FullError():
            return "the disk is full"
        case apsw.IOError():
            return "the disk reported an I/O error"
        case OSError():
            return str(error.strerror)
    return type(error).__name__ if "not an error" in str(error) else str(error)


def _unusable(error: Exception, path: str) -> str:
    if not isinstance(error, apsw.CantOpenError):
        return f"{path} is damaged ({error}): restore a backup"
    if not os.access(os.path.dirname(path), os.W_OK):
        return f"{path} cannot be changed: its folder is read-only"
    return f"cannot open {path} or its journal: {error}"


def _header_fault(path: str) -> str | None:
    try:
        header, size = read_start(path, 100), os.path.getsize(path)
    except (OSError, apsw.Error):
        return None
    if not header.startswith(_MAGIC):
        return f"{path} is not a facestore catalog: it is not an SQLite file"
    page_size = int.from_bytes(header[16:18])
    if size < max(100, int.from_bytes(header[28:32]) * (65536 if page_size == 1 else page_size)):
        return truncation(path)
    return None


def truncation(path: str) -> str:
    return f"{path} is truncated: its end is missing; copy it again, or restore a backup"
