"""A confirmation is certain for its own face, and only evidence for others."""

import numpy as np
import pytest
from made_up import add, column, looks, people, shots

FACES = people()
SPARE = looks(1000)[500:]


def ids_of(person):
    return np.flatnonzero(FACES.truth == person) + 1


@pytest.fixture(params=["full", "quick"])
def regroup(request, catalog):
    """A regroup of either kind, on a household in which the first person is named."""
    add(catalog, FACES.vectors)
    catalog.confirm(ids_of(0)[:4], "Grandma")
    catalog.regroup()

    def run():
        assert catalog.regroup(quick=request.param == "quick").kind == request.param

    return run


def names(catalog, ids):
    return set(column(catalog, "name", ids))


def doubts(catalog):
    return {row.face_id: row for row in catalog.sql("SELECT * FROM doubtful_confirmations")}


def test_a_slip_on_a_stranger_names_no_other_face_and_becomes_a_question(catalog, regroup):
    slip, *others = ids_of(1)
    catalog.confirm(slip, "Grandma")
    regroup()
    assert names(catalog, others) == {None} and names(catalog, [slip]) == {"Grandma"}
    (cluster,) = set(column(catalog, "cluster_id", others))
    assert list(doubts(catalog)) == [slip] and doubts(catalog)[slip].probability < 0.5
    assert doubts(catalog)[slip].likelier_cluster_id == cluster
    assert catalog.sql("SELECT name FROM cluster_lookalikes WHERE cluster_id = ?", [cluster])[0].name == "Grandma"


def test_saying_it_again_or_of_a_few_faces_joins_a_childhood_to_an_adulthood(catalog, regroup):
    catalog.confirm([ids_of(1)[0], *ids_of(2)[:3]], "Grandma")
    regroup()
    assert names(catalog, ids_of(2)) == {"Grandma"} and names(catalog, ids_of(1)[1:]) == {None}
    catalog.confirm(ids_of(1)[0], "Grandma")
    regroup()
    assert names(catalog, ids_of(1)) == {"Grandma"} and not doubts(catalog)


def test_a_first_confirmation_names_its_cluster_until_later_ones_show_it_a_slip(catalog, regroup):
    catalog.confirm(ids_of(1)[0], "Aunt")
    regroup()
    assert names(catalog, ids_of(1)) == {"Aunt"} and not doubts(catalog)
    catalog.confirm(ids_of(2)[:3], "Aunt")
    regroup()
    assert names(catalog, ids_of(1)[1:]) == {None} and list(doubts(catalog)) == [ids_of(1)[0]]


@pytest.mark.parametrize("name", ["Aunt", "Nobody else"])
def test_a_face_moved_to_the_wrong_person_drags_none_along(catalog, regroup, name):
    catalog.confirm(ids_of(1)[:3], "Aunt")
    slip = ids_of(0)[10]
    catalog.confirm(slip, name)
    regroup()
    assert names(catalog, np.setdiff1d(ids_of(0), slip)) == {"Grandma"}
    assert doubts(catalog)[slip].likelier_person_id == catalog.person("Grandma").id


def fused_twins(catalog):
    """Two sets of ids in one cluster. Only a loose pin keeps the engine from telling them apart by itself."""
    twins = add(catalog, shots(SPARE[0] + 0.4 * SPARE[1:3].repeat(30, 0), 60, 2, 0.6)).reshape(2, 30)
    catalog.calibrate(pin=(20, -7, 0))
    catalog.regroup()
    assert len(set(column(catalog, "cluster_id", twins))) == 1
    return twins


def test_a_twin_named_inside_a_fused_cluster_gets_her_own_faces(catalog, regroup):
    elder, younger = fused_twins(catalog)
    catalog.confirm(elder[:3], "Elder")
    catalog.confirm(younger[0], "Younger")
    regroup()
    assert (names(catalog, elder), names(catalog, younger)) == ({"Elder"}, {"Younger"})


def test_the_frames_of_a_confirmed_face_stay_with_it_beside_a_lookalike(catalog, regroup):
    one, other = (add(catalog, shots(SPARE[0] + 0.35 * SPARE[twin], 8, twin, 0.15)) for twin in (1, 2))
    catalog.confirm(one[:4], "Elder")
    catalog.confirm(other[0], "Younger")
    regroup()
    assert (names(catalog, one), names(catalog, other)) == ({"Elder"}, {"Younger"})


