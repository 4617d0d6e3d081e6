"""Snapshots, and storing an outcome. The outcomes are written by hand, so no engine runs."""

import threading

import numpy as np
import pytest
from sharing import READING, crowd, held, make_catalog, outside
from small_library import marking
from stored import contents

import facestore
from facestore.catalog.suggestions import record, regroups
from facestore.catalog.suggestions.difference import keep_ids
from facestore.catalog.suggestions.library import read_library
from facestore.catalog.suggestions.pending import changed_faces
from facestore.catalog.suggestions.snapshot import Scope, read_snapshot
from facestore.errors import BusyError
from facestore.records import Calibration, Fit, Outcome, Summaries

THREE = [0] * 4 + [1] * 4 + [2] * 4
DERIVED = ("clusters", "suggestions", "runners_up", "lookalikes", "calibration", "regroups", "changes")
FIT = Fit(Calibration(16.0, -4.0, 0.1), True, "Enough pairs.", 12, {"pairs": 3}, {"spread": [0.5]})


@pytest.fixture
def catalog(tmp_path):
    with make_catalog(tmp_path / "library.db", people=3, each=4) as catalog:
        yield catalog
        assert all(problem.kind == "user" for problem in catalog.check().problems)


def outcome(snapshot, labels, confidence=0.9, runners_up=(), lookalikes=()):
    """Clusters belong to whoever is confirmed in them."""
    labels, confirmed = np.array(labels, np.int64), snapshot.library.confirmed
    person = np.full(labels.max(initial=-1) + 1, -1)
    anchors = (labels >= 0) & (confirmed >= 0)
    person[labels[anchors]] = confirmed[anchors]
    pairs = [np.array(listed, np.int64).reshape(-1, 2) for listed in (runners_up, lookalikes)]
    quarter = [np.full(len(listed), 0.25, np.float32) for listed in pairs]
    confidence = np.broadcast_to(np.float32(confidence), labels.shape)
    mean = np.array([snapshot.library.vectors[labels == label].sum(0) / 4 for label in range(len(person))])
    ones = np.ones(len(person), int)
    summaries = Summaries(mean, ones, ones, np.zeros((len(person), 2)))
    rest = ones < 0, np.empty((0, 3), int), np.empty(0), summaries, -ones
    return Outcome(labels, person, confidence, pairs[0], quarter[0], pairs[1], quarter[1], *rest)


def part(catalog, faces, clusters):
    with catalog._file.reading() as db:
        return read_snapshot(db, Scope(np.array(faces, int), np.array(clusters, int)))


def is_current(catalog):
    return regroups.is_current(catalog._file, regroups.last_regroup(catalog._file))


def pending_faces(catalog):
    with catalog._file.reading() as db:
        return changed_faces(db, regroups.last_regroup(catalog._file).revision)


def store(catalog, labels=THREE, snapshot=None, fit=None, dry_run=False, **parts):
    snapshot = snapshot or regroups.take_snapshot(catalog._file)
    how = {"fit": fit, "dry_run": dry_run}
    return regroups.store_outcome(
        catalog._file, snapshot, outcome(snapshot, labels, **parts), engine_version="1", options={}, **how
    )


def shown(catalog, column):
    return [row[0] for row in catalog.sql(f"SELECT {column} FROM face_identities ORDER BY face_id")]


def initials(catalog):
    """One letter for each face's status."""
    return "".join(status[0] for status in shown(catalog, "status"))


