"""Work on a part of the library: quick regroups, and `identify`."""

import numpy as np
import pytest
from face_sets import score
from made_up import HOUSEHOLD, add, column, looks, people, shots

import facestore
from facestore.catalog import arrays
from facestore.engine.people.second_model import NEWEST

FACES = people(HOUSEHOLD * 3, noise=1.0)
LOOKS = looks(1000)


@pytest.fixture
def catalog(catalog):
    add(catalog, FACES.vectors)
    catalog.confirm([1, 2, 3], "Grandma")
    catalog.regroup()
    return catalog


def test_many_quick_steps_end_where_a_full_regroup_does(catalog):
    rng = np.random.default_rng(0)
    truth = np.r_[rng.choice(FACES.truth, 150), np.repeat([900, 901], 15)][rng.permutation(180)]
    for some in np.split(truth, 30):
        add(catalog, shots(LOOKS[some], 6, int(some.sum()), 1.0))
        assert catalog.regroup(quick=True).kind == "quick"
    truth, ids = np.r_[FACES.truth, truth], np.arange(len(FACES.truth) + 180) + 1
    quick = score(truth, column(catalog, "coalesce(cluster_id, -1)", ids)).bcubed
    assert not catalog.check().problems
    catalog.regroup()
    assert quick > score(truth, column(catalog, "coalesce(cluster_id, -1)", ids)).bcubed - 0.005


def test_a_quick_regroup_reads_few_vectors_and_reports_the_whole_library(catalog, monkeypatch):
    catalog.identify(LOOKS[0])  # the first call reads the lone faces
    read, blocks = [], arrays.vector_blocks
    monkeypatch.setattr(arrays, "vector_blocks", lambda *given: (read.append(len(b[0])) or b for b in blocks(*given)))
    add(catalog, shots(LOOKS[0], 1, 2))
    report, info = catalog.regroup(quick=True), catalog.info()
    assert 0 < sum(read) < 2 * NEWEST + len(FACES.truth) / 20
    for count in ("faces", "clusters", "confirmed", "suggested", "grouped", "alone"):
        assert getattr(report, count) == info[count]


def test_a_quick_regroup_keeps_a_clusters_mean_up_to_date(catalog):
    add(catalog, shots(LOOKS[0], 5, 2))
    catalog.regroup(quick=True)
    members = "FROM vectors JOIN suggestions USING (face_id) WHERE person_id = 1"
    vectors = np.array([np.frombuffer(row[0], "<f4") for row in catalog.sql(f"SELECT embedding {members}")])
    (stored,) = catalog.sql("SELECT * FROM cluster_vectors JOIN clusters ON id = cluster_id WHERE person_id = 1")
    assert stored.shots == len(vectors) and np.frombuffer(stored.mean, "<f4") == pytest.approx(
        vectors.mean(0), abs=1e-5
    )
    assert stored.cohesion == pytest.approx((vectors @ vectors.T)[np.triu_indices(len(vectors), 1)].mean(), abs=1e-4)


def test_a_new_face_does_not_join_a_person_who_is_already_in_its_photograph(catalog):
    (face,) = catalog.add_faces(shots(LOOKS[0], 1, 2), ["10.jpg"], append=True)
    assert catalog.identify(shots(LOOKS[0], 1, 2), ["10.jpg"])[0].name is None
    catalog.regroup(quick=True)
    assert column(catalog, "name", [11, face]).tolist() == ["Grandma", None]


def test_a_named_newcomer_names_the_cluster_that_it_joins(catalog):
    add(catalog, shots(LOOKS[1], 1, 2), names=["Aunt"])
    assert catalog.regroup(quick=True).kind == "quick"
    assert np.mean(column(catalog, "name", np.flatnonzero(FACES.truth == 1) + 1) == "Aunt") > 0.95


