"""Whenever a write is cut short, the catalog is as it was before or as it would be after, and passes its checks.

FACESTORE_KILLS=200 runs that many kills in place of the usual sample.
"""

import gc
import itertools
import os
import random
import shutil
import signal
import sqlite3
import threading
import time

import apsw
import pytest
from sharing import crowd, exit_code, forked, make_catalog, outside, unix_only
from stored import USER_TABLES, contents

import facestore
from facestore.catalog.file import locks, opening, wal
from facestore.errors import CatalogError

pytestmark = [unix_only, pytest.mark.usefixtures("system")]

KILLS = int(os.environ.get("FACESTORE_KILLS", "24"))
TABLES = sorted({*USER_TABLES, "clusters", "suggestions"} - {"history"})  # which holds the time
NEW = crowd(10, 10, seed=1)
ACTIONS = {
    "import": lambda catalog: catalog.add_faces(NEW, images=range(100), names=["Cousin", *[None] * 99]),
    "regroup": lambda catalog: catalog.regroup(threads=1),
    "merge": lambda catalog: catalog.merge("Uncle", "Grandma"),
    "undo": lambda catalog: catalog.undo(),
    "compact": lambda catalog: catalog.compact(),
}


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    with make_catalog(tmp_path_factory.mktemp("faults") / "library.db", people=10, each=8) as catalog:
        catalog.calibrate(pin=facestore.Calibration(16.0, -8.0))
        catalog.confirm([1, 2], "Grandma")
        catalog.regroup(threads=1)
        catalog.add_faces(crowd(3, 6, seed=2), images=range(1000, 1018))
        catalog.reject(3, "Grandma")
        catalog.confirm([9, 10, 17], "Uncle")
        return catalog.path


@pytest.fixture
def original(library, journal, tmp_path_factory):
    outside(path := shutil.copy(library, tmp_path_factory.mktemp(journal)), f"PRAGMA journal_mode = {journal}")
    return path


@pytest.fixture
def tripwire(monkeypatch, system):
    """Calls `tripwire.action(number)` before each write, sync, truncation or deletion of a catalog or a journal.

    The page cache is tiny, so that a transaction reaches the file long before it commits.
    """

    class Tripwire:
        def arm(self, action):
            self.action, self.numbers = action, itertools.count()

    wire = Tripwire()
    wire.arm(lambda number: None)

    class File(apsw.VFSFile):
        pass

    class Vfs(apsw.VFS):
        """The system's own, with each write passing through Python."""

        def xOpen(self, name, flags):
            return File(base, name, flags)

    base = locks.VFS_NAME

    def wired(method):
        def call(*arguments):
            wire.action(next(wire.numbers))
            return method(*arguments)

        return call

    for name in ("xWrite", "xSync", "xTruncate"):
        setattr(File, name, wired(getattr(File, name)))
    Vfs.xDelete = wired(Vfs.xDelete)
    wire.vfs = Vfs("tripwire", base)
    monkeypatch.setattr(locks, "VFS_NAME", "tripwire")
    monkeypatch.setattr(opening, "SETTINGS", opening.SETTINGS + "; PRAGMA cache_size = 10")
    yield wire
    wire.vfs.unregister()


class Trial:
    """One action on fresh copies of a catalog, with what it leads to when nothing goes wrong."""

    def __init__(self, original, path, action, tripwire):
        self.original, self.path, self.action = original, path, ACTIONS[action]
        with self.fresh() as catalog:
            self.before = contents(catalog, TABLES)
            tripwire.arm(lambda number: None)
            start = time.perf_counter()
            self.action(catalog)
            self.seconds, self.writes = time.perf_counter() - start, next(tripwire.numbers)
            self.after = contents(catalog, TABLES)
        assert self.writes and (self.before != self.after or action == "compact")

    def fresh(self):
        for suffix in ("-journal", "-wal", "-shm"):
            locks.beside(self.path, suffix).unlink(missing_ok=True)
        return facestore.open(shutil.copy(self.original, self.path))

    def verify(self, catalog, finished=False):
        assert contents(catalog, TABLES) in ([self.after] if finished else [self.before, self.after])
        assert catalog.check().problems == ()


