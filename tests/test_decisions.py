import numpy as np
import pytest
from small_library import FIRST, LONER, SECOND, THIRD, shown, small_catalog
from stored import user_rows

from facestore import ConflictError, InputError, NotFoundError


@pytest.fixture
def catalog(tmp_path):
    with small_catalog(tmp_path / "library.db") as catalog:
        yield catalog
        assert catalog.check().problems == ()


def test_naming_a_cluster_confirms_a_few_faces_and_suggests_the_rest_at_once(catalog):
    assert "confirming 3 of 6 faces" in str(catalog.name_cluster(1, "Grandma"))
    assert shown(catalog, *FIRST) == ["confirmed Grandma"] * 3 + ["suggested Grandma"] * 3
    assert catalog.name_cluster(1, "Grandma").history_id is None
    catalog.reject(6, "Grandma")
    catalog.name_cluster(1, "Grandma", all_faces=True)
    assert shown(catalog, *FIRST) == ["confirmed Grandma"] * 5 + ["alone"]


def test_naming_a_named_cluster_moves_its_confirmations_only_when_told(catalog):
    catalog.name_cluster(1, "Grandma")
    with pytest.raises(ConflictError, match="confirmed as Grandma"):
        catalog.name_cluster(1, "Uncle")
    assert "last confirmation of Grandma" in str(catalog.name_cluster(1, "Uncle", all_faces=True))


def test_correcting_one_face_moves_no_other(catalog):
    catalog.name_cluster(1, "Grandma")
    catalog.confirm(np.array([1]), "Uncle")
    catalog.reject(np.int64(4), "Grandma")
    assert shown(catalog, 1, 2, 4, 5) == ["confirmed Uncle", "confirmed Grandma", "alone", "suggested Grandma"]
    assert catalog.clusters(person="Grandma")[0].size == 4


def test_a_cluster_loses_its_name_with_its_last_confirmation(catalog):
    catalog.confirm(1, "Grandma")
    assert shown(catalog, 2) == ["suggested Grandma"]
    assert "last confirmation of Grandma" in str(catalog.unconfirm(1))
    assert shown(catalog, 1, 2) == ["grouped", "grouped"]


def test_a_person_is_suggested_once_in_a_photograph_but_may_be_confirmed_twice(catalog):
    catalog.name_cluster(1, "Grandma")
    catalog.name_cluster(2, "Grandma")
    assert shown(catalog, 6, 10) == ["suggested Grandma", "alone"]
    catalog.confirm(10, "Grandma")
    assert shown(catalog, 6, 10) == ["alone", "confirmed Grandma"]
    catalog.confirm(6, "Grandma")
    assert shown(catalog, 6, 10) == ["confirmed Grandma"] * 2
    assert len(catalog.sql("SELECT * FROM person_photos WHERE path = '/photos/6.jpg'")) == 1


def test_nobody_is_suggested_before_their_birth_and_undated_photographs_stay_eligible(catalog):
    catalog.name_cluster(1, "Cousin")
    dates = {4: "2009-12-31T23:30:00-05:00", 5: "2010-01-01T00:10:00+02:00"}
    catalog.record_images({"path": f"/photos/{face}.jpg", "taken": taken} for face, taken in dates.items())
    catalog.set_birth_date("Cousin", "2010-01-01")
    assert shown(catalog, 4, 5, 6) == ["alone", "suggested Cousin", "suggested Cousin"]
    catalog.set_birth_date("Cousin", None)
    assert shown(catalog, 4) == ["suggested Cousin"]


def test_names_match_regardless_of_case_and_unicode_form(catalog):
    person = catalog.confirm(1, " Großtante Zo\u00eb ").person_id
    assert catalog.confirm(7, "GROSSTANTE  ZOE\u0308").person_id == person
    assert [row.name for row in catalog.people(search="ZO\u00cb")] == ["Großtante Zo\u00eb"]


def test_a_shared_name_is_an_error_that_lists_the_ids(catalog):
    catalog.confirm(1, "Uncle")
    second = catalog.add_person("uncle").person_id
    with pytest.raises(InputError, match="ids 1, 2"):
        catalog.confirm(7, "Uncle")
    assert catalog.confirm(7, second).person_id == second


def test_a_merge_carries_confirmations_suggestions_and_rejections(catalog):
    catalog.name_cluster(1, "Gran")
    catalog.name_cluster(3, "Grandma")
    catalog.reject(4, "Gran")
    assert catalog.merge("Gran", "gran").history_id is None
    catalog.merge("Gran", "Grandma")
    assert shown(catalog, 1, 4, 5, 11) == ["confirmed Grandma", "alone", "suggested Grandma", "confirmed Grandma"]
    assert catalog.sql("SELECT face_id, name FROM rejections JOIN people ON id = person_id") == [(4, "Grandma")]