def test_a_snapshot_holds_what_the_user_said(catalog):
    catalog.confirm([1, 12], "Grandma")
    catalog.reject(5, "Grandma")
    catalog.ignore(2)
    outside(
        catalog.path,
        """DELETE FROM vectors WHERE face_id = 12;
           UPDATE faces SET crop_px = 63.25 WHERE id = 3;
           UPDATE people SET born = '2000-01-02';
           UPDATE images SET taken = '2000-01-02T00:30:00+02:00' WHERE id = 1;
           UPDATE images SET taken = '2000-01-03' WHERE id = 3;"""
        + marking("same", [6], [7])
        + marking("detached", [8], [9])
        + marking("different", [10], [12]),
    )
    snapshot = regroups.take_snapshot(catalog._file)
    library, kept = snapshot.library, [0, *range(2, 11)]
    assert snapshot.face_ids.tolist() == library.image.tolist() == [row + 1 for row in kept]
    vectors = crowd(3, 4)[kept]
    np.testing.assert_allclose(library.vectors, vectors / np.linalg.norm(vectors, axis=1, keepdims=True), atol=1e-6)
    np.testing.assert_array_equal(library.crop_px[:3], [np.nan, 63.25, np.nan])
    np.testing.assert_allclose(library.taken[:3] - library.born[1], [1 / 48, 1, np.nan], atol=1e-6)
    assert library.confirmed.tolist() == [1] + [-1] * 9
    assert library.absent.tolist() == [[12, 1]]
    assert library.rejected.tolist() == [[3, 1], [8, 1]]  # the second is apart from a face confirmed as her
    assert [(verdict, *map(list, sides)) for verdict, *sides in library.marks] == [
        ("same", [4], [5]),
        ("detached", [6], [7]),
    ]
    np.testing.assert_allclose(library.length, np.linalg.norm(vectors, axis=1), rtol=1e-6)


def test_unsound_vectors_are_left_out_and_extreme_ones_are_not(catalog):
    for face_id, value in ((2, 0), (3, np.nan), (5, np.inf), (6, 1e30), (7, 1e-30)):
        blob = np.full(64, value, "<f4").tobytes()
        outside(catalog.path, "UPDATE vectors SET embedding = ? WHERE face_id = ?", [blob, face_id])
    snapshot = regroups.take_snapshot(catalog._file)
    assert snapshot.unsound == [2, 3, 5]
    assert snapshot.face_ids.tolist() == [1, 4, *range(6, 13)]
    np.testing.assert_allclose(snapshot.library.vectors[2:4], 1 / 8, rtol=1e-6)
    np.testing.assert_allclose(np.linalg.norm(snapshot.library.vectors, axis=1), 1, rtol=1e-6)


def test_an_empty_catalog_has_an_empty_snapshot_and_takes_an_empty_outcome(tmp_path):
    with facestore.open(tmp_path / "empty.db", create=True) as catalog:
        assert store(catalog, []).clusters == 0
        assert is_current(catalog)


def test_the_library_of_a_person_or_cluster_has_their_faces_alone(catalog):
    catalog.confirm(5, "Grandma")
    store(catalog)
    face_ids, library = regroups.library_of(catalog._file, person_id=1)
    assert (face_ids.tolist(), library.confirmed.tolist()) == ([5, 6, 7, 8], [1, -1, -1, -1])
    assert regroups.library_of(catalog._file, cluster_id=3)[0].tolist() == [9, 10, 11, 12]
    assert regroups.library_of(catalog._file, cluster_id=99)[1].vectors.shape == (0, 64)


def test_storing_shows_in_the_views_and_leaves_the_users_tables_alone(catalog):
    catalog.confirm(1, "Grandma")
    before = contents(catalog)
    written = store(catalog, [0, 0, 0, 0, 1, 1, 1, *[-1] * 5], runners_up=[[4, 1]], lookalikes=[[1, 0]])
    assert initials(catalog) == "csssgggaaaaa"
    assert shown(catalog, "confidence")[:2] == [1, 0.9]
    assert (written.confirmed, written.suggested, written.grouped, written.alone, written.clusters) == (1, 3, 3, 5, 2)
    assert contents(catalog, DERIVED[2:4]) == {"runners_up": [(5, 1, 0.25)], "lookalikes": [(1, 2, 0.25)]}
    assert contents(catalog) == before


def test_only_the_difference_is_written(catalog):
    store(catalog, lookalikes=[[0, 1]])
    outside(
        catalog.path,
        """CREATE TRIGGER few BEFORE INSERT ON suggestions WHEN NEW.face_id <> 4 BEGIN SELECT RAISE(ABORT, 'no'); END;
           CREATE TRIGGER never BEFORE INSERT ON lookalikes BEGIN SELECT RAISE(ABORT, 'no'); END""",
    )
    assert store(catalog, lookalikes=[[0, 1]]).rows == 0
    written = store(catalog, [0, 0, 0, 1, 1, 1, 1, 1, 2, 2, 2, -1], lookalikes=[[0, 1]])
    assert (written.rows, written.moved_faces, written.new_clusters, written.removed_clusters) == (2, 2, 0, 0)