@pytest.mark.parametrize("action", ["import", "regroup", "merge", "undo"])
def test_sigkill_at_a_random_moment_loses_nothing_committed(original, tmp_path, tripwire, action):
    trial, chance = Trial(original, tmp_path / "library.db", action, tripwire), random.Random(action)

    def die():
        os.kill(os.getpid(), signal.SIGKILL)

    def run(moment, by_clock):
        with facestore.open(trial.path) as catalog:
            if by_clock:
                threading.Timer(moment * trial.seconds, die).start()
            else:
                tripwire.arm(lambda number: number == int(moment * trial.writes) and die())
            trial.action(catalog)
        die()

    journals = 0
    for kill in range(KILLS // 4):
        trial.fresh().close()
        assert exit_code(forked(run, chance.random(), kill % 3 == 2)) == -signal.SIGKILL
        journals += os.path.exists(f"{trial.path}-journal") or wal.size(trial.path) > 0
        with facestore.open(trial.path) as catalog:
            trial.verify(catalog)
    assert journals  # some of the kills did land inside the transaction


FAULTS = {
    "one error": lambda first: lambda number: number == first and apsw.IOError("disk I/O error"),
    "full from then on": lambda first: lambda number: number >= first and apsw.FullError(),
    "ctrl-c": lambda first: lambda number: number == first and KeyboardInterrupt(),
}


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("action", ACTIONS)
def test_a_failure_at_any_write_is_a_clear_error_and_leaves_the_catalog_usable(
    original, tmp_path, tripwire, journal, action, fault
):
    trial = Trial(original, tmp_path / "library.db", action, tripwire)
    expected = KeyboardInterrupt if fault == "ctrl-c" else CatalogError
    every = 1 if "FACESTORE_KILLS" in os.environ else trial.writes // 4
    for first in sorted({*range(0, trial.writes, every), *range(trial.writes - 3, trial.writes)}):

        def fail(number, error_at=FAULTS[fault](first)):  # noqa: B008
            if error := error_at(number):
                raise error

        with trial.fresh() as catalog:
            tripwire.arm(fail)
            try:
                trial.action(catalog)
                finished = True
            except expected:
                finished = False
            assert not finished or (journal == "wal" and fault != "ctrl-c")  # a failed checkpoint undoes no commit
            tripwire.arm(lambda number: None)
            with facestore.open(trial.path, timeout=0) as other:  # no lock was left behind
                trial.verify(other, finished)
            catalog.add_person("Aunt")


def test_a_real_interrupt_at_any_moment_arrives_and_leaves_no_lock(original, tmp_path):
    path, chance = shutil.copy(original, tmp_path), random.Random(0)
    endless = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT max(i) FROM n"

    def run():
        with facestore.open(path) as catalog:
            catalog.neighbours(1)
            gc.disable()  # Python drops an interrupt that strikes in a collector's callback, such as Hypothesis's
            signal.signal(signal.SIGALRM, signal.default_int_handler)
            for _ in range(100):
                with pytest.raises(KeyboardInterrupt):
                    signal.setitimer(signal.ITIMER_REAL, chance.uniform(1e-4, 0.01))
                    catalog.sql("UPDATE people SET hidden = 0", write=True)
                    catalog.neighbours(1)
                    catalog.sql(endless)
                sqlite3.connect(path, timeout=0).executescript("BEGIN EXCLUSIVE; COMMIT")
            assert catalog.check().ok

    assert exit_code(forked(run)) == 0


def test_a_real_limit_on_file_size_fails_an_import_and_a_backup_cleanly(original, tmp_path):
    path = shutil.copy(original, tmp_path)

    def run():
        import resource

        resource.setrlimit(resource.RLIMIT_FSIZE, (os.path.getsize(path) + 20_000, resource.RLIM_INFINITY))
        with facestore.open(path) as catalog:
            before = contents(catalog, TABLES)
            with pytest.raises(CatalogError, match=r"library\.db: (File too large|the disk)"):
                catalog.add_faces(crowd(400, 10), images=range(2000, 6000))
            assert contents(catalog, TABLES) == before
            catalog.confirm(30, "Aunt")
            resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, resource.RLIM_INFINITY))
            with pytest.raises(CatalogError, match="cannot copy"):
                catalog.backup(tmp_path / "copy.db")

    assert exit_code(forked(run)) == 0
    assert os.listdir(tmp_path) == ["library.db"]
    with facestore.open(path) as catalog:
        assert catalog.check().ok and catalog.person("Aunt")
