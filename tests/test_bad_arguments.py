"""Each argument of each public method, given a value of the wrong kind."""

import inspect
import shutil

import pytest
from small_library import small_catalog, vectors
from stored import user_rows

import facestore
from facestore import Catalog, FacestoreError

WRONG = ["x", "a\0b", b"x", -1, 1.5, float("nan"), 10**30, None, object(), [object()], [[1], 2]]
SOUND = {
    "embeddings": vectors(1, seed=5),
    "images": ["/new.jpg"],
    "batches": [facestore.FaceBatch(["/new.jpg"], vectors(1, seed=5))],
    "face_ids": [5],
    "face_id": 1,
    "face_or_vector": 1,
    "image_id": 1,
    "cluster_id": 1,
    "other_cluster_id": 2,
    "person": "Aunt",
    "into": "Uncle",
    "name": "Cousin",
    "born": "1950-01-01",
    "model": "other",
    "old": "/photos",
    "new": "/moved",
    "folder": "album",
    "path": "faces.csv",
    "destination": "copy.db",
    "query": "SELECT 1",
}
ALSO = {  # what a call needs to get as far as its other arguments
    "record_images": {"images": [{"path": "/new.jpg"}]},
    "remove_images": {"paths": "/photos/1.jpg"},
    "face": {"face_id": 1},
    "split": {"person": "Aunt"},
    "hierarchy": {"person": "Aunt"},
    "tune": {"probabilities": [0.8]},
    "set_folder": {"write_xmp": True},
    "maintain": {"backup": "backups", "write_xmp": True},
}
METHODS = {
    name: list(inspect.signature(method).parameters.values())[1:]
    for name, method in vars(Catalog).items()
    if inspect.isfunction(method) and not name.startswith("_")
}


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    with small_catalog(tmp_path_factory.mktemp("original") / "library.db") as catalog:
        catalog.name_cluster(1, "Aunt")
        catalog.confirm(13, "Uncle")
    return catalog.path


def call(catalog, name, parameter, value):
    if parameter.kind == parameter.VAR_POSITIONAL:
        return getattr(catalog, name)(value)
    needed = [each.name for each in METHODS[name] if each.default is each.empty and each.name in SOUND]
    arguments = {each: SOUND[each] for each in needed} | ALSO.get(name, {}) | {parameter.name: value}
    result = getattr(catalog, name)(*(["in.csv"] if name == "import_files" else []), **arguments)
    return list(result) if inspect.isgenerator(result) else result


@pytest.mark.parametrize("name", [name for name, parameters in METHODS.items() if parameters])
def test_an_argument_of_the_wrong_kind_raises_only_facestores_errors(original, tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "album").mkdir()
    monkeypatch.setenv("FACESTORE_MODELS", str(tmp_path / "album"))  # so that nothing is downloaded
    raw = []
    with facestore.open(shutil.copy(original, "library.db")) as catalog:
        catalog.sql("INSERT INTO scanned_folders (path) VALUES (?)", [str(tmp_path / "album")], write=True)
        catalog.export("in.csv")
        for parameter in METHODS[name]:
            for value in [] if parameter.annotation == "bool" else WRONG:
                before = user_rows(catalog)
                try:
                    call(catalog, name, parameter, value)
                except FacestoreError:
                    assert user_rows(catalog) == before, (parameter.name, value)
                except Exception as error:
                    raw.append(f"{parameter.name}={value!r}: {error!r}")
    assert not raw, "\n".join(raw)


@pytest.mark.parametrize("argument", ["path", "timeout"])
def test_open_refuses_an_argument_of_the_wrong_kind(original, argument):
    for value in "a\0b", float("nan"), None, object():
        with pytest.raises(FacestoreError, match=argument):
            facestore.open(**{"path": original, argument: value})