def test_a_merge_that_would_have_to_drop_a_decision_is_refused(catalog):
    catalog.confirm(1, "Gran")
    catalog.confirm(7, "Grandma")
    catalog.reject(1, "Grandma")
    with pytest.raises(ConflictError, match="face 1 is confirmed as one of Gran and Grandma"):
        catalog.merge("Gran", "Grandma")


def test_a_split_confirms_no_face_that_was_not_shown_as_the_person(catalog):
    catalog.confirm([1, 7], "Grandma")
    assert shown(catalog, 10) == ["alone"]
    catalog.apply_split("Grandma", [6, 7, 8, 9], "Her sister")
    assert shown(catalog, 10) != ["confirmed Grandma"]


def test_a_split_shows_at_once_and_leaves_a_confirmation_on_each_side(catalog):
    catalog.confirm(1, "Grandma")
    catalog.apply_split("Grandma", [1, 2], "Her sister")
    assert shown(catalog, 1, 2) == ["confirmed Her sister", "suggested Her sister"]
    assert shown(catalog, 3, 6) == ["confirmed Grandma", "suggested Grandma"]


def test_a_detached_face_leaves_its_cluster_and_does_not_name_it(catalog):
    catalog.detach(1)
    assert shown(catalog, 1, 2) == ["alone", "grouped"]
    catalog.confirm(1, "Uncle")
    assert shown(catalog, 1, 2) == ["confirmed Uncle", "grouped"]
    catalog.name_cluster(1, "Grandma")
    catalog.confirm(1, "Grandma")
    assert shown(catalog, 1, 6) == ["confirmed Grandma", "suggested Grandma"]
    assert catalog.sql("SELECT * FROM marks") == []


def test_clusters_marked_the_same_show_as_one_or_take_the_name(catalog):
    catalog.mark_different(1, 3)
    catalog.mark_same(3, 1)
    assert [(row.id, row.size) for row in catalog.clusters()] == [(1, 8), (2, 4)]
    assert catalog.sql("SELECT verdict FROM marks") == [("same",)]
    catalog.name_cluster(2, "Uncle")
    catalog.mark_same(1, 2)
    assert shown(catalog, *THIRD) == ["suggested Uncle"] * 2


def test_ignoring_a_cluster_spares_its_confirmed_faces(catalog):
    catalog.confirm(7, "Uncle")
    catalog.ignore_cluster(2)
    assert shown(catalog, *SECOND) == ["confirmed Uncle", "ignored", "ignored", "ignored"]
    catalog.unignore(8)
    catalog.confirm(9, "Cousin")
    assert shown(catalog, 8, 9) == ["suggested Uncle", "confirmed Cousin"]


def test_a_hidden_person_keeps_their_faces_out_of_the_listings(catalog):
    catalog.name_cluster(1, "Neighbour")
    catalog.hide("Neighbour")
    assert catalog.people() == catalog.clusters(named=True) == catalog.sql("SELECT * FROM uncertain_suggestions") == []
    assert [row.id for row in catalog.clusters()] == [2, 3]
    assert catalog.people(hidden=True) == [catalog.person("Neighbour")]
    assert catalog.person("Neighbour").faces == 6


def test_deleting_a_person_leaves_their_faces_grouped(catalog):
    catalog.name_cluster(1, "Neighbour")
    catalog.delete_person("Neighbour")
    assert shown(catalog, *FIRST) == ["grouped"] * 6


@pytest.mark.parametrize(
    ("action", "arguments", "error", "message"),
    [
        ("confirm", ([1, 99], "Cousin"), NotFoundError, "no face has the id 99"),
        ("confirm", ([1.5], "Cousin"), InputError, "whole number"),
        ("confirm", ("12", "Cousin"), InputError, "whole number"),
        ("confirm", (np.array([True, False]), "Cousin"), InputError, "whole number"),
        ("confirm", (1, "  "), InputError, "1 to 200 characters"),
        ("confirm", (1, 99), NotFoundError, "no person has the id 99"),
        ("reject", (1, "Nobody"), NotFoundError, "no person is named Nobody"),
        ("name_cluster", (99, "Cousin"), NotFoundError, "no cluster"),
        ("detach", (LONER,), ConflictError, "in no unnamed cluster"),
        ("detach", (THIRD,), InputError, "leave nothing"),
        ("mark_different", (2, 2), InputError, "itself"),
        ("apply_split", ("Grandma", [1, 7], "Cousin"), ConflictError, "face 7 does not belong"),
        ("apply_split", ("Grandma", FIRST, "Cousin"), InputError, "leaves some"),
        ("set_birth_date", ("Grandma", "21/03/1950"), InputError, "ISO 8601"),
    ],
)
def test_a_decision_that_makes_no_sense_names_the_cause_and_changes_nothing(catalog, action, arguments, error, message):
    catalog.name_cluster(1, "Grandma")
    before = user_rows(catalog)
    with pytest.raises(error, match=message):
        getattr(catalog, action)(*arguments)
    assert user_rows(catalog) == before
