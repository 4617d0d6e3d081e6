"""Regroup, calibrate, split and tune through the public object."""

import subprocess
import sys

import numpy as np
import pytest
from oracle import unit

import facestore

PEOPLE, EACH, STRANGERS = 20, 20, 200
USERS_TABLES = [
    "images",
    "faces",
    "vectors",
    "people",
    "confirmations",
    "rejections",
    "ignored_faces",
    "marks",
    "marked_faces",
]
CENTRES = unit(np.random.default_rng(0).normal(size=(PEOPLE + 5, 128)))


def faces_of(who, seed=1, noise=0.6):
    """Vectors for some people; a negative one is a stranger."""
    rng, who = np.random.default_rng(seed), np.asarray(who)
    return unit((who >= 0)[:, None] * CENTRES[who] + noise * unit(rng.normal(size=(len(who), 128))))


@pytest.fixture
def catalog(tmp_path):
    """Person p has the face ids `ids_of(p)`, and face f is alone in photograph f.jpg."""
    who = np.r_[np.repeat(np.arange(PEOPLE), EACH), np.full(STRANGERS, -1)]
    with facestore.open(tmp_path / "library.db", create=True) as catalog:
        catalog.add_faces(faces_of(who), images=[f"{face + 1}.jpg" for face in range(len(who))])
        yield catalog


@pytest.fixture(params=["full", "quick"])
def regroup(request, catalog):
    """A regroup of either kind, on a catalog that has had one."""
    catalog.regroup()

    def run():
        report = catalog.regroup(quick=request.param == "quick")
        assert report.kind == request.param

    return run


def ids_of(person):
    return list(range(person * EACH + 1, (person + 1) * EACH + 1))


def shown(catalog):
    return {row.face_id: row for row in catalog.sql("SELECT * FROM face_identities")}


def named(catalog, name):
    return sorted(row.face_id for row in shown(catalog).values() if row.name == name)


def partition(catalog):
    query = "SELECT min(face_id), count(*), sum(face_id) FROM suggestions GROUP BY cluster_id ORDER BY 1"
    return [tuple(row) for row in catalog.sql(query)]


def test_people_are_grouped_and_strangers_stay_alone(catalog):
    report = catalog.regroup()
    assert partition(catalog) == [(ids_of(p)[0], EACH, sum(ids_of(p))) for p in range(PEOPLE)]
    assert (report.faces, report.clusters, report.grouped, report.alone) == (600, PEOPLE, PEOPLE * EACH, STRANGERS)
    assert "600 faces, 20 clusters" in str(report)


def test_one_confirmation_names_the_rest_and_the_users_tables_stay_identical(catalog, regroup):
    catalog.confirm([1], "Grandma")
    catalog.reject([2], "Grandma")
    catalog.ignore([3])
    before = [catalog.sql(f"SELECT * FROM {table}") for table in USERS_TABLES]
    regroup()
    assert [catalog.sql(f"SELECT * FROM {table}") for table in USERS_TABLES] == before
    assert named(catalog, "Grandma") == [1, *ids_of(0)[3:]]
    assert [shown(catalog)[face].status for face in (1, 2, 3, 4)] == ["confirmed", "alone", "ignored", "suggested"]


def test_a_rejected_face_is_free_for_the_next_best_person(catalog, regroup):
    (face,) = catalog.add_faces([1.1 * CENTRES[0] + CENTRES[1]], images=["between.jpg"])
    catalog.confirm([1], "Grandma")
    catalog.confirm([21], "Aunt")
    regroup()
    assert shown(catalog)[face].name == "Grandma"
    catalog.reject([face], "Grandma")
    regroup()
    assert shown(catalog)[face].name == "Aunt"
    assert named(catalog, "Grandma") == ids_of(0)


def test_rejecting_most_of_a_cluster_leaves_the_rest_with_the_person(catalog, regroup):
    catalog.confirm([1], "Grandma")
    catalog.reject(ids_of(0)[5:], "Grandma")
    regroup()
    assert named(catalog, "Grandma") == ids_of(0)[:5]


def test_a_fused_cluster_comes_apart_when_a_second_person_is_confirmed_in_it(catalog, regroup):
    catalog.mark_same(shown(catalog)[1].cluster_id, shown(catalog)[21].cluster_id)
    regroup()
    catalog.confirm([1], "Grandma")
    catalog.confirm([21], "Aunt")
    regroup()
    assert (named(catalog, "Grandma"), named(catalog, "Aunt")) == (ids_of(0), ids_of(1))


def test_a_person_with_two_clusters_is_suggested_once_in_a_photograph(catalog, regroup):
    catalog.confirm([1, 21], "Grandma")
    worse, better = catalog.add_faces(np.r_[faces_of([0], noise=0.7), faces_of([1], 2, 0.3)], images=["both.jpg"] * 2)
    regroup()
    assert [shown(catalog)[face].name for face in (worse, better)] == [None, "Grandma"]
    catalog.confirm([worse], "Grandma")
    regroup()
    assert [shown(catalog)[face].name for face in (worse, better)] == ["Grandma", None]


