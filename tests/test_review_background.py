"""Regroups and previews in processes of their own."""

import multiprocessing
from contextlib import closing
from unittest.mock import Mock

import pytest
from reviewing import eventually, make_library, vectors_of

from facestore import FacestoreError, NotFoundError
from facestore.review import background
from facestore.review.worker import Worker


@pytest.fixture
def catalog(tmp_path):
    with make_library(tmp_path) as catalog:
        yield catalog


def test_a_run_of_requests_is_one_quick_regroup_and_a_failure_is_reported(catalog):
    catalog.confirm([1], "Grandma")
    (new,) = catalog.add_faces(vectors_of([0], seed=1), ["new.png"])
    with closing(background.Regrouper(catalog.path)) as regrouper:
        for _ in range(5):
            regrouper.request()
        assert regrouper.status()["phase"]
        eventually(lambda: not regrouper.status()["phase"])
        assert regrouper.status() == {"phase": None, "error": None}
        assert catalog.sql("SELECT count(*) FROM regroups")[0][0] == 2
        assert new in [face.face_id for face in catalog.faces("Grandma", status="suggested")]

        regrouper.request(quick=False, min_probability=7)
        regrouper.request()
        assert "a probability is" in eventually(lambda: regrouper.status()["error"])


def test_another_program_s_change_gets_one_regroup_once_it_has_stopped(tmp_path, monkeypatch):
    clock = Mock(return_value=0.0)
    monkeypatch.setattr(background, "time", Mock(monotonic=clock))
    with closing(background.Regrouper(tmp_path / "unused.db")) as regrouper:
        regrouper.request, requests = Mock(), []
        for revision in 1, 2, 3, 3, 3, 3:
            clock.return_value += background.QUIET
            regrouper.notice(revision)
            requests.append(regrouper.request.call_count)
    assert requests == [0, 0, 0, 1, 1, 1]


def test_a_worker_passes_errors_on_and_is_replaced_when_it_dies(catalog):
    others = set(multiprocessing.active_children())
    with closing(Worker(catalog.path)) as worker:
        with pytest.raises(NotFoundError, match="no person"):
            worker.call("split", person=9)
        (process,) = set(multiprocessing.active_children()) - others
        process.kill()
        process.join()
        with pytest.raises(FacestoreError, match="stopped before it finished"):
            worker.call("calibrate")
        assert worker.call("calibrate").pinned
    assert set(multiprocessing.active_children()) <= others
