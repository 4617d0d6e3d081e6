import numpy as np
import pytest
from sharing import outside
from small_library import FIRST, LONER, SECOND, THIRD, shown, small_catalog, vectors
from stored import user_rows

import facestore
from facestore import ConflictError, InputError, NotFoundError
from facestore.catalog import lookup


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


def test_a_lone_confirmation_names_a_second_cluster_only_with_two_more(catalog):
    catalog.name_cluster(1, "Grandma")
    for face in 7, 8:
        catalog.confirm(face, "Grandma")
        assert shown(catalog, face, 9) == ["confirmed Grandma", "grouped"]
    catalog.confirm(10, "Grandma")
    assert shown(catalog, 9) == ["suggested Grandma"]


def test_naming_a_cluster_names_it_however_few_of_its_faces_can_be_confirmed(catalog):
    catalog.name_cluster(1, "Grandma")
    catalog.reject(12, "Grandma")
    assert "1 other face, now alone: face 12" in str(catalog.name_cluster(3, "Grandma"))
    assert catalog.person("Grandma").clusters == 2


def test_repeating_a_doubted_confirmation_affirms_it_until_it_changes(catalog):
    catalog.name_cluster(1, "Grandma")
    catalog.confirm(7, "Grandma")
    assert catalog.confirm(7, "Grandma").history_id is None
    outside(catalog.path, "INSERT INTO doubts VALUES (7, 1, 0.1, NULL, 2)")
    assert catalog.confirm(7, "Grandma").history_id
    assert catalog.sql("SELECT * FROM doubtful_confirmations") == [] and shown(catalog, 8) == ["suggested Grandma"]
    catalog.undo()
    assert len(catalog.sql("SELECT * FROM doubtful_confirmations")) == 1 and shown(catalog, 8) == ["grouped"]
    catalog.confirm(7, "Grandma")
    catalog.merge("Grandma", catalog.add_person("Nan").person_id)
    assert catalog.sql("SELECT * FROM affirmations") == [(7, 2)]
    catalog.confirm(7, "Uncle")
    assert catalog.sql("SELECT * FROM affirmations") == []


def test_naming_a_cluster_confirms_faces_that_span_it_and_no_two_copies(tmp_path):
    child, adult = vectors(2, seed=1, dimension=64)
    noise = 0.6 * vectors(16, seed=2, dimension=64)
    embeddings = [child + noise[0] + 0.01 * noise[copy] for copy in range(6)] + [
        *child + noise[1:8],
        *adult + noise[8:],
    ]
    with facestore.open(tmp_path / "copies.db", create=True) as catalog:
        catalog.add_faces(embeddings, range(21))
        rows = "INSERT INTO suggestions (face_id, cluster_id, confidence) SELECT id, 1, 1 - id / 1e4 FROM faces"
        outside(catalog.path, f"INSERT INTO clusters (id) VALUES (1); {rows}")
        catalog.name_cluster(1, "Cousin")
        first, second, third = (row.face_id for row in catalog.faces(status="confirmed", order="id"))
    assert first <= 13 and second > 6 and third > 13


def test_a_rejection_after_a_move_is_the_users_own_and_outlasts_naming_the_cluster(catalog):
    catalog.detach([1], "Uncle")
    assert catalog.info().rejections == 0 and catalog.reject(5, "Uncle").history_id
    assert "overrules an earlier detaching: face 1" in str(catalog.name_cluster(1, "Uncle", all_faces=True))
    assert shown(catalog, 1, 4, 5) == ["confirmed Uncle", "confirmed Uncle", "alone"]


def test_a_merge_ends_what_a_split_inferred_and_keeps_the_users_rejection(catalog):
    catalog.confirm([1, 2], "Grandma")
    catalog.apply_split("Grandma", [2, 5, 6], "Aunt")
    catalog.confirm(5, "Grandma")
    assert "overrules an earlier confirmation: face 5" in str(catalog.reject(5, "Grandma"))
    catalog.merge("Aunt", "Grandma")
    assert shown(catalog, 5, 6) == ["alone", "suggested Grandma"]
    assert catalog.sql("SELECT face_id FROM rejections") == [(5,)] and catalog.sql("SELECT * FROM marks") == []


def test_a_merge_says_which_faces_it_costs(catalog):
    catalog.name_cluster(1, "Gran")
    catalog.name_cluster(3, "Grandma")
    catalog.reject(4, "Grandma")
    assert "1 other face, now alone: face 4." in str(catalog.merge("Gran", "Grandma"))


@pytest.mark.parametrize(("into", "merged"), [("Grandma", "Cousin"), ("Cousin", "Grandma")])
def test_splitting_merged_people_gives_back_what_each_had(catalog, into, merged):
    catalog.record_images({"path": f"/photos/{face}.jpg", "taken": "1990-01-01"} for face in (4, 5))
    catalog.name_cluster(1, "Grandma")
    catalog.name_cluster(3, "Cousin")
    catalog.set_birth_date("Cousin", "2010-01-01")
    catalog.reject([6, 7], "Cousin")
    catalog.reject([7, 8], "Grandma")

    def state():
        rejections = catalog.sql("SELECT name, face_id FROM rejections JOIN people ON id = person_id ORDER BY 1, 2")
        return rejections, [(row.name, row.born) for row in catalog.people()], shown(catalog, *FIRST, *THIRD)

    before = state()
    catalog.merge(merged, into)
    assert catalog.person(into).faces == 5
    outside(catalog.path, "DELETE FROM history")
    catalog.apply_split(into, [row.face_id for row in catalog.faces(cluster=1 if merged == "Grandma" else 3)], merged)
    assert state() == before


