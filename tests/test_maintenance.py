"""`check`, `backup` and `compact`."""

import os
import re
import shlex
import signal
import stat
import subprocess

import apsw
import pytest
from sharing import WRITING, crowd, exit_code, forked, held, linux_only, make_catalog, outside, unix_only
from small_library import shell
from stored import contents

import facestore
from facestore.catalog.file import copying
from facestore.common.paths import replacing
from facestore.errors import CatalogError, ConflictError, InputError


@pytest.fixture
def catalog(tmp_path):
    """Faces 1 to 5 are Grandma's cluster, and 6 to 10 an unnamed one."""
    with make_catalog(tmp_path / "library.db") as catalog:
        outside(
            catalog.path,
            """INSERT INTO clusters (id) VALUES (1), (2);
               INSERT INTO suggestions (face_id, cluster_id, confidence)
                   SELECT id, 1 + (id > 5), 0.9 FROM faces WHERE id <= 10""",
        )
        catalog.confirm(1, "Grandma")
        catalog.reject(2, "Grandma")
        yield catalog


def test_a_sound_catalog_passes_and_a_repair_leaves_it_alone(catalog):
    before = catalog.path.read_bytes()
    report = catalog.check(repair=True)
    assert (report.ok, report.repaired, str(report)) == (True, (), "The catalog is sound.")
    assert catalog.path.read_bytes() == before


DERIVED_DAMAGE = {
    "contradicts a decision.*: 2$": "UPDATE suggestions SET status = 'suggested', person_id = 1 WHERE face_id = 2",
    "suggestions.face_id .*: 99$": "INSERT INTO suggestions (face_id, cluster_id, confidence) VALUES (99, 2, 1)",
    "suggestions.cluster_id .*: 9$": "UPDATE suggestions SET cluster_id = 9 WHERE face_id = 7",
    "clusters.person_id .*: 9$": "UPDATE clusters SET person_id = 9 WHERE id = 2",
    "runners_up.person_id": "INSERT INTO runners_up VALUES (7, 9, 0.5)",
    "clusters with no face: 3": "INSERT INTO clusters (id) VALUES (3)",
    "calibrations": "INSERT INTO calibration (slope, intercept, trustworthy, note, faces, evidence)"
    " VALUES (9, 0, 0, '', 0, '{')",
    "view face_identities": "DROP VIEW face_identities",
    "view routine_touch": "DROP VIEW routine_touch",
    "trigger vector_deleted": "DROP TRIGGER vector_deleted; DELETE FROM vectors WHERE face_id = 7",
    "table lookalikes": "DROP TABLE lookalikes",
    "table stale_vectors": "DROP TABLE stale_vectors",
    "index has wrong: 1$": "DELETE FROM faces WHERE id = 20; DELETE FROM stale_vectors",
    "index has wrong: 20": "UPDATE face_index_vector_chunks00 SET vectors = zeroblob(length(vectors))",
    "index (has wrong|cannot)": "DELETE FROM face_index_chunks",
    "neighbour index": "DROP TABLE face_index_rowids",
    "the neighbour index": "DELETE FROM neighbour_index",
}


@pytest.mark.parametrize("finding", DERIVED_DAMAGE)
def test_damage_to_derived_data_is_found_and_repaired_without_touching_the_users(catalog, finding):
    outside(catalog.path, DERIVED_DAMAGE[finding])
    before = contents(catalog)
    problems = catalog.check().problems
    assert {problem.kind for problem in problems} == {"derived"}
    assert any(re.search(finding, problem.message) for problem in problems)
    report = catalog.check(repair=True)
    assert report.ok and set(report.repaired) >= set(problems)
    assert catalog.check().ok
    assert contents(catalog) == before
    assert catalog.sql("SELECT status FROM face_identities WHERE face_id = 3") == [("suggested",)]


@pytest.mark.parametrize("damage", ["DROP TABLE face_index_rowids", "DELETE FROM face_index_vector_chunks00"])
def test_a_damaged_index_does_not_stand_in_the_way_of_an_import(catalog, damage):
    outside(catalog.path, damage)
    catalog.add_faces(crowd(1, 1, seed=5), images=["/photos/new.jpg"])
    assert catalog.check().ok


@pytest.mark.parametrize(
    ("damage", "kind", "finding"),
    [
        ("UPDATE vectors SET embedding = zeroblob(256) WHERE face_id = 12", "user", "wrong length: 12"),
        ("DROP TRIGGER vector_updated; UPDATE vectors SET embedding = x'01' WHERE face_id = 12", "user", "length: 12"),
        ("DROP TRIGGER rejection_inserted; INSERT INTO rejections VALUES (1, 1)", "user", "and rejected"),
        ("DROP TRIGGER face_deleting; DELETE FROM faces WHERE id = 20", "user", "vectors.face_id"),
        ("DROP TABLE rejections", "file", "rejections is missing"),
    ],
)
def test_a_fault_in_the_users_tables_is_reported_and_never_repaired(catalog, damage, kind, finding):
    outside(catalog.path, damage)
    report = catalog.check(repair=True)
    assert [problem.kind for problem in report.problems if finding in problem.message] == [kind]


