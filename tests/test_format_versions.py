"""A catalog of every earlier format version still opens whole. tests/formats holds a dump of each released one."""

import re
from pathlib import Path

import pytest
from sharing import outside
from small_library import shown, vectors

import facestore
from facestore.catalog.file import migrations

DUMPS = Path(__file__).parent / "formats"
NEWEST = migrations.declared("user_version")


def restore(version, path):
    outside(path, (DUMPS / f"version-{version}.sql").read_text(encoding="utf-8"))
    return path


@pytest.fixture(params=range(1, NEWEST))
def old(request, tmp_path):
    with facestore.open(restore(request.param, tmp_path / "old.db")) as catalog:
        yield catalog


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


def test_a_migration_that_fails_leaves_the_old_catalog_and_its_backup(tmp_path, monkeypatch):
    path, step = restore(1, tmp_path / "old.db"), migrations.MIGRATIONS[1]
    before = path.read_bytes()
    monkeypatch.setitem(migrations.MIGRATIONS, 1, lambda db: (step(db), db.execute("SELECT a_mistake")))
    with pytest.raises(facestore.FacestoreError, match="a_mistake"):
        facestore.open(path)
    assert path.read_bytes() == before
    assert outside(f"{path}.version-1.backup", "PRAGMA user_version", []) == [(1,)]