def test_a_person_confirmed_on_a_face_with_no_vector_is_not_suggested_beside_it(catalog, regroup):
    catalog.confirm([1], "Grandma")
    catalog.add_faces(None, images=["2.jpg"], boxes=[[0.1, 0.1, 0.2, 0.2]], names=["Grandma"])
    regroup()
    assert shown(catalog)[2].name is None


def test_a_person_may_be_confirmed_twice_in_a_photograph(catalog, regroup):
    twice = catalog.add_faces(faces_of([0, 0], 2), images=["mirror.jpg"] * 2)
    catalog.confirm(twice, "Grandma")
    regroup()
    assert named(catalog, "Grandma") == ids_of(0) + twice


def test_nobody_is_suggested_before_their_birth(catalog, regroup):
    taken = ["1999-12-31T23:59:00"] * 3 + ["2000-01-01"]
    new = catalog.add_faces(faces_of([0] * 4, 2), images=list("abcd"), taken=taken)
    catalog.confirm([1], "Cousin")
    catalog.set_birth_date("Cousin", "2000-01-01")
    regroup()
    assert named(catalog, "Cousin") == ids_of(0) + new[3:]
    assert [shown(catalog)[face].status for face in new[:3]] == ["grouped"] * 3


def test_a_detached_face_stays_out_and_its_cluster_stays_whole(catalog, regroup):
    catalog.detach([5])
    regroup()
    assert shown(catalog)[5].status == "alone"
    assert partition(catalog)[0] == (1, EACH - 1, sum(ids_of(0)) - 5)


def test_clusters_marked_the_same_become_one(catalog, regroup):
    catalog.mark_same(shown(catalog)[1].cluster_id, shown(catalog)[21].cluster_id)
    regroup()
    assert partition(catalog)[0] == (1, 2 * EACH, sum(ids_of(0) + ids_of(1)))


def test_clusters_marked_different_stay_two_even_when_they_would_fuse(catalog):
    sibling = catalog.add_faces(unit(faces_of([0] * EACH, 2) + 0.9 * CENTRES[-1]), images=range(EACH))
    catalog.calibrate(pin=(60, -39, 0))
    catalog.regroup()
    catalog.mark_different(shown(catalog)[1].cluster_id, shown(catalog)[sibling[0]].cluster_id)
    catalog.calibrate(pin=(30, -12, 0))
    catalog.regroup()
    clusters = partition(catalog)
    assert (1, EACH, sum(ids_of(0))) in clusters
    assert (sibling[0], EACH, sum(sibling)) in clusters
    catalog.undo()
    catalog.regroup()
    assert partition(catalog)[0][1] == 2 * EACH


def test_new_faces_join_their_person_or_found_a_cluster_and_cluster_ids_last(catalog, regroup):
    before = shown(catalog)
    new = catalog.add_faces(faces_of([3, 21, 21, 21, -1], 2), images=list("abcde"))
    regroup()
    after = shown(catalog)
    assert all(after[face].cluster_id == before[face].cluster_id for face in before)
    assert after[new[0]].cluster_id == before[ids_of(3)[0]].cluster_id
    assert after[new[0]].confidence > 0.8
    assert partition(catalog)[-1] == (new[1], 3, sum(new[1:4]))
    assert after[new[4]].status == "alone"


def test_a_quick_regroup_rewrites_only_what_it_touches(catalog):
    catalog.regroup()
    catalog.add_faces(faces_of([3], 2), images=["new.jpg"])
    report = catalog.regroup(quick=True)
    assert (report.kind, report.rows, report.moved_faces) == ("quick", 1, 1)


def test_a_quick_regroup_dissolves_a_cluster_that_is_down_to_one_face(catalog):
    catalog.regroup()
    catalog.remove_faces(ids_of(0)[1:])
    assert catalog.regroup(quick=True).kind == "quick"
    assert shown(catalog)[1].status == "alone"


def test_a_quick_regroup_runs_in_full_when_it_has_nothing_to_build_on(catalog):
    assert catalog.regroup(quick=True, min_probability=0.9).kind == "full"
    assert catalog.regroup(quick=True).kind == "unchanged"
    catalog.add_faces(faces_of([-1] * 600, 2), images=range(600))
    assert catalog.regroup(quick=True).kind == "full"


def test_a_full_regroup_does_not_depend_on_earlier_ones(catalog, tmp_path):
    catalog.backup(tmp_path / "fresh.db")
    catalog.regroup(min_probability=0.3)
    with facestore.open(tmp_path / "fresh.db") as fresh:
        for one in (catalog, fresh):
            one.add_faces(faces_of(np.arange(-10, 24), 2, 1.3), images=range(34))
        catalog.regroup(quick=True)
        catalog.regroup(min_probability="default")
        fresh.regroup()
        assert partition(catalog) == partition(fresh)
        assert [row.confidence for row in shown(catalog).values()] == [row.confidence for row in shown(fresh).values()]


