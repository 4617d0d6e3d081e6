"""Changes to how people look: as relatives and children, over the years, and to another model."""

from __future__ import annotations

import numpy as np
from face_sets import FaceSet, own_labels, unit

from facestore.records import Array
from simulation.stock import Model, Random, log_uniform, mean_by


def _relooked(model: Model, faces: FaceSet, share: Array, other: Array) -> FaceSet:
    """Each person with a `share` of their look's variance replaced by the direction `other`."""
    person = own_labels(faces.truth)
    size = np.bincount(person)[:, None]
    look = (mean_by(person, faces.vectors) - model.centre) * size / (size + 0.8)
    typical = np.linalg.norm(model.looks, axis=1).mean() * 0.95
    change = (np.sqrt(1 - share[:, None]) - 1) * look + np.sqrt(share[:, None]) * typical * unit(other)
    change = change.astype(np.float32)
    return faces._replace(vectors=unit(faces.vectors + change[person]))


def steadier(model: Model, faces: FaceSet, rng: Random) -> FaceSet:
    """People who change less from one photograph to the next, as under one photographer, or a little more."""
    person = own_labels(faces.truth)
    look, change = mean_by(person, faces.vectors)[person], rng.uniform(0.6, 1.15)
    seen = look - model.centre + change * (faces.vectors - look)
    reach = np.linalg.norm(faces.vectors - model.centre, axis=1, keepdims=True)
    return faces._replace(vectors=unit(model.centre + reach * unit(seen)))


def as_relatives(model: Model, faces: FaceSet, rng: Random) -> FaceSet:
    """The most frequent people, in small families who share some of their looks."""
    size = np.bincount(own_labels(faces.truth))
    rank = np.argsort(np.argsort(-size * rng.lognormal(0, 0.5, len(size))))
    family, related = rank // rng.integers(2, 5), rank < rng.choice([2, 4, 8, 20])
    share = 0.85 * rng.beta(2, 2.5, len(size))[family] * rng.uniform(0.75, 1, len(size)) * related
    return _relooked(model, faces, share, model.some_looks(rng, len(size))[family])


def as_siblings(model: Model, faces: FaceSet, rng: Random) -> FaceSet:
    """Some people take after the most frequent one, and are often in many of the same photographs."""
    person, image = own_labels(faces.truth), faces.image.copy()
    size, looks = np.bincount(person), mean_by(person, faces.vectors) - model.centre
    elder, share = size.argmax(), np.zeros(len(size))
    for younger in rng.permutation(np.flatnonzero((size >= 5) & (np.arange(len(size)) != elder)))[:2]:
        share[younger], own = rng.uniform(0.15, 0.72), np.flatnonzero(person == younger)
        own = own[rng.random(len(own)) < rng.uniform(0.2, 0.8) * (rng.random() < 0.6)]
        image[own] = rng.permutation(faces.image[person == elder])[: len(own)]
    return _relooked(model, faces, share, looks[elder])._replace(image=image)


def as_kindred(model: Model, faces: FaceSet, rng: Random) -> FaceSet:
    """People of a few kinds or of many, as of one age, sex and ancestry. The model tells some kinds apart badly."""
    person, kinds = own_labels(faces.truth), int(log_uniform(rng, 2, 150))
    kind = rng.choice(kinds, person.max() + 1, p=rng.dirichlet(np.ones(kinds)))
    share = (rng.uniform(0.1, 0.6) * rng.beta(1, 2, kinds))[kind] * rng.uniform(0.5, 1, len(kind))
    seen, share = faces.vectors - model.centre, share[person, None].astype(np.float32)
    shared = unit(model.some_looks(rng, kinds))[kind[person]] * np.linalg.norm(seen, axis=1).mean()
    kept = (1 - share) ** rng.uniform(0, 0.5)
    return faces._replace(vectors=unit(model.centre + kept * seen + np.sqrt(share) * shared))


def as_children(model: Model, faces: FaceSet, children: Array, rng: Random) -> FaceSet:
    youth = model.some_looks(rng, 1) if model.youth is None else model.youth
    return _relooked(model, faces, children * rng.uniform(0.6, 1, len(children)) * rng.uniform(0.15, 0.55), youth)


def aged(model: Model, faces: FaceSet, rng: Random) -> FaceSet:
    """Half of the frequent people drift along a bent path of their own, over the years."""
    person = own_labels(faces.truth)
    size, angle = np.bincount(person), 2.5 * rng.random((len(person), 1), np.float32)
    amount = ((size >= 6) * rng.uniform(-0.7, 0.7, len(size)).clip(0)).astype(np.float32)[person, None]
    early, late = (model.some_looks(rng, len(size))[person] for _ in range(2))
    look = (mean_by(person, faces.vectors) - model.centre)[person]
    drift = amount * (np.cos(angle) * early + np.sin(angle) * late) + (np.sqrt(1 - amount**2) - 1) * look
    return faces._replace(vectors=unit(faces.vectors + drift))


