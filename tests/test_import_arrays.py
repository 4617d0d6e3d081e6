import io
import pickle
import tracemalloc
import zipfile
from types import SimpleNamespace

import numpy as np
import pytest
from stored import column, stored

from facestore.errors import FacestoreError, InputError
from facestore.formats.tables.columns import CHUNK_ROWS
from facestore.formats.tables.reading import FaceFile

VECTORS = np.array([[1, 0.5, 0.25], [-0.5, 2, 0], [0, 0.25, -1]], np.float32)


@pytest.fixture
def npz(tmp_path):
    def save(**arrays):
        arrays = {"embeddings": VECTORS, "image": [0, 0, 1], **arrays}
        np.savez_compressed(tmp_path / "faces.npz", **{name: a for name, a in arrays.items() if a is not None})
        return tmp_path / "faces.npz"

    return save


def declared(shape, dtype="<f4"):
    stream = io.BytesIO()
    np.lib.format.write_array_header_1_0(stream, {"descr": dtype, "fortran_order": False, "shape": shape})
    return stream.getvalue()


def with_member(path, name, content):
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr(f"{name}.npy", content)
    return path


def test_every_array_reaches_the_catalog(catalog, npz, tmp_path):
    file = npz(
        image=["a/../one.jpg", "one.jpg", "/photos/two.jpg"],
        key=[b"x", b"y", b"007"],
        name=["Grandma", "", "NA"],
        box=[[0.125, 0.25, 0.25, 0.5], [0.5, 0.25, 0.25, 0.5], [np.nan] * 4],
        crop_px=np.array([100, 90, 80], np.int16),
        taken=np.array(["2020-02-01T14:30", "2020-02-01T14:30", "NaT"], "datetime64[ns]"),
        model="edgeface",
    )
    assert catalog.import_files(file).added == 3
    assert column(catalog, "path") == [str(tmp_path / "one.jpg")] * 2 + ["/photos/two.jpg"]
    assert column(catalog, "key") == ["x", "y", "007"]
    assert column(catalog, "name") == ["Grandma", None, "NA"]
    assert column(catalog, "box") == [[0.125, 0.25, 0.25, 0.5], [0.5, 0.25, 0.25, 0.5], None]
    assert column(catalog, "crop_px") == [100, 90, 80]
    assert column(catalog, "taken") == ["2020-02-01T14:30:00"] * 2 + [None]
    assert catalog.sql("SELECT name FROM embedding_model")[0].name == "edgeface"


@pytest.mark.parametrize(
    "vectors",
    [VECTORS.astype("f2"), VECTORS.astype(">f8"), np.asfortranarray(VECTORS), VECTORS[:, None, :]],
    ids=["half", "big-endian", "column order", "nested"],
)
def test_vectors_may_be_stored_in_any_way(catalog, npz, vectors):
    catalog.import_files(npz(embeddings=vectors))
    assert column(catalog, "embedding") == VECTORS.tolist()


@pytest.mark.parametrize("order", "CF")
def test_a_long_file_is_read_whole_without_being_held_whole(npz, order):
    vectors = np.ones((12 * CHUNK_ROWS + 5, 64), np.float32, order=order)
    vectors[:, 3] = np.arange(len(vectors))
    file = npz(embeddings=vectors, image=np.arange(len(vectors)))
    tracemalloc.start()
    sound = [(batch.embeddings[:, 3] == batch.images).sum() for batch in FaceFile(file).batches()]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert sum(sound) == len(vectors)
    assert peak < vectors.nbytes / 2


def test_unused_arrays_are_named_and_never_opened(catalog, npz):
    report = catalog.import_files(with_member(npz(score=[1, 2, 3]), "truth", b"not even an array"))
    assert report.unused == ("score", "truth")


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return open, (str(self.path), "w")


def test_nothing_is_unpickled(catalog, npz, tmp_path):
    trap = Trap(tmp_path / "unpickled")
    with pytest.raises(InputError, match=r"'name' is not .*dtype=str; pickled objects"):
        catalog.import_files(npz(name=np.array([trap] * 3)))
    (tmp_path / "faces.npy").write_bytes(pickle.dumps(trap))
    with pytest.raises(InputError, match="not a whole numpy array"):
        catalog.import_files(tmp_path / "faces.npy")
    assert not trap.path.exists()