def test_clusters_keep_their_ids_by_largest_overlap_and_no_id_returns(catalog):
    store(catalog)
    store(catalog, [1, 1, 1, 0, 0, 0, 0, 0, 0, 0, -1, -1])
    assert shown(catalog, "cluster_id") == [1, 1, 1, 2, 2, 2, 2, 2, 2, 2, None, None]
    store(catalog)
    assert shown(catalog, "cluster_id") == [1] * 4 + [2] * 4 + [4] * 4


def test_ids_are_handed_on_as_a_plain_greedy_loop_would():
    rng = np.random.default_rng(0)
    for _ in range(100):
        old, labels = rng.integers(-1, 8, size=(2, 14))
        pairs = [pair for pair in zip(old.tolist(), labels.tolist(), strict=True) if min(pair) >= 0]
        expected = {}
        for giver, taker in sorted(set(pairs), key=lambda pair: (-pairs.count(pair), pair)):
            if taker not in expected and giver not in expected.values():
                expected[taker] = giver
        fresh = sorted(set(labels.tolist()) - set(expected) - {-1})
        expected |= {taker: 100 + number for number, taker in enumerate(fresh)}
        assert keep_ids(old, labels, 8, 100).tolist() == [expected.get(label, -1) for label in range(8)]


def test_a_dry_run_reports_the_same_and_writes_nothing(catalog):
    store(catalog)
    catalog.confirm(1, "Grandma")
    before, labels = catalog.path.read_bytes(), [0] * 6 + [-1] * 2 + [1, 1, 2, 2]
    foreseen = store(catalog, labels, fit=FIT, dry_run=True)
    assert catalog.path.read_bytes() == before
    assert foreseen == store(catalog, labels, fit=FIT)
    assert (foreseen.new_suggestions, foreseen.new_clusters, foreseen.removed_clusters) == (2, 1, 1)


def test_the_last_regroup_is_current_until_something_that_matters_changes(catalog):
    assert regroups.last_regroup(catalog._file) is None
    catalog.confirm(1, "Grandma")
    written = store(catalog)
    catalog.rename("Grandma", "Nana")
    last = regroups.last_regroup(catalog._file)
    assert (is_current(catalog), last.kind, last.written) == (True, "full", written)
    outside(catalog.path, "INSERT INTO rejections VALUES (9, 1)")
    assert not is_current(catalog)
    store(catalog)
    outside(catalog.path, "DELETE FROM clusters")
    assert not is_current(catalog)


def test_the_catalog_knows_what_has_changed_since_the_last_regroup(catalog):
    store(catalog)
    catalog.add_faces(crowd(1, 1), images=["/photos/new.jpg"])
    catalog.confirm(2, "Grandma")
    catalog.remove_faces([12])
    assert [ids.tolist() for ids in pending_faces(catalog)] == [[2, 12, 13], [3]]
    store(catalog, [-1], part(catalog, [13], []))
    assert [ids.tolist() for ids in pending_faces(catalog)] == [[], []]


def test_a_quick_regroup_keeps_a_confidence_within_a_thousandth_and_a_full_one_does_not(catalog):
    store(catalog)
    for confidence, rows, kept in (0.9008, 0, 0.9), (0.9016, 4, 0.9016):
        assert store(catalog, [0] * 4, part(catalog, [9, 10, 11, 12], [3]), confidence=confidence).rows == rows
        assert shown(catalog, "confidence")[8:] == [kept] * 4
    store(catalog, confidence=0.9017)
    assert shown(catalog, "confidence") == [0.9017] * 12


