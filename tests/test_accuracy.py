"""The headline figures, through import and regroup. tools/benchmark_accuracy.py measures the peers afresh."""

import numpy as np
import pytest
from catalog_runs import confirm_one_each, honesty, imported, regrouped
from face_sets import Scores, load, score

# The best of the peers' rules, each at the best cosine for that set.
PEERS = {
    "fiw_edgeface512": Scores(0.865, 877, 1543, 0),
    "fiw_dlib128": Scores(0.778, 2113, 2937, 0),
    "lfw_edgeface512": Scores(0.990, 60, 183, 486),
    "lfw_dlib128": Scores(0.939, 363, 1134, 1658),
    "pins_edgeface512": Scores(0.995, 25, 32, 0),
    "pins_dlib128": Scores(0.975, 80, 114, 0),
}


@pytest.mark.parametrize("name", PEERS)
def test_defaults_match_the_tuned_peers_with_honest_confidence(real_data, name):
    faces, peer = load(real_data, name), PEERS[name]
    with imported(faces) as catalog:
        result = regrouped(catalog)
    ours, honest = score(faces.truth, result.labels), honesty(faces.truth, result)
    assert ours.bcubed >= peer.bcubed - 0.005 and ours.absorbed <= 1.25 * peer.absorbed
    assert honest.error <= 0.05 and honest.caught >= 0.5
    if name.startswith("fiw"):
        assert ours.corrections <= 0.8 * peer.corrections and ours.wrong <= 0.7 * peer.wrong


@pytest.fixture
def families(real_data):
    faces = load(real_data, "fiw_dlib128")
    return faces.take(np.argsort(faces.truth, kind="stable")[:2000])


def test_confirming_one_face_each_saves_corrections_and_names_most_others(families):
    with imported(families) as catalog:
        before = regrouped(catalog)
        confirmed = confirm_one_each(catalog, families.truth)
        after = regrouped(catalog)
    assert score(families.truth, after.labels).corrections <= score(families.truth, before.labels).corrections
    theirs = np.isin(families.truth, families.truth[confirmed])
    assert np.mean((after.name == families.truth)[theirs]) > 0.7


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
