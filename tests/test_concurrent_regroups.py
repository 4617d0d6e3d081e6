"""Whole regroups, beside other processes and threads."""

import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from sharing import crowd, exit_code, forked, linux_only, make_catalog, python

import facestore

PEOPLE, EACH = 12, 10
WRITE = "import sqlite3, sys; sqlite3.connect(sys.argv[1], timeout=0).executescript(sys.argv[2])"


@pytest.fixture
def catalog(tmp_path):
    with make_catalog(tmp_path / "library.db", PEOPLE, EACH) as catalog:
        catalog.calibrate(pin=facestore.Calibration(16.0, -8.0))
        catalog.confirm(1, "Grandma")
        yield catalog
        assert catalog.check().ok


def sizes(catalog):
    return [row.size for row in catalog.sql("SELECT size FROM cluster_summaries")]


def test_another_process_writes_while_the_engine_runs_and_wins(catalog):
    script = """INSERT INTO rejections VALUES (2, 1); DELETE FROM images WHERE id = 3;
                INSERT INTO people (name) VALUES ('Uncle'); INSERT INTO confirmations VALUES (4, 2), (11, 2)"""

    def interfere(phase, done, total):
        if phase == "Writing suggestions":
            python(WRITE, catalog.path, script)

    assert catalog.regroup(progress=interfere).overtaken
    shown = {row.face_id: (row.name, row.status) for row in catalog.sql("SELECT * FROM face_identities")}
    assert shown[2][0] is None and 3 not in shown
    assert (shown[4], shown[12]) == (("Uncle", "confirmed"), ("Uncle", "suggested"))


def test_no_lock_is_held_while_the_engine_reports_progress(catalog):
    phases = []

    def progress(phase, done, total):
        with closing(sqlite3.connect(catalog.path, timeout=0)) as db:
            db.executescript("BEGIN EXCLUSIVE; COMMIT")
        phases.append(phase)

    catalog.regroup(progress=progress)
    assert phases


@linux_only
def test_regroups_in_forked_children_and_their_parent_at_once_make_one_set_of_clusters(catalog):
    catalog.regroup()
    catalog.add_faces(crowd(3, EACH, seed=1), images=range(3 * EACH))
    children = [forked(catalog.regroup), forked(catalog.regroup, True)]
    catalog.regroup()
    assert [exit_code(child) for child in children] == [0, 0]
    assert sizes(catalog) == [EACH] * (PEOPLE + 3)
    assert catalog.sql("SELECT max(id) FROM clusters") == [(PEOPLE + 3,)]


def test_threads_regroup_and_decide_through_one_object(catalog):
    def work(person):
        catalog.confirm(person * EACH + 1, f"Person {person}")
        catalog.regroup(quick=person % 2 == 0)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(1, PEOPLE)))
    summaries = catalog.sql("SELECT confirmed, suggested FROM person_summaries")
    assert summaries == [(1, EACH - 1)] * PEOPLE


@linux_only
def test_a_reader_sees_the_old_suggestions_or_the_new_and_never_a_mix(catalog):
    def regroup_back_and_forth():
        for intercept in (-30.0, -8.0) * 6:
            catalog.calibrate(pin=facestore.Calibration(16.0, intercept))
            catalog.regroup()

    catalog.regroup()
    child, seen = forked(regroup_back_and_forth), set()
    query = (
        "SELECT (SELECT count(*) FROM clusters WHERE person_id IS NULL), count(*) FROM suggestions WHERE face_id > 1"
    )
    with closing(sqlite3.connect(catalog.path, timeout=60)) as db:
        while child.is_alive():
            seen.update(db.execute(query))
            child.join(0.001)
    assert exit_code(child) == 0
    assert seen and seen <= {(0, 0), (PEOPLE - 1, PEOPLE * EACH - 1)}