def test_a_quick_regroup_replaces_the_alternatives_of_its_part_alone(catalog):
    catalog.confirm(1, "Grandma")
    store(catalog, runners_up=[[4, 1], [8, 1]], lookalikes=[[0, 1], [1, 2]])
    store(catalog, [0] * 4, part(catalog, [9, 10, 11, 12], [3]), runners_up=[[1, 1]])
    assert catalog.sql("SELECT face_id FROM runners_up") == [(5,), (10,)]
    assert catalog.sql("SELECT cluster_id, other_cluster_id FROM lookalikes") == [(1, 2)]


def test_a_quick_regroup_yields_to_a_decision_made_meanwhile_but_not_to_new_faces(catalog):
    store(catalog)
    earlier = part(catalog, [9, 10, 11, 12], [3])
    catalog.add_faces(crowd(1, 1), images=["/photos/new.jpg"])
    assert not store(catalog, [0] * 4, earlier, dry_run=True).superseded
    catalog.confirm(1, "Grandma")
    assert store(catalog, [0] * 4, earlier).superseded


def test_a_fit_comes_back_as_stored_and_a_pin_outlasts_a_regroup(catalog):
    store(catalog, fit=FIT)
    assert regroups.load_fit(catalog._file) == FIT
    snapshot, pinned = (
        regroups.take_snapshot(catalog._file),
        Fit(Calibration(9.0, -1.0), True, "Pinned.", 12, pinned=True),
    )
    regroups.store_fit(catalog._file, pinned)
    store(catalog, snapshot=snapshot, fit=FIT)
    assert regroups.load_fit(catalog._file) == pinned


def test_a_library_of_some_faces_holds_what_bears_on_them(catalog):
    store(catalog)
    catalog.detach([1, 2], "Grandma")
    catalog.ignore_cluster(2)
    catalog.ignore(9)
    outside(
        catalog.path,
        """INSERT INTO affirmations VALUES (2, 1); UPDATE faces SET image_id = 1 WHERE id = 10;
           UPDATE faces SET crop_px = 80, sharp_px = 30 WHERE id = 2; UPDATE faces SET sharp_px = 50 WHERE id = 3""",
    )
    with catalog._file.reading() as db:
        face_ids, library, _ = read_library(db, np.array([2, 3, 5, 9, 10]))
    assert face_ids.tolist() == [2, 3, 5, 10]
    assert (library.affirmed.tolist(), library.ignored.tolist()) == ([1, 0, 0, 0], [0, 0, 1, 0])
    assert [(verdict, *map(list, sides)) for verdict, *sides in library.marks] == [("detached", [0], [1])]
    assert (library.rejected.tolist(), library.absent.tolist()) == ([[1, 1]], [[1, 1]])
    assert library.crop_px[:2].tolist() == [30, 50]


@pytest.mark.parametrize("meanwhile", [False, True])
def test_a_doubt_is_shown_while_its_confirmation_stands(catalog, meanwhile):
    catalog.confirm([1, 2, 5, 9], "Grandma")
    snapshot = regroups.take_snapshot(catalog._file)
    doubted = outcome(snapshot, [0, 0, 0, 0, -1, 1, 1, 1, -1, 2, 2, 2])._replace(
        doubts=np.array([[4, -1, 1], [8, -1, -1]]), doubt_probability=np.float32([0.125, 0.25])
    )
    steps = [
        lambda: regroups.store_outcome(catalog._file, snapshot, doubted, engine_version="1", options={}),
        lambda: catalog.confirm(9, "Uncle"),
    ]
    for step in steps[::-1] if meanwhile else steps:
        step()
    query = "SELECT face_id, name, probability, likelier_cluster_id FROM doubtful_confirmations"
    assert catalog.sql(query) == [(5, "Grandma", 0.125, 2)]
    store(catalog, [0] * 12)
    assert catalog.sql(query) == []


def test_a_regroup_records_each_face_that_it_changed_and_a_dry_run_lists_the_same(catalog):
    store(catalog)
    catalog.confirm(1, "Grandma")
    labels = [0, 0, 0, -1, 0, 1, 1, 1, 2, 2, 2, 2]
    foreseen = store(catalog, labels, dry_run=True, confidence=0.8).changes
    store(catalog, labels, confidence=0.8)
    rows = catalog.sql("SELECT * FROM identity_changes WHERE regroup_id = 2 ORDER BY face_id")
    assert [row[3:] for row in rows] == [(None, None, 1, None, 1), (1, "Grandma", None, 1, 2)]
    assert [dict(row) for row in foreseen] == [dict(row) | {"regroup_id": None} for row in rows]