def test_a_damaged_page_is_reported_and_nothing_is_written_to_the_file(catalog):
    ((page,),) = catalog.sql("SELECT rootpage FROM sqlite_master WHERE name = 'faces'")
    catalog.close()
    with catalog.path.open("r+b") as file:
        file.seek((page - 1) * 16384)
        file.write(b"\xff" * 200)
    before = catalog.path.read_bytes()
    with facestore.open(catalog.path) as damaged:
        assert [problem.kind for problem in damaged.check(repair=True).problems] == ["file"]
        with pytest.raises(CatalogError, match=r"library\.db is damaged.*restore a backup"):
            damaged.sql("SELECT * FROM faces")
    assert catalog.path.read_bytes() == before


def test_a_backup_beside_a_writer_holds_exactly_what_was_committed(catalog, tmp_path):
    committed = contents(catalog)
    with held(catalog.path, WRITING):
        assert catalog.backup(tmp_path / "copy.db") == tmp_path / "copy.db"
    with facestore.open(tmp_path / "copy.db") as copy:
        assert contents(copy) == committed
        assert copy.check().ok
    assert sorted(os.listdir(tmp_path)) == ["copy.db", "library.db", "library.db.backups"]


@linux_only
def test_a_backup_is_as_private_as_the_catalog(catalog, tmp_path):
    catalog.path.chmod(0o600)
    assert stat.S_IMODE(catalog.backup(tmp_path / "copy.db").stat().st_mode) == 0o600


def test_a_backup_overwrites_only_on_request_and_only_another_catalog(catalog, tmp_path):
    (tmp_path / "notes.txt").write_text("Not a catalog. " * 20)
    (tmp_path / "link.db").symlink_to(catalog.path)
    copy = catalog.backup(tmp_path / "copy.db")
    with pytest.raises(ConflictError, match="exists"):
        catalog.backup(copy)
    with pytest.raises(CatalogError, match="not a facestore catalog"):
        catalog.backup(tmp_path / "notes.txt", overwrite=True)
    for itself in (tmp_path / "link.db", tmp_path):
        with pytest.raises(InputError, match="the catalog itself"):
            catalog.backup(itself, overwrite=True)
    with pytest.raises(CatalogError, match="no folder"):
        catalog.backup(tmp_path / "missing" / "copy.db")
    catalog.confirm(7, "Uncle")
    with facestore.open(copy) as reader:
        catalog.backup(copy, overwrite=True)
        assert contents(reader) == contents(catalog)


def test_compact_returns_freed_space_and_keeps_everything_else(tmp_path):
    with make_catalog(tmp_path / "library.db", people=100, each=10, dimension=512) as catalog:
        catalog.remove_faces(range(11, 1001))
        before, nearest = contents(catalog), catalog.neighbours(1)
        report = catalog.compact()
        assert report.bytes_after == catalog.path.stat().st_size < report.bytes_before - 990 * 2048
        assert (contents(catalog), catalog.neighbours(1)) == (before, nearest)
        assert catalog.add_faces(crowd(1, 1, 512), images=["/photos/new.jpg"]) == [1001]
        assert catalog.check().ok


def test_backup_and_compact_refuse_to_run_inside_a_transaction(catalog, tmp_path):
    for action in (catalog.compact, lambda: catalog.backup(tmp_path / "copy.db")):
        with pytest.raises(InputError, match="inside a transaction"), catalog.transaction():
            action()


@pytest.mark.parametrize("overwrite", [False, True])
def test_a_backup_to_a_full_disk_says_so_and_names_the_destination(catalog, tmp_path, overwrite):
    if overwrite:
        facestore.open(tmp_path / "copy.db", create=True).close()

    def small_disk(db):
        db.pragma("max_page_count", 2)

    apsw.connection_hooks.append(small_disk)
    try:
        with pytest.raises(CatalogError, match=r"cannot copy .* to .*copy\.db: the disk is full"):
            catalog.backup(tmp_path / "copy.db", overwrite)
    finally:
        apsw.connection_hooks.remove(small_disk)
    assert sorted(os.listdir(tmp_path)) == ["copy.db", "library.db"][not overwrite :]


@unix_only
def test_a_backup_removes_the_draft_of_a_killed_one_but_not_of_a_living_one(catalog, tmp_path):
    def killed():
        copying._copy_pages = lambda *_: os.kill(os.getpid(), signal.SIGKILL)
        catalog.backup(tmp_path / "monday.db")

    assert exit_code(forked(killed)) == -signal.SIGKILL
    assert len(list(tmp_path.glob(".*.part"))) == 1
    catalog.backup(tmp_path / "tuesday.db")
    assert sorted(os.listdir(tmp_path)) == ["library.db", "library.db.backups", "tuesday.db"]
    with replacing(tmp_path / "export.csv") as draft:
        catalog.backup(tmp_path / "wednesday.db")
        assert draft.exists()


def test_a_catalog_restored_from_a_dump_is_refused_with_a_cure_that_works(catalog, tmp_path):
    restored = tmp_path / "restored.db"
    subprocess.run(["sqlite3", restored], input=shell(catalog, ".dump").stdout, text=True, check=True)
    with pytest.raises(CatalogError, match=r"restoring a \.dump") as refusal:
        facestore.open(restored)
    subprocess.run(shlex.split(str(refusal.value).partition("run: ")[2]), check=True)
    with facestore.open(restored) as cured:
        assert cured.check().ok and contents(cured) == contents(catalog)
        assert cured.neighbours(1) == catalog.neighbours(1)
