"""A catalog of every format version still opens whole. tests/formats holds a dump of each."""

import re
from pathlib import Path

import pytest
from sharing import outside
from small_library import identities, shown, vectors

import facestore
from facestore.catalog.file import definitions, migrations

DUMPS = Path(__file__).parent / "formats"
NEWEST = migrations.declared("user_version")


def restore(version, path):
    outside(path, (DUMPS / f"version-{version}.sql").read_text(encoding="utf-8"))
    return path


@pytest.fixture
def old(request, tmp_path):
    """A catalog restored from the dump of a version: the first, unless the test gives another."""
    with facestore.open(restore(getattr(request, "param", 1), tmp_path / "old.db")) as catalog:
        yield catalog


@pytest.mark.parametrize("old", range(1, NEWEST + 1), indirect=True)
def test_the_schema_changes_only_with_a_new_version_and_its_migration(old, catalog):
    def layout(catalog):
        objects = catalog.sql(
            "SELECT name, sql FROM sqlite_master WHERE name NOT GLOB 'face_index*' AND name NOT GLOB 'cluster_index*'"
        )
        pragmas = {
            name: catalog.sql(f"PRAGMA {name}")[0][0] for name in ("application_id", "user_version", "page_size")
        }
        return {name: re.sub(r"--.*|\s", "", sql) for name, sql in objects if "autoindex" not in name} | pragmas

    assert layout(old) == layout(catalog), "see 'Changing the schema' in docs/architecture.md"


def test_an_old_catalog_is_sound_and_shows_what_it_showed(old):
    assert old.check().problems == ()
    assert shown(old, 1, 3, 5, 7, 9, 13) == [
        *("confirmed Grandma", "suggested Grandma", "alone", "grouped", "alone", "ignored")
    ]
    assert (old.info().model, old.person("Grandma").born) == ("first", "1950-03-21")
    assert old.faces(image="/photos/1.jpg")[0].taken == "2019-07-14T16:30:00"
    assert old.calibrate().calibration == (16.2, -6.0, 0.0)
    assert old.neighbours(vectors(13)[3], k=1)[0].face_id == 4
    code = old.sql("SELECT code FROM face_index WHERE rowid = 4")[0].code
    assert old.sql("SELECT rowid FROM face_index WHERE code MATCH vec_bit(?) AND k = 1", [code])[0][0] == 4


def test_an_old_catalog_remembers_former_names_withdrawals_and_forgotten_faces(old):
    box = (0.1, 0.1, 0.2, 0.2)
    images = ["/photos/3.jpg", "/photos/4.jpg", "/photos/14.jpg"]
    report = old.add_batches([facestore.FaceBatch(images, boxes=[box] * 3, names=["Gran"] * 3)])
    assert report.ids == [3, 4, None]
    assert shown(old, 3, 4) == ["suggested Grandma", "confirmed Grandma"]


def test_an_old_catalogs_decisions_can_all_be_undone(old):
    assert len(old.history()) == 8
    while old.history():
        old.undo()
    assert old.people() == [] and set(shown(old, *range(1, 13))) == {"grouped"}
    assert old.check().problems == ()


def test_the_newest_versions_dump_has_a_row_in_every_table(tmp_path):
    path = restore(NEWEST, tmp_path / "newest.db")
    tables = [definition.name for definition in definitions.tables_and_indexes() if definition.kind == "table"]
    assert [table for table in tables if not outside(path, f"SELECT 1 FROM {table}", [])] == ["replace_guard"]


@pytest.mark.parametrize("old", [2], indirect=True)
def test_a_catalog_of_version_2_is_sound_regroups_and_keeps_its_decisions(old):
    assert old.check().problems == ()
    assert shown(old, 1, 49) == ["confirmed Grandma", "ignored"]
    assert (old.person("Grandma").born, old.folders()[0].path) == ("1950-03-21", "/photos")
    assert old.add_faces(None, ["/photos/60.jpg"], boxes=[(0.1, 0.1, 0.2, 0.2)]) == [None]
    old.regroup(quick=True)
    assert {row.face_id for row in old.faces("Grandma")} >= {*range(1, 6), *range(7, 13)}
    while old.history():
        old.undo()
    assert old.people() == [] and old.check().problems == ()


def test_a_migration_that_fails_leaves_the_old_catalog_and_its_backup(tmp_path, monkeypatch):
    path, step = restore(1, tmp_path / "old.db"), migrations.MIGRATIONS[1]
    before = path.read_bytes()
    monkeypatch.setitem(migrations.MIGRATIONS, 1, lambda db: (step(db), db.execute("SELECT a_mistake")))
    with pytest.raises(facestore.FacestoreError, match="a_mistake"):
        facestore.open(path)
    assert path.read_bytes() == before
    assert outside(f"{path}.version-1.backup", "PRAGMA user_version", []) == [(1,)]


@pytest.fixture
def decided(tmp_path):
    """Ten people of six faces each, in order, with 22 decisions. The first two, and the next two, look alike."""
    return restore("1-decisions", tmp_path / "decided.db")


def test_every_kind_of_decision_migrates_and_holds(decided):
    before = outside(decided, "SELECT * FROM face_identities ORDER BY face_id", [])
    with facestore.open(decided) as catalog:
        # Version 1 had let two detached faces back into their cluster, in place of two that they were detached from.
        changed = {now[0]: now[6] for now, then in zip(identities(catalog), before, strict=True) if now != then}
        assert changed == {19: "alone", 20: "alone", 22: "grouped", 23: "grouped"}
        assert len(catalog.history()) == 22 and catalog.check().ok
        assert catalog.sql("SELECT face_id FROM rejections") == [(6,)]  # the others were inferred
        assert [row.face_id for row in catalog.sql("SELECT * FROM ignored_cluster_faces")] == list(range(49, 55))
        assert catalog.sql("SELECT slope, intercept FROM settings") == [(16.2, -7.0)]