def with_two_looks(model: Model, faces: FaceSet, rng: Random) -> FaceSet:
    """Some frequent people look another way in a part of their photographs, as with a beard or in other years."""
    person, vectors = own_labels(faces.truth), faces.vectors
    size, centre = np.bincount(person), mean_by(person, vectors).mean(0)
    for who in np.flatnonzero((size >= 12) & (rng.random(len(size)) < 0.4))[:20]:
        own, share = np.flatnonzero(person == who), rng.uniform(0.1, 0.38)
        look, other = vectors[own].mean(0) - centre, np.diff(vectors[rng.integers(len(vectors), size=2)], axis=0)[0]
        change = (np.sqrt(1 - share) - 1) * look + np.sqrt(share) * np.linalg.norm(look) * unit(other + 1e-6)
        own = own[rng.random(len(own)) < rng.uniform(0.1, 0.5)]
        vectors[own] = unit(vectors[own] + change)
    return faces


def with_lookalike_visitors(model: Model, faces: FaceSet, rng: Random) -> FaceSet:
    """Some of the people who are seldom seen take after one of the most frequent, as cousins and playmates do."""
    person = own_labels(faces.truth)
    size, looks = np.bincount(person), mean_by(person, faces.vectors)
    looks -= looks.mean(0)
    share = (size <= 3) * (rng.random(len(size)) < rng.uniform(0.05, 0.4)) * rng.uniform(0, 0.22, len(size))
    frequent = np.argsort(-size)[rng.integers(min(3, len(size)), size=len(size))]
    change = (np.sqrt(1 - share[:, None]) - 1) * looks + np.sqrt(share[:, None]) * looks[frequent]
    return faces._replace(
        vectors=unit(faces.vectors + (change * (size[frequent, None] >= 10)).astype(np.float32)[person])
    )


def with_faces_between(model: Model, faces: FaceSet, rng: Random) -> FaceSet:
    """Faces part of the way from one frequent person to the nearest other."""
    person = own_labels(faces.truth)
    frequent = np.flatnonzero(np.bincount(person) >= 10)
    rows = np.flatnonzero(np.isin(person, frequent) & (rng.random(len(person)) < 0.05))
    if len(frequent) < 2:
        return faces
    looks = mean_by(person, faces.vectors)
    likeness = -np.square(looks[frequent]).sum(1) + 2 * looks @ looks[frequent].T  # falls with the distance
    other = frequent[np.argsort(likeness[person[rows]], axis=1)[:, -2]]
    step = rng.uniform(0.15, 0.5, (len(rows), 1))
    faces.vectors[rows] = unit(faces.vectors[rows] + step * (looks[other] - looks[person[rows]]))
    return faces


def _traits(model: Model, faces: FaceSet, rng: Random) -> Array:
    """What a weaker model makes much of, though many people share it: sex, age or colouring. Of variance 1."""
    person, rank, kinds = own_labels(faces.truth), int(log_uniform(rng, 4, 48)), rng.integers(2, 10)
    looks = (mean_by(person, faces.vectors) - model.centre) @ model.axes[:, -rank:].astype(np.float32)
    own = unit(looks) + rng.uniform(0, 1.5) * unit(rng.standard_normal(looks.shape))  # relatives share the first
    kind = (looks @ rng.standard_normal((rank, kinds)) + looks.std() * rank**0.5 * rng.normal(size=kinds)).argmax(1)
    centres = rng.uniform(0, 1.2) * rng.lognormal(0, 0.4, (kinds, 1)) * unit(rng.standard_normal((kinds, rank)))
    own = unit(own) * rng.lognormal(0, 0.2, (len(own), 1)) + centres[kind] - centres[kind].mean(0)
    shot = unit(rng.standard_normal((len(person), rank))) * rng.lognormal(0, 0.25, (len(person), 1))
    falling = np.arange(1, rank + 1) ** -rng.uniform(0, 0.6)
    traits = own[person] * falling + rng.uniform(0.2, 0.7) * shot * falling ** rng.uniform(0, 1)
    return (traits / np.sqrt(np.square(traits).sum(1).mean())).astype(np.float32)


def as_another_model(model: Model, faces: FaceSet, rng: Random) -> FaceSet:
    """The same faces with other principal variances, perhaps fewer dimensions or more noise, and another centre."""
    kept, person = model.variance > 1e-3 * model.variance.max(), own_labels(faces.truth)
    scale = (model.variance[kept] / model.variance.max()) ** rng.uniform(-0.3, 0.2)
    vectors = (faces.vectors - rng.choice([0, 1]) * model.centre) @ (model.axes[:, kept] * scale).astype(np.float32)
    if rng.random() < 0.4:
        vectors = vectors @ np.linalg.qr(rng.standard_normal((kept.sum(), rng.choice([48, 64, 96]))))[0]
    vectors /= np.sqrt(np.square(vectors).sum(1).mean())
    if rng.random() < 0.2:  # a stronger model, or a weaker one
        noise = unit(rng.standard_normal((2, len(vectors), 128), np.float32))
        vectors = np.c_[vectors, rng.uniform(0, 0.7) * noise[0][person] + rng.uniform(0.1, 0.5) * noise[1]]
    elif rng.random() < 0.6:
        vectors = np.c_[vectors, log_uniform(rng, 0.4, 1.8) * _traits(model, faces, rng)]
    if rng.random() < 0.5:
        vectors = np.c_[
            vectors, np.full(len(vectors), log_uniform(rng, 0.3, 4) * np.linalg.norm(vectors, axis=1).mean())
        ]
    return faces._replace(vectors=unit(vectors))
