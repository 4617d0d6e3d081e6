"""A decision has the same effect after a regroup, full or quick, as it had at once."""

import numpy as np
import pytest
from sharing import outside

import facestore

ONE, TWIN, OTHER = list(range(1, 13)), list(range(13, 23)), list(range(23, 31))
"""Three people's faces. The first two look so alike that they form one cluster."""


@pytest.fixture
def catalog(tmp_path):
    random = np.random.default_rng(0)
    centres = np.eye(3, 64)
    centres[1] = 0.7 * centres[0] + np.sqrt(0.51) * centres[1]
    embeddings = np.repeat(centres, [12, 10, 8], axis=0) + 0.05 * random.standard_normal((30, 64))
    with facestore.open(tmp_path / "library.db", create=True) as catalog:
        catalog.add_faces(embeddings, range(30))
        catalog.calibrate(pin=facestore.Calibration(16.2, -6.0))
        catalog.regroup()
        assert groups(catalog) == [ONE + TWIN, OTHER]
        yield catalog


@pytest.fixture(params=[False, True], ids=["full", "quick"])
def lasts(request, catalog):
    def check(expected):
        assert groups(catalog) == expected
        catalog.regroup(quick=request.param)
        assert groups(catalog) == expected

    return check


def groups(catalog):
    query = """SELECT group_concat(face_id) FROM face_identities WHERE status <> 'alone'
               GROUP BY coalesce(person_id, -cluster_id)"""
    return sorted(sorted(map(int, row[0].split(","))) for row in catalog.sql(query))


def test_a_rejection_takes_out_that_face_alone(catalog, lasts):
    catalog.confirm(1, "Grandma")
    catalog.reject(13, "Grandma")
    lasts([ONE + TWIN[1:], OTHER])


def test_detaching_takes_out_that_face_alone(catalog, lasts):
    catalog.detach(13)
    lasts([ONE + TWIN[1:], OTHER])


def test_an_applied_split_lasts_and_so_does_undoing_it(catalog, lasts):
    catalog.confirm(1, "Grandma")
    catalog.apply_split("Grandma", TWIN, "Her sister")
    lasts([ONE, TWIN, OTHER])
    catalog.undo()
    lasts([ONE + TWIN, OTHER])


def test_a_split_of_an_unnamed_cluster_names_one_side_and_takes_one_undo(catalog, lasts):
    catalog.apply_split(None, TWIN, "Her sister")
    assert (catalog.person("Her sister").confirmed, len(catalog.faces(status="grouped"))) == (3, len(ONE + OTHER))
    lasts([ONE, TWIN, OTHER])
    catalog.undo()
    assert catalog.people() == catalog.history() == []
    lasts([ONE + TWIN, OTHER])


def test_faces_detached_as_someone_do_not_name_the_cluster_that_they_leave(catalog, lasts):
    catalog.detach(TWIN, "Her sister")
    lasts([ONE, TWIN, OTHER])
    assert catalog.person("Her sister").confirmed == len(TWIN) and len(catalog.history()) == 1
    catalog.name_cluster(catalog.faces(image=0)[0].cluster_id, "Her sister")
    lasts([ONE + TWIN, OTHER])


def test_a_detached_face_that_is_named_later_does_not_name_the_cluster_that_it_left(catalog, lasts):
    catalog.detach(13)
    catalog.confirm(13, "Her sister")
    for _ in range(2):
        lasts([ONE + TWIN[1:], [13], OTHER])


def test_a_split_that_the_vectors_do_not_favour_never_gives_a_face_back(catalog):
    catalog.confirm(1, "Grandma")
    catalog.apply_split("Grandma", moved := TWIN + ONE[-4:], "Her sister")
    catalog.regroup()
    assert not {row.face_id for row in catalog.faces("Grandma")} & set(moved)
    catalog.confirm(moved, "Her sister")
    catalog.merge("Her sister", "Grandma")
    assert catalog.info().rejections == 0


def test_a_split_can_be_split_back(catalog, lasts):
    catalog.confirm(1, "Grandma")
    catalog.apply_split("Grandma", TWIN + ONE[-4:], "Her sister")
    catalog.apply_split("Her sister", ONE[-4:], "Grandma")
    lasts([ONE, TWIN, OTHER])


@pytest.mark.parametrize("lose", ["remove_faces", "ignore"])
def test_a_detached_face_stays_out_when_the_surest_faces_of_its_cluster_go(catalog, lose):
    catalog.detach(13)
    getattr(catalog, lose)([row.face_id for row in catalog.faces(cluster=1, limit=6)])
    catalog.regroup()
    assert not catalog.faces(status="grouped", image=12)
    while catalog.history():
        catalog.undo()
    assert catalog.sql("SELECT * FROM marks") == []


def test_clusters_marked_the_same_stay_one_when_another_program_deletes_their_surest_faces(catalog, lasts):
    surest = [row.face_id for cluster in (1, 2) for row in catalog.faces(cluster=cluster, limit=3)]
    catalog.mark_same(1, 2)
    outside(catalog.path, f"DELETE FROM faces WHERE id IN {tuple(surest)}")
    lasts([[face for face in ONE + TWIN + OTHER if face not in surest]])


def test_clusters_marked_the_same_stay_one_until_that_is_undone(catalog, lasts):
    catalog.mark_same(1, 2)
    lasts([ONE + TWIN + OTHER])
    catalog.undo()
    lasts([ONE + TWIN, OTHER])


def test_clusters_marked_different_stay_two_at_any_probability(catalog):
    catalog.mark_different(1, 2)
    catalog.calibrate(pin=facestore.Calibration(16.2, 6.0))
    catalog.regroup()
    assert groups(catalog) == [ONE + TWIN, OTHER]
