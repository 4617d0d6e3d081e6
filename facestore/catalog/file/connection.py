"""Opening a catalog, and the transactions that everything else runs in.

One object has one connection, and its threads take turns at it, a transaction at a time. Between transactions it
holds no lock on the file.
"""

from __future__ import annotations

import atexit
import os
import threading
import time
import weakref
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Self

import apsw

from facestore.catalog.file import definitions, failures, guards, locks, migrations
from facestore.catalog.file.copying import copy_to_new_file
from facestore.catalog.rows import Parameters, Rows, fetch
from facestore.errors import CatalogError, InputError

BUSY_TIMEOUT = 10.0
_SETTINGS = """
    PRAGMA foreign_keys = ON;
    PRAGMA secure_delete = ON;  -- or deleted vectors and names stay readable in the file
    PRAGMA temp_store = MEMORY; -- or each statement that fires a trigger journals to a file
    PRAGMA synchronous = EXTRA; -- or a power cut just after a commit can bring back the journal, which undoes it
    PRAGMA fullfsync = ON;      -- on macOS a plain fsync stops at the drive's cache
    PRAGMA cache_size = -32768
"""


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


class Database:
    """The connection to a catalog file, and its transactions.

    `timeout` is how many seconds a call waits for other programs before it gives up. `before_commit` runs as the last
    step of every write to the user's tables, to keep something derived up to date.
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        create: bool = False,
        timeout: float = BUSY_TIMEOUT,
        before_commit: Callable[[Database, apsw.Connection], None] | None = None,
    ) -> None:
        if path == ":memory:":
            raise InputError("a catalog cannot be kept in memory: name a file, such as one in a temporary folder")
        self.path = Path(path).absolute()
        self.timeout = timeout
        self._before_commit = before_commit
        self._turn = threading.RLock()
        self._patience = Patience()
        self._connection: apsw.Connection | None = None
        self._depth = 0
        self.closed = False
        self._file: os.stat_result | None = None
        self._check_path(create)
        _databases.add(self)
        try:
            with self.connected(create) as db:
                self._prepare(db, create)
        except BaseException:
            self.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        """Release the file. Closing twice is harmless."""
        with self._turn:
            self.closed = True
            self._disconnect()

    def sql(self, query: str, parameters: Parameters = (), write: bool = False) -> Rows:
        """Run SQL in one transaction and give its rows. It can only read, unless `write` is true."""
        guard = guards.this_file if write else guards.read_only
        with self.writing() if write else self.reading() as db, _guarded(db, guard):
            try:
                return fetch(db, query, _plain(parameters))
            except apsw.AuthError as error:
                raise InputError(_NOT_EVEN_WRITING if write else _NOT_READING) from error
            except (TypeError, OverflowError, KeyError, ValueError) as error:
                raise InputError(f"the query or its parameters cannot be used: {error}") from error

    def reading(self) -> AbstractContextManager[apsw.Connection]:
        """The connection, showing one state of the file until the block ends."""
        return self._transaction(writing=False)

    @contextmanager
    def writing(self, derived_only: bool = False, timeout: float | None = None) -> Iterator[apsw.Connection]:
        """The connection, with everything that the block does kept or nothing. Blocks nest."""
        with self._transaction(writing=True, timeout=timeout) as db:
            if self._depth == 1 and db.pragma("user_version") != migrations.declared("user_version"):
                raise CatalogError(f"{self.path} has changed its format version since it was opened: upgrade facestore")
            with _guarded(db, guards.derived_only if derived_only else db.authorizer):
                yield db
            if self._depth == 1 and db is self._connection and not derived_only and self._before_commit:
                self._before_commit(self, db)

    def catch_up(self) -> None:
        """Run `before_commit` for other programs' writes, if the file can be written at once."""
        with suppress(CatalogError), self.writing(timeout=0):
            pass

    @contextmanager
    def connected(self, create: bool = False, timeout: float | None = None) -> Iterator[apsw.Connection]:
        """The connection for this thread alone, with no transaction begun and with errors explained."""
        with self._turn:
            self._require_open()
            if self._depth == 0:
                self._require_same_file()
                self._patience.seconds = self.timeout if timeout is None else timeout
            try:
                if self._connection is None:
                    self._connection = connect(self.path, create, self._patience)
                    self._file = self.path.stat()
                yield self._connection
            except (apsw.Error, OSError) as error:
                if isinstance(error, OSError) and not locks.raised_here(error):
                    raise
                raise failures.explain(error, str(self.path), self.timeout) from error
            except (KeyboardInterrupt, SystemExit):  # it may have struck halfway through taking or freeing a lock
                if self._depth == 0:
                    self._disconnect()
                raise

    def _disconnect(self) -> None:
        connection, self._connection = self._connection, None
        if connection is not None:
            connection.close(force=True)

    @contextmanager
    def _transaction(self, writing: bool, timeout: float | None = None) -> Iterator[apsw.Connection]:
        with self.connected(timeout=timeout) as db:
            begin, commit, rollback = _STATEMENTS[writing, self._depth > 0]
            self.require_unbroken(db)
            try:
                db.execute(begin)
                self._depth += 1
                try:
                    yield db
                    self._require_open()
                    if db is self._connection:  # else this is a forked child, and the transaction is its parent's
                        self.require_unbroken(db)
                finally:
                    self._depth -= db is self._connection
                if db is self._connection:
                    db.execute(commit)
            except BaseException:
                if db is self._connection:
                    self._abandon(db, rollback)
                raise

    def _abandon(self, db: apsw.Connection, statement: str) -> None:
        """End a failed block, and leave no lock behind: not even for a query that was left half read."""
        if db.in_transaction:
            try:
                db.execute(statement)
            except (apsw.Error, OSError):
                with suppress(apsw.Error, OSError):  # the journal stays, and whoever reads next rolls it back
                    db.execute("ROLLBACK")
        if self._depth == 0 and db.txn_state() != apsw.SQLITE_TXN_NONE:
            self._disconnect()

    def _require_open(self) -> None:
        if self.closed:
            raise CatalogError(f"{self.path} has been closed")

    def _require_same_file(self) -> None:
        """Refuse a file that has lost its name. Journals go by name, so writing would harm the file that took it."""
        with suppress(OSError):
            if self._file is None or os.path.samestat(self._file, self.path.stat()):
                return
        raise CatalogError(f"{self.path} was moved, replaced or deleted while it was open: open it again")

    def require_unbroken(self, db: apsw.Connection) -> None:
        if self._depth and not db.in_transaction:
            raise CatalogError(f"an earlier failure undid this whole transaction on {self.path}")

    def in_transaction(self) -> bool:
        """Whether this thread is inside a transaction."""
        with self._turn:
            return self._depth > 0

    def require_no_transaction(self, action: str) -> None:
        if self.in_transaction():
            raise InputError(f"{action} cannot run inside a transaction")

    def _check_path(self, create: bool) -> None:
        if self.path.is_dir():
            raise CatalogError(f"{self.path} is a folder, not a catalog")
        if self.path.exists():
            if not self.path.is_file():
                raise CatalogError(f"{self.path} is not a regular file")
        elif not create:
            raise CatalogError(f"there is no catalog at {self.path}; import or scan creates one")
        elif not self.path.parent.is_dir():
            raise CatalogError(f"cannot create {self.path}: there is no folder {self.path.parent}")

    def _prepare(self, db: apsw.Connection, create: bool) -> None:
        if create and self._is_blank():
            db.execute(f"PRAGMA page_size = {migrations.declared('page_size')}")
            with self._transaction(writing=True):
                if self._is_blank():  # another program may have been quicker
                    migrations.create(db)
        if self._format_version() < migrations.declared("user_version"):
            self._migrate()
        with self.reading() as db:
            outdated = definitions.outdated(db)
        if outdated:  # a file that cannot be written, or has lost a table, opens as it is, and `check` says the rest
            with suppress(CatalogError, InputError), self._transaction(writing=True) as db:
                definitions.refresh(db)

    def _is_blank(self) -> bool:
        with self.reading() as db:
            return db.pragma("schema_version") == 0 and self.path.stat().st_size == 0

    def _format_version(self) -> int:
        """The file's format version, once it is known to be a whole catalog that this facestore can read."""
        newest = migrations.declared("user_version")
        with self.reading() as db:
            version: int = db.pragma("user_version")
            size = self.path.stat().st_size
            if db.pragma("application_id") != migrations.declared("application_id"):
                cause = "it is another program's file" if size else "it is empty"
                raise CatalogError(f"{self.path} is not a facestore catalog: {cause}")
            if db.pragma("journal_mode") == "wal":
                raise CatalogError(failures.wal_refusal(str(self.path)))
            if size < db.pragma("page_count") * db.pragma("page_size"):
                raise CatalogError(failures.truncation(str(self.path)))
        if version > newest:
            raise CatalogError(f"{self.path} has format version {version}, newer than {newest}: upgrade facestore")
        if any(step not in migrations.MIGRATIONS for step in range(version, newest)):
            raise CatalogError(f"{self.path} has format version {version}, which facestore never wrote")
        return version

    def _migrate(self) -> None:
        with self.reading() as db:
            version = self._format_version()
            copy_to_new_file(db, self.path.with_name(f"{self.path.name}.version-{version}.backup"))
        with self._transaction(writing=True) as db:
            migrations.upgrade(db)


