"""Work that the page never waits for: regroups after decisions, the tune table and previews of splits."""

from __future__ import annotations

import math
import threading
import time
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any

from facestore import FacestoreError
from facestore.review.worker import Worker

PAUSE = 1.0  # seconds between a decision and its regroup, so that one regroup takes in a run of answers
QUIET = 2.0  # seconds for which another program's changes must have stopped, so that its import is not chased
KEPT_PREVIEWS = 8


class Background:
    """Runs regroups, splits and tunes, each kind in its own process so that none holds up another."""

    def __init__(self, path: Path) -> None:
        self.regrouper, self.tuner, self.splitter = Regrouper(path), Preview(path, "tune"), Preview(path, "split")

    def close(self) -> None:
        for job in self.regrouper, self.tuner, self.splitter:
            job.close()


class Job:
    def __init__(self, path: Path) -> None:
        self._worker = Worker(path)
        self._thread = ThreadPoolExecutor(1, "review")
        self._lock = threading.Lock()
        self._closed = threading.Event()

    @property
    def phase(self) -> str:
        return self._worker.phase

    def close(self) -> None:
        self._closed.set()
        self._worker.close()
        self._thread.shutdown(cancel_futures=True)


class Regrouper(Job):
    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._wanted: dict[str, Any] | None = None  # the options of the regroup that has yet to start
        self._last: Future[None] | None = None
        self._noticed = -1, 0.0  # the last revision that was seen to need a regroup, and when it will be quiet
        self._error: str | None = None

    def request(self, quick: bool = True, min_probability: float | None = None) -> None:
        """Have a regroup start after this moment. A full one that is waiting also serves as a quick one."""
        with self._lock:
            if self._wanted is None:
                self._last = self._thread.submit(self._run)
            if self._wanted is None or not quick:
                self._wanted = {"quick": quick, "min_probability": min_probability}

    def notice(self, revision: int) -> None:
        """Be told that the catalog needs a regroup. One is requested once for each revision that lasts."""
        if revision != self._noticed[0]:
            self._noticed = revision, time.monotonic() + QUIET
        elif time.monotonic() >= self._noticed[1] and not self.status()["phase"]:
            self._noticed = revision, math.inf
            self.request()

    def status(self) -> dict[str, Any]:
        return {"phase": self.phase if self._last and not self._last.done() else None, "error": self._error}

    def _run(self) -> None:
        if self._closed.wait(PAUSE):
            return
        with self._lock:
            options, self._wanted = self._wanted or {}, None
        try:
            report = self._worker.call("regroup", **options)
        except FacestoreError as error:
            self._error = str(error)
            return
        self._error = None
        if report.superseded:
            self.request(**options)


class Preview(Job):
    """A method that writes nothing, with its latest results."""

    def __init__(self, path: Path, method: str) -> None:
        super().__init__(path)
        self._method = method
        self._results: dict[Any, Future[Any]] = {}

    def has(self, version: Any, **arguments: Any) -> bool:
        """Whether this result is there, or on its way."""
        return (version, *arguments.items()) in self._results

    def ask(self, version: Any, **arguments: Any) -> tuple[bool, Any]:
        """Whether the result for this version of the catalog is there, and if so the result. Asking starts the work."""
        key = (version, *arguments.items())
        with self._lock:
            if key not in self._results:
                newest = list(self._results.items())[-KEPT_PREVIEWS:]
                self._results = {old: future for old, future in newest if not future.cancel()}
                self._results[key] = self._thread.submit(self._worker.call, self._method, **arguments)
            future = self._results[key]
            if not future.done():
                return False, None
            if future.exception():
                del self._results[key]  # so that asking again tries again
        return True, future.result()
