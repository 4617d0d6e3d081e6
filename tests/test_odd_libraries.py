"""Libraries of unusual shape, cut from real faces, under a strong model and a weak one."""

from functools import cache

import numpy as np
import pytest
from catalog_runs import imported, regrouped
from face_sets import FaceSet, load, score, unit

loaded = cache(load)


@pytest.fixture(params=["edgeface512", "dlib128"])
def model(request):
    return request.param


@pytest.fixture
def lfw(real_data, model):
    return loaded(real_data, f"lfw_{model}")


@pytest.fixture
def pins(real_data, model):
    return loaded(real_data, f"pins_{model}")


def famous(faces, *ranks, most=None):
    """The faces of the people at these places in the order of most faces."""
    people = np.argsort(-np.bincount(faces.truth[faces.truth >= 0]), kind="stable")[list(ranks)]
    return faces.take(np.concatenate([np.flatnonzero(faces.truth == person)[:most] for person in people]))


def strangers(faces, count):
    once = (faces.truth >= 0) & (np.bincount(faces.truth[faces.truth >= 0])[faces.truth] == 1)
    return faces.take(np.random.default_rng(0).permutation(np.flatnonzero(once))[:count])


def together(*parts):
    return FaceSet(*map(np.concatenate, zip(*parts, strict=True)))


def everyday(lfw):
    """Twenty people with 15 faces each among 300 strangers."""
    return together(famous(lfw, *range(10, 30), most=15), strangers(lfw, 300))


def aged(faces, amount, rng):
    """Each person drifts along a bent path of their own and a straight one that all share; one face a photograph."""
    vectors, person, count = faces.vectors, np.unique(faces.truth, return_inverse=True)[1], len(faces.truth)

    def directions(many):
        return np.tensordot([0.5, -0.5, 0.5, -0.5], vectors[rng.integers(count, size=(4, many))], 1)

    age = rng.random((count, 1))
    drift = np.cos(2.5 * age) * directions(count)[person] + np.sin(2.5 * age) * directions(count)[person]
    drift += (age - 0.5) * directions(1) + 0.5 * rng.lognormal(0, 0.4, (count, 1)) * directions(count)
    shrunk = (vectors + amount * drift - vectors.mean(0)) / np.sqrt(1 + 1.4 * amount**2)
    return faces._replace(vectors=unit(vectors.mean(0) + shrunk), image=np.arange(count))


def labels_of(faces, model=None):
    with imported(faces, model) as catalog:
        return regrouped(catalog).labels


def largest_share(labels):
    return np.bincount(labels[labels >= 0], minlength=1).max() / len(labels)


def test_one_person_alone_is_one_group_and_a_few_confirmations_name_it(lfw):
    with imported(famous(lfw, 1)) as catalog:
        assert largest_share(regrouped(catalog).labels) > 0.97
        catalog.confirm([1, 50, 100], "7")
        assert np.mean(regrouped(catalog, quick=True).name == 7) > 0.97


def test_one_person_is_one_group_when_the_model_is_declared(pins, model):
    assert largest_share(labels_of(famous(pins, 2), model)) > 0.95


@pytest.mark.parametrize("count", [30, 1000])
@pytest.mark.parametrize("declared", [False, True])
def test_strangers_stay_alone(lfw, model, count, declared):
    assert np.mean(labels_of(strangers(lfw, count), model if declared else None) >= 0) < 0.03


def test_a_few_rejections_settle_that_a_blob_is_strangers(lfw):
    faces = together(strangers(lfw, 200), famous(lfw, 0, most=5))
    with imported(faces) as catalog:
        catalog.confirm(205, "7")
        catalog.reject([1, 2, 3, 4], "7")
        result = regrouped(catalog)
    assert (result.name[200:] == 7).all() and np.mean(result.labels[:200] >= 0) < 0.05


@pytest.mark.parametrize("ranks", [(0, 1), (2, 3), (4, 9)])
def test_two_people_are_two_groups(pins, lfw, ranks):
    for faces in (famous(pins, *ranks), famous(lfw, *ranks, most=200)):
        assert score(faces.truth, labels_of(faces)).bcubed > 0.97


def test_thirty_faces_are_enough(lfw):
    faces = famous(lfw, *range(5, 10), most=6)
    assert score(faces.truth, labels_of(faces)).bcubed > 0.95


def test_five_people_may_hold_most_of_the_faces(lfw):
    faces = together(famous(lfw, *range(5), most=200), strangers(lfw, 300))
    assert score(faces.truth, labels_of(faces)).bcubed > 0.97


def test_people_who_age_stay_whole_with_one_face_per_photograph(lfw):
    faces = aged(famous(lfw, *range(40), most=30), 0.5, np.random.default_rng(0))
    assert score(faces.truth, labels_of(faces)).bcubed > 0.95


def test_blurred_faces_that_resemble_each_other_are_no_person(lfw, model, request):
    if model == "dlib128":
        request.applymarker(pytest.mark.xfail(reason="under dlib, 19 of the 500 form one cluster", strict=True))
    sharp, blurred = everyday(lfw), strangers(lfw, 800).take(np.arange(300, 800))
    smudge = blurred.vectors[:3].sum(0) - 2 * blurred.vectors.mean(0)
    sizes = np.random.default_rng(0).uniform(18, 36, 500).astype(np.float32)
    faces = together(sharp, blurred._replace(vectors=unit(blurred.vectors + 0.7 * smudge), crop_px=sizes))
    labels = labels_of(faces)
    assert largest_share(labels[-500:]) < 0.03
    assert score(sharp.truth, labels[:-500]).bcubed > score(sharp.truth, labels_of(sharp)).bcubed - 0.01


def test_bursts_and_copies_are_not_independent_evidence(lfw):
    faces, rng = everyday(lfw), np.random.default_rng(0)
    rows = np.repeat(np.arange(len(faces.truth)), rng.choice([1, 2, 6], len(faces.truth)))
    shaken = 0.1 * (lfw.vectors[rng.integers(9000, size=len(rows))] - lfw.vectors.mean(0))
    bursts = faces.take(rows)._replace(vectors=unit(faces.vectors[rows] + shaken), image=np.arange(len(rows)))
    labels = labels_of(bursts)
    one_each = np.unique(rows, return_index=True)[1]
    assert (labels == labels[one_each][rows]).all()
    assert score(faces.truth, labels[one_each]).bcubed > score(faces.truth, labels_of(faces)).bcubed - 0.01


@pytest.mark.parametrize("times", [2, 6])
def test_a_mirror_or_a_collage_does_not_cut_a_person_in_two(pins, times):
    faces = famous(pins, 0, 1, 2, 3, most=200)
    faces.image[:times] = -1
    labels = labels_of(faces._replace(image=faces.image + 1))[:200]
    whole = labels == np.bincount(labels[labels >= 0]).argmax()
    assert whole[times:].mean() > 0.97 and whole[:times].sum() == 1


def test_lookalike_siblings_who_share_photographs_stay_apart(lfw):
    elder, younger = famous(lfw, 0, most=200), famous(lfw, 1, most=10)
    alike = unit(younger.vectors + 0.6 * (elder.vectors.mean(0) - younger.vectors.mean(0)))
    younger = younger._replace(vectors=alike, image=np.r_[elder.image[:5], younger.image[5:]])
    labels = labels_of(together(elder, younger, everyday(lfw)))
    assert largest_share(labels[:200]) > 0.97 and largest_share(labels[200:210]) >= 0.9
    assert np.count_nonzero(labels[200:210] == np.median(labels[:200])) <= 1
