"""The script that counts the answers which naming a library takes."""

import numpy as np
from benchmark_questions import cells, largest_first, with_questions
from face_sets import FaceSet, unit


def test_clusters_are_named_largest_first_and_a_stranger_in_one_costs_precision():
    truth = np.repeat([0, 1, 2], [10, 6, 1])
    clusters = np.repeat([5, 7, -1, 7], [10, 5, 1, 1])
    assert largest_first(truth, clusters) == [(1, 10 / 16, 1), (2, 15 / 16, 15 / 16), (3, 1, 16 / 17)]
    assert cells([largest_first(truth, clusters)]) == ["3 (94.1%)", "never (94.1%)"]


def test_well_grouped_people_take_one_answer_each_and_passers_by_none():
    rng = np.random.default_rng(0)
    truth = np.repeat(np.arange(12), [20] * 6 + [2] * 6)
    vectors = unit(rng.normal(size=(12, 128))[truth] + 0.5 * rng.normal(size=(len(truth), 128)))
    faces = FaceSet.of(vectors, truth)
    assert cells([list(with_questions(faces))]) == ["6 (100.0%)", "6"]
