"""A catalog that an app has put in WAL mode."""

import os
import sqlite3
from contextlib import closing

import pytest
from sharing import READING, crowd, held, linux_only, make_catalog, obey_permissions, outside, python
from stored import contents

import facestore
from facestore.errors import BusyError

pytestmark = pytest.mark.usefixtures("system")


@pytest.fixture
def catalog(tmp_path):
    with make_catalog(tmp_path / "library.db", journal="wal", timeout=0.05) as catalog:
        yield catalog


@pytest.fixture
def app(catalog):
    """A connection that stays open, so that the log does too."""
    with closing(sqlite3.connect(catalog.path, isolation_level=None)) as db:
        db.execute("SELECT * FROM people").fetchall()
        yield db


def everything_in(folder):
    code = "import pathlib, sys; print(b''.join(f.read_bytes() for f in pathlib.Path(sys.argv[1]).iterdir()).hex())"
    return bytes.fromhex(python(code, folder))  # in another process, since closing a file drops sqlite3's locks


def test_a_catalog_keeps_the_mode_that_it_has(catalog, tmp_path):
    catalog.confirm(1, "Grandma")
    catalog.compact()
    assert catalog.sql("PRAGMA journal_mode") == [("wal",)]
    catalog.close()
    assert os.listdir(tmp_path) == ["library.db"]
    with facestore.open(tmp_path / "new.db", create=True) as new:
        assert new.sql("PRAGMA journal_mode") == [("delete",)]


def test_a_new_file_that_an_app_has_put_in_wal_mode_can_become_a_catalog(tmp_path):
    outside(tmp_path / "new.db", "PRAGMA journal_mode = WAL")
    with facestore.open(tmp_path / "new.db", create=True) as new:
        assert new.check().ok and new.sql("PRAGMA journal_mode") == [("wal",)]


def test_a_catalog_that_is_dropped_without_closing_leaves_one_file(catalog, tmp_path):
    catalog.close()
    python("import sys, facestore; facestore.open(sys.argv[1]).add_person('Grandma')", catalog.path)
    assert os.listdir(tmp_path) == ["library.db"]


def test_another_programs_file_is_refused_with_its_log_untouched(tmp_path):
    code = "import os, sqlite3, sys; db = sqlite3.connect(sys.argv[1]); db.executescript(sys.argv[2]); os._exit(0)"
    python(code, path := tmp_path / "notes.db", "PRAGMA journal_mode = WAL; CREATE TABLE notes (text)")
    before = path.read_bytes(), path.with_name("notes.db-wal").read_bytes()
    with pytest.raises(facestore.CatalogError, match="another program's"):
        facestore.open(path, create=True)
    assert (path.read_bytes(), path.with_name("notes.db-wal").read_bytes()) == before


def test_a_slow_reader_blocks_no_decision_and_keeps_its_view(catalog, app):
    app.executescript(READING)
    with held(catalog.path, READING):
        catalog.confirm(1, "Grandma")
    assert app.execute("SELECT count(*) FROM people").fetchall() == [(0,)]
    app.execute("COMMIT")
    assert app.execute("SELECT name FROM people").fetchall() == [("Grandma",)]


def test_a_backup_holds_the_rows_that_are_only_in_the_log_and_is_one_file(catalog, app, tmp_path):
    app.executescript("CREATE TABLE notes AS SELECT zeroblob(200000); INSERT INTO people (name) VALUES ('Grandma')")
    (folder := tmp_path / "backups").mkdir()
    with facestore.open(catalog.path) as fresh:
        copy = fresh.backup(folder / "copy.db")
    app.execute("INSERT INTO people (name) VALUES ('Uncle')")
    assert outside(copy, "SELECT name FROM people", []) == [("Grandma",)]
    catalog.backup(copy, overwrite=True)
    assert os.listdir(folder) == ["copy.db"]
    with facestore.open(copy) as opened:
        assert opened.check().ok and contents(opened) == contents(catalog)


def test_a_backup_is_restored_under_an_app_that_has_the_catalog_open(catalog, app, tmp_path):
    copy = catalog.backup(tmp_path / "copy.db")
    catalog.confirm(1, "Grandma")
    with facestore.open(copy) as backup:
        backup.backup(catalog.path, overwrite=True)
    assert app.execute("SELECT name FROM people").fetchall() == catalog.people() == []


def test_what_is_removed_or_forgotten_stays_in_neither_the_file_nor_the_log(catalog, app, tmp_path):
    app.execute("INSERT INTO people (name) VALUES ('Godmother')")
    catalog.confirm(1, "Godmother")
    app.execute("UPDATE people SET hidden = 1")
    forgotten, removed = map(bytes, crowd(4, 5)[[0, 7]])
    assert all(secret in everything_in(tmp_path) for secret in (b"Godmother", forgotten, removed))
    catalog.remove_faces(8)
    assert removed not in everything_in(tmp_path)
    catalog.forget("Godmother")
    assert not any(secret in everything_in(tmp_path) for secret in (b"Godmother", forgotten))


def test_forget_says_so_when_a_reader_keeps_the_old_pages_and_compact_finishes_it(catalog, app, tmp_path):
    catalog.confirm(1, "Godmother")
    with held(catalog.path, READING), pytest.raises(BusyError, match="traces may stay until compact"):
        catalog.forget("Godmother")
    catalog.compact()
    assert b"Godmother" not in everything_in(tmp_path)


@linux_only
def test_a_reader_with_no_right_to_write_follows_a_writer_and_never_trusts_a_torn_read(catalog):
    catalog.close()
    catalog.path.chmod(0o444)
    code = """
import os, sqlite3, subprocess, sys, facestore
def write():
    os.chmod(sys.argv[1], 0o644)
    script = "import sys, facestore; facestore.open(sys.argv[1]).sql(sys.argv[2], write=True)"
    subprocess.run([sys.executable, "-c", script, sys.argv[1], "INSERT INTO people (name) VALUES ('A')"], check=True)
    os.chmod(sys.argv[1], 0o444)
with facestore.open(sys.argv[1]) as catalog:
    write()
    print(len(catalog.people()))
    try:
        with catalog._file.reading():
            write()
    except facestore.BusyError:
        print("busy", len(catalog.people()))
"""
    assert python(code, catalog.path, preexec_fn=obey_permissions).split() == ["1", "busy", "2"]