@pytest.mark.parametrize("shape", [(10**12, 512), (10**30, 2), (3, 512), (-3, 512)])
def test_an_array_that_lacks_what_it_declares_is_refused(catalog, npz, shape):
    with pytest.raises(InputError, match="'embeddings' is not a whole numpy array"):
        catalog.import_files(with_member(npz(embeddings=None), "embeddings", declared(shape)))


def test_an_array_past_a_limit_is_refused(catalog, npz, monkeypatch):
    with pytest.raises(InputError, match="rows of 1,200,000 bytes; the limit is"):
        catalog.import_files(npz(embeddings=np.ones((3, 300_000), np.float32)))
    monkeypatch.setattr("shutil.disk_usage", lambda folder: SimpleNamespace(free=100))
    with pytest.raises(InputError, match="set TMPDIR"):
        catalog.import_files(npz())
    monkeypatch.setattr("facestore.formats.tables.arrays.memory_size", lambda: 100)
    with pytest.raises(InputError, match="more than this machine's memory"):
        catalog.import_files(npz())


def test_unpacked_arrays_are_removed_even_after_an_error(catalog, npz, tmp_path, monkeypatch):
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(scratch))
    with pytest.raises(InputError):
        catalog.import_files(npz(embeddings=VECTORS * 0))
    catalog.import_files(npz())
    assert not list(scratch.iterdir())


@pytest.mark.parametrize(
    ("arrays", "cause"),
    [
        ({"image": None}, "no 'image'.*it has 'embeddings'"),
        ({"embeddings": None}, "no 'embedding'"),
        ({"image": [0, 1]}, "'embeddings' has shape .3, 3., but 'image' has 2 rows"),
        ({"embeddings": [1.0, 2.0, 3.0]}, "row 0: the embedding 1.0 is not a list"),
        ({"embeddings": VECTORS * 1j}, "row 0: the embedding"),
        ({"image": [0.5, 1, 2]}, "row 0: the image 0.5"),
        ({"box": np.ones((3, 3))}, "row 0: the box has 3 numbers instead of 4"),
        ({"model": ["a", "a", "b"]}, "row 2: the model is 'b'"),
        ({"embeddings": VECTORS * [[1], [0], [1]]}, r"faces\.npz row 1"),
        ({"embeddings": VECTORS * [[1], [1], [np.nan]]}, r"faces\.npz row 2"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(catalog, npz, arrays, cause):
    with pytest.raises(InputError, match=cause):
        catalog.import_files(npz(**arrays))
    assert stored(catalog) == []


def test_damage_anywhere_is_refused_or_harmless(npz):
    file = npz()
    sound = file.read_bytes()
    for position in range(len(sound)):
        file.write_bytes(sound[:position] + bytes([sound[position] ^ 0x5B]) + sound[position + 1 :])
        try:
            (batch,) = FaceFile(file).batches()
        except InputError:
            continue
        assert (batch.embeddings.tolist(), list(batch.images)) == (VECTORS.tolist(), [0, 0, 1])


def test_the_declared_model_must_agree_with_the_file(catalog, npz):
    with pytest.raises(FacestoreError, match=r"'dlib'.*'edgeface'"):
        catalog.import_files(npz(model="dlib"), model="edgeface")


def test_bare_matrices_share_no_photograph_and_import_once(catalog, tmp_path):
    files = [tmp_path / "one.npy", tmp_path / "two.npy"]
    for file in files:
        np.save(file, VECTORS)
        assert catalog.import_files(file).added == 3
    assert len(set(column(catalog, "path"))) == 6
    assert catalog.import_files(*files).unchanged == 6


def test_real_faces_import_as_they_are(catalog, real_data):
    report = catalog.import_files(real_data / "photos.npz")
    assert (report.added, report.unused) == (351, ("truth",))
    assert column(catalog, "path")[0] == str(real_data.absolute() / "photos" / "img_000.jpg")
