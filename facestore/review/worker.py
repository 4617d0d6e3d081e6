"""A process that runs the engine on a catalog, one call at a time.

A thread would not do: compiling and bookkeeping hold Python's lock for seconds, and the page would wait for them.
"""

from __future__ import annotations

import multiprocessing
import signal
import threading
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import cache
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from pathlib import Path
from typing import Any

import facestore
from facestore import FacestoreError

STARTING = "Starting"


class Worker:
    """A process that runs catalog methods, started on demand. `phase` says what the current call is doing."""

    def __init__(self, path: Path) -> None:
        self.phase = STARTING
        self._path = path
        self._lock = threading.Lock()
        self._closed = False
        self._running: tuple[BaseProcess, Connection] | None = None

    def call(self, method: str, **arguments: Any) -> Any:
        """Call a method of the catalog over there, and wait for its result."""
        try:
            pipe = self._pipe()
            pipe.send((method, arguments))
            while (message := pipe.recv())[0] == "phase":
                self.phase = message[1]
        except (EOFError, OSError) as error:
            self._stop()
            raise FacestoreError(f"{method} stopped before it finished; the terminal may say why") from error
        finally:
            self.phase = STARTING
        if message[0] == "error":
            raise message[1]
        return message[1]

    def close(self) -> None:
        self._closed = True
        self._stop()

    def _pipe(self) -> Connection:
        with self._lock:
            if self._closed:
                raise EOFError
            if self._running is None:
                context = multiprocessing.get_context("spawn")
                near, far = context.Pipe()
                process = context.Process(target=_work, args=(self._path, far), daemon=True)
                process.start()
                far.close()
                self._running = process, near
            return self._running[1]

    def _stop(self) -> None:
        with self._lock:
            running, self._running = self._running, None
            if running:
                running[0].terminate()
                running[0].join(2)
                running[0].kill()


def _work(path: Path, pipe: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the server's, which then ends this process
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that a write in progress is rolled back
    with suppress(EOFError, ConnectionError, KeyboardInterrupt), ExitStack() as stack:
        opened = cache(lambda: stack.enter_context(facestore.open(path)))  # once, so that quick regroups stay warm
        while True:
            pipe.send(_answer(opened, pipe, *pipe.recv()))


def _answer(
    opened: Callable[[], facestore.Catalog], pipe: Connection, method: str, arguments: dict[str, Any]
) -> tuple[str, Any]:
    def progress(phase: str, done: int, total: int) -> None:
        pipe.send(("phase", phase))

    try:
        return "result", getattr(opened(), method)(**arguments, progress=progress)
    except FacestoreError as error:
        return "error", error
