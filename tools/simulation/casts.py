"""Who is in a library to begin with: a cut of a set, a household, strangers, or random vectors."""

from __future__ import annotations

import numpy as np
from face_sets import FaceSet, own_labels, unit
from libraries import synthetic

from facestore.records import Array
from simulation.looks import (
    as_children,
    as_relatives,
    with_faces_between,
    with_lookalike_visitors,
)
from simulation.mess import (
    with_a_crowd,
    with_mirrors,
)
from simulation.stock import Model, Random, log_uniform, mean_by, passers_by, with_others


def cut(faces: FaceSet, count: int, rng: Random) -> FaceSet:
    """About `count` faces of a set: a run of its people (so whole families), or its most frequent, perhaps thinned."""
    size = np.bincount(faces.truth[faces.truth >= 0])
    people = np.flatnonzero(size)
    if rng.random() < 0.6:
        people = np.roll(people, rng.integers(len(people)))
    else:
        people = people[np.argsort(-rng.choice([0, 1, 2]) * np.log(size[people]) - rng.gumbel(size=len(people)))]
    share = np.zeros(len(size))
    share[people] = 1
    if rng.random() < 0.5:
        falling = 1 + np.arange(len(people)) * rng.choice([0, rng.uniform(0, 0.6)])
        share[people] = np.minimum(np.maximum(log_uniform(rng, 3, 600) / falling, 1) / size[people], 1)
    share[people[max(np.searchsorted(np.cumsum((share * size)[people]), count), 2) :]] = 0
    kept = (faces.truth >= 0) & (rng.random(len(faces.truth)) < share[faces.truth])
    kept[np.flatnonzero(faces.truth == people[0])[:2]] = True
    return faces.take(kept | ((faces.truth < 0) & np.isin(faces.image, faces.image[kept])))


def curated(faces: FaceSet, rng: Random) -> FaceSet:
    """Only the photographs in which people look most like themselves, as a fussy owner or detector keeps them."""
    person = own_labels(faces.truth)
    others = mean_by(person, faces.vectors)[person] * np.bincount(person)[person, None] - faces.vectors
    company = np.bincount(person)[person] > 1
    likeness = np.vecdot(faces.vectors[company], unit(others[company]))
    company[company] = likeness < np.quantile(likeness, rng.uniform(0.05, 0.55))
    return faces.take(~company)


def archive(model: Model, rng: Random) -> FaceSet:
    """A photographer's archive: chosen pictures of very many people, most of whom are seen once or twice."""
    faces = curated(model.all, rng)
    person = own_labels(faces.truth)
    wanted = np.floor(rng.uniform(0.7, 1.5) + rng.pareto(rng.uniform(0.9, 2), person.max() + 1))
    chance = (wanted * (rng.random(len(wanted)) < rng.uniform(0.3, 1)) / np.bincount(person))[person]
    return with_a_crowd(model, faces.take(rng.random(len(person)) < chance), rng)


def household(model: Model, albums: list[dict[str, Array]], rng: Random) -> FaceSet:
    """Real albums' people and photographs, played by the sets' people: as relatives, children and in sessions."""
    album = albums[rng.integers(len(albums))]
    events = album["event"][rng.integers(len(album["event"]), size=rng.choice([1, 1, 2, 4, 12]))]
    rows = np.flatnonzero(np.isin(album["event"], events))[:3000]
    person = own_labels(album["truth"][rows])
    size, novelty = np.bincount(person), rng.uniform(0.3, 1)
    free, shots = np.ones(len(model.size), bool), np.empty(len(rows), np.int64)
    for role in np.argsort(-size):
        able = np.flatnonzero(free & (model.size >= min(novelty * size[role], 100, model.size[free].max())))
        actor = rng.choice(able, p=np.sqrt(model.size[able]) / np.sqrt(model.size[able]).sum())
        own = rng.permutation(model.faces_of[actor])[: int(np.ceil(novelty * size[role]))]
        free[actor], shots[person == role] = False, np.r_[own, rng.choice(own, size[role] - len(own))]
    faces = model.all.take(shots)
    repeats = np.setdiff1d(np.arange(len(rows)), np.unique(shots, return_index=True)[1])
    faces.vectors[repeats] = model.variations(faces, repeats, rng.uniform(0.1, 0.95, len(repeats)), rng).vectors
    children = rng.random(len(size)) < rng.choice([0, 0.25])
    if "age" in album:
        children = mean_by(own_labels(faces.truth), album["age"][rows, None])[:, 0] < 7
    faces = as_children(model, as_relatives(model, faces, rng), children, rng)
    return faces._replace(image=album["image"][rows].astype(np.int64))


