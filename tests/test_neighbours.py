import shutil
from types import SimpleNamespace

import numpy as np
import pytest
from sharing import crowd, make_catalog, outside
from small_library import small_catalog

import facestore
from facestore.catalog.neighbours import index, search
from facestore.catalog.neighbours.query import MAX_NEIGHBOURS
from facestore.catalog.suggestions import regroups
from facestore.errors import InputError, NotFoundError
from facestore.records import STATUSES, Calibration, Fit

PEOPLE, EACH = 400, 12
VECTORS = crowd(PEOPLE, EACH)


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    with make_catalog(tmp_path_factory.mktemp("neighbours") / "library.db", PEOPLE, EACH) as catalog:
        return catalog.path


@pytest.fixture
def catalog(original, tmp_path):
    """Large enough for the index to be used."""
    with facestore.open(shutil.copy(original, tmp_path)) as catalog:
        yield catalog


@pytest.fixture
def searches(monkeypatch):
    """The searches that went to the index and came back."""
    done, nearest = [], index.nearest
    spy = SimpleNamespace(**vars(index))
    spy.nearest = lambda *arguments: done.append(found := nearest(*arguments)) or found
    monkeypatch.setattr(search, "index", spy)
    return done


def ids(rows):
    return [row.face_id for row in rows]


def best(vectors, row, k=10, among=None):
    unit = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    order = (np.argsort(-unit @ unit[row]) + 1).tolist()
    return [face_id for face_id in order if face_id != row + 1 and (among is None or face_id in among)][:k]


def set_vector(catalog, face_id, vector):
    outside(catalog.path, "UPDATE vectors SET embedding = ? WHERE face_id = ?", [np.float32(vector).tobytes(), face_id])


def test_the_index_finds_what_an_exact_search_finds(catalog, searches):
    for row in range(0, len(VECTORS), 500):
        assert ids(catalog.neighbours(row + 1)) == ids(catalog.neighbours(row + 1, exact=True)) == best(VECTORS, row)
    assert len(searches) == 10


def test_a_vector_of_any_length_finds_its_own_face_first(catalog):
    first, *rest = catalog.neighbours((7 * VECTORS[30]).tolist(), k=4)
    assert (first.face_id, first.cosine, first.probability) == (31, pytest.approx(1), None)
    assert (first.path, first.status, first.name) == ("/photos/30.jpg", "alone", None)
    assert ids(rest) == ids(catalog.neighbours(np.int64(31), k=3))


def test_the_probability_follows_the_calibration_and_the_smaller_crop(catalog):
    outside(catalog.path, "UPDATE faces SET crop_px = 16 << id WHERE id <= 3")
    regroups.store_fit(catalog._file, Fit(Calibration(10.0, -9.0, 0.25), True, "", 0))
    rows = {row.face_id: row for row in catalog.neighbours(3, k=11)}
    for face_id, log_size in ((1, 5), (2, 6), (4, 6)):  # face 4 counts as the median
        log_odds = 10 * rows[face_id].cosine - 9 + 0.25 * log_size
        assert rows[face_id].probability == pytest.approx(1 / (1 + np.exp(-log_odds)))


def test_a_filter_applies_before_the_best_are_taken(catalog, searches):
    catalog.confirm([2000, 3000, 4000], "Grandma")
    catalog.ignore(range(2, 8))
    assert ids(catalog.neighbours(1, person="grandma")) == best(VECTORS, 0, among={2000, 3000, 4000})
    assert ids(catalog.neighbours(1, status="ignored")) == best(VECTORS, 0, among=range(2, 8))
    assert catalog.neighbours(1, person="Grandma", status="suggested") == []
    assert not searches
    assert ids(catalog.neighbours(1, k=7, status="alone")) == best(VECTORS, 0, 7, among=range(8, len(VECTORS) + 1))
    assert len(searches) == 1


def test_each_status_filter_takes_the_faces_that_the_view_shows(tmp_path):
    with small_catalog(tmp_path / "small.db") as catalog:
        catalog.name_cluster(1, "Grandma")
        catalog.reject(5, "Grandma")
        catalog.ignore(7)
        for status in STATUSES:
            found = catalog.neighbours(np.ones(16), k=20, status=status)
            assert sorted(ids(found)) == ids(catalog.faces(status=status, order="id")) != []


def test_later_faces_of_an_ignored_person_count_as_ignored(catalog):
    catalog.regroup()
    cluster = catalog.clusters()[0]
    vector = VECTORS[catalog.faces(cluster=cluster.id)[0].face_id - 1]
    catalog.ignore_cluster(cluster.id)
    (later,) = catalog.add_faces([vector], ["later.jpg"])
    catalog.regroup()
    assert later in ids(catalog.neighbours(vector, k=2, status="ignored"))
    assert later not in ids(catalog.neighbours(vector, k=2, status="alone"))


def test_a_broad_filter_passes_over_the_slots_of_deleted_faces(catalog, searches):
    catalog.remove_faces(range(2, 8))
    assert ids(catalog.neighbours(1, k=5, status="alone")) == best(VECTORS, 0, 5, among=range(8, len(VECTORS) + 1))
    assert not set(searches[0][0].tolist()) & set(range(8)) - {1}


def test_a_filter_that_bars_every_near_face_still_gives_the_nearest_of_the_rest(catalog, searches):
    ranked = best(VECTORS, 0, len(VECTORS))
    catalog.ignore(ranked[:1100])
    found = ids(catalog.neighbours(1, k=5, status="alone"))
    assert len(found) == 5 and set(found) <= set(ranked[1100:1115]) and len(searches) == 1


