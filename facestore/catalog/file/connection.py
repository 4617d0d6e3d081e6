"""An open catalog, and the transactions that everything else runs in.

One object has one connection, and its threads take turns at it, a transaction at a time. Between transactions it
keeps nobody from reading or writing the file.
"""

from __future__ import annotations

import math
import os
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from numbers import Real
from pathlib import Path
from typing import Self, TypeAlias

import apsw

from facestore.catalog.file import (
    definitions,
    failures,
    guards,
    locks,
    migrations,
    opening,
    recognition,
    statements,
    wal,
)
from facestore.catalog.file.backups import migration_backup
from facestore.catalog.file.copying import copy_to_new_file
from facestore.catalog.file.turns import Seat
from facestore.catalog.rows import Parameters, Rows
from facestore.common.paths import checked_path
from facestore.errors import BusyError, CatalogError, InputError

Connection: TypeAlias = apsw.Connection  # for jobs that hold one state across several reads
BUSY_TIMEOUT = 10.0

# By (writing, nested): what begins a block, what ends it, and what ends it after an error.
_STATEMENTS = {
    (True, False): ("BEGIN IMMEDIATE", "COMMIT", "ROLLBACK"),
    (True, True): ("SAVEPOINT nested", "RELEASE nested", "ROLLBACK TO nested; RELEASE nested"),
    (False, False): ("BEGIN", "COMMIT", "ROLLBACK"),
    (False, True): ("", "", ""),
}


def _checked_timeout(seconds: object) -> float:
    if not isinstance(seconds, Real) or math.isnan(seconds):
        raise InputError(f"timeout is a number of seconds, not {seconds!r:.60}")
    return float(seconds)