def strangers(model: Model, rng: Random) -> FaceSet:
    """People seen once, and perhaps a few who are seen more often."""
    count = int(log_uniform(rng, 3, 1500))
    faces = passers_by(model, count, rng)
    few = cut(list(model.sets.values())[rng.integers(len(model.sets))], int(count * rng.uniform(0, 0.2)), rng)
    return with_others(few, faces) if rng.random() < 0.4 else faces


def made_up(model: Model, rng: Random) -> FaceSet:
    """Random vectors, as the benchmarks and an app's own tests have them."""
    dimension = int(rng.choice([32, 64, 128, 128, 128, 256, 512]))
    if rng.random() < 0.2:
        kind, count = str(rng.choice(["crowd", "family"])), int(log_uniform(rng, 300, 16_000))
        made = synthetic(kind, count, max(dimension, 128), int(rng.integers(1000, 1 << 30)))
        return FaceSet.of(made["embeddings"], made["truth"], made["image"], made["crop_px"])
    falling = (1 + np.arange(int(log_uniform(rng, 2, 60)))) ** rng.choice([0, 0.5, 1, 3])
    sizes = np.maximum(log_uniform(rng, 3, 500 if falling[-1] > 1 else 80) / falling, 2).astype(int)
    strangers = np.ones(int(log_uniform(rng, 5, 800)) * (rng.random() < 0.7), int)
    truth = np.repeat(np.arange(len(sizes) + len(strangers)), np.r_[sizes, strangers])
    looks = unit(rng.standard_normal((truth.max() + 1, dimension)))
    looks[: rng.choice([0, 2, 3, 5])] += rng.uniform(0.5, 2) * unit(rng.standard_normal(dimension))
    noise = log_uniform(rng, 0.35, 0.28 * dimension**0.3) * rng.lognormal(0, rng.uniform(0, 0.25), (len(truth), 1))
    span = (rng.random(len(looks)) < rng.choice([0, 0, 0.3])) * rng.uniform(0.5, 2, len(looks))
    angle = (span[truth] * rng.random(len(truth)))[:, None]  # some age, from one look to another
    look = np.cos(angle) * unit(looks)[truth] + np.sin(angle) * unit(rng.standard_normal(looks.shape))[truth]
    vectors = unit(look + noise * unit(rng.standard_normal((len(truth), dimension))))
    faces = FaceSet.of(vectors + rng.choice([0, 0, rng.uniform(0, 2.5)]) / dimension**0.5, truth)
    if rng.random() < 0.4:  # the two most frequent people are often photographed together
        both = rng.permutation(sizes[1])[: int(sizes[1] * rng.uniform(0.1, 0.8))]
        faces.image[sizes[0] + both] = faces.image[both]
    for change in (with_mirrors, with_faces_between, with_lookalike_visitors):
        faces = change(model, faces, rng) if rng.random() < 0.3 else faces
    return faces


def made_up_family(rng: Random) -> FaceSet:
    """A few alike people in many varied photographs, with hardly a stranger to show what chance is."""
    dimension, people = int(rng.choice([64, 128, 128, 256, 512])), rng.integers(2, 7)
    sizes = (log_uniform(rng, 60, 400) / (1 + np.arange(people)) ** rng.uniform(0, 1.5)).astype(int)
    sizes = np.r_[sizes, np.ones(rng.choice([0, 0, 10]), int)]
    truth, looks = np.repeat(np.arange(len(sizes)), sizes), unit(rng.standard_normal((len(sizes) + 1, dimension)))
    looks[:people] += rng.uniform(0, 1.2) * looks[-1]
    noise = rng.uniform(0.2, 0.34) * dimension**0.3 * rng.lognormal(0, rng.uniform(0, 0.25), (len(truth), 1))
    return FaceSet.of(unit(unit(looks)[truth] + noise * unit(rng.standard_normal((len(truth), dimension)))), truth)


def made_up_strangers(rng: Random) -> FaceSet:
    vectors = unit(rng.standard_normal((int(log_uniform(rng, 3, 1500)), int(rng.choice([32, 64, 128, 128, 512])))))
    return FaceSet.of(vectors + rng.choice([0, rng.uniform(0, 2.5)]) / vectors.shape[1] ** 0.5, np.arange(len(vectors)))