_NOT_READING = "that SQL does more than read; to change the catalog, pass write=True (--write)"
_NOT_EVEN_WRITING = "sql runs in one transaction on this file alone: it cannot ATTACH, BEGIN, COMMIT or set a PRAGMA"

# By (writing, nested): what begins a block, what ends it, and what ends it after an error. A reading block never
# rolls back, since a write made while a generator was reading is inside it.
_STATEMENTS = {
    (True, False): ("BEGIN IMMEDIATE", "COMMIT", "ROLLBACK"),
    (True, True): ("SAVEPOINT nested", "RELEASE nested", "ROLLBACK TO nested; RELEASE nested"),
    (False, False): ("BEGIN", "COMMIT", "COMMIT"),
    (False, True): ("", "", ""),
}


def connect(path: Path, create: bool, patience: Patience) -> apsw.Connection:
    flags = apsw.SQLITE_OPEN_READWRITE | (apsw.SQLITE_OPEN_CREATE if create else 0)
    db = apsw.Connection(str(path), flags=flags, vfs=locks.VFS_NAME)
    try:
        db.set_busy_handler(patience)
        db.set_progress_handler(lambda: False, 1_000_000)  # Python notices Ctrl-C only while it runs code of its own
        db.enable_load_extension(True)
        db.load_extension(_vec0_path())
        db.enable_load_extension(False)
        db.execute(_SETTINGS).fetchall()
    except BaseException:
        db.close(force=True)
        raise
    return db


