"""Python's sqlite3 is a second copy of SQLite in this process. Neither copy may lose the other's rows."""

import os
import sqlite3
from contextlib import closing

import pytest
from sharing import READING, WRITING, held, linux_only, make_catalog, outside, python

import facestore
from facestore.errors import BusyError

pytestmark = linux_only

TRY_TO_WRITE = """
import sqlite3, sys
try:
    sqlite3.connect(sys.argv[1], timeout=0, isolation_level=None).execute("INSERT INTO people (name) VALUES ('Third')")
    print("written")
except sqlite3.OperationalError as error:
    print(error)
"""


@pytest.fixture
def catalog(tmp_path):
    with make_catalog(tmp_path / "library.db", timeout=0.05) as catalog:
        yield catalog


@pytest.fixture
def notebook(catalog):
    with closing(sqlite3.connect(catalog.path, timeout=0, isolation_level=None)) as db:
        yield db


def names(catalog):
    assert catalog.check().ok
    return [row.name for row in catalog.sql("SELECT name FROM people ORDER BY id")]


def test_facestore_waits_for_a_write_by_sqlite3_in_the_same_process(catalog, notebook):
    notebook.executescript(WRITING)
    with pytest.raises(BusyError, match="busy"):
        catalog.confirm(1, "Grandma")
    notebook.execute("COMMIT")
    catalog.confirm(1, "Grandma")
    assert names(catalog) == ["Holder", "Grandma"]


def test_facestore_does_not_write_under_a_reader_in_the_same_process(catalog, notebook):
    notebook.executescript(READING)
    with pytest.raises(BusyError):
        catalog.confirm(1, "Grandma")
    assert names(catalog) == []


def test_sqlite3_waits_for_a_write_by_facestore_in_the_same_process(catalog, notebook):
    with catalog.transaction():
        catalog.confirm(1, "Grandma")
        assert notebook.execute("SELECT count(*) FROM people").fetchall() == [(0,)]
        with pytest.raises(sqlite3.OperationalError, match="locked"):
            notebook.executescript(WRITING)
    notebook.executescript(WRITING + "; COMMIT")
    assert names(catalog) == ["Grandma", "Holder"]


def test_closing_sqlite3_or_copying_the_file_does_not_drop_our_lock(catalog):
    with catalog.transaction():
        catalog.confirm(1, "Grandma")
        outside(catalog.path, "SELECT count(*) FROM people")
        catalog.path.read_bytes()
        assert python(TRY_TO_WRITE, catalog.path) == "database is locked"
    assert python(TRY_TO_WRITE, catalog.path) == "written"
    assert names(catalog) == ["Grandma", "Third"]


@pytest.mark.parametrize("script", [READING, WRITING], ids=["reading", "writing"])
@pytest.mark.parametrize("action", ["close", "reopen", "backup", "check", "collect"])
def test_nothing_that_facestore_does_drops_the_lock_of_sqlite3(catalog, notebook, tmp_path, script, action):
    other = facestore.open(catalog.path)
    notebook.executescript(script)
    if action == "close":
        other.close()
    elif action == "reopen":
        facestore.open(catalog.path).close()
    elif action == "backup":
        other.backup(tmp_path / "copy.db")
    elif action == "check":
        other.check()
    else:
        del other
    assert python(TRY_TO_WRITE, catalog.path) == "database is locked"
    notebook.execute("COMMIT")
    assert python(TRY_TO_WRITE, catalog.path) == "written"
    assert names(catalog) == (["Holder", "Third"] if script == WRITING else ["Third"])


def test_descriptors_are_reused_while_the_file_is_locked_and_closed_afterwards(catalog, notebook):
    def descriptors():
        links = (os.path.realpath(f"/proc/self/fd/{number}") for number in os.listdir("/proc/self/fd"))
        return sum(link == str(catalog.path) for link in links)

    before = descriptors()
    notebook.executescript(READING)
    for _ in range(20):
        facestore.open(catalog.path).close()
    assert descriptors() == before + 2  # ours, and that of the file which provides shared memory
    notebook.execute("COMMIT")
    facestore.open(catalog.path).close()
    assert descriptors() == before


def test_a_writer_in_another_process_lets_us_read_but_not_write(catalog):
    with held(catalog.path, WRITING):
        assert names(catalog) == []
        with pytest.raises(BusyError, match=r"library\.db is busy.*0\.05 s"):
            catalog.confirm(1, "Grandma")
    assert names(catalog) == ["Holder"]


def test_a_large_write_held_up_by_a_reader_waits_once_and_not_at_every_statement(catalog, monkeypatch):
    slept = []
    monkeypatch.setattr("time.sleep", slept.append)
    monkeypatch.setattr("time.monotonic", lambda: sum(slept))
    with held(catalog.path, READING), pytest.raises(BusyError), catalog.transaction():
        for number in range(25):  # far more than the page cache holds
            catalog.sql(f"CREATE TABLE padding_{number} AS SELECT zeroblob(2000000)", write=True)
    assert sum(slept) < 2 * catalog.timeout


def test_three_kinds_of_writer_at_once_lose_no_row(tmp_path):
    make_catalog(tmp_path / "library.db").close()
    code = """
import sqlite3, subprocess, sys, threading
import facestore
path = sys.argv[1]
insert = "INSERT INTO people (name) VALUES ('Person')"
loop = f'''
for _ in range(30):
    db = sqlite3.connect(path, timeout=60, isolation_level=None)
    db.execute("{insert}")
    db.close()
'''
process = subprocess.Popen([sys.executable, "-c", f"import sqlite3; path = {path!r}" + loop])
thread = threading.Thread(target=exec, args=(loop, {"sqlite3": sqlite3, "path": path}))
thread.start()
for _ in range(30):
    with facestore.open(path, timeout=60) as catalog:
        catalog.sql(insert, write=True)
thread.join()
process.wait()
"""
    python(code, tmp_path / "library.db")
    with facestore.open(tmp_path / "library.db") as catalog:
        assert len(names(catalog)) == 90