def test_migrated_decisions_need_neither_the_history_nor_the_faces_that_stood_for_a_cluster(decided):
    anchors = outside(decided, "SELECT face_id, other_face_id FROM face_pairs WHERE verdict = 'same'", [])
    gone = tuple({face for pair in anchors for face in pair})
    with facestore.open(decided) as catalog:
        outside(decided, f"DELETE FROM history; DELETE FROM clusters; DELETE FROM faces WHERE id IN {gone}")
        catalog.regroup()
        (cluster,) = {row.cluster_id for row in catalog.faces() if 25 <= row.face_id <= 36}
        assert cluster and [row.face_id for row in catalog.faces("Cousin")] == [21]
        assert {row.face_id for row in catalog.faces("Grandma")} == set(range(1, 6))  # 6 is rejected as her
        assert {row.face_id for row in catalog.faces("Aunt")} - {6} == set(range(7, 13))
        catalog.merge("Aunt", "Grandma")
        assert catalog.person("Grandma").faces == 11


def test_a_migrated_history_undoes_to_a_catalog_with_no_decision(decided):
    with facestore.open(decided) as catalog:
        for _ in range(22):
            catalog.undo()
            assert catalog.check().problems == ()
        tables = ("people", "confirmations", "rejections", "ignored_faces", "ignored_cluster_faces", "marks", "history")
        assert [table for table in tables if catalog.sql(f"SELECT 1 FROM {table}")] == []
        assert [row.size for row in catalog.clusters()] == [12, 12, 6, 6, 6, 6, 6, 6]


def test_no_table_or_view_of_an_app_is_replaced_by_one_of_the_new_format(tmp_path, catalog):
    catalog.add_faces(vectors(1), ["1.jpg"])
    listing = "SELECT name FROM pragma_table_list WHERE type <> 'shadow' AND name NOT GLOB '*_index_*'"
    old = outside(restore(1, tmp_path / "old.db"), "SELECT name FROM sqlite_master", [])
    new = sorted({row.name for row in catalog.sql(listing)} - {*sum(old, ()), "sqlite_schema", "sqlite_temp_schema"})
    outside(tmp_path / "old.db", "".join(f"CREATE VIEW {name} AS SELECT 1;" for name in new))
    with pytest.raises(facestore.CatalogError, match=", ".join(new)):
        facestore.open(tmp_path / "old.db")


def test_a_regroup_is_due_after_a_migration_and_after_a_pin(decided):
    with facestore.open(decided) as catalog:
        assert catalog.info().needs_regroup
        catalog.regroup()
        assert not catalog.info().needs_regroup
        catalog.calibrate(unpin=True)
        assert catalog.info().needs_regroup


def test_an_apps_columns_indexes_and_triggers_outlast_the_migration(decided):
    outside(
        decided,
        """ALTER TABLE people ADD COLUMN contact TEXT DEFAULT 'none'; ALTER TABLE suggestions ADD COLUMN seen INTEGER;
           CREATE INDEX app_seen ON suggestions (seen); CREATE TABLE app_log (name);
           CREATE TRIGGER app_renamed AFTER UPDATE OF name ON people
           BEGIN INSERT INTO app_log VALUES (NEW.name); END""",
    )
    with facestore.open(decided) as catalog:
        catalog.set_cover("Grandma", 2)
        catalog.rename("Grandma", "Nan")
        for _ in range(24):
            catalog.undo()
        assert catalog.sql("SELECT name FROM app_log") == [("Nan",), ("Grandma",), ("Gran",)]
        assert catalog.sql("SELECT count(seen) FROM suggestions INDEXED BY app_seen") == [(0,)]
        assert catalog.people() == [] and catalog.check().ok


def test_an_apps_table_with_a_name_that_the_new_format_needs_is_named_and_left_alone(decided):
    outside(decided, "CREATE TABLE Settings (theme)")
    before = decided.read_bytes()
    with pytest.raises(facestore.CatalogError, match=r"name settings.*rename"):
        facestore.open(decided)
    assert decided.read_bytes() == before


def test_opening_makes_outdated_views_and_triggers_again_and_leaves_an_apps_own(catalog):
    outside(
        catalog.path,
        """DROP TRIGGER face_deleting; DROP VIEW routine_touch; DROP VIEW photo_people;
           CREATE VIEW photo_people AS SELECT 1 AS image_id; CREATE VIEW app_view AS SELECT * FROM photo_people;
           CREATE TRIGGER app_trigger INSTEAD OF DELETE ON photo_people BEGIN SELECT 1; END""",
    )
    assert not catalog.check().ok
    with facestore.open(catalog.path) as reopened:
        assert reopened.check().ok
        assert reopened.sql("SELECT count(*) FROM sqlite_master WHERE name GLOB 'app_*'") == [(2,)]
    before = catalog.path.read_bytes()
    facestore.open(catalog.path).close()
    assert catalog.path.read_bytes() == before
    assert not {"view", "trigger"} & {definition.kind for definition in definitions.tables_and_indexes()}


def test_forget_deletes_the_copy_that_the_migration_made_and_says_so_first(decided):
    with facestore.open(decided) as catalog:
        (copy,) = decided.parent.glob("*.backup")
        assert f"would delete {copy}" in str(catalog.forget("Grandma", dry_run=True)) and copy.exists()
        assert f"Deleted {copy}" in str(catalog.forget("Grandma"))
    assert not any(b"Grandma" in file.read_bytes() for file in decided.parent.iterdir())
