import csv
import json
import subprocess
import sys

import numpy as np
import pytest
from click.testing import CliRunner
from stored import column, stored

import facestore
from facestore.cli import main
from facestore.errors import InputError
from facestore.formats.tables import writing

ENDINGS = ["npz", "npy", "csv", "tsv", "jsonl", "parquet"]
NAMES = ["=1+1", "'=1+1", "@x", "-", "+31", "NA", "NULL", "\\N", "007", "1.0", 'Zoë "Z", jr;=2', "'t Hooft", "奶奶"]
SOUND = "image,key,e0,e1,score\n1,a,1,2,9\n2,b,3,4,9\n"


@pytest.fixture
def fresh(tmp_path):
    with facestore.open(tmp_path / "fresh.db", create=True) as catalog:
        yield catalog


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "sound.csv").write_text(SOUND)
    (tmp_path / "bad.csv").write_text("image,e0,e1\n3,1,2\n4,0,0\n")
    return lambda *arguments: CliRunner().invoke(main, arguments, catch_exceptions=False)


def vectors(count):
    random = np.random.default_rng(count)
    return (random.standard_normal((count, 8)) * 10.0 ** random.integers(-6, 6, (count, 8))).astype(np.float32)


def fill(catalog):
    """A face of every awkward kind."""
    catalog.add_faces(None, ["/a.jpg"], boxes=[[0.6, 0.6, 0.1, 0.3]], names=["Grandma"])
    catalog.add_faces(vectors(len(NAMES)), list(range(-2, len(NAMES) - 2)), names=NAMES, model="edgeface")
    catalog.add_faces(
        vectors(5),
        ["/a.jpg", "relative/b.jpg", "=c.jpg", "/line\nbreak.jpg ", "007"],
        keys=[7, "007", " padded", "-x", "1.0"],
        boxes=[[-0.01, 1 / 3, 0.2, 0.3]] * 5,
        crop_px=[112, 1.125, np.nan, 1000, 64],
        taken=["2019-07-14T16:30:00", "2019-07-14", None, "1950-01-01T00:00:00", "2019-07-14T16:30:00+02:00"],
        image_sizes=[[4032, 3024]] + [[np.nan, np.nan]] * 4,
    )
    catalog.add_faces(None, ["none"], boxes=[[0.1, 0.1, 0.5, 0.5]])
    catalog.sql("UPDATE faces SET sharp_px = min(crop_px, 12.125) WHERE crop_px < 1000", write=True)


@pytest.mark.parametrize("ending", ENDINGS)
def test_export_then_import_loses_nothing(catalog, fresh, tmp_path, monkeypatch, ending):
    monkeypatch.setattr(writing, "CHUNK_ROWS", 7)
    fill(catalog)
    before = stored(catalog)
    assert catalog.export(tmp_path / f"faces.{ending}") == len(before)
    assert fresh.import_files(tmp_path / f"faces.{ending}").unused == ()
    assert stored(fresh) == before
    assert fresh.sql("SELECT name FROM embedding_model")[0].name == "edgeface"
    again = catalog.import_files(tmp_path / f"faces.{ending}")
    assert (again.unchanged, list(again.conflicts), stored(catalog)) == (len(before), [], before)


@pytest.mark.parametrize("ending", ENDINGS)
def test_two_people_who_share_a_name_stay_two(catalog, fresh, tmp_path, ending):
    ids = catalog.add_faces(vectors(4), [1, 2, 3, 4])
    catalog.sql("INSERT INTO people (id, name) VALUES (5, 'Grandma'), (6, 'Grandma')", write=True)
    catalog.confirm(ids[::2], 5)
    catalog.confirm(ids[1], 6)
    catalog.export(tmp_path / f"faces.{ending}")
    for target in (fresh, fresh, catalog):
        assert not target.import_files(tmp_path / f"faces.{ending}").conflicts
        first, second, third = (row[0] for row in target.sql("SELECT person_id FROM confirmations ORDER BY face_id"))
        assert first == third != second
        assert [row.name for row in target.sql("SELECT name FROM people")] == ["Grandma", "Grandma"]


@pytest.mark.parametrize("ending", ENDINGS)
def test_a_catalog_with_no_vectors_or_no_faces_survives_too(catalog, fresh, tmp_path, ending):
    for _ in range(2):
        catalog.export(tmp_path / f"faces.{ending}")
        fresh.import_files(tmp_path / f"faces.{ending}")
        assert stored(fresh) == stored(catalog)
        catalog.add_faces(None, ["/a.jpg"], boxes=[[0.1, 0.1, 0.5, 0.5]])


def test_an_import_updates_a_face_s_sharpness_and_one_with_none_keeps_it(catalog, tmp_path):
    table = tmp_path / "faces.csv"
    for cell, updated, sharp_px in ("40", 0, 40), ("25", 1, 25), ("", 0, 25):
        table.write_text(f"image,key,e0,e1,sharp_px\n1,a,1,2,{cell}\n")
        assert (catalog.import_files(table).updated, column(catalog, "sharp_px")) == (updated, [sharp_px])
    table.write_text("image,key,e0,e1,sharp_px\n1,a,1,2,-3\n")
    with pytest.raises(InputError, match="line 2: sharp_px is a positive number"):
        catalog.import_files(table)


