"""Libraries to train on: cut from face_sets sets or cast as households, then given the mess of real ones.

A face is its person's look (the mean of their vectors, seen from the model's centre) plus a residual. Relatives,
children and ageing change looks; sessions, bursts and videos reuse residuals. Both come from real faces.
"""

from __future__ import annotations

from pathlib import Path

import numpy as np
from face_sets import SOURCES, FaceSet, load, own_labels, together, unit
from libraries import synthetic

from facestore.records import Array

Random = np.random.Generator
WEIGHT_OF_SOURCE = {"fiw": 2.0, "pins": 1.5, "lfw": 1.5, "glint": 0.6}  # the others have 1


def log_uniform(rng: Random, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def mean_by(person: Array, vectors: Array) -> Array:
    order = np.argsort(person, kind="stable")
    starts = np.searchsorted(person[order], np.arange(person.max() + 1))
    return (np.add.reduceat(vectors[order], starts) / np.bincount(person)[:, None]).astype(np.float32)


class Model:
    """All that the sets hold of one embedding model."""

    def __init__(self, folder: Path, name: str, without: str | None = None) -> None:
        present = [source for source in (*SOURCES, "spoilt") if (folder / f"{source}_{name}.npz").exists()]
        self.sets = {source: load(folder, f"{source}_{name}") for source in present if source != without}
        self.spoilt = self.sets.pop("spoilt", None) if without != "cfp" else self.sets.pop("spoilt", None) and None
        self.all = together(*(faces.take(faces.truth >= 0) for faces in self.sets.values()))
        person = own_labels(self.all.truth)
        self.size, looks = np.bincount(person), mean_by(person, self.all.vectors)
        self.faces_of = np.split(np.argsort(person, kind="stable"), np.cumsum(self.size)[:-1])
        self.centre = looks.mean(0)
        self.looks = looks[self.size >= 8] - self.centre
        sample = np.flatnonzero(self.size[person] >= 8)[::4]
        self.residuals = self.all.vectors[sample] - looks[person[sample]]
        self.variance, self.axes = np.linalg.eigh(np.cov(looks.T))
        self.youth = self._youth() if "lag" in self.sets else None

    def _youth(self) -> Array:
        """The direction in which children differ most from their adult selves. Children are the more alike."""
        faces = self.sets["lag"]
        person = own_labels(faces.truth)
        residuals = faces.vectors - mean_by(person, faces.vectors)[person]
        young = residuals @ np.linalg.eigh(residuals.T @ residuals)[1][:, -1] > 0
        return unit(max((faces.vectors[side].mean(0) - self.centre for side in (young, ~young)), key=np.linalg.norm))

    def some_looks(self, rng: Random, count: int) -> Array:
        return self.looks[rng.integers(len(self.looks), size=count)]

    def variations(self, faces: FaceSet, rows: Array, kept: Array | float, rng: Random) -> FaceSet:
        """Other shots like these rows, whose residuals have the correlation `kept` with theirs."""
        person = own_labels(faces.truth)
        size, kept = np.bincount(person)[person[rows], None], np.reshape(kept, (-1, 1))
        look = mean_by(person, faces.vectors)[person[rows]]
        look = self.centre + (look - self.centre) * (size + 0.2) / (size + 0.7)  # few faces overstate it
        fresh = self.residuals[rng.integers(len(self.residuals), size=len(rows))]
        vectors = unit(look + kept * (faces.vectors[rows] - look) + np.sqrt(1 - kept**2) * fresh)
        return faces.take(rows)._replace(vectors=vectors, image=faces.image.max() + 1 + np.arange(len(rows)))


def _joined(faces: FaceSet, more: FaceSet) -> FaceSet:
    return FaceSet(*map(np.concatenate, zip(faces, more, strict=True)))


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
    faces = model.all.take(shots)._replace(truth=person)
    repeats = np.setdiff1d(np.arange(len(rows)), np.unique(shots, return_index=True)[1])
    faces.vectors[repeats] = model.variations(faces, repeats, rng.uniform(0.1, 0.95, len(repeats)), rng).vectors
    age = np.nan_to_num(mean_by(person, album["age"][rows, None])[:, 0], nan=30) if "age" in album else None
    children = age < 7 if age is not None else rng.random(len(size)) < rng.choice([0, 0.25])
    faces = as_children(model, as_relatives(model, faces, rng), children, rng)
    return faces._replace(image=album["image"][rows].astype(np.int64))


def _relooked(model: Model, faces: FaceSet, share: Array, other: Array) -> FaceSet:
    """Each person with a `share` of their look's variance replaced by the direction `other`."""
    person = own_labels(faces.truth)
    size = np.bincount(person)[:, None]
    look = (mean_by(person, faces.vectors) - model.centre) * size / (size + 0.8)
    typical = np.linalg.norm(model.looks, axis=1).mean() * 0.95
    change = (np.sqrt(1 - share[:, None]) - 1) * look + np.sqrt(share[:, None]) * typical * unit(other)
    change = change.astype(np.float32)
    return faces._replace(vectors=unit(faces.vectors + change[person]))


def as_relatives(model: Model, faces: FaceSet, rng: Random) -> FaceSet:
    """The most frequent people, in small families who share some of their looks."""
    size = np.bincount(own_labels(faces.truth))
    rank = np.argsort(np.argsort(-size * rng.lognormal(0, 0.5, len(size))))
    family, related = rank // rng.integers(2, 5), rank < rng.choice([2, 4, 8, 20])
    share = 0.85 * rng.beta(2, 2.5, len(size))[family] * rng.uniform(0.75, 1, len(size)) * related
    return _relooked(model, faces, share, model.some_looks(rng, len(size))[family])


def as_siblings(model: Model, faces: FaceSet, rng: Random) -> FaceSet:
    """Some people take after the most frequent one, and are in many of the same photographs."""
    person, image = own_labels(faces.truth), faces.image.copy()
    size, looks = np.bincount(person), mean_by(person, faces.vectors) - model.centre
    elder, share = size.argmax(), np.zeros(len(size))
    for younger in rng.permutation(np.flatnonzero((size >= 5) & (np.arange(len(size)) != elder)))[:2]:
        share[younger], own = rng.uniform(0.15, 0.7), np.flatnonzero(person == younger)
        own = own[rng.random(len(own)) < rng.uniform(0.2, 0.8)]
        image[own] = rng.permutation(faces.image[person == elder])[: len(own)]
    return _relooked(model, faces, share, looks[elder])._replace(image=image)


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


def passers_by(model: Model, count: int, rng: Random) -> FaceSet:
    rare = rng.permutation(np.flatnonzero(model.size <= 12))[:count]
    faces = model.all.take(np.array([rng.choice(model.faces_of[person]) for person in rare]))
    return faces._replace(image=np.arange(len(rare)))


def with_strangers(model: Model, faces: FaceSet, rng: Random) -> FaceSet:
    return _apart(faces, passers_by(model, int(log_uniform(rng, 10, 2500)), rng))


def _apart(faces: FaceSet, more: FaceSet) -> FaceSet:
    """Both, without those of `more` who are already there."""
    present = (more.vectors[:, :8] @ faces.vectors[0, :8]).round(7)
    return together(faces, more.take(~np.isin(present, (faces.vectors[:, :8] @ faces.vectors[0, :8]).round(7))))


def with_copies(model: Model, faces: FaceSet, rng: Random) -> FaceSet:
    """Every photograph once or twice more, as saved again."""
    rows = np.tile(np.arange(len(faces.truth)), rng.integers(1, 3) * (len(faces.truth) < 3000))
    if not len(rows):
        return faces
    copy = np.arange(len(rows)) // len(faces.truth) + 1
    copies = model.variations(faces, rows, 0.997, rng)._replace(
        image=faces.image[rows] + copy * (faces.image.max() + 1)
    )
    return _joined(faces, copies)


def with_spoilt(model: Model, faces: FaceSet, rng: Random) -> FaceSet:
    """Strangers who share a mask, sunglasses, a blur or a turn."""
    if model.spoilt is None:
        return faces
    spoilt = model.spoilt.take(rng.permutation(len(model.spoilt.truth))[: int(rng.uniform(20, 900))])
    return together(faces, spoilt)


def with_blurred(model: Model, faces: FaceSet, rng: Random) -> FaceSet:
    """Tiny faces, mostly of strangers, which all drift the same way."""
    known = len(faces.truth)
    faces = _apart(faces, passers_by(model, int(log_uniform(rng, 10, 600)), rng))
    tiny = np.flatnonzero((np.arange(len(faces.truth)) >= known) | (rng.random(len(faces.truth)) < rng.uniform(0, 0.1)))
    crop_px = np.where(
        np.isnan(faces.crop_px), rng.lognormal(5, 0.4, len(faces.truth)), np.maximum(faces.crop_px * 1.5, 100)
    )
    crop_px[tiny] = rng.uniform(16, 45, len(tiny))
    smudge = unit(model.some_looks(rng, 3).sum(0)) * np.sqrt(1 - model.centre @ model.centre)
    amount = rng.uniform(0.5, 1.4) * (30 / crop_px[tiny, None]) ** rng.uniform(0, 1)
    seen = (faces.vectors[tiny] - model.centre + amount * smudge) / np.sqrt(1 + amount**2) ** rng.uniform(0.5, 1)
    faces.vectors[tiny] = unit(model.centre + seen)
    return faces._replace(crop_px=crop_px.astype(np.float32))


def with_false_flaws(model: Model, faces: FaceSet, rng: Random) -> FaceSet:
    """Good faces that seem poor: another importer measured them on thumbnails, or scaled their vectors."""
    scale = np.where(rng.random(len(faces.truth)) < rng.uniform(0.1, 0.7), rng.uniform(0.15, 0.7), 1).astype(np.float32)
    if rng.random() < 0.4:
        return faces._replace(length=faces.length * scale)
    return faces._replace(crop_px=np.nan_to_num(faces.crop_px, nan=120) * scale)


def with_bursts(model: Model, faces: FaceSet, rng: Random) -> FaceSet:
    shot = rng.integers(len(faces.truth), size=int(min(len(faces.truth) * rng.uniform(0.03, 0.4), 400)) + 1)
    rows = np.repeat(shot, rng.geometric(0.4, len(shot)))
    return _joined(faces, model.variations(faces, rows, rng.uniform(rng.uniform(0.5, 0.95), 0.99, len(rows)), rng))


def with_video(model: Model, faces: FaceSet, rng: Random) -> FaceSet:
    rows = np.repeat(rng.integers(len(faces.truth), size=rng.integers(1, 4)), int(log_uniform(rng, 20, 400)))
    return _joined(faces, model.variations(faces, rows, 1 - log_uniform(rng, 0.01, 0.3), rng))


def with_mirrors(model: Model, faces: FaceSet, rng: Random) -> FaceSet:
    """A few photographs show a frequent person twice, or many times."""
    person, image = own_labels(faces.truth), faces.image.copy()
    for who in np.flatnonzero((np.bincount(person) >= 15) & (rng.random(person.max() + 1) < 0.4)):
        own, times = rng.permutation(np.flatnonzero(person == who)), rng.choice([2, 2, 2, 4, 9])
        for start in range(0, int(len(own) * rng.uniform(0.02, 0.16)), times):
            image[own[start : start + times]] = image[own[start]]
    return faces._replace(image=image)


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


def as_another_model(model: Model, faces: FaceSet, rng: Random) -> FaceSet:
    """The same faces with other principal variances, perhaps fewer dimensions or more noise, and another centre."""
    kept = model.variance > 1e-3 * model.variance.max()
    scale = (model.variance[kept] / model.variance.max()) ** rng.uniform(-0.3, 0.2)
    vectors = (faces.vectors - rng.choice([0, 1]) * model.centre) @ (model.axes[:, kept] * scale).astype(np.float32)
    if rng.random() < 0.4:
        vectors = vectors @ np.linalg.qr(rng.standard_normal((kept.sum(), rng.choice([48, 64, 96]))))[0]
    vectors = unit(vectors)
    far = np.sqrt(vectors.var(0).sum())
    if rng.random() < 0.3:  # a stronger model, or a weaker one
        person, noise = own_labels(faces.truth), unit(rng.standard_normal((2, len(vectors), 128), np.float32))
        hint = far * (rng.uniform(0, 0.7) * noise[0][person] + rng.uniform(0.1, 0.5) * noise[1])
        vectors = unit(np.c_[vectors, hint])
    if rng.random() < 0.4:
        vectors = unit(np.c_[vectors, np.full(len(vectors), log_uniform(rng, 0.2, 2.5) * far)])
    return faces._replace(vectors=vectors)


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
    looks[: rng.choice([0, 2, 3, 5])] += log_uniform(rng, 0.5, 1.8) * unit(rng.standard_normal(dimension))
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


def strangers(model: Model, rng: Random) -> FaceSet:
    """People seen once, real or made up, and perhaps a few faces more of some."""
    count = int(log_uniform(rng, 3, 1500))
    faces = passers_by(model, count, rng)
    if rng.random() < 0.4:
        vectors = unit(rng.standard_normal((count, int(rng.choice([32, 64, 128, 128, 512])))))
        return FaceSet.of(vectors + rng.choice([0, rng.uniform(0, 2.5)]) / vectors.shape[1] ** 0.5, np.arange(count))
    few = cut(list(model.sets.values())[rng.integers(len(model.sets))], int(count * rng.uniform(0, 0.2)), rng)
    return _apart(few, faces) if rng.random() < 0.4 else faces


CHANGES = (
    (0.25, as_relatives),
    (0.15, as_siblings),
    (0.2, aged),
    (0.25, with_faces_between),
    (0.3, with_strangers),
    (0.2, with_two_looks),
    (0.15, with_lookalike_visitors),
    (0.25, with_spoilt),
    (0.1, with_blurred),
    (0.08, with_false_flaws),
    (0.2, with_bursts),
    (0.06, with_video),
    (0.35, with_mirrors),
    (0.05, with_copies),
    (0.4, as_another_model),
)


class Simulator:
    def __init__(self, folder: Path, models: list[str], without: str | None = None) -> None:
        self.models = [Model(folder, name, without) for name in models]
        self.albums = [dict(np.load(path)) for path in sorted((folder / "albums").glob("*.npz"))]

    def library(self, rng: Random) -> FaceSet:
        model, kind = self.models[rng.integers(len(self.models))], rng.random()
        if kind < 0.18:
            return made_up(model, rng)
        if kind < 0.26:
            faces = strangers(model, rng)
        elif kind < 0.45:
            faces = household(model, self.albums, rng)
        else:
            weight = np.array([WEIGHT_OF_SOURCE.get(source, 1.0) for source in model.sets])
            parts = min(rng.choice([1, 1, 1, 2, 2, 3]), len(weight))
            sources = rng.choice(list(model.sets), parts, replace=False, p=weight / weight.sum())
            count = log_uniform(rng, 3, 300) if rng.random() < 0.25 else log_uniform(rng, 300, 14_000)
            faces = together(
                *(cut(model.sets[one], int(count / parts * rng.uniform(0.4, 1.6)), rng) for one in sources)
            )
        if rng.random() < 0.35:
            faces.crop_px[:] = np.nan
        tidy = rng.random() < 0.3 or kind < 0.26
        for chance, change in CHANGES:
            if rng.random() < chance and not tidy:
                faces = change(model, faces, rng)
        count = len(faces.truth)
        return faces._replace(
            image=np.arange(count) if rng.random() < 0.15 else faces.image,
            length=np.ones(count, np.float32) if rng.random() < 0.35 else faces.length,
        )
