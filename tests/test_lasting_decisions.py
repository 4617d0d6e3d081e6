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


def test_a_detached_face_that_is_named_later_stays_apart_after_a_change_of_model(catalog):
    embeddings = next(catalog.face_batches()).embeddings
    catalog.detach(13)
    catalog.confirm(13, "Her sister")
    catalog.change_model("second")
    catalog.set_embeddings(range(1, 31), embeddings, model="second")
    catalog.calibrate(pin=facestore.Calibration(16.2, -6.0))
    catalog.regroup()
    assert groups(catalog) == [ONE + TWIN[1:], [13], OTHER]


@pytest.mark.parametrize("discard", [False, True])
@pytest.mark.parametrize("how", ["detach", "apply_split"])
def test_parts_that_are_named_and_merged_lose_no_face(catalog, lasts, how, discard):
    catalog.detach(TWIN, "Her sister") if how == "detach" else catalog.apply_split(None, TWIN, "Her sister")
    if discard:
        catalog.undo(discard=True)
    lasts([ONE, TWIN, OTHER])
    catalog.name_cluster(catalog.face(1).cluster_id, "Grandma")
    catalog.merge("Her sister", "Grandma")
    lasts([ONE + TWIN, OTHER])
    assert catalog.info().rejections == 0


@pytest.mark.parametrize("quick", [False, True])
def test_new_faces_of_an_ignored_cluster_are_ignored_until_they_are_brought_back(catalog, quick):
    def statuses():
        shown = [row.status for row in catalog.faces(order="id")[22:]]
        catalog.regroup(quick=quick)
        assert [row.status for row in catalog.faces(order="id")[22:]] == shown and catalog.check().ok
        return shown

    catalog.ignore_cluster(2)
    new = catalog.add_faces(np.eye(3, 64)[2] + 0.05 * np.random.default_rng(1).standard_normal((9, 64)), range(30, 39))
    assert catalog.regroup(quick=quick).ignored == catalog.info().ignored == 17
    assert statuses() == ["ignored"] * 17 and len(catalog.clusters()) == 1
    catalog.unignore([23, *new[-2:]])
    assert statuses() == ["grouped", *["ignored"] * 14, "grouped", "grouped"]
    catalog.unignore_cluster(catalog.face(24).cluster_id)
    assert statuses() == ["grouped"] * 17 and groups(catalog) == [ONE + TWIN, OTHER + new]


def test_a_chosen_probability_is_kept_until_the_default_is_asked_for(catalog):
    def used(**options):
        catalog.regroup(**options)
        return catalog.sql("SELECT options ->> 'min_probability' FROM regroups ORDER BY id DESC")[0][0]

    default = used()
    catalog.regroup(min_probability=0.6, dry_run=True)
    assert [used(), used(min_probability=0.95), used(), used(quick=True)] == [default, 0.95, 0.95, 0.95]
    assert [used(min_probability="default"), used()] == [default, default]


def test_a_pin_outlasts_a_repair_of_the_calibration_and_split_works_after_it(catalog):
    outside(catalog.path, "UPDATE calibration SET parameters = 'spoilt'")
    assert catalog.check(repair=True).repaired
    assert sorted(map(sorted, catalog.split(cluster=1).groups)) == [ONE, TWIN]
    assert catalog.calibrate().pinned and catalog.calibrate().calibration == (16.2, -6.0, 0.0)
