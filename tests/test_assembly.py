"""Calibration, the second step and confidence, on made-up people."""

from dataclasses import replace

import numpy as np
import pytest
from face_sets import FaceSet, score, unit

from facestore.engine.exact.confidence import group_people
from facestore.engine.exact.grouping import group
from facestore.engine.people import nearby, odds
from facestore.engine.people.assembly import assemble
from facestore.engine.people.calibration import Profile, fit_calibration, needs_refit
from facestore.engine.people.confidence import assess
from facestore.engine.workers import Workers
from facestore.records import Calibration


@pytest.fixture
def workers():
    with Workers(2) as pool:
        yield pool


def people(sizes=(30,) * 10 + (4,) * 20 + (1,) * 100, offset=0.0, dimension=160, noise=0.95):
    rng = np.random.default_rng(0)
    truth = np.repeat(np.arange(len(sizes)), sizes)
    shaken = noise * rng.lognormal(0, 0.2, (len(truth), 1)) * unit(rng.normal(size=(len(truth), dimension)))
    vectors = unit(unit(unit(rng.normal(size=(len(sizes), dimension)))[truth] + shaken) + offset / dimension**0.5)
    return FaceSet(vectors, np.arange(len(truth)), np.full(len(truth), np.nan, np.float32), truth)


def assembled(library, workers, min_probability=0.8, fit=None):
    fit = fit or fit_calibration(library, workers)
    first = group(*library[:2], fit.calibration, min_probability, library.crop_px, library.confirmed, workers)
    return assemble(library, fit, first, min_probability, workers)


def assessed(library, labels, workers, active=None):
    labels = np.where(np.bincount(labels)[labels] > 1, labels, -1)
    person = group_people(labels, library.confirmed)
    return assess(library, fit_calibration(library, workers), labels, person, workers, active)


@pytest.mark.parametrize("offset", [0, 1, 2.3])
def test_people_are_found_wherever_the_model_puts_strangers(workers, offset):
    faces = people(offset=offset)
    fit = fit_calibration(faces.library(), workers)
    assert fit.trustworthy and fit.evidence["likely_same"] > 0
    assert Profile.of(fit).scale.cosine(0) == pytest.approx(offset**2 / (1 + offset**2), abs=0.02)
    assert score(faces.truth, assembled(faces.library(), workers)).bcubed > 0.99


@pytest.mark.parametrize("count", [1, 2, 3, 4, 5, 40])
@pytest.mark.parametrize("identical", [False, True])
def test_tiny_and_degenerate_libraries_are_grouped_cautiously(workers, count, identical):
    faces = people((1,) * count)
    library = (faces.take(np.zeros(count, int))._replace(image=faces.image) if identical else faces).library()
    fit, labels = fit_calibration(library, workers), assembled(library, workers)
    assert not fit.trustworthy and needs_refit(fit, library) and np.isfinite(fit.calibration).all()
    assert len(set(labels)) == (1 if identical else count)
    assert ((confidence := assessed(library, labels, workers).confidence) >= 0).all() and (confidence <= 1).all()


def test_a_fit_lasts_until_the_library_has_grown_by_a_fifth(workers):
    faces = people()
    fit = fit_calibration(faces.take(np.arange(380)).library(), workers)
    assert not needs_refit(fit, faces.take(np.arange(420)).library())
    assert needs_refit(fit, faces.library())


def test_small_faces_that_resemble_each_other_need_a_higher_cosine(workers):
    faces = people()
    crop_px = np.random.default_rng(1).lognormal(np.log(100), 0.7, len(faces.truth)).astype(np.float32)
    blurred = unit(faces.vectors + 25 / crop_px[:, None] / 160**0.5)
    sharp, blurry = (
        fit_calibration(faces._replace(vectors=vectors, crop_px=crop_px).library(), workers).calibration.size_weight
        for vectors in (faces.vectors, blurred)
    )
    assert sharp < 0.2 < blurry


def test_pieces_of_a_person_are_joined_and_a_misplaced_face_is_moved(workers):
    faces = people()
    pieces = 2 * faces.truth + np.arange(len(faces.truth)) % 2
    pieces[0] = pieces[40]
    library = faces.library()
    assert score(faces.truth, assemble(library, fit_calibration(library, workers), pieces, 0.8, workers)).bcubed > 0.99


