"""The exported types say what rows really hold."""

import pickle
from pathlib import Path
from typing import Literal, get_args, get_origin, get_type_hints

import pytest
from small_library import small_catalog

import facestore


@pytest.fixture
def catalog(tmp_path):
    with small_catalog(tmp_path / "library.db") as catalog:
        catalog.name_cluster(1, "Grandma")
        yield catalog


def test_each_row_has_the_columns_that_its_type_declares_and_stays_a_tuple(catalog):
    rows = {
        facestore.PersonRow: catalog.person(1),
        facestore.ClusterRow: catalog.clusters()[0],
        facestore.FaceRow: catalog.face(4),
        facestore.PhotoRow: catalog.photos("Grandma")[0],
        facestore.ImageRow: catalog.image_files()[0],
        facestore.NeighbourRow: catalog.neighbours(1)[0],
        facestore.HistoryRow: catalog.history()[0],
        facestore.InfoRow: catalog.info(),
    }
    for kind, row in rows.items():
        declared = {name: hint for name, hint in get_type_hints(kind).items() if not name.startswith("_")}
        assert isinstance(row, kind) and isinstance(row, tuple) and list(dict(row)) == list(declared)
        for value, (name, hint) in zip(row, declared.items(), strict=True):
            assert value == row[name] == getattr(row, name)
            assert value in get_args(hint) if get_origin(hint) is Literal else isinstance(value, hint), name
        assert type(pickle.loads(pickle.dumps(row))) is type(row)


def test_a_face_is_found_by_id_or_key_and_by_nothing_else(catalog):
    (face,) = catalog.add_faces(None, ["a"], keys=[4])
    assert catalog.face(4) == catalog.faces(order="id")[3]
    assert catalog.face(key=4).face_id == face
    for missing in {"face_id": 99}, {"key": 5}:
        with pytest.raises(facestore.NotFoundError):
            catalog.face(**missing)
    for wrong in {}, {"face_id": 4, "key": 4}, {"face_id": "4"}:
        with pytest.raises(facestore.InputError):
            catalog.face(**wrong)


PROGRAM = """import facestore
catalog = facestore.open("library.db")
row: facestore.FaceRow = catalog.faces(status="suggested", order="uncertain")[0]
name: str | None = row.name
print(row["name"], dict(row), catalog.sql("SELECT 1 AS one")[0].one, catalog.faces(image=row.image_id).columns)
report: facestore.ImportReport = catalog.import_files("faces.csv")
row.nmae  # wrong
catalog.people()[0].nmae  # wrong
catalog.photos(["A"])[0].path + 1  # wrong
report.aded  # wrong
catalog.faces(status="sugested")  # wrong
catalog.faces(order="worst")  # wrong
catalog.neighbours(1, status="sugested")  # wrong
"""


def test_mypy_catches_a_misspelt_column_or_status_and_nothing_else(tmp_path, monkeypatch):
    mypy = pytest.importorskip("mypy.api")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MYPYPATH", str(Path(facestore.__file__).parents[1]))
    output, _, _ = mypy.run(["--follow-imports=silent", "--no-site-packages", "-c", PROGRAM])
    found = {int(line.split(":")[1]) for line in output.splitlines() if ": error:" in line}
    assert found == {number for number, line in enumerate(PROGRAM.splitlines(), 1) if line.endswith("# wrong")}, output
