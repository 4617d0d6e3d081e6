"""An app's side of the file: read-only use, its threads and iterators, and its own tables and triggers."""

import os
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest
from sharing import crowd, make_catalog, outside, python
from stored import contents

import facestore
from facestore.errors import BusyError, CatalogError, InputError


@pytest.fixture
def catalog(tmp_path):
    with make_catalog(tmp_path / "library.db", timeout=0.05) as catalog:
        yield catalog


def regroup(catalog):
    catalog.calibrate(pin=facestore.Calibration(16.0, -8.0))
    return catalog.regroup(threads=1)


def files_in(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if not path.name.endswith("-shm")}


def test_a_read_only_catalog_answers_refuses_changes_and_writes_nothing(tmp_path, tmp_path_factory, system, journal):
    make_catalog(path := tmp_path / "library.db", 30, 10, journal=journal).close()
    outside(path, "UPDATE vectors SET embedding = embedding; INSERT OR IGNORE INTO stale_vectors SELECT id FROM faces")
    before = files_in(tmp_path)
    with facestore.open(path, read_only=True) as catalog:
        assert len(catalog.neighbours(1)) == 10 and catalog.check().ok
        catalog.backup(tmp_path_factory.mktemp("backups"))
        for change in (
            lambda: catalog.confirm(1, "Grandma"),
            lambda: catalog.sql("DELETE FROM faces", write=True),
            lambda: catalog.add_faces(crowd(1, 1), ["new.jpg"]),
            catalog.compact,
        ):
            with pytest.raises(CatalogError, match="opened read-only"):
                change()
    assert files_in(tmp_path) == before and os.listdir(tmp_path) == ["library.db"]
    with pytest.raises(InputError, match="read-only"):
        facestore.open(tmp_path / "new.db", create=True, read_only=True)


def test_a_read_only_catalog_reads_the_log_of_a_killed_app_and_leaves_it_there(tmp_path, system):
    make_catalog(path := tmp_path / "library.db", journal="wal").close()
    code = "import os, sqlite3, sys; db = sqlite3.connect(sys.argv[1]); db.executescript(sys.argv[2]); os._exit(0)"
    python(code, path, "INSERT INTO people (name) VALUES ('Grandma')")
    before = files_in(tmp_path)
    with facestore.open(path, read_only=True) as catalog:
        assert [person.name for person in catalog.people()] == ["Grandma"]
    assert files_in(tmp_path) == before and before["library.db-wal"]


def test_a_transaction_on_a_read_only_catalog_shows_one_state(tmp_path):
    make_catalog(path := tmp_path / "library.db", journal="wal").close()
    with facestore.open(path, read_only=True) as catalog:
        with catalog.transaction():
            assert catalog.people() == []
            outside(path, "INSERT INTO people (name) VALUES ('Grandma')")
            assert catalog.people() == []
        assert len(catalog.people()) == 1


def test_an_older_catalog_is_not_upgraded_by_opening_it_read_only(tmp_path):
    outside(tmp_path / "old.db", (Path(__file__).parent / "formats" / "version-1.sql").read_text(encoding="utf-8"))
    before = files_in(tmp_path)
    with pytest.raises(CatalogError, match=r"older format version 1.*once with the right to write"):
        facestore.open(tmp_path / "old.db", read_only=True)
    assert files_in(tmp_path) == before


def test_a_decision_made_between_face_batches_is_kept_and_blocks_nobody(catalog):
    batches = catalog.face_batches(4)
    next(batches)
    catalog.confirm(1, "Grandma")
    with ThreadPoolExecutor(1) as pool:
        pool.submit(catalog.confirm, 6, "Uncle").result()
    catalog.close()
    assert outside(catalog.path, "SELECT face_id FROM confirmations ORDER BY 1", []) == [(1,), (6,)]


def test_face_batches_ends_though_the_loop_adds_faces(catalog):
    for number, batch in enumerate(catalog.face_batches(5)):
        assert number < 4
        catalog.add_faces(batch.embeddings, [f"/copies{image}" for image in batch.images])
    assert catalog.info().faces == 40


def test_an_export_keeps_one_state_and_accepts_no_decision_that_it_could_lose(catalog, tmp_path):
    def meddle(phase, done, total):
        if done:
            with closing(sqlite3.connect(catalog.path, timeout=0)) as other, pytest.raises(sqlite3.OperationalError):
                other.executescript("DELETE FROM people; BEGIN EXCLUSIVE")
            catalog.confirm(1, "Grandma")

    with pytest.raises(InputError, match="inside a call that is reading"):
        catalog.export(tmp_path / "faces.csv", progress=meddle)
    assert catalog.people() == []


def test_waiting_for_another_thread_ends_with_the_timeout(catalog, tmp_path):
    with ThreadPoolExecutor(1) as pool, catalog.transaction():
        for call in (catalog.people, catalog.compact, catalog.close, lambda: catalog.backup(tmp_path / "copy.db")):
            with pytest.raises(BusyError, match=r"another thread .* 0\.05 s"):
                pool.submit(call).result(30)
        catalog.confirm(1, "Grandma")
    assert len(catalog.people()) == 1


APP = """
    CREATE TABLE inbox (face_id);
    CREATE VIRTUAL TABLE notes USING fts5(text);
    CREATE TABLE pinned (cluster_id REFERENCES clusters ON DELETE CASCADE);
    ALTER TABLE faces ADD COLUMN seen INTEGER;
    CREATE TRIGGER app_suggested AFTER INSERT ON suggestions BEGIN
        INSERT INTO inbox VALUES (NEW.face_id);
        INSERT INTO notes VALUES ('new face');
        UPDATE faces SET seen = 1 WHERE id = NEW.face_id;
    END"""


def test_an_apps_triggers_write_its_own_tables_and_columns_during_a_regroup(catalog):
    outside(catalog.path, APP)
    regroup(catalog)
    counts = "SELECT (SELECT count(*) FROM inbox), (SELECT count(*) FROM notes('face')), sum(seen) FROM faces"
    assert catalog.sql(counts) == [(20, 20, 20)]
    assert catalog.check().ok


@pytest.mark.parametrize(
    "body",
    [
        "INSERT INTO confirmations (face_id, person_id) VALUES (NEW.face_id, 1)",
        "UPDATE people SET NAME = 'Other'",
        "DELETE FROM faces WHERE id = 20",
    ],
)
def test_an_apps_trigger_that_would_change_the_users_tables_is_named_by_regroup_and_check(catalog, body):
    catalog.add_person("Grandma")
    catalog.calibrate(pin=facestore.Calibration(16.0, -8.0))
    outside(catalog.path, f"CREATE TRIGGER app_decides AFTER INSERT ON suggestions BEGIN {body}; END")
    before = contents(catalog)
    with pytest.raises(CatalogError, match="the trigger app_decides would change"):
        catalog.regroup(threads=1)
    assert contents(catalog) == before
    assert [problem.kind for problem in catalog.check().problems if "app_decides" in problem.message] == ["user"]