@pytest.mark.parametrize("seed", range(5))
def test_no_group_holds_a_photograph_twice_or_two_confirmed_people(workers, seed):
    rng, faces = np.random.default_rng(seed), people()
    count = len(faces.truth)
    faces = faces.take(np.r_[np.arange(count), rng.integers(count, size=60)])
    confirmed = np.where(rng.random(count + 60) < 0.05, rng.integers(6, size=count + 60), -1)
    library = faces.library()._replace(image=rng.integers(250, size=count + 60), confirmed=confirmed)
    labels = assembled(library, workers, 0.5)
    assert len(set(zip(labels, library.image, strict=True))) == len(labels)
    assert (group_people(labels, confirmed)[labels] == confirmed)[confirmed >= 0].all()


def test_a_rejected_face_does_not_rejoin_that_person(workers):
    faces = people()
    library = faces.library()._replace(rejected=np.array([[1, 7]]))
    library.confirmed[0] = 7
    loose = np.where(np.isin(np.arange(len(faces.truth)), [1, 2]), -1, faces.truth)
    labels = assemble(library, fit_calibration(library, workers), loose, 0.8, workers, loose < 0)
    assert labels[2] == labels[0] != labels[1]


def test_a_higher_probability_or_a_strict_pin_leaves_more_groups(workers):
    library = people(noise=1.4).library()
    counts = [len(set(assembled(library, workers, probability))) for probability in (0.3, 0.8, 0.999)]
    assert counts[0] < counts[1] < counts[2]
    pinned = replace(fit_calibration(library, workers), calibration=Calibration(60, -54), pinned=True)
    assert len(set(assembled(library, workers, fit=pinned))) == len(library.vectors)


def test_quick_assembly_places_new_faces_and_leaves_distant_groups_alone(workers):
    faces = people()
    before = np.where(np.arange(len(faces.truth)) < 3, -1, faces.truth)
    before[30:45] = 1000
    library = faces.library()
    labels = assemble(library, fit_calibration(library, workers), before, 0.8, workers, before < 0)
    assert len(set(labels[:30])) == 1 and len(set(labels[30:60])) == 2


def test_the_shortcuts_of_large_libraries_and_the_thread_count_change_nothing_here(workers, monkeypatch):
    library = people(dimension=320, noise=1.2).library()
    plain = assembled(library, workers)
    monkeypatch.setattr(nearby, "SMALL_SEARCH", 0)
    monkeypatch.setattr(nearby, "ALL_SEARCHED", 0)
    monkeypatch.setattr(odds.doubtful, "__defaults__", (50,))
    with Workers(1) as one:
        assert (assembled(library, one) == assembled(library, workers)).all()
    assert score(plain, assembled(library, workers)).bcubed > 0.99
    assert np.median(assessed(library, plain, workers).confidence[:300]) > 0.9


def test_a_face_between_two_people_is_doubted_and_has_the_other_as_runner_up(workers):
    faces = people()
    faces.vectors[5] = unit(faces.vectors[:60].sum(0, keepdims=True))[0]
    library = faces.library()
    library.confirmed[[0, 30]] = 11, 22
    outcome = assessed(library, faces.truth, workers)
    assert outcome.confidence[5] < 0.85 and np.median(outcome.confidence[:60]) > 0.95
    best = outcome.runner_up_probability.argmax()
    assert outcome.runners_up[best].tolist() == [5, 22]
    assert 0.1 < outcome.runner_up_probability[best] <= 1 - outcome.confidence[5] + 1e-6


def test_halves_of_a_person_are_lookalikes_unless_they_share_photographs(workers):
    faces = people()
    halves = np.where(np.arange(len(faces.truth)) < 15, 0, faces.truth + 1)
    outcome = assessed(faces.library(), halves, workers)
    assert outcome.lookalikes[0].tolist() == [0, 1] and outcome.lookalike_probability[0] > 0.9
    faces.image[:5] = faces.image[15:20]
    assert [0, 1] not in assessed(faces.library(), halves, workers).lookalikes.tolist()
