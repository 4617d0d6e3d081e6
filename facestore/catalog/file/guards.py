"""Authorizers: SQLite asks one about everything a statement would do, triggers included, before it runs any of it."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from functools import cache

import apsw

from facestore.catalog.file.definitions import DERIVED_TABLES, tables_and_indexes
from facestore.errors import CatalogError

Guard = Callable[[int, str | None, str | None, str | None, str | None], int]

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


@contextmanager
def derived_only(db: apsw.Connection) -> Iterator[None]:
    """Allow queries, and changes to any rows but those of the user's tables.

    An app's triggers and foreign keys may write to the app's own tables, and to columns that it added to the user's.
    """
    refused = []

    def guard(action: int, name: str | None, detail: str | None, database: str | None, trigger: str | None) -> int:
        if action not in _ROW_WRITES:
            return _verdict(action in _TRANSACTIONS or _only_reads(action, name, detail))
        if _is_the_users(name or "", detail if action == apsw.SQLITE_UPDATE else None):
            refused.append(f"the trigger {trigger} would change {name}" if trigger else f"it would change {name}")
            return apsw.SQLITE_DENY
        return apsw.SQLITE_OK

    try:
        with guarded(db, guard):
            yield
    except apsw.AuthError as error:
        cause = refused[0] if refused else "it would change the schema"
        raise CatalogError(f"a regroup is not authorized to change what the user decided, and {cause}") from error


def _is_the_users(table: str, column: str | None) -> bool:
    if table not in _users_tables():
        return False
    return column is None or column.lower() in _columns(_users_tables()[table])


@cache
def _users_tables() -> dict[str, str]:
    """The tables of schema.sql that are not derived, each with the statement that makes it."""
    tables = (found for found in tables_and_indexes() if found.kind == "table")
    return {table.name: table.sql for table in tables if table.name not in DERIVED_TABLES}


@cache
def _columns(statement: str) -> set[str]:
    with closing(apsw.Connection(":memory:")) as db:
        db.execute(statement)
        query = "SELECT info.name FROM sqlite_master AS made, pragma_table_info(made.name) AS info"
        return {"rowid", *(name for (name,) in db.execute(query))}


def guarded(db: apsw.Connection, guard: Guard) -> AbstractContextManager[None]:
    """Add a guard for the length of a block."""
    outer = db.authorizer
    return _replaced(db, guard if outer is None else lambda *request: outer(*request) or guard(*request))


def lifted(db: apsw.Connection) -> AbstractContextManager[None]:
    """Drop every guard for the length of a block, which runs only fixed statements of facestore's own."""
    return _replaced(db, None)


@contextmanager
def _replaced(db: apsw.Connection, guard: Guard | None) -> Iterator[None]:
    outer, db.authorizer = db.authorizer, guard
    try:
        yield
    finally:
        with suppress(apsw.ConnectionClosedError):
            db.authorizer = outer


def try_derived_writes(db: apsw.Connection) -> None:
    """Raise what a regroup would if an app's trigger stands in its way. Nothing is run."""
    with derived_only(db):
        for table in sorted(DERIVED_TABLES):
            names = [row[1] for row in db.execute(f"PRAGMA table_info({table})") if not row[5]]
            updates = [f'UPDATE {table} SET "{name}" = NULL' for name in names]
            for statement in (f"INSERT INTO {table} DEFAULT VALUES", f"DELETE FROM {table}", *updates):
                db.execute(f"EXPLAIN {statement}").fetchall()
