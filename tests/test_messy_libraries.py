"""What happens to real libraries, on made-up people. Each test holds one mechanism of the engine to account."""

import numpy as np
import pytest
from face_sets import FaceSet, majority, score, together, unit
from made_up import HOUSEHOLD, add, column, grouped, labels_of, largest_share, looks, people, shots

from facestore.engine.people import search, weighing
from facestore.engine.people.unsupervised import Effort
from facestore.records import Calibration

SPARE = looks(1000)[500:]  # nobody in the household has these


def with_more(faces, vectors, truth=0, **columns):
    return together(faces, FaceSet.of(vectors, np.broadcast_to(truth, len(vectors)), **columns))


@pytest.mark.parametrize("offset", [0, 1, 2.3])
def test_people_are_found_wherever_the_model_puts_strangers(offset):
    faces = people(offset=offset)
    outcome, fit = grouped(faces)
    assert score(faces.truth, outcome.labels).bcubed > 0.99
    assert fit.trustworthy and fit.evidence["likely_same"] > 0
    strangers, same = (offset**2 + np.array([0, 0.6])) / (1 + offset**2)
    assert strangers < fit.calibration.cosine_at(0.5, 7) < same


@pytest.mark.parametrize("offset", [0, 2.3])
def test_one_person_may_be_in_nine_photographs_of_ten(offset):
    faces = people((400, 12, 8) + (1,) * 20, offset)
    assert score(faces.truth, labels_of(faces)).bcubed > 0.99


def test_a_few_people_are_found_among_many_strangers():
    faces = people((20,) * 4 + (1,) * 900, offset=2.3)
    assert score(faces.truth, labels_of(faces)).bcubed > 0.99


def test_thirty_strangers_are_no_person_under_a_model_with_few_strong_directions():
    placed = []
    for rng in map(np.random.default_rng, range(10)):
        vectors = unit(rng.normal(size=(30, 128)) * np.arange(1, 129) ** -0.4) * rng.lognormal(0, 0.15, (30, 1))
        vectors[:, -1] += 2.3
        placed.append(labels_of(FaceSet.of(vectors, np.arange(30))) >= 0)
    assert np.mean(placed) < 0.15


def test_faces_too_varied_for_the_first_step_are_assembled():
    faces = people(dimension=256, noise=1.4)
    assert score(faces.truth, labels_of(faces)).bcubed > 0.95


@pytest.mark.parametrize("count", [1, 2, 3, 4, 5, 40])
@pytest.mark.parametrize("identical", [False, True])
def test_tiny_and_degenerate_libraries_are_grouped_cautiously(count, identical):
    faces = people((1,) * count)
    outcome, fit = grouped(faces.take(np.zeros(count, int))._replace(image=faces.image) if identical else faces)
    assert not fit.trustworthy and np.isfinite(fit.calibration).all()
    assert (outcome.labels == (0 if identical and count > 1 else -1)).all()
    assert ((outcome.confidence >= 0) & (outcome.confidence <= 1)).all()


def test_one_shapeless_blob_is_one_person_once_confirmations_or_the_model_say_so():
    faces, confirmed = people((80,)), np.where(np.arange(80) < 3, 7, -1)
    outcome, fit = grouped(faces)
    assert largest_share(outcome.labels) > 0.95 or (not fit.trustworthy and "confirm" in fit.note)
    assert largest_share(labels_of(faces, decisions={"confirmed": confirmed})) > 0.95
    assert largest_share(labels_of(faces, decisions={"model": "SFace"})) > 0.95


