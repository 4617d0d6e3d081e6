"""Small catalogs, and other processes to share them with."""

import ctypes
import multiprocessing
import os
import sqlite3
import subprocess
import sys
from contextlib import closing, contextmanager

import numpy as np
import pytest

import facestore
from facestore.catalog.file import locks

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="this promise holds on Linux")
unix_only = pytest.mark.skipif(sys.platform == "win32", reason="this test needs a Unix")
_AS_ON_MACOS = "import sys, apsw; real, sys.platform = sys.platform, 'darwin'; import facestore; sys.platform = real\n"


@pytest.fixture(params=["linux", "macos"] if sys.platform == "linux" else [sys.platform])
def system(request, monkeypatch):
    """On Linux, runs a test twice: the second time with the locks that macOS gets, also in `python`'s interpreters."""
    if request.param == "macos":
        monkeypatch.setattr(locks, "VFS_NAME", locks._descriptor_vfs.base)
        monkeypatch.setattr(locks, "_descriptor_vfs", None)
    return request.param


@pytest.fixture(params=["delete", "wal"])
def journal(request):
    return request.param


def crowd(people, each, dimension=64, seed=0):
    """Vectors of well separated people: rows 0 to each - 1 are the first person, and so on."""
    rng = np.random.default_rng(seed)
    centres = np.repeat(rng.normal(size=(people, dimension)), each, axis=0)
    return (centres + 0.4 * rng.normal(size=centres.shape)).astype(np.float32)


def make_catalog(path, people=4, each=5, dimension=64, journal="delete", **options):
    """An open catalog with one face in each photograph. Face ids are the rows of `crowd` plus one."""
    catalog = facestore.open(path, create=True, **options)
    catalog.add_faces(crowd(people, each, dimension), images=[f"/photos/{row}.jpg" for row in range(people * each)])
    outside(path, f"PRAGMA journal_mode = {journal}")
    return catalog


def outside(path, script, parameters=None):
    """Run SQL as another client would: no extension, and foreign keys off."""
    with closing(sqlite3.connect(path, isolation_level=None)) as db:
        return (db.executescript(script) if parameters is None else db.execute(script, parameters)).fetchall()


def python(code, *arguments, **options):
    """Run code in a new interpreter, and give what it printed."""
    code = code if locks._descriptor_vfs or sys.platform != "linux" else _AS_ON_MACOS + code
    done = subprocess.run([sys.executable, "-c", code, *map(str, arguments)], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


_HOLDER = """
import sqlite3, sys
db = sqlite3.connect(sys.argv[1], isolation_level=None)
db.executescript(sys.argv[2])
print(flush=True)
sys.stdin.read()
db.execute("COMMIT")
"""
READING = "BEGIN; SELECT count(*) FROM faces"
WRITING = "BEGIN IMMEDIATE; INSERT INTO people (name) VALUES ('Holder')"


@contextmanager
def held(path, script):
    """Another process runs the script, and commits when the block ends or when its stdin is closed."""
    command = [sys.executable, "-c", _HOLDER, str(path), script]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert process.stdout.readline()
        yield process
    assert process.returncode == 0


def obey_permissions():
    """Take from root, for the program about to start, its right to write anything."""
    if os.geteuid() == 0:
        drop_from_bounding_set, override_permissions = 24, 1
        ctypes.CDLL(None).prctl(drop_from_bounding_set, override_permissions, 0, 0, 0)


def forked(function, *arguments):
    """Start a child that runs the function, and exits with 0 if it raises nothing."""
    child = multiprocessing.get_context("fork").Process(target=function, args=arguments)
    child.start()
    return child


def exit_code(child):
    child.join(120)
    if child.is_alive():
        child.kill()
        pytest.fail("the child hung")
    return child.exitcode
