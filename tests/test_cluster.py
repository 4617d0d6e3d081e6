"""`facestore.cluster` against its definition."""

import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
from oracle import at_cosines, groups_of, naive_confidence, naive_groups, population, probabilities, unit

import facestore
from facestore.engine.exact.confidence import confidences
from facestore.engine.exact.grouping import Budget, grow
from facestore.engine.exact.pairs import Faces
from facestore.engine.exact.tiles import BLAS
from facestore.engine.workers import Workers

CALIBRATION = facestore.Calibration(16.2, -4.32, 0.0)
STEEP = facestore.Calibration(30, -10.5)
BUDGETS = {
    "two rows and no edge": Budget(memory=1, unscanned=4, smallest_block=1),
    "a few rows": Budget(memory=12_000, unscanned=4, smallest_block=4, instruction=BLAS),
    "small blocks": Budget(unscanned=4, smallest_block=1),
}


def defined(case):
    probability = probabilities(case["embeddings"], case["calibration"], case["crop_px"])
    return probability, naive_groups(probability, case["images"], case["min_probability"], case["confirmed"])


def faces_of(case):
    return Faces.of(case["embeddings"], case["images"], case["calibration"], case["crop_px"], case["confirmed"])


def grouped(vectors, images=None, **options):
    return groups_of(facestore.cluster(vectors, images, **{"calibration": CALIBRATION} | options).labels)


@pytest.mark.parametrize("seed", range(30))
def test_groups_and_confidence_equal_the_naive_loop(seed):
    case = population(seed)
    probability, expected = defined(case)
    grouping = facestore.cluster(**case)
    assert groups_of(grouping.labels) == expected
    assert grouping.confidence == pytest.approx(
        naive_confidence(probability, grouping.labels, case["confirmed"]), abs=1e-4
    )


@pytest.mark.parametrize("budget", BUDGETS)
@pytest.mark.parametrize("seed", range(100, 112))
def test_no_budget_changes_the_groups_or_the_confidence(seed, budget):
    case = population(seed, 200)
    probability, expected = defined(case)
    with Workers(2) as workers:
        tree = grow(faces_of(case), case["min_probability"], workers, 0.499, BUDGETS[budget])
        labels = tree.cut()
        confidence = confidences(tree, labels, workers)
    assert groups_of(labels) == expected
    assert confidence == pytest.approx(naive_confidence(probability, labels, case["confirmed"]), abs=1e-4)


@pytest.mark.parametrize("seed", range(4))
def test_a_scanned_library_equals_one_linked_whole_for_any_thread_count(seed):
    case = population(seed, 4000)
    found = []
    for threads, budget in [(1, Budget(unscanned=4000)), (1, Budget()), (2, Budget(memory=20 << 20)), (5, Budget())]:
        with Workers(threads) as workers:
            found.append(grow(faces_of(case), case["min_probability"], workers, budget=budget).cut().tolist())
    assert found[0] == found[1] == found[2] == found[3]


def test_real_faces_equal_the_naive_loop(real_data):
    with np.load(real_data / "fiw_edgeface512.npz") as data:
        rows = np.argsort(data["truth"], kind="stable")[-300:]
        vectors, images = data["embeddings"][rows], data["image"][rows]
    assert grouped(vectors, images) == naive_groups(probabilities(vectors, CALIBRATION), images, 0.8)


@pytest.mark.parametrize("seed", range(5))
def test_a_tree_cut_at_a_stricter_probability_equals_a_run_at_it(seed):
    case = population(seed) | {"min_probability": 0.93}
    with Workers() as workers:
        assert groups_of(grow(faces_of(case), 0.4, workers).cut(0.93)) == defined(case)[1]


@pytest.mark.parametrize("budget", [None, *BUDGETS.values()])
def test_pairs_a_hair_from_the_threshold_fall_on_their_own_side(budget):
    offsets = np.random.default_rng(0).choice([-2e-6, 2e-6], 40)
    cosines = np.eye(80)
    for pair, offset in enumerate(offsets):
        cosines[2 * pair, 2 * pair + 1] = cosines[2 * pair + 1, 2 * pair] = CALIBRATION.cosine_at(0.8, 7) + offset
    with Workers() as workers:
        labels = grow(Faces.of(at_cosines(cosines), range(80), CALIBRATION, None, None), 0.8, workers, 1, budget).cut()
    assert (labels[::2] == labels[1::2]).tolist() == (offsets > 0).tolist()


def test_a_tie_goes_to_the_lowest_faces():
    assert grouped(np.ones((6, 3)), [0, 0, 1, 1, 1, 2]) == [[0, 2, 5], [1, 3], [4]]


def test_two_faces_in_one_photograph_never_merge():
    assert grouped(np.ones((2, 4)), ["a.jpg", "a.jpg"]) == [[0], [1]]