def test_faces_closer_than_any_models_strangers_are_one_person_unless_they_share_photographs():
    faces = people((80,), offset=2.3)
    assert largest_share(labels_of(faces)) > 0.95
    assert largest_share(labels_of(faces._replace(image=np.arange(80) // 2))) < 0.3


def test_the_frames_of_a_video_count_once():
    faces = people()
    frames = shots(faces.vectors[0], 3000, noise=0.15)
    outcome, _ = grouped(with_more(faces, frames))
    assert score(faces.truth, outcome.labels[: len(faces.truth)]).bcubed > 0.99
    assert (outcome.labels[len(faces.truth) :] == outcome.labels[0]).all()
    assert outcome.summaries.shots[0] <= HOUSEHOLD[0]


def test_copies_of_every_photograph_change_nothing():
    faces = people(noise=1.1)
    rows = np.tile(np.arange(len(faces.truth)), 3)
    copies = FaceSet.of(shots(faces.vectors[rows], len(rows), noise=0.08), faces.truth[rows])
    first, second, third = labels_of(copies).reshape(3, -1)
    assert (first == second).all() and (first == third).all()
    assert score(faces.truth, first).bcubed > score(faces.truth, labels_of(faces)).bcubed - 0.01


@pytest.mark.parametrize("image", [np.arange(12) // 2, np.zeros(9, int)], ids=["mirrors", "collage"])
def test_a_person_twice_in_a_photograph_stays_whole_and_is_there_once(image):
    faces = people()
    faces.image[: len(image)] = image
    labels = labels_of(faces)[: HOUSEHOLD[0]]
    whole = labels == labels[-1]
    assert whole[len(image) :].all() and whole[: len(image)].sum() == image.max() + 1


def test_the_second_face_in_a_mirror_is_neither_a_sister_nor_a_new_person():
    faces = with_more(people(), shots(looks(1)[0] + 1.3 * SPARE[0], 40, 2))
    faces.image[:12] = np.arange(12) // 2
    labels = labels_of(faces)
    assert largest_share(labels[-40:]) > 0.9 and set(labels[:12]) == {-1, labels[59]}


def test_twins_are_told_apart_by_the_photographs_that_they_share():
    twin = shots(looks(1)[0] + 0.5 * SPARE[0], 40, 2)
    faces = with_more(people(), twin)
    faces.image[-40:-10] = faces.image[:30]
    labels = labels_of(faces)
    assert largest_share(labels[:60]) > 0.85 and largest_share(labels[-40:]) > 0.85
    assert np.median(labels[:60]) != np.median(labels[-40:])


def test_a_seldom_seen_sibling_keeps_the_faces_that_share_no_photograph():
    faces = with_more(people((200, *HOUSEHOLD[1:])), shots(looks(1)[0] + 0.6 * SPARE[0], 12, 2))
    faces.image[-6:] = faces.image[:6]
    assert largest_share(labels_of(faces)[-12:]) > 0.9


def test_a_sibling_who_is_lost_in_a_large_person_is_mostly_recovered_from_the_shared_photographs():
    together_again = []
    for seed in range(6):
        sibling = shots(looks(1)[0] + 0.55 * SPARE[seed], 10, seed + 2, 0.9)
        faces = with_more(people((400, *HOUSEHOLD[1:]), noise=0.9), sibling)
        faces.image[-7:] = faces.image[:7]
        together_again.append(largest_share(labels_of(faces)[-10:]))
    assert np.mean(together_again) > 0.65


@pytest.mark.parametrize(("difference", "between"), [(1.3, 5), (0.9, 8)])
def test_a_few_faces_in_between_do_not_fuse_two_lookalikes(difference, between):
    sister = unit(looks(1)[0] + difference * SPARE[0])
    faces = with_more(with_more(people(), shots(looks(1)[0] + sister, between, 3), -1), shots(sister, 40, 2))
    assert score(faces.truth, labels_of(faces)).bcubed > 0.98


def test_a_large_person_does_not_swallow_small_strangers():
    faces = with_more(people((500, *HOUSEHOLD[1:])), shots(0.35 * looks(1)[0] + SPARE[:60], 60, 2), np.arange(60))
    labels = labels_of(faces)
    assert np.mean(labels[-60:] == labels[0]) < 0.05


def ageing(span, seed):
    """The household, and 150 faces of someone whose look turns by this angle."""
    angle = np.linspace(0, span, 150)[:, None]
    return with_more(people(), shots(np.cos(angle) * SPARE[0] + np.sin(angle) * SPARE[1], 150, seed, 0.7))


def test_a_person_who_ages_is_mostly_held_together_by_the_years_between_and_else_asked_about():
    outcomes = [grouped(ageing(1.3, seed))[0] for seed in (2, 3, 4)]
    parted = [outcome for outcome in outcomes if largest_share(outcome.labels[-150:]) <= 0.95]
    assert len(parted) <= 1
    for outcome in parted:
        best = outcome.lookalike_probability.argmax()
        assert set(outcome.lookalikes[best]) == set(outcome.labels[-150:]) and outcome.lookalike_probability[best] > 0.2


@pytest.mark.parametrize("flaw", ["crop_px", "length"])
def test_poor_faces_that_resemble_each_other_are_no_sure_person(flaw):
    faces = people()
    count = len(faces.truth)
    faces = with_more(faces, shots(SPARE[0] + 0.75 * SPARE[1:101], 100, 2, 0.5), np.arange(100))
    poor, usual = {"crop_px": (24, 150), "length": (4.5, 11)}[flaw]
    known = faces._replace(**{flaw: np.r_[np.full(count, usual), np.full(100, poor)].astype(np.float32)})
    unaware, aware = (grouped(one)[0] for one in (faces, known))
    assert aware.confidence[count:].mean() < min(0.3, unaware.confidence[count:].mean())
    assert score(faces.truth[:count], aware.labels[:count]).bcubed > 0.99


@pytest.mark.parametrize(("flaw", "usual"), [("crop_px", 150), ("length", 11)])
def test_good_faces_that_only_seem_poor_are_grouped_all_the_same(flaw, usual):
    faces = people()
    seeming = (usual * np.where(np.arange(len(faces.truth)) % 2, 0.3, 1)).astype(np.float32)
    assert score(faces.truth, labels_of(faces._replace(**{flaw: seeming}))).bcubed > 0.98


@pytest.mark.parametrize(("ours", "theirs"), [(0, 2.3), (2.3, 0)])
def test_vectors_of_a_second_model_are_left_out_and_reported(catalog, ours, theirs):
    faces, turn = people(offset=ours), np.linalg.qr(np.random.default_rng(2).normal(size=(128, 128)))[0]
    own = add(catalog, faces.vectors)
    foreign = add(catalog, people((6,) * 30, theirs, seed=2).vectors @ turn)
    report = catalog.regroup()
    assert "180 vectors that another model" in str(report)
    assert (column(catalog, "status", foreign) == "alone").all()
    assert score(faces.truth, column(catalog, "coalesce(cluster_id, -1)", own)).bcubed > 0.99


@pytest.mark.parametrize("pin", [None, (16, -8, 0)])
def test_a_few_vectors_of_a_second_model_are_noticed_in_a_large_library_by_a_quick_regroup(catalog, pin):
    add(catalog, people(HOUSEHOLD * 4 + (30,) * 100).vectors)
    catalog.calibrate(pin=pin)
    catalog.regroup()
    turn = np.linalg.qr(np.random.default_rng(2).normal(size=(128, 128)))[0]
    foreign = add(catalog, people((4,) * 25, 2.3, seed=2).vectors @ turn)
    assert f"100 vectors that another model seems to have made (face {foreign[0]}," in str(catalog.regroup(quick=True))
    assert (column(catalog, "status", foreign) == "alone").all()


def test_a_sitting_of_one_person_is_no_second_model(catalog):
    add(catalog, people().vectors)
    sitting = add(catalog, shots(SPARE[0], 200, noise=0.45))
    assert catalog.regroup().trustworthy
    assert largest_share(column(catalog, "coalesce(cluster_id, -1)", sitting)) > 0.99


@pytest.mark.parametrize("seed", range(5))
def test_no_group_holds_a_photograph_twice_or_two_confirmed_people(seed):
    rng, faces = np.random.default_rng(seed), people()
    count = len(faces.truth)
    faces = faces.take(np.r_[np.arange(count), rng.integers(count, size=60)])
    faces = faces._replace(image=rng.integers(250, size=count + 60))
    confirmed = np.where(rng.random(count + 60) < 0.1, rng.integers(6, size=count + 60), -1)
    outcome, _ = grouped(faces, decisions={"confirmed": confirmed}, min_probability=0.5)
    guessed, named = (outcome.labels >= 0) & (confirmed < 0), (outcome.labels >= 0) & (confirmed >= 0)
    seats = list(zip(outcome.labels, faces.image, strict=True))
    assert all(seats.count(seats[face]) == 1 for face in np.flatnonzero(guessed))
    assert (outcome.person[outcome.labels[named]] == confirmed[named]).all()


@pytest.mark.parametrize(("ignored", "named"), [(1, 0), (20, 3)], ids=["one face", "a named person"])
def test_faces_swept_into_an_ignored_cluster_do_not_hide_their_person(ignored, named):
    faces, rows = people(), np.arange(sum(HOUSEHOLD))
    confirmed = np.where((rows >= 60 - named) & (rows < 60), 7, -1)
    outcome, _ = grouped(faces, decisions={"ignored": rows < ignored, "confirmed": confirmed})
    assert largest_share(outcome.labels[ignored:60]) > 0.95 and not outcome.ignored[outcome.labels[59]]


def test_a_higher_probability_or_a_strict_pin_groups_fewer_faces():
    faces = people(noise=1.4)
    placed = [np.sum(labels_of(faces, min_probability=probability) >= 0) for probability in (0.3, 0.8, 0.999)]
    assert placed[0] > placed[1] > placed[2]
    assert (labels_of(faces, pin=Calibration(60, -54)) == -1).all()


def test_neither_the_order_of_the_input_nor_the_threads_change_the_result():
    faces = people(HOUSEHOLD * 6, noise=1.2)
    order, effort = np.random.default_rng(0).permutation(len(faces.truth)), Effort(0, 200, 200, 300)
    plain, mixed = grouped(faces, effort=effort)[0], grouped(faces.take(order), 3, effort=effort)[0]
    assert (plain.labels[order] == mixed.labels).all() and (plain.confidence[order] == mixed.confidence).all()


def test_an_index_too_large_to_lay_out_at_once_gives_the_same_result(monkeypatch):
    faces, effort = people(HOUSEHOLD * 3, noise=1.2), Effort(0, 200, 200, 300)
    whole = grouped(faces, effort=effort)[0]
    monkeypatch.setattr(search, "PANEL_BYTES", 40_000)
    assert (grouped(faces, effort=effort)[0].confidence == whole.confidence).all()


def test_the_shortcuts_of_large_libraries_cost_next_to_nothing(monkeypatch):
    faces = people(HOUSEHOLD * 6, noise=0.9)
    exhaustive = score(faces.truth, labels_of(faces)).bcubed
    monkeypatch.setattr(weighing, "SEARCHED_PAIRS", 0)
    assert score(faces.truth, labels_of(faces, effort=Effort(0, 300, 300, 500))).bcubed > exhaustive - 0.005


def test_the_wrong_faces_are_the_least_confident():
    faces = people(HOUSEHOLD * 3, dimension=32)
    outcome, _ = grouped(faces)
    placed = outcome.labels >= 0
    right, confidence = (majority(faces.truth, outcome.labels) == faces.truth)[placed], outcome.confidence[placed]
    assert (~right).sum() > 5 and abs(confidence.mean() - right.mean()) < 0.06
    assert np.mean(confidence[~right] < np.quantile(confidence, 0.15)) > 0.6


@pytest.mark.parametrize("seed", range(1, 7))
def test_a_face_between_two_people_is_doubted_and_has_the_other_as_runner_up(seed):
    faces = people(seed=seed)
    faces.vectors[5] = shots(looks(2).sum(0), 1, seed)[0]
    confirmed = np.full(len(faces.truth), -1)
    confirmed[[0, 60]] = 11, 22
    outcome, _ = grouped(faces, decisions={"confirmed": confirmed})
    assert outcome.confidence[5] < 0.9 < np.median(outcome.confidence[:100])
    its, given = outcome.runners_up[:, 0] == 5, np.append(outcome.person, -1)[outcome.labels[5]]
    assert set(outcome.runners_up[its, 1]) == {11, 22} - {given}
    assert outcome.runner_up_probability[its].sum() <= 1 - outcome.confidence[5] + 1e-6


def test_a_doubtful_join_of_two_large_groups_is_asked_and_not_made():
    outcome, _ = grouped(ageing(1.8, 2))
    halves = sorted([np.median(outcome.labels[-150:-100]), np.median(outcome.labels[-50:])])
    best = outcome.lookalike_probability.argmax()
    assert outcome.lookalikes[best].tolist() == halves and outcome.lookalike_probability[best] > 0.2