def test_a_rejection_takes_along_the_faces_that_resemble_it_and_no_others(catalog, regroup):
    elder, younger = fused_twins(catalog)
    catalog.confirm(elder[:3], "Elder")
    regroup()
    catalog.reject(younger[:2], "Elder")
    catalog.reject(ids_of(0)[10], "Grandma")
    regroup()
    assert (names(catalog, elder), names(catalog, younger)) == ({"Elder"}, {None})
    assert names(catalog, np.setdiff1d(ids_of(0), ids_of(0)[10])) == {"Grandma"}


def test_many_rejections_outvote_a_few_wrong_confirmations(catalog, regroup):
    catalog.confirm(ids_of(1)[:3], "Grandma")
    regroup()
    catalog.reject(ids_of(1)[3:18], "Grandma")
    regroup()
    assert names(catalog, ids_of(1)[3:]) == {None} and set(doubts(catalog)) == set(ids_of(1)[:3])


def test_one_person_under_two_names_is_a_lookalike_and_no_face_goes_to_the_less_likely(catalog, regroup):
    catalog.confirm(ids_of(0)[4:8], "Granny")
    regroup()
    pair = """SELECT probability FROM lookalikes JOIN clusters AS one ON one.id = cluster_id
              JOIN clusters AS other ON other.id = other_cluster_id WHERE one.person_id <> other.person_id"""
    assert catalog.sql(pair)[0].probability > 0.5
    rows = [row for row in catalog.faces(status="suggested") if row.runner_up]
    assert rows and all(row.confidence >= row.runner_up_probability for row in rows)


def test_a_decision_changes_only_the_people_that_it_is_about(catalog, regroup):
    others = np.flatnonzero(FACES.truth > 1) + 1
    before = column(catalog, "cluster_id", others)
    catalog.reject(ids_of(1), "Grandma")
    catalog.confirm(ids_of(1)[0], "Aunt")
    regroup()
    assert (column(catalog, "cluster_id", others) == before).all()


def test_new_faces_of_an_ignored_person_are_ignored(catalog, regroup):
    catalog.ignore_cluster(column(catalog, "cluster_id", ids_of(2))[0])
    regroup()
    new = add(catalog, shots(looks(3)[2], 10, 2))
    regroup()
    assert set(column(catalog, "status", new)) == {"ignored"}


def test_an_ignored_person_returns_once_every_face_that_was_ignored_is_gone(catalog, regroup):
    catalog.ignore_cluster(column(catalog, "cluster_id", ids_of(2))[0])
    new = add(catalog, shots(looks(3)[2], 10, 2))
    regroup()
    catalog.remove_faces(ids_of(2)[1:])
    assert set(column(catalog, "status", new)) == {"ignored"}
    catalog.remove_faces(ids_of(2)[0])
    assert set(column(catalog, "status", new)) == {"grouped"}


@pytest.mark.parametrize("count", [1, 2, 12])
def test_split_finds_someone_who_was_merged_in(catalog, count):
    add(catalog, FACES.vectors)
    catalog.confirm([*ids_of(4), *ids_of(6)[:count]], "Aunt")
    assert catalog.split("Aunt").groups == [ids_of(4).tolist(), ids_of(6)[:count].tolist()]


def test_split_parts_twins_whom_the_scorer_takes_for_one(catalog):
    add(catalog, FACES.vectors)
    twins = fused_twins(catalog)
    assert sorted(catalog.split(cluster=column(catalog, "cluster_id", twins)[0]).groups) == twins.tolist()


def test_new_faces_of_twins_who_were_called_different_go_to_their_own_side(catalog):
    add(catalog, FACES.vectors)
    twins = fused_twins(catalog)
    marked = ", ".join(f"(1, {face}, {side + 1})" for side in (0, 1) for face in twins[side])
    catalog.sql("INSERT INTO marks (id, verdict) VALUES (1, 'different')", write=True)
    catalog.sql(f"INSERT INTO marked_faces (mark_id, face_id, side) VALUES {marked}", write=True)
    new = add(catalog, shots(SPARE[0] + 0.4 * SPARE[1:3].repeat(5, 0), 10, 3, 0.6)).reshape(2, 5)
    catalog.regroup()
    one, other = (set(column(catalog, "cluster_id", side)) for side in np.c_[twins, new])
    assert len(one) == len(other) == 1 and one != other


def test_a_name_given_to_later_faces_of_an_ignored_person_names_the_other_later_ones(catalog, regroup):
    catalog.ignore_cluster(column(catalog, "cluster_id", ids_of(2))[0])
    new = add(catalog, shots(looks(3)[2], 10, 2), names=["Aunt"] * 3 + [None] * 7)
    regroup()
    assert names(catalog, new) == {"Aunt"} and set(column(catalog, "status", ids_of(2))) == {"ignored"}
