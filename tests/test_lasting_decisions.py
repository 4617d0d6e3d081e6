"""A decision has the same effect after a regroup, full or quick, as it had at once."""

import numpy as np
import pytest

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
