"""Whose turn it is at a connection: among threads, across a fork, and when the process ends."""

from __future__ import annotations

import atexit
import ctypes
import os
import threading
import weakref
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import apsw

from facestore.catalog.file import locks, opening
from facestore.errors import BusyError


class Seat:
    """The place of one connection, at which threads take turns. It is empty until a call needs the connection."""

    def __init__(self, path: Path, timeout: float, read_only: bool) -> None:
        self.path, self.timeout, self.read_only = path, timeout, read_only
        self._empty()
        _seats.add(self)

    def _empty(self) -> None:
        self.connection: apsw.Connection | None = None
        self.blocks: list[bool] = []  # whether each open block writes, outermost first
        self.thread: int | None = None  # whose they are
        self._lock = threading.RLock()

    @contextmanager
    def turn(self, timeout: float) -> Iterator[None]:
        """Keep other threads away, after waiting for them at most that many seconds."""
        lock, seconds = self._lock, min(max(timeout, 0), threading.TIMEOUT_MAX)
        try:  # from before the lock is taken, so that Ctrl-C cannot land in between
            if not lock.acquire(timeout=seconds):
                raise BusyError(f"{self.path} is busy: another thread has held it for over {timeout:g} s; try again")
            yield
        finally:
            with suppress(RuntimeError):
                lock.release()

    def enter(self, writing: bool) -> None:
        self.thread = threading.get_ident()
        self.blocks.append(writing)

    def in_transaction(self) -> bool:
        """Whether this thread is inside a transaction."""
        return bool(self.blocks) and self.thread == threading.get_ident()

    def disconnect(self, may_write: bool = True) -> None:
        connection, self.connection = self.connection, None
        if connection is not None:
            opening.disconnect(connection, self.path, may_write and not self.read_only)

    def require_own_locks(self) -> None:
        """Refuse a file whose locks SQLite would take for this process's, though they are its parent's."""
        if any(self.path.exists() and os.path.samestat(file, self.path.stat()) for file in _parents_files):
            raise BusyError(f"{self.path} was busy when this process was forked: fork outside a transaction")


_seats: weakref.WeakSet[Seat] = weakref.WeakSet()
_parents_files: list[os.stat_result] = []
_forking = threading.local()


def _before_fork() -> None:
    """Close each connection whose locks a child would take for its own. The next call opens another."""
    _forking.turns = ExitStack()
    for seat in list(_seats):
        if locks.belong_to_process(seat.path) and not seat.in_transaction():
            with suppress(BusyError):
                _forking.turns.enter_context(seat.turn(seat.timeout))
                seat.disconnect()


def _in_child() -> None:
    """Give a child its own connections. It must never close its parent's: that could delete a journal in use."""
    for seat in _seats:
        if seat.connection is not None and locks.belong_to_process(seat.path):
            with suppress(OSError):
                _parents_files.append(seat.path.stat())
        _never_free(seat.connection)
        seat._empty()


@atexit.register
def _close_at_exit() -> None:
    """Close every connection before the interpreter is taken apart, since closing runs the VFS's Python code."""
    for seat in list(_seats):
        try:
            with seat.turn(0):
                seat.disconnect()
        except BusyError:
            _never_free(seat.connection)


def _never_free(connection: apsw.Connection | None) -> None:
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(connection))


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before_fork, after_in_parent=lambda: _forking.turns.close(), after_in_child=_in_child)
