import threading

import numba
import pytest
from threadpoolctl import threadpool_info

from facestore.engine.workers import Workers
from facestore.records import COMPILING


def test_results_keep_their_order_and_progress_stays_on_the_callers_thread():
    seen = []
    with Workers(3, lambda *step: seen.append((threading.get_ident(), *step))) as workers:
        assert workers.map("Doubling", lambda item: 2 * item, range(50)) == list(range(0, 100, 2))
    assert seen == [(threading.get_ident(), "Doubling", done, 50) for done in range(51)]


def test_no_more_threads_run_than_were_asked_for():
    with Workers(1) as workers:
        assert len(set(workers.map(None, lambda _: threading.get_ident(), range(50)))) == 1
        assert {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"} <= {1}


def test_an_interruption_leaves_the_remaining_jobs_undone():
    def interrupt(phase, done, total):
        if done == 2:
            raise KeyboardInterrupt

    ran = []
    with pytest.raises(KeyboardInterrupt), Workers(1, interrupt) as workers:
        workers.map("Counting", ran.append, range(1000))
    assert len(ran) < 10


def test_compiling_is_reported():
    phases = []
    with Workers(1, lambda phase, done, total: phases.append(phase)):
        numba.njit(lambda: 1)()
    assert COMPILING in phases