class Database:
    """The connection to a catalog file, and its transactions.

    `timeout` is how many seconds a call waits for other programs and threads before it gives up. `before_commit` runs
    as the last step of every write to the user's tables, to keep something derived up to date.
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        create: bool = False,
        timeout: float = BUSY_TIMEOUT,
        before_commit: Callable[[Database, apsw.Connection], None] | None = None,
        read_only: bool = False,
    ) -> None:
        if path == ":memory:":
            raise InputError("a catalog cannot be kept in memory: name a file, such as one in a temporary folder")
        if create and read_only:
            raise InputError("a catalog cannot be both created and opened read-only")
        self.path = Path(checked_path(path, "the path")).absolute()
        self.read_only = read_only
        self.closed = False
        self._before_commit = before_commit
        self._patience = opening.Patience()
        self._file: os.stat_result | None = None
        self._shelved: tuple[int, int] | None = None
        opening.check_path(self.path, create)
        self._seat = Seat(self.path, _checked_timeout(timeout), read_only)
        try:
            with self.connected(create) as db:
                self._prepare(db, create)
        except BaseException:
            self._seat.disconnect(may_write=False)  # it may be another program's file
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    @property
    def timeout(self) -> float:
        return self._seat.timeout

    @timeout.setter
    def timeout(self, seconds: float) -> None:
        self._seat.timeout = _checked_timeout(seconds)

    def close(self) -> None:
        """Release the file. Closing twice is harmless."""
        with self._seat.turn(self.timeout):
            self.closed = True
            self._seat.disconnect()

    def sql(self, query: str, parameters: Parameters = (), write: bool = False) -> Rows:
        """Run SQL in one transaction and give its rows. It can only read, unless `write` is true."""
        with self.writing() if write else self.reading() as db:
            return statements.run(db, query, parameters, write)

    def reading(self) -> AbstractContextManager[apsw.Connection]:
        """The connection, showing one state of the file until the block ends. No write can begin inside it."""
        return self._transaction(writing=False)

    @contextmanager
    def writing(self, derived_only: bool = False, timeout: float | None = None) -> Iterator[apsw.Connection]:
        """The connection, with everything that the block does kept or nothing. Blocks nest."""
        with self._transaction(writing=True, timeout=timeout) as db:
            outermost = len(self._seat.blocks) == 1
            if outermost and db.pragma("user_version") != migrations.declared("user_version"):
                raise CatalogError(f"{self.path} has changed its format version since it was opened: upgrade facestore")
            with guards.derived_only(db) if derived_only else nullcontext():
                yield db
            if outermost and db is self._seat.connection and not derived_only and self._before_commit:
                self._before_commit(self, db)

    def catch_up(self) -> None:
        """Run `before_commit` for other programs' writes, if the file can be written at once."""
        with suppress(CatalogError), self.writing(timeout=0):
            pass

    def empty_log(self) -> bool:
        """In WAL mode, move the log into the file and empty it. False, at once, if someone needs it."""
        with self.connected() as db:
            self._patience.seconds = 0  # waiting here would keep writers out
            return not wal.size(self.path) or wal.empty_log(db)

    @contextmanager
    def connected(self, create: bool = False, timeout: float | None = None) -> Iterator[apsw.Connection]:
        """The connection for this thread alone, with no transaction begun and with errors explained."""
        seat, allowed, start = self._seat, self.timeout if timeout is None else timeout, time.monotonic()
        with seat.turn(allowed):
            self._require_open()
            outermost = not seat.blocks
            try:
                if outermost:
                    self._patience.seconds = allowed - (time.monotonic() - start)
                db = self._connect(create) if outermost else seat.connection
                assert db is not None
                yield db
                if outermost and db is seat.connection:
                    locks.hold_shared_memory(db)
            except (apsw.Error, OSError) as error:
                if isinstance(error, OSError) and not locks.raised_here(error):
                    raise
                raise failures.explain(error, str(self.path), self.timeout) from error
            except (KeyboardInterrupt, SystemExit):  # it may have struck halfway through taking or freeing a lock
                if outermost:
                    seat.disconnect()
                raise
            finally:
                if outermost and self._shelved and self._shelved != wal.shelved_state(self.path):
                    raise BusyError(f"{self.path} is busy: another program changed it during this read; try again")

    def _connect(self, create: bool) -> apsw.Connection:
        seat = self._seat
        self._require_same_file()
        if self._shelved and self._shelved != wal.shelved_state(self.path):
            seat.disconnect()
        if seat.connection is None:
            seat.require_own_locks()
            self._shelved = wal.shelved_state(self.path)
            seat.connection = opening.connect(self.path, create, self.read_only, bool(self._shelved), self._patience)
            self._file = self.path.stat()
        return seat.connection

    @contextmanager
    def _transaction(self, writing: bool, timeout: float | None = None) -> Iterator[apsw.Connection]:
        seat = self._seat
        if writing:
            self.require_writable()
        with self.connected(timeout=timeout) as db:
            blocks, depth = seat.blocks, len(seat.blocks)
            if writing and depth and not blocks[0]:  # it could be neither committed now nor promised
                raise InputError("the catalog cannot be changed from inside a call that is reading it")
            begin, commit, rollback = _STATEMENTS[writing, depth > 0]
            self.require_unbroken(db)
            try:
                db.execute(begin)
                try:
                    seat.enter(writing)
                    yield db
                    self._require_open()
                    if db is seat.connection:  # else this is a forked child, and the transaction is its parent's
                        self.require_unbroken(db)
                finally:
                    del blocks[depth:]
                if db is seat.connection:
                    db.execute(commit)
            except BaseException:
                if db is seat.connection:
                    self._abandon(db, rollback)
                raise
            if writing and not depth and db is seat.connection:
                with suppress(CatalogError):  # the commit stands, and the next one tries again
                    self.empty_log()

    def _abandon(self, db: apsw.Connection, statement: str) -> None:
        """End a failed block, and leave no lock behind: not even for a query that was left half read."""
        if db.in_transaction:
            try:
                db.execute(statement)
            except (apsw.Error, OSError):
                with suppress(apsw.Error, OSError):  # the journal stays, and whoever reads next rolls it back
                    db.execute("ROLLBACK")
        if not self._seat.blocks and db.txn_state() != apsw.SQLITE_TXN_NONE:
            self._seat.disconnect()

    def _require_open(self) -> None:
        if self.closed:
            raise CatalogError(f"{self.path} has been closed")

    def require_writable(self) -> None:
        if self.read_only:
            raise CatalogError(f"{self.path} was opened read-only: to change it, open it without read_only=True")

    def _require_same_file(self) -> None:
        """Refuse a file that has lost its name. Journals go by name, so writing would harm the file that took it."""
        with suppress(OSError):
            if self._file is None or os.path.samestat(self._file, self.path.stat()):
                return
        raise CatalogError(f"{self.path} was moved, replaced or deleted while it was open: open it again")

    def require_unbroken(self, db: apsw.Connection) -> None:
        if self._seat.blocks and not db.in_transaction:
            raise CatalogError(f"an earlier failure undid this whole transaction on {self.path}")

    def in_transaction(self) -> bool:
        """Whether this thread is inside a transaction."""
        return self._seat.in_transaction()

    def require_no_transaction(self, action: str) -> None:
        if self.in_transaction():
            raise InputError(f"{action} cannot run inside a transaction")

    def _prepare(self, db: apsw.Connection, create: bool) -> None:
        """Make a blank file a catalog, or bring a catalog's tables, views and triggers up to date."""
        if create and recognition.is_blank(db, self.path):
            db.execute(f"PRAGMA page_size = {migrations.declared('page_size')}")
            with self._transaction(writing=True):
                if recognition.is_blank(db, self.path):  # another program may have been quicker
                    migrations.create(db)
        with self.reading():
            older = recognition.format_version(db, self.path) < migrations.declared("user_version")
            outdated = not older and definitions.outdated(db)
        if older:
            self._migrate()
        elif outdated:  # a file that cannot be written, or has lost a table, opens as it is, and `check` says the rest
            with suppress(CatalogError, InputError), self._transaction(writing=True):
                definitions.refresh(db)

    def _migrate(self) -> None:
        with self.reading() as db:
            version = recognition.format_version(db, self.path)
            if version == migrations.declared("user_version"):  # another program was quicker
                return
            if self.read_only or not os.access(self.path, os.W_OK):
                raise CatalogError(
                    f"{self.path} has the older format version {version}, and is read-only here: open it, or a copy,"
                    " once with the right to write, which upgrades it"
                )
            copy_to_new_file(db, migration_backup(self.path, version))
        with self._transaction(writing=True) as db:
            migrations.upgrade(db)
            db.execute("INSERT OR IGNORE INTO stale_vectors (face_id) SELECT face_id FROM vectors")  # index them anew
        self.catch_up()
