from functools import partial
from itertools import product

import pytest
from small_library import small_catalog

from facestore import InputError, NotFoundError
from facestore.records import STATUSES


@pytest.fixture
def catalog(tmp_path):
    with small_catalog(tmp_path / "library.db") as catalog:
        catalog.name_cluster(1, "Grandma")
        catalog.confirm(7, "Uncle")
        catalog.sql(
            """INSERT INTO runners_up VALUES (5, 2, 0.2), (6, 2, 0.3), (11, 1, 0.4);
               INSERT INTO lookalikes VALUES (1, 3, 0.6), (2, 3, 0.7), (1, 2, 0.9)""",
            write=True,
        )
        yield catalog


def test_people_and_clusters_come_largest_first_with_a_cover(catalog):
    assert catalog.people() == [(1, "Grandma", 6, 3, 3, 1, None, 0, 1), (2, "Uncle", 4, 1, 3, 1, None, 0, 7)]
    assert catalog.clusters(offset=1) == [(2, 2, "Uncle", 4, 7), (3, None, None, 2, 11)]
    assert [row.id for row in catalog.clusters(named=False)] == [3]


def test_faces_are_filtered_ordered_and_paged(catalog):
    assert [row.face_id for row in catalog.faces("Grandma", order="uncertain", limit=2, offset=1)] == [5, 4]
    assert [row.name for row in catalog.faces(image="/photos/6.jpg")] == ["Grandma", "Uncle"]
    assert [(row.face_id, row.cluster_id, row.confidence) for row in catalog.faces(status="alone")] == [(13, None, 0)]
    assert catalog.faces(cluster=3)[0][-3:] == (1, "Grandma", 0.4)
    for wrong in {"order": "size"}, {"status": "named"}, {"limit": -1}:
        with pytest.raises(InputError):
            catalog.faces(**wrong)
    with pytest.raises(NotFoundError):
        catalog.faces(image="/nowhere.jpg")


def test_info_counts_every_face_once(catalog):
    catalog.ignore(12)
    info = catalog.info()
    assert (info.faces, info.confirmed, info.suggested, info.grouped, info.alone, info.ignored) == (13, 4, 6, 1, 1, 1)


def test_the_views_say_who_is_in_a_photograph_and_with_whom(catalog):
    assert catalog.sql("SELECT faces, names FROM photo_people WHERE path = '/photos/6.jpg'") == [(2, "Grandma, Uncle")]
    assert catalog.sql("SELECT name, other_name, photos FROM companions") == [
        ("Grandma", "Uncle", 1),
        ("Uncle", "Grandma", 1),
    ]


def test_a_runner_up_that_a_decision_rules_out_is_not_shown(catalog):
    query = "SELECT face_id, runner_up FROM uncertain_suggestions WHERE name = 'Grandma'"
    assert catalog.sql(query) == [(6, "Uncle"), (5, "Uncle"), (4, None)]
    catalog.reject(5, "Uncle")
    catalog.confirm(10, "Uncle")
    assert catalog.sql(query) == [(6, None), (5, None), (4, None)]


def test_a_lookalike_pair_goes_once_it_is_answered(catalog):
    query = "SELECT cluster_id, other_cluster_id, name FROM cluster_lookalikes"
    assert catalog.sql(query) == [(3, 2, "Uncle"), (3, 1, "Grandma")]
    catalog.mark_different(2, 3)
    assert catalog.sql(query) == [(3, 1, "Grandma")]
    catalog.reject([11, 12], "Grandma")
    assert catalog.sql(query) == []
    catalog.delete_person("Grandma")
    catalog.delete_person("Uncle")
    assert catalog.sql(query) == [(1, 2, None), (1, 3, None)]


def test_every_page_of_faces_is_a_slice_of_the_whole_listing(catalog):
    catalog.reject(5, "Grandma")
    catalog.ignore(8)
    catalog.ignore_cluster(3)
    catalog.add_faces(None, ["later.jpg", "last.jpg"])
    catalog.sql(
        """INSERT INTO suggestions VALUES (14, 3, NULL, 0.5, 'ignored');
           INSERT INTO clusters (id) VALUES (4); INSERT INTO suggestions VALUES (15, 4, NULL, 1, 'grouped')""",
        write=True,
    )
    assert {row.status for row in catalog.faces()} == set(STATUSES)
    for person, status, order in product([None, "Grandma"], [None, *STATUSES], ["id", "best", "uncertain"]):
        listing = partial(catalog.faces, person, status=status, order=order)
        for limit, offset in (0, 0), (2, 0), (2, 1), (3, 6), (2**63 - 1, 2):
            assert listing(limit=limit, offset=offset) == listing()[offset:][:limit]