def test_another_programs_regroup_is_seen_by_an_open_catalog(catalog):
    assert catalog.identify(LOOKS[900])[0].cluster_id is None
    with facestore.open(catalog.path) as other:
        add(other, shots(LOOKS[900], 10), names=["Cousin"] * 10)
        other.regroup(quick=True)
    assert catalog.identify(LOOKS[900])[0].name == "Cousin"


def test_identify_names_a_person_or_a_cluster_or_nobody_and_writes_nothing(catalog):
    content = catalog.path.read_bytes()
    with facestore.open(catalog.path, read_only=True) as reader:
        named, unnamed, nobody = reader.identify(shots(LOOKS[[0, 1, 900]], 3, 2))
    assert (named.name, named.person_id) == ("Grandma", catalog.person("Grandma").id) and named.confidence > 0.9
    assert (unnamed.name, unnamed.cluster_id) == (None, column(catalog, "cluster_id", [70])[0])
    assert tuple(nobody) == (None, None, None, 0)
    assert catalog.path.read_bytes() == content


def test_identify_gives_a_person_to_the_likelier_face_of_a_photograph(catalog):
    vectors = np.r_[shots(LOOKS[0], 1, 2, 1.6), shots(LOOKS[0], 1, 3, 0.6)]
    assert [row.name for row in catalog.identify(vectors)] == ["Grandma", "Grandma"]
    assert [row.name for row in catalog.identify(vectors, images=["new.jpg"] * 2)] == [None, "Grandma"]


def test_identify_agrees_with_the_quick_regroup_that_follows(catalog):
    truth = np.random.default_rng(0).choice(FACES.truth, 150)
    vectors, before = shots(LOOKS[truth], 150, 2, 1.0), {row.id for row in catalog.clusters()}
    answers = [row.cluster_id for row in catalog.identify(vectors)]
    ids = add(catalog, vectors)
    catalog.regroup(quick=True)
    placed = [cluster if cluster in before else None for cluster in column(catalog, "cluster_id", ids)]
    assert np.mean([one == other for one, other in zip(answers, placed, strict=True)]) >= 0.98


def test_identify_follows_decisions_and_removals_before_any_regroup(catalog):
    catalog.name_cluster(column(catalog, "cluster_id", [70])[0], "Aunt")
    catalog.remove_faces([10])
    catalog.ignore_cluster(column(catalog, "cluster_id", [110])[0])
    assert [row[1::2] for row in catalog.identify(LOOKS[:3])][2] == (None, 0)
    assert [row.name for row in catalog.identify(LOOKS[:2])] == ["Grandma", "Aunt"]


def test_identify_needs_no_regroup(tmp_path):
    with facestore.open(tmp_path / "new.db", create=True) as catalog:
        assert catalog.identify(LOOKS[0])[0].name is None and catalog.identify([]) == []
        add(catalog, people().vectors)
        catalog.confirm(1, "Grandma")
        assert [row.name for row in catalog.identify(LOOKS[[0, 900]])] == ["Grandma", None]


@pytest.mark.parametrize(
    "vectors", [np.zeros(128), np.ones((2, 64)), "face", [[1.0] * 128, None], np.full(128, np.nan), np.array(1.0)]
)
def test_identify_refuses_what_is_no_vector_of_this_model(catalog, vectors):
    with pytest.raises(facestore.InputError):
        catalog.identify(vectors)


def test_damage_to_what_was_learnt_is_mended_by_a_full_regroup(catalog):
    catalog.sql("UPDATE calibration SET parameters = json_set(parameters, '$.background', json('[]'))", write=True)
    assert catalog.identify(LOOKS[0])[0].name == "Grandma"
    add(catalog, LOOKS[:1])
    assert catalog.regroup(quick=True).kind == "full"


@pytest.mark.parametrize(("job", "option"), [("regroup", "threads"), ("regroup", "progress"), ("tune", "progress")])
def test_an_option_of_the_wrong_type_is_named(catalog, job, option):
    add(catalog, LOOKS[:1])
    with pytest.raises(facestore.InputError, match=option):
        getattr(catalog, job)(**{option: "2"})
