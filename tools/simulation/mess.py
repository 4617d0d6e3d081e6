"""What else gets into a library: strangers, copies, bursts, mirrors and poor faces."""

from __future__ import annotations

import numpy as np
from face_sets import FaceSet, own_labels, unit

from simulation.looks import (
    as_kindred,
)
from simulation.stock import Model, Random, joined, log_uniform, passers_by, with_others


def with_strangers(model: Model, faces: FaceSet, rng: Random) -> FaceSet:
    return with_others(faces, passers_by(model, int(log_uniform(rng, 10, 2500)), rng))


def with_a_crowd(model: Model, faces: FaceSet, rng: Random) -> FaceSet:
    """More rare people than the sets have: theirs, with the signs of all but the leading directions drawn anew."""
    for _ in range(rng.integers(1, 5)):
        more = passers_by(model, int(log_uniform(rng, 500, 2500)), rng)
        signs = np.r_[rng.choice([-1, 1], len(model.axes) - 4), np.ones(4)]
        mirror = ((model.axes * signs) @ model.axes.T).astype(np.float32)
        vectors = unit(model.centre + (more.vectors - model.centre) @ mirror)
        faces = with_others(faces, more._replace(vectors=vectors, truth=more.truth + faces.truth.max() + model.people))
    return as_kindred(model, faces, rng)


def with_copies(model: Model, faces: FaceSet, rng: Random) -> FaceSet:
    """Every photograph once or twice more, as saved again."""
    rows = np.tile(np.arange(len(faces.truth)), rng.integers(1, 3) * (len(faces.truth) < 3000))
    if not len(rows):
        return faces
    copy = np.arange(len(rows)) // len(faces.truth) + 1
    copies = model.variations(faces, rows, 0.997, rng)._replace(
        image=faces.image[rows] + copy * (faces.image.max() + 1)
    )
    return joined(faces, copies)


def with_spoilt(model: Model, faces: FaceSet, rng: Random) -> FaceSet:
    """Strangers who share a mask, sunglasses, a blur or a turn."""
    if model.spoilt is None:
        return faces
    spoilt = model.spoilt.take(rng.permutation(len(model.spoilt.truth))[: int(rng.uniform(20, 900))])
    return with_others(faces, spoilt)


def with_blurred(model: Model, faces: FaceSet, rng: Random, fewest: int = 10) -> FaceSet:
    """Tiny faces, mostly of strangers, which all drift the same way."""
    known = len(faces.truth)
    faces = with_others(faces, passers_by(model, int(log_uniform(rng, fewest, 600)), rng))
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
    return joined(faces, model.variations(faces, rows, rng.uniform(rng.uniform(0.5, 0.95), 0.99, len(rows)), rng))


def with_video(model: Model, faces: FaceSet, rng: Random) -> FaceSet:
    rows = np.repeat(rng.integers(len(faces.truth), size=rng.integers(1, 4)), int(log_uniform(rng, 20, 400)))
    return joined(faces, model.variations(faces, rows, 1 - log_uniform(rng, 0.01, 0.3), rng))


def with_mirrors(model: Model, faces: FaceSet, rng: Random) -> FaceSet:
    """A few photographs show a frequent person twice, or many times."""
    person, image = own_labels(faces.truth), faces.image.copy()
    for who in np.flatnonzero((np.bincount(person) >= 15) & (rng.random(person.max() + 1) < 0.4)):
        own, times = rng.permutation(np.flatnonzero(person == who)), rng.choice([2, 2, 2, 4, 9])
        for start in range(0, int(len(own) * rng.uniform(0.02, 0.16)), times):
            image[own[start : start + times]] = image[own[start]]
    return faces._replace(image=image)