def test_photos_need_everyone_asked_for_and_take_the_lowest_confidence(catalog):
    for people in ["Grandma", "Uncle"], ["Uncle", "Grandma"]:
        assert [(row.path, row.confidence) for row in catalog.photos(people)] == [("/photos/6.jpg", 0.9)]
    assert catalog.photos(["Grandma", "Uncle"], min_confidence=0.92) == []
    assert [row.image_id for row in catalog.photos("Uncle", without="Grandma")] == [7, 8, 9]
    assert [row.path for row in catalog.photos(without=["Uncle", "Grandma"])] == [
        f"/photos/{n}.jpg" for n in (11, 12, 13)
    ]


def steps(catalog, work):
    """How many hundreds of instructions SQLite runs for a query, or for a function."""
    ticks = []
    with catalog._file.reading() as db:
        db.set_progress_handler(lambda: bool(ticks.append(1)), 100)
        work() if callable(work) else db.execute(work).fetchall()
        db.set_progress_handler(None)
    return len(ticks)


def test_a_page_of_faces_or_a_small_persons_photos_do_not_read_all_of_a_large_person(catalog):
    calls = [
        partial(catalog.faces, "Grandma", limit=3),
        partial(catalog.faces, "Grandma", order="uncertain", limit=3),
        partial(catalog.faces, status="alone", limit=1),
        partial(catalog.photos, "Uncle", without="Grandma"),
        partial(catalog.photos, ["Uncle", "Grandma"]),
    ]
    catalog.add_faces(None, range(2000))
    query = "INSERT INTO suggestions SELECT id, 1, 1, id / 5000.0, 'suggested' FROM faces WHERE id > 13"
    catalog.sql(query, write=True)
    whole = steps(catalog, "SELECT * FROM person_photos WHERE person_id = 1")
    assert max(steps(catalog, call) for call in calls) < whole / 3


def test_one_person_or_photograph_costs_the_same_in_a_larger_library(catalog):
    views = [row.name for row in catalog.sql("SELECT name FROM sqlite_master WHERE type = 'view'")]
    conditions = {"person_id": "1", "name": "'Grandma'", "image_id": "6", "path": "'/photos/6.jpg'"}
    queries = [
        f"SELECT * FROM {view} WHERE {column} = {conditions[column]}"
        for view in views
        if not view.startswith(("routine_", "ruled_out", "marked_", "naming_rules", "suggestion_rules"))
        for column in catalog.sql(f"SELECT * FROM {view} LIMIT 0").columns
        if column in conditions
    ]
    before = [steps(catalog, query) for query in queries]
    catalog.sql(
        """CREATE TABLE more AS WITH RECURSIVE n(id) AS (SELECT 100 UNION ALL SELECT id + 1 FROM n LIMIT 1000)
               SELECT id FROM n;
           INSERT INTO images (id, path) SELECT id, id FROM more;
           INSERT INTO faces (id, image_id) SELECT id, id FROM more;
           INSERT INTO people (id, name) SELECT id, id FROM more WHERE id % 4 = 0;
           INSERT INTO clusters (id) SELECT id FROM more WHERE id % 2 = 0;
           INSERT INTO suggestions (face_id, cluster_id, confidence) SELECT id, id / 2 * 2, 0.9 FROM more;
           INSERT INTO confirmations SELECT id, id FROM more WHERE id % 4 = 0;
           INSERT INTO runners_up SELECT id, 100, 0.1 FROM more;
           INSERT INTO lookalikes SELECT id, id + 2, 0.5 FROM more WHERE id % 4 = 0""",
        write=True,
    )
    assert len(queries) > 20
    assert [query for query, old in zip(queries, before, strict=True) if steps(catalog, query) > old + 3] == []


def test_a_clusters_summary_counts_only_the_faces_that_it_shows(catalog):
    catalog.record_images({"path": f"/photos/{face}.jpg", "taken": f"201{face}-01-01"} for face in (2, 4, 6))
    catalog.reject(6, "Grandma")
    catalog.sql("INSERT INTO cluster_vectors (cluster_id, cohesion) VALUES (1, 0.7)", write=True)
    query = "SELECT cohesion, mean_confidence, photos, first_taken, last_taken FROM cluster_summaries"
    mean = sum(face.confidence for face in catalog.faces(cluster=1)) / 5
    assert catalog.sql(query)[::2] == [
        (0.7, pytest.approx(mean), 5, "2012-01-01", "2014-01-01"),
        (None, pytest.approx(0.885), 2, None, None),
    ]


def test_listing_clusters_does_not_count_a_cluster_once_for_each_of_its_faces(catalog):
    catalog.add_faces(None, range(1000))
    catalog.sql(
        "INSERT INTO suggestions (face_id, cluster_id, confidence) SELECT id, 3, 1 FROM faces WHERE id > 13", write=True
    )
    query = "SELECT cluster_id, size FROM cluster_summaries ORDER BY size DESC, cluster_id LIMIT 50"
    assert steps(catalog, query) < 1000