def test_the_same_photograph_rule_carries_through_a_group():
    vectors = at_cosines([[1, 0.9, 0.7], [0.9, 1, 0.8], [0.7, 0.8, 1]])
    assert grouped(vectors, [7, 8, 7]) == [[0, 1], [2]]


def test_faces_confirmed_as_different_people_never_merge():
    assert grouped(np.ones((4, 4)), confirmed=[-1, 1, 2, 1]) == [[0, 1, 3], [2]]


def test_one_strong_pair_does_not_chain_two_groups():
    cosines = np.kron(np.eye(2), np.full((4, 4), 0.55)) + 0.45 * np.eye(8)
    cosines[3, 4] = cosines[4, 3] = 0.5
    assert grouped(at_cosines(cosines)) == [[0, 1, 2, 3], [4, 5, 6, 7]]


def test_a_face_that_matches_nobody_stays_alone_with_no_confidence():
    grouping = facestore.cluster([[0, 1], [1, 0], [1, 0]], [1, 2, 3], calibration=STEEP)
    assert grouping.labels.tolist() == [1, 0, 0]
    assert grouping.confidence[0] == 0
    assert grouping.confidence[1:].min() > 0.99


def test_only_a_named_lookalike_lowers_confidence_and_scoring_moves_no_face():
    vectors = at_cosines([[1, 1, 0.45, 0], [1, 1, 0.45, 0], [0.45, 0.45, 1, 0.37], [0, 0, 0.37, 1]])
    named = facestore.cluster(vectors, range(4), calibration=STEEP, confirmed=[-1, -1, -1, 5])
    unnamed = facestore.cluster(vectors, range(4), calibration=STEEP)
    assert named.labels.tolist() == unnamed.labels.tolist() == [0, 0, 0, 1]
    assert 0.6 < named.confidence[2] < 0.85
    assert unnamed.confidence[2] > 0.95


def test_small_faces_need_a_closer_match():
    vectors, calibration = at_cosines([[1, 0.4], [0.4, 1]]), (16.2, -4.32 - 7, 1.0)
    assert grouped(vectors, calibration=calibration) == [[0, 1]]
    assert grouped(vectors, calibration=calibration, crop_px=[400, 32]) == [[0], [1]]


def test_empty_and_one_face_libraries_work():
    assert grouped(np.empty((0, 8)), []) == grouped([], []) == []
    assert grouped([[1.0, 2.0]], ["a"]) == [[0]]


def test_identical_vectors_are_grouped_within_the_budget():
    faces = Faces.of(unit(np.ones((8000, 16))), np.arange(8000) // 2, CALIBRATION, None, None)
    with Workers() as workers:
        grow(faces_of(population(0)), 0.8, workers, budget=BUDGETS["small blocks"])  # compile first
        tracemalloc.start()
        labels = grow(faces, 0.8, workers, budget=Budget(memory=16 << 20)).cut()
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert labels.tolist() == [0, 1] * 4000
    assert peak < 32 << 20


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"embeddings": [[1, 0], [0, 0]]}, "row 1"),
        ({"embeddings": [[np.nan, 0], [0, 1]]}, "row 0"),
        ({"embeddings": [[1, 0], [1]]}, "embeddings"),
        ({"embeddings": [1, 0]}, "shape"),
        ({"images": [1]}, "images needs one entry"),
        ({"crop_px": [10, 0]}, "row 1"),
        ({"confirmed": ["a", "b"]}, "whole numbers"),
        ({"min_probability": 80}, "above 0 and below 1"),
        ({"calibration": (-1, 0, 0)}, "positive slope"),
        ({"calibration": (np.nan, 0, 0)}, "positive slope"),
        ({"threads": 0}, "threads"),
    ],
)
def test_bad_input_is_refused_by_name(change, message):
    with pytest.raises(facestore.InputError, match=message):
        facestore.cluster(**{"embeddings": np.eye(2), "images": [1, 2], "calibration": CALIBRATION} | change)


def test_a_second_process_loads_the_engine_without_compiling():
    script = """
import facestore
phases = []
facestore.cluster([[1, 0], [1, 0]], calibration=(16, -4), progress=lambda phase, *_: phases.append(phase))
print(phases)
"""
    _, second = (subprocess.check_output([sys.executable, "-c", script], text=True) for _ in range(2))
    assert "Linking" in second and "Compiling" not in second


def test_the_engine_runs_where_no_compile_cache_can_be_written():
    script = """
from numba.core import caching
caching.CacheImpl._locator_classes = []
import facestore
print(facestore.cluster([[1, 0], [1, 0]], calibration=(16, -4)).labels)
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "[0 0]\n"