def test_an_unchanged_catalog_is_neither_written_nor_given_to_the_engine(catalog):
    first, content = catalog.regroup(), catalog.sql("SELECT * FROM regroups")
    script = "import facestore, sys; print(facestore.open(sys.argv[1]).regroup().kind, 'numba' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script, catalog.path], text=True) == "unchanged False\n"
    assert (catalog.regroup().grouped, catalog.regroup().rows) == (first.grouped, 0)
    assert catalog.sql("SELECT * FROM regroups") == content


def test_a_change_of_data_options_calibration_or_engine_is_regrouped(catalog, monkeypatch):
    catalog.regroup(min_probability=0.9)
    for change in (
        lambda: catalog.sql("DELETE FROM settings", write=True),
        lambda: catalog.confirm([1], "Grandma"),
        lambda: catalog.calibrate(pin=(16.2, -4.32, 0)),
        lambda: monkeypatch.setattr(facestore.engine, "VERSION", "next"),
    ):
        change()
        assert [catalog.regroup().kind for _ in range(2)] == ["full", "unchanged"]


def test_a_dry_run_reports_the_same_and_writes_nothing(catalog):
    dry = catalog.regroup(dry_run=True)
    assert catalog.sql("SELECT * FROM suggestions") == catalog.sql("SELECT * FROM calibration") == []
    assert dry.moved_faces == catalog.regroup().moved_faces == PEOPLE * EACH


def test_empty_and_one_face_catalogs_work(tmp_path):
    with facestore.open(tmp_path / "small.db", create=True) as catalog:
        assert (catalog.regroup().faces, catalog.tune()) == (0, [])
        catalog.add_faces([[1.0, 2.0]], images=["a.jpg"])
        assert catalog.regroup(quick=True).alone == 1
        assert catalog.tune([0.8])[0].groups == 0
        catalog.confirm([1], "Grandma")
        assert catalog.split("Grandma") is None


def test_a_pinned_calibration_lasts_until_it_is_unpinned(catalog):
    never = facestore.Calibration(100.0, -120.0, 0.0)
    catalog.calibrate(pin=never)
    assert catalog.regroup().clusters == 0
    assert (catalog.calibrate().calibration, catalog.calibrate().pinned) == (never, True)
    assert not catalog.calibrate(unpin=True).pinned
    assert catalog.regroup().clusters == PEOPLE


def test_split_takes_apart_a_wrongly_confirmed_person(catalog):
    catalog.confirm(ids_of(0) + ids_of(1)[:5], "Grandma")
    assert catalog.split("Grandma").groups == [ids_of(0), ids_of(1)[:5]]
    catalog.confirm(ids_of(2)[:10], "Grandma")
    assert catalog.split("Grandma").groups == [ids_of(0), ids_of(2)[:10], ids_of(1)[:5]]


def test_split_takes_apart_two_lookalikes_whom_the_engine_fused(catalog):
    sibling = catalog.add_faces(unit(faces_of([0] * EACH, 2) + 0.8 * CENTRES[-1]), images=range(EACH))
    catalog.calibrate(pin=(16.2, -4.32, 0))
    catalog.regroup()
    proposal = catalog.split(cluster=shown(catalog)[1].cluster_id)
    assert proposal.groups == [ids_of(0), sibling]
    assert proposal.min_probability > 0.8


def test_a_coherent_person_gets_no_proposal_unless_a_probability_forces_one(catalog):
    catalog.calibrate(pin=(10, -5, 0))
    catalog.confirm(ids_of(0), "Grandma")
    assert catalog.split("Grandma") is None
    assert len(catalog.split("Grandma", min_probability=0.999).groups) == EACH


def test_tune_shows_what_a_regroup_gives_at_each_probability(catalog):
    catalog.add_faces(faces_of(np.arange(100) % 25, 2, 2.0), images=range(100))
    rows = catalog.tune([0.999, 0.3, 0.8])
    assert rows[0].grouped_share > rows[1].grouped_share > rows[2].grouped_share
    for row in rows:
        report = catalog.regroup(min_probability=row.probability)
        assert (row.groups, row.grouped_share) == (report.clusters, report.grouped / report.faces)
        assert row.largest == catalog.clusters()[0].size
        assert catalog.calibrate().calibration.probability(row.cosine, 7) == pytest.approx(row.probability)


def test_a_hierarchy_joins_two_fused_people_last(catalog):
    catalog.confirm(ids_of(0) + ids_of(1), "Grandma")
    face_ids, tree = catalog.hierarchy("Grandma")
    assert face_ids == ids_of(0) + ids_of(1)
    assert [tree[int(child) - len(face_ids), 3] for child in tree[-1, :2]] == [EACH, EACH]


@pytest.mark.parametrize(
    ("call", "error"),
    [
        (lambda catalog: catalog.regroup(min_probability=1.5), facestore.InputError),
        (lambda catalog: catalog.calibrate(pin=(0, 1, 0)), facestore.InputError),
        (lambda catalog: catalog.split(), facestore.InputError),
        (lambda catalog: catalog.split("Nobody"), facestore.NotFoundError),
        (lambda catalog: catalog.split(cluster=99), facestore.NotFoundError),
    ],
)
def test_bad_arguments_are_refused(catalog, call, error):
    with pytest.raises(error):
        call(catalog)