def test_outside_writes_show_at_once_and_reach_the_index_with_the_next_write(catalog, searches):
    nearest = best(VECTORS, 0)
    set_vector(catalog, 4000, VECTORS[0])
    set_vector(catalog, nearest[0], -VECTORS[0])
    set_vector(catalog, nearest[1], np.full(64, np.nan))
    set_vector(catalog, nearest[2], np.zeros(64))
    outside(catalog.path, "DELETE FROM faces WHERE id = ?", [nearest[3]])
    before = catalog.path.read_bytes()
    assert ids(catalog.neighbours(1, k=7)) == [4000, *nearest[4:]]
    assert catalog.path.read_bytes() == before
    catalog.add_person("Grandma")
    assert catalog.sql("SELECT * FROM stale_vectors") == []
    assert ids(catalog.neighbours(1, k=7)) == [4000, *nearest[4:]]
    assert len(searches) == 2
    assert [problem.kind for problem in catalog.check().problems] == ["user"]
    with pytest.raises(InputError, match="zero or not finite"):
        catalog.neighbours(nearest[1])


@pytest.mark.parametrize("dimension", [64, 5, 601])
def test_the_index_follows_a_change_of_model(catalog, dimension, searches):
    vectors = crowd(PEOPLE, EACH, dimension, seed=1) + 3  # far off centre, as some models are
    outside(catalog.path, f"DELETE FROM vectors; UPDATE embedding_model SET dimension = {dimension}")
    assert catalog.neighbours(vectors[0]) == []
    with catalog._file.writing() as db:
        db.executemany("INSERT INTO vectors VALUES (?, ?)", enumerate(map(bytes, vectors), 1))
    assert set(ids(catalog.neighbours(1, k=5))) <= set(best(vectors, 0, 6))
    assert len(searches) == 1
    assert catalog.check().ok


def test_faces_added_in_an_open_transaction_are_found(catalog):
    with catalog.transaction():
        (new,) = catalog.add_faces(VECTORS[:1], images=["/photos/new.jpg"])
        assert ids(catalog.neighbours(1, k=1)) == [new]


def test_thousands_of_identical_vectors_still_give_k_rows(tmp_path):
    with facestore.open(tmp_path / "same.db", create=True) as catalog:
        catalog.add_faces(np.ones((3000, 8)), images=np.arange(3000))
        assert [round(row.cosine, 5) for row in catalog.neighbours(5, k=20)] == [1] * 20


def test_the_largest_k_is_served_and_an_empty_catalog_has_no_neighbours(catalog, tmp_path):
    assert len(catalog.neighbours(1, k=MAX_NEIGHBOURS)) == MAX_NEIGHBOURS
    with facestore.open(tmp_path / "empty.db", create=True) as empty:
        assert empty.neighbours([1.0, 2.0]) == []


@pytest.mark.parametrize(
    ("query", "options", "error", "message"),
    [
        (1, {"k": 0}, InputError, "from 1 to 4096"),
        (1, {"k": 10**12}, InputError, "from 1 to 4096"),
        (1, {"k": 2.5}, InputError, "whole number"),
        (1, {"status": "named"}, InputError, "one of confirmed"),
        (1, {"person": "Nobody"}, NotFoundError, "Nobody"),
        (10**9, {}, NotFoundError, "no face has"),
        (np.ones(3), {}, InputError, "3 dimensions, and the catalog's have 64"),
        (np.zeros(64), {}, InputError, "zero or not finite"),
        (np.ones((2, 64)), {}, InputError, "one vector"),
        ("Grandma", {}, InputError, "a face id or a vector"),
    ],
)
def test_a_bad_question_names_its_fault(original, query, options, error, message):
    with facestore.open(original) as catalog, pytest.raises(error, match=message):
        catalog.neighbours(query, **options)


@pytest.mark.parametrize("name", ["lfw_edgeface512", "lfw_dlib128"])
def test_recall_on_real_faces_is_at_least_99_in_100(real_data, tmp_path, name, searches):
    vectors = np.load(real_data / f"{name}.npz")["embeddings"].astype(np.float32)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    rows = np.random.default_rng(0).choice(len(vectors), 100, replace=False)
    tenth_best = np.sort(vectors[rows] @ vectors.T, axis=1)[:, -11]
    with facestore.open(tmp_path / "real.db", create=True) as catalog:
        catalog.add_faces(vectors, images=np.arange(len(vectors)))
        cosines = np.array([[found.cosine for found in catalog.neighbours(row + 1)] for row in rows])
    assert np.mean(cosines >= tenth_best[:, None] - 1e-6) >= 0.99
    assert len(searches) == len(rows)


def test_searching_filling_and_checking_the_index_name_none_of_sqlite_vecs_own_tables(catalog, searches):
    statements = []
    with catalog._file.connected() as db:
        db.exec_trace = lambda cursor, statement, bindings: statements.append(statement) or True
    catalog.add_faces(VECTORS[:1], images=["/photos/new.jpg"])
    assert catalog.neighbours(1) and catalog.neighbours(1, status="alone") and catalog.check().ok
    assert len(searches) == 2 and any("face_index " in statement for statement in statements)
    assert [statement for statement in statements if "face_index_" in statement] == []