def test_a_suggestion_is_not_exported_as_a_name(catalog, fresh, tmp_path):
    catalog.add_faces([[1, 0], [1, 0.01]], [1, 2], names=["Grandma", None])
    catalog.calibrate(pin=facestore.Calibration(16.2, -4.32))
    catalog.regroup()
    assert [row.name for row in catalog.sql("SELECT name FROM face_identities")] == ["Grandma", "Grandma"]
    catalog.export(tmp_path / "faces.csv")
    fresh.import_files(tmp_path / "faces.csv")
    assert column(fresh, "name") == ["Grandma", None]


def test_no_text_in_a_csv_starts_a_formula(catalog, tmp_path):
    fill(catalog)
    catalog.export(tmp_path / "faces.csv")
    with (tmp_path / "faces.csv").open(encoding="utf-8-sig", newline="") as file:
        cells = [cell for row in csv.reader(file) for cell in row]
    assert {cell for cell in cells if cell.startswith(tuple("=+-@"))} == {"-2", "-1"}


def test_an_exported_npz_is_an_ordinary_one(catalog, tmp_path):
    catalog.add_faces(vectors(2), [5, 6], names=["Grandma", None], model="edgeface")
    catalog.export(tmp_path / "faces.npz")
    with np.load(tmp_path / "faces.npz") as arrays:
        assert {name: array.tolist() for name, array in arrays.items()} == {
            "image": [5, 6],
            "name": ["Grandma", ""],
            "model": "edgeface",
            "embeddings": vectors(2).tolist(),
        }


def test_an_interrupted_export_leaves_the_earlier_file(catalog, tmp_path):
    def interrupt(phase, done, total):
        if phase.startswith("Writing"):
            raise KeyboardInterrupt

    fill(catalog)
    (tmp_path / "faces.csv").write_text("earlier")
    with pytest.raises(KeyboardInterrupt):
        catalog.export(tmp_path / "faces.csv", progress=interrupt)
    assert (tmp_path / "faces.csv").read_text() == "earlier"
    assert {file.name for file in tmp_path.iterdir()} == {"faces.csv", "library.db"}


def test_export_never_replaces_the_catalog(catalog, tmp_path):
    (tmp_path / "link.csv").symlink_to(catalog.path)
    for path in (catalog.path, tmp_path / "link.csv"):
        with pytest.raises(InputError, match="the catalog itself"):
            catalog.export(path)


def test_import_creates_the_catalog_and_names_what_it_did_not_use(run):
    result = run("import", "new.db", "sound.csv")
    assert (result.exit_code, result.stderr) == (0, "Not used: score\n")
    assert json.loads(run("import", "new.db", "sound.csv", "--json").stdout)["unchanged"] == 2
    assert json.loads(run("export", "new.db", "out.npz", "--json").stdout) == {"faces": 2, "path": "out.npz"}


@pytest.mark.parametrize(("file", "cause"), [("bad.csv", "bad.csv line 3"), ("absent.csv", "does not exist")])
def test_a_failed_import_leaves_no_new_catalog(run, tmp_path, file, cause):
    result = run("import", "new.db", "sound.csv", file)
    assert result.exit_code == 1
    assert cause in result.stderr
    assert {file.name for file in tmp_path.iterdir()} == {"sound.csv", "bad.csv"}


def test_several_files_go_in_together_or_not_at_all(run, catalog):
    assert run("import", "library.db", "sound.csv", "bad.csv").exit_code == 1
    assert catalog.path.exists()
    assert stored(catalog) == []


def test_two_files_that_both_number_their_images_are_not_mixed_up(run, tmp_path):
    for name, rows in (("one.npz", vectors(2)), ("two.npz", vectors(3))):
        np.savez(name, embeddings=rows, image=np.arange(len(rows)))
    assert "append" in run("import", "new.db", "one.npz", "two.npz").stderr
    assert json.loads(run("import", "new.db", "one.npz", "two.npz", "--append", "--json").stdout)["added"] == 5


def test_an_npz_import_loads_no_table_library(run):
    np.savez("faces.npz", embeddings=vectors(2), image=[0, 1])
    script = "import sys, facestore; facestore.open('a.db', create=True).import_files('faces.npz'); print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert {"pyarrow", "numba", "scipy"}.isdisjoint(modules)


def test_a_list_of_paths_is_refused_with_the_way_to_pass_them(catalog):
    with pytest.raises(facestore.InputError, match=r"import_files\(\*paths\)"):
        catalog.import_files(["faces.npz"])


def test_an_export_removes_what_a_killed_one_left(catalog, tmp_path):
    (draft := tmp_path / ".facestore-0123456789abcdef.part").touch()
    catalog.export(tmp_path / "faces.csv")
    assert not draft.exists()


def test_a_long_cell_is_read_without_raising_the_apps_own_csv_limit(catalog, tmp_path):
    (tmp_path / "faces.csv").write_text(f'image,note,embedding\n/a.jpg,{"x" * 200_000},"[1,2]"\n')
    assert catalog.import_files(tmp_path / "faces.csv").added == 1
    assert csv.field_size_limit() == 128 * 1024
