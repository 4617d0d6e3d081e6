"""The thread pool that kernels run on. The calling thread only waits, so it stays free for progress and Ctrl-C."""

from __future__ import annotations

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor, wait
from contextlib import ExitStack
from typing import Any, Self, TypeVar

from numba.core import event
from threadpoolctl import threadpool_limits

from facestore.engine.arguments import checked_progress
from facestore.errors import InputError
from facestore.records import COMPILING, Progress

Item = TypeVar("Item")
Result = TypeVar("Result")

MAX_THREADS = 1024


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class _SingleThreadedBlas:
    """Keeps BLAS to one thread while any pool is open. The limit is process-wide, so the last one out restores it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._users = 0

    def __enter__(self) -> None:
        with self._lock:
            if not self._users:
                self._limits = threadpool_limits(1, "blas")
            self._users += 1

    def __exit__(self, *error: object) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                self._limits.restore_original_limits()


_single_threaded_blas = _SingleThreadedBlas()


class _CompileNotice(event.Listener):
    """Reports compiling as a phase: at once on the caller's thread, else the next time that thread looks."""

    def __init__(self, progress: Progress) -> None:
        self._progress = progress
        self._caller = threading.get_ident()
        self.depth = 0

    def on_start(self, _: Any) -> None:
        self.depth += 1
        if threading.get_ident() == self._caller:
            self._progress(COMPILING, 0, 0)

    def on_end(self, _: Any) -> None:
        self.depth -= 1


class Workers:
    """A context manager whose `map` spreads short jobs over `threads` cores (all of them by default)."""

    def __init__(self, threads: int | None = None, progress: Progress | None = None) -> None:
        if threads is not None and threads not in range(1, MAX_THREADS + 1):
            raise InputError(f"threads must be from 1 to {MAX_THREADS}, not {threads!r}")
        self.threads = threads or available_cores()
        self.progress = checked_progress(progress)
        self._pool = ThreadPoolExecutor(self.threads, "facestore")
        self._notice = _CompileNotice(self.progress)
        self._exit = ExitStack()
        self._closed = False

    def __enter__(self) -> Self:
        self._exit.enter_context(_single_threaded_blas)
        self._exit.enter_context(event.install_listener("numba:compile", self._notice))
        return self

    def __exit__(self, error: type[BaseException] | None, *details: object) -> None:
        self._closed = True
        self._pool.shutdown(wait=error is None, cancel_futures=True)
        self._exit.close()

    def stop_if_abandoned(self) -> None:
        """For a long job to call now and then, so that it does not outlive an interruption."""
        if self._closed:
            raise CancelledError

    def map(self, phase: str | None, function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
        """The results in the order of the items. With no phase, no progress is reported."""
        return list(self.stream(phase, function, items))

    def in_spans(self, function: Callable[[slice], Result], count: int, step: int) -> list[Result]:
        """`map` over short spans of `range(count)`. Work that cannot be shared is done on the calling thread."""
        if self.threads == 1 or count <= step:
            return [function(span) for span in spans(count, step)]
        return self.map(None, function, spans(count, step))

    def stream(self, phase: str | None, function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
        """Like `map`, but only a few results wait in memory at a time."""
        items = list(items)
        ahead = 4 * self.threads
        running = deque(self._pool.submit(function, item) for item in items[:ahead])
        for done in range(len(items)):
            if phase:
                self.progress(phase, done, len(items))
            if done + ahead < len(items):
                running.append(self._pool.submit(function, items[done + ahead]))
            yield self._result(running.popleft())
        if phase and items:
            self.progress(phase, len(items), len(items))

    def _result(self, future: Future[Result]) -> Result:
        while not wait([future], timeout=0.1).done:
            if self._notice.depth > 0:
                self.progress(COMPILING, 0, 0)
        return future.result()


def spans(count: int, step: int) -> list[slice]:
    """`range(count)` in slices of at most `step`."""
    return [slice(start, min(start + step, count)) for start in range(0, count, step)]