def test_the_record_of_changes_keeps_to_its_limit_and_changes_of_person_come_first(catalog, monkeypatch):
    def recorded():
        return catalog.sql("SELECT regroup_id, face_id FROM identity_changes ORDER BY 1, 2")

    monkeypatch.setattr(record, "KEPT_CHANGES", 3)
    catalog.confirm(12, "Grandma")
    store(catalog)
    assert recorded() == [(1, 9), (1, 10), (1, 11)]
    store(catalog, [-1, *THREE[1:]])
    store(catalog)
    assert recorded() == [(2, 1), (3, 1)]


def test_counts_that_another_version_wrote_are_read(catalog):
    store(catalog)
    outside(catalog.path, """UPDATE regroups SET counts = '{"grouped": 12, "unheard_of": 1}'""")
    assert is_current(catalog)


def new_vector(catalog, face_id):
    outside(
        catalog.path, "UPDATE vectors SET embedding = ? WHERE face_id = ?", [crowd(1, 1, seed=9).tobytes(), face_id]
    )


def confirm_beside(catalog, face_id):
    script = f"INSERT INTO faces (id, image_id) VALUES (13, {face_id}); INSERT INTO confirmations VALUES (13, 1)"
    outside(catalog.path, script)


def born_after(catalog):
    outside(catalog.path, "UPDATE people SET born = '2020-01-01'")


MEANWHILE = {
    "nothing": (lambda catalog: None, "csssgggggggg"),
    "confirm as another": (lambda catalog: catalog.confirm(2, "Uncle"), "ccssgggggggg"),
    "confirm in an unnamed cluster": (lambda catalog: catalog.confirm(5, "Uncle"), "cssscsssgggg"),
    "reject": (lambda catalog: catalog.reject(3, "Grandma"), "csasgggggggg"),
    "unconfirm": (lambda catalog: catalog.unconfirm(1), "gggggggggggg"),
    "ignore": (lambda catalog: catalog.ignore([2, 6]), "cissgigggggg"),
    "delete faces": (lambda catalog: catalog.remove_faces([2, 5, 6, 7, 8]), "cssgggg"),
    "delete the confirmed face": (lambda catalog: catalog.remove_faces([1]), "ggggggggggg"),
    "delete the person": (lambda catalog: catalog.delete_person("Grandma"), "gggggggggggg"),
    "merge": (lambda catalog: (catalog.add_person("Nana"), catalog.merge("Grandma", "Nana")), "csssgggggggg"),
    "another vector": (lambda catalog: new_vector(catalog, 2), "cassgggggggg"),
    "confirm elsewhere in the photograph": (lambda catalog: confirm_beside(catalog, 4), "cssaggggggggc"),
    "birth date": (born_after, "csasgggggggg"),
    "detach": (
        lambda catalog: outside(catalog.path, marking("detached", [7], [5])),
        "csssggaggggg",
    ),
}


@pytest.mark.parametrize("earlier", [None, THREE, [0, 1] * 6], ids=["first", "same", "other"])
@pytest.mark.parametrize("change", MEANWHILE)
def test_what_happens_while_the_engine_runs_wins(catalog, change, earlier):
    outside(catalog.path, "UPDATE images SET taken = '2010-01-01' WHERE id = 3")
    catalog.confirm(1, "Grandma")
    if earlier:
        store(catalog, earlier)
    snapshot, (act, expected) = regroups.take_snapshot(catalog._file), MEANWHILE[change]
    act(catalog)
    decided = contents(catalog)
    written = store(catalog, snapshot=snapshot, runners_up=[[4, 1]], lookalikes=[[0, 1], [1, 2]])
    assert initials(catalog) == expected
    assert contents(catalog) == decided
    assert written.overtaken == (change != "nothing") == (not is_current(catalog))