def _vec0_path() -> str:
    """What `sqlite_vec.loadable_path()` gives, without importing that package, which imports numpy."""
    package = find_spec("sqlite_vec")
    if package is None or package.origin is None:
        raise CatalogError("the sqlite-vec package is missing: install facestore again")
    return str(Path(package.origin).with_name("vec0"))


@contextmanager
def _guarded(db: apsw.Connection, guard: guards.Guard | None) -> Iterator[None]:
    outer = db.authorizer
    if guard is outer:
        yield
        return
    db.authorizer = guard if outer is None or guard is None else guards.both(outer, guard)
    try:
        yield
    finally:
        with suppress(apsw.ConnectionClosedError):
            db.authorizer = outer


def _plain(parameters: Any) -> Parameters:
    """Parameters with numpy numbers as Python's, which apsw would bind as BLOBs, and vectors as float32 BLOBs."""
    if isinstance(parameters, str | bytes):
        raise InputError("parameters must be a list or a dict; put a single value in a list")
    if isinstance(parameters, Mapping):
        return {name: _plain_value(value) for name, value in parameters.items()}
    return [_plain_value(value) for value in parameters]


def _plain_value(value: Any) -> Any:
    if hasattr(value, "dtype"):
        return value.astype("<f4").tobytes() if value.ndim else value.item()
    return os.fspath(value) if isinstance(value, os.PathLike) else value


_databases: weakref.WeakSet[Database] = weakref.WeakSet()


def _reconnect_after_fork() -> None:
    """Give a child its own connections. It must never close its parent's: that could delete a journal in use."""
    for database in _databases:
        _never_free(database._connection)
        database._connection, database._depth, database._turn = None, 0, threading.RLock()


@atexit.register
def _close_at_exit() -> None:
    """Close every catalog before the interpreter is taken apart, since closing runs the VFS's Python code."""
    for database in list(_databases):
        if database._turn.acquire(blocking=False):
            database.close()
            database._turn.release()
        else:
            _never_free(database._connection)


def _never_free(connection: apsw.Connection | None) -> None:
    import ctypes

    ctypes.pythonapi.Py_IncRef(ctypes.py_object(connection))


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_reconnect_after_fork)