def test_a_split_that_parts_no_merged_people_takes_nothing_along(catalog):
    catalog.name_cluster(1, "Gran")
    catalog.set_birth_date("Gran", "1950-03-21")
    catalog.reject(7, "Gran")
    catalog.name_cluster(3, "Grandma")
    catalog.merge("Gran", "Grandma")
    catalog.apply_split("Grandma", [3, 4], "Aunt")
    assert (catalog.person("Grandma").born, catalog.person("Aunt").born) == ("1950-03-21", None)
    assert catalog.sql("SELECT name FROM rejections JOIN people ON id = person_id") == [("Grandma",)]


@pytest.mark.parametrize("order", [(1, 2), (2, 1)])
def test_a_mark_against_a_named_cluster_holds_against_the_person(catalog, order):
    catalog.name_cluster(1, "Grandma")
    catalog.name_cluster(3, "Grandma")
    catalog.mark_different(*order)
    assert catalog.mark_different(*order).history_id is None
    catalog.remove_faces(FIRST)
    assert [row.face_id for row in catalog.sql("SELECT face_id FROM ruled_out WHERE face_id < 11")] == SECOND
    assert "overrules an earlier mark of different people" in str(catalog.mark_same(2, 3))
    assert catalog.person("Grandma").faces == 6


def test_one_stray_face_leaves_a_mark_and_the_rest_of_it_stands(catalog):
    catalog.mark_different(1, 2)
    catalog.confirm([11, 12], "Uncle")
    catalog.confirm(5, "Uncle")
    catalog.name_cluster(2, "Uncle")
    ruled_out = catalog.sql("SELECT face_id FROM ruled_out WHERE face_id < 7")
    assert [row.face_id for row in ruled_out] == [1, 2, 3, 4, 6]


def test_an_ignored_cluster_is_not_listed_and_comes_back_whole_or_by_name(catalog):
    catalog.ignore_cluster(2)
    assert [row.id for row in catalog.clusters()] == [1, 3]
    assert {row.cluster_id for row in catalog.faces(status="ignored")} == {2}
    assert (catalog.info().ignored, catalog.info().clusters) == (4, 2)
    assert "4 faces of cluster 2" in str(catalog.unignore_cluster(2))
    assert shown(catalog, *SECOND) == ["grouped"] * 4
    catalog.undo()
    assert "overrules an earlier decision to ignore" in str(catalog.name_cluster(2, "Neighbour"))
    assert catalog.person("Neighbour").faces == 4


@pytest.mark.parametrize("back", [("undo",), ("unignore_cluster", 1)], ids=str)
@pytest.mark.parametrize("face", [1, 6])
def test_a_detached_face_stays_out_of_a_cluster_that_is_ignored_and_brought_back(catalog, face, back):
    catalog.detach(face)
    before = shown(catalog, *FIRST)
    catalog.ignore_cluster(1)
    assert shown(catalog, face) == ["alone"] and catalog.check().ok
    getattr(catalog, back[0])(*back[1:])
    assert shown(catalog, *FIRST) == before


def test_a_chosen_cover_counts_while_the_face_is_the_persons(catalog):
    catalog.name_cluster(1, "Grandma")
    with pytest.raises(ConflictError, match="face 7 does not belong to Grandma"):
        catalog.set_cover("Grandma", 7)
    for lose in (
        lambda face: catalog.confirm(face, "Uncle"),
        catalog.remove_faces,
        lambda _: catalog.set_cover(1, None),
    ):
        face = catalog.faces("Grandma", status="suggested")[0].face_id
        catalog.set_cover("Grandma", face)
        assert (catalog.person("Grandma").cover_face_id, shown(catalog, face)) == (face, ["confirmed Grandma"])
        lose(face)
        assert catalog.person("Grandma").cover_face_id == 1
    while catalog.history():
        catalog.undo()


def test_a_name_is_found_without_folding_every_other_and_whoever_wrote_it(catalog, monkeypatch):
    outside(catalog.path, "INSERT INTO people (name) SELECT 'Zo\u00eb ' || id FROM faces")
    assert catalog.person("ZO\u00cb  2").id == catalog.confirm(1, "zo\u00eb 2").person_id == 2
    outside(catalog.path, "UPDATE people SET name = '\u00c9mile' WHERE id = 3; DELETE FROM people WHERE id = 4")
    folded, fold = [], lookup.fold
    monkeypatch.setattr(lookup, "fold", lambda name: folded.append(name) or fold(name))
    assert catalog.confirm(7, "\u00e9mile").person_id == 3
    assert len(folded) == 2
    assert catalog.confirm(8, "Zo\u00eb 3").person_id == 14


@pytest.mark.parametrize("decide", [("detach",), ("apply_split", None)], ids=str)
def test_parting_twice_the_faces_takes_sqlite_twice_the_steps(tmp_path, decide):
    steps = {}
    for count in 200, 400:
        with facestore.open(tmp_path / f"{count}.db", create=True) as catalog:
            catalog.add_faces(vectors(count), range(count))
            rows = "INSERT INTO suggestions (face_id, cluster_id, confidence) SELECT id, 1, 0.9 FROM faces"
            outside(catalog.path, f"INSERT INTO clusters (id) VALUES (1); {rows}")
            ticks = steps[count] = []
            with catalog._file.connected() as db:
                db.set_progress_handler(lambda ticks=ticks: bool(ticks.append(1)), 100)
            getattr(catalog, decide[0])(*decide[1:], range(1, count // 2), "Uncle")
            catalog.merge(catalog.name_cluster(1, "Cousin", all_faces=True).person_id, "Uncle")
    assert len(steps[400]) < 2.2 * len(steps[200])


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
