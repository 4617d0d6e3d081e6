"""Opening files, transactions, rows and `sql`."""

import os
import pickle
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from sharing import exit_code, forked, linux_only, make_catalog, obey_permissions, outside, python
from stored import USER_TABLES, contents

import facestore
from facestore.catalog.file import guards
from facestore.errors import CatalogError, ConflictError, InputError, NotFoundError


@pytest.fixture
def catalog(tmp_path):
    with make_catalog(tmp_path / "library.db") as catalog:
        yield catalog


def names(catalog):
    return sorted(row.name for row in catalog.sql("SELECT name FROM people"))


def test_a_missing_file_is_an_error_and_is_not_created(tmp_path):
    with pytest.raises(CatalogError, match=r"no catalog at .*missing\.db"):
        facestore.open(tmp_path / "missing.db")
    with pytest.raises(CatalogError, match="no folder"):
        facestore.open(tmp_path / "missing" / "library.db", create=True)
    with pytest.raises(CatalogError, match="is a folder"):
        facestore.open(tmp_path, create=True)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", ["a b?mode=ro#é.db", "file:x.db"])
def test_a_name_is_only_ever_a_file_name(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    with facestore.open(name, create=True) as catalog:
        assert catalog.sql("PRAGMA page_size")[0][0] == 16384
    assert os.listdir() == [name]


SPOILERS = {
    "not an SQLite file": lambda path: path.write_text("name,image\n" * 50),
    "not an SQLite|not a facestore": lambda path: path.write_text("x"),
    "another program's": lambda path: (path.unlink(), outside(path, "CREATE TABLE notes (text)")),
    "truncated": lambda path: os.truncate(path, path.stat().st_size // 2),
    "truncated: its end": lambda path: os.truncate(path, path.stat().st_size - 100),
    "is truncated": lambda path: os.truncate(path, 60),
    "format version 99, newer than 2: upgrade": lambda path: outside(path, "PRAGMA user_version = 99"),
    "format version 0": lambda path: outside(path, "PRAGMA user_version = 0"),
}


@pytest.mark.parametrize("create", [False, True])
@pytest.mark.parametrize("cause", SPOILERS)
def test_a_file_that_is_no_whole_catalog_is_refused_by_name_and_left_untouched(catalog, cause, create):
    catalog.close()
    SPOILERS[cause](catalog.path)
    before = catalog.path.read_bytes()
    with pytest.raises(CatalogError, match=rf"library\.db.*({cause})"):
        facestore.open(catalog.path, create=create)
    assert catalog.path.read_bytes() == before
    assert os.listdir(catalog.path.parent) == ["library.db"]


def test_an_empty_file_becomes_a_catalog_only_on_request(tmp_path):
    (tmp_path / "new.db").touch()
    with pytest.raises(CatalogError, match="it is empty"):
        facestore.open(tmp_path / "new.db")
    with facestore.open(tmp_path / "new.db", create=True) as catalog:
        assert catalog.check().ok


@linux_only
def test_processes_that_create_one_catalog_at_once_all_succeed(tmp_path, system):
    def create(number):
        with facestore.open(tmp_path / "new.db", create=True) as catalog:
            catalog.add_person(f"Person {number}")

    assert [exit_code(child) for child in [forked(create, number) for number in range(4)]] == [0] * 4
    with facestore.open(tmp_path / "new.db") as catalog:
        assert len(names(catalog)) == 4


def test_a_write_to_a_file_that_was_moved_or_deleted_is_refused_rather_than_lost(catalog):
    catalog.path.rename(catalog.path.with_name("moved.db"))
    with pytest.raises(CatalogError, match="moved, replaced or deleted"):
        catalog.confirm(1, "Grandma")


def test_a_write_is_refused_once_a_newer_facestore_has_migrated_the_open_file(catalog):
    outside(catalog.path, "PRAGMA user_version = 99")
    with pytest.raises(CatalogError, match="upgrade"):
        catalog.confirm(1, "Grandma")


def test_sqlites_name_for_memory_makes_no_file_of_that_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(facestore.InputError, match="in memory"):
        facestore.open(":memory:", create=True)
    assert list(tmp_path.iterdir()) == []


def test_a_commit_is_synced_so_that_a_power_cut_cannot_take_it_back(catalog):
    with catalog._file.reading() as db:
        assert (db.pragma("synchronous"), db.pragma("fullfsync")) == (3, 1)


def test_a_catalog_works_without_the_calls_that_only_linux_has(tmp_path):
    script = """
import os, pathlib, sys
import numpy, numpy.linalg, apsw
sys.platform, sys.modules["fcntl"] = "darwin", None
del os.register_at_fork, os.pread, os.pwrite, os.fdatasync
import facestore
os.chdir(sys.argv[1])
with facestore.open("library.db", create=True) as catalog:
    catalog.add_faces([[1, 0], [1, 1]], ["a.jpg", "b.jpg"], names=["Grandma", None])
    copy = catalog.backup("copy.db")
    print(catalog.neighbours(2)[0].name, catalog.check().ok)
copy.write_bytes(copy.read_bytes()[:50_000])
try:
    facestore.open(copy)
except facestore.CatalogError as error:
    print("truncated" in str(error))
"""
    assert python(script, tmp_path).split() == ["Grandma", "True", "True"]


@linux_only
@pytest.mark.parametrize(("file_mode", "folder_mode"), [(0o444, 0o755), (0o644, 0o555), (0o444, 0o555)])
def test_a_read_only_file_or_folder_can_be_queried_checked_and_backed_up(
    tmp_path, system, journal, file_mode, folder_mode
):
    (folder := tmp_path / "shelf").mkdir()
    make_catalog(path := folder / "library.db", journal=journal).close()
    outside(  # enough for a query to want the index brought up to date
        path,
        """WITH RECURSIVE n(i) AS (SELECT 100 UNION ALL SELECT i + 1 FROM n WHERE i < 400)
           INSERT INTO faces (id, image_id) SELECT i, 1 FROM n;
           INSERT INTO vectors SELECT id, (SELECT embedding FROM vectors WHERE face_id = 1) FROM faces WHERE id > 99""",
    )
    before = path.read_bytes()
    path.chmod(file_mode)
    folder.chmod(folder_mode)
    code = """
import sys, facestore
with facestore.open(sys.argv[1]) as catalog:
    print(len(catalog.sql("SELECT * FROM face_identities")), catalog.neighbours(1)[0].face_id, catalog.check().ok)
    catalog.backup(sys.argv[2])
    for write in (lambda: catalog.confirm(1, "Grandma"), catalog.compact):
        try:
            write()
        except facestore.CatalogError as error:
            print("read-only" in str(error))
"""
    printed = python(code, path, tmp_path / "copy.db", preexec_fn=obey_permissions)
    folder.chmod(0o755)
    assert printed.split() == ["321", "100", "True", "True", "True"]
    assert path.read_bytes() == before
    assert os.listdir(folder) == ["library.db"]


def test_a_closed_catalog_says_so(catalog):
    catalog.close()
    catalog.close()
    with pytest.raises(CatalogError, match="closed"):
        catalog.people()


def test_closing_inside_a_transaction_does_not_pass_for_a_commit(catalog):
    with pytest.raises(CatalogError, match="closed"), catalog.transaction():
        catalog.confirm(1, "Grandma")
        catalog.close()


def test_a_transaction_keeps_everything_or_nothing(catalog):
    with pytest.raises(FileNotFoundError), catalog.transaction():
        catalog.confirm(1, "Grandma")
        open(catalog.path.with_name("missing"))  # noqa: SIM115
    assert names(catalog) == []
    with catalog.transaction():
        catalog.confirm(1, "Grandma")
        with pytest.raises(NotFoundError):
            catalog.confirm([2, 999], "Uncle")
    assert names(catalog) == ["Grandma"]


def test_no_later_call_commits_alone_after_sqlite_has_rolled_the_transaction_back(catalog):
    with pytest.raises(CatalogError, match="undid this whole transaction"), catalog.transaction():
        catalog.confirm(1, "Grandma")
        with pytest.raises(ConflictError):
            catalog.sql("INSERT OR ROLLBACK INTO people (name) VALUES ('')", write=True)
        catalog.confirm(2, "Uncle")
    assert names(catalog) == []


def test_a_failure_in_the_middle_of_a_query_leaves_no_lock(catalog):
    with pytest.raises(ZeroDivisionError), catalog._file.reading() as db:
        cursor = db.execute("SELECT * FROM faces")
        next(cursor)[0] / 0
    sqlite3.connect(catalog.path, timeout=0).executescript("BEGIN EXCLUSIVE; COMMIT")
    assert names(catalog) == []


def test_threads_share_one_catalog_and_never_see_half_a_transaction(catalog):
    def work(number):
        with catalog.transaction():
            catalog.add_person(f"First {number}")
            catalog.add_person(f"Second {number}")
        return len(catalog.neighbours(1, k=3)), len(names(catalog)) % 2

    with ThreadPoolExecutor(6) as pool:
        assert set(pool.map(work, range(30))) == {(3, 0)}
    assert len(names(catalog)) == 60


@linux_only
def test_a_child_forked_inside_a_transaction_neither_joins_nor_spoils_it(tmp_path, system, journal):
    make_catalog(tmp_path / "library.db", journal=journal).close()
    code = """
import os, sys, facestore
catalog = facestore.open(sys.argv[1], timeout=0.05)
with catalog.transaction():
    catalog.confirm(1, "Grandma")
    catalog.sql("CREATE TABLE padding AS SELECT zeroblob(40000000)", write=True)  # spills into the file
    if os.fork() == 0:
        try:
            catalog.people()
        except facestore.BusyError:
            print("busy")
        catalog.close()
        sys.exit()  # unwinds the transaction's block, and finalises the interpreter
    os.wait()
    print(os.path.exists(sys.argv[1] + "-journal") or os.path.getsize(sys.argv[1] + "-wal") > 0)
print(catalog.check().ok, len(catalog.people()))
"""
    assert python(code, tmp_path / "library.db").split() == ["busy", "True", "True", "1"]


def test_a_row_answers_by_position_name_and_attribute(catalog):
    (row,) = catalog.sql("SELECT 7 AS face_id, 'Grandma' AS name, 3 AS count")
    assert (row[0], row["name"], row.name, row.count, row[1:]) == (7, "Grandma", "Grandma", 3, ("Grandma", 3))
    assert dict(row) == dict(pickle.loads(pickle.dumps(row))) == {"face_id": 7, "name": "Grandma", "count": 3}
    with pytest.raises(AttributeError, match="it has face_id, name, count"):
        _ = row.path
    assert catalog.sql("SELECT id, name FROM people").columns == ("id", "name")


def test_numpy_parameters_mean_what_they_seem_to(catalog):
    assert catalog.sql("SELECT id FROM faces WHERE id IN (?, ?)", np.array([2, 3])) == [(2,), (3,)]
    assert catalog.sql("SELECT id FROM faces WHERE id = :id", {"id": np.int64(2)}) == [(2,)]
    assert catalog.sql("SELECT vec_length(?)", [np.ones(5)]) == [(5,)]


@pytest.mark.parametrize(
    ("query", "parameters"),
    [("SELEC", []), ("SELECT ?", []), ("SELECT ?", [object()]), ("SELECT ?", "a"), ("SELECT :a", {}), ("SELECT ?", 1)],
)
def test_a_bad_query_is_an_input_error(catalog, query, parameters):
    with pytest.raises(InputError):
        catalog.sql(query, parameters)


WRITES = [
    "DELETE FROM faces",
    "SELECT 1; DELETE FROM faces",
    "WITH doomed AS (SELECT 1) DELETE FROM faces RETURNING id",
    "INSERT INTO routine_touch VALUES (1)",
    "DELETE FROM face_index",
    "DROP VIEW face_identities",
    "CREATE TEMP TABLE faces (id)",
    "UPDATE sqlite_master SET sql = ''",
    "ANALYZE",
    "REINDEX",
]
SIDE_DOORS = [
    "ATTACH 'other.db' AS other",
    "VACUUM INTO 'other.db'",
    "COMMIT; VACUUM INTO 'other.db'",
    "PRAGMA user_version = 9",
    "PRAGMA main.Journal_Mode(OFF)",
    "PRAGMA writable_schema = ON",
    "PRAGMA foreign_keys = OFF",
    "PRAGMA optimize",
    "SELECT * FROM pragma_optimize(65535)",
    "SELECT load_extension('other')",
    "SELECT fts3_tokenizer('other', zeroblob(8))",
]


@pytest.mark.parametrize(
    ("query", "write"), [*((query, False) for query in WRITES + SIDE_DOORS), *((query, True) for query in SIDE_DOORS)]
)
def test_sql_writes_only_when_asked_and_never_elsewhere(catalog, monkeypatch, query, write):
    monkeypatch.chdir(catalog.path.parent)
    before = catalog.path.read_bytes()
    with pytest.raises(InputError):
        catalog.sql(query, write=write)
    assert catalog.path.read_bytes() == before
    assert os.listdir() == ["library.db"]


def test_a_statement_allowed_once_is_not_allowed_again_from_the_cache(catalog):
    catalog.sql("INSERT INTO people (name) VALUES ('Grandma')", write=True)
    with pytest.raises(InputError, match="write=True"):
        catalog.sql("INSERT INTO people (name) VALUES ('Grandma')")


def test_read_only_sql_still_describes_the_schema_and_searches_the_index(catalog):
    with facestore.open(catalog.path) as fresh:
        assert "image_id" in [row.name for row in fresh.sql("PRAGMA table_info(faces)")]
        assert fresh.sql("SELECT count(*) FROM pragma_table_info('confirmations'), json_each('[1]')") == [(2,)]
        code = "vec_bit((SELECT code FROM face_index WHERE rowid = 3))"
        assert fresh.sql(f"SELECT rowid FROM face_index WHERE code MATCH {code} AND k = 1") == [(3,)]


def test_several_written_statements_are_all_or_nothing(catalog):
    with pytest.raises(ConflictError, match="no face has that id"):
        catalog.sql("INSERT INTO people (name) VALUES ('Grandma'); INSERT INTO ignored_faces VALUES (99)", write=True)
    assert names(catalog) == []


@pytest.mark.parametrize("table", USER_TABLES)
def test_the_connection_of_a_regroup_cannot_write_a_table_of_the_users(catalog, table):
    before = contents(catalog)
    for statement in (f"DELETE FROM {table}", f"INSERT INTO {table} SELECT * FROM {table}", f"DROP TABLE {table}"):
        with pytest.raises(CatalogError, match="not authorized"), catalog._file.writing(derived_only=True) as db:
            db.execute(statement)
    assert contents(catalog) == before


def test_the_guard_and_the_schema_agree_on_which_tables_are_derived(catalog):
    tables = catalog.sql("SELECT name FROM sqlite_master WHERE type = 'table' AND sql LIKE '%-- Derived%'")
    assert {row.name for row in tables} == guards.DERIVED_TABLES


def test_a_program_that_never_closes_its_catalog_exits_quietly(catalog):
    code = "import sys, facestore; catalog = facestore.open(sys.argv[1]); catalog.itself = catalog"
    done = subprocess.run([sys.executable, "-c", code, catalog.path], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
