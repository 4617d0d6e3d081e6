"""Authorizers: SQLite asks one about everything a statement would do, triggers included, before it runs any of it."""

from __future__ import annotations

from collections.abc import Callable

import apsw

from facestore.catalog.file.definitions import DERIVED_TABLES

Guard = Callable[[int, str | None, str | None, str | None, str | None], int]

_ROUTINE = "routine_"  # views whose triggers are procedures; what they write is asked about in its turn
INDEX_TABLE = "face_index"

_READS = {apsw.SQLITE_SELECT, apsw.SQLITE_READ, apsw.SQLITE_FUNCTION, apsw.SQLITE_RECURSIVE}
_ROW_WRITES = {apsw.SQLITE_INSERT, apsw.SQLITE_UPDATE, apsw.SQLITE_DELETE}
_TRANSACTIONS = {apsw.SQLITE_TRANSACTION, apsw.SQLITE_SAVEPOINT}
_PRAGMAS_THAT_DESCRIBE = {
    *("table_info", "table_xinfo", "table_list", "index_info", "index_xinfo", "index_list"),
    *("foreign_key_list", "foreign_key_check", "integrity_check", "quick_check"),
}
_PRAGMAS_THAT_READ_WITHOUT_A_VALUE = {
    *("application_id", "user_version", "schema_version", "data_version", "encoding", "journal_mode"),
    *("page_size", "page_count", "freelist_count", "foreign_keys", "secure_delete", "synchronous"),
    *("compile_options", "database_list", "function_list", "module_list", "collation_list"),
}


def _verdict(allowed: bool) -> int:
    return apsw.SQLITE_OK if allowed else apsw.SQLITE_DENY


def _only_reads(action: int, name: str | None, detail: str | None) -> bool:
    if action == apsw.SQLITE_PRAGMA:
        pragma = (name or "").lower()
        return pragma in _PRAGMAS_THAT_DESCRIBE or (detail is None and pragma in _PRAGMAS_THAT_READ_WITHOUT_A_VALUE)
    if action == apsw.SQLITE_FUNCTION:
        return detail not in ("load_extension", "fts3_tokenizer")
    # SQLite asks this when it first uses a table-valued function. A real update of that table is refused anyway.
    return action in _READS or (action == apsw.SQLITE_UPDATE and name == "sqlite_master")


def read_only(action: int, name: str | None, detail: str | None, database: str | None, trigger: str | None) -> int:
    """Queries, and pragmas that report."""
    return _verdict(_only_reads(action, name, detail))


def this_file(action: int, name: str | None, detail: str | None, database: str | None, trigger: str | None) -> int:
    """Any change to this catalog, but nothing that reaches another file, a setting or the transaction."""
    if action in (apsw.SQLITE_PRAGMA, apsw.SQLITE_FUNCTION):
        return _verdict(_only_reads(action, name, detail))
    return _verdict(action not in (apsw.SQLITE_ATTACH, apsw.SQLITE_DETACH, *_TRANSACTIONS))


def derived_only(action: int, name: str | None, detail: str | None, database: str | None, trigger: str | None) -> int:
    """Queries, and changes to the rows of tables that can be rebuilt from the user's."""
    if action in _ROW_WRITES and (name in DERIVED_TABLES or (name or "").startswith((INDEX_TABLE, _ROUTINE))):
        return apsw.SQLITE_OK
    return _verdict(action in _TRANSACTIONS or _only_reads(action, name, detail))


def both(first: Guard, second: Guard) -> Guard:
    return lambda *request: first(*request) or second(*request)
