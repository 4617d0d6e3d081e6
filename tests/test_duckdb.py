"""DuckDB runs the views' SQL itself, and must get the rows that SQLite gets."""

import re
from importlib.resources import files

import pytest
from small_library import vectors

import facestore

duckdb = pytest.importorskip("duckdb")
scanner = pytest.importorskip("duckdb_extension_sqlite_scanner")

VIEWS = re.findall(r"^CREATE VIEW (\w+)", (files(facestore) / "catalog/sql/views.sql").read_text(), re.MULTILINE)
ORDERED = ["cluster_summaries", "uncertain_suggestions", "cluster_lookalikes", "doubtful_confirmations"]
DERIVED = """
    INSERT INTO clusters (id, ignored) SELECT id, id = 12 FROM faces WHERE id <= 12;
    INSERT INTO suggestions (face_id, cluster_id, confidence, status)
        SELECT id, id % 12 + 1, 1 - id % 5 / 7.0, iif(id % 12 = 11, 'ignored', 'grouped') FROM faces WHERE id <= 280;
    INSERT INTO cluster_vectors (cluster_id, cohesion) SELECT id, 0.5 + id / 100.0 FROM clusters WHERE id > 1"""
ALTERNATIVES = """
    INSERT INTO runners_up (face_id, person_id, probability) SELECT faces.id, people.id, 0.1 FROM faces, people;
    INSERT INTO lookalikes (cluster_id, other_cluster_id, probability)
        SELECT one.id, other.id, one.id % 2 / 2.0 FROM clusters AS one, clusters AS other WHERE one.id < other.id;
    INSERT INTO doubts (face_id, person_id, probability, likelier_person_id)
        SELECT face_id, person_id, 0.2, nullif(1, person_id) FROM confirmations;
    INSERT INTO regrouped_faces (regroup_id, face_id, person_id, cluster_id)
        SELECT 1, face_id, person_id, cluster_id FROM suggestions"""


@pytest.fixture(scope="module")
def both(tmp_path_factory):
    """A catalog with each kind of decision and many ties, and DuckDB attached to it."""
    with facestore.open(tmp_path_factory.mktemp("duckdb") / "library.db", create=True) as catalog:
        images = [face // 3 for face in range(300)]
        taken = [f"{2000 + image % 20}-01-01" if image % 7 else None for image in images]
        catalog.add_faces(vectors(300), images, taken=taken)
        catalog.record_images([{"path": "no faces"}])
        catalog.sql(DERIVED, write=True)
        for cluster, name in enumerate(["Uncle", "Émile", "aunt", "Cousin", "Hidden"], 1):
            catalog.name_cluster(cluster, name)
        catalog.confirm([298, 299], "Uncle")
        catalog.add_person("Uncle")
        catalog.hide("Hidden")
        catalog.set_birth_date("Cousin", "2005-01-01")
        catalog.reject([13, 30], "Émile")
        catalog.ignore([14, 300])
        catalog.mark_different(6, 7)
        catalog.mark_different(8, 2)
        catalog.sql(ALTERNATIVES, write=True)
        catalog.sql("UPDATE people SET cover_face_id = 299 WHERE id = 1", write=True)
        with duckdb.connect(config={"autoinstall_known_extensions": False}) as duck:
            duck.load_extension(
                str(files(scanner) / f"extensions/v{duckdb.__version__}/sqlite_scanner.duckdb_extension")
            )
            duck.execute(f"ATTACH '{catalog.path}' AS library (TYPE sqlite, READ_ONLY)")
            yield catalog, duck


@pytest.mark.parametrize("view", VIEWS)
def test_a_documented_view_has_the_same_rows_in_duckdb(both, view):
    catalog, duck = both
    query = f"SELECT * FROM {view}"
    expected, found = catalog.sql(query), duck.execute(f"USE library; {query}").fetchall()
    assert tuple(column[0] for column in duck.description) == expected.columns
    if view not in ORDERED:
        expected, found = (sorted(map(tuple, rows), key=repr) for rows in (expected, found))
    assert expected and found == [pytest.approx(tuple(row)) for row in expected]