@pytest.mark.parametrize(
    "decide",
    [
        lambda catalog: catalog.mark_same(2, 3),
        lambda catalog: catalog.mark_same(1, 2),
        lambda catalog: catalog.name_cluster(2, "Uncle"),
        lambda catalog: catalog.ignore_cluster(3),
        lambda catalog: catalog.detach([9]),
        lambda catalog: catalog.apply_split("Grandma", [4, 5, 6, 7, 8], "Aunt"),
        lambda catalog: catalog.undo(),
    ],
)
def test_a_decision_about_clusters_shows_after_the_write_as_it_did_before(tmp_path, decide):
    with make_catalog(tmp_path / "library.db", people=3, each=8) as catalog:
        labels = [0] * 8 + [1] * 8 + [2] * 8
        catalog.confirm(1, "Grandma")
        store(catalog, labels)
        snapshot = regroups.take_snapshot(catalog._file)
        decide(catalog)
        decided = catalog.sql("SELECT * FROM face_identities ORDER BY face_id")
        store(catalog, labels, snapshot)
        assert catalog.sql("SELECT * FROM face_identities ORDER BY face_id") == decided
        assert catalog.check().ok


@pytest.mark.parametrize("model", ["name = 'other'", "dimension = 32", "name = NULL"])
def test_nothing_of_a_model_replaced_meanwhile_is_stored(catalog, model):
    outside(catalog.path, "UPDATE embedding_model SET name = 'first'" if "other" in model else "")
    snapshot = regroups.take_snapshot(catalog._file)
    outside(catalog.path, f"DELETE FROM vectors; UPDATE embedding_model SET {model}")
    store(catalog, snapshot=snapshot, fit=FIT)
    assert initials(catalog) == "a" * 12
    assert regroups.load_fit(catalog._file) is None


def test_two_regroups_of_one_state_make_one_set_of_clusters(catalog):
    first, second = regroups.take_snapshot(catalog._file), regroups.take_snapshot(catalog._file)
    store(catalog, snapshot=first)
    assert store(catalog, snapshot=second).rows == 0
    assert shown(catalog, "cluster_id") == [label + 1 for label in THREE]


def test_an_older_regroup_does_not_overwrite_a_newer_full_one(catalog):
    older, older_part = regroups.take_snapshot(catalog._file), part(catalog, [1], [])
    catalog.confirm(1, "Grandma")
    store(catalog)
    newer = contents(catalog, DERIVED)
    assert store(catalog, [-1] * 12, snapshot=older).superseded
    assert store(catalog, [-1], older_part).superseded
    assert contents(catalog, DERIVED) == newer


def test_a_full_regroup_that_a_quick_one_overtook_still_yields_to_the_decisions_between(catalog):
    catalog.confirm(1, "Grandma")
    slow = regroups.take_snapshot(catalog._file)
    catalog.reject(2, "Grandma")
    store(catalog, [-1], part(catalog, [2], []))
    store(catalog, snapshot=slow)
    assert initials(catalog) == "cassgggggggg"
    assert 2 in pending_faces(catalog)[0]


def test_a_write_held_up_by_a_reader_is_retried_and_lets_writers_in_meanwhile(catalog, monkeypatch):
    snapshot, writes, writing = regroups.take_snapshot(catalog._file), [], catalog._file.writing

    def counted(*arguments, **options):
        writes.append(options)
        return writing(*arguments, **options)

    monkeypatch.setattr(catalog._file, "writing", counted)
    with held(catalog.path, READING) as reader:
        storing = threading.Thread(target=store, args=(catalog, THREE, snapshot))
        storing.start()
        while not writes:
            storing.join(0.01)
        storing.join(0.05)
        outside(catalog.path, "BEGIN IMMEDIATE; ROLLBACK")  # gets its turn though the reader is still there
        assert storing.is_alive()
        reader.stdin.close()
        storing.join()
    assert initials(catalog) == "g" * 12


def test_a_write_held_up_for_good_ends_in_a_clear_error(catalog):
    catalog.timeout = 0.02
    with held(catalog.path, READING), pytest.raises(BusyError, match="the regroup was not stored"):
        store(catalog)
    assert initials(catalog) == "a" * 12
