"""The sqlite-vec table over the clusters' means."""

import numpy as np
import pytest
from sharing import outside
from small_library import small_catalog, vectors

from facestore.catalog.neighbours.clusters import update_cluster_index

MEANS = vectors(3, seed=7)
NEAREST = """SELECT rowid, 1 - distance FROM cluster_index
             WHERE mean MATCH (SELECT mean FROM cluster_vectors WHERE cluster_id = ?) AND k = 5"""


def store(catalog, means):
    """Write means by cluster id as a regroup does. None takes one away."""
    with catalog._file.writing(derived_only=True) as db:
        for cluster, mean in means.items():
            db.execute("DELETE FROM cluster_vectors WHERE cluster_id = ?", [cluster])
            if mean is not None:
                db.execute("INSERT INTO cluster_vectors (cluster_id, mean) VALUES (?, ?)", [cluster, bytes(mean)])
        update_cluster_index(db, np.array(list(means)))


def indexed(catalog):
    return sorted(cluster for (cluster,) in catalog.sql("SELECT rowid FROM cluster_index"))


@pytest.fixture
def catalog(tmp_path):
    with small_catalog(tmp_path / "library.db") as catalog:
        store(catalog, dict(enumerate(MEANS, 1)))
        yield catalog


def test_sql_finds_the_clusters_nearest_to_one_by_cosine(catalog):
    unit = MEANS / np.linalg.norm(MEANS, axis=1, keepdims=True)
    assert dict(catalog.sql(NEAREST, [1])) == pytest.approx(dict(enumerate(unit @ unit[0], 1)), abs=1e-6)
    store(catalog, {2: 3 * MEANS[0], 3: None, 99: None})
    assert dict(catalog.sql(NEAREST, [1])) == pytest.approx({1: 1, 2: 1}, abs=1e-6)
    assert catalog.check().ok


@pytest.mark.parametrize("mean", [np.zeros(16), np.full(16, np.nan), np.ones(3)])
def test_a_mean_with_no_direction_is_left_out(catalog, mean):
    store(catalog, {2: np.float32(mean)})
    assert indexed(catalog) == [1, 3] and catalog.check().ok


@pytest.mark.parametrize("way", ["remove", "forget", "outside", "change model"])
def test_the_mean_of_a_cluster_that_loses_a_face_leaves_the_file(catalog, way):
    assert bytes(MEANS[2]) in catalog.path.read_bytes()
    if way == "remove":
        catalog.remove_faces(11)
    elif way == "forget":
        catalog.confirm(11, "Godmother")
        catalog.forget("Godmother")
    elif way == "outside":
        outside(catalog.path, "DELETE FROM faces WHERE id = 11")
        catalog.compact()
    else:
        catalog.change_model("second")
    assert bytes(MEANS[2]) not in catalog.path.read_bytes()
    assert catalog.check().ok


def test_the_index_follows_a_change_of_dimension(catalog):
    catalog.change_model("second")
    catalog.set_embeddings(range(1, 14), vectors(13, dimension=5))
    catalog.sql("INSERT INTO clusters (id) VALUES (9)", write=True)
    store(catalog, {9: vectors(1, dimension=5)[0]})
    assert [cluster for cluster, _ in catalog.sql(NEAREST, [9])] == [9]


DAMAGE = [
    "UPDATE cluster_vectors SET mean = (SELECT mean FROM cluster_vectors WHERE cluster_id = 1) WHERE cluster_id = 2",
    "DROP TABLE cluster_index_rowids",
    "DELETE FROM cluster_index_chunks",
    "DELETE FROM cluster_index_vector_chunks00",
]


@pytest.mark.parametrize("damage", DAMAGE)
def test_check_finds_and_repairs_a_wrong_index(catalog, damage):
    outside(catalog.path, damage)
    assert [problem.kind for problem in catalog.check().problems if "cluster index" in problem.message] == ["derived"]
    assert catalog.check(repair=True).ok


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_index_does_not_stop_a_regroups_write(catalog, damage):
    outside(catalog.path, damage)
    store(catalog, {2: MEANS[0]})
    assert catalog.check().ok
