"""The headline figures, through import and regroup, on a few of the real sets. tools/benchmark_accuracy.py has all."""

import numpy as np
import pytest
from benchmark_accuracy import groups_table, naming_score, nearest_neighbour_score, told_names
from catalog_runs import imported, regrouped
from face_sets import load, score


@pytest.mark.parametrize("name", ["fiw_dlib128", "fiw_sface128", "lag_edgeface512", "lfw_mbf128", "cfp_sface128"])
def test_defaults_beat_the_tuned_peers_with_honest_confidence(real_data, name):
    row = groups_table(name, load(real_data, name), afresh=False)
    assert row["BCubed F"] > row["peer's F"] and row["corrections"] < row["peer's corrections"]
    assert row["calibration error"] < 0.05


@pytest.fixture
def families(real_data):
    faces = load(real_data, "fiw_dlib128")
    return faces.take(np.argsort(faces.truth, kind="stable")[:2000])


@pytest.mark.parametrize("slips", [0, 0.02])
def test_names_spread_better_than_to_the_nearest_confirmed_face(families, slips):
    told = told_names(families.truth, 0.2, slips)
    with imported(families, names=told) as catalog:
        assert naming_score(families.truth, told, regrouped(catalog).name) > nearest_neighbour_score(families, told)


def test_the_order_of_the_input_does_not_matter(families):
    scores = []
    for faces in (families, families.take(np.random.default_rng(0).permutation(2000))):
        with imported(faces) as catalog:
            scores.append(score(faces.truth, regrouped(catalog).labels).bcubed)
    assert abs(scores[0] - scores[1]) < 0.002


def test_scores_count_wrong_faces_merges_and_absorbed_faces():
    truth, labels = np.array([0, 0, 0, 1, 1, -1]), np.array([5, 5, -1, 5, 7, 7])
    precision, recall = (2 / 3 + 2 / 3 + 1 + 1 / 3 + 1) / 5, (2 / 3 + 2 / 3 + 1 / 3 + 1 / 2 + 1 / 2) / 5
    assert score(truth, labels) == pytest.approx((2 * precision * recall / (precision + recall), 1, 2, 1))
