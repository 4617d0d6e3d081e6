"""Python's sqlite3 is a second copy of SQLite in this process. Neither copy may lose the other's rows."""

import os
import sqlite3
from contextlib import closing

import apsw
import pytest
from sharing import READING, WRITING, exit_code, forked, held, linux_only, make_catalog, outside, python, unix_only

import facestore
from facestore.catalog.file import python_vfs
from facestore.errors import BusyError

pytestmark = [unix_only, pytest.mark.usefixtures("system")]

rollback_only = pytest.mark.parametrize("journal", ["delete"])
wal_only = pytest.mark.parametrize("journal", ["wal"])

TRY_TO_WRITE = """
import sqlite3, sys
try:
    sqlite3.connect(sys.argv[1], timeout=0, isolation_level=None).execute("INSERT INTO people (name) VALUES ('Third')")
    print("written")
except sqlite3.OperationalError as error:
    print(error)
"""


@pytest.fixture
def catalog(tmp_path, journal):
    with make_catalog(tmp_path / "library.db", journal=journal, timeout=0.05) as catalog:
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


@rollback_only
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


def test_closing_sqlite3_or_copying_the_file_does_not_drop_our_lock(catalog, system):
    with catalog.transaction():
        catalog.confirm(1, "Grandma")
        outside(catalog.path, "SELECT count(*) FROM people")
        if system == "linux":
            catalog.path.read_bytes()
        assert python(TRY_TO_WRITE, catalog.path) == "database is locked"
    assert python(TRY_TO_WRITE, catalog.path) == "written"
    assert names(catalog) == ["Grandma", "Third"]


@pytest.mark.parametrize(
    ("script", "journal"),
    [(READING, "delete"), (WRITING, "delete"), (WRITING, "wal")],
    ids=["reading", "writing", "wal"],
)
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


@linux_only
def test_descriptors_are_reused_while_the_file_is_locked_and_closed_afterwards(catalog, notebook):
    def descriptors():
        links = (os.path.realpath(f"/proc/self/fd/{number}") for number in os.listdir("/proc/self/fd"))
        return sum(link.startswith(str(catalog.path)) for link in links)

    notebook.executescript(READING)
    facestore.open(catalog.path).close()
    after_one = descriptors()
    for _ in range(20):
        facestore.open(catalog.path).close()
    assert descriptors() == after_one
    notebook.close()
    catalog.close()
    assert descriptors() == 0


def test_a_writer_in_another_process_lets_us_read_but_not_write(catalog):
    with held(catalog.path, WRITING):
        assert names(catalog) == []
        with pytest.raises(BusyError, match=r"library\.db is busy.*0\.05 s"):
            catalog.confirm(1, "Grandma")
    assert names(catalog) == ["Holder"]


@rollback_only
def test_a_large_write_held_up_by_a_reader_waits_once_and_not_at_every_statement(catalog, monkeypatch):
    slept = []
    monkeypatch.setattr("time.sleep", slept.append)
    monkeypatch.setattr("time.monotonic", lambda: sum(slept))
    with held(catalog.path, READING), pytest.raises(BusyError), catalog.transaction():
        for number in range(25):  # far more than the page cache holds
            catalog.sql(f"CREATE TABLE padding_{number} AS SELECT zeroblob(2000000)", write=True)
    assert sum(slept) < 2 * catalog.timeout


def test_three_kinds_of_writer_at_once_lose_no_row(tmp_path, journal):
    make_catalog(tmp_path / "library.db", journal=journal).close()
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


def test_both_ways_to_find_the_file_layer_of_sqlite3_agree():
    assert python_vfs.exported_address() in (None, python_vfs.connection_address())


@rollback_only
def test_an_apps_own_apsw_connection_and_facestore_wait_for_each_other(catalog):
    code = """
import sys, apsw, facestore
catalog, app = facestore.open(sys.argv[1], timeout=0), apsw.Connection(sys.argv[1])
app.execute("BEGIN IMMEDIATE")
try:
    catalog.add_person("Grandma")
except facestore.BusyError:
    print("busy")
"""
    assert python(code, catalog.path) == "busy"


@linux_only
@wal_only
@pytest.mark.parametrize("system", ["linux"])
def test_a_further_copy_of_sqlite_leaves_the_log_and_its_shared_memory_in_place(catalog):
    catalog.add_person("Grandma")
    with open(memory := f"{catalog.path}-shm", "ab") as file:
        file.write(bytes(32768))  # as after a long log; a copy that believed itself the first would cut it off
    with closing(apsw.Connection(str(catalog.path), vfs="unix")) as further:
        further.execute("INSERT INTO people (name) VALUES ('Further')")
    assert os.path.getsize(memory) == 65536
    catalog.add_person("Uncle")
    assert python(TRY_TO_WRITE, catalog.path) == "written"
    assert names(catalog) == ["Grandma", "Further", "Uncle", "Third"]


def test_a_forked_child_and_its_parent_go_on_with_one_object_and_lose_no_row(catalog):
    def add():
        for _ in range(15):
            catalog.sql("INSERT INTO people (name) VALUES ('Person')", write=True)

    catalog.timeout = 60
    add()
    children = [forked(add) for _ in range(2)]
    add()
    catalog.close()
    assert [exit_code(child) for child in children] == [0, 0]
    with facestore.open(catalog.path) as again:
        assert len(names(again)) == 60
